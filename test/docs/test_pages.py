"""The manual's examples do what it says, and its links lead somewhere."""

import os
import sys
from pathlib import Path

import pytest
from pages import anchors, links, run_examples

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["OPWELD_BUILD"])
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
# The tests under test/python run these, so that those here need no framework.
FRAMEWORK_GUIDES = [ROOT / f"docs/guide/{x}.md" for x in ("pytorch", "ship-a-model", "jax", "onnx")]


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=[str(x.relative_to(ROOT)) for x in pages])


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A folder that looks like a built checkout, with the commands on the PATH."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "build").symlink_to(BUILD)
    (tmp_path / "cc").symlink_to(os.environ["CC"])
    folders = [tmp_path, BUILD / "bin", Path(sys.executable).parent]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)


@each([x for x in PAGES if x not in FRAMEWORK_GUIDES])
def test_the_examples_print_what_the_page_shows(page, checkout):
    count = run_examples(page)
    assert count or page.parent.name != "guide", "a guide needs an example that runs"


@each(PAGES)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in links(page):
        target = page.parent / (path or page.name)
        assert target.exists(), f"no file {path}"
        assert not anchor or anchor in anchors(target), f"no heading {path}#{anchor}"


def test_the_readme_leads_to_every_page():
    linked = {ROOT / path for path, _ in links(ROOT / "README.md")}
    assert set(PAGES) - linked == {ROOT / "README.md"}
