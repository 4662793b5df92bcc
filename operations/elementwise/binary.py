"""Broadcasting binary functions: their NumPy definitions, and kernel selection by type."""

import math
import operator
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nnrt.plugin import (
    KERNELS,
    SYMBOLIC,
    Array,
    Call,
    ModelError,
    Operation,
    Recorder,
    Shape,
    Tensor,
    View,
    example_of,
    max_dim,
    min_dim,
)

from ..common.broadcast import operands
from ..common.float_conversion import as_float32, from_float32
from ..common.post_ops import offer_binary
from ..common.rounding import quantize_onnx, saturate, to_q31
from . import binary_rounding as rounding
from .binary_rounding import BinaryScales, RoundingRule
from .cast import converted
from .lookup import (
    launch_pair_table,
    launch_table,
    minus_zero_point,
    offer_pair_function,
    share_quantization,
)
from .target_rounding import TargetRule, target_rule

_MIN_FITTED = 512  # Elements. Fitting a sum takes 0.3 ms, which smaller tensors never earn back.


class BinaryFunction(NamedTuple):
    """A binary elementwise function: its kernel name, NumPy formula and quantized rounding rule."""

    kernel: str
    formula: Callable[[Array, Array], Any]  # Takes integers, or real values in float64.
    rule: RoundingRule | None = None  # If None, the exact real result is quantized.
    selects: bool = False  # Returns a or b, so the kernel can run directly on 8-bit values.
    on_dims: Callable[[int, int], int] | None = None  # The function of two symbolic dimensions.


def _divide(a: Array, b: Array) -> Any:
    return (a - np.fmod(a, b)) // b if a.dtype.kind == "i" else a / b


def _truncating_divide(a: int, b: int) -> int:
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def _floor_divide(a: Array, b: Array) -> Any:
    return a // b if a.dtype.kind == "i" else np.floor(a / b)


def _power(a: Array, b: Array) -> Any:
    if a.dtype.kind == "i":
        return np.where(b < 0, (np.abs(a) == 1) * a ** (b % 2), a ** np.maximum(b, 0))
    # NumPy computes a scalar exponent of 0.5 as sqrt, which differs from C's pow at -0 and -inf.
    return np.where(b == 0.5, np.where(np.isinf(a), np.inf, np.sqrt(a) + 0), np.power(a, b))


ADD = BinaryFunction("add", np.add, rounding.sum_rule(np.add, 20), on_dims=operator.add)
SUBTRACT = BinaryFunction(
    "subtract", np.subtract, rounding.sum_rule(np.subtract, 20), on_dims=operator.sub
)
MULTIPLY = BinaryFunction("multiply", np.multiply, rounding.PRODUCT, on_dims=operator.mul)
DIVIDE = BinaryFunction("divide", _divide, rounding.QUOTIENT, on_dims=_truncating_divide)
FLOOR_DIVIDE = BinaryFunction("floor_divide", _floor_divide, on_dims=operator.floordiv)
MOD = BinaryFunction("mod", np.fmod, on_dims=lambda a, b: a - b * _truncating_divide(a, b))
FLOOR_MOD = BinaryFunction("floor_mod", np.mod, on_dims=operator.mod)
MAXIMUM = BinaryFunction(
    "maximum", lambda a, b: np.where(a < b, b, a), selects=True, on_dims=max_dim
)
MINIMUM = BinaryFunction(
    "minimum", lambda a, b: np.where(b < a, b, a), selects=True, on_dims=min_dim
)
POWER = BinaryFunction("power", _power)
ATAN2 = BinaryFunction("atan2", np.arctan2)
PRELU = BinaryFunction("prelu", lambda a, b: np.where(a < 0, a * b, a), rounding.PRELU)
SQUARED_DIFFERENCE = BinaryFunction(
    "squared_difference", lambda a, b: np.square(a - b), rounding.SQUARED_DIFFERENCE
)

# The rules that differ for int16. LiteRT has no int16 SQUARED_DIFFERENCE.
_INT16_RULES = {
    "add": rounding.sum_rule(np.add, 15),
    "subtract": rounding.sum_rule(np.subtract, 15),
    "squared_difference": None,
}


