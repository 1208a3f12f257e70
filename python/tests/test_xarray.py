import itertools

import numpy as np
import pytest

import warppack

xarray = pytest.importorskip("xarray")
encodings = pytest.importorskip("warppack.xarray")

pytestmark = pytest.mark.filterwarnings("ignore:.*multiple fill values")

AXES = ("time", "lat", "lon")


@pytest.fixture(params=["zarr2", "zarr3", "netcdf"])
def rewritten(request, tmp_path):
    """Writes a dataset with the helper's encoding, and reads it again."""
    pytest.importorskip("h5netcdf" if request.param == "netcdf" else "zarr")
    paths = (tmp_path / str(number) for number in itertools.count())

    def through_zarr(dataset, decode=True, **bounds):
        path, version = next(paths), {"zarr_format": int(request.param[-1])}
        encoding = encodings.zarr_encoding(dataset, **version, **bounds)
        dataset.to_zarr(path, encoding=encoding, consolidated=False, **version)
        return xarray.load_dataset(path, engine="zarr", consolidated=False, decode_cf=decode)

    def through_netcdf(dataset, decode=True, **bounds):
        path, encoding = next(paths), encodings.netcdf_encoding(dataset, **bounds)
        dataset.to_netcdf(path, encoding=encoding, engine="h5netcdf")
        return xarray.load_dataset(path, engine="h5netcdf", decode_cf=decode)

    return through_netcdf if request.param == "netcdf" else through_zarr


@pytest.fixture(params=["raw", "decoded"])
def opened(request):
    """A dataset of one variable, x, from the values and attributes that a file would hold."""

    def make(values, **attributes):
        raw = xarray.Dataset({"x": (AXES, values, attributes)})
        decoded = xarray.decode_cf(raw).load()
        return raw if request.param == "raw" else decoded, decoded.x

    return make


def error_of(restored, original):
    assert restored.isnull().equals(original.isnull())
    return float(np.abs(restored.astype(float) - original).max())


@pytest.mark.parametrize("decoding", [None, {}, {"decode_coords": "all"}])
def test_only_the_data_that_is_named_changes(rewritten, field, decoding):
    lat = np.linspace(-0.0123, 0.0123, 70)
    source = xarray.Dataset(
        {
            "x": (AXES, field, {"coordinates": "height", "grid_mapping": "crs"}),
            "other": (AXES, field),
            "count": (AXES, (field * 99).astype("i2")),
            "flags": (AXES, np.float32(field > 0) / 3, {"flag_values": [0, 1 / 3]}),
            "height": (AXES[1:], field[0]),
            "edges": (("lat", "side"), np.stack([lat - 1e-4, lat + 1e-4], 1)),
            "crs": ((), 0.123),
            "label": ("side", ["south", "north"]),
        },
        {
            "lat": ("lat", lat, {"bounds": "edges"}),
            "time": ("time", np.arange(20) / 4, {"units": "days since 2000-01-01"}),
        },
    )
    given = source if decoding is None else xarray.decode_cf(source, **decoding)
    bounds = dict.fromkeys(source.variables.keys() - {"other"}, 0.05)
    restored, expected = rewritten(given, abs=bounds), xarray.decode_cf(source)
    assert 0.04 < error_of(restored.x, expected.x) <= 0.05
    assert restored.drop_vars("x").equals(expected.drop_vars("x"))
    assert (restored.lat.attrs["bounds"], restored.x.attrs["grid_mapping"]) == ("edges", "crs")
    assert restored.time.encoding["units"] == "days since 2000-01-01"


@pytest.mark.parametrize(
    "marks",
    [
        {"_FillValue": -999.9},
        {"missing_value": 0.5},
        {"_FillValue": 9.96921e36, "missing_value": -9999},
        {"_FillValue": 0.123, "missing_value": -0.321},
        {"_FillValue": np.nan, "missing_value": 0},
        {"missing_value": [0.123, -9999]},
    ],
)
def test_marks_stay_and_are_no_part_of_the_range(rewritten, opened, field, marks):
    marks = {key: np.float32(own) for key, own in marks.items()}
    for row, mark in enumerate(np.hstack(list(marks.values()))):
        field[:, row] = mark
    source, original = opened(field, **marks)
    span = float(original.max()) - float(original.min())
    assert 0.009 < error_of(rewritten(source, rel={"x": 0.01}).x, original) / span <= 0.01


