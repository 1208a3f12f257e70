"""Hearing from long calls, and stopping them."""

import signal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import warppack

X = np.random.default_rng(0).normal(size=1 << 20).astype("f4")
TABLE = pa.table({"x": X})


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    warppack.save("arrays.wpk", {"x": X[:1000], "y": X[:500]})
    warppack.write_table("table.wpk", TABLE[:3000], group_rows=1000)


CALLS = [
    (lambda **own: warppack.compress(X, **own), X.nbytes),
    (lambda **own: warppack.decompress(warppack.compress(X), **own), X.nbytes),
    (lambda **own: warppack.decompress_many([warppack.compress(X)] * 2, **own), 2 * X.nbytes),
    (lambda **own: warppack.save("new.wpk", {"x": X, "y": b"four"}, **own), X.nbytes + 4),
    (lambda **own: warppack.load("arrays.wpk", iter("y"), **own), 2000),
    (lambda **own: list(warppack.load_each("arrays.wpk", **own)), 6000),
    (lambda **own: warppack.write_table("new.wpk", TABLE, **own), len(X)),
    (lambda **own: list(warppack.scan("table.wpk", **own)), 3000),
    (lambda **own: pa.table(warppack.scan("table.wpk", **own)), 3000),
]


@pytest.mark.parametrize(("call", "total"), CALLS)
def test_progress_rises_to_the_total_in_a_function_or_a_bar(call, total, capsys):
    heard = []
    call(progress=lambda *own: heard.append(own))
    assert heard == sorted(set(heard))
    assert heard[-1] == (total, total)
    call(progress=True)
    assert "100%" in capsys.readouterr().err
    with pytest.raises(warppack.UsageError, match="progress"):
        call(progress="yes")


def test_the_calls_for_checkpoints_tell_their_progress():
    torch = pytest.importorskip("torch")
    from warppack.torch import load_model, load_state_dict, save_state_dict

    model, heard = torch.nn.Linear(9, 10), []
    note = {"progress": lambda *own: heard.append(own)}
    save_state_dict("model.wpk", model.state_dict(), max_shard_bytes=1, **note)
    load_state_dict("model.wpk", **note)
    load_model("model.wpk", model, **note)
    assert [own for own in heard if own[0] == own[1]] == [(400, 400), (400, 400), (800, 800)]


def save_for_hours(**options):
    warppack.save(
        "arrays.wpk",
        dict.fromkeys(map(str, range(1000)), np.tile(X, 64)),
        pipeline="small",
        **options,
    )


@pytest.mark.parametrize("append", [False, True])
def test_a_function_that_raises_stops_the_call_and_leaves_the_file(append):
    before = Path("arrays.wpk").read_bytes()

    def stop_midway(done, total):
        if done:
            raise ZeroDivisionError(done < total)

    with pytest.raises(ZeroDivisionError, match="True"):
        save_for_hours(progress=stop_midway, append=append)
    assert Path("arrays.wpk").read_bytes() == before


def write_table_for_ever():
    batches = iter(lambda: TABLE.to_batches()[0], None)
    warppack.write_table(
        "new.wpk", pa.RecordBatchReader.from_batches(TABLE.schema, batches), preset="small"
    )


@pytest.mark.parametrize("call", [save_for_hours, write_table_for_ever])
def test_ctrl_c_stops_a_call_that_would_not_end(call):
    # It comes again, since Python drops an exception that meets it in a finalizer.
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.5, 5)
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    assert sorted(own.name for own in Path().iterdir()) == ["arrays.wpk", "table.wpk"]