@dataclass(frozen=True)
class BinaryCall:
    """One call of a binary function: output = clamp(function(a, b), bounds)."""

    function: BinaryFunction
    a: Tensor
    b: Tensor
    output: Tensor
    bounds: tuple[float, float] = (-math.inf, math.inf)  # Quantized if the output is.
    shapes: tuple[Shape, Shape] | None = None  # Reshapes a and b before broadcasting.
    rule: str | None = None  # The name of an arithmetic's rule. By default, LiteRT's.

    def reference(self) -> Array:
        """Evaluates the function in NumPy on quantized, integer or floating-point operands."""
        a_shape, b_shape = self.shapes or (self.a.shape, self.b.shape)
        if self._is_all_quantized:
            return self._eval_quant(self.a.value.reshape(a_shape), self.b.value.reshape(b_shape))
        if self.output.dtype.kind == "i" and not self.output.is_quantized:
            return np.asarray(self.function.formula(self.a.value, self.b.value))
        return self._eval_real(self.a.real.reshape(a_shape), self.b.real.reshape(b_shape))

    def on_dims(self) -> Any:
        """Evaluates the function on symbolic dimensions, or returns None if it has no such form."""
        if self.function.on_dims is None or self.shapes:
            return None
        return np.frompyfunc(self.function.on_dims, 2, 1)(self.a.value, self.b.value)

    def record(self, rec: Recorder) -> None:
        """Launches the function's kernel, or a table lookup for quantized cases that have none.

        Operands of different types are computed in float32. A quantized `a` with a constant scalar
        `b` uses a 256-entry table, and the fallback for two quantized tensors is a 256 x 256 table.
        """
        a, b, output = self.a.view, self.b.view, self.output.view
        skips_requant = self.function.selects and share_quantization(self.a, self.b, self.output)
        if a.dtype == b.dtype and (skips_requant or not self._is_all_quantized):
            self._launch(rec, a, b, output)
        elif not self._is_all_quantized or self._is_int16_in_floats:
            with from_float32(rec, self.output, self.rule == "dequantized") as floats:
                low, high = (bound * (self.output.scale or 1) for bound in self.bounds)
                bounds: Any = {"low": low, "high": high} if self._is_all_quantized else {}
                self._launch(
                    rec, as_float32(rec, self.a), as_float32(rec, self.b), floats, **bounds
                )
        elif self.b.size == 1 and self.b.operand.is_constant:
            launch_table(rec, lambda a: self._eval_quant(a, self.b.value.ravel()), a, output)
        elif (target := self._target) and rec.offers(f"{target.kernel}_{output.dtype}"):
            self._launch(
                rec, a, b, output, target.kernel, **self._quantized_arguments(target.factors)
            )
        elif (rule := self._fixed_rule) and rule.has_kernel and (factors := self._multipliers):
            b = converted(rec, b, a.dtype)  # PRELU has int8 slopes for int16 inputs.
            self._launch(rec, a, b, output, **self._quantized_arguments(factors))
        elif a.dtype == np.int16 and (factors := self._multipliers):
            a, b = (rec.contiguous(x.broadcast_to(output.shape)) for x in (a, b))
            multiplier, exponent = map(int, to_q31(factors.output))
            rule_arguments = {"multiplier": multiplier, "exponent": exponent, "count": output.size}
            low, high = self.bounds
            rec.launch(
                "quotient_int16", a=a, b=b, output=output, low=low, high=high, **rule_arguments
            )
        elif self._allows_fp32 and rec.offers(f"{self.function.kernel}_dequantized_{output.dtype}"):
            arguments = self._quantized_arguments(self._scales)
            self._launch(rec, a, b, output, f"{self.function.kernel}_dequantized", **arguments)
        else:
            launch_pair_table(rec, self._eval_quant, *self._reshaped(a, b), output)

    @property
    def _is_all_quantized(self) -> bool:
        return self.a.is_quantized and self.b.is_quantized

    @property
    def _rounds_once(self) -> bool:
        """LiteRT's optimized kernels have this rule only where nothing is broadcast."""
        return self.rule == "common-scale-once" and self.a.shape == self.b.shape

    @property
    def _fixed_rule(self) -> RoundingRule | None:
        if self._rounds_once:
            sign = np.add if self.function.kernel == "add" else np.subtract
            return rounding.sum_rule(sign, 15 if self.a.dtype == np.int16 else 20, rounds_once=True)
        changed = _INT16_RULES if self.a.dtype == np.int16 else {}
        return changed.get(self.function.kernel, self.function.rule)

    @property
    def _is_int16_in_floats(self) -> bool:
        """Whether the call is int16 without a fixed-point rule. It then computes in float32."""
        return self.a.dtype == np.int16 and self._multipliers is None

    @property
    def _scales(self) -> BinaryScales:
        return BinaryScales(self.a.scale, self.b.scale, self.output.scale)

    @property
    def _allows_fp32(self) -> bool:
        """Whether a kernel that dequantizes, computes in float32 and quantizes may be used."""
        same_type = self.a.dtype == self.output.dtype
        return self.rule == "dequantized" and same_type and max(self._scales) < 1e15

    @property
    def _multipliers(self) -> BinaryScales | None:
        """The multipliers of LiteRT's fixed-point rule, or None if no such rule applies."""
        rule, is_fixed = self._fixed_rule, self.rule != "dequantized" and not self._target
        return rule.multipliers(self._scales) if rule and is_fixed else None

    @property
    def _target(self) -> TargetRule | None:
        return target_rule(self.function.kernel, self.rule or "", self.a, self.b, self.output)

    def _eval_real(self, a: Array, b: Array) -> Array:
        return self._clamp(self.output.from_real(self.function.formula(a, b)))

    def _clamp(self, values: Array) -> Array:
        low, high = self.bounds
        return np.where(values < low, low, np.where(values > high, high, values))

    def _eval_quant(self, a: Array, b: Array) -> Array:
        """Computes quantized outputs from quantized inputs, for the reference and lookup tables."""
        a, b = minus_zero_point(a, self.a), minus_zero_point(b, self.b)
        if target := self._target:
            return self._clamp(saturate(target.apply(a, b), self.output))
        if (rule := self._fixed_rule) and (factors := self._multipliers):
            return self._clamp(saturate(rule.apply(a, b, factors), self.output))
        if self.rule == "dequantized":
            a, b = (a * self.a.scale).astype(np.float32), (b * self.b.scale).astype(np.float32)
            return self._clamp(quantize_onnx(self.function.formula(a, b), self.output))
        a, b = a * self.a.scale, b * self.b.scale
        if self._is_int16_in_floats:
            a, b = a.astype(np.float32), b.astype(np.float32)
        return self._eval_real(a, b)

    def _reshaped(self, a: View, b: View) -> tuple[View, View]:
        a_shape, b_shape = self.shapes or (a.shape, b.shape)
        return a.reshape(a_shape), b.reshape(b_shape)

    def _quantized_arguments(self, factors: BinaryScales) -> dict[str, Any]:
        limits = np.iinfo(self.output.dtype)
        return {
            "a_multiplier": factors.a,
            "b_multiplier": factors.b,
            "output_multiplier": factors.output,
            "a_zero_point": self.a.zero_point,
            "b_zero_point": self.b.zero_point,
            "output_zero_point": self.output.zero_point,
            "low": max(self.bounds[0], limits.min),
            "high": min(self.bounds[1], limits.max),
            "rounds_once": self._rounds_once,
        }

    def _try_fit(self, rec: Recorder, kernel: str, arguments: dict[str, Any]) -> View | None:
        """A linear function that equals an 8-bit sum on all pairs of inputs, if there is one."""
        if example_of(self.output.size) < _MIN_FITTED or not rec.offers(f"fit_{kernel}"):
            return None
        a, b, output = self._scales
        sign = -1 if self.function is SUBTRACT else 1
        with suppress(ModelError):
            return rec.prepack(
                f"fit_{kernel}", a_ratio=a / output, b_ratio=sign * b / output, **arguments
            )
        return None

    def _launch(
        self, rec: Recorder, a: View, b: View, output: View, kernel: str = "", **arguments: Any
    ) -> None:
        a, b = self._reshaped(a, b)
        kernel = f"{kernel or self.function.kernel}_{output.dtype}"
        if fitted := self._try_fit(rec, kernel, arguments):
            rec.launch(f"fitted_sum_{output.dtype}", operands=operands(a, b, output), sum=fitted)
        else:
            fields = {"low": self.bounds[0], "high": self.bounds[1], **arguments}
            rec.launch(kernel, operands=operands(a, b, output), **fields)
        if output.dtype.kind == "f" and not arguments:
            offer_binary(rec, self.function.kernel, a, b, output, self.bounds)
        elif self._is_all_quantized and a.dtype == self.a.dtype == b.dtype:
            offer_pair_function(rec, self._eval_quant, a, b, output)
        if all(size == 1 or size == output.size for size in (a.size, b.size)):
            rec.allow_tiling()


def implement_binary(operation: Operation, call_of: Callable[[Call], BinaryCall]) -> None:
    """Attaches the reference and record hooks of an operation that is a single BinaryCall."""
    operation.execute("reference")(lambda op: call_of(op).reference())
    operation.execute(SYMBOLIC)(lambda op: call_of(op).on_dims())
    operation.execute(KERNELS)(lambda op, rec: call_of(op).record(rec))
