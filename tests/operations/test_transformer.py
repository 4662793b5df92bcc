"""Attention, RMS norm, rotary embedding and gates, and the passes that find them."""

import numpy as np
import pytest

import nnrt
from nnrt import ops
from support.devices import assert_matches, check_devices, check_model, check_on_gpu, model_of
from support.litert import run_reference
from support.rewrites import without

SWAP = [0, 2, 1, 3]


def floats(rng, *shape, dtype="float32"):
    return rng.standard_normal(shape).astype(dtype)


def steps(model, *inputs):
    return [step.kernel for step in model.compile(threads=1).profile(*inputs).steps]


def check_fused(model, *inputs):
    """The passes must not change the results of the graph as it was written."""
    expected = model.compile("reference", rewrites=False).run(*inputs)
    for actual, wanted in zip(check_model(model, *inputs), expected, strict=True):
        assert_matches(actual, wanted)


@pytest.mark.parametrize("queries", [1, 3, 17, 70])
@pytest.mark.parametrize("keys", [0, 1, 19, 200])
def test_attention(rng, queries, keys):
    for mask_shape in [None, (keys,), (2, 1, 1, keys), (queries, keys), (2, 6, queries, 1)]:
        heads, (size, value_size) = rng.choice([1, 2, 6]), rng.choice([1, 16, 37, 80], 2)
        tensors = [
            floats(rng, 2, 6, queries, size),
            floats(rng, 2, heads, keys, size),
            floats(rng, 1, heads, keys, value_size),
        ]
        if mask_shape:
            mask = floats(rng, *mask_shape)
            tensors.append(mask > -0.5 if rng.random() < 0.5 else np.where(mask > 1, -np.inf, mask))
        options = {"causal": bool(rng.integers(2)), "softcap": rng.choice([0, 0, 2.0])}
        check_devices(
            lambda *tensors, options=options: ops.attention(*tensors, **options), *tensors
        )


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_on_the_gpu(rng, dtype):
    query, key, value = (
        floats(rng, *shape, dtype=dtype) for shape in [(2, 4, 3, 9), (2, 2, 40, 9), (1, 40, 130)]
    )
    mask = rng.random((3, 40)) < [[0.7], [0], [1]]
    check_on_gpu(lambda *x: ops.attention(*x, causal=True, softcap=3), query, key, value, mask)
    check_on_gpu(ops.rms_normalization, query, key[0, 0, 0])
    for function in ("silu", "gelu", "gelu_tanh"):
        check_on_gpu(
            lambda a, b, f=function: ops.gated_activation(a, b, f), query * 4, key[0, 0, 0]
        )
    for angles, interleaved in [(3, False), (3, True), (6, False), (6, True)]:
        tables = floats(rng, 3, angles, dtype=dtype), floats(rng, 2, 1, 1, angles, dtype=dtype)
        check_on_gpu(lambda *x, flag=interleaved: ops.rotary_embedding(*x, 6, flag), query, *tables)


@pytest.mark.parametrize("queries", [1, 20])
def test_masked_rows_and_nan(rng, queries):
    query, key = floats(rng, 2, queries, 4), floats(rng, 2, 5, 4)
    query[1] = np.nan
    hidden = np.zeros((2, 1, 5), bool)
    hidden[1] = True
    (result,) = check_devices(ops.attention, query, key, key, hidden)
    assert not result[0].any() and np.isnan(result[1]).all()
    (result,) = check_devices(
        lambda *x: ops.attention(*x, zero_masked_rows=False), query, key, key, hidden
    )
    assert np.isnan(result).all()


def test_activations_are_never_subnormal():
    x = np.linspace(-110, -8, 20001, dtype=np.float32)
    for result in (
        ops.gelu(x),
        ops.gelu(x, approximate=True),
        ops.gated_activation(x, np.float32(1)),
    ):
        assert np.all((result == 0) | (abs(result) >= np.finfo(np.float32).tiny))


def grouped_attention(q, k, v, keeps):
    """Attention as PyTorch exports it, from [batch, positions, heads, features]."""

    def repeated(x):
        heads = ops.expand_dims(ops.transpose(x, SWAP), 2)
        return ops.reshape(ops.broadcast_to(heads, [3, 1, 1], both_ways=True), [2, 6, -1, 8])

    keys = ops.mul(ops.transpose(repeated(k), [0, 1, 3, 2]), 0.6)
    scores = ops.batch_matmul(ops.transpose(ops.mul(q, 0.6), SWAP), keys)
    weights = ops.softmax(ops.add(scores, ops.select(keeps, np.float32(0), -np.inf)))
    weights = ops.select(ops.not_equal(weights, weights), np.float32(0), weights)
    return ops.transpose(ops.batch_matmul(weights, repeated(v)), SWAP)


