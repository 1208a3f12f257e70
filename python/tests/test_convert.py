"""`warppack convert`, with the formats that have types, and as a command."""

import contextlib
import fcntl
import os
import pty
import signal
import struct
import subprocess
import sys
import termios
import time
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import warppack
from warppack._convert import command

TABLE = pa.table(
    {
        "city": ["Oslo", 'a "b",\nc', "", None],
        "price": [9.5, 0.1 + 0.2, None, -1e300],
        "sold": [2**63 - 1, None, -1, 0],
        "open": [True, False, None, True],
        "day": [date(2024, 2, 1), None, date(1, 1, 1), date(9999, 12, 31)],
        "at": pa.array([0, 1, None, 2**50], pa.timestamp("us", "UTC")),
    }
)
NESTED = pa.table(
    {
        "tags": [["a", None], [], None],
        "point": [{"x": 1.5, "y": b"\xff"}, None, {"x": None, "y": b""}],
        "amount": [Decimal("1.50"), None, Decimal("-2.25")],
    }
)
PROGRAM = [sys.executable, "-m", "warppack"]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    warppack.write_table("a.wpk", TABLE)


@pytest.fixture
def convert(capsys):
    def run(line, status=0):
        found, said = command.main(line.split()), capsys.readouterr().err
        assert found == status, said
        return said

    return run


def listing():
    return sorted(path.name for path in Path().iterdir())


def loaded(path):
    return pa.table(warppack.scan(path))


def write_stream(path, *tables):
    with pa.ipc.new_stream(path, tables[0].schema) as writer:
        for table in tables:
            writer.write(table)


def read_with_its_library(path):
    if path.endswith(".vortex"):
        return pytest.importorskip("vortex").open(path).to_arrow().read_all()
    if path.endswith(".parquet"):
        return pq.read_table(path)
    return (pa.ipc.open_stream if path.endswith("s") else pa.ipc.open_file)(path).read_all()


@pytest.mark.parametrize("table", [TABLE, TABLE[:0], NESTED], ids=["flat", "empty", "nested"])
@pytest.mark.parametrize("path", ["b.parquet", "b.arrow", "b.feather", "b.arrows", "b.vortex"])
def test_a_table_goes_there_and_back(convert, path, table):
    if path.endswith(".vortex"):
        pytest.importorskip("vortex")
    warppack.write_table("a.wpk", table)
    assert convert(f"a.wpk {path}").startswith(f"{path}: {len(table)} rows, ")
    assert read_with_its_library(path).cast(table.schema).equals(table)
    Path(path).rename("unnamed")
    assert convert("unnamed c.wpk -q") == ""
    back = loaded("c.wpk")
    assert (back.cast(table.schema) if path.endswith(".vortex") else back).equals(table)


@pytest.mark.parametrize(
    ("path", "options", "start"),
    [
        ("b.csv", "", b'"city","price"'),
        ("b.csv", "--separator ;", b'"city";"price"'),
        ("b.TSV", "", b'"city"\t"price"'),
        ("b.csv.gz", "", b"\x1f\x8b"),
    ],
)
def test_so_it_does_through_csv(convert, path, options, start):
    pytest.importorskip("duckdb")
    convert(f"a.wpk {path} {options}")
    assert Path(path).read_bytes().startswith(start)
    convert(f"{path} c.wpk")
    assert loaded("c.wpk").equals(TABLE)


def test_csv_gets_the_text_of_views_and_the_instant_of_a_time(convert):
    views = pa.array(["a"], pa.string_view())
    columns = {
        "view": views,
        "coded": pa.DictionaryArray.from_arrays([0], views),
        "at": pa.array([-(2**32)], pa.timestamp("s", "Europe/Amsterdam")),
    }
    write_stream("in", pa.table(columns))
    convert("in b.csv")
    assert Path("b.csv").read_text().splitlines()[1] == '"a","a",1833-11-24 17:31:44Z'
    write_stream("in", pa.table({"end": pa.array([0, 2**31 - 1], pa.date32())}))
    assert '"end"' in convert("in c.csv", 1)


def test_real_parquet_files(convert, real_files):
    paths = sorted((real_files / "parquet").iterdir())
    assert paths
    for path in paths:
        convert(f"{path} b.wpk -f")
        convert("b.wpk b.parquet -f")
        assert pq.read_table("b.parquet").to_pylist() == pq.read_table(path).to_pylist()


def test_metadata_names_and_presets(convert):
    table = pa.table({"x": np.arange(100_000) ** 2 % 1001}, metadata={"unit": "m"})
    pq.write_table(table, "b.parquet")
    convert("b.parquet b.wpk --name squares --preset small")
    warppack.write_table("c.wpk", pq.read_table("b.parquet"), name="squares", preset="small")
    assert Path("b.wpk").stat().st_size == Path("c.wpk").stat().st_size
    convert("b.wpk b.arrow --name squares")
    assert read_with_its_library("b.arrow").equals(table, check_metadata=True)
    assert "cubes" in convert("b.wpk c.arrow --name cubes", 2)


