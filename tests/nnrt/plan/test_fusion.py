"""Epilogue fusion, copy propagation and concat elimination keep results bit for bit."""

import numpy as np
import pytest

from nnrt import Quantized, ops
from nnrt.backends.cpu import tiled_fusion
from support.devices import ISAS, check_model, model_of, random_tensor, stored, using
from support.rewrites import kernels, layer, without


def launches_saved(model, x, rewrite):
    """How many launches a pass removes. Also checks that it keeps the results."""
    check_model(model, stored(x))
    on, off = without("fold_scale_and_shift"), without("fold_scale_and_shift", rewrite)
    for isa in ISAS:
        with using(isa):
            results = [model.compile(rewrites=r).run(stored(x)) for r in (on, off)]
        for folded, apart in zip(*results, strict=True):
            np.testing.assert_array_equal(folded, apart)
    return len(kernels(model, x, rewrites=off)) - len(kernels(model, x, rewrites=on))


def silu(x):
    return ops.mul(x, ops.logistic(x))


def ramp(*shape):
    return np.linspace(-1, 1, np.prod(shape), dtype=np.float32).reshape(shape)


@pytest.mark.parametrize(
    ("tail", "saved"),
    [
        (lambda y, x: ops.add(y, x), 1),
        (lambda y, x: ops.add(x, y, activation="relu6"), 1),
        (lambda y, x: ops.add(y, ramp(y.shape[3])), 1),
        (lambda y, x: ops.prelu(ops.add(y, x), ramp(1, 1, y.shape[3])), 2),
        (lambda y, x: ops.leaky_relu(y, alpha=0.3), 1),
        (lambda y, x: ops.hard_swish(ops.add(x, y)), 2),
        (lambda y, x: ops.clip(ops.add(y, x), low=-0.5, high=2), 2),
        (lambda y, x: ops.concatenation([ops.leaky_relu(ops.add(y, x)), x], 3), 3),
        (lambda y, x: ops.add(y, ops.tanh(x)), 1),
        (lambda y, x: ops.add(ops.add(y, x), x), 2),
        (lambda y, x: ops.add(ops.leaky_relu(y), x), 2),
        (lambda y, x: ops.add(ops.relu(y), x), 1),
        (lambda y, x: ops.add(y, y), 1),
        (lambda y, x: ops.add(x, silu(y)), 3),
        (lambda y, x: ops.concatenation([silu(silu(y)), x], 3), 5),
        (lambda y, x: ops.div(ops.mul(y, ops.clip(ops.add(y, 3.0), low=0, high=6)), 6.0), 3),
        (lambda y, x: ops.sub(ramp(y.shape[3]), ops.maximum(x, ops.gelu(y))), 3),
        (lambda y, x: ops.mul(y, ops.tanh(ops.softplus(y))), 3),
        (lambda y, x: [y, ops.add(y, x)], 0),
        (lambda y, x: ops.prelu(x, y), 1),
        (lambda y, x: ops.add(y, ramp(y.shape[2], 1)), 0),
        (lambda y, x: ops.add(y, ramp(2, *y.shape)), 0),
    ],
)
@pytest.mark.parametrize(
    ("shape", "function", "filter"),
    [
        ((1, 7, 5, 5), ops.conv_2d, (5, 2, 2, 5)),
        ((2, 9, 7, 24), ops.conv_2d, (24, 2, 2, 24)),
        ((1, 3, 2, 75), ops.conv_2d, (75, 2, 2, 75)),
        ((2, 7, 9, 20), ops.conv_2d, (20, 3, 3, 20)),
        ((2, 11, 13, 35), ops.conv_2d, (35, 3, 3, 35)),
        ((1, 14, 11, 2), ops.conv_2d, (2, 1, 7, 2)),
        ((2, 3, 70, 41), ops.depthwise_conv_2d, (1, 3, 3, 41)),
        ((1, 4, 9, 3), ops.depthwise_conv_2d, (1, 3, 3, 3)),
    ],
)
def test_a_float_layer_fuses_its_post_ops(rng, shape, function, filter, tail, saved):
    x = random_tensor(rng, shape, "float32")
    weights = random_tensor(rng, filter, "float32") / 8
    model = model_of(lambda x: tail(function(x, weights, padding="same"), x), x)
    if function is ops.depthwise_conv_2d:  # It does not write into a concatenation.
        saved = min(saved, len(model.graph.nodes) - 1 - (model.outputs[0].shape[3] > shape[3]))
    assert launches_saved(model, x, "epilogue_fusion") == saved


UNARY = [ops.logistic, ops.tanh, ops.hard_swish, ops.abs, ops.neg, ops.elu, ops.relu6, ops.erf]
BINARY = [ops.add, ops.sub, ops.mul, ops.maximum, ops.minimum, ops.prelu]


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_random_elementwise_graphs_keep_their_results(rng, dtype):
    def graph(x):
        values = [x]
        for _ in range(rng.integers(2, 14)):
            earlier, shape = rng.choice(values[-3:]), x.shape[rng.integers(4) :]
            other = earlier if rng.random() < 0.5 else random_tensor(rng, shape or 1, dtype)
            pair = (values[-1], other)[:: rng.choice([1, -1])]
            is_unary = rng.random() < 0.5
            values.append(rng.choice(UNARY)(values[-1]) if is_unary else rng.choice(BINARY)(*pair))
        return values[-1]

    saved = 0
    for shape in [(2, 3, 5), (3, 40, 24), (1, 2, 1100), (1, 1, 9)] * 15:
        x = random_tensor(rng, shape, dtype)
        model = model_of(graph, x)
        for isa in ISAS:
            with using(isa):
                on, off = (model.compile(rewrites=r) for r in (["epilogue_fusion"], False))
            np.testing.assert_array_equal(on.run(x)[0], off.run(x)[0])
        saved += len(off.profile(x).steps) - len(on.profile(x).steps)
    assert saved > 100


