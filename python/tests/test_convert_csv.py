"""CSV as people save it gives the table of a clean file, or a message that names the cause."""

import csv
import gzip
import io
import itertools
from datetime import date, datetime, time, timezone
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

import warppack

pytest.importorskip("duckdb")

from warppack._convert import command, csv_table, csv_types

pytest.importorskip("duckdb")

CLEAN = "city,price,sold\nOslo,9.5,12\nSão Paulo,1234.25,\nLima,-0.5,7\n"
SALES = pa.table(
    {"city": ["Oslo", "São Paulo", "Lima"], "price": [9.5, 1234.25, -0.5], "sold": [12, None, 7]}
)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def convert(tmp_path, monkeypatch, capsys):
    """Gives the table, or with a status other than 0 the message. `convert.said` has warnings."""
    monkeypatch.chdir(tmp_path)

    def run(contents, *options, status=0, name="in.csv"):
        Path(name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        Path("out.wpk").unlink(missing_ok=True)
        found = command.main([name, "out.wpk", "-q", *options])
        run.said = capsys.readouterr().err
        assert found == status, run.said
        if status == 0:
            return pa.table(warppack.scan("out.wpk"))
        assert [own.name for own in Path().iterdir()] == [name]
        return run.said

    return run


def column(*words):
    return "id|x\n" + "".join(f"{number}|{word}\n" for number, word in enumerate(words))


@pytest.mark.parametrize(
    "contents",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n", 2),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", ",\n").replace("sold,", "sold"),
        CLEAN.replace("1234.25", '"1,234.25"'),
        CLEAN.replace(",\n", ",NA\n"),
        "\n \n" + CLEAN.replace("\n", "\n\n"),
        '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
        GERMAN,
        GERMAN.replace("1234", "1.234"),
        GERMAN.replace("1234", "1 234"),
        GERMAN.replace("1234", "1\u202f234"),
        GERMAN.replace(";", "\t").encode("utf-16"),
        ("\ufeff" + GERMAN).encode("utf-16-be"),
        "sep=;\r\n" + GERMAN,
        'city,price,sold\nOslo,"9,5",12\nSão Paulo,"1234,25",\nLima,"-0,5",7\n',
        gzip.compress(GERMAN.encode()),
        pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    ],
)
def test_other_dialects_give_the_clean_table_without_a_word(convert, contents):
    assert convert(contents).equals(SALES)
    assert convert.said == ""


TITLES = [
    "Sales\n",
    "Sales, by city, by price, 2024\n\n",
    "Sales in 2024{0}{0}\n{0}{0}\n",
    "Sales\nMade by{0}Ann{0}\nOn{0}2024-01-02{0}\n",
    "# made by a script\n# version 2\n",
    '"Sales\nin 2024"\n',
]


@pytest.mark.parametrize(("title", "body"), list(itertools.product(TITLES, [CLEAN, GERMAN])))
def test_a_title_is_left_out_and_named(convert, title, body):
    assert convert(title.format(body[4]) + body).equals(SALES)
    assert "left out a title, line 1" in convert.said


