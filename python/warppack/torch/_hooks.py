"""What modules do for themselves when their state is loaded."""

from torch import nn

from warppack.torch._weights.hooks import is_loading_guard


def prefixes_with_own_loading(model: nn.Module) -> tuple[str, ...]:
    """Of the state that a hook or an overridden method sees, and may change, on its way in."""
    if type(model).load_state_dict is not nn.Module.load_state_dict:
        return ("",)
    return tuple(
        f"{name}." if name else ""
        for name, module in model.named_modules(remove_duplicate=False)
        if not all(map(is_loading_guard, module._load_state_dict_pre_hooks.values()))
        or type(module)._load_from_state_dict is not nn.Module._load_from_state_dict
    )


def has_post_hooks(model: nn.Module) -> bool:
    return any(module._load_state_dict_post_hooks for module in model.modules())
