"""`scan_polars` gives what Polars gives in memory, and leaves the skipping to the scan."""

import functools
import math
import operator
import random
import subprocess
import sys
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest

import warppack
from warppack import _polars

pl = pytest.importorskip("polars")
assert_frame_equal = pytest.importorskip("polars.testing").assert_frame_equal

NAN, INF = float("nan"), float("inf")
FLOATS = [-INF, -1.5, -0.0, 0.0, 0.1, 7.038531e-26, 2.0**24, INF, NAN]
MOMENTS = [datetime(1969, 12, 31, 23), datetime(2024, 10, 27, 0, 30), datetime(2024, 10, 27, 1, 30)]
OSLO = [own.replace(tzinfo=timezone.utc).astimezone(ZoneInfo("Europe/Oslo")) for own in MOMENTS]
WORDS = ["low", "mid", "high", "", "é"]
COLUMNS = {
    "i64": (pl.Int64, [-(2**63), -1, 0, 2**53, 2**53 + 1]),
    "u8": (pl.UInt8, [0, 1, 255]),
    "u64": (pl.UInt64, [0, 2**63, 2**64 - 1]),
    "f32": (pl.Float32, FLOATS),
    "f64": (pl.Float64, FLOATS),
    "bool": (pl.Boolean, [False, True]),
    "decimal": (pl.Decimal(20, 2), [Decimal("-1.25"), Decimal(0), Decimal("1.50")]),
    "text": (pl.String, WORDS),
    "category": (pl.Categorical, WORDS),
    "enum": (pl.Enum(WORDS), WORDS),
    "bytes": (pl.Binary, [b"", b"a", b"\xff"]),
    "date": (pl.Date, [own.date() for own in MOMENTS]),
    "ms": (pl.Datetime("ms"), MOMENTS),
    "ns": (pl.Datetime("ns"), MOMENTS),
    "zoned": (pl.Datetime("us", "Europe/Oslo"), OSLO),
    "time": (pl.Time, [time(0), time(12, 0, 0, 1)]),
    "span": (pl.Duration("ms"), [timedelta(-1), timedelta(milliseconds=1)]),
}
OTHER_LITERALS = {
    "i64": [0.5, 2.0**53, NAN, 2**63],
    "u8": [-1, 300, 0.5],
    "f32": [2**24 + 1, pl.lit(0.1, pl.Float64), 1e300],
    "f64": [2**53 + 1, pl.lit(0.1, pl.Float32)],
    "decimal": [1, 1.5, Decimal("1.499")],
    "text": ["m"],
    "category": ["m"],
    "date": [MOMENTS[1]],
    "ms": [MOMENTS[1] + timedelta(microseconds=5), date(2024, 10, 27)],
    "span": [timedelta(microseconds=1500)],
}
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


@pytest.fixture(scope="module")
def frame():
    draw = random.Random(1)
    return pl.DataFrame(
        pl.Series(name, draw.choices([*values, None], k=300), dtype)
        for name, (dtype, values) in COLUMNS.items()
    ).with_row_index("row")


@pytest.fixture(scope="module")
def path(frame, tmp_path_factory):
    path = tmp_path_factory.mktemp("polars") / "table.wpk"
    warppack.write_table(path, frame, group_rows=128)
    return path


@pytest.fixture
def scanned(monkeypatch):
    """The shape of each batch that reaches Polars."""
    shapes = []

    class Counted(warppack.Scan):
        def __iter__(self):
            for batch in super().__iter__():
                shapes.append(pa.record_batch(batch).shape)
                yield batch

    def scan(*arguments, **options):
        opened = warppack.scan(*arguments, **options)
        opened.__class__ = Counted
        return opened

    monkeypatch.setattr(_polars, "scan", scan)
    return shapes


def predicates_on(name):
    column, (dtype, values) = pl.col(name), COLUMNS[name]
    for value in values + OTHER_LITERALS.get(name, []):
        yield from (compare(column, value) for compare in COMPARISONS)
    yield pl.lit(values[1]) < column
    yield from (column.is_null(), column.is_not_null(), column.eq_missing(values[0]))
    for members in ([], values[:1], values[2::2], [values[-1], None]):
        listed = pl.Series(members, dtype=dtype).implode()
        yield from (column.is_in(listed), column.is_in(listed, nulls_equal=True))
    for closed in ("both", "left", "right", "none"):
        yield column.is_between(pl.lit(values[0]), pl.lit(values[-1]), closed)
    if dtype in (pl.Float32, pl.Float64):
        yield from (column.is_nan(), column.is_in([0.1, NAN]))


def is_square(number):
    return math.isqrt(number) ** 2 == number


def assert_same(path, frame, query):
    found = query(warppack.scan_polars(path)).collect()
    assert_frame_equal(found, query(frame.lazy()).collect(), check_exact=True)


def assert_same_rows(path, frame, predicate):
    found = warppack.scan_polars(path).filter(predicate).select("row").collect()
    assert found.equals(frame.filter(predicate).select("row")), predicate


@pytest.mark.parametrize("name", COLUMNS)
def test_a_predicate_and_its_negation(path, frame, name):
    for predicate in predicates_on(name):
        assert_same_rows(path, frame, predicate)
        assert_same_rows(path, frame, ~predicate)