@pytest.mark.parametrize("scale", [np.float32(100), -0.01])
@pytest.mark.parametrize("kind", ["abs", "rel"])
def test_a_bound_is_in_the_units_of_scaled_floats(rewritten, opened, field, scale, kind):
    field[:, 0] = -9999
    packing = {"scale_factor": scale, "add_offset": 3 * scale, "_FillValue": np.float32(-9999)}
    source, original = opened(field, **packing)
    bound = 0.001 * (float(original.max()) - float(original.min()))
    restored = rewritten(source, **{kind: {"x": bound if kind == "abs" else 0.001}})
    assert 0.9 * bound < error_of(restored.x, original) <= bound


@pytest.mark.parametrize(
    "packing",
    [
        {"add_offset": 2.25},
        {"add_offset": -0.03},
        {"add_offset": np.float32(2.3), "scale_factor": np.float32(-0.7)},
        {"add_offset": 0.3, "scale_factor": 0.1, "_FillValue": -9999.0},
        {"add_offset": 2.25, "dtype": "f4"},
    ],
)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("is_signed", [True, False])
def test_zeros_and_signs_survive_an_offset(rewritten, field, packing, dtype, is_signed):
    values = (field if is_signed else np.maximum(field, 0)).astype(dtype)
    values[:, ::3] = 0
    source = xarray.Dataset({"x": (AXES, values, {}, packing)})
    raw = xarray.Dataset({"x": xarray.conventions.encode_cf_variable(source.x.variable)})
    exact = rewritten(raw).x
    for given in (source, rewritten(raw, decode=False)):
        restored = rewritten(given, abs={"x": 0.1}).x
        assert 0.01 < error_of(restored, source.x if given is source else exact) <= 0.1
        assert (restored == 0).where(exact == 0, True).all()
        assert is_signed or restored.min() >= min(0, exact.min())


def test_zeros_behind_an_offset_stay_when_no_fill_is_free(rewritten, field):
    field[:, 0], field[:, 1], field[:, 2] = -2.25, -9999, 0.5
    attributes = {"add_offset": 2.25, "_FillValue": np.float32(-9999), "missing_value": 0.5}
    source = xarray.Dataset({"x": (AXES, field, attributes)})
    assert (rewritten(source, abs={"x": 0.1}).x[:, 0] == 0).all()


def test_zeros_that_are_appended_survive_an_offset(tmp_path, field):
    pytest.importorskip("zarr")
    first, later = (
        xarray.Dataset({"x": (AXES, own, {}, {"add_offset": 2.25})})
        for own in (field + 9, np.where(field > 0.5, 0, field))
    )
    encoding = encodings.zarr_encoding(first, abs={"x": 0.1})
    first.to_zarr(tmp_path, encoding=encoding, consolidated=False)
    later.to_zarr(tmp_path, append_dim="time", consolidated=False)
    restored = xarray.load_dataset(tmp_path, engine="zarr", consolidated=False).x[len(field) :]
    assert (restored.values[field > 0.5] == 0).all()


@pytest.mark.parametrize(("held", "encoding"), [(">f4", {}), ("<f8", {"dtype": ">f8"})])
def test_a_big_endian_variable_takes_a_bound(rewritten, field, held, encoding):
    source = xarray.Dataset({"x": (AXES, field.astype(held), {}, encoding)})
    assert 0.04 < error_of(rewritten(source, abs={"x": 0.05}).x, source.x) <= 0.05


def test_packed_integers_stay_as_they_are(rewritten, opened, field):
    packed = (field * 9999).astype("i2")
    packed[0] = -32767
    source, _ = opened(packed, scale_factor=0.002, add_offset=280.0, _FillValue=np.int16(-32767))
    restored = rewritten(source, decode=False, abs={"x": 1e-4}).x
    assert (restored.dtype, restored.attrs["scale_factor"]) == (np.int16, 0.002)
    assert np.array_equal(restored, packed)


