import datetime
import decimal

import pytest

import warppack

pa = pytest.importorskip("pyarrow")


@pytest.fixture
def table():
    rows = range(2500)
    return pa.table(
        {
            "id": list(rows),
            "city": [None if i % 7 == 0 else "Llanfairpwllgwyngyll"[: i % 21] for i in rows],
            "price": [decimal.Decimal(i) / 100 for i in rows],
            "day": [datetime.date(2020, 1, 1 + i % 28) for i in rows],
            "kind": pa.array(["ab"[i % 2] for i in rows]).dictionary_encode(),
            "paid": [i % 3 == 0 for i in rows],
        }
    )


def test_a_scan_gives_chosen_columns_batch_by_batch(table, tmp_path, device):
    warppack.write_table(tmp_path / "t.wpk", table, group_rows=1000, device=device)
    assert pa.table(warppack.scan(tmp_path / "t.wpk")).equals(table)
    scan = warppack.scan(tmp_path / "t.wpk", ["paid", "city"], device=device)
    assert (scan.rows, [len(batch) for batch in scan]) == (2500, [1000, 1000, 500])
    batches = [pa.RecordBatch._import_from_c_capsule(*own.__arrow_c_array__()) for own in scan]
    assert pa.Table.from_batches(batches).equals(table.select(["paid", "city"]))


def test_the_device_interface_in_pyarrow_and_nanoarrow(table, tmp_path):
    device = pytest.importorskip("nanoarrow.device")
    warppack.write_table(tmp_path / "t.wpk", table)
    (batch,) = warppack.scan(tmp_path / "t.wpk")
    assert pa.record_batch(batch).equals(table.to_batches()[0])
    assert device.c_device_array(batch).array.length == 2500


@pytest.mark.usefixtures("gpu")
def test_cudf(table, tmp_path):
    pytest.importorskip("cudf")
    plain = table.select(["id", "city", "paid"])
    warppack.write_table(tmp_path / "t.wpk", plain, group_rows=1000)
    assert warppack.scan(tmp_path / "t.wpk").to_cudf().to_arrow().to_pylist() == plain.to_pylist()


def test_polars_and_pandas(table, tmp_path):
    polars = pytest.importorskip("polars")
    pytest.importorskip("pandas")
    frame = polars.from_arrow(table)[3:]
    warppack.write_table(tmp_path / "t.wpk", frame)
    assert polars.DataFrame(warppack.scan(tmp_path / "t.wpk")).to_dicts() == frame.to_dicts()
    frame = table.select(["id", "city", "paid"]).to_pandas()
    warppack.write_table(tmp_path / "t.wpk", frame)
    assert pa.table(warppack.scan(tmp_path / "t.wpk")).to_pandas().equals(frame)


def test_a_table_with_no_batches_keeps_its_schema(table, tmp_path):
    warppack.write_table(tmp_path / "t.wpk", pa.Table.from_batches([], table.schema))
    assert pa.table(warppack.scan(tmp_path / "t.wpk")).schema == table.schema


def test_mistakes_are_named(table, tmp_path):
    path = tmp_path / "t.wpk"
    with pytest.raises(warppack.UnsupportedError, match=r"either.*union"):
        either = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])])
        warppack.write_table(path, pa.table({"either": either}))
    assert not list(tmp_path.iterdir())
    warppack.write_table(path, table)
    with pytest.raises(warppack.UsageError, match="town"):
        warppack.scan(path, "town")
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    path.write_bytes(damaged)
    with pytest.raises(OSError, match="checksum"):
        pa.table(warppack.scan(path))
