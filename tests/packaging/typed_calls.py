"""What a type checker makes of nnrt.ops. `make lint` has mypy read this file."""

from typing import Any, assert_type

from numpy.typing import NDArray

from nnrt import Quantized, Symbol, ops


def calls(symbol: Symbol, array: NDArray[Any], quantized: Quantized) -> None:
    assert_type(ops.softmax(symbol), Symbol)
    assert_type((1 - symbol)[0].reshape(-1, 2) @ array > 0, Symbol)
    assert_type(ops.sub(1.0, symbol), Symbol)
    assert_type(ops.conv_2d(symbol, quantized, array), Symbol)
    assert_type(ops.concatenation([symbol, symbol]), Symbol)
    assert_type(ops.split(symbol, 0, 2), list[Symbol])
    assert_type(ops.quantize(symbol, scale=0.5), Symbol)

    assert_type(ops.softmax(array), NDArray[Any])
    assert_type(ops.add(array, 1), NDArray[Any])
    assert_type(ops.add(quantized, quantized, scale=0.5), Quantized)
    assert_type(ops.less(quantized, quantized), NDArray[Any])
