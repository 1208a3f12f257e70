import json
import struct
import tarfile
from pathlib import Path

from manual import assert_holds_within_a_thousandth, shell, snippets


def test_the_readmes_commands(temperature):
    entry = {"dtype": "F32", "shape": temperature.shape, "data_offsets": [0, temperature.nbytes]}
    header = json.dumps({"weight": entry}).encode()
    checkpoint = struct.pack("<Q", len(header)) + header + temperature.tobytes()
    Path("model.safetensors").write_bytes(checkpoint)
    Path("logs").mkdir()
    Path("logs/today").write_text("all is well\n" * 1000)
    shell(snippets("README.md", "sh")[1])
    assert Path("restored.safetensors").read_bytes() == checkpoint
    assert_holds_within_a_thousandth("t.f32.wpk", temperature)
    shell("warppack decompress logs.tar.lz4 -o logs.tar")
    with tarfile.open("logs.tar") as archive:
        assert archive.extractfile("logs/today").read() == Path("logs/today").read_bytes()
