import re

import pytest

from tests.docs.pages import PAGES, ROOT, blocks, prose

every_page = pytest.mark.parametrize("page", PAGES.values(), ids=list(PAGES))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_links_lead_somewhere(page):
    without_code = re.sub(r"`[^`]*`", "", prose(page))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", without_code):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@every_page
def test_no_example_hides_behind_another_language(page):
    assert {block.language for block in blocks(page)} <= {
        "python",
        "sh",
        "console",
        "text",
        "toml",
        "yaml",
        "diff",
    }


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", prose(PAGES["README.md"]), re.MULTILINE)
    assert set(PAGES) - set(listed) == {"README.md", "CHANGELOG.md"}


def test_the_changes_in_extending_apply_or_are_made():
    diffs = "".join(block.code for block in blocks(PAGES["extending.md"]) if block.language == "diff")
    hunks = re.findall(r"^--- (.*)\n((?:(?!--- ).*\n)+)", diffs, re.MULTILINE)
    assert hunks
    for file, hunk in hunks:
        lines, text = hunk.splitlines(keepends=True), (ROOT / file).read_text(encoding="utf-8")
        sides = ["".join(line[1:] for line in lines if line[0] != other) for other in "+-"]
        assert 1 in map(text.count, sides), f"{file}:\n{hunk}"
