"""Loading a transformers model from a folder that the CLI has compressed.

transformers builds the model, and renames, converts and ties its weights. It takes either a folder
or a state dict, so what it would have read from the folder is read here.
"""

from __future__ import annotations

import contextlib
import copy
import errno
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from warppack import _core
from warppack._bases import Bases, chain_of
from warppack._frame import PathLike
from warppack._progress import Progress
from warppack._views import HOST, device_name, device_number
from warppack.errors import DataError, UnsupportedError, UsageError
from warppack.torch._arriving import compressing_on_arrival
from warppack.torch._bases import bases_of, is_path
from warppack.torch._pending import BatchReader, CompressedShard, PlainShard, Shard
from warppack.torch._weights import compress_weights

if TYPE_CHECKING:
    from transformers import PreTrainedConfig, PreTrainedModel

Options = dict[str, Any]

# They say where to download from, so they mean nothing for a folder.
HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "proxies", "revision", "token")
# A configuration would take these for its own attributes.
LOADER_OPTIONS = ("torch_dtype", "quantization_config")


def from_pretrained(
    cls: type[Any],
    folder: PathLike,
    *,
    device: object = "cpu",
    dtype: torch.dtype | str | None = None,
    base: object = None,
    progress: Progress = None,
    keep_compressed: bool = False,
    fused: bool = False,
    **kwargs: object,
) -> PreTrainedModel:
    """Loads a Hugging Face model from a folder that the CLI compressed.

    The model is bit for bit what `cls.from_pretrained` returns for the original folder. This
    function needs transformers 5.

    Args:
        cls: An Auto class or a model class of transformers.
        folder: The compressed folder, which must be local.
        device: Where to decompress the weights. They become the model's parameters without a second
            copy.
        dtype: The dtype of the model, as in transformers.
        base: If the folder was compressed with `--base`, the base folder, a chain of folders from
            oldest to newest, or their tensors.
        progress: `True` to show a tqdm bar, or a function `(done, total)` that receives counts of
            uncompressed bytes. The function is called from transformers' threads.
        keep_compressed: Whether the weights stay compressed in memory, as after `compress_weights`.
            Each weight is compressed as it arrives, so the uncompressed model is never in memory.
        fused: With `keep_compressed`, the `fused` argument of `compress_weights`.
        **kwargs: Other arguments of `cls.from_pretrained`, such as `variant`, `subfolder`,
            `device_map` and settings of the configuration. Download options are ignored.

    Returns:
        The model.

    Raises:
        UsageError: An argument such as `gguf_file` or `tp_plan` needs the uncompressed folder.
        UnsupportedError: The folder holds a PEFT adapter, or transformers is too old.
    """
    path, home = os.fsdecode(folder), device_number(device)
    options: Options = {key: own for key, own in kwargs.items() if key not in HUB_OPTIONS}
    subfolder = options.pop("subfolder", "")
    require_loadable(Path(path, subfolder), home, options)
    if fused and not keep_compressed:
        raise UsageError("fused is for weights that stay compressed; give keep_compressed=True too")
    if keep_compressed and (device_map := options.pop("device_map", None)) is not None:
        home = only_device_of(device_map)  # The loader would reserve the plain model's size there.
    for_loader = {key: options.pop(key) for key in LOADER_OPTIONS if key in options}
    config, unused = read_config(cls, path, subfolder, options)
    for_generation = options
    if is_auto(cls):
        cls = model_class_of(cls, config, path, options)
        config, for_generation = part_for(cls, config), unused
    if keep_compressed:
        refuse_quantizers(config, for_loader)
    files, stored_dtype = find_weights(Path(path, subfolder), config, options)
    if dtype is None:
        dtype = for_loader.pop("torch_dtype", None)
    if dtype in (None, "auto") and config.dtype is None:
        dtype = stored_dtype

    weights_only = options.get("weights_only", True)
    shards = {
        file: open_shard(file, weights_only, bases_for(file.relative_to(path), base))
        for file in files
    }
    reader = BatchReader(shards.values(), progress, are_kept=not keep_compressed)
    with contextlib.closing(reader), contextlib.ExitStack() as stack:
        if keep_compressed:
            arriving = compressing_on_arrival(elements_in(shards), tied_rows(config), fused=fused)
            stack.enter_context(arriving)
        loaded = cls.from_pretrained(
            None,
            config=config,
            state_dict=reader.pending(dtypes_in_order(shards), home),
            dtype=dtype,
            **for_loader,
            **unused,
        )
        reader.finish()

    model = loaded[0] if options.get("output_loading_info") else loaded
    if home != HOST:
        model.to(device_name(home))  # Only what was not in the files is still on the CPU.
    if keep_compressed:
        compress_weights(model, fused=fused)
    name_after(model, path)
    read_generation_config(model, path, subfolder, for_generation)
    return loaded


