"""Choosing which of a model's weights to compress, so that it never takes more memory."""

import torch
from torch import nn

from warppack.torch._overlaps import overlapping
from warppack.torch._weights import frames
from warppack.torch._weights.coding import flat_coding
from warppack.torch._weights.hooks import guard_loading, set_hooks
from warppack.torch._weights.parameters import MIN_BYTES, SLAB_BYTES, Weight
from warppack.torch._weights.short_ways import set_class

# Temporaries of this size are not counted. PyTorch's allocator takes twice as much at a time.
NEGLIGIBLE_BYTES = 1 << 20
SAMPLE_RUNS, SAMPLE_RUN_LENGTH = 64, 4096


def weights_of(model: nn.Module, min_bytes: int) -> list[Weight]:
    """Those that can be compressed. One that shares memory with another tensor must go on so."""
    found: dict[int, Weight] = {}
    for module in model.modules():
        for name, own in module._parameters.items():
            if own is not None:
                found.setdefault(id(own), Weight(own)).owners.append((module, name))
    tensors = (*model.parameters(), *model.buffers())
    plain = [own for own in tensors if type(own) in (nn.Parameter, torch.Tensor)]
    shared = {
        id(tensor)
        for device in {own.device for own in plain}
        for group in overlapping({str(id(own)): own for own in plain if own.device == device})
        for tensor in group.values()
    }
    return [
        own for key, own in found.items() if key not in shared and own.can_be_compressed(min_bytes)
    ]


def note_groups(model: nn.Module, weights: list[Weight]) -> None:
    """On their fused path, PyTorch's transformers give all weights of a layer to one operator."""
    by_id = {id(own.parameter): own for own in weights}
    for module in model.modules():
        if isinstance(module, nn.TransformerEncoderLayer | nn.MultiheadAttention):
            group = [by_id[id(own)] for own in module.parameters() if id(own) in by_id]
            for own in group:
                size = sum(member.parameter.nbytes for member in group)
                own.group_bytes = max(own.group_bytes, size)


def by_device(weights: list[Weight]) -> list[list[Weight]]:
    devices = {own.parameter.device for own in weights}
    return [[own for own in weights if own.parameter.device == device] for device in devices]


def saved_bytes(weights: list[Weight]) -> int:
    return int(sum(own.parameter.nbytes - own.nbytes for own in weights))


def temporary_bytes(weight: Weight) -> int:
    """What its layer decodes at once."""
    coding = weight.coding
    if coding is None or weight.is_only_looked_up():
        return 0
    size = weight.group_bytes or min(coding.nbytes, coding.slab_bytes or coding.nbytes)
    return size if size > NEGLIGIBLE_BYTES else 0


