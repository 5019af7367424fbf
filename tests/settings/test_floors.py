import pytest

from sniffd.settings.floors import bottom_up


@pytest.mark.parametrize(
    "floors",
    [
        [
            "Basement",
            "Ground floor",
            "Mezzanine",
            "First floor",
            "Second floor",
            "Fourth floor",
            "Attic",
            "Roof",
        ],
        ["B2", "B1", "LG", "G", "UG", "1", "2", "10"],
        ["Level -2", "Cellar", "Level 0", "1st floor", "Floor two", "Level-3", "10th floor", "Top floor"],
        ["Downstairs", "Upstairs"],
    ],
)
def test_floors_go_from_the_bottom_up(floors):
    assert sorted(sorted(floors), key=bottom_up) == floors