def require_loadable(folder: Path, device: int, options: Options) -> None:
    import transformers  # The rest of warppack.torch works without it.

    if int(transformers.__version__.partition(".")[0]) < 5:
        raise UnsupportedError(f"this needs transformers 5, and it is {transformers.__version__}")
    if not folder.is_dir():
        why = "No such folder (huggingface_hub.snapshot_download fetches one by name)"
        raise FileNotFoundError(errno.ENOENT, why, str(folder))
    for key in ("state_dict", "gguf_file", "distributed_config", "tp_plan", "tp_size"):
        if options.get(key) is not None:
            raise UsageError(f"a compressed folder does not load with {key}; decompress it first")
    if device != HOST and options.get("device_map") is not None:
        raise UsageError("give device or device_map, not both")
    if transformers.utils.is_peft_available() and (folder / "adapter_config.json").exists():
        raise UnsupportedError(f"{folder}: it holds a PEFT adapter; decompress it first")


def only_device_of(device_map: object) -> int:
    places = device_map.values() if isinstance(device_map, dict) else [device_map]
    why = f"keep_compressed needs one CPU or GPU, and device_map is {device_map!r}; give device"
    try:
        devices = {device_number(f"cuda:{own}" if isinstance(own, int) else own) for own in places}
    except UsageError as cause:
        raise UsageError(why) from cause
    if len(devices) != 1:
        raise UsageError(why)
    return devices.pop()


def refuse_quantizers(config: PreTrainedConfig, for_loader: Options) -> None:
    """They change the weights after loading, and their kernels read them by address."""
    holders = (for_loader, vars(config), vars(config.get_text_config(decoder=True)))
    if any(own.get("quantization_config") is not None for own in holders):
        raise UsageError("a model with a quantization_config does not load with keep_compressed")


def is_auto(cls: type[Any]) -> bool:
    return not hasattr(cls, "config_class")


def read_config(
    cls: type[Any], folder: str, subfolder: str, options: Options
) -> tuple[PreTrainedConfig, Options]:
    """Also returns the options that are not settings of the configuration."""
    import transformers

    rest = dict(options)
    given = rest.pop("config", None)
    if isinstance(given, transformers.PreTrainedConfig):
        return given, rest
    kind = transformers.AutoConfig if is_auto(cls) else cls.config_class
    config, unused = kind.from_pretrained(
        folder if given is None else given, subfolder=subfolder, return_unused_kwargs=True, **rest
    )
    if "trust_remote_code" in rest:
        unused["trust_remote_code"] = rest["trust_remote_code"]
    unused.pop("code_revision", None)
    unused.pop("name_or_path", None)
    return config, unused


def model_class_of(
    auto: type[Any], config: PreTrainedConfig, folder: str, options: Options
) -> type[Any]:
    """Where an Auto class has a choice, it tells it only by making a model, here with no memory."""
    listed = getattr(auto, "_model_mapping", {}).get(type(config), None)
    if isinstance(listed, type) and not getattr(config, "auto_map", None):
        return listed
    own = copy.deepcopy(config)
    own.name_or_path = folder  # Its own code may lie there.
    with torch.device("meta"):
        return type(auto.from_config(own, trust_remote_code=options.get("trust_remote_code")))


def part_for(cls: type[Any], config: PreTrainedConfig) -> PreTrainedConfig:
    """An Auto class may choose only the text model of one that also takes images."""
    if cls.config_class is None or cls.config_class is not config.sub_configs.get("text_config"):
        return config
    part = copy.deepcopy(config.get_text_config())
    if quantization := getattr(config, "quantization_config", None):
        part.quantization_config = quantization
    return part


def compressed(file: Path) -> Path:
    return file.with_name(file.name + ".wpk")


def is_there(file: Path) -> bool:
    return file.is_file() or compressed(file).is_file()


