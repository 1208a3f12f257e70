import json
import os
import re
import struct
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
from store_checks import assert_same

import warppack

DOCS = Path(__file__).parents[2] / "docs"


def snippets(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    assert found
    return found


def run_snippets(page):
    """In order and in one scope, as a reader would."""
    scope = {}
    for snippet in snippets(page, "python"):
        exec(snippet, scope)
    return scope


def shell(commands, **environment):
    program = 'warppack() { "$PYTHON" -m warppack "$@"; }\n'
    return subprocess.check_output(
        ["bash", "-eo", "pipefail", "-c", program + commands],
        env=os.environ | {"PYTHON": sys.executable} | environment,
    )


@pytest.fixture
def temperature(tmp_path, monkeypatch):
    """The field that the manual's commands name, in the working folder."""
    monkeypatch.chdir(tmp_path)
    z, y, x = np.mgrid[:17, :96, :192]
    values = (280 + 20 * np.sin(x / 9 + y / 13) * np.cos(z / 5)).astype(np.float32)
    values.tofile("t.f32")
    values.tofile("temperature.f32")
    return values


def assert_holds_within_a_thousandth(path, original):
    (restored,) = warppack.load(path).values()
    assert 0.9e-3 < np.abs(restored - original.astype(float)).max() / np.ptp(original) <= 1e-3


def test_the_readmes_commands(temperature):
    entry = {"dtype": "F32", "shape": temperature.shape, "data_offsets": [0, temperature.nbytes]}
    header = json.dumps({"weight": entry}).encode()
    checkpoint = struct.pack("<Q", len(header)) + header + temperature.tobytes()
    Path("model.safetensors").write_bytes(checkpoint)
    Path("logs").mkdir()
    Path("logs/today").write_text("all is well\n" * 1000)
    shell(snippets("../README.md", "sh")[1])
    assert Path("restored.safetensors").read_bytes() == checkpoint
    assert_holds_within_a_thousandth("t.f32.wpk", temperature)
    shell("warppack decompress logs.tar.lz4 -o logs.tar")
    with tarfile.open("logs.tar") as archive:
        assert archive.extractfile("logs/today").read() == Path("logs/today").read_bytes()


def test_the_commands_for_fields(temperature):
    shell(*snippets("fields.md", "sh"))
    assert_holds_within_a_thousandth("temperature.f32.wpk", temperature)


def test_the_pipeline_in_toml(temperature):
    Path("p.toml").write_text(*snippets("pipelines.md", "toml"))
    shell("warppack compress t.f32 --pipeline p.toml")
    assert_holds_within_a_thousandth("t.f32.wpk", temperature)


@pytest.mark.usefixtures("temperature")
def test_the_command_for_a_rate_distortion_table():
    table = shell(*snippets("cli.md", "sh")).decode().splitlines()[-3:]
    relative, resolved, max_error = np.loadtxt(table, usecols=(0, 1, 2), unpack=True)
    assert relative.tolist() == [1e-2, 1e-3, 1e-4]
    assert (max_error <= resolved).all()


def test_the_python_guide(tmp_path, monkeypatch):
    pytest.importorskip("pyarrow")
    monkeypatch.chdir(tmp_path)
    scope = run_snippets("python.md")
    assert np.array_equal(scope["patch"], scope["y"][100:164, 200:264])
    assert scope["prices"].column_names == ["price"]


def test_the_guide_to_converting(tmp_path, monkeypatch):
    pytest.importorskip("duckdb")
    parquet = pytest.importorskip("pyarrow.parquet")
    monkeypatch.chdir(tmp_path)
    Path("sales.csv").write_text(*snippets("convert.md", "csv"))
    shell(snippets("convert.md", "sh")[1])
    assert parquet.read_table("sales.parquet").to_pydict() == {
        "zip": ["01067", "80331"],
        "city": ["Dresden", "München"],
        "price": [1234.5, 9.95],
    }


def test_the_guide_to_queries(tmp_path, monkeypatch):
    for package in ("duckdb", "polars", "pyarrow"):
        pytest.importorskip(package)
    monkeypatch.chdir(tmp_path)
    scope = run_snippets("queries.md")
    assert (len(scope["prices"]), len(scope["start"])) == (666, 10_000)
    assert scope["three"]["price"].to_pylist() == [1.25, 72500.25, 1.25]
    assert scope["far"].rows() == [(2,)]
    assert scope["totals"] == [("Lima", 12.0), ("Oslo", 8.25)]
    assert scope["longest"] == [(8.25,)]


def test_the_guide_to_pytorch(tmp_path, monkeypatch):
    torch = pytest.importorskip("torch")
    pytest.importorskip("transformers")
    monkeypatch.chdir(tmp_path)
    torch.distributed.init_process_group("gloo", f"file://{tmp_path}/ranks", world_size=1, rank=0)
    try:
        scope = run_snippets("pytorch.md")
    finally:
        torch.distributed.destroy_process_group()
    assert torch.equal(scope["y"], scope["model"](scope["x"]))
    assert len(list(tmp_path.glob("model.*-of-*.wpk"))) > 1


def test_the_guide_to_differences(tmp_path, monkeypatch):
    safetensors = pytest.importorskip("safetensors.numpy")
    monkeypatch.chdir(tmp_path)
    scope = run_snippets("differences.md")
    assert scope["step"].ratio > 50
    assert np.array_equal(scope["old"], scope["new"])
    assert np.array_equal(scope["arrays"]["w"], scope["steps"][2])
    assert b'base: "0.wpk"' in shell("warppack inspect 1.wpk")
    safetensors.save_file({"w": scope["new"]}, "1.safetensors")
    safetensors.save_file({"w": scope["new"] + np.float16(2e-6)}, "2.safetensors")
    shell(*snippets("differences.md", "sh"))
    assert Path("again.safetensors").read_bytes() == Path("2.safetensors").read_bytes()


def test_the_guide_to_generated_code():
    pytest.importorskip("warppack.codegen", exc_type=ImportError)
    assert run_snippets("kernels.md")["cubin"].startswith(b"\x7fELF")


def test_the_guide_to_stores(tmp_path, monkeypatch, field):
    xarray = pytest.importorskip("xarray")
    pytest.importorskip("h5netcdf")
    monkeypatch.chdir(tmp_path)
    field[:, :9] = np.nan
    coordinates = {"lat": np.linspace(-89.123, 89.123, 70), "lon": np.arange(90) / 7}
    axes = ("time", "lat", "lon")
    variables = {"temperature": (axes, 280 + field), "rain": (axes, np.maximum(field, 0))}
    source = xarray.Dataset(variables, coordinates)
    source.to_netcdf("climate.nc", encoding={"temperature": {"_FillValue": -999.9}})
    scope = run_snippets("stores.md")
    assert_same(scope["part"], scope["values"][:10, ::2], scope["device"])
    assert_same(scope["rain"], source.rain.values, scope["device"])
    for restored in (
        xarray.open_zarr("climate.zarr", consolidated=False),
        xarray.load_dataset("packed.nc", engine="h5netcdf"),
    ):
        assert restored.coords.equals(source.coords)
        assert restored.isnull().equals(source.isnull())
        error = np.abs(restored.astype(float) - source).max()
        assert 0.04 < error.temperature <= 0.05
        assert 0.9e-3 < error.rain / source.rain.max() <= 1e-3