def fit_slabs(weights: list[Weight]) -> None:
    """A slab takes at most half of what compressing saves."""
    size = min(max(saved_bytes(weights) // 2, NEGLIGIBLE_BYTES), SLAB_BYTES)
    for own in weights:
        if own.coding and own.coding.slab_bytes:
            own.parameter.coding = own.coding.with_slabs_of(size).text


def estimated_share(values: torch.Tensor) -> float:
    """Of their size that a flat frame takes."""
    runs = values.detach().view(-1).tensor_split(SAMPLE_RUNS)
    sample = torch.cat([own[:SAMPLE_RUN_LENGTH] for own in runs])
    return float(
        frames.encode(sample, flat_coding(sample, is_looked_up=False)).nbytes / sample.nbytes
    )


def too_large_to_try(weights: list[Weight], *, fused: bool) -> Weight | None:
    """One that would be made plain again. Finding out would take up to three times its size."""
    whole = (own for own in weights if not own.codings(fused=fused)[0].slab_bytes)
    decoded = [own for own in whole if not own.is_only_looked_up()]
    largest = max(decoded, key=lambda own: own.parameter.nbytes, default=None)
    if largest is None or largest.coding or largest.parameter.nbytes <= NEGLIGIBLE_BYTES:
        return None
    others = (own for own in weights if own is not largest and not own.is_only_looked_up())
    next_temporary = max((own.parameter.nbytes for own in others), default=0)
    frame_bytes = estimated_share(largest.parameter) * largest.parameter.nbytes
    return largest if next_temporary < 0.9 * frame_bytes else None


def not_worth_compressing(weights: list[Weight]) -> list[Weight]:
    """Those with the largest temporaries, as many as leaves the peak of memory lowest."""
    ranked = sorted(filter(temporary_bytes, weights), key=temporary_bytes, reverse=True)
    temporaries = [*map(temporary_bytes, ranked), 0]
    count = min(range(len(temporaries)), key=lambda n: saved_bytes(ranked[:n]) + temporaries[n])
    return ranked[:count]


class CompressedWeights:
    """A handle on the parameters that `compress_weights` covers.

    It includes the large parameters that stayed uncompressed. The model does not depend on the
    handle, and calling `compress_weights` again returns a new one.
    """

    def __init__(self, model: nn.Module, weights: list[Weight]) -> None:
        self._model, self._weights = model, weights

    @property
    def nbytes(self) -> int:
        """The bytes that the parameters use now, plus the most that one layer decodes at once."""
        temporaries = (max(map(temporary_bytes, own)) for own in by_device(self._weights))
        return sum(own.nbytes for own in self._weights) + sum(temporaries)

    @property
    def uncompressed_nbytes(self) -> int:
        """The bytes that the same parameters would use uncompressed."""
        return int(sum(own.parameter.nbytes for own in self._weights))

    def verify(self) -> None:
        """Checks every compressed weight. On a GPU, running the model does not report corruption.

        Raises:
            DataError: A weight is corrupt.
        """
        for own in self._weights:
            if own.coding:
                frames.verify(own.parameter.frame, own.coding)

    def restore(self) -> None:
        """Turns the parameters back into ordinary tensors.

        Raises:
            DataError: A weight is corrupt. No parameter has changed.
        """
        self.verify()
        for own in self._weights:
            own.restore()
        self._adapt_modules(fused=False)

    def _adapt_modules(self, *, fused: bool) -> None:
        for own in self._weights:
            for module, _ in own.owners:
                set_hooks(module)
                set_class(module, fused=fused)
        guard_loading(self._model)


def compress_weights(
    model: nn.Module,
    *,
    fused: bool = False,
    device: object = None,
    min_bytes: int = MIN_BYTES,
) -> CompressedWeights:
    """Compresses a model's large parameters in place, so that it runs in less memory.

    Compression is lossless. Each parameter stays the same object, with its ties, hooks and
    `requires_grad`, and is decompressed whenever an operator uses it. A parameter stays
    uncompressed if that takes less memory. Calling the function again keeps the weights that are
    already compressed as requested. It needs PyTorch 2.9 or later.

    Args:
        model: The model to change.
        fused: Whether linear layers multiply straight from their compressed weights. That is faster
            for small batches on a GPU, but sums in another order. By default the model's results
            keep the same bits.
        device: A device to move the model to, one weight at a time. Only the compressed model has
            to fit there.
        min_bytes: The size in bytes below which a parameter stays uncompressed.

    Returns:
        A handle that reports the sizes, and can verify or restore the weights.
    """
    target = None if device is None else torch.empty(0, device=device).device
    weights = weights_of(model, min_bytes)
    note_groups(model, weights)
    held = CompressedWeights(model, weights)
    were_plain = [own for own in weights if not own.coding]
    try:
        skipped = too_large_to_try(weights, fused=fused)
        # What the smaller ones save makes room for coding the largest.
        for own in sorted(weights, key=lambda own: own.parameter.nbytes):
            if own is not skipped:
                own.compress(fused=fused, device=target)
        if target is not None:
            held._adapt_modules(fused=fused)
            model.to(target)
        for neighbours in by_device(weights):
            fit_slabs(neighbours)
            for own in not_worth_compressing(neighbours):
                own.restore()
    except BaseException:
        for own in were_plain:
            own.restore()
        raise
    finally:
        held._adapt_modules(fused=fused)
    return held
