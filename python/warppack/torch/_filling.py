"""Reading a checkpoint, into a model's own tensors."""

import copy
from collections.abc import Collection, Hashable, Iterator, Mapping
from typing import Any, TypeAlias

import torch

from warppack._array_file import ArrayFile, Stored, naming
from warppack._checkpoints import Checkpoint
from warppack._frame import PathLike
from warppack._progress import Progress, watching
from warppack._views import HOST, View, device_number
from warppack.errors import UsageError
from warppack.torch._bases import bases_for_filling, bases_of
from warppack.torch._hooks import has_post_hooks, prefixes_with_own_loading
from warppack.torch._loading import by_stored_name, decoded, state_of, with_metadata
from warppack.torch._overlaps import Tensors, assign, in_conflict, overlapping
from warppack.torch._rebuilding import Unread, unread_in
from warppack.torch._tensors import TORCH, grouped, identity
from warppack.torch._weights.hooks import refuse_partial_load

# By their stored name, the tensors of a model that are to get it.
Targets: TypeAlias = dict[str, dict[str, torch.Tensor]]


def state_dict_in(state: Any, key: object, path: PathLike) -> dict[Any, Any]:  # noqa: ANN401
    for step in () if key is None else key if isinstance(key, tuple) else (key,):
        try:
            state = state[step]
        except (LookupError, TypeError):
            keys = f"; there are {list(state)!s:.300}" if isinstance(state, dict) else ""
            raise UsageError(f"{path}: it has no key {step!r}{keys}") from None
    if not isinstance(state, dict):
        raise UsageError(f"{path}: that is no state dict; choose the part that is, with key=")
    return state


def model_part(
    whole: Checkpoint, key: object, wanted: Mapping[str, Any]
) -> tuple[Checkpoint, dict[str, Any]]:
    """The state dict at `key`: its tensors as a flat checkpoint, and its other values decoded."""

    def part_with(names: Collection[str]) -> dict[Any, Any]:
        tensors = by_stored_name(whole, decoded(whole, names, HOST))
        return state_dict_in(state_of(whole, tensors), key, whole.path)

    outline = part_with([])
    inner = [name for name, own in outline.items() if isinstance(own, dict)]
    if inner and wanted.keys().isdisjoint(outline):
        raise UsageError(f"{whole.path}: its state is nested; give key=, one of {inner!s:.300}")
    flat = copy.copy(whole)
    flat.names, flat.metadata, others = {}, getattr(outline, "_metadata", None), []
    for name, own in outline.items():
        if not isinstance(name, str):
            raise UsageError(f"{whole.path}: a state dict's keys are str, not {name!r}")
        if is_extra_state(name, wanted):
            others.append(name)
        elif isinstance(own, Unread) and own.is_dense_tensor:
            flat.names[name] = whole.names[own.names[0]]
        elif name in wanted:
            raise UsageError(f'the checkpoint has no dense tensor as "{name}"; use load_state_dict')
        else:
            others.append(name)
    needed = unread_in([flat.metadata, *(outline[name] for name in others)])
    values = part_with(needed) if needed else outline
    flat.metadata = getattr(values, "_metadata", None)
    return flat, {name: values[name] for name in others}


def is_extra_state(name: str, state: Mapping[str, Any]) -> bool:
    """Whether only the module knows how to take it."""
    is_other = name in state and not isinstance(state[name], torch.Tensor)
    return is_other or name.rpartition(".")[2] == "_extra_state"


def load_model(
    path: PathLike,
    model: torch.nn.Module,
    *,
    key: object = None,
    base: object = None,
    strict: bool = True,
    progress: Progress = None,
) -> tuple[list[str], list[str]]:
    """Decompresses a checkpoint straight into a model's own tensors, on their devices.

    The checkpoint is decoded twice: first to check it, and then into the model. A checkpoint that
    is corrupt or does not fit therefore leaves the model unchanged. The extra memory is the size of
    the largest tensor. Load hooks run, and receive their state as a copy in host memory.

    Args:
        path: Any file that `load_state_dict` reads.
        model: The model to load into.
        key: In nested state, the key of the model's state dict, or a tuple of keys that leads to
            it. The other tensors are not read.
        base: The base that the checkpoint was saved with, if any: a state, a module, a path, or the
            paths of a chain from oldest to newest. With `base=model`, the difference is applied in
            place.
        strict: Whether missing or unexpected names are an error. A weight is not missing if it is
            tied to a weight that is present.
        progress: `True` to show a tqdm bar, or a function `(done, total)` that receives counts of
            uncompressed bytes.

    Returns:
        The list of missing names and the list of unexpected names.

    Raises:
        UsageError: Names, shapes or dtypes do not fit, or the checkpoint has different values for
            memory that the model's tensors share.
        DataError: The checkpoint is corrupt, or was saved with another base.
    """
    wanted = model.state_dict()
    bases = bases_of(base)
    checkpoint, others = model_part(Checkpoint(ArrayFile(path, HOST, bases=bases)), key, wanted)
    stored = checkpoint.stored()
    state = {name: own for name, own in wanted.items() if not is_extra_state(name, wanted)}
    # A tensor under two names is loaded once if the checkpoint ties them too.
    ties: dict[Hashable, dict[str, str]] = {}
    for name, source in checkpoint.names.items():
        if name in state:
            ties.setdefault(identity(state[name]), {}).setdefault(source, name)
    missing = [name for name, tensor in state.items() if identity(tensor) not in ties]
    missing += [name for name in wanted if name not in state and name not in others]
    unexpected = [name for name in (*checkpoint.names, *others) if name not in wanted]
    if strict and (missing or unexpected):
        raise UsageError(f"{checkpoint.path}: missing {missing}, unexpected {unexpected}")
    refuse_partial_load(model, checkpoint.names, "", {})

    own = {identity(tensor) for tensor in (*model.parameters(), *model.buffers())}
    by_device: dict[int, dict[str, torch.Tensor]] = {}
    for name in (name for tied in ties.values() for name in tied.values()):
        tensor = state[name]
        with naming(name):
            require_fit(stored[checkpoint.names[name]], tensor)
        if tensor.numel() and identity(tensor) not in own:
            raise UsageError(f'the model gives only a copy of "{name}"; use load_state_dict')
        by_device.setdefault(device_number(tensor.device), {})[name] = tensor

    groups = [group for tensors in by_device.values() for group in overlapping(tensors)]
    shared = {checkpoint.names[name] for group in groups for name in group}
    if bases.is_in_memory:
        loaded = {name: own for tensors in by_device.values() for name, own in tensors.items()}
        bases.arrays = bases_for_filling(bases, checkpoint.names, loaded, shared)
    for group in groups:
        require_agreement(checkpoint, group)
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
    if prefixes or others or has_post_hooks(model):
        # Copying a tensor onto itself costs nothing, and hooks do not take it for missing.
        filled = {name: state[name] for name in checkpoint.names if name in state}
        model.load_state_dict(with_metadata(checkpoint, filled | passed | others), strict=False)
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