def test_all_habits_at_once(convert):
    messy = "Verkäufe, 2024;;\n;;\n" + GERMAN.replace("12\n", "12\n;;\n\n;\n") + ";;\n"
    assert convert(messy.replace("\n", "\r\n").encode("cp1252")).equals(SALES)
    for guess in ("Windows-1252", "title", "3 empty rows"):
        assert guess in convert.said


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["01234", "10115"], None),
        (["+4712345678", "+4787654321"], None),
        (["12E3", "45E1"], None),
        (["192.168.100.200", "110.100.100.100"], None),
        (["NA", "DE", " null "], None),
        (["NA", "NA"], None),
        (["Nan", "Inf"], None),
        (["1", "0x1F"], None),
        (["1,5", "2.5"], None),
        (["1,2,3", "4,5,6"], None),
        (["1" * 39, "2"], None),
        (["9007199254740993", "0.5"], None),
        (["0.12345678901234567890123", "1"], None),
        (["1e999", "1"], None),
        (["1e-999", "1"], None),
        (["2024-02-30", "2024-01-01"], None),
        (["31/02/2024", "13/01/2024"], None),
        (["13/01/2024", "01/13/2024"], None),
        (["01/02/24", "13/02/24"], None),
        (["2024-01-02T03:04:05Z", "2024-01-02T03:04:05"], None),
        (["1", "NA", "#N/A", " 2 "], [1, None, None, 2]),
        (["9007199254740993", "-1"], [9007199254740993, -1]),
        (["18446744073709551615", "0"], pa.array([2**64 - 1, 0], pa.uint64())),
        (["1" * 30, "-1"], pa.array([Decimal("1" * 30), -1], pa.decimal128(38))),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1'234", "5"], [1234, 5]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["1.234", "12.500", "-9999"], [1.234, 12.5, -9999]),
        (["1.234", "950", "0.125"], [1.234, 950, 0.125]),
        (["1.50", "1.50", "2.00", "1.25"], [1.5, 1.5, 2, 1.25]),
        (["9.5", "12.50", "1.500"], [9.5, 12.5, 1.5]),
        (["1", "1.0", "10.0", "0", "0.0", "0.00"], [1.0, 1, 10, 0, 0, 0]),
        (["1.5", "1.50", "-2"], [1.5, 1.5, -2]),
        (["250.1", "250.10", "V70.0"], None),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["1e+05", ".5", "+2.5E-3", "-inf"], [1e5, 0.5, 2.5e-3, float("-inf")]),
        (["0.10000000000000001", "1.000000000000000056e-01"], [0.1, 0.1]),
        (["TRUE", "false", ""], [True, False, None]),
        (["2024-01-02", "2024-12-31"], [date(2024, 1, 2), date(2024, 12, 31)]),
        (["1/2/2024", "13/2/2024"], [date(2024, 2, 1), date(2024, 2, 13)]),
        (["01/02/2024", "01/13/2024"], [date(2024, 1, 2), date(2024, 1, 13)]),
        (["01.02.2024 3:04", "02.02.2024"], [datetime(2024, 2, 1, 3, 4), datetime(2024, 2, 2)]),
        (["2024-01-02 03:00+01:00"], [datetime(2024, 1, 2, 2, tzinfo=timezone.utc)]),
        (["1970-01-01T00:00:00.000000001"], pa.array([1], pa.timestamp("ns"))),
        (["03:04:05", "23:59:59.5"], [time(3, 4, 5), time(23, 59, 59, 500000)]),
    ],
)
def test_a_column_gets_a_type_only_if_that_keeps_its_values(convert, words, expected):
    assert convert(column(*words))["x"].combine_chunks().equals(pa.array(expected or words))


