"""The program, against the libraries whose files it meets."""

import bz2
import gzip
import io
import itertools
import json
import lzma
import pickle
import subprocess
import tarfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import safetensors.numpy

import warppack

VALUES = np.random.default_rng(0).normal(size=(40, 50)).astype("f4")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line, status=0, given=None):
    program = Path(warppack.__file__).with_name("bin") / "warppack"
    command = [program, *line.split(), "--device", "cpu"]
    done = subprocess.run(command, input=given, capture_output=True, check=False)
    assert done.returncode == status, done.stderr
    return done.stderr.decode()


def zero(path, begin, count):
    with Path(path).open("r+b") as file:
        file.seek(begin)
        file.write(bytes(count))


def listing():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize(
    "dtype", ["f2", "f4", "i1", "u8", "?", "c8", "c16", "M8[ms]", "m8[10s]", "S1", "S9", "U1", "U9"]
)
def test_an_output_named_npy_is_one(dtype):
    x = (VALUES * 9).astype("i1").astype(dtype)
    warppack.save("a.wpk", {"x": x})
    run("decompress a.wpk -o a.npy")
    np.testing.assert_array_equal(np.load("a.npy"), x, strict=True)


@pytest.mark.parametrize(
    "x",
    [VALUES, np.asfortranarray(VALUES), VALUES.astype(">f8"), VALUES[0], VALUES[0, 0], VALUES[:0]],
)
def test_an_npy_file_comes_back_whole_or_by_name(x):
    np.save("x.npy", x)
    run("compress x.npy")
    run("decompress x.npy.wpk -o whole.npy")
    run("decompress x.npy.wpk --name x -o named.npy")
    assert Path("whole.npy").read_bytes() == Path("x.npy").read_bytes()
    np.testing.assert_array_equal(np.load("named.npy"), x, strict=True)


def test_formats_convert_into_each_other():
    tensors = {"b": VALUES, "é": np.arange(3, dtype="u1"), "c": VALUES.astype("c8")}
    warppack.save("a.wpk", tensors)
    run("decompress a.wpk -o m.safetensors")
    np.testing.assert_equal(safetensors.numpy.load_file("m.safetensors"), tensors)
    run("compress m.safetensors")
    run("decompress m.safetensors.wpk --name b --region 3:9,5 -o part.npy")
    np.testing.assert_array_equal(np.load("part.npy"), VALUES[3:9, 5:6], strict=True)
    run("compress part.npy")
    run("decompress part.npy.wpk -o part.safetensors")
    np.testing.assert_equal(
        safetensors.numpy.load_file("part.safetensors"), {"part": VALUES[3:9, 5:6]}
    )


def test_an_output_that_cannot_be_what_its_name_says_is_refused():
    warppack.save("a.wpk", {"x": VALUES.astype(ml_dtypes.bfloat16), "t": np.zeros(3, "M8[s]")})
    np.save("r.npy", np.zeros(3, [("a", "u1"), ("b", "f4")]))
    run("compress r.npy")
    before = listing()
    for line, message in {
        "decompress a.wpk -o o.npy": "pick one with --name",
        "decompress a.wpk --name x -o o.NPY": "bf16",
        "decompress a.wpk -o o.safetensors": "datetime64",
        "decompress a.wpk -o o.lz4": "compress --format lz4",
        "decompress r.npy.wpk -o o.safetensors": "only its source's header",
        "compress r.npy -o o.npy": "not .npy",
        "compress r.npy --format wpk -o o.lz4": "not .lz4",
    }.items():
        assert message in run(line, 2)
    assert "pipe" in run("decompress - -o o.npy", 2, Path("a.wpk").read_bytes())
    assert listing() == before


def test_an_output_named_lz4_is_one():
    VALUES.tofile("a")
    run("compress a -o b.lz4")
    assert pa.input_stream("b.lz4").read() == VALUES.tobytes()
    run("compress b.lz4")
    run("decompress b.lz4.wpk -o c.lz4")
    assert Path("c.lz4").read_bytes() == Path("b.lz4").read_bytes()


