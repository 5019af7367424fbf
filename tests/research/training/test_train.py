"""From a capture to a model of one's own. The capture is simulated."""

import json
import re

import numpy as np
import pytest

from sniffd.counting.model import SHIPPED_MODEL, read_model, shipped_model
from sniffd.research.simulation.crowds import START, by_sensor, simulate_crowd, write_capture
from sniffd.research.simulation.propagation import Propagation
from sniffd.research.simulation.synthetic_phones import synthetic_scans
from sniffd.research.training.descent import Schedule, descend, random_layers
from sniffd.research.training.examples import PairExamples
from sniffd.research.training.networks import pair_loss
from tests.support.program import FIXTURES, assert_refused, sniffd


def keeping_its_address(rng, arrives, leaves):
    address = b"\x02\xab" + rng.randbytes(4)
    for scan in synthetic_scans(rng, arrives, leaves):
        yield [sent._replace(address=address) for sent in scan]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("train")
    crowd = simulate_crowd(keeping_its_address, 30, START, 900, 1, Propagation(channels_mhz=(2412,)), 0)
    write_capture(folder / "day.pcap", *by_sensor(crowd))
    done = sniffd("train", folder / "day.pcap", "--output", folder / "model.json", "--workers", 1, text=True)
    assert done.returncode == 0, done.stderr
    return done, folder / "model.json"


def test_the_loss_is_printed_as_it_falls(trained):
    losses = [float(loss) for loss in re.findall(r"pairs, pass \d+ of \d+: loss (\S+)", trained[0].stderr)]
    assert losses[-1] < losses[0]


def test_the_new_model_is_scored_beside_the_shipped_one_and_thin_data_is_named(trained):
    assert all(
        words in trained[0].stdout for words in ("new model", "shipped model", "signatures", "too thin")
    )


def test_the_model_opens_and_carries_calibrations_over(trained):
    model, shipped = read_model(trained[1]), shipped_model()
    assert model.version != shipped.version
    assert model.ratios.keys() == {shipped.version, *shipped.ratios}
    assert model.ratios[shipped.version] == pytest.approx(1, abs=0.1)


def test_the_model_holds_numbers_and_the_names_of_features_only(trained):
    def shape(value):
        if isinstance(value, dict):
            return {key: shape(each) for key, each in value.items() if key != "ratios"}
        return list(map(shape, value)) if isinstance(value, list) else type(value)

    assert shape(json.loads(trained[1].read_text())) == shape(json.loads(SHIPPED_MODEL.read_text()))


@pytest.mark.parametrize(
    ("output", "message"),
    [("model.json", "too little data"), ("no/model.json", "cannot write"), ("notes.txt", "is not a model")],
)
def test_what_training_refuses(output, message, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    done = sniffd("train", FIXTURES / "hwsim.pcap", "--output", tmp_path / output)
    assert_refused(done, message)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("notes.txt", "mine")]


def test_descent_learns_what_no_straight_line_can_tell():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(500, 2)).astype(np.float32)
    batch = PairExamples(features, np.float32(features.prod(axis=1) > 0))
    layers = descend(
        "test", pair_loss, random_layers([2, 16, 1], rng), [batch] * 100, Schedule(3, 0.05, 0), rng
    )
    assert pair_loss(layers, batch) < 0.15
