"""Filters, ranges and lists of rows, against Python's own comparisons."""

import datetime as dt
import math
import operator
from decimal import Decimal

import numpy as np
import pytest

import warppack

pa = pytest.importorskip("pyarrow")

COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
NOON = dt.datetime(1969, 12, 31, 12)
TICK = dt.timedelta(microseconds=1)
ZONED = NOON.replace(tzinfo=dt.timezone(dt.timedelta(hours=9)))
LONG = "é" * 40

# A type, the values of its rows, and more values to compare them with.
CASES = [
    (pa.int8(), [-128, -1, 0, 127], [300, -300, -0.5, 0.5, math.inf, math.nan, Decimal("-1.0")]),
    (pa.int64(), [-(2**63), 2**53 + 1, 2**63 - 1], [2**63, float(2**53), -(2**70)]),
    (pa.uint64(), [0, 2**63, 2**64 - 1], [-1, 2**64, np.uint64(2**63)]),
    (pa.bool_(), [False, True], []),
    (pa.float16(), [-1.5, 0.0, math.nan, math.inf], [0.1, 1e5]),
    (pa.float32(), [-0.0, 0.0, 2.0**-149, 0.5, math.nan, -math.inf], [0.1, 0, -1e40]),
    (pa.float64(), [2.0**53, 2.0**53 + 2, -(2.0**53), math.nan], [2**53 + 1, -(2**53) - 1]),
    (pa.decimal32(5, 2), [Decimal("-1.25"), Decimal("3.00")], [3, Decimal("-1.251"), -1.25]),
    (pa.decimal256(70, 3), [Decimal("-1e60"), Decimal("0.001"), Decimal("1e60")], [0, 10**80]),
    (
        pa.string(),
        ["", "a", "a\0", "abcdefg", "abcdefgh", "abcdefgi", LONG, LONG + "z"],
        [LONG + "a"],
    ),
    (pa.large_binary(), [b"\xff" * 70, b"\xff" * 71, b"\x80", b"\x7f"], [b"\xff" * 64]),
    (pa.binary(2), [b"\0\0", b"\xff\0"], [b"\xff", b"\0\0\0"]),
    (pa.dictionary(pa.int8(), pa.string()), ["b", "a", "c"], ["bb"]),
    (pa.dictionary(pa.int32(), pa.float64()), [1.5, math.nan, -2.0], [0]),
    (pa.date32(), [NOON.date(), dt.date(2024, 2, 29)], [dt.date(1, 1, 1)]),
    (pa.timestamp("s"), [NOON, dt.datetime(2024, 1, 1)], [NOON + TICK, NOON - TICK]),
    (
        pa.timestamp("ns", "UTC"),
        [ZONED, ZONED + TICK],
        [dt.datetime(9999, 1, 1, tzinfo=dt.timezone.utc)],
    ),
    (pa.time32("ms"), [dt.time(0), dt.time(23, 59, 59, 1000)], [dt.time(23, 59, 59, 1001)]),
    (pa.duration("us"), [-TICK, dt.timedelta(days=9)], [dt.timedelta(0)]),
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.wpk"


def row_numbers(scan):
    batches = (pa.RecordBatch._import_from_c_capsule(*own.__arrow_c_array__()) for own in scan)
    return [row for batch in batches for row in batch["row"].to_pylist()]


@pytest.mark.parametrize(("arrow_type", "values", "others"), CASES, ids=[str(c[0]) for c in CASES])
@pytest.mark.parametrize("group_rows", [1, 2, 100])
def test_filters_give_exactly_the_matching_rows(
    arrow_type, values, others, group_rows, path, device
):
    cells = [*values, None, *values[::-1]]
    table = pa.table({"x": pa.array(cells, arrow_type), "row": range(len(cells))})
    warppack.write_table(path, table, group_rows=group_rows, device=device)

    def check(name, value, passes):
        scan = warppack.scan(path, "row", filter=[("x", name, value)], device=device)
        assert row_numbers(scan) == [i for i, cell in enumerate(cells) if passes(cell)], (
            name,
            value,
        )

    for value in [*values, *others]:
        for name, compare in COMPARISONS.items():
            check(name, value, lambda x, c=compare, v=value: x is not None and c(x, v))
        check("in", [value], lambda x, v=value: x is v or x == v)
        check("not in", {value, None}, lambda x, v=value: not (x is None or x is v or x == v))
    check("not in", [], lambda x: True)
    check("==", None, lambda x: False)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("encoding", ["plain", "dictionary", "runs"])
def test_a_python_float_is_rounded_to_its_column(dtype, encoding, path):
    values = np.array([0.05, 0.1, 0.3, 0.7], dtype)
    cells = {
        "plain": values,
        "dictionary": pa.DictionaryArray.from_arrays([0, 1, 2, 3], values),
        "runs": pa.RunEndEncodedArray.from_arrays([1, 2, 3, 4], pa.array(values)),
    }[encoding]
    warppack.write_table(path, pa.table({"row": range(4), "x": cells}))

    def rows(name, value):
        return row_numbers(warppack.scan(path, "row", filter=[("x", name, value)]))

    for name, compare in COMPARISONS.items():
        for value in 0.1, 0.3, 0.7:
            assert rows(name, value) == np.flatnonzero(compare(values, value)).tolist()
    assert rows("in", [0.1, 0.7]) == [1, 3]
    assert rows("not in", [0.1, 0.7]) == [0, 2]
    for exact in np.float64(0.1), pa.scalar(0.1):
        assert rows("==", exact) == ([1] if dtype is np.float64 else [])


def test_times_of_numpy_pandas_and_arrow_keep_their_nanoseconds(path):
    pandas = pytest.importorskip("pandas")
    warppack.write_table(
        path, pa.table({"x": pa.array([4, 5, 6], pa.timestamp("ns")), "row": [0, 1, 2]})
    )
    for value in np.datetime64(5, "ns"), pandas.Timestamp(5), pa.scalar(5, pa.timestamp("ns")), 5:
        assert row_numbers(warppack.scan(path, filter=[("x", ">=", value)])) == [1, 2]
    assert row_numbers(warppack.scan(path, filter=[("x", ">", dt.date(1970, 1, 1))])) == [0, 1, 2]


def test_a_large_table_agrees_with_parquets_reader(path, tmp_path, device):
    parquet = pytest.importorskip("pyarrow.parquet")
    rng, count = np.random.default_rng(0), 250_000
    table = pa.table(
        {
            "row": np.arange(count),
            "day": np.arange(count) // 900,
            "town": pa.array(
                rng.integers(0, 3000, count).astype(str), mask=rng.random(count) < 0.1
            ),
            "price": rng.random(count),
            "user": rng.choice(rng.integers(0, 2**62, 9000), count),
        }
    )
    warppack.write_table(path, table, group_rows=100_000, device=device)
    parquet.write_table(table, tmp_path / "t.parquet")
    for wanted in (
        [("day", "==", 111), ("price", "<", 0.5)],
        [("town", "in", ["7", "2999"])],
        [("price", ">", 0.3), ("day", ">=", 40)],
        [[("day", "<", 2)], [("town", "=", "5"), ("day", ">", 200)]],
        [("day", ">", 1000)],
        [("user", "==", table["user"][5].as_py())],
    ):
        expected = parquet.read_table(tmp_path / "t.parquet", filters=wanted)
        assert pa.table(warppack.scan(path, filter=wanted)).equals(expected)
        within = [row for row in expected["row"].to_pylist() if 999 <= row < 200_001]
        scan = warppack.scan(path, "row", filter=wanted, rows=(999, 200_001), device=device)
        assert row_numbers(scan) == within
    for picks in rng.integers(0, count, 50), rng.permutation(count), np.array([], int):
        assert pa.table(warppack.take(path, picks)).equals(table.take(picks))
        assert row_numbers(warppack.take(path, picks, "row", device=device)) == list(picks)


def test_a_scan_knows_its_schema_and_rows(path):
    table = pa.table({"a": [1, 2, 3], "b": ["x", "y", "z"]}, metadata={"by": "test"})
    warppack.write_table(path, table)
    scan = warppack.scan(path, ["b"], rows=(1, None), filter=[("a", ">", 9)])
    assert scan.schema.equals(table.select(["b"]).schema, check_metadata=True)
    assert (scan.rows, list(scan), pa.table(scan).num_rows) == (2, [], 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda path: warppack.scan(path, filter=("a", ">", 1)), "a filter is a list"),
        (lambda path: warppack.scan(path, filter=[("a", ">")]), "condition is"),
        (lambda path: warppack.scan(path, filter=[("a", "in", 1)]), "collection"),
        (lambda path: warppack.scan(path, filter=[("a", "==", "1")]), "a string cannot"),
        (lambda path: warppack.scan(path, filter=[("a", "==", [1])]), "cannot compare"),
        (lambda path: warppack.scan(path, filter=[("l", "==", 1)]), "has no order"),
        (lambda path: warppack.scan(path, rows=(-1, 2)), "cannot begin"),
        (lambda path: warppack.scan(path, rows=5), "pair of integers"),
        (lambda path: warppack.take(path, [1]), "no row 1"),
        (lambda path: warppack.take(path, [-1]), "no row -1"),
        (lambda path: warppack.take(path, [True]), "integers"),
    ],
)
def test_mistakes_are_named(call, message, path):
    warppack.write_table(path, pa.table({"a": [1], "l": [[1]]}))
    with pytest.raises(warppack.UsageError, match=message):
        call(path)
