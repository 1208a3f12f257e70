import re
import textwrap
from pathlib import Path

import numpy as np
import pytest
from manual import ROOT, assert_holds_within_a_thousandth, run_page, snippets

import warppack


@pytest.fixture(autouse=True)
def _in_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_page_on_presets():
    elevation = run_page("docs/presets.md")["arrays"]["elevation"]
    np.testing.assert_array_equal(warppack.load("elevation.wpk")["elevation"], elevation)


def test_the_page_on_pipelines(temperature):
    Path("p.toml").write_text(*snippets("docs/pipelines.md", "toml"))
    scope = run_page("docs/pipelines.md")
    assert scope["frame"].max_error == pytest.approx(0.001)
    assert_holds_within_a_thousandth("t.f32.wpk", temperature)


def rejection_of(pipeline):
    with pytest.raises(warppack.UsageError) as raised:
        warppack.compress(b"", pipeline=pipeline)
    return str(raised.value)


def listed_in(message, kind):
    found = re.search(rf"{kind} are (.*?)(?:, and |$)", message)
    return found[1].split(", ") if found else []


def test_the_table_of_codecs_has_every_codec_with_its_settings_and_ports():
    text = (ROOT / "docs/pipelines.md").read_text()
    rows = re.findall(r"^\| \[`(\w+)`\]\(.*?/spec\.md\) \|.*\|(.*)\|(.*)\|$", text, re.MULTILINE)
    assert sorted(row[0] for row in rows) == sorted(listed_in(rejection_of("unknown"), "codecs"))
    for codec, settings, ports in rows:
        message = rejection_of(f"{codec}(unknown=1)")
        assert re.findall(r"(?:^|;) `(\w+)`", settings) == listed_in(message, "settings"), codec
        assert re.findall(r"`(\w+)`", ports) == listed_in(message, "ports"), codec


def test_the_page_on_chunks():
    scope = run_page("docs/chunks.md")
    restored = warppack.batch.decompress(scope["chunks"], "lz4")
    assert [bytes(chunk) for chunk in restored] == [b"spam" * 1000, b"eggs" * 50]


def test_the_page_on_windows():
    scope = run_page("docs/windows.md")
    np.testing.assert_array_equal(warppack.decompress(scope["frame"]), scope["image"])
    assert np.count_nonzero(warppack.decompress(scope["changed"]) != scope["image"]) == 2


def test_the_c_snippet_is_part_of_the_example():
    (excerpt,) = snippets("docs/c.md", "c")
    assert textwrap.indent(excerpt, "  ") in (ROOT / "examples/from_c.c").read_text()
