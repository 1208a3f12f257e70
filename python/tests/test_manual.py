import re
from pathlib import Path

import pytest
from manual import ROOT, Block, assert_shows, blocks, pages, run_page

import warppack

# tests/docs runs the C++, and the other languages are data or are checked where they are used.
KNOWN_LANGUAGES = {"python", "sh", "output", "cpp", "c", "cmake", "toml", "json", "csv", "text"}


def test_the_readme(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_page("README.md")
    assert list(warppack.load("run.wpk")) == ["temperature"]


def test_the_concepts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = run_page("docs/concepts.md")
    assert scope["lossy"].nbytes < scope["frame"].nbytes


@pytest.mark.parametrize("page", pages())
def test_every_snippet_is_run(page):
    tests = "".join(path.read_text() for path in Path(__file__).parent.glob("test_manual*.py"))
    assert {block.language for block in blocks(page)} <= KNOWN_LANGUAGES
    assert f'run_page("{page}")' in tests or not any(block.is_tested for block in blocks(page))


@pytest.mark.parametrize("page", pages())
def test_the_make_targets_that_a_page_names_exist(page):
    commands = "".join(block.text for block in blocks(page) if block.language == "sh")
    named = re.findall(r"`make ([a-z][a-z-]+)", (ROOT / page).read_text())
    named += re.findall(r"^make ([a-z][a-z-]+)", commands, re.MULTILINE)
    targets = re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set(named) <= set(targets)


def test_stale_output_is_noticed():
    shown = Block("output", "ratio 1.5 in ... s\n", "", 7)
    assert_shows("page", shown, "ratio 1.5 in 3 s\n")
    with pytest.raises(AssertionError, match="page:7"):
        assert_shows("page", shown, "ratio 1.6 in 3 s\n")