@pytest.mark.parametrize("path", ["b.arrow", "b.parquet", "b.wpk"])
def test_batches_may_differ_in_their_dictionaries(convert, path):
    parts = [["a", "b", None], ["c", "a"], ["b"]]
    write_stream("in", *(pa.table({"x": pa.array(own).dictionary_encode()}) for own in parts))
    convert(f"in {path}")
    found = (loaded if path == "b.wpk" else read_with_its_library)(path)
    assert pa.types.is_dictionary(found["x"].type)
    assert found["x"].to_pylist() == ["a", "b", None, "c", "a", "b"]


@pytest.mark.parametrize(
    "values", [pa.array([datetime(9999, 12, 31)]), pa.array([1], pa.timestamp("ns"))]
)
def test_sparks_timestamps_keep_their_range_or_their_nanoseconds(convert, values):
    table = pa.table({"at": values})
    pq.write_table(table, "b.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    convert("b.parquet b.wpk")
    assert loaded("b.wpk").equals(table)


UNION = pa.UnionArray.from_sparse(pa.array([0], "i1"), [pa.array([1])])


@pytest.mark.parametrize(
    ("path", "values"),
    [
        ("b.csv", [[1]]),
        ("b.csv", [b"text"]),
        ("b.csv", pa.array([1], pa.duration("s"))),
        ("b.parquet", UNION),
        ("b.parquet", [pa.MonthDayNano([1, 2, 3])]),
        ("b.vortex", [pa.MonthDayNano([1, 2, 3])]),
        ("b.wpk", UNION),
    ],
)
def test_a_type_that_the_output_lacks_is_named(convert, path, values):
    if path.endswith(".vortex"):
        pytest.importorskip("vortex")
    write_stream("in", pa.table({"fine": [1], "odd": values}))
    assert '"odd"' in convert(f"in {path}", 1)
    assert listing() == ["a.wpk", "in"]


@pytest.mark.parametrize("kind", ["wpk", "parquet", "arrow", "arrows", "vortex"])
def test_a_cut_input_leaves_the_old_output(convert, kind):
    if kind == "vortex":
        pytest.importorskip("vortex")
    convert(f"a.wpk in --format {kind}")
    Path("in").write_bytes(Path("in").read_bytes()[:-100])
    for output in ("old.wpk", "old.parquet"):
        Path(output).write_text("old")
        said = convert(f"in {output} -f", 1)
        assert said.startswith("warppack: in: ")
        assert said.count("\n") == 1
        assert Path(output).read_text() == "old"
    assert listing() == ["a.wpk", "in", "old.parquet", "old.wpk"]


def test_mistakes(convert):
    Path("b.arrow").write_text("old")
    Path("folder.csv").mkdir()
    for line, status, message in [
        ("a.wpk b.arrow", 1, "b.arrow: already exists; use -f"),
        ("a.wpk ./a.wpk -f", 2, "is the input too"),
        ("none.csv b.wpk", 1, "none.csv: No such file"),
        ("folder.csv b.wpk", 1, "folder.csv: Is a directory"),
        ("a.wpk folder.csv -f", 1, "folder.csv: is a directory"),
        ("a.wpk none/b.csv", 1, "none/b.csv: cannot create"),
        ("a.wpk b.xlsx", 2, "--format"),
        ("a.wpk b.csv --format parquet", 2, "no csv file"),
        ("a.wpk b.parquet.gz", 2, "only CSV"),
        ("a.wpk", 2, "OUT"),
        ("a.wpk b.csv --encoding hex", 2, "--encoding"),
        ("a.wpk b.csv --separator ab", 2, "one character"),
    ]:
        assert message in convert(line, status)
    assert listing() == ["a.wpk", "b.arrow", "folder.csv"]
    assert Path("b.arrow").read_text() == "old"


def test_links_are_followed_and_what_is_private_stays_so(convert):
    Path("a.wpk").chmod(0o600)
    Path("old").write_text("old")
    Path("link.arrow").symlink_to("old")
    convert("a.wpk link.arrow -f")
    convert("a.wpk new.csv")
    assert pa.ipc.open_file("old").read_all().equals(TABLE)
    assert [Path(own).stat().st_mode & 0o777 for own in ("old", "new.csv")] == [0o600, 0o600]


@pytest.mark.parametrize(
    ("package", "line", "extra"),
    [
        ("pyarrow", "a.wpk b.csv", "arrow"),
        ("vortex", "a.wpk b.vortex", "vortex"),
        ("duckdb", "in b.wpk", "csv"),
    ],
)
def test_a_missing_library_is_named(package, line, extra):
    Path("in").write_text("a,b\n1,2\n")
    script = f"import sys; sys.modules[{package!r}] = None; import warppack.__main__ as m; m.main()"
    words = [sys.executable, "-c", script, "convert", *line.split()]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert done.stderr == f"warppack: this needs {package}; run pip install 'warppack[{extra}]'\n"
    assert listing() == ["a.wpk", "in"]


@pytest.mark.parametrize("kind", ["wpk", "parquet"])
def test_pipes(kind):
    words = [*PROGRAM, "convert", "-", "-", "--format", kind]
    done = subprocess.run(words, input=Path("a.wpk").read_bytes(), capture_output=True, check=True)
    assert done.stderr.startswith(b"standard output: 4 rows")
    Path("b").write_bytes(done.stdout)
    assert (loaded if kind == "wpk" else pq.read_table)("b").equals(TABLE)


@pytest.mark.parametrize("options", [[], ["-q"]])
def test_a_terminal_gets_a_bar(options):
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    subprocess.run([*PROGRAM, "convert", "a.wpk", "b.csv", *options], stderr=terminal, check=True)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError), open(screen, "rb", 0) as file:  # noqa: PTH123
        while more := file.read(1000):
            shown += more
    assert shown == b"" if options else b"100%" in shown