@pytest.mark.parametrize("arithmetic", [None, "xnnpack", "onnxruntime"])
@pytest.mark.parametrize("combine", [ops.mul, ops.add, ops.squared_difference])
@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_a_function_of_a_tensor_and_its_lookup_is_one_lookup(dtype, combine, arithmetic):
    x = Quantized(np.arange(256).astype(dtype), 0.05, 100)
    model = model_of(lambda x: combine(ops.logistic(x), x, scale=0.03, zero_point=9), x)
    check_model(model, x.values, arithmetic=arithmetic)
    assert kernels(model, x, arithmetic=arithmetic) == ["look_up"]


@pytest.mark.parametrize("units", [64, 139])
def test_gemv_fuses_post_ops_too(rng, units):
    x = random_tensor(rng, (1, units), "float32")
    model = model_of(
        lambda x: ops.prelu(
            ops.add(layer(rng, ops.fully_connected, x, (units, units)), x), ramp(units)
        ),
        x,
    )
    assert launches_saved(model, x, "epilogue_fusion") == 2


def test_an_addend_is_not_taken_for_the_input_of_a_tiled_stage(rng, monkeypatch):
    def block(x):
        shortcut = layer(rng, ops.conv_2d, x, (8, 1, 1, 8))
        return ops.add(layer(rng, ops.conv_2d, x, (8, 3, 3, 8), padding="same"), shortcut)

    monkeypatch.setattr(tiled_fusion, "_CACHE_BYTES", 16 << 10)
    x = random_tensor(rng, (1, 70, 11, 8), "float32")
    model = model_of(block, x)
    check_model(model, x)
    assert kernels(model, x) == ["convolution_float32"] * 2


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_consecutive_lookup_tables_are_composed(dtype):
    def steps(x):
        y = ops.quantize(x, dtype="int8", scale=0.07, zero_point=-3)
        y = ops.sub(y, Quantized(np.int8([40]), 0.02), scale=0.06, zero_point=9)
        return ops.logistic(ops.mul(y, Quantized(np.int8([-90]), 0.01), scale=0.05))

    x = Quantized(np.arange(256).astype(dtype), 0.05, 100)
    model = model_of(steps, x)
    assert launches_saved(model, x, "epilogue_fusion") == 3
    assert kernels(model, x) == ["look_up"]


@pytest.mark.parametrize(("channels", "parts", "saved"), [(64, 2, 1), (116, 2, 1), (120, 8, 0)])
def test_a_channel_shuffle_folds_into_a_split(rng, channels, parts, saved):
    x = random_tensor(rng, (2, 3, 5, channels), "uint8")
    model = model_of(lambda x: ops.split(ops.channel_shuffle(x, 2), 3, parts), x)
    assert launches_saved(model, x, "copy_propagation") == saved


def test_slices_of_rearranged_tensors(rng):
    def rearranged(x):
        y = ops.transpose(x, rng.permutation(4))
        y = ops.reshape(y, rng.permutation(x.shape)) if rng.random() < 0.4 else y
        return [part_of(y) for _ in range(rng.integers(1, 3))]

    def part_of(y):
        is_cut = rng.random(4) < 0.4
        begin = rng.integers(0, np.array(y.shape) // 2 + 1) * is_cut
        end = np.where(is_cut, rng.integers(begin + 1, np.array(y.shape) + 1), y.shape)
        return ops.strided_slice(y, begin, end, np.where(is_cut, rng.integers(1, 4, 4), 1))

    inputs = [ramp(*rng.choice([1, 2, 4, 6, 9], 3), 12) for _ in range(150)]
    assert sum(launches_saved(model_of(rearranged, x), x, "copy_propagation") for x in inputs) > 30


@pytest.mark.parametrize(("axis", "images", "copies"), [(3, 2, 1), (1, 1, 1), (0, 2, 1), (2, 2, 3)])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_results_are_written_straight_into_a_concatenation(rng, dtype, axis, images, copies):
    def joined(x):
        wide = layer(rng, ops.conv_2d, x, (17, 3, 3, 17), padding="same")
        narrow = layer(rng, ops.conv_2d, x, (17, 1, 1, 17))
        return ops.concatenation([wide, ops.transpose(x, [0, 2, 1, 3]), narrow], axis)

    x = random_tensor(rng, (images, 7, 7, 17), dtype)
    model = model_of(joined, x)
    check_model(model, x)
    assert kernels(model, x).count("copy") == copies
    assert (
        kernels(model, x, rewrites=without("concat_elimination", "copy_propagation")).count("copy")
        == 4
    )


def test_nested_concatenations_and_shared_parts(rng):
    def joined(x):
        a, b, c = (layer(rng, ops.conv_2d, x, (size, 1, 1, 3)) for size in (1, 4, 9))
        inner = ops.concatenation([ops.concatenation([a], 3), b, b], 3)
        return ops.concatenation([inner, c, x], 3), c

    x = random_tensor(rng, (2, 5, 3, 3), "float32")
    check_model(model_of(joined, x), x)
