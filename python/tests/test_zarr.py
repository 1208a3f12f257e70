import itertools
import json

import numpy as np
import pytest

import warppack

zarr = pytest.importorskip("zarr")
numcodecs = pytest.importorskip("numcodecs")
WarppackCodec = pytest.importorskip("warppack.zarr").WarppackCodec
Warppack = pytest.importorskip("warppack.numcodecs").Warppack

pytestmark = pytest.mark.filterwarnings(
    "ignore::zarr.errors.ZarrUserWarning", "ignore::FutureWarning"
)

needs_zarr_3_3 = pytest.mark.skipif(
    tuple(map(int, zarr.__version__.split(".")[:2])) < (3, 3),
    reason="this Zarr calls a format 2 codec on a thread of its own",
)

EIGHTHS = np.arange(4000.0).reshape(40, 100) // 3 / 8
FILTERS = {
    "delta": {"id": "delta", "dtype": "f8"},
    "narrow delta": {"id": "delta", "dtype": "f8", "astype": "f4"},
    "scale": {"id": "fixedscaleoffset", "offset": 0, "scale": 8, "dtype": "f8", "astype": "i2"},
    "big-endian": {"id": "astype", "encode_dtype": ">f4", "decode_dtype": "f8"},
    "cast": {"id": "astype", "encode_dtype": "f4", "decode_dtype": "f8"},
    "bitround": {"id": "bitround", "keepbits": 20},
    "quantize": {"id": "quantize", "digits": 3, "dtype": "f8", "astype": "f4"},
}
LAYOUTS = [{"chunks": (16, 32)}, {"chunks": (16, 32), "shards": (32, 64)}]


def in_format_3(config):
    settings = dict(config)
    return {"name": f"numcodecs.{settings.pop('id')}", "configuration": settings}


def written(values, **settings):
    """Opened anew, so that only what is stored counts."""
    zarr.create_array(store := {}, shape=values.shape, dtype=values.dtype, **settings)[...] = values
    return zarr.open_array(store)


def test_it_keeps_the_arrays_fill_and_refuses_what_would_drift(tmp_path, field):
    field[2] = -99.9
    stored = zarr.create_array(
        tmp_path / "a", data=field, fill_value=-99.9, serializer=WarppackCodec(abs=1)
    )
    assert np.array_equal(stored[2], field[2])
    with pytest.raises(warppack.UsageError, match="rewritten"):
        zarr.create_array(tmp_path / "b", data=field, serializer=WarppackCodec("interpolate", 1))
    with pytest.raises(warppack.UsageError, match="positive"):
        WarppackCodec(abs=-1)


def test_numcodecs_takes_dates_as_integers():
    dates = np.arange("2020-01-01", "2020-01-02", dtype="M8[s]").astype("M8[ns]")
    frame = Warppack().encode(dates)
    assert frame == Warppack().encode(dates.view("i8"))
    assert np.array_equal(Warppack().decode(frame, np.empty_like(dates)), dates)


def test_numcodecs_gives_back_memory_as_it_was(field):
    codec = numcodecs.get_codec({"id": "warppack"})
    for x in (field, np.asfortranarray(field), field.astype(">f4"), np.array(["ab", "c"])):
        assert codec.decode(codec.encode(x)).tobytes() == x.tobytes("A")
        assert np.array_equal(codec.decode(codec.encode(x), np.empty_like(x)), x)


@pytest.mark.parametrize("kind", [WarppackCodec, Warppack])
def test_fill_is_a_number_or_a_short_list(kind):
    assert kind(fill=np.float32(-9)) == kind(fill=[-9]) != kind(fill=np.array([-9, -8]))
    assert kind(fill=None) == kind(fill=[]) == kind()
    for bad in ([1, 2, 3], "-9"):
        with pytest.raises(warppack.UsageError, match="fill"):
            kind(abs=1, fill=bad)


def test_the_arrays_own_fill_counts_once(field):
    codec = WarppackCodec(abs=0.1, fill=[-0.31, 0.31])
    field[0], field[1] = -0.31, 0.31
    assert np.array_equal(written(field, serializer=codec, fill_value=0.31)[:2], field[:2])
    with pytest.raises(warppack.UsageError, match="2 fill values"):
        zarr.create_array({}, shape=9, dtype="f4", serializer=codec, fill_value=7)


