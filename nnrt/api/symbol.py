"""Symbol, a tensor of a model under construction, with NumPy's operators."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from ..base.errors import ModelError
from ..ir.operand import Operand
from ..tensor.shapes import PartialShape
from ..tensor.types import OperandType
from .indexing import indexed

if TYPE_CHECKING:
    from .model import Model


def _binary(
    operation: str, *, reflected: bool = False, on_bools: str | None = None
) -> Callable[[Symbol, Any], Symbol]:
    def method(self: Symbol, other: Any) -> Symbol:
        if operation == "DIV" and self.dtype.kind != "f" and not self.type.is_quantized:
            raise ModelError(f"/ takes floats, but got {self.dtype}; use // or astype")
        a, b = (other, self) if reflected else (self, other)
        return self.model._add(on_bools if on_bools and self.dtype == bool else operation, a=a, b=b)

    return method


def _comparison(operation: str) -> Callable[[Symbol, Any], Symbol]:
    return lambda a, b: _Condition(a.model, a.model._add(operation, a=a, b=b).index)


@dataclass(frozen=True, eq=False)
class Symbol:
    """A symbolic tensor in a model under construction, from `Model.input` or `nnrt.ops`.

    Arithmetic, `@`, `<`, `>`, `<=`, `>=`, `&`, `|`, `^`, `~` and indexing add operations to the
    model, with NumPy's meaning. `==` tests identity, so that Symbols can be dictionary keys:
    `ops.equal` compares elements. A Symbol can also be passed wherever an operand index is
    expected, as in `Model.add_operation`.

    Attributes:
        model: The Model that the tensor belongs to.
        index: The tensor's operand index in that model.
    """

    model: Model
    index: int

    __array_ufunc__ = None  # Makes `array + symbol` call `__radd__`.
    __iter__ = None  # Python would otherwise iterate with `__getitem__`, forever on an open axis.

    @property
    def _operand(self) -> Operand:
        return self.model._builder.operands[self.index]

    @property
    def name(self) -> str:
        """The name from `Model.input`, or from the `name` keyword of `nnrt.ops`, or ""."""
        return self._operand.name

    @property
    def type(self) -> OperandType:
        """The tensor's OperandType."""
        return self._operand.type

    @property
    def dtype(self) -> np.dtype[Any]:
        """The NumPy dtype of the tensor's elements."""
        return self._operand.dtype

    @property
    def shape(self) -> PartialShape:
        """The inferred shape, with None for a dynamic dimension. None if the rank is unknown."""
        return self._operand.shape

    @property
    def scale(self) -> float:
        """The per-tensor quantization scale, or 0 if the tensor has none."""
        return self._operand.scale

    @property
    def zero_point(self) -> int:
        """The quantization zero point, or 0 if the tensor is not quantized."""
        return self._operand.zero_point

    @property
    def ndim(self) -> int:
        """The number of axes. Raises ModelError if the rank is unknown."""
        return len(self._dims)

    @property
    def T(self) -> Symbol:
        """The tensor with its axes reversed."""
        return self.transpose()

    @property
    def mT(self) -> Symbol:
        """The tensor with its last two axes swapped."""
        return self.transpose(*range(self.ndim - 2), -1, -2)

    def dim(self, axis: int) -> int | Symbol:
        """One dimension: an int if it is fixed, or else an int32 Symbol of rank 0.

        Either serves in arithmetic, as the bound of a slice, and in a shape.
        """
        size = self._dims[self._axis(axis)]
        return self.model._add("SHAPE", input=self)[axis] if size is None else size

    def named(self, name: str) -> Symbol:
        """Names the tensor for saved files, reports and `keep_float`, and returns it."""
        self.model._name_result(self.index, name)
        return self

    def astype(self, dtype: DTypeLike) -> Symbol:
        """Converts the elements, as `ops.cast` does."""
        return self.model._add("CAST", input=self, dtype=dtype)

    def reshape(self, *shape: Any) -> Symbol:
        """The same elements in another shape, given as one sequence or as separate dimensions.

        One dimension may be -1. None stands for an open dimension of this tensor: the one on the
        same axis or, if the shape has as many as the tensor, the next in order.
        """
        return self.model._add("RESHAPE", input=self, shape=_unpacked(shape))

    def transpose(self, *axes: Any) -> Symbol:
        """Permutes the axes as `np.transpose` does. Without `axes`, reverses them."""
        perm = [self._axis(axis) for axis in _unpacked(axes) or ()]
        return self.model._add("TRANSPOSE", input=self, perm=perm or None)

    def __getitem__(self, key: Any) -> Symbol:
        return indexed(self, key)

    __add__, __radd__ = _binary("ADD"), _binary("ADD", reflected=True)
    __sub__, __rsub__ = _binary("SUB"), _binary("SUB", reflected=True)
    __mul__, __rmul__ = _binary("MUL"), _binary("MUL", reflected=True)
    __truediv__, __rtruediv__ = _binary("DIV"), _binary("DIV", reflected=True)
    __floordiv__, __rfloordiv__ = _binary("FLOOR_DIV"), _binary("FLOOR_DIV", reflected=True)
    __mod__, __rmod__ = _binary("FLOOR_MOD"), _binary("FLOOR_MOD", reflected=True)
    __and__ = __rand__ = _binary("BITWISE_AND", on_bools="LOGICAL_AND")
    __or__ = __ror__ = _binary("BITWISE_OR", on_bools="LOGICAL_OR")
    __xor__ = __rxor__ = _binary("BITWISE_XOR", on_bools="NOT_EQUAL")
    __lt__, __le__ = _comparison("LESS"), _comparison("LESS_EQUAL")
    __gt__, __ge__ = _comparison("GREATER"), _comparison("GREATER_EQUAL")

    def __pow__(self, exponent: Any) -> Symbol:
        return self.model._add("POW", base=self, exponent=exponent)

    def __rpow__(self, base: Any) -> Symbol:
        return self.model._add("POW", base=base, exponent=self)

    def __matmul__(self, other: Any) -> Symbol:
        return _matmul(self.model, self, other)

    def __rmatmul__(self, other: Any) -> Symbol:
        return _matmul(self.model, other, self)

    def __neg__(self) -> Symbol:
        return self.model._add("NEG", input=self)

    def __pos__(self) -> Symbol:
        return self

    def __abs__(self) -> Symbol:
        return self.model._add("ABS", input=self)

    def __invert__(self) -> Symbol:
        return self.model._add("LOGICAL_NOT", input=self) if self.dtype == bool else self ^ -1

    def __index__(self) -> int:
        return self.index

    def __repr__(self) -> str:
        return f"<Symbol {self.index}: {self._operand}>"

    @property
    def _dims(self) -> tuple[int | None, ...]:
        if self.shape is None:
            raise ModelError(f"the rank of {self} must be known")
        return self.shape

    def _axis(self, axis: int) -> int:
        if not isinstance(axis, int | np.integer) or not -self.ndim <= axis < self.ndim:
            raise ModelError(f"{self} has no axis {axis!r}")
        return int(axis) % self.ndim


