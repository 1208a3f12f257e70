"""Reading a state dict, into new tensors or a model's own."""

from collections import OrderedDict
from collections.abc import Hashable, Mapping
from typing import TypeAlias

import torch

from warppack._array_file import ArrayFile, Stored, naming
from warppack._frame import PathLike
from warppack._views import HOST, View, device_number
from warppack.errors import UsageError
from warppack.torch._checkpoints import Checkpoint
from warppack.torch._tensors import TORCH, grouped, have_same_bits, identity

# By their stored name, the tensors of a model that are to get it.
Targets: TypeAlias = dict[str, list[torch.Tensor]]


def read_tensors(checkpoint: Checkpoint, names: set[str], device: int) -> dict[str, torch.Tensor]:
    tensors: dict[str, torch.Tensor] = {}
    for file in checkpoint.files(device):
        tensors |= file.read([name for name in file.arrays if name in names], TORCH)
    return tensors


def load_state_dict(path: PathLike, *, device: object = "cpu") -> dict[str, torch.Tensor]:
    """Decodes a checkpoint on `device`. Tied names get one tensor.

    It also reads what the program made of a .safetensors file.
    """
    checkpoint = Checkpoint(path)
    tensors = read_tensors(checkpoint, set(checkpoint.stored()), device_number(device))
    state = OrderedDict((name, tensors[own]) for name, own in checkpoint.names.items())
    if checkpoint.metadata is not None:
        vars(state).update(_metadata=OrderedDict(checkpoint.metadata))
    return state


def load_model(
    path: PathLike, model: torch.nn.Module, *, strict: bool = True
) -> tuple[list[str], list[str]]:
    """Decodes a checkpoint into a model's own tensors, wherever each lies, with no second copy.

    Returns the missing and the unexpected names. With `strict` there must be none, except for a
    weight that is tied to one which is there. A checkpoint that is damaged or does not fit changes
    nothing.
    """
    checkpoint = Checkpoint(path)
    stored = checkpoint.stored()
    state = model.state_dict()
    ties: dict[Hashable, list[str]] = {}
    for name in checkpoint.names:
        if name in state:
            ties.setdefault(identity(state[name]), []).append(name)
    missing = [name for name, tensor in state.items() if identity(tensor) not in ties]
    unexpected = [name for name in checkpoint.names if name not in state]
    if strict and (missing or unexpected):
        raise UsageError(f"{path}: missing {missing}, unexpected {unexpected}")
    require_no_conversion_by_modules(checkpoint, model)

    own = {identity(tensor) for tensor in (*model.parameters(), *model.buffers())}
    by_device: dict[int, Targets] = {}
    for name, *others in ties.values():
        tensor, source = state[name], checkpoint.names[name]
        with naming(name):
            require_fit(stored[source], tensor)
        if tensor.numel() and identity(tensor) not in own:
            raise UsageError(f'the model gives only a copy of "{name}"; use load_state_dict')
        for other in others:
            require_equal(checkpoint, name, other)
        targets = by_device.setdefault(device_number(tensor.device), {})
        targets.setdefault(source, []).append(tensor)
    for step in (rehearse, fill):
        for device, targets in by_device.items():
            for file in checkpoint.files(device):
                step(file, {name: targets[name] for name in file.arrays if name in targets})
    return missing, unexpected


def require_no_conversion_by_modules(checkpoint: Checkpoint, model: torch.nn.Module) -> None:
    """A module that converts its earlier versions' state does so only in `load_state_dict`."""
    plain_loader = torch.nn.Module._load_from_state_dict
    for name, module in model.named_modules():
        version = (checkpoint.metadata or {}).get(name, {}).get("version")
        is_older = isinstance(version, int) and version < module._version
        if is_older and type(module)._load_from_state_dict is not plain_loader:
            raise UsageError(
                f'the module "{name}" was saved in version {version}, and is now in '
                f"{module._version}; use load_state_dict"
            )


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


def require_equal(checkpoint: Checkpoint, name: str, other: str) -> None:
    """Of two names that the model ties."""
    sources = {checkpoint.names[name], checkpoint.names[other]}
    if len(sources) > 1 and not have_same_bits(*read_tensors(checkpoint, sources, HOST).values()):
        raise UsageError(
            f'the model ties "{name}" and "{other}", which differ in {checkpoint.path}; untie them'
        )


def rehearse(file: ArrayFile, targets: Mapping[str, object]) -> None:
    """Finds any damage, with as much memory as the largest tensor takes."""
    sizes = {name: file.arrays[name].size for name in targets}
    for group in grouped(sizes, max(sizes.values(), default=0)):
        file.read(group, TORCH)


def fill(file: ArrayFile, targets: Targets) -> None:
    direct: dict[str, View] = {}
    for name, (first, *others) in targets.items():
        stored = file.arrays[name]
        is_plain = not others and not stored.is_transposed and first.is_contiguous()
        if is_plain and (view := TORCH.view(first)).is_original and view.dtype == stored.dtype:
            direct[name] = view
            torch.autograd.graph.increment_version(first)
            continue
        values = file.read([name], TORCH)[name]
        for tensor in (first, *others):
            tensor.copy_(values)
    file.read_into(direct)
