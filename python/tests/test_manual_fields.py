import re
from pathlib import Path

import numpy as np
import pytest
from manual import ROOT, assert_holds_within_a_thousandth, run_page, shell, snippets
from store_checks import assert_same

import warppack


def test_the_guide_to_climate_data(tmp_path, monkeypatch):
    for package in ("iris_sample_data", "xarray", "zarr", "h5netcdf", "h5py"):
        pytest.importorskip(package)
    monkeypatch.chdir(tmp_path)
    scope = run_page("docs/guides/climate.md")
    for copy in scope["copies"].values():
        assert abs(copy.surface_temperature.astype(float) - scope["sst"]).max() <= 0.01
    assert Path("sst.nc").stat().st_size < scope["sst"].nbytes / 5
    assert_same(scope["region"], scope["array"][:12, :, 228:289], scope["device"])
    is_land = scope["array"][...] == np.float32(1e20)
    assert np.array_equal(is_land, scope["sst"].isnull())
    theta = scope["model"].air_potential_temperature.values
    assert_holds_within_a_thousandth("theta.f32.wpk", theta)
    assert np.abs(np.load("lowest.npy") - theta[0]).max() <= 1e-3 * np.ptp(theta)


def test_the_page_on_fields(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = run_page("docs/fields.md")
    assert_holds_within_a_thousandth("temperature.f32.wpk", scope["temperature"])


@pytest.mark.parametrize(
    ("row", "pipeline"),
    [
        ("`fast`", "fast"),
        ("`auto`", "auto"),
        ("`small`", "small"),
        ("`quantize` without `narrow` or `planes`", "quantize > lorenzo > ans"),
    ],
)
def test_the_table_of_default_tiles(row, pipeline):
    page = (ROOT / "docs/fields.md").read_text()
    targets = re.search(rf"^\| {row} \| ([\d,]+) \| ([\d,]+) \|", page, re.MULTILINE).groups()
    for dtype, target in zip(("f4", "f8"), targets, strict=True):
        (tile,) = warppack.compress(np.zeros(1 << 22, dtype), abs=0.1, pipeline=pipeline).tile
        assert tile == pytest.approx(int(target.replace(",", "")), rel=2e-3)


def test_the_pipeline_in_toml(temperature):
    Path("p.toml").write_text(*snippets("docs/pipelines.md", "toml"))
    shell("warppack compress t.f32 --pipeline p.toml")
    assert_holds_within_a_thousandth("t.f32.wpk", temperature)


@pytest.mark.filterwarnings("ignore:Numcodecs codecs are not in")
def test_the_page_on_stores(tmp_path, monkeypatch, field):
    xarray = pytest.importorskip("xarray")
    pytest.importorskip("h5netcdf")
    pytest.importorskip("zarr")
    monkeypatch.chdir(tmp_path)
    field[:, :9] = np.nan
    coordinates = {"lat": np.linspace(-89.123, 89.123, 70), "lon": np.arange(90) / 7}
    axes = ("time", "lat", "lon")
    variables = {"temperature": (axes, 280 + field), "rain": (axes, np.maximum(field, 0))}
    source = xarray.Dataset(variables, coordinates)
    source.to_netcdf("climate.nc", encoding={"temperature": {"_FillValue": -999.9}})
    scope = run_page("docs/stores.md")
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