class _Condition(Symbol):
    """A comparison's result. It has no truth value, or `max(x, y)` would pass in silence."""

    def __bool__(self) -> bool:
        raise ModelError(
            "a comparison of Symbols has no value until the model runs; "
            "use ops.select, ops.maximum or ops.if_, and & or | to combine conditions"
        )


def _unpacked(arguments: tuple[Any, ...]) -> Any:
    """The list of numbers in either `f(1, 2)` or `f((1, 2))`."""
    if len(arguments) != 1:
        return arguments
    (only,) = arguments
    return only if np.iterable(only) or (isinstance(only, Symbol) and only.ndim) else arguments


def _matmul(model: Model, a: Any, b: Any) -> Symbol:
    """BATCH_MATMUL, with NumPy's rule for vectors: a row on the left, and a column on the right."""
    is_row, is_column = (
        len(x.shape or ()) == 1 if isinstance(x, Symbol) else np.ndim(x) == 1 for x in (a, b)
    )

    def as_matrix(vector: Any) -> Any:
        return [vector] if isinstance(vector, list | tuple) else vector[None]

    a, b = as_matrix(a) if is_row else a, as_matrix(b) if is_column else b
    product = model._add("BATCH_MATMUL", a=a, b=b, transpose_b=is_column)
    if axes := [-2] * is_row + [-1] * is_column:
        return model._add("SQUEEZE", input=product, axes=axes, allow_scalar=True)
    return product
