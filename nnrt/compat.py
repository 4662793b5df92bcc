"""Every name of an earlier release that has been replaced since, kept working as an alias.

Importing `nnrt` installs them. C++ and CUDA have one more, `Fault`, beside their `KernelError`.
"""

import sys
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from . import formats, plugin
from .api import model, settings
from .api.compiled import CompiledModel
from .api.quantized import Quantized
from .api.stateful import StatefulModel
from .api.symbol import Symbol
from .backends.cpu.backend import is_plugin_kernel
from .base import errors
from .runtime import segments

_PASSES = {
    "fold_steps": "epilogue_fusion",
    "placement": "concat_elimination",
    "fold_copies": "copy_propagation",
    "chains": "tiled_fusion",
}
_MEMBERS: dict[object, dict[str, str]] = {
    plugin: {"Deferred": "RuntimeAttribute"},
    plugin.CudaKernel: {"may_refuse": "may_fail"},
    plugin.Tensor: {"held": "device_value"},
    plugin.Recorder: {
        "allow_absorbing": "accept_post_ops",
        "allow_aiming": "allow_retargeting",
        "allow_bands": "allow_tiling",
        "count_products": "count_macs",
        "derive": "prepack",
        "place": "concat_copy",
    },
    segments: {"Step": "ProfileStep"},
    segments.ProfileStep: {"products": "macs"},
}
# Built-in kernels, by the name before the dtype, and the fields of their argument structs.
_KERNELS = {
    "add_reals": "add_dequantized",
    "add_up_costs": "reduce_costs",
    "add_up_pulls": "reduce_gradients",
    "dense_row": "gemv",
    "integer_sums": "integer_gemm",
    "load_reals": "dequantize_values",
    "multiply_reals": "multiply_dequantized",
    "round_to_grid": "dynamic_fake_quantize",
    "store_reals": "quantize_values",
    "suppress_boxes": "hard_nms",
    "suppress_softly": "soft_nms",
}
_FIELDS = {"lines": "axis", "numerics": "requant", "products": "groups", "tail": "post_ops"}
_FIELDS |= {"most": "max_kept", "owners": "image_ids", "sweep": "sequence"}
_FIELDS |= {f"least_{x}": f"min_{x}" for x in ("multiplier", "norm", "score", "size", "variance")}
_FIELDS |= {
    f"most_{x}": f"max_{x}"
    for x in ("considered", "kept", "overlap", "per_class", "samples", "taps")
}
# The modules that defined public objects. Pickles refer to them by these paths.
_MODULES = """call compiled cuda cuda.kernel definition discovery errors formats.native
formats.native.reader graph model parameters quantized registry runtime.buffers runtime.cpu
runtime.recorder runtime.settings stateful types unknown""".split()  # noqa: SIM905


def rewrite_names() -> list[str]:
    """`pass_names()` in the released spelling, so that programs can still filter by it."""
    released = {new: old for old, new in _PASSES.items()}
    return [released.get(name, name) for name in plugin.pass_names()]


def allow_folding(self: plugin.Recorder, step: object) -> None:
    """`Recorder.offer_post_op`, with the released name for its parameter."""
    self.offer_post_op(step)


def _renamed_fields(arguments: Any) -> Any:
    if not _FIELDS.keys().isdisjoint(getattr(arguments, "_fields", ())):
        arguments = arguments._asdict()
    if not isinstance(arguments, Mapping):
        return arguments
    return {_FIELDS.get(name, name): _renamed_fields(value) for name, value in arguments.items()}


def _with_added_fields(family: str, arguments: dict[str, Any]) -> dict[str, Any]:
    no_chain = {"chain": {"length": 0, "channels": 0, "steps": ()}}
    for name, added in (("post_ops", no_chain), ("sequence", {"input_quantization": 0})):
        if (nested := arguments.get(name)) is not None:
            arguments[name] = {
                **added,
                **(nested if isinstance(nested, Mapping) else nested._asdict()),
            }
    if family in ("depthwise", "winograd"):
        return no_chain | arguments
    if family == "round_to_grid":
        axis, rule = arguments.pop("axis"), 1 if arguments.pop("symmetric") else 2
        sizes = axis if isinstance(axis, Mapping) else axis._asdict()
        arguments |= {"rows": sizes["outer"], "length": sizes["length"], "rule": rule}
    return {"is_centered": True, **arguments} if family == "standardize" else arguments


def _lower(rec: plugin.Recorder, kernel: Any, arguments: Mapping[str, Any]) -> int:
    """Wraps `Recorder._lower`, for plugins that launch built-in kernels by their released names."""
    if isinstance(kernel, str) and not is_plugin_kernel(kernel):
        family = kernel if kernel in _KERNELS else kernel.rpartition("_")[0]
        if family in _KERNELS or not _FIELDS.keys().isdisjoint(arguments):
            kernel = _KERNELS.get(family, family) + kernel.removeprefix(family)
            arguments = _with_added_fields(family, _renamed_fields(arguments))
    return _unwrapped_lower(rec, kernel, arguments)


_unwrapped_lower = plugin.Recorder._lower


def _install() -> None:
    settings.pass_aliases.update(_PASSES)
    for owner, members in _MEMBERS.items():
        for old, new in members.items():
            setattr(owner, old, vars(owner)[new])
    plugin.Recorder.allow_folding = allow_folding  # type: ignore[attr-defined]
    plugin.Recorder._lower = _lower  # type: ignore[assignment]
    plugin.rewrite_names = rewrite_names  # type: ignore[attr-defined]
    plugin.__all__ += ["Deferred", "rewrite_names"]
    formats.load = model.load  # type: ignore[attr-defined]

    released = ModuleType("nnrt.compat.released")
    vars(released).update({name: getattr(plugin, name) for name in plugin.__all__}, __path__=[])
    vars(released).update({k: v for k, v in vars(errors).items() if k.endswith("Error")})
    for each in (model.Model, Symbol, CompiledModel, StatefulModel, Quantized):
        setattr(released, each.__name__, each)
    vars(released).update(make_settings=settings.make_settings, read=model._unpickle)
    for path in _MODULES:
        sys.modules[f"nnrt.{path}"] = released
        parent, _, name = f"nnrt.{path}".rpartition(".")
        setattr(sys.modules[parent], name, released)


_install()
