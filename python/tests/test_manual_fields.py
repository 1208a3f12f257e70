from pathlib import Path

import numpy as np
import pytest
from manual import assert_holds_within_a_thousandth, run_page, shell, snippets
from store_checks import assert_same


def test_the_commands_for_fields(temperature):
    shell(*snippets("docs/fields.md", "sh"))
    assert_holds_within_a_thousandth("temperature.f32.wpk", temperature)


def test_the_pipeline_in_toml(temperature):
    Path("p.toml").write_text(*snippets("docs/pipelines.md", "toml"))
    shell("warppack compress t.f32 --pipeline p.toml")
    assert_holds_within_a_thousandth("t.f32.wpk", temperature)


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