@pytest.mark.parametrize(
    ("contents", "options", "expected"),
    [
        (column("1,234"), ["--decimal", "."], {"id": [0], "x": [1234]}),
        (column("1,234"), ["--decimal", ","], {"id": [0], "x": [1.234]}),
        (column("1,234"), ["--text", "x"], {"id": [0], "x": ["1,234"]}),
        ("a;b\nx;1.234\n", ["--decimal", ","], {"a": ["x"], "b": [1234]}),
        (column("250.1", "250.10"), ["--text", "x"], {"id": [0, 1], "x": ["250.1", "250.10"]}),
        (column("250.0", "250.00"), ["--text", "x"], {"id": [0, 1], "x": ["250.0", "250.00"]}),
        (column("1.50", "1.5"), ["--number", "x"], {"id": [0, 1], "x": [1.5, 1.5]}),
        *(
            (f"a{own}b\nx{own}1.234\ny{own}950\n", ["--decimal", mark], {"a": [*"xy"], "b": read})
            for own in ",\t|"
            for mark, read in {",": [1234, 950], ".": [1.234, 950]}.items()
        ),
        ("x\n12.500\n950\n", ["--decimal", ","], {"x": [12500, 950]}),
        ("A1,5\n2,6\n", ["--no-header"], {"column0": ["A1", "2"], "column1": [5, 6]}),
        ("id,5\n2,6\n", ["--header"], {"id": [2], "5": [6]}),
        ("x\n1,234\n5,678\n", ["--decimal", "."], {"x": [1234, 5678]}),
        (column("01/02/2024"), ["--dates", "dmy"], {"id": [0], "x": [date(2024, 2, 1)]}),
        (column("01/02/2024"), ["--dates", "mdy"], {"id": [0], "x": [date(2024, 1, 2)]}),
        ("a,b;c\nd,e;f\n", ["--separator", ";"], {"a,b": ["d,e"], "c": ["f"]}),
        ("name\nDoe, Jo\nRoe, Al\n", ["--separator", "none"], {"name": ["Doe, Jo", "Roe, Al"]}),
        ("name age\nJo 3\nAl 4\n", ["--separator", "space"], {"name": ["Jo", "Al"], "age": [3, 4]}),
        ("full name\nJo Doe\n", ["--separator", "none"], {"full name": ["Jo Doe"]}),
        ("a b\n1 2\n3\n4 5\n", ["--pad"], {"a": [1, 3, 4], "b": [2, None, 5]}),
        ("a:b\nx:1\n", ["--separator", ":"], {"a": ["x"], "b": [1]}),
        ("Title\n1,a\n2,b\n", ["--skip", "1"], {"column0": [1, 2], "column1": ["a", "b"]}),
        ("a,\nb,2\n", ["--skip", "0"], {"a": ["b"], "column1": [2]}),
        ("Sales,Q1\na,b\nx,1\ny,2\n", ["--skip", "1"], {"a": ["x", "y"], "b": [1, 2]}),
        ("a,b\nx,none\ny,1\nz,2\n", ["--skip", "0"], {"a": [*"xyz"], "b": ["none", "1", "2"]}),
        ("x,2023,2024\nNO,1,2\n", ["--header"], {"x": ["NO"], "2023": [1], "2024": [2]}),
        ("a,x\nb,x\n", ["--no-header"], {"column0": ["a", "b"], "column1": ["x", "x"]}),
        ("a,b\n1,2\n3,4\n\nTwo rows\n\n", ["--footer", "1"], {"a": [1, 3], "b": [2, 4]}),
        ("a,b\n1,2\nTotal,2\n", ["--footer", "1"], {"a": [1], "b": [2]}),
        ("a,b\nx,2\nTotal,2\n", ["--footer", "0"], {"a": ["x", "Total"], "b": [2, 2]}),
        ("a,b\n1,2\nSource: us,\n", ["--footer", "1"], {"a": [1], "b": [2]}),
        ('a,b\n"Big" Joe,1\n', ["--quote", "none"], {"a": ['"Big" Joe'], "b": [1]}),
        ("a,b\nжилищ,1\n".encode("cp1251"), ["--encoding", "cp1251"], {"a": ["жилищ"], "b": [1]}),
        ("a,b\nx,1\n".encode("utf-16-le"), ["--encoding", "utf-16-le"], {"a": ["x"], "b": [1]}),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(convert, capsys, contents, options, expected):
    Path("in.csv").write_bytes(contents.encode() if isinstance(contents, str) else contents)
    assert command.main(["in.csv", "out.wpk"]) in (1, 2)
    assert options[0] in capsys.readouterr().err
    assert convert(contents, *options).equals(pa.table(expected))


def test_other_columns_show_the_convention(convert):
    table = convert("a;b;c;d\n1.234;0,5;01/02/2024;13/02/2024\n")
    assert table.to_pylist() == [
        {"a": 1234, "b": 0.5, "c": date(2024, 2, 1), "d": date(2024, 2, 13)}
    ]
    assert '"1.234" in column "a"' in convert.said
    assert convert('a,b\n1.234,"0,5"\n').to_pylist() == [{"a": 1.234, "b": 0.5}]
    assert convert("a\tb\n1.234\t0.5\n950\t1\n")["a"].to_pylist() == [1.234, 950]
    assert convert('a,b\n1.234,"0,5"\n950,1\n')["a"].to_pylist() == [1234, 950]


def test_two_spellings_are_found_across_batches_unless_there_are_too_many_codes(
    convert, monkeypatch
):
    monkeypatch.setattr(csv_table, "BATCH_BYTES", 100_000)
    assert '"7.1" and "7.10"' in convert(column("7.1", *["2.5"] * 3000, "7.10"), status=2)
    prices = [f"{own}.1" for own in range(csv_types.MOST_CODES)]
    assert convert(column(*prices, "7.10"))["x"][-1].as_py() == 7.1


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        ('a,"b\nc"\r\n"x\r\n\r\ny",1\r\n', {"a": ["x\r\n\r\ny"], "b\nc": [1]}),
        ('a,b\n"",1\n,2\n"x,"",y",\n', {"a": ["", None, 'x,",y'], "b": [1, 2, None]}),
        ('a,b\n5" disk,1\n"C:\\dir\\",2\n', {"a": ['5" disk', "C:\\dir\\"], "b": [1, 2]}),
        ('a,b\n"say \\"hi\\"",1\n"C:\\dir",2\n', {"a": ['say "hi"', "C:\\dir"], "b": [1, 2]}),
        ("a,b\n#1,2\n'x',3\n", {"a": ["#1", "'x'"], "b": [2, 3]}),
        ("a,b\n1,2;3\n4,5;6\n", {"a": [1, 4], "b": ["2;3", "5;6"]}),
        ("a;b\nx, y, z;1\nu, v, w;2\n", {"a": ["x, y, z", "u, v, w"], "b": [1, 2]}),
        ("a,b\nx,y\n z,w \n", {"a": ["x", " z"], "b": ["y", "w "]}),
        (",a\n0,x\n1,y\n", {"column0": [0, 1], "a": ["x", "y"]}),
        ("a,a,a_2\n1,2,3\n", {"a": [1], "a_3": [2], "a_2": [3]}),
        ("x\n1\n2\n", {"x": [1, 2]}),
        ("Title\n\nx\n1\n2\n", {"x": [1, 2]}),
        ("x\n1,5\n2\n3,25\n", {"x": [1.5, 2, 3.25]}),
        ("name\nDoe, Jo\nAnn\nBob\n", {"name": ["Doe, Jo", "Ann", "Bob"]}),
        ("1,5;2,5\n3,5;4\n", {"column0": [1.5, 3.5], "column1": [2.5, 4]}),
        ("7,\n8,2\n", {"column0": [7, 8], "column1": [None, 2]}),
        ("#1,5\n#2,6\n3,7\n4,8\n", {"column0": ["#1", "#2", "3", "4"], "column1": [5, 6, 7, 8]}),
        ("?,5\n2,6\n", {"column0": ["?", "2"], "column1": [5, 6]}),
        ("id,2024\n1,5\n", {"id": [1], "2024": [5]}),
        ("id,400,410,420\n1,5,6,7\n", {"id": [1], "400": [5], "410": [6], "420": [7]}),
        ("id,2024-01-02\n1,5\n", {"id": [1], "2024-01-02": [5]}),
        ("alice,paris\nbob,rome\n", {"alice": ["bob"], "paris": ["rome"]}),
        ("a,b\n", {"a": pa.array([], "string"), "b": pa.array([], "string")}),
    ],
)
def test_cells_and_names_stay_as_they_are(convert, contents, expected):
    assert convert(contents).equals(pa.table(expected))


