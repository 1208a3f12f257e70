from pathlib import Path

import pytest
from manual import run_page, shell, snippets


def test_the_guide_to_converting(tmp_path, monkeypatch):
    pytest.importorskip("duckdb")
    parquet = pytest.importorskip("pyarrow.parquet")
    monkeypatch.chdir(tmp_path)
    Path("sales.csv").write_text(*snippets("docs/convert.md", "csv"))
    shell(snippets("docs/convert.md", "sh")[1])
    assert parquet.read_table("sales.parquet").to_pydict() == {
        "zip": ["01067", "80331"],
        "city": ["Dresden", "München"],
        "price": [1234.5, 9.95],
    }


def test_the_guide_to_queries(tmp_path, monkeypatch):
    for package in ("duckdb", "polars", "pyarrow"):
        pytest.importorskip(package)
    monkeypatch.chdir(tmp_path)
    scope = run_page("docs/queries.md")
    assert (len(scope["prices"]), len(scope["start"])) == (666, 10_000)
    assert scope["three"]["price"].to_pylist() == [1.25, 72500.25, 1.25]
    assert scope["far"].rows() == [(2,)]
    assert scope["totals"] == [("Lima", 12.0), ("Oslo", 8.25)]
    assert scope["longest"] == [(8.25,)]
