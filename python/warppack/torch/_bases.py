"""The `base=` of the calls for checkpoints."""

import os
from collections.abc import Mapping
from typing import Any

import torch

from warppack._bases import Bases, holds_its_values
from warppack.torch._describing import Description, is_lazy
from warppack.torch._overlaps import Tensors, overlapping
from warppack.torch._tensors import identity


def is_path(base: object) -> bool:
    """Of one file or folder, or of a chain."""
    chain = base if isinstance(base, list | tuple) else [base]
    return all(isinstance(own, str | bytes | os.PathLike) for own in chain)


def bases_of(base: Any) -> Bases:  # noqa: ANN401
    """State gives its tensors the names that `save` would."""
    if base is None or is_path(base) or is_lazy(base):
        return Bases(base)
    state = base.state_dict() if isinstance(base, torch.nn.Module) else base
    return Bases(Description(state).tensors)


def bases_for_filling(
    bases: Bases, sources: Mapping[str, str], targets: Tensors, shared: set[str]
) -> dict[str, torch.Tensor]:
    """By their stored names, the bases of `targets`, such that filling one spoils no other's.

    `sources` gives the targets' stored names, and `shared` those whose targets share memory. A base
    may go by either name. Only one that is exactly its own target may be changed in place.
    """
    found, apart = {}, {}
    for name, target in targets.items():
        source = sources[name]
        base = bases.arrays.get(source if source in bases.arrays else name)
        if source in found or not isinstance(base, torch.Tensor):
            continue
        found[source] = base if holds_its_values(bases.arrays) else base.clone()
        if source in shared or identity(base) != identity(target):
            apart[source] = found[source]
    for device in {own.device for own in apart.values()}:
        here = {f"target {name}": own for name, own in targets.items() if own.device == device}
        here |= {f"base {name}": own for name, own in apart.items() if own.device == device}
        for group in overlapping(here):
            if any(key.startswith("target ") for key in group):
                at_risk = (key.removeprefix("base ") for key in group if key.startswith("base "))
                found |= {source: found[source].clone() for source in at_risk}
    return found
