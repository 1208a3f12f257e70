"""Files that open lazily, and indexing them and frames, against NumPy."""

import multiprocessing
import pickle
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import warppack

KEYS = [
    np.s_[3, 10:64],
    np.s_[...],
    np.s_[()],
    np.s_[::7, ::-3, 1::40],
    np.s_[-1, -2, -3],
    np.s_[5:2],
    np.s_[:: 10**30],
    np.s_[None, 2, ..., None],
    np.s_[[19, 0, 0, -2]],
    np.s_[[]],
    np.s_[:, np.array([[1, 69], [3, 3]], "u1"), ::9],
    np.s_[..., np.arange(90) % 7 == 0],
    np.s_[np.int64(2), [5, 1]],
    np.s_[2, ::5, [5, 1]],
    np.s_[:, 2, ..., [5, 1]],
]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def compressed_by_program(array):
    np.save("x.npy", array)
    subprocess.run([sys.executable, "-m", "warppack", "-qf", "x.npy"], check=True)
    return warppack.open("x.npy.wpk")["x"]


@pytest.mark.parametrize("dtype", ["f4", "c16", "U3", "M8[s]"])
def test_indexing_means_what_it_does_in_numpy(field, dtype):
    array = (field * 99).astype(int).astype(dtype)
    warppack.save("run.wpk", {"x": array}, tile=(4, 16, 32))
    frame = warppack.compress(array, tile=(4, 16, 32))
    with warppack.open("run.wpk") as file:
        lazy = file["x"]
        assert (lazy.shape, lazy.dtype, lazy.nbytes, len(lazy)) == (
            array.shape,
            dtype,
            array.nbytes,
            20,
        )
        for key in KEYS:
            assert_same(lazy[key], array[key])
            assert_same(frame[key], np.asarray(array[key], dtype))
        assert_same(np.stack(list(lazy)), array)


def test_indexing_on_a_gpu(field, gpu):
    pytest.importorskip("torch")
    warppack.save("run.wpk", {"x": field}, tile=(4, 16, 32))
    lazy = warppack.open("run.wpk", device=gpu, framework="torch")["x"]
    frame = warppack.compress(lazy[...])
    for key in KEYS:
        for part in (lazy[key], frame[key]):
            assert part.is_cuda
            assert_same(part.cpu().numpy(), np.asarray(field[key]))
    assert_same(np.asarray(lazy), field)


@pytest.mark.parametrize(
    "key", [20, -21, [20], (0, 0, 0, 0), 1.0, True, "a", ([0], [0]), (..., ...), [0.5], [True]]
)
def test_a_bad_index_is_an_index_error(field, key):
    warppack.save("run.wpk", {"x": field})
    for array in (warppack.open("run.wpk")["x"], warppack.compress(field)):
        with pytest.raises(IndexError):
            array[key]


@pytest.mark.parametrize("pad", [0, 7, "edge"])
@pytest.mark.parametrize("dtype", ["i2", "c8"])
def test_windows_cross_frames_and_edges(device, dtype, pad):
    array = np.arange(3000, dtype=dtype) + np.arange(6000, dtype=dtype)[:, None]
    warppack.save("run.wpk", {"x": array}, pipeline="fast")
    origins = [[row, 2990 if row % 3 else -4] for row in range(-80, 6040, 35)]
    lazy = warppack.open("run.wpk", device=device)["x"]
    batch = np.from_dlpack(lazy.gather(origins, (40, 16), pad), device="cpu")
    assert_same(batch, warppack.compress(array, pipeline="fast").gather(origins, (40, 16), pad))


@pytest.mark.parametrize(
    "made",
    [
        np.asfortranarray,
        lambda field: field.astype(">f8"),
        lambda field: np.asfortranarray(field.astype(">c8")),
        lambda field: field.astype("S4"),
    ],
)
def test_what_the_program_made_of_an_npy_file_indexes_as_that_does(field, made):
    array = made(field)
    lazy = compressed_by_program(array)
    assert (lazy.shape, lazy.dtype) == (array.shape, array.dtype)
    for key in KEYS:
        assert_same(lazy[key], array[key])
    assert (lazy.gather([[1, 2, 3]], (2, 3, 4)) == array[1:3, 2:5, 3:7]).all()