def test_a_file_without_a_header_keeps_its_first_row_and_says_so(convert):
    assert convert(CLEAN.partition("\n")[2]).rename_columns(SALES.column_names).equals(SALES)
    assert "--header" in convert.said


def test_options_for_nulls_and_text(convert):
    contents = "a,b\n-,NA\n,\nx,-\n"
    kept = convert(contents, "--null", "-", "--keep-empty-rows")
    assert kept.to_pydict() == {"a": [None, None, "x"], "b": ["NA", None, None]}
    assert convert(CLEAN, "--all-text")["price"].to_pylist() == ["9.5", "1234.25", "-0.5"]
    assert "city, price, sold" in convert(CLEAN, "--text", "prize", status=2)


def test_empty_rows_are_nulls_except_in_a_report(convert):
    assert convert("x\n1\n\n2\n")["x"].to_pylist() == [1, None, 2]
    assert "--no-keep-empty-rows" in convert.said
    assert convert("x\n1\n\n2\n", "--no-keep-empty-rows")["x"].to_pylist() == [1, 2]
    rows = "x,y\n1,2\n,\n\n3,4\n"
    assert convert("# by a script\n" + rows)["x"].to_pylist() == [1, None, 3]
    assert convert("Sales,\n" + rows)["x"].to_pylist() == [1, 3]
    assert "--footer 1" in convert(rows + "Total,6\n,\n", status=2)


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("quote", ["'", '"'])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL])
@pytest.mark.parametrize("escape", [None, "\\"])
def test_what_the_csv_module_writes_comes_back(convert, separator, quote, quoting, escape):
    names = [
        "Ann",
        f"Doe{separator} Jo",
        f"say {quote}hi{quote}{separator} Al",
        "two\nlines",
        "Bob",
    ]
    table = pa.table({"name": names, "n": range(5), "x": [0.5] * 5})
    file = io.StringIO()
    form = {"quoting": quoting, "escapechar": escape, "doublequote": not escape}
    writer = csv.writer(file, delimiter=separator, quotechar=quote, **form)
    writer.writerows([table.column_names, *(own.values() for own in table.to_pylist())])
    assert convert(file.getvalue()).equals(table)


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        ("'a','b'\n'x',1\n'y',2\n", {"a": ["x", "y"], "b": [1, 2]}),
        ("a,b\n'x',1\nNULL,2\n'5\" y',3\n", {"a": ["x", "NULL", '5" y'], "b": [1, 2, 3]}),
        ("a,b\n'x, y',1\n'u, v',2\n", {"a": ["x, y", "u, v"], "b": [1, 2]}),
        ("a,b\n'it''s',1\nx,2\n", {"a": ["it's", "x"], "b": [1, 2]}),
        ("# by a script\na b\n1 2\n3 4\n", {"a": [1, 3], "b": [2, 4]}),
        ("a,b\n'tis,1\nboys',2\n", {"a": ["'tis", "boys'"], "b": [1, 2]}),
        ("a,b\n'007,1\n'008,2\n", {"a": ["'007", "'008"], "b": [1, 2]}),
        ("a,b\n'x',\"1,5\"\n", {"a": ["'x'"], "b": [1.5]}),
        ("a b c\nx 1 2.5\ny 3 4\n", {"a": ["x", "y"], "b": [1, 3], "c": [2.5, 4]}),
        ("   a    b\n   1  2.5 \n 100    4\n", {"a": [1, 100], "b": [2.5, 4]}),
        ("a b c\n1  2\n3 4 5\n", {"a": [1, 3], "b": [None, 4], "c": [2, 5]}),
        ("1.5 2\n3 4\n", {"column0": [1.5, 3], "column1": [2, 4]}),
        ("name\nJo Doe\nAl Roe\n", {"name": ["Jo Doe", "Al Roe"]}),
        ("full name\nJo Doe\nCher\nA B C\n", {"full name": ["Jo Doe", "Cher", "A B C"]}),
        ("x\n1 234.5\n2 345.5\n", {"x": [1234.5, 2345.5]}),
        ("x\n03:04:05\n04:04:05\n", {"x": [time(3, 4, 5), time(4, 4, 5)]}),
    ],
)
def test_single_quotes_and_spaces_are_told_from_text(convert, contents, expected):
    assert convert(contents).equals(pa.table(expected))


