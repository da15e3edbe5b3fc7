"""The links between the pages of the manual."""

import re
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


def test_links_lead_to_headings_and_reach_every_page():
    pages = {TOP / "README.md", TOP / "CHANGELOG.md", *(TOP / "docs").rglob("*.md")}
    reached = {TOP / "README.md"}
    broken = []
    for page in pages:
        for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = (page.parent / path).resolve() if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(TOP)}: {path}#{anchor}")
            if target != page:
                reached.add(target)
    assert broken == []
    assert pages - reached == set()