def weights_names(config: PreTrainedConfig, options: Options) -> list[str]:
    """In the order in which transformers looks for them."""
    if named := getattr(config, "transformers_weights", None):
        return [named]
    variant = "" if options.get("variant") is None else f".{options['variant']}"
    safe = [f"model{variant}.safetensors", f"model.safetensors.index{variant}.json"]
    pickled = [f"pytorch_model{variant}.bin", f"pytorch_model.bin.index{variant}.json"]
    return {True: safe, False: pickled, None: safe + pickled}[options.get("use_safetensors")]


def find_weights(
    folder: Path, config: PreTrainedConfig, options: Options
) -> tuple[list[Path], str | None]:
    """The files by their names before compression, and the dtype if an index gives one."""
    names = weights_names(config, options)
    found = next((name for name in names if is_there(within(folder, name))), None)
    if found is None:
        why = f"No {' or '.join(names)}, with or without .wpk, in the folder"
        raise FileNotFoundError(errno.ENOENT, why, str(folder))
    shards, dtype = read_index(folder / found) if found.endswith(".json") else ([found], None)
    extra = [name for name in getattr(type(config), "extra_files", ()) if is_there(folder / name)]
    return [within(folder, name) for name in (*shards, *extra)], dtype


def read_index(path: Path) -> tuple[list[str], str | None]:
    try:
        index = json.loads(path.read_bytes())
        return sorted(set(index["weight_map"].values())), index.get("metadata", {}).get("dtype")
    except (AttributeError, KeyError, TypeError, ValueError) as cause:
        raise DataError(f"{path}: it is no index of shards") from cause


def within(folder: Path, name: object) -> Path:
    if not isinstance(name, str) or Path(name).is_absolute() or ".." in Path(name).parts:
        raise DataError(f"{folder}: it names the weights {name!r}, which do not lie in it")
    return folder / name


def bases_for(name: Path, base: object) -> Bases:
    """Of base folders, the files that stand for the one with that name."""
    if not is_path(base):
        return bases_of(base)
    folders = chain_of(base)
    if others := [own for own in folders if not Path(own).is_dir()]:
        raise UsageError(f"{others[0]}: a folder's base is a folder, and this is none")
    found = (_core.find_counterpart(Path(own, name)) for own in folders)
    return Bases([own for own in found if own is not None] or None)


def open_shard(file: Path, weights_only: bool, bases: Bases) -> Shard:
    """If both are there, the .wpk file is not known to be of the same weights."""
    from transformers.modeling_utils import load_state_dict

    if file.is_file():
        return PlainShard(load_state_dict(file, weights_only=weights_only))
    return CompressedShard(compressed(file), bases)


def dtypes_in_order(shards: dict[Path, Shard]) -> dict[str, torch.dtype]:
    """The first float's may become the model's, and safetensors lists its tensors by name."""
    return {
        name: shard.dtypes[name]
        for file, shard in shards.items()
        for name in (sorted(shard.dtypes) if file.suffix == ".safetensors" else shard.dtypes)
    }


def elements_in(shards: dict[Path, Shard]) -> int:
    return sum(
        size // shard.dtypes[name].itemsize
        for shard in shards.values()
        for name, size in shard.sizes.items()
    )


def tied_rows(config: PreTrainedConfig) -> int | None:
    """The size of the vocabulary, if the embedding and the output layer share their matrix."""
    if not getattr(config, "tie_word_embeddings", False):
        return None
    return getattr(config.get_text_config(decoder=True), "vocab_size", None)


def name_after(model: PreTrainedModel, folder: str) -> None:
    for module in model.modules():
        if vars(module).get("name_or_path") == str(None):
            module.name_or_path = module.config.name_or_path = folder


def read_generation_config(
    model: PreTrainedModel, folder: str, subfolder: str, options: Options
) -> None:
    if options.get("generation_config") is not None:
        return
    if not (model.can_generate() and hasattr(model, "adjust_generation_fn")):
        return
    model.adjust_generation_fn(
        generation_config=None,
        from_auto_class=False,
        from_pipeline=None,
        pretrained_model_name_or_path=folder,
        subfolder=subfolder,
        trust_remote_code=options.get("trust_remote_code"),
        **dict.fromkeys(HUB_OPTIONS),
        **{key: own for key, own in options.items() if hasattr(model.generation_config, key)},
    )