def test_a_store_that_lists_many_fills_opens(tmp_path):
    zarr.create_array(tmp_path, data=EIGHTHS, compressors=Warppack(), zarr_format=2)
    metadata = json.loads((tmp_path / ".zarray").read_text())
    metadata["compressor"]["fill"] = [1, 2, 3]
    (tmp_path / ".zarray").write_text(json.dumps(metadata))
    assert np.array_equal(zarr.open_array(tmp_path)[...], EIGHTHS)


@pytest.mark.parametrize("name", FILTERS)
def test_lossless_works_behind_a_filter(name):
    own = numcodecs.get_codec(FILTERS[name])
    arrays = [
        written(EIGHTHS, filters=[own], compressors=Warppack(), zarr_format=2, chunks=(16, 32))
    ]
    for layout in LAYOUTS:
        filters = [in_format_3(FILTERS[name])]
        arrays.append(written(EIGHTHS, filters=filters, serializer=WarppackCodec(), **layout))
    for stored in arrays:
        stored[5, 7:50] = EIGHTHS[5, 7:50]
        assert np.array_equal(stored[...], EIGHTHS)


def test_lossless_works_behind_filters_that_give_bytes():
    bits, words = EIGHTHS % 3 > 1, np.array(["a", "bcd", ""] * 9, np.dtypes.StringDType())
    packed = written(bits, filters=[in_format_3({"id": "packbits"})], serializer=WarppackCodec())
    assert np.array_equal(packed[...], bits)
    for values, own in [(bits, numcodecs.PackBits()), (words, numcodecs.VLenUTF8())]:
        stored = written(values, filters=[own], compressors=Warppack(), zarr_format=2)
        assert np.array_equal(stored[...], values)


@pytest.mark.parametrize("dtype", ["f8", "i8"])
def test_a_flat_chunk_from_behind_a_filter_opens(dtype):
    """Zarr 3.1 passes chunks on flat, and `BitRound` passes them on as integers."""
    filters = [in_format_3(FILTERS["bitround"])]
    layout = {"shape": EIGHTHS.shape, "chunks": EIGHTHS.shape, "dtype": "f8", "compressors": None}
    stored = zarr.create_array(store := {}, filters=filters, serializer=WarppackCodec(), **layout)
    buffer = type(store["zarr.json"])
    store["c/0/0"] = buffer.from_bytes(bytes(warppack.compress(EIGHTHS.ravel().view(dtype))))
    assert np.array_equal(stored[...], EIGHTHS)
    for foreign in (EIGHTHS.T, EIGHTHS.astype("i2"), EIGHTHS[:5].ravel()):
        store["c/0/0"] = buffer.from_bytes(bytes(warppack.compress(foreign)))
        with pytest.raises(warppack.DataError, match="dtype and chunk shape"):
            stored[...]


@pytest.fixture(params=["BatchedCodecPipeline", "FusedCodecPipeline"])
def each_pipeline(request):
    if not hasattr(zarr.core.codec_pipeline, request.param):
        pytest.skip(f"this Zarr has no {request.param}")
    with zarr.config.set({"codec_pipeline.path": f"zarr.core.codec_pipeline.{request.param}"}):
        yield


@pytest.mark.usefixtures("each_pipeline")
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", [*FILTERS, "scale_offset"])
def test_a_bound_is_refused_behind_a_filter(name, layout):
    if name == "scale_offset" and not hasattr(zarr.codecs, "ScaleOffset"):
        pytest.skip("this Zarr has no ScaleOffset")
    own = in_format_3(FILTERS[name]) if name in FILTERS else zarr.codecs.ScaleOffset(scale=0.01)
    settings = {"filters": [own], "serializer": WarppackCodec(abs=0.01), **layout}
    stored = zarr.create_array(store := {}, shape=EIGHTHS.shape, dtype="f8", **settings)
    for array in (stored, zarr.open_array(store)):
        with pytest.raises(warppack.UsageError, match="after a filter"):
            array[...] = EIGHTHS
    assert list(store) == ["zarr.json"]