@pytest.fixture
def large():
    """A small file of 1.6 GB of values."""
    part = pa.table({"x": np.arange(1 << 20) % 7, "y": np.zeros(1 << 20)})
    options = pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_stream("large", part.schema, options=options) as writer:
        for _ in range(100):
            writer.write(part)


@pytest.mark.usefixtures("large")
@pytest.mark.parametrize(
    ("output", "number"),
    [("b.wpk", signal.SIGINT), ("b.csv", signal.SIGTERM), ("b.vortex", signal.SIGINT)],
)
def test_a_signal_leaves_nothing(output, number):
    if output.endswith(".vortex"):
        pytest.importorskip("vortex")
    with subprocess.Popen([*PROGRAM, "convert", "large", output], stderr=subprocess.PIPE) as child:
        while len(listing()) == 2 and child.poll() is None:
            time.sleep(0.01)
        time.sleep(0.2)
        child.send_signal(number)
        assert child.stderr.read() == b""
    assert child.returncode == -number
    assert listing() == ["a.wpk", "large"]


@pytest.mark.usefixtures("large")
def test_memory_stays_far_below_the_tables_size():
    script = (
        "import sys, warppack._convert.command as c; assert c.main(sys.argv[1:]) == 0;"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    for line in ("large b.wpk", "b.wpk b.parquet"):
        assert int(subprocess.check_output([sys.executable, "-c", script, *line.split()])) < 1e6
    assert pq.read_metadata("b.parquet").num_rows == 100 << 20


def native(*words):
    program = Path(warppack.__file__).with_name("bin") / "warppack"
    return subprocess.run([program, *words], capture_output=True, text=True, check=False)


def test_the_program_lists_the_command_and_says_where_it_is():
    assert "convert" in native("--help").stdout
    done = native("convert", "a.wpk", "b.csv")
    assert (done.returncode, "Python package" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    "path", ["b.parquet", "b.arrow", "b.arrows", "b.vortex", "b.csv", "b.csv.gz"]
)
def test_compress_says_that_convert_would_do_better(convert, path):
    if path.endswith(".vortex"):
        pytest.importorskip("vortex")
    convert(f"a.wpk {path}")
    assert "warppack convert would do better" in native("compress", path).stderr
    assert native("decompress", f"{path}.wpk", "-o", "back").returncode == 0
    assert Path("back").read_bytes() == Path(path).read_bytes()
    assert native("compress", "-qf", path).stderr == ""
    assert "convert" not in native("compress", "a.wpk").stderr


def test_narrow_codes_of_many_dictionaries_stay_readable_in_parquet():
    codes = pa.array(range(100), pa.int8())
    parts = [pa.DictionaryArray.from_arrays(codes, [f"{i}-{j}" for j in codes]) for i in range(3)]
    table = pa.table({"word": pa.chunked_array(parts)})
    warppack.write_table("a.wpk", table)
    assert command.main(["a.wpk", "a.parquet", "-q"]) == 0
    assert pq.read_table("a.parquet").to_pylist() == table.to_pylist()


@pytest.mark.parametrize("names", ["a", "ab"])
def test_rows_of_nulls_come_back_from_csv(convert, names):
    table = pa.table({name: [None, 1, None, 3, None] for name in names})
    warppack.write_table("a.wpk", table)
    convert("a.wpk a.csv")
    convert("a.csv b.wpk")
    assert pa.table(warppack.scan("b.wpk")).equals(table)


@pytest.mark.parametrize("extension", ["arrow", "arrows", "csv", "parquet", "wpk"])
def test_an_empty_table_with_categories(convert, extension):
    grades = pa.DictionaryArray.from_arrays(pa.array([], "i1"), ["low", "high"], ordered=True)
    warppack.write_table("a.wpk", pa.table({"grade": grades}))
    convert(f"a.wpk b.{extension}")
    if extension not in ("csv", "parquet"):
        convert(f"b.{extension} c.wpk")
        assert pa.table(warppack.scan("c.wpk"))["grade"].chunk(0).equals(grades)


def test_one_of_several_tables_must_be_named(convert):
    two = Path(__file__).parent / "golden" / "two-tables.wpk"
    Path("two.wpk").write_bytes(two.read_bytes())
    assert 'it has "first", "second"' in convert("two.wpk b.parquet", 2)
    with pytest.raises(warppack.UsageError, match="name of one table"):
        warppack.scan("two.wpk")
    convert("two.wpk b.parquet --name second")
    assert pq.read_table("b.parquet").to_pydict() == {"n": [2]}
