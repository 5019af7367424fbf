"""The laws of counting, on seeded crowds of random habits, sizes and signals. All are simulated."""

from dataclasses import replace

import numpy as np
import pytest

from sniffd.core.errors import UserError
from sniffd.counting.model import shipped_model
from sniffd.counting.network import Network
from sniffd.research.training.laws import LAWS, breaches
from sniffd.research.training.plain_crowds import Habit, plain_crowd, training_crowd
from sniffd.research.training.scores import count_alone
from sniffd.research.training.train import lawful


@pytest.mark.parametrize("law", LAWS)
def test_the_shipped_model_keeps(law):
    assert list(breaches(law, shipped_model())) == []


def lecture_halls(model, sizes):
    rng = np.random.default_rng(0)
    return count_alone(model, [plain_crowd(Habit(75, jitter=0.5), phones, rng).view() for phones in sizes])


def test_a_lecture_hall_of_one_type_with_no_timer():
    sizes = [40, 80, 160, 320, 3000]
    counts = lecture_halls(shipped_model(), sizes)
    assert [count.devices for count in counts] == pytest.approx(sizes, rel=0.3)
    assert all(low < phones < high for (_, low, high), phones in zip(counts, sizes, strict=True))


def without_shares():
    scaling, (*layers, last) = shipped_model().share_network
    return replace(
        shipped_model(), share_network=Network(scaling, [*layers, last._replace(bias=last.bias - 50)])
    )


def test_not_even_a_network_that_gives_no_shares_can_take_a_hall_for_a_few():
    sizes = [80, 160, 320, 3000]
    assert [count.devices for count in lecture_halls(without_shares(), sizes)] == pytest.approx(
        sizes, rel=0.5
    )


def test_training_refuses_such_a_model():
    with pytest.raises(UserError, match="breaks a law of counting, so it is not written: twice"):
        lawful(without_shares())


def test_a_window_counts_the_same_alone_and_among_others():
    rng = np.random.default_rng(0)
    windows = [training_crowd(rng, seconds).view() for seconds in [300, 40, 900] * 10]
    alone = [count_alone(shipped_model(), [window])[0] for window in windows]
    assert np.array(count_alone(shipped_model(), windows)) == pytest.approx(np.array(alone), rel=1e-9)