@pytest.mark.parametrize(
    "packing",
    [{"dtype": "i2", "scale_factor": 1.0}, {"dtype": "i1", "scale_factor": 1e-4}, {"dtype": "f2"}],
)
def test_packing_that_would_break_the_bound_is_refused(rewritten, field, packing):
    source = xarray.Dataset({"x": (AXES, field + 99, {}, packing)})
    with pytest.raises(warppack.UsageError, match=r"'x' as .* further than 0\.001"):
        rewritten(source, abs={"x": 0.001})


@pytest.mark.parametrize(
    ("invalid", "is_lossy"),
    [([], True), ([-1, 100.26], True), ([500, 600, 700], False), ([100.26, 100.27, 0.1], False)],
)
@pytest.mark.parametrize(
    "limits", [{"valid_range": [0.25, 100.25]}, {"valid_min": 0.25, "valid_max": 100.25}]
)
def test_no_value_crosses_a_limit_of_the_valid_range(rewritten, field, limits, invalid, is_lossy):
    humidity = np.clip(60 * field + 50, 0.25, 100.25)
    humidity[0, 0, : len(invalid)] = invalid
    source = xarray.Dataset({"x": (AXES, humidity, limits)})
    restored = rewritten(source, rel={"x": 0.004}).x
    assert (0.39 < error_of(restored, source.x) <= 0.4) if is_lossy else restored.equals(source.x)
    assert ((restored < 0.25) | (restored > 100.25)).sum() == len(invalid)


@pytest.mark.parametrize("marks", [{}, {"_FillValue": np.int8(-1)}])
def test_unsigned_bytes_and_characters_of_classic_netcdf(rewritten, marks):
    raw = xarray.Dataset(
        {
            "x": ("i", np.arange(256).astype("i1"), {"_Unsigned": "true", **marks}),
            "name": (("j", "letters"), np.array([list("ab"), list("cd")], "S1")),
        }
    )
    decoded = xarray.decode_cf(raw)
    assert rewritten(decoded, abs={"x": 9}).equals(decoded)


def test_a_variable_with_no_range_stays_exact(rewritten):
    source = xarray.Dataset({"same": ("i", np.full(99, 0.123)), "none": ("i", np.full(99, np.nan))})
    assert rewritten(source, rel={"same": 0.1, "none": 0.1}).equals(source)


def test_what_was_written_can_be_cut_and_written_again(rewritten, field):
    first = rewritten(xarray.Dataset({"x": (AXES, field)}), abs={"x": 0.05}).isel(lat=slice(3))
    first.x.values += np.float32(0.01)
    assert rewritten(first).equals(first)


def test_mistakes_are_named(rewritten, field):
    source = xarray.Dataset({"x": (AXES, field, {"missing_value": [1, 2, 3]})})
    for bounds, message in [
        ({"abs": {"y": 1}}, "no variable 'y'"),
        ({"abs": {"x": 1}, "rel": {"x": 1}}, "both"),
        ({"rel": {"x": 0}}, "positive"),
        ({"abs": 0.05}, "by variable"),
        ({"abs": {"x": 1}}, "'x' has the fill values"),
    ]:
        with pytest.raises(warppack.UsageError, match=message):
            rewritten(source, **bounds)


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_a_bound_is_refused_on_a_variable_that_has_filters(field, zarr_format):
    delta = pytest.importorskip("numcodecs").Delta("f4")
    source = xarray.Dataset({"x": (AXES, field, {}, {"filters": [delta]})})
    with pytest.raises(warppack.UsageError, match="filters"):
        encodings.zarr_encoding(source, abs={"x": 0.01}, zarr_format=zarr_format)


@pytest.fixture(params=[(2, {}), (3, {}), (3, {"chunks": (100,), "shards": (500,)})])
def bounded(request, tmp_path, monkeypatch):
    """A dataset that was read from the store "a", whose bound is 0.05, and how to write it."""
    pytest.importorskip("zarr")
    monkeypatch.chdir(tmp_path)
    version, layout = request.param
    source = xarray.Dataset({"q": ("t", np.linspace(1, 20, 1000), {}, layout)})
    encoding = encodings.zarr_encoding(source, abs={"q": 0.05}, zarr_format=version)
    options = {"zarr_format": version, "consolidated": False}
    source.to_zarr("a", encoding=encoding, **options)
    return loaded("a"), options