def test_only_the_touched_tiles_are_read():
    array = np.random.default_rng(0).normal(size=(5, 1500, 1500)).astype("f4")
    warppack.save("run.wpk", {"x": array, "other": array[0]})
    tile = 4 * np.prod(warppack.compress(array[:3]).tile)

    def read_so_far():
        return int(Path("/proc/self/io").read_text().split()[1])

    with warppack.open("run.wpk") as file:
        assert file.bytes_read < 2000
        file["x"][:, 0, 0]  # The indexes are checked once.
        for key, tiles in [
            (np.s_[3, 100, 7], 1),
            (np.s_[::4, ::1499, 9], 4),
            (np.s_[1, [0, 1499], :9], 2),
        ]:
            before = file.bytes_read, read_so_far()
            part = file["x"][key]
            assert tile / 4 < file.bytes_read - before[0] <= tiles * tile
            assert read_so_far() - before[1] <= tiles * tile
            assert_same(part, array[key])


def test_a_step_neither_decodes_nor_keeps_the_span():
    frame = warppack.compress(np.zeros((1001, 4096), "u1"), tile=(1, 4096))
    tracemalloc.start()
    picked = frame[::500]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * picked.nbytes


def test_a_file_is_a_mapping_that_closes(field):
    warppack.save("run.wpk", {"x": field, "none": field[:0], "one": np.float32(3)})
    descriptors = len(list(Path("/proc/self/fd").iterdir()))
    with warppack.open("run.wpk") as file:
        warppack.save("run.wpk", {"new": field})
        assert (list(file), "x" in file, file.get("y"), file.metadata) == (
            ["x", "none", "one"],
            True,
            None,
            {},
        )
        assert (file["one"][()], file["none"][:, 3].shape) == (3, (0, 90))
        lazy = file["x"]
        assert_same(np.asarray(lazy, "f8"), field.astype("f8"))
        with pytest.raises(TypeError):
            lazy[0] = 1
        with pytest.raises(TypeError):
            np.where(lazy != 0, 1, 2)
    assert len(list(Path("/proc/self/fd").iterdir())) == descriptors
    with pytest.raises(warppack.UsageError, match="closed"):
        lazy[0]


def test_an_array_pickles_as_its_path(field, monkeypatch):
    warppack.save("run.wpk", {"x": field})
    pickled = pickle.dumps(warppack.open("run.wpk")["x"])
    path = Path("run.wpk").absolute()
    monkeypatch.chdir("/")
    assert len(pickled) < 500
    warppack.save(path, {"y": field}, append=True)
    assert_same(pickle.loads(pickled)[3], field[3])
    field[-1, -1, -1] += 1
    warppack.save(path, {"x": field})
    with pytest.raises(warppack.DataError, match="has changed"):
        pickle.loads(pickled)


def test_dask_takes_an_array(field):
    dask_array = pytest.importorskip("dask.array")
    names = set()
    for values in (field, field + 1):
        warppack.save("run.wpk", {"x": values})
        array = dask_array.from_array(warppack.open("run.wpk")["x"], chunks=(7, 40, -1))
        assert_same(array[::2, 5:].compute(), values[::2, 5:])
        names.add(array.name)
    assert len(names) == 2


@pytest.mark.filterwarnings("ignore:.*fork", "ignore:.*worker processes")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_data_loaders_workers_share_an_array(start):
    torch = pytest.importorskip("torch")
    array = np.arange(9_000_000, dtype="f4").reshape(90, -1)
    warppack.save("run.wpk", {"x": array}, pipeline="fast")
    lazy = warppack.open("run.wpk")["x"]
    assert_same(lazy[[0, 89]], array[[0, 89]])  # The pool's threads are there before the fork.
    context = multiprocessing.get_context(start)
    loader = torch.utils.data.DataLoader(
        lazy, 50, num_workers=2, multiprocessing_context=context, timeout=120
    )
    assert_same(torch.cat(list(loader)).numpy(), array)


def test_a_checkpoint_opens_with_its_ties_and_shards():
    torch = pytest.importorskip("torch")
    from warppack.torch import save_state_dict

    first, second = torch.randn(50, 60), torch.randn(50, 60)
    save_state_dict("model.wpk", {"a": first, "b": second, "c": first}, max_shard_bytes=1)
    with warppack.open("model.wpk", framework="torch") as file:
        assert torch.equal(file["c"][torch.tensor([4, 2])], first[[4, 2]])
        assert torch.equal(file["b"][7], second[7])
    for path in Path().iterdir():
        with pytest.raises(warppack.UsageError, match="checkpoint"):
            warppack.save(path, {"c": second}, append=True)