def test_exported_attention_reads_and_writes_its_heads_in_place(rng):
    model = nnrt.Model()
    inputs = [
        model.input(name, (2, None, heads, 8)) for name, heads in zip("qkv", (6, 2, 2), strict=True)
    ]
    model.output("y", grouped_attention(*inputs, model.input("keeps", (None, None), "bool")))
    compiled, reference = model.compile(), model.compile("reference", rewrites=False)
    for queries, keys in [(5, 9), (21, 120), (1, 7), (1, 1), (2, 1), (3, 4), (0, 3)]:
        feeds = [
            floats(rng, 2, queries, 6, 8),
            *floats(rng, 2, 2, keys, 2, 8),
            rng.random((queries, keys)) < 0.6,
        ]
        assert_matches(compiled.run(*feeds)[0], reference.run(*feeds)[0])
        if queries and keys > 1:
            assert [step.kernel for step in compiled.profile(*feeds).steps] == [
                "select_int32",
                "attention",
            ]


@pytest.mark.parametrize(
    "scores_of",
    [
        lambda s, m: ops.div(ops.add(m, s), 4.0),
        lambda s, m: ops.add(ops.select(ops.less(m, 0.0), np.float32(-3e38), ops.mul(s, 0.3)), m),
        lambda s, m: ops.add(s, np.zeros((4, 7), np.float32)),
        lambda s, m: ops.add(s, np.zeros((2, 1, 4, 7), np.float32)),
    ],
)
def test_scales_and_masks_in_any_order(rng, scores_of):
    def function(q, k, v, mask):
        scores = scores_of(ops.batch_matmul(q, k, transpose_b=True), mask)
        return ops.batch_matmul(ops.softmax(scores, beta=0.5), v)

    inputs = floats(rng, 3, 4, 5), floats(rng, 1, 7, 5), floats(rng, 7, 6), floats(rng, 4, 7)
    model = model_of(function, *inputs)
    assert "attention" in steps(model, *inputs)
    check_fused(model, *inputs)


def test_a_pass_says_why_it_declined(rng, command, tmp_path):
    def function(x):
        weights = ops.softmax(ops.batch_matmul(x, x, transpose_b=True))
        return ops.batch_matmul(weights, x), weights

    x = floats(rng, 4, 5)
    model = model_of(function, x)
    reason = "SOFTMAX (operation 1): its attention weights are also used elsewhere"
    assert model.compile().profile(x).declined == [reason]
    model.save(tmp_path / "model.nnrt")
    assert reason in command("inspect", tmp_path / "model.nnrt", "--plan").out


def rotate_half(x, start=4):
    first, second = (ops.strided_slice(x, [0, at], [99, at + 4], [1, 1]) for at in (0, start))
    return ops.concatenation([ops.neg(second), first], axis=1)


def variance(x, axis=-1):
    return ops.add(ops.mean(ops.mul(x, x), [axis], keep_dims=True), 0.1)


@pytest.mark.parametrize(
    ("function", "kernel"),
    [
        (
            lambda x, y: ops.mul(np.arange(8, dtype="f"), ops.mul(ops.rsqrt(variance(x)), x)),
            "standardize_float32",
        ),
        (lambda x, y: ops.div(x, ops.sqrt(variance(x))), "standardize_float32"),
        (lambda x, y: ops.div(x, ops.sqrt(variance(x, 0))), None),
        (lambda x, y: ops.add(ops.mul(y, rotate_half(x)), ops.mul(x, y)), "rotary_embedding"),
        (lambda x, y: ops.add(ops.mul(y, rotate_half(x, 3)), ops.mul(x, y)), None),
        (lambda x, y: ops.mul(y, ops.mul(ops.logistic(x), x)), "silu_gate_float32"),
        (lambda x, y: ops.mul(ops.gelu(x, approximate=True), y), "gelu_tanh_gate_float32"),
        (lambda x, y: ops.mul(y, ops.mul(ops.logistic(y), x)), None),
    ],
)
def test_elementwise_patterns(rng, function, kernel):
    inputs, unchained = floats(rng, 2, 3, 8), without("epilogue_fusion")
    model = model_of(function, *inputs)
    found = [step.kernel for step in model.compile(rewrites=unchained).profile(*inputs).steps]
    assert found == [kernel] if kernel else len(found) > 2
    check_fused(model, *inputs)


def test_export_decomposes_them(rng, tmp_path):
    def block(x, angles):
        query = ops.rotary_embedding(
            ops.rms_normalization(x, angles),
            ops.cos(ops.slice(angles, [0], [2])),
            np.float32([0.5, 2]),
            4,
        )
        key = ops.rotary_embedding(
            ops.slice(x, [0, 0, 0], [2, 5, 6]), angles, angles, interleaved=True
        )
        return ops.gated_activation(
            ops.attention(query, key, key, np.arange(5) != 0, causal=True, softcap=2), x
        )

    inputs = floats(rng, 4, 5, 6), floats(rng, 6)
    model = model_of(block, *inputs)
    model.save(path := tmp_path / "model.tflite")
    assert_matches(run_reference(path.read_bytes(), *inputs)[0], model.compile().run(*inputs)[0])