@pytest.mark.skipif(not hasattr(zarr.codecs, "CastValue"), reason="this Zarr has no CastValue")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_bound_is_refused_behind_a_cast_of_values(layout):
    pytest.importorskip("cast_value_rs")
    codec, cast = WarppackCodec(abs=0.01), zarr.codecs.CastValue(data_type="float32")
    with pytest.raises(warppack.UsageError, match="after a filter"):
        written(EIGHTHS, filters=[cast], serializer=codec, **layout)
    assert np.array_equal(
        written(EIGHTHS, filters=[cast], serializer=WarppackCodec())[...], EIGHTHS
    )


@needs_zarr_3_3
@pytest.mark.usefixtures("each_pipeline")
@pytest.mark.parametrize("name", FILTERS)
def test_format_2_refuses_a_bound_behind_a_filter_that_a_copy_inherits(name):
    source = written(EIGHTHS, filters=[numcodecs.get_codec(FILTERS[name])], zarr_format=2)
    with pytest.raises(warppack.UsageError, match="after a filter"):
        zarr.from_array({}, data=source, compressors=Warppack(abs=0.1))
    copy = zarr.from_array({}, data=source, filters=None, compressors=Warppack(abs=0.1))
    assert 0 < np.abs(copy[...] - EIGHTHS).max() <= 0.1


def test_format_2_ignores_a_bound_on_filtered_integers():
    counts, settings = EIGHTHS.astype("i4"), {"compressors": Warppack(abs=9), "zarr_format": 2}
    stored = written(counts, filters=[numcodecs.Delta("i4")], **settings)
    assert np.array_equal(stored[...], counts)


@needs_zarr_3_3
def test_format_2_keeps_the_arrays_fill_in_the_unwritten_part_of_a_chunk(field):
    settings = {"compressors": Warppack(abs=0.05), "zarr_format": 2, "fill_value": -0.33}
    stored = zarr.create_array({}, shape=field.shape, dtype="f4", **settings)
    stored[:3] = field[:3]
    assert (stored[3:] == np.float32(-0.33)).all()
    assert 0.04 < np.abs(stored[:3] - field[:3]).max() <= 0.05


def test_a_bound_holds_behind_a_transpose_and_in_a_codec_that_is_used_again():
    codec = WarppackCodec(abs=0.01)
    transpose = zarr.codecs.TransposeCodec(order=(1, 0))
    for dtype, layout in itertools.product(["f4", "f8", ">f4", "i2"], LAYOUTS * 2):
        values = EIGHTHS.astype(dtype)
        for filters in ([transpose], None):
            stored = written(values, filters=filters, serializer=codec, **layout)
            assert np.abs(stored[...] - values).max() <= 0.01
        codec = stored.serializer if layout == LAYOUTS[0] else codec


@pytest.mark.parametrize(
    "dtype", ["c8", ">c16", "M8[ns]", "m8[15m]", "U5", "S3", "V6", "i2,f8", "?", ">u2", "f2"]
)
@pytest.mark.parametrize("shape", [(30, 40), (), (2,) * 8])
def test_every_fixed_dtype_comes_back(dtype, shape):
    numbers = np.arange(1, np.prod(shape, dtype=int) + 1).reshape(shape)
    values = numbers.astype("S6").view(dtype) if dtype == "V6" else numbers.astype(dtype)
    bound = None if values.dtype.kind == "f" else 100
    chunks = tuple(min(16, extent) for extent in shape)
    for settings in [
        {"serializer": WarppackCodec(abs=bound)},
        {"compressors": Warppack(abs=bound), "zarr_format": 2},
    ]:
        stored = written(values, chunks=chunks, **settings)
        assert stored.dtype.newbyteorder("=") == values.dtype.newbyteorder("=")
        assert np.array_equal(stored[...], values)


@pytest.mark.parametrize("dtype", ["string", "variable_length_bytes"])
def test_variable_length_types_are_refused(dtype):
    with pytest.raises(warppack.UsageError, match="variable-length"):
        zarr.create_array(store := {}, shape=9, dtype=dtype, serializer=WarppackCodec())
    assert not store
    with pytest.raises(warppack.UsageError, match="object is variable-length"):
        Warppack().encode(np.array(["a", None]))
