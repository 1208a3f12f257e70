"""Reading a state dict, into new tensors or a model's own."""

from collections import OrderedDict
from collections.abc import Collection, Hashable, Iterator, Mapping
from typing import TypeAlias

import torch

from warppack._array_file import ArrayFile, Stored, naming
from warppack._checkpoints import Checkpoint
from warppack._frame import PathLike
from warppack._progress import Progress, watching
from warppack._views import HOST, View, device_number
from warppack.errors import UsageError
from warppack.torch._hooks import has_post_hooks, prefixes_with_own_loading
from warppack.torch._overlaps import Tensors, assign, in_conflict, overlapping
from warppack.torch._tensors import TORCH, grouped, identity

# By their stored name, the tensors of a model that are to get it.
Targets: TypeAlias = dict[str, dict[str, torch.Tensor]]


def load_state_dict(
    path: PathLike, *, device: object = "cpu", progress: Progress = None
) -> dict[str, torch.Tensor]:
    """Decodes a checkpoint on `device`. Tied names get one tensor.

    It also reads what the program made of a .safetensors file.
    """
    checkpoint = Checkpoint(ArrayFile(path, HOST))
    stored = checkpoint.stored()  # A lost shard shows before any is decoded.
    with watching(progress, lambda: sum(own.size for own in stored.values())):
        tensors = decoded(checkpoint, checkpoint.names, device_number(device))
    return with_metadata(checkpoint, tensors)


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


def load_model(
    path: PathLike, model: torch.nn.Module, *, strict: bool = True, progress: Progress = None
) -> tuple[list[str], list[str]]:
    """Decodes a checkpoint into a model's own tensors, wherever each lies, with no second copy.

    Returns the missing and the unexpected names. With `strict` there must be none, except for a
    weight that is tied to one which is there. A checkpoint that is damaged or does not fit changes
    nothing. Load hooks run, and the state that they see passes through host memory.
    """
    checkpoint = Checkpoint(ArrayFile(path, HOST))
    stored = checkpoint.stored()
    state = model.state_dict()
    # A tensor under two names is loaded once if the checkpoint ties them too.
    ties: dict[Hashable, dict[str, str]] = {}
    for name, source in checkpoint.names.items():
        if name in state:
            ties.setdefault(identity(state[name]), {}).setdefault(source, name)
    missing = [name for name, tensor in state.items() if identity(tensor) not in ties]
    unexpected = [name for name in checkpoint.names if name not in state]
    if strict and (missing or unexpected):
        raise UsageError(f"{checkpoint.path}: missing {missing}, unexpected {unexpected}")

    own = {identity(tensor) for tensor in (*model.parameters(), *model.buffers())}
    by_device: dict[int, dict[str, torch.Tensor]] = {}
    for name in (name for tied in ties.values() for name in tied.values()):
        tensor = state[name]
        with naming(name):
            require_fit(stored[checkpoint.names[name]], tensor)
        if tensor.numel() and identity(tensor) not in own:
            raise UsageError(f'the model gives only a copy of "{name}"; use load_state_dict')
        by_device.setdefault(device_number(tensor.device), {})[name] = tensor

    shared: set[str] = set()
    for tensors in by_device.values():
        for group in overlapping(tensors):
            require_agreement(checkpoint, group)
            shared.update(checkpoint.names[name] for name in group)
    prefixes = prefixes_with_own_loading(model)
    needed = {checkpoint.names[name] for tensors in by_device.values() for name in tensors}
    with watching(progress, lambda: 2 * sum(stored[name].size for name in needed)):
        for device, tensors in by_device.items():
            for file, targets in targets_by_file(checkpoint, tensors, device):
                rehearse(file, targets)

        passed = decoded(
            checkpoint, [own for own in checkpoint.names if own.startswith(prefixes)], HOST
        )
        for device, tensors in by_device.items():
            direct = {name: tensor for name, tensor in tensors.items() if name not in passed}
            for file, targets in targets_by_file(checkpoint, direct, device):
                fill(file, targets, shared)
    if prefixes or has_post_hooks(model):
        # Copying a tensor onto itself costs nothing, and hooks do not take it for missing.
        filled = {name: state[name] for name in checkpoint.names if name in state}
        model.load_state_dict(with_metadata(checkpoint, filled | passed), strict=False)
    return missing, unexpected


def require_fit(stored: Stored, tensor: torch.Tensor) -> None:
    shape = stored.shape[::-1] if stored.is_transposed else stored.shape
    if tensor.shape != shape:
        raise UsageError(f"the checkpoint has the shape {shape}, not {tuple(tensor.shape)}")
    sample = TORCH.empty((1,), stored.dtype, HOST).result()
    if sample.dtype != tensor.dtype and not can_convert(sample, tensor.dtype):
        raise UsageError(f"the checkpoint's {sample.dtype} cannot become {tensor.dtype}")


def can_convert(sample: torch.Tensor, dtype: torch.dtype) -> bool:
    if sample.is_complex() and not dtype.is_complex:
        return False
    try:
        sample.to(dtype)
    except RuntimeError:
        return False
    return True


def targets_by_file(
    checkpoint: Checkpoint, tensors: Mapping[str, torch.Tensor], device: int
) -> Iterator[tuple[ArrayFile, Targets]]:
    targets: Targets = {}
    for name, tensor in tensors.items():
        targets.setdefault(checkpoint.names[name], {})[name] = tensor
    for file in checkpoint.files(device):
        yield file, {source: targets[source] for source in file.arrays if source in targets}


def require_agreement(checkpoint: Checkpoint, group: Mapping[str, torch.Tensor]) -> None:
    """Of tensors that share memory in the model."""

    def read() -> Iterator[tuple[str, torch.Tensor]]:
        for file, targets in targets_by_file(checkpoint, group, HOST):
            for source, names in targets.items():
                yield from dict.fromkeys(names, file.read([source], TORCH)[source]).items()

    if names := in_conflict(group, read):
        tied = " and ".join(f'"{name}"' for name in names)
        raise UsageError(
            f"the model ties {tied if names[1:] else 'elements of ' + tied}, "
            f"which differ in {checkpoint.path}; untie them"
        )


def rehearse(file: ArrayFile, targets: Targets) -> None:
    """Finds any damage, with as much memory as the largest tensor takes."""
    sizes = {name: file.arrays[name].size for name in targets}
    for group in grouped(sizes, max(sizes.values(), default=0)):
        require_exact_integers(file.read(group, TORCH), targets)


def require_exact_integers(stored: Tensors, targets: Targets) -> None:
    for source, values in stored.items():
        for name, tensor in targets[source].items():
            dtype = tensor.dtype
            if dtype == values.dtype or dtype.is_floating_point or dtype.is_complex:
                continue
            if not torch.equal(values.to(dtype).double(), values.double()):
                raise UsageError(f'"{name}": the checkpoint has values that {dtype} cannot hold')


def fill(file: ArrayFile, targets: Targets, shared: set[str]) -> None:
    """Decoders run at once and work in their output, so none writes into `shared` memory."""
    direct: dict[str, View] = {}
    for name, tensors in targets.items():
        stored, (first, *others) = file.arrays[name], tensors.values()
        is_plain = not (others or name in shared or stored.is_transposed) and first.is_contiguous()
        if is_plain and (view := TORCH.view(first)).is_original and view.dtype == stored.dtype:
            direct[name] = view
            torch.autograd.graph.increment_version(first)
            continue
        values = file.read([name], TORCH)[name]
        for tensor in (first, *others):
            assign(tensor, values)
    file.read_into(direct)
