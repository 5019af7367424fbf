"""Every link between the pages leads somewhere, and so does every page that the code names."""

import re

from tests.support.program import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def anchors(path):
    prose = re.sub(r"(?s)```.*?```", "", path.read_text())
    headings = re.findall(r"(?m)^#+ (.+)", prose)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def leads_somewhere(target, anchor):
    return target.exists() and (not anchor or anchors(target).count(anchor) == 1)


def test_every_link_leads_to_one_file_and_heading():
    broken = [
        f"{page.name}: {name}#{anchor}"
        for page in PAGES
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
        if not leads_somewhere(page.parent / name if name else page, anchor)
    ]
    assert not broken, "\n".join(broken)


def test_every_page_that_the_code_names_exists():
    for source in ROOT.glob("sniffd/**/*.py"):
        for name in re.findall(r"docs/[\w-]+\.md", source.read_text()):
            assert (ROOT / name).exists(), f"{source}: {name}"
