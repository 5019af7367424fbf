"""The paper's features. Absolute time is not among them: it would give the label away."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.preprocessing import StandardScaler

from sniffd.capture.frames.ht import decompose_ht
from sniffd.capture.frames.records import Probe, Signature
from sniffd.counting.groups import Floats, Indices
from sniffd.counting.window.rolling import ifat_seconds, tabulate
from sniffd.counting.window.tokens import Tokenizer
from sniffd.research.evaluation.study.scenes import SENSOR_PLACES, Scene, gather_bursts

Columns = Mapping[str, ArrayLike]


class Setup(NamedTuple):
    scenario: str
    decomposed: bool
    ifat: bool

    @property
    def name(self) -> str:
        return f"{self.scenario}.{1 + 2 * self.decomposed + self.ifat}"


SETUPS = [
    Setup(scenario, decomposed, ifat)
    for scenario in SENSOR_PLACES
    for decomposed in (False, True)
    for ifat in (False, True)
]


class SceneFeatures:
    """The columns of each setup, with one row for each frame."""

    def __init__(self, scene: Scene) -> None:
        bursts, burst_of_frame = gather_bursts(scene.probes, Tokenizer())
        self._rssi_dbm = scene.rssi_dbm
        self._ifat = np.nan_to_num(ifat_seconds(tabulate(bursts)))[burst_of_frame]
        self.universal_addresses = [
            b"" if bursts[burst].local else probe.address
            for probe, burst in zip(scene.probes, burst_of_frame, strict=True)
        ]
        signatures, ssids = [one.signature for one in scene.probes], [one.ssid for one in scene.probes]
        makers = [address[:3] for address in self.universal_addresses]
        self._headers = {way: header_columns(signatures, ssids, makers, way) for way in (False, True)}

    def columns(self, setup: Setup) -> Columns:
        signals = {f"rssi_{number}": rssi for number, rssi in enumerate(self._rssi_dbm[setup.scenario].T, 1)}
        return {**self._headers[setup.decomposed], **({"ifat": self._ifat} if setup.ifat else {}), **signals}


def header_columns(
    signatures: Sequence[Signature], ssids: Iterable[Hashable], makers: Iterable[Hashable], decomposed: bool
) -> Columns:
    fields = dict(zip(Signature._fields, np.array(signatures, dtype=np.int64).T, strict=True))
    ht_info = fields["ht_info"]
    rank = np.unique(ht_info, return_inverse=True)[1]
    parts = {f"ht_{name}": column for name, column in decompose_ht(ht_info).items()}
    return {
        **(parts | {"ht_present": ht_info > 0} if decomposed else {"ht_caps": rank}),
        "ampdu": fields["ht_ampdu"],
        "htex_caps": fields["ht_extended"],
        "oui": numbered(fields["vendors"].tolist()),
        "oui_from_mac": numbered(makers),
        "ssid": numbered(ssids),
    }


def discarded_columns(probes: Sequence[Probe]) -> Columns:
    """What the paper weighs with its random forest, and then leaves out."""
    return {
        "channel": numbered(probe.frequency_mhz for probe in probes),
        "rates": numbered(probe.signature.rates for probe in probes),
        "vht_caps": numbered(probe.signature.vht for probe in probes),
    }


def numbered(values: Iterable[Hashable]) -> Indices:
    """Numbers each distinct value, in the order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values])


def standardised(columns: Columns) -> Floats:
    return np.asarray(StandardScaler().fit_transform(np.column_stack(list(columns.values())).astype(float)))
