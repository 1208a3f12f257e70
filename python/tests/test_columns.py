"""Columns of Arrow, pandas and Polars as arrays."""

import datetime

import numpy as np
import pytest

import warppack

pa = pytest.importorskip("pyarrow")
pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")

LARGE = 2**60 + 1
NOON = datetime.datetime(2031, 1, 2, 12)


def test_columns_without_nulls_keep_their_values():
    for column, expected in [
        (pl.Series([LARGE, 2]), np.array([LARGE, 2])),
        (pl.Series([True, False]), np.array([True, False])),
        (pl.Series([NOON]), np.array([NOON], "M8[us]")),
        (pl.Series([1.5, np.nan]), np.array([1.5, np.nan])),
        (pl.DataFrame({"a": [1, 2], "b": [3, LARGE]}), np.array([[1, 3], [2, LARGE]])),
        (pa.array([True, False, True])[1:], np.array([False, True])),
        (pa.array([NOON], pa.timestamp("ms")), np.array([NOON], "M8[ms]")),
        (pa.array([NOON], pa.timestamp("s", "UTC")), np.array([NOON], "M8[s]")),
        (pa.array([NOON.date()]), np.array([NOON], "M8[D]")),
        (pa.array([5], pa.duration("ns")), np.array([5], "m8[ns]")),
        (pa.chunked_array([[LARGE], [2]]), np.array([LARGE, 2])),
        (pd.Series([LARGE, 2], dtype="Int64"), np.array([LARGE, 2])),
        (pd.Series([LARGE, 2], dtype="int64[pyarrow]"), np.array([LARGE, 2])),
        (
            pd.Series([NOON], dtype="M8[s]").dt.tz_localize("+02:00"),
            np.array(["2031-01-02T10"], "M8[s]"),
        ),
        (pd.Series([NOON], dtype="timestamp[ms, tz=UTC][pyarrow]"), np.array([NOON], "M8[ms]")),
        (pd.Series([True], dtype="boolean"), np.array([True])),
        (pd.Series([1.5, np.nan]), np.array([1.5, np.nan])),
        (pd.DataFrame({"a": [1.0], "b": [np.nan]}), np.array([[1, np.nan]])),
    ]:
        restored = warppack.compress(column).decompress()
        np.testing.assert_array_equal(restored, expected, strict=True)


def test_integers_never_become_floats(tmp_path):
    holed = [LARGE, None]
    for column in [
        pd.Series(holed, dtype="Int64"),
        pd.Series(holed, dtype="int64[pyarrow]"),
        pd.Series(holed, dtype="category"),
        pd.array(holed, dtype="UInt64"),
        pd.Index(holed, dtype="Int64"),
        pd.DataFrame({"a": pd.array(holed, dtype="Int64")}),
        pd.DataFrame({"a": [LARGE], "b": [0.5]}),
        pl.Series(holed),
        pl.Series([holed], dtype=pl.Array(pl.Int64, 2)),
        pl.DataFrame({"a": holed}),
        pl.DataFrame({"a": [LARGE], "b": [0.5]}),
        pa.chunked_array([holed]),
        pa.table({"a": holed}),
        [pa.array([1, 2]), pa.array(holed)],
        pa.chunked_array([pa.DictionaryArray.from_arrays([0, 1], holed)]),
    ]:
        with pytest.raises(warppack.UsageError, match="write_table"):
            warppack.save(tmp_path / "a.wpk", {"id": column})
    assert not list(tmp_path.iterdir())


def test_other_columns_are_refused_by_their_type():
    for column, name in [
        (pl.Series(["a"]), "String"),
        (pl.Series([1], dtype=pl.Int128), "Int128"),
        (pa.array(["a"]), "string"),
    ]:
        with pytest.raises(warppack.UsageError, match=name):
            warppack.compress(column)


def test_a_column_is_never_written_to():
    with pytest.raises(warppack.UsageError, match="writable"):
        warppack.compress(np.array([1, 2])).decompress(out=pa.array([3, 4]))
