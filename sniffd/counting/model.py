"""The estimator's fitted numbers, and the file that holds them. docs/method.md describes its format."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, NonNegativeFloat, PositiveFloat

from sniffd.core.errors import UserError
from sniffd.core.user_files import read_text
from sniffd.counting.clusters.features import PAIR_FEATURES
from sniffd.counting.network import Feature, Layer, Network, Scaling
from sniffd.counting.phones.features import SHARE_FEATURES
from sniffd.settings import Settings

SHIPPED_MODEL = Path(__file__).with_name("model.json")
FORMAT_VERSION = 2
PAIR_OUTPUTS, SHARE_OUTPUTS = 1, 2

_FORMAT = "sniffd model"
_MAX_BYTES = 1 << 20
_FIX = "train it again with `sniffd train`, or leave model.file out"
_RENAMED_SINCE_FORMAT_1 = {
    "sniffer_disagreement": "sensor_disagreement",
    "same_cluster": "same_kind",
    "cluster_scans": "kind_scans",
}


@dataclass(frozen=True)
class Model:
    pair_network: Network
    share_network: Network
    range_factor: float  # the range reaches this many likely errors from the count
    unheard_exponent: float  # the devices heard grow as this power of the time listened
    # For the version of each earlier model, this one's count over that one's. It carries calibrations over.
    ratios: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def version(self) -> str:
        """A checksum of all that shapes the count."""
        return _checksum(_fitted_numbers(self))

    def after(self, earlier_version: str, earlier_ratios: Mapping[str, float], ratio: float) -> "Model":
        """With the ratios that follow if it counts `ratio` times what an earlier model does."""
        ratios = {version: ratio * each for version, each in {**earlier_ratios, earlier_version: 1}.items()}
        return replace(
            self, ratios={version: each for version, each in ratios.items() if version != self.version}
        )


class _Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _StoredLayer(_Stored):
    weights: list[list[float]]
    bias: list[float]


class _StoredNetwork(_Stored):
    scaling: dict[str, tuple[PositiveFloat, float, PositiveFloat]]  # by feature, the fields of Scaling
    layers: list[_StoredLayer]


class _StoredModel(_Stored):
    format: Literal["sniffd model"]
    format_version: int
    version: str
    ratios: dict[str, PositiveFloat]
    range_factor: NonNegativeFloat
    unheard_exponent: NonNegativeFloat
    pair_network: _StoredNetwork
    share_network: _StoredNetwork | None = None
    cluster_network: _StoredNetwork | None = None  # in its place, in format 1


def model_in_use(settings: Settings) -> Model:
    return read_model(model_path(settings))


def model_path(settings: Settings) -> Path:
    model, folder = settings.model, settings.state.folder
    if model.file or not model.restored:
        return model.file or SHIPPED_MODEL
    if folder is None:
        raise UserError("model.restored needs state.folder, where the model is; set that, or use model.file")
    return restored_model_path(folder, model.restored)


def restored_model_path(state_folder: Path, name: str) -> Path:
    return state_folder / f"model-{name}.json"


def shipped_model() -> Model:
    return read_model(SHIPPED_MODEL)


@cache
def read_model(path: Path) -> Model:
    try:
        content = json.loads(read_text(path, _MAX_BYTES))
        if content["format"] == _FORMAT and content["format_version"] not in (1, FORMAT_VERSION):
            raise UserError(f"{path} is a model of another format than {FORMAT_VERSION}; upgrade sniffd")
        stored = _StoredModel.model_validate(content)
        model = _from_format_1(stored) if stored.format_version == 1 else _from_format_2(stored, path)
    except (ValueError, LookupError, TypeError, RecursionError):
        raise UserError(f"{path} is not a sniffd model, or is damaged; {_FIX}") from None
    numbers = stored.model_dump(exclude={"format", "format_version", "version", "ratios"}, exclude_none=True)
    if _checksum(numbers) != stored.version:
        raise UserError(f"{path} is damaged: its numbers do not match its checksum; {_FIX}")
    return model


def looks_like_model(path: Path) -> bool:
    """Whether it begins as one does, whatever its state."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _FORMAT.encode() in file.read(64)