def test_trees_of_predicates(path, frame):
    draw, leaves = random.Random(2), [own for name in COLUMNS for own in predicates_on(name)]

    def tree(depth):
        if depth == 0:
            return draw.choice(leaves)
        one, other = tree(depth - 1), tree(draw.randrange(depth))
        chosen = pl.when(one).then(other).otherwise(draw.choice([None, True, *leaves[:9]]))
        return draw.choice([one & other, one | other, ~(one & other), one ^ other, chosen])

    for _ in range(200):
        assert_same_rows(path, frame, tree(3))
    pairs = ((pl.col("row") != n) | (pl.col("f64") > n) for n in range(30))
    assert_same_rows(path, frame, functools.reduce(operator.and_, pairs))


@pytest.mark.parametrize(
    "query",
    [
        lambda own: own,
        lambda own: own.select("text", "row"),
        lambda own: own.select(pl.len()),
        lambda own: own.head(0),
        lambda own: own.head(1000),
        lambda own: own.slice(120, 20),
        lambda own: own.tail(3),
        lambda own: own.filter(text="mid").head(5),
        lambda own: own.head(50).filter(text="mid"),
        lambda own: own.head(200).filter(text="mid").head(5).select("enum"),
        lambda own: own.filter(text="none such"),
        lambda own: own.filter(text="mid").select(pl.len()),
        lambda own: own.with_row_index().filter("bool"),
        lambda own: own.filter(pl.col("row") > pl.col("row").mean()),
        lambda own: own.filter(pl.col("row") > pl.col("u8"), pl.col("text").str.contains("i")),
        lambda own: own.filter(pl.col("row").map_elements(is_square, pl.Boolean)),
        lambda own: own.filter(pl.col("zoned").dt.hour() == 2),
        lambda own: own.filter("bool").join(own.select("row", "u8"), "row").sort("row"),
    ],
)
def test_queries(path, frame, query):
    assert_same(path, frame, query)


def test_types_that_polars_shows_as_others(tmp_path):
    counts = [0, 1, 2, None]
    table = pa.table(
        {
            "row": range(4),
            "s": pa.array(counts, pa.timestamp("s")),
            "zoned": pa.array(counts, pa.timestamp("s", "UTC")),
            "span": pa.array(counts, pa.duration("s")),
            "time": pa.array(counts, pa.time32("s")),
            "date": pa.array([0, 86_400_000, 0, None], pa.date64()),
            "coded": pa.array(counts).dictionary_encode(),
            "list": [[1], [], None, [None]],
        }
    )
    warppack.write_table(tmp_path / "a", table)
    frame, moment = pl.DataFrame(table), datetime(1970, 1, 1, 0, 0, 1, 500_000)
    assert_same(tmp_path / "a", frame, lambda own: own)
    assert_same_rows(tmp_path / "a", frame, pl.col("list").is_null())
    for name, value in [
        ("s", moment),
        ("zoned", moment.replace(tzinfo=timezone.utc)),
        ("span", timedelta(seconds=1.5)),
        ("time", moment.time()),
        ("time", pl.lit(1_000_000_001).cast(pl.Time)),
        ("date", moment),
        ("coded", 1),
    ]:
        for compare in COMPARISONS:
            assert_same_rows(tmp_path / "a", frame, compare(pl.col(name), value))


@pytest.mark.parametrize("name", COLUMNS)
def test_only_matching_rows_are_decoded(path, frame, scanned, name):
    column, value = pl.col(name), COLUMNS[name][1][1]
    for predicate in (column == value, column >= value, column.is_in([value]), column.is_null()):
        scanned.clear()
        found = warppack.scan_polars(path).filter(predicate, pl.col("row") < 200).select("row")
        assert len(found.collect()) == sum(rows for rows, _ in scanned), predicate
        assert {columns for _, columns in scanned} == {2}


def test_so_are_only_the_first_rows(path, scanned):
    warppack.scan_polars(path).select("text").head(3).collect()
    assert scanned == [(3, 1)]


def test_duckdb_passes_on_columns_and_filters(path, frame, scanned):
    duckdb = pytest.importorskip("duckdb", "2")
    connection = duckdb.connect()
    connection.register("t", warppack.scan_polars(path))
    found = connection.sql("select row from t where text = 'mid' and row < 99").fetchall()
    assert found == frame.filter(pl.col("row") < 99, text="mid").select("row").rows()
    assert scanned == [(len(found), 2)]


def test_files_and_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    odd = pl.DataFrame({"*": [1], "^a$": [2], "": [3]})
    warppack.write_table("a", odd, name="odd")
    lazy = warppack.scan_polars("a", name="odd")
    monkeypatch.chdir("/")
    assert lazy.collect().rows() == [(1, 2, 3)]
    warppack.write_table(tmp_path / "a", pl.DataFrame({"b": [1]}), name="odd")
    with pytest.raises(pl.exceptions.PolarsError):
        lazy.collect()
    with pytest.raises(FileNotFoundError):
        warppack.scan_polars(tmp_path / "none")
    monkeypatch.setitem(sys.modules, "polars", None)
    with pytest.raises(ImportError, match=r"warppack\[polars\]"):
        warppack.scan_polars(tmp_path / "a")


def test_pyarrow_is_not_needed(path):
    script = (
        "import sys; sys.modules['pyarrow'] = None; import warppack;"
        "print(len(warppack.scan_polars(sys.argv[1]).filter(row=7).collect()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, path]) == b"1\n"
