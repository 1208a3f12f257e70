"""What format 1's stores hold must open for good. The files in golden/ are never rewritten."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import warppack

GOLDEN = Path(__file__).parent / "golden"
FILL = -999.0
COUNTS = (np.arange(24 * 40).reshape(24, 40) ** 2 // 997).astype("i2")
HEIGHTS = np.where(COUNTS % 50 == 7, FILL, COUNTS / 7).astype("f4")
TWO_FILLS = (FILL, float(np.float32(10 / 7)))


def check(counts, heights):
    assert np.array_equal(counts[...], COUNTS)
    assert 0.04 < np.abs(heights[...] - HEIGHTS.astype(float)).max() <= 0.05
    assert np.array_equal(heights[...] == FILL, HEIGHTS == FILL)


def test_hdf5_opens_and_takes_more(tmp_path):
    h5py = pytest.importorskip("h5py")
    pytest.importorskip("warppack.hdf5")
    with h5py.File(shutil.copy(GOLDEN / "1.h5", tmp_path), "r+", rdcc_nbytes=0) as file:
        check(file["counts"], file["heights"])
        file["heights"][5] = HEIGHTS[5]  # The filter's stored values say how.
        check(file["counts"], file["heights"])


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_zarr_opens(zarr_format):
    zarr = pytest.importorskip("zarr")
    with zarr.storage.ZipStore(GOLDEN / f"1.zarr{zarr_format}.zip", mode="r") as store:
        group = zarr.open_group(store, mode="r")
        check(group["counts"], group["heights"])


def test_a_sharded_checkpoint_opens():
    pytest.importorskip("torch")
    state = pytest.importorskip("warppack.torch").load_state_dict(GOLDEN / "1.wpk")
    assert list(state) == ["counts", "heights", "tied"]
    assert np.array_equal(state["counts"], COUNTS)
    assert np.array_equal(state["heights"], HEIGHTS)
    assert state["tied"] is state["heights"]


@pytest.mark.parametrize("head", ["1.wpk", "fingerprints.wpk"])
def test_a_sharded_checkpoint_opens_as_arrays(head):
    arrays = warppack.load(GOLDEN / head)
    assert list(arrays) == ["__state_dict__", "counts", "heights", "tied"]
    assert np.array_equal(arrays["counts"], COUNTS)
    assert np.array_equal(arrays["tied"], HEIGHTS)


def check_two_fills(stored):
    assert 0.04 < np.abs(stored[...] - HEIGHTS.astype(float)).max() <= 0.05
    for fill in TWO_FILLS:
        assert np.array_equal(stored[...] == fill, fill == HEIGHTS)


def test_hdf5_with_two_fills_opens_and_takes_more(tmp_path):
    h5py = pytest.importorskip("h5py")
    pytest.importorskip("warppack.hdf5")
    with h5py.File(shutil.copy(GOLDEN / "two-fills.h5", tmp_path), "r+", rdcc_nbytes=0) as file:
        check_two_fills(file["heights"])
        file["heights"][...] = HEIGHTS
        check_two_fills(file["heights"])


def test_zarr_with_two_fills_and_with_dates_opens():
    zarr = pytest.importorskip("zarr")
    with zarr.storage.ZipStore(GOLDEN / "two-fills.zarr3.zip", mode="r") as store:
        group = zarr.open_group(store, mode="r")
        check_two_fills(group["heights"])
        assert group["heights"].serializer.fill == TWO_FILLS
        assert np.array_equal(group["dates"][...], COUNTS.astype("M8[h]"))


def test_a_checkpoint_with_metadata_opens():
    pytest.importorskip("torch")
    state = pytest.importorskip("warppack.torch").load_state_dict(GOLDEN / "metadata.wpk")
    assert np.array_equal(state["counts"], COUNTS)
    assert state._metadata == {"": {"version": 2}}


def test_nested_state_opens():
    torch_states = pytest.importorskip("torch_states")
    loaded = pytest.importorskip("warppack.torch").load(GOLDEN / "state.wpk")
    torch_states.assert_identical(loaded, torch_states.golden_state())
    assert loaded["again"] is loaded["model"]
    assert np.array_equal(warppack.load(GOLDEN / "state.wpk")["model.counts"], COUNTS)


@pytest.mark.filterwarnings("ignore:torch.distributed is")
def test_a_distributed_checkpoint_opens():
    torch = pytest.importorskip("torch")
    dcp = pytest.importorskip("torch.distributed.checkpoint")
    reader = pytest.importorskip("warppack.torch.distributed").StorageReader(GOLDEN / "two-ranks")
    state = {"model": {"counts": torch.zeros(24, 40, dtype=torch.int16)}, "step": 0}
    dcp.load(state, storage_reader=reader)
    assert np.array_equal(state["model"]["counts"], COUNTS)
    assert state["step"] == 9


def test_appends_open_without_the_last_which_is_unfinished():
    with warppack.open(GOLDEN / "appended.wpk") as file:
        assert (list(file), file.metadata) == (
            ["counts", "heights"],
            {"step": 2, "place": "Tromsø"},
        )
        check(file["counts"], file["heights"])


def weights_to_pickle(torch):
    counts = torch.from_numpy(np.resize(COUNTS, (16, 512)))
    floats = {"packed": torch.bfloat16, "packed_f16": torch.float16, "f32": torch.float32}
    return {name: (counts + 1).to(own) for name, own in floats.items()} | {"i16": counts}


def test_pickled_compressed_weights_open():
    torch = pytest.importorskip("torch")
    pytest.importorskip("warppack.torch")
    found = torch.load(GOLDEN / "weights.pt", weights_only=True)
    for name, values in weights_to_pickle(torch).items():
        assert found[name].frame.nbytes < values.nbytes
        assert torch.equal(found[name], values)


def test_a_pickled_frame_opens():
    frame = pickle.loads((GOLDEN / "1.pickle").read_bytes())
    check(COUNTS, warppack.decompress(frame))
