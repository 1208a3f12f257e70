"""Reading a checkpoint, into new tensors."""

from collections import OrderedDict
from collections.abc import Collection
from typing import Any

import torch

from warppack._array_file import ArrayFile
from warppack._checkpoints import Checkpoint
from warppack._frame import PathLike
from warppack._progress import Progress, watching
from warppack._views import HOST, device_number
from warppack.errors import DeviceError
from warppack.torch._bases import bases_of
from warppack.torch._describing import ALWAYS_CPU
from warppack.torch._overlaps import Tensors
from warppack.torch._pickled import load_pickled
from warppack.torch._rebuilding import Unread, following_description, rebuilt
from warppack.torch._tensors import TORCH


def load(
    path: PathLike, *, device: object = None, base: object = None, progress: Progress = None
) -> Any:  # noqa: ANN401
    """Loads a checkpoint, like `torch.load(weights_only=True)`. No code from the file runs.

    Args:
        path: A checkpoint that `save` or `save_state_dict` wrote, or a `.safetensors`, PyTorch or
            GGUF file that the CLI compressed.
        device: Where to decompress the tensors. By default, each tensor that `save` stored returns
            to the device that it was saved from. Generator states and optimizers' step counts that
            were on the CPU always stay there.
        base: The base that the checkpoint was saved with, if any: a state, a module, a path, or the
            paths of a chain from oldest to newest.
        progress: `True` to show a tqdm bar, or a function `(done, total)` that receives counts of
            uncompressed bytes.

    Returns:
        The state as it was saved. Tied names share one tensor.

    Raises:
        DataError: The checkpoint is corrupt, or was saved with another base.
        DeviceError: `device` is not given, and a tensor was saved from a GPU that is absent.
    """
    head = ArrayFile(path, HOST, bases=bases_of(base))
    if not head.is_pickled:
        return read_state(Checkpoint(head), device, progress)
    with watching(progress, lambda: sum(own.size for own in head.records)):
        return load_pickled(head, device)


def read_state(checkpoint: Checkpoint, device: object, progress: Progress) -> Any:  # noqa: ANN401
    stored = checkpoint.stored()  # A lost shard shows before any is decoded.
    wanted = names_by_device(checkpoint, None if device is None else device_number(device))
    tensors: dict[str, torch.Tensor] = {}
    with watching(progress, lambda: sum(own.size for own in stored.values())):
        for number, names in wanted.items():
            tensors |= by_stored_name(checkpoint, decoded(checkpoint, names, number))
    return state_of(checkpoint, tensors)


def load_state_dict(
    path: PathLike, *, device: object = "cpu", base: object = None, progress: Progress = None
) -> Any:  # noqa: ANN401
    """Loads a checkpoint, by default to the CPU.

    It differs from `load` in one other way. For a `torch.save` file that the CLI compressed, it
    returns only the tensors, by name, and it also reads pickled modules and TorchScript.

    Args:
        path: Any file that `load` reads.
        device: Where to decompress the tensors.
        base: The base that the checkpoint was saved with, if any: a state, a module, a path, or the
            paths of a chain from oldest to newest.
        progress: `True` to show a tqdm bar, or a function `(done, total)` that receives counts of
            uncompressed bytes.

    Returns:
        The state dict. Tied names share one tensor.
    """
    return read_state(Checkpoint(ArrayFile(path, HOST, bases=bases_of(base))), device, progress)


def names_by_device(checkpoint: Checkpoint, device: int | None) -> dict[int, list[str]]:
    """Where each stored tensor is to be decoded, and the names that it has."""
    with following_description(checkpoint.path):
        listed = checkpoint.manifest.get("devices", {}).items()
        origins = {checkpoint.names[name]: origin for origin, names in listed for name in names}
        numbers = {own: device_number(own) for own, _ in listed if own != ALWAYS_CPU}
    last = max(numbers.values(), default=HOST)
    if device is None and last != HOST and last >= torch.cuda.device_count():
        raise DeviceError(
            f"{checkpoint.path}: it was saved from cuda:{last}, which is not here; "
            'give device="cpu", or a GPU that is'
        )
    found: dict[int, list[str]] = {}
    for name, stored in checkpoint.names.items():
        origin = origins.get(stored)
        number = numbers.get(origin, HOST) if device is None or origin == ALWAYS_CPU else device
        found.setdefault(number, []).append(name)
    return found


def by_stored_name(checkpoint: Checkpoint, tensors: Tensors) -> dict[str, torch.Tensor]:
    return {checkpoint.names[name]: tensor for name, tensor in tensors.items()}


def state_of(checkpoint: Checkpoint, tensors: dict[str, torch.Tensor]) -> Any:  # noqa: ANN401
    """What was saved, with an `Unread` for each tensor that is not given by its stored name."""
    if "state" in checkpoint.manifest:
        with following_description(checkpoint.path):
            return rebuilt(checkpoint.manifest["state"], tensors, checkpoint.names)
    flat = {
        name: tensors[stored] if stored in tensors else Unread([name], is_dense_tensor=True)
        for name, stored in checkpoint.names.items()
    }
    return with_metadata(checkpoint, flat)


def decoded(checkpoint: Checkpoint, names: Collection[str], device: int) -> dict[str, torch.Tensor]:
    sources = {checkpoint.names[name] for name in names}
    tensors: dict[str, torch.Tensor] = {}
    for file in checkpoint.files(device) if sources else ():
        tensors |= file.read([name for name in file.arrays if name in sources], TORCH)
    return {name: tensors[checkpoint.names[name]] for name in names}


def with_metadata(checkpoint: Checkpoint, tensors: Tensors) -> dict[str, torch.Tensor]:
    state = OrderedDict(tensors)
    if checkpoint.metadata is not None:
        vars(state).update(_metadata=OrderedDict(checkpoint.metadata))
    return state
