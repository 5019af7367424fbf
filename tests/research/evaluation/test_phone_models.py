"""The accuracy benchmark's held-out figures rest on this split."""

from benchmarks.accuracy.phone_models import by_model, split_by_model
from sniffd.research.simulation.propagation import Transmission
from sniffd.research.simulation.recorded_phones import RecordedPhone
from tests.support.frames import BODY


def phone(name, *variants):
    scans = [[Transmission(0, bytes(6), 0, 2412, BODY[:-1] + bytes([variant]))] for variant in variants]
    return RecordedPhone(name, [scans], 1)


# X is an iPhone 7 too. Phone c sends the signatures of both a and b.
PHONES = [phone("X", 1), phone("iPhone7-F", 2), phone("a", 3), phone("b", 4), phone("c", 3, 4), phone("d", 5)]
MODELS = [{"X", "iPhone7-F"}, {"a", "b", "c"}, {"d"}]


def names(phones):
    return {each.name for each in phones}


def test_a_name_or_a_signature_makes_two_phones_one_model():
    assert list(map(names, by_model(PHONES))) == MODELS


def test_no_model_is_on_both_sides():
    for seed in range(10):
        one, other = map(names, split_by_model(PHONES, seed))
        assert one and other and one | other == names(PHONES)
        assert all(model <= one or model <= other for model in MODELS)
