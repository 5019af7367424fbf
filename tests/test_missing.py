from tests.support.missing import advice


def test_one_line_names_the_packages_and_the_other_steps():
    reasons = [
        "needs chromium, chromedriver",
        "needs promtool",
        "needs root",
        "needs root, for a tap",
        "get x",
    ]
    assert advice(reasons) == (
        "To run the 5 skipped tests too: "
        "sudo apt-get install chromium chromium-driver prometheus; be root; get x"
    )
