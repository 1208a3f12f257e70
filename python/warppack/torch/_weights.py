"""Running a model whose weights stay compressed.

A weight becomes a property of its module. While its layer runs, that gives a part of one shared
buffer. At any other time it decodes a copy, so no code can read another layer's values.
"""

import functools
import itertools
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

import torch
from torch import nn
from torch.utils._pytree import tree_any_only, tree_map_only

from warppack._calls import compress, frame_set
from warppack._frame import Frame
from warppack.errors import UsageError
from warppack.torch._tensors import TORCH

ALIGNMENT = 512  # As PyTorch allocates. Libraries choose their kernels by it.


@dataclass(eq=False)
class Weight:
    frame: Frame
    dtype: torch.dtype
    size: int
    requires_grad: bool

    @property
    def span(self) -> int:
        return -(-self.size // ALIGNMENT) * ALIGNMENT

    def parameter(self, values: torch.Tensor) -> nn.Parameter:
        """Even without gradients, operators choose their kernels by `requires_grad`."""
        return nn.Parameter(values, self.requires_grad)


class Layer:
    """Some weights, and their places in the buffer."""

    def __init__(self, weights: list[Weight], buffer: torch.Tensor) -> None:
        starts = itertools.accumulate((weight.span for weight in weights), initial=0)
        self.tensors = {
            own: own.parameter(buffer[at : at + own.size].view(own.dtype).view(own.frame.shape))
            for own, at in zip(weights, starts, strict=False)
        }
        self._targets = [TORCH.view(tensor) for tensor in self.tensors.values()]
        self._frames = frame_set([weight.frame for weight in weights], self._targets)

    def decode(self, *, waits: bool) -> None:
        self._frames.decompress(self._targets[0].place(), waits)


class Running(threading.local):
    layer: Layer | None = None


def layers_of(module: nn.Module, *, is_listed: bool = False) -> Iterator[nn.Module]:
    """The items of the outermost lists, and outside of those the modules with no children."""
    is_list = isinstance(module, nn.ModuleList | nn.Sequential)
    if (is_listed and not is_list) or next(module.children(), None) is None:
        yield module
        return
    for child in module.children():
        yield from layers_of(child, is_listed=is_list)


def guarded_class(plain: type[nn.Module], weights: dict[str, Weight]) -> type:
    """A subclass for one module. It refuses what would pass over its compressed weights."""
    assign_plainly: Callable[..., None] = plain.__setattr__

    def save(module: nn.Module, state: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        state |= {prefix + name: own.frame.decompress() for name, own in weights.items()}
        plain._save_to_state_dict(module, state, prefix, keep_vars)

    def apply(
        module: nn.Module, change: Callable[..., Any], *rest: object, **named: object
    ) -> object:
        for own in weights.values():
            sample = torch.empty(0, dtype=own.dtype, device=own.frame.device)
            if ((made := change(sample)).dtype, made.device) != (own.dtype, sample.device):
                raise UsageError("restore compressed weights before moving or converting them")
        return plain._apply(module, change, *rest, **named)

    def load(module: nn.Module, state: dict[str, Any], prefix: str, *rest: object) -> None:
        if any(prefix + name in state for name in weights):
            raise UsageError("restore compressed weights before loading others")
        plain._load_from_state_dict(module, state, prefix, *rest)

    def assign(module: nn.Module, name: str, value: object) -> None:
        if name in weights:
            raise UsageError("restore compressed weights before replacing them")
        assign_plainly(module, name, value)

    def reduce(module: nn.Module, protocol: int) -> NoReturn:
        raise UsageError("restore compressed weights before copying or pickling their model")

    methods = {
        "_save_to_state_dict": save,
        "_load_from_state_dict": load,
        "_apply": apply,
        "__setattr__": assign,
        "__reduce_ex__": reduce,
    }
    return type(plain.__name__, (plain,), methods)


class CompressedWeights:
    """What `compress_weights` did to a model."""

    def __init__(self) -> None:
        self._held: dict[nn.Module, dict[str, Weight]] = {}
        self._layers: list[Layer] = []
        self._undo: list[Callable[[], None]] = []
        self._buffer = torch.empty(0, dtype=torch.uint8)
        self._in_use = threading.Lock()
        self._running = Running()
        self._stream: torch.cuda.Stream | None = None

    @property
    def nbytes(self) -> int:
        """Of the frames and the buffer."""
        return sum(own.frame.nbytes for own in self._weights(self._held)) + len(self._buffer)

    @property
    def uncompressed_nbytes(self) -> int:
        return sum(own.size for own in self._weights(self._held))

    def verify(self) -> None:
        """Raises if a frame is damaged. On a GPU, running the model does not wait to find out."""
        with self._in_use:
            for layer in self._layers:
                self._fill_buffer(layer, waits=True)

    def restore(self) -> None:
        """Gives the model plain parameters again, tied as they were."""
        plain = {own: own.parameter(own.frame.decompress()) for own in self._weights(self._held)}
        self.verify()  # No launch may outlast its layer.
        while self._undo:
            self._undo.pop()()
        for module, weights in self._held.items():
            for name, weight in weights.items():
                module._parameters[name] = plain[weight]
        self._held, self._layers, self._buffer = {}, [], self._buffer.new_empty(0)

    def _weights(self, modules: Iterable[nn.Module]) -> list[Weight]:
        owned = (self._held.get(module, {}).values() for module in modules)
        return list(dict.fromkeys(itertools.chain.from_iterable(owned)))

    def _read(self, weight: Weight, _module: nn.Module) -> torch.Tensor:
        layer = self._running.layer
        if layer is not None and weight in layer.tensors:
            return layer.tensors[weight]
        values = weight.frame.decompress()
        return values if torch.is_grad_enabled() else weight.parameter(values)

    def _hold(self, module: nn.Module, name: str, weight: Weight) -> None:
        plain = type(module)
        if module not in self._held:
            module.__class__ = guarded_class(plain, self._held.setdefault(module, {}))
            self._undo.append(lambda: setattr(module, "__class__", plain))
        self._held[module][name] = weight
        setattr(type(module), name, property(functools.partial(self._read, weight)))
        module._parameters[name] = None  # It keeps its place in the order.

    def _arrange(self, modules: Iterable[nn.Module]) -> None:
        groups = {module: own for module in modules if (own := self._weights(module.modules()))}
        if not groups:
            return
        size = max(sum(weight.span for weight in group) for group in groups.values())
        device = next(iter(groups.values()))[0].frame.device
        self._buffer = torch.empty(size, dtype=torch.uint8, device=device)
        for module, group in groups.items():
            self._layers.append(Layer(group, self._buffer))
            self._wrap(module, self._layers[-1])

    def _wrap(self, module: nn.Module, layer: Layer) -> None:
        """Hooks would take PyTorch's transformers off their fused path, and change the results."""
        forward, own = module.forward, vars(module)

        @functools.wraps(forward)
        def run(*arguments: object, **named: object) -> object:
            # A backward pass would find the buffer overwritten.
            if torch.is_grad_enabled() or not self._in_use.acquire(blocking=False):
                return forward(*arguments, **named)
            try:
                self._fill_buffer(layer, waits=False)
                self._running.layer = layer
                return self._out_of_buffer(forward(*arguments, **named))
            finally:
                self._running.layer = None
                self._in_use.release()

        was_own = "forward" in own
        self._undo.append(lambda: own.update(forward=forward) if was_own else own.pop("forward"))
        own["forward"] = run

    def _fill_buffer(self, layer: Layer, *, waits: bool) -> None:
        if self._buffer.is_cuda:
            stream = torch.cuda.current_stream(self._buffer.device)
            if self._stream is not None and stream != self._stream:
                stream.wait_stream(self._stream)
            self._stream = stream
        layer.decode(waits=waits)

    def _out_of_buffer(self, outputs: object) -> object:
        """A layer may return a view of a weight, as a table of positions does."""

        def is_inside(tensor: torch.Tensor) -> bool:
            is_plain = tensor.layout == torch.strided and not tensor.is_nested
            return is_plain and 0 <= tensor.data_ptr() - self._buffer.data_ptr() < len(self._buffer)

        if isinstance(outputs, torch.Tensor):
            return outputs.clone() if is_inside(outputs) else outputs
        if not tree_any_only(torch.Tensor, is_inside, outputs):
            return outputs
        return tree_map_only(torch.Tensor, self._out_of_buffer, outputs)


def compress_weights(
    model: nn.Module,
    *,
    device: object = None,
    layers: Iterable[nn.Module] | None = None,
    min_bytes: int = 64 << 10,
) -> CompressedWeights:
    """Replaces a model's parameters of `min_bytes` or more with frames, one at a time.

    With `device` the model moves there on the way, so it need fit only in its compressed form. Each
    of `layers` has all its weights decoded at once when it is called. They are by default the items
    of the model's outermost lists, and the modules with no children outside of those.
    """
    if device is None and len({parameter.device for parameter in model.parameters()}) > 1:
        raise UsageError("the model must lie on one device, or be given one")
    owners: dict[int, list[tuple[nn.Module, str]]] = {}
    for module in model.modules():
        for name, parameter in module._parameters.items():
            # Recurrent modules keep lists of their weights, and move them.
            is_free = type(parameter) is nn.Parameter and not isinstance(module, nn.RNNBase)
            if is_free and parameter.nbytes >= max(min_bytes, 1) and parameter.is_contiguous():
                owners.setdefault(id(parameter), []).append((module, name))

    held = CompressedWeights()
    try:
        for tied in owners.values():
            parameter = getattr(*tied[0])
            # Every call decodes these, and `fast` needs no workspace for it.
            frame = compress(parameter.detach().to(device), pipeline="fast")
            weight = Weight(frame, parameter.dtype, parameter.nbytes, parameter.requires_grad)
            for module, name in tied:
                held._hold(module, name, weight)
        if device is not None:
            model.to(device)
        held._arrange(layers_of(model) if layers is None else layers)
    except BaseException:
        held.restore()
        raise
    held.verify()
    return held
