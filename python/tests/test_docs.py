import re
from pathlib import Path

import numpy as np
import pytest

DOCS = Path(__file__).parents[2] / "docs"


def run_snippets(page):
    """In order and in one scope, as a reader would."""
    snippets = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    assert snippets
    scope = {}
    for snippet in snippets:
        exec(snippet, scope)
    return scope


def test_the_python_guide(tmp_path, monkeypatch):
    pytest.importorskip("pyarrow")
    monkeypatch.chdir(tmp_path)
    scope = run_snippets("python.md")
    assert np.array_equal(scope["patch"], scope["y"][100:164, 200:264])
    assert scope["prices"].column_names == ["price"]


def test_the_guide_to_stores(tmp_path, monkeypatch, field):
    xarray = pytest.importorskip("xarray")
    pytest.importorskip("netCDF4")
    monkeypatch.chdir(tmp_path)
    field[:, :9] = np.nan
    coordinates = {"lat": np.linspace(-89.123, 89.123, 70), "lon": np.arange(90) / 7}
    source = xarray.Dataset({"temperature": (("time", "lat", "lon"), 280 + field)}, coordinates)
    source.to_netcdf("climate.nc", encoding={"temperature": {"_FillValue": -999.9}})
    run_snippets("stores.md")
    restored = xarray.open_zarr("climate.zarr", consolidated=False)
    assert restored.coords.equals(source.coords)
    assert restored.temperature.isnull().equals(source.temperature.isnull())
    assert 0.04 < np.abs(restored.temperature.astype(float) - source.temperature).max() <= 0.05