def containers():
    raw, table = VALUES.tobytes(), pa.table({"x": VALUES[0]})

    def made_by(write):
        write(file := io.BytesIO())
        return file.getvalue()

    def arrow(opener):
        def write(file):
            with opener(file, table.schema) as writer:
                writer.write(table)

        return made_by(write)

    return [
        ("zip", made_by(lambda file: np.savez(file, x=VALUES))),
        ("Parquet", made_by(lambda file: pq.write_table(table, file))),
        ("Arrow", arrow(pa.ipc.new_file)),
        ("Arrow", arrow(pa.ipc.new_stream)),
        ("gzip", gzip.compress(raw)),
        ("bzip2", bz2.compress(raw)),
        ("xz", lzma.compress(raw)),
        ("zstd", pa.compress(raw, "zstd", asbytes=True)),
        ("LZ4", pa.compress(raw, "lz4", asbytes=True)),
        ("tar", tarfile.TarInfo("x").tobuf() + raw),
        ("TIFF", b"II*\0\x08\0\0\0" + raw),
        ("TIFF", b"MM\0+\0\x08\0\0" + raw),
        ("GRIB", b"GRIB\0\0\0\x02" + raw),
        ("warppack", bytes(warppack.compress(VALUES))),
        ("text", made_by(lambda file: np.savetxt(file, VALUES, delimiter=","))),
    ]


def test_a_bound_is_refused_on_a_container():
    for kind, contents in containers():
        Path("c").write_bytes(contents)
        assert kind in run("compress c --abs 1", 2)
        assert kind in run("compress - --abs 1 --dtype f16 -o o", 2, contents)
    assert listing() == ["c"]


def test_so_is_a_bound_from_a_pipeline_file():
    Path("p.toml").write_text(
        '[[stage]]\ntype = "LorenzoQuant"\ninput_type = "float32"\nerror_bound = 0.1\n'
    )
    np.savez("a.npz", x=VALUES)
    assert "zip" in run("compress a.npz --pipeline p.toml", 2)


@pytest.mark.parametrize(
    "start", [b"GRIB", b"RIFF", b"\x1f\x8b\x08\x3f", b"\xff" * 4 + bytes(8), b"333?" * 2000]
)
def test_floats_that_resemble_a_container_take_a_bound(start):
    Path("a").write_bytes(start + VALUES.tobytes())
    run("compress a --abs 1 --dtype f32")


def test_a_zeroed_first_sector_costs_only_the_first_array():
    warppack.save("a.wpk", {"first": VALUES, "second": -VALUES})
    zero("a.wpk", 0, 512)
    np.testing.assert_equal(warppack.load("a.wpk", ["second"]), {"second": -VALUES})
    for names in (None, ["first"]):
        with pytest.raises(warppack.DataError):
            warppack.load("a.wpk", names)
    assert "signature" not in run("decompress - --name second -o b", 0, Path("a.wpk").read_bytes())
    run("decompress a.wpk --name second -o b.npy")
    assert Path("b").read_bytes() == np.load("b.npy").tobytes() == (-VALUES).tobytes()
    assert "bytes 0 to 8000" in run("decompress a.wpk --salvage", 1)
    assert Path("a").read_bytes() == bytes(8000) + (-VALUES).tobytes()


def test_salvage_keeps_the_byte_order_of_an_array_whose_record_is_lost():
    np.save("x.npy", VALUES.astype(">f4"))
    run("compress x.npy")
    zero("x.npy.wpk", Path("x.npy.wpk").read_bytes().rindex(b"ARRY", 0, 2000), 16)
    run("decompress x.npy.wpk --salvage -o y.npy", 1)
    assert Path("y.npy").read_bytes() == Path("x.npy").read_bytes()


def test_salvage_drops_a_frame_that_is_not_its_records():
    warppack.save("a.wpk", {"a": VALUES, "b": -VALUES}, pipeline="store")
    file = Path("a.wpk").read_bytes()
    first, second = file.index(b"WPKF"), file.rindex(b"WPKF")
    size = int.from_bytes(file[first + 8 : first + 16], "little")
    Path("a.wpk").write_bytes(file[:second] + file[first : first + size] + file[second + size :])
    assert 'bytes 0 to 8000 of "b" are lost' in run("decompress a.wpk --salvage", 1)
    assert Path("a").read_bytes() == VALUES.tobytes() + bytes(8000)


def test_salvage_says_which_bytes_of_an_lz4_file_may_be_wrong():
    sound = pa.compress(VALUES.tobytes(), "lz4", asbytes=True)
    Path("a.lz4").write_bytes(sound + sound[:-2])
    assert "bytes 8000 to 16000 may be wrong" in run("decompress a.lz4 --salvage", 1)


