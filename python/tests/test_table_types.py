"""Every Arrow type comes back, and takes the same room however its table was cut."""

import decimal
import subprocess
import sys

import numpy as np
import pytest

import warppack

pa = pytest.importorskip("pyarrow")
pc = pytest.importorskip("pyarrow.compute")

ROWS = range(700)
POINT = pa.struct([pa.field("x", pa.int8(), nullable=False), ("tags", pa.list_(pa.string()))])


def column(make, arrow_type=None):
    return pa.array([None if i % 7 == 3 else make(i) for i in ROWS], arrow_type)


def coded(entries, index_type=None):
    codes = column(lambda i: i % len(entries), index_type or pa.int32())
    return pa.DictionaryArray.from_arrays(codes, entries)


COLUMNS = {
    "list": column(lambda i: [i, None, -i][: i % 4]),
    "large_list": column(lambda i: [["a" * (i % 20)]] * (i % 3), pa.large_list(POINT[1].type)),
    "embedding": column(lambda i: [i / 3] * 8, pa.list_(pa.float32(), 8)),
    "struct": column(lambda i: {"x": i % 100, "tags": ["t"] * (i % 3)}, POINT),
    "empty_struct": column(lambda i: {}, pa.struct([])),
    "map": column(
        lambda i: [(f"k{j}", {"x": j, "tags": None}) for j in range(i % 3)],
        pa.map_(pa.string(), POINT, keys_sorted=True),
    ),
    "fixed_binary": column(lambda i: i.to_bytes(3, "big"), pa.binary(3)),
    "no_bytes": column(lambda i: b"", pa.binary(0)),
    "uuid": column(lambda i: bytes([i % 5]) * 16, pa.uuid()),
    "interval": column(lambda i: (i, -i, i << 40), pa.month_day_nano_interval()),
    "coded_numbers": coded(pa.array([2.5, None, -0.0, 9.0]), pa.int8()),
    "coded_decimals": coded(pa.array([decimal.Decimal("1.25"), decimal.Decimal(7)])),
    "coded_lists": coded(pa.array([[1], [], None])),
    "coded_with_nulls": coded(pa.array(["a", None, "b"])),
    "empty_dictionary": pa.nulls(len(ROWS), pa.dictionary(pa.int32(), pa.string())),
    "list_of_codes": column(
        lambda i: ["ab"[i % 2]] * (i % 3), pa.list_(pa.dictionary(pa.int8(), pa.string()))
    ),
    "runs": pc.run_end_encode(pa.array([[None, "a", "b"][i // 9 % 3] for i in ROWS])),
    "short_runs": pc.run_end_encode(pa.array([i // 50 for i in ROWS]), run_end_type=pa.int16()),
    "list_of_nulls": column(lambda i: [None] * (i % 3)),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.wpk"


def read(scan):
    table = pa.Table.from_batches(
        [pa.RecordBatch._import_from_c_capsule(*own.__arrow_c_array__()) for own in scan],
        scan.schema,
    )
    table.validate(full=True)
    return table


@pytest.mark.parametrize("name", COLUMNS)
def test_a_type_comes_back_whole_or_in_part(name, path, device):
    table = pa.table({name: COLUMNS[name]}).slice(5)
    rows = table.to_pylist()
    cut = pa.Table.from_batches(table.to_batches(11))
    for given, group_rows in (table, 1000), (cut, 250):
        warppack.write_table(path, given, group_rows=group_rows, device=device)
        assert read(warppack.scan(path, device=device)).equals(table)
        assert (
            read(warppack.scan(path, rows=(240, 263), device=device)).to_pylist() == rows[240:263]
        )
        picks = [600, 2, 2, 251, 5]
        taken = read(warppack.take(path, picks, device=device))
        assert taken.to_pylist() == [rows[i] for i in picks]


def test_views_come_back_as_plain_strings_and_lists(path):
    long = [None if i % 5 == 0 else str(i) * (i % 3000) for i in range(9000)]
    lists = pa.ListViewArray.from_arrays([2, 0, 1] * 3000, [1, 3, 0] * 3000, ["a", "b", "c"])
    inner = pa.array([[own] for own in long], pa.list_(pa.string_view()))
    table = pa.table({"text": pa.array(long, pa.string_view()), "lists": lists, "inner": inner})
    warppack.write_table(path, table)
    restored = read(warppack.scan(path))
    assert restored.schema.types[:2] == [pa.large_string(), pa.list_(pa.string())]
    assert restored.to_pylist() == table.to_pylist()


def test_types_nest_to_the_stated_depth(path):
    def nested(depth):
        array = pa.array([1])
        for _ in range(depth - 1):
            array = pa.ListArray.from_arrays([0, 1], array)
        return pa.table({"deep": array})

    warppack.write_table(path, nested(60))
    assert pa.table(warppack.scan(path)).equals(nested(60))
    with pytest.raises(warppack.UnsupportedError, match="over 64 deep"):
        warppack.write_table(path, nested(65))


def test_parquets_own_samples(real_files, path):
    parquet = pytest.importorskip("pyarrow.parquet")
    samples = sorted((real_files / "parquet").iterdir())
    assert samples
    for sample in samples:
        table = parquet.read_table(sample)
        warppack.write_table(path, table)
        restored = read(warppack.scan(path))
        assert restored.equals(table), sample.name
        assert (restored.schema.metadata or {}) == (table.schema.metadata or {})


def test_small_batches_give_the_same_file(path, tmp_path):
    rng = np.random.default_rng(0)
    table = pa.table(
        {"n": rng.integers(0, 99, 30_000), "s": rng.integers(0, 50, 30_000).astype(str)}
    )
    warppack.write_table(path, table)
    warppack.write_table(tmp_path / "cut.wpk", pa.Table.from_batches(table.to_batches(7)))
    assert (tmp_path / "cut.wpk").read_bytes() == path.read_bytes()


def test_a_shared_dictionary_is_stored_once_with_its_unused_entries(path):
    rng = np.random.default_rng(0)
    users = pa.array([rng.bytes(16).hex() for _ in range(5000)])
    table = pa.table({"user": pa.DictionaryArray.from_arrays(rng.integers(0, 4000, 20_000), users)})
    warppack.write_table(path, table)
    as_one = path.stat().st_size
    warppack.write_table(path, table, group_rows=1000)
    assert path.stat().st_size < 1.2 * as_one
    assert pa.table(warppack.scan(path)).equals(table)


def test_a_growing_ordered_dictionary_takes_no_more_room_in_batches(path):
    words = pa.array([f"{i:0200}" for i in range(20_000)])

    def batch(first, count):
        codes = pa.array(range(first, first + count), pa.int32())
        known = words[: first + count]
        return pa.record_batch([pa.DictionaryArray.from_arrays(codes, known, ordered=True)], "a")

    warppack.write_table(path, batch(0, len(words)))
    whole = path.read_bytes()
    warppack.write_table(path, pa.Table.from_batches(batch(i, 100) for i in range(0, 20_000, 100)))
    assert path.read_bytes() == whole


def test_joined_batches_keep_their_unused_categories_in_order(path, device):
    def batch(codes, words):
        return pa.record_batch([pa.DictionaryArray.from_arrays(pa.array(codes, "i1"), words)], "a")

    batches = [batch([2, None], ["c", "b", "a"]), batch([], ["e"]), batch([1], ["d", "b"])]
    table = pa.Table.from_batches(batches)
    warppack.write_table(path, table, device=device)
    found = read(warppack.scan(path, device=device))["a"].chunk(0)
    assert found.equals(table["a"].unify_dictionaries().combine_chunks())
    assert found.dictionary.to_pylist() == ["c", "b", "a", "e", "d"]

    warppack.write_table(path, pa.Table.from_batches(batches[::2]), group_rows=2)
    taken = read(warppack.take(path, [2, 0], device=device))["a"].chunk(0)
    assert (taken.to_pylist(), taken.dictionary.to_pylist()) == (["b", "a"], [*"cbad"])


@pytest.mark.parametrize("categories", [["low", "high", "top"], [3, 1, 2]])
def test_categories_outlast_their_rows(path, tmp_path, device, categories):
    pandas = pytest.importorskip("pandas")
    grades = pandas.Categorical(categories[:2], categories, ordered=True)
    frame = pandas.DataFrame({"grade": grades, "n": [1, 2], "s": ["a", "b"]})

    def assert_has_categories(scan):
        found = read(scan).to_pandas()
        assert len(found) == 0
        assert found["grade"].dtype == grades.dtype

    warppack.write_table(path, frame)
    assert_has_categories(warppack.scan(path, filter=[("n", ">", 5)], device=device))
    assert_has_categories(warppack.take(path, [], device=device))
    for empty in (frame[:0], pa.table(frame)[:0], pa.record_batch(frame)[:0]):
        warppack.write_table(path, empty, device=device)
        assert_has_categories(warppack.scan(path, device=device))
    assert pa.table(warppack.scan(path)).to_pandas()["grade"].dtype == grades.dtype
    assert salvage(path, tmp_path / "copy.wpk").returncode == 0
    assert_has_categories(warppack.scan(tmp_path / "copy.wpk"))


def test_empty_batches_of_every_type_change_no_rows(path, device):
    (whole,) = pa.table(COLUMNS).to_batches()
    for batches in ([whole[:0]], [whole[:0], whole, whole[9:9]]):
        stream = pa.RecordBatchReader.from_batches(whole.schema, batches)
        warppack.write_table(path, stream, device=device)
        expected = pa.Table.from_batches(batches).to_pylist()
        assert read(warppack.scan(path, device=device)).to_pylist() == expected
        assert len(read(warppack.scan(path, rows=(0, 0), device=device))) == 0


def test_lists_that_repeat_are_stored_once(path, device):
    rng = np.random.default_rng(0)
    prompts = pa.array([None, *rng.integers(0, 50_000, (100, 200)).tolist()])
    table = pa.table({"tokens": prompts.take(rng.integers(0, 101, 5000))})
    warppack.write_table(path, table, device=device)
    assert path.stat().st_size < 3 * 100 * 200
    assert read(warppack.scan(path, device=device)).equals(table)
    assert read(warppack.take(path, [4000, 7], device=device)).equals(table.take([4000, 7]))


@pytest.mark.parametrize("values", [[7, -1], ["a", "long" * 9], [[1], []], [True, False]])
def test_rows_that_are_mostly_null(values, path, device):
    picks = np.random.default_rng(0).integers(0, 100, 30_000)
    column = pa.array(values).take(pa.array(picks, mask=picks >= len(values)))
    table = pa.table({"flat": column, "inner": pa.StructArray.from_arrays([column], "a")})
    warppack.write_table(path, table, device=device)
    assert read(warppack.scan(path, device=device)).equals(table)
    assert read(warppack.scan(path, rows=(9000, 9500), device=device)).equals(table[9000:9500])
    present = warppack.scan(path, filter=[("flat", "not in", [None])], device=device)
    assert read(present).equals(table.filter(column.is_valid()))


def test_python_objects_in_polars_are_refused(path):
    polars = pytest.importorskip("polars")
    with pytest.raises(warppack.UnsupportedError, match='"a" holds Python objects'):
        warppack.write_table(
            path, polars.DataFrame({"a": polars.Series([{}], dtype=polars.Object)})
        )


def test_batches_that_cannot_be_joined_stay_apart(path):
    def batch(i):
        words = pa.array([f"{i}-{j}" for j in range(100)])
        codes = pa.array(range(100), pa.int8())
        runs = pa.RunEndEncodedArray.from_arrays(pa.array([100], pa.int16()), [i])
        ordered = pa.DictionaryArray.from_arrays(pa.array([0] * 100), words, ordered=True)
        return pa.record_batch([pa.DictionaryArray.from_arrays(codes, words), runs, ordered], "abc")

    table = pa.Table.from_batches(map(batch, range(400)))
    for name in "abc":
        warppack.write_table(path, table.select([name]))
        assert read(warppack.scan(path))[name].to_pylist() == table[name].to_pylist()
        picks = list(range(39_999, 0, -1)) if name == "b" else [39_999, *range(300)]
        expected = table[name].to_pylist()
        assert read(warppack.take(path, picks))[name].to_pylist() == [expected[i] for i in picks]


def salvage(path, output):
    command = [sys.executable, "-m", "warppack", "decompress", path, "--salvage", "-o", output]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_salvage_keeps_the_sound_row_groups(path, tmp_path):
    table = pa.table({"n": np.random.default_rng(0).integers(0, 2**60, 50_000)})
    warppack.write_table(path, table, group_rows=10_000)
    whole = path.read_bytes()
    path.write_bytes(whole[:-1])
    with pytest.raises(warppack.DataError, match="--salvage"):
        warppack.scan(path)
    assert salvage(path, tmp_path / "all.wpk").returncode == 1
    assert (tmp_path / "all.wpk").read_bytes() == whole

    damaged = bytearray(whole[: len(whole) * 9 // 10])
    damaged[len(whole) * 3 // 10] ^= 1
    path.write_bytes(damaged)
    assert "rows 10000 to 20000" in salvage(path, tmp_path / "some.wpk").stderr
    kept = pa.concat_tables([table[:10_000], table[20_000:40_000]])
    assert pa.table(warppack.scan(tmp_path / "some.wpk")).equals(kept)


def test_salvage_keeps_the_intact_arrays_of_a_mixed_file(path, tmp_path):
    table = pa.table({"n": range(1000)})
    noise = np.random.default_rng(0).integers(0, 2**60, 50_000)
    intact = {"signal": np.arange(99) * 1j, "none": np.zeros((0, 3))}
    warppack.write_table(path, table)
    warppack.save(path, {"noise": noise, **intact}, metadata={"run": 7}, append=True)
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    path.write_bytes(damaged)

    done = salvage(path, tmp_path / "new.wpk")
    assert (done.returncode, done.stderr.count("left out")) == (1, 1)
    assert '"noise" is damaged' in done.stderr
    assert pa.table(warppack.scan(tmp_path / "new.wpk")).equals(table)
    np.testing.assert_equal(warppack.load(tmp_path / "new.wpk"), intact)
    with warppack.open(tmp_path / "new.wpk") as file:
        assert file.metadata == {"run": 7}
