import pytest

from sniffd.doctor import swap

NO_SWAP = "Filename Type Size Used Priority\n"
SWAP = NO_SWAP + "/var/swap file 524284 0 -2\n"


@pytest.mark.parametrize(
    ("controllers", "areas", "level", "words"),
    [
        ("cpuset cpu io memory pids\n", SWAP, "ok", "ban on swapping holds"),
        ("cpuset cpu io pids\n", SWAP, "warning", "can be written to swap"),
        (None, SWAP, "warning", "can be written to swap"),
        ("cpuset cpu io pids\n", NO_SWAP, "warning", "no swap at present"),
    ],
)
def test_the_ban_on_swapping_needs_the_controller(tmp_path, monkeypatch, controllers, areas, level, words):
    for name, text in (("CONTROLLERS", controllers), ("SWAP_AREAS", areas)):
        monkeypatch.setattr(swap, name, tmp_path / name)
        if text:
            (tmp_path / name).write_text(text)
    finding = swap.check_swap()
    assert finding.level == level
    assert words in finding.text
    assert ("cgroup_enable=memory" in finding.fix) == (level == "warning")