def test_a_table_is_not_loaded_as_no_arrays():
    warppack.write_table("t", pa.table({"x": [1]}))
    for names in (None, ["table"]):
        with pytest.raises(warppack.UsageError, match="use scan"):
            warppack.load("t", names)


@pytest.mark.parametrize("head", ["1", "fingerprints"])
def test_verify_knows_a_checkpoints_own_shards(head):
    for file in (Path(__file__).parent / "golden").glob(f"{head}.*wpk"):
        Path(file.name).write_bytes(file.read_bytes())
    assert "is intact, with its 2 shards" in run(f"verify {head}.wpk")
    (shard,) = Path().glob("*.2-of-2.wpk")
    warppack.save(shard, {"heights": warppack.load(shard)["heights"] + 1})
    is_listed = head == "fingerprints"
    assert ("not the one that was saved" in run(f"verify {head}.wpk", is_listed)) == is_listed


def test_verify_follows_a_checkpoints_shards():
    Path("run").mkdir()
    manifest = {"names": {"a": "a", "b": "b", "tied": "a"}, "shards": ["1.wpk", "2.wpk"]}
    warppack.save("run/m.wpk", {"__state_dict__": json.dumps(manifest).encode()})
    warppack.save("run/1.wpk", {"a": VALUES})
    Path("last").symlink_to("run/m.wpk")
    assert '"2.wpk" is missing' in run("verify last", 1)
    warppack.save("run/2.wpk", {"other": VALUES})
    assert 'tensor "b" is missing' in run("verify last", 1)
    warppack.save("run/2.wpk", {"b": VALUES})
    assert "is intact, with its 2 shards" in run("verify last")
    zero("run/1.wpk", 2000, 16)
    assert '"1.wpk" has 1 error' in run("verify run/m.wpk", 1)


def test_the_head_of_a_sharded_checkpoint_is_not_decompressed():
    manifest = {"names": {"a": "a"}, "shards": ["1.wpk"]}
    warppack.save("m.wpk", {"__state_dict__": json.dumps(manifest).encode()})
    assert "only lists the shards" in run("decompress m.wpk -o raw", 2)
    assert "only lists the shards" in run("decompress - -o raw", 2, Path("m.wpk").read_bytes())
    assert listing() == ["m.wpk"]
    run("decompress m.wpk -o raw --name __state_dict__")
    assert json.loads(Path("raw").read_text()) == manifest


def test_salvage_says_that_arrays_may_have_followed_a_cut():
    warppack.save("a.wpk", {"a": VALUES, "b": VALUES})
    Path("cut").write_bytes(Path("a.wpk").read_bytes()[:4000])
    told = run("decompress cut --salvage -o raw", 1)
    assert f"any arrays that followed the first {VALUES.nbytes} bytes" in told


def test_a_bound_is_refused_on_text_and_on_containers_in_a_pipe():
    orc, h5py = pytest.importorskip("pyarrow.orc"), pytest.importorskip("h5py")
    orc.write_table(pa.table({"a": VALUES.ravel()}), "an ORC")
    with h5py.File("an HDF5", "w", userblock_size=1 << 20) as file:
        file["a"] = VALUES
    cases = [(kind, Path(kind).read_bytes()) for kind in ("an ORC", "an HDF5")]
    lines = "température;débit\n" + "1,5;2\n" * 500
    cases += [("a text", lines.encode(encoding)) for encoding in ("utf-8", "cp1252")]
    for protocol, held in itertools.product(range(2, 6), (VALUES, {"a": VALUES}, [VALUES])):
        cases.append(("a pickle", pickle.dumps(held, protocol)))
    for encoding in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"):
        cases.append(("a text", ("\ufeff" + lines).encode(encoding)))
    for kind, contents in cases:
        Path("in").write_bytes(contents)
        for source in ("in", "-"):
            assert kind in run(f"compress {source} --dtype f32 --abs 0.1 -o out", 2, contents)
    Path("in").write_bytes(b"ORC?" + VALUES.tobytes())
    run("compress in --dtype f32 --abs 0.1 -o out")


@pytest.mark.parametrize("name", ["a\udcffb", "\U0001f480\udc80", "\\udcff"])
def test_verify_finds_a_shard_whose_name_is_not_utf8(name):
    manifest = {"names": {"a": "a"}, "shards": [name]}
    warppack.save("m.wpk", {"__state_dict__": json.dumps(manifest).encode()})
    warppack.save(name, {"a": VALUES})
    assert "is intact, with its 1 shard" in run("verify m.wpk")