def loaded(path):
    return xarray.load_dataset(path, engine="zarr", consolidated=False)


@pytest.mark.parametrize("path", ["a", "b"])
@pytest.mark.parametrize("is_copied", [False, True])
def test_a_new_array_inherits_no_bound(bounded, path, is_copied):
    dataset, options = bounded
    dataset = dataset.copy(deep=True) if is_copied else dataset
    dataset["q"] /= 1000
    dataset.to_zarr(path, mode="w", **options)
    dataset.to_zarr(path, append_dim="t", **options)
    assert np.array_equal(loaded(path).q, np.tile(dataset.q, 2))


def test_a_store_keeps_its_own_bound(bounded):
    dataset, options = bounded
    dataset.q.values[:] = np.linspace(2, 30, 1000)
    dataset.to_zarr("b", **options)
    dataset.to_zarr("a", append_dim="t", **options)
    dataset.to_zarr("a", region={"t": slice(0, 1000)}, **options)
    for half in loaded("a").q.values.reshape(2, -1):
        assert 0.04 < np.abs(half - dataset.q.values).max() <= 0.05


def test_a_bound_that_the_caller_gives_applies_to_a_new_array(bounded):
    dataset, options = bounded
    dataset.q.values[:] = np.linspace(2, 30, 1000)
    settings = {"abs": 0.05}
    if options["zarr_format"] == 2:
        codec = pytest.importorskip("numcodecs").get_codec({"id": "warppack", **settings})
        dataset.q.encoding["compressors"] = [codec]
    else:
        dataset.q.encoding["serializer"] = {"name": "warppack", "configuration": settings}
    dataset.to_zarr("b", **options)
    assert 0.04 < error_of(loaded("b").q, dataset.q) <= 0.05


def test_a_copy_by_zarr_keeps_the_bound(bounded):
    zarr = pytest.importorskip("zarr")
    copy = zarr.from_array("b", data=zarr.open_array("a/q"))
    assert (copy.serializer or copy.compressors[0]).abs == 0.05


PACKED = {"dtype": "i2", "scale_factor": 0.001, "add_offset": 285.0, "_FillValue": -32767}


@pytest.mark.parametrize(
    ("values", "packing"),
    [
        (np.linspace(1, 20, 99), PACKED),
        (np.linspace(280, 290, 99), PACKED),
        (np.array([285, 285 - 32.767]), PACKED),
        (np.linspace(1, 20, 99), {"dtype": "f4", "_FillValue": np.float32(1e20)}),
        (np.linspace(1, 20, 99), {"add_offset": 1e9}),
        (np.array([1, np.nan]), {"dtype": "i2"}),
        (np.array([1, 70000]), {"dtype": "i2"}),
        (np.array([1, 2**60 + 1]), {"dtype": "f8"}),
        (
            np.array(["2020-01-01T00:00:01", "2021-01-01"], "M8[ns]"),
            {"dtype": "f4", "units": "days since 1900-01-01"},
        ),
    ],
)
def test_packing_that_would_change_an_exact_variable_is_dropped(rewritten, values, packing):
    variable = ("i", values, {}, packing)
    source = xarray.Dataset({"x": variable}, {"place": variable})
    restored = rewritten(source, abs={"place": 1})
    assert restored.x.values.tobytes() == restored.place.values.tobytes() == values.tobytes()
    assert source.x.encoding == packing


def test_packing_stays_while_the_values_fit_it(rewritten):
    attributes = {key: own for key, own in PACKED.items() if key != "dtype"}
    integers = np.arange(-32767, 32767, 7, dtype="i2")
    source = xarray.decode_cf(xarray.Dataset({"x": ("i", integers, attributes)})).load()
    assert np.array_equal(rewritten(source, decode=False).x, integers)
    source["x"] -= 273.15
    assert rewritten(source).equals(source)
