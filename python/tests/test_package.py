"""What the installed package holds. These tests need none of its extras."""

import ctypes
import importlib.metadata
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import warppack

PACKAGE = Path(warppack.__file__).parent


def binaries():
    files = (path for path in PACKAGE.rglob("*") if path.is_file())
    return {path: contents for path in files if (contents := path.read_bytes())[:4] == b"\x7fELF"}


def test_one_library_holds_the_kernels_and_all_others_link_to_it():
    found = binaries()
    (library,) = (path for path in found if path.name.startswith("libwarppack.so"))
    has_cuda = "built without CUDA" not in (warppack.why_no_gpu() or "")
    with_kernels = [path for path, contents in found.items() if b".nv_fatbin\0" in contents]
    assert with_kernels == ([library] if has_cuda else [])
    for pattern in ("_core.*so", "bin/warppack", "hdf5_plugin/*.so"):
        (user,) = PACKAGE.glob(pattern)
        assert library.name.encode() in found[user]


def test_the_library_keeps_what_it_links_to_itself():
    (path,) = PACKAGE.glob("lib/libwarppack.so*")
    assert not hasattr(ctypes.CDLL(path), "cudaMalloc")


def test_the_plugin_loads_in_a_process_without_the_package():
    (plugin,) = PACKAGE.glob("hdf5_plugin/*.so")
    script = f"import ctypes; ctypes.CDLL({str(plugin)!r}).H5PLget_plugin_info"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_program_restores_what_the_package_saved(field, tmp_path):
    warppack.save(tmp_path / "a.wpk", {"a": field})
    command = [sys.executable, "-m", "warppack", "decompress", "a.wpk", "-o", "a.npy"]
    subprocess.run(command, cwd=tmp_path, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), field, strict=True)


def test_the_librarys_errors_keep_their_kind(field):
    with pytest.raises(warppack.DataError):
        warppack.decompress(bytes(warppack.compress(field))[:-1])
    with pytest.raises(warppack.UsageError):
        warppack.compress(field, pipeline="no_such_codec")


@pytest.mark.parametrize(
    ("extra", "package"),
    [
        ("torch", "torch"),
        ("zarr", "zarr"),
        ("hdf5", "h5py"),
        ("arrow", "pyarrow"),
        ("transformers", "transformers"),
    ],
)
def test_an_extra_brings_its_package(extra, package):
    named = [line for line in importlib.metadata.requires("warppack") if line.startswith(package)]
    assert named
    assert all(f'extra == "{extra}"' in line for line in named)