def model_text(model: Model) -> str:
    head = {"format": _FORMAT, "format_version": FORMAT_VERSION, "version": model.version}
    ratios = {version: round(ratio, 3) for version, ratio in model.ratios.items()}
    entries = {**head, "ratios": ratios, **_fitted_numbers(model)}
    return "{\n" + ",\n".join(f'"{name}": {json.dumps(value)}' for name, value in entries.items()) + "\n}\n"


def _checksum(numbers: Mapping[str, object]) -> str:
    return sha256(json.dumps(numbers).encode()).hexdigest()[:8]


def _from_format_2(stored: _StoredModel, path: Path) -> Model:
    pairs, shares = stored.pair_network, _StoredNetwork.model_validate(stored.share_network)
    if [*pairs.scaling, *shares.scaling] != _names([*PAIR_FEATURES, *SHARE_FEATURES]):
        raise UserError(f"{path} was trained on other features than this sniffd measures; {_FIX}")
    networks = _network(pairs, PAIR_OUTPUTS), _network(shares, SHARE_OUTPUTS)
    return Model(*networks, stored.range_factor, stored.unheard_exponent, stored.ratios)


def _from_format_1(stored: _StoredModel) -> Model:
    """Its pair network gives DBSCAN's distance. The shipped model stands in for its second network."""
    scaling, (first, *others) = _network(stored.pair_network, PAIR_OUTPUTS)
    names = [_RENAMED_SINCE_FORMAT_1.get(name, name) for name in stored.pair_network.scaling]
    # A feature that it does not know gets no weight.
    known = np.array([name in names for name in _names(PAIR_FEATURES)])
    rows = [names.index(name) if name in names else 0 for name in _names(PAIR_FEATURES)]
    first = Layer(first.weights[rows] * known[:, None], first.bias)
    pair_network, shipped = (
        Network(Scaling(*(each[rows] for each in scaling)), [first, *others]),
        shipped_model(),
    )
    # It now counts about as the shipped model does, and both have a ratio to an earlier model.
    before = {**stored.ratios, stored.version: 1}
    change = next(
        (shipped.ratios[version] / before[version] for version in before if version in shipped.ratios), 1
    )
    return replace(shipped, pair_network=pair_network).after(stored.version, stored.ratios, change)


def _names(features: Sequence[Feature[Any]]) -> list[str]:
    return [feature.name for feature in features]


def _fitted_numbers(model: Model) -> dict[str, object]:
    def of_network(network: Network, features: Sequence[Feature[Any]]) -> dict[str, object]:
        return {
            "scaling": dict(zip(_names(features), _rounded(np.transpose(network.scaling)), strict=True)),
            "layers": [
                {"weights": _rounded(weights), "bias": _rounded(bias)} for weights, bias in network.layers
            ],
        }

    return {
        "range_factor": _rounded(model.range_factor),
        "unheard_exponent": _rounded(model.unheard_exponent),
        "pair_network": of_network(model.pair_network, PAIR_FEATURES),
        "share_network": of_network(model.share_network, SHARE_FEATURES),
    }


def _rounded(values: Any) -> Any:
    """Few enough digits that single precision keeps them all."""
    return np.vectorize(lambda value: float(f"{value:.4g}"))(values).tolist()


def _network(stored: _StoredNetwork, outputs: int) -> Network:
    scaling = Scaling(*np.array(list(stored.scaling.values()), np.float32).T)
    layers = [
        Layer(np.array(each.weights, np.float32), np.array(each.bias, np.float32)) for each in stored.layers
    ]
    network = Network(scaling, layers)
    if network.outputs(np.zeros((1, len(stored.scaling)), np.float32)).shape != (1, outputs):
        raise ValueError("the layers do not fit together")
    return network