def test_the_first_escaped_quote_may_come_late(convert):
    start = "a,b\n" + '"x",1\n' * 3000
    assert convert(start + '"say \\"hi\\"",2\n')["a"][-1].as_py() == 'say "hi"'
    assert convert(start + '"5\\"",2\n"y",3\n')["a"][-2:].to_pylist() == ['5"', "y"]
    assert convert(start + '"C:\\",2\n"a\\\\b",3\n')["a"][-2:].to_pylist() == ["C:\\", "a\\\\b"]


def test_the_last_row_has_a_say_in_the_type(convert, monkeypatch):
    monkeypatch.setattr(csv_table, "BATCH_BYTES", 100_000)
    table = convert(("a,b,c,d\n" + "1,1,NA,x\n" * 5000 + "0.5,007,3,é\n").encode("cp1252"))
    assert table.take([0, 5000]).to_pydict() == {
        "a": [1.0, 0.5],
        "b": ["1", "007"],
        "c": [None, 3],
        "d": ["x", "é"],
    }


@pytest.mark.parametrize("before", [1, 3000])
def test_a_broken_row_is_named_by_its_line(convert, before):
    start = 'a,b,c\n"x\ny",2,3\n' + "x,2,3\n" * before
    for row, cause in {"x,2\n": "2 cells", "x,2,3,4\n": "4 cells", 'x,2,"3\n': "a quote"}.items():
        said = convert(start + row + "x,2,3\n" * 2, status=1)
        assert f"in.csv: line {before + 4} " in said
        assert cause in said
    padded = convert(start + "x,2\n", "--pad")
    assert padded["c"].to_pylist() == [3] * (before + 1) + [None]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("", "empty"),
        ("\ufeff\n \n", "empty"),
        (";;\n;;\n", "empty"),
        (bytes(range(256)), "no .wpk, Parquet"),
        (gzip.compress(CLEAN.encode())[:-12], "in.csv: "),
        (b"\xef\xbb\xbfa,b\n\xe9,1\n", "--encoding"),
    ],
)
def test_what_holds_no_table_is_refused(convert, contents, cause):
    assert cause in convert(contents, status=1)


def test_a_name_is_no_pattern(convert):
    assert convert(CLEAN, name="it's [a]*\udcff.csv").equals(SALES)


def test_a_header_that_comes_again_is_named(convert):
    assert "line 5" in convert(CLEAN + CLEAN, status=2)
    assert convert(CLEAN + CLEAN, "--header")["sold"][3].as_py() == "sold"
