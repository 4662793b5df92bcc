"""PyTorch's NNAPI exporter, an independent client of `add_operand` and `add_operation`."""

import numpy as np
import pytest

import nnrt

torch = pytest.importorskip("torch")
nn, functional = torch.nn, torch.nn.functional
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
IMMEDIATE = 0  # A value's bytes are in the serialized model. Others are numbered weights.


def read_model(words, weights):
    """Builds a model from PyTorch's serialization: a header, three tables and their payloads."""
    words, at = np.array(words, np.int32), 0

    def take(count, width=None):
        nonlocal at
        start, at = at, at + count * (width or 1)
        return words[start:at].reshape(count, width) if width else words[start:at]

    version, operands, values, operations, inputs, outputs = take(6)
    assert version == 1
    operands, values, operations = take(operands, 4), take(values, 3), take(operations, 3)
    model = nnrt.Model()
    for (type, rank, _, zero_point), scale in zip(operands, operands.view("f4")[:, 2], strict=True):
        model.add_operand(int(type), take(rank).tolist(), float(scale), int(zero_point))
    for index, source, length in values:
        payload = take(-(-length // 4))
        content = payload.tobytes()[:length]
        if source != IMMEDIATE:
            weight = weights[payload[0]]
            content = (
                (weight.int_repr() if weight.is_quantized else weight.detach()).numpy().tobytes()
            )
        dtype = nnrt.OperandType(operands[index, 0]).dtype
        model.set_operand_value(index, np.frombuffer(content, dtype))
    for code, reads, writes in operations:
        model.add_operation(int(code), take(reads), take(writes))
    model.identify_inputs_and_outputs(take(inputs), take(outputs))
    assert at == len(words)
    return model


def run_exported(module, x, channels_last):
    """nnrt's result for the exported module, and PyTorch's, as NumPy arrays."""
    from torch.backends._nnapi.serializer import DimOrder, serialize_model

    if channels_last:
        x = x.contiguous(memory_format=torch.channels_last)
        x.nnapi_nhwc = True
    frozen = torch.jit.freeze(torch.jit.trace(module.eval(), x))
    words, weights, in_orders, out_orders, *_ = serialize_model(frozen, [x])

    def stored(tensor, order):
        array = (tensor.int_repr() if tensor.is_quantized else tensor.detach()).numpy()
        return np.moveaxis(array, 1, -1) if order == DimOrder.CHANNELS_LAST.value else array

    (actual,) = read_model(words, weights).compile().run(stored(x, in_orders[0]))
    return actual, stored(module(x), out_orders[0])


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.depthwise, self.project = nn.Conv2d(4, 4, 3, padding=1, groups=4), nn.Conv2d(4, 4, 1)

    def forward(self, x):
        y = x + self.project(functional.hardtanh(self.depthwise(x), 0.0, 6.0))
        return torch.cat([y * torch.sigmoid(x), y - x], 1)


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        Residual,
        lambda: nn.Sequential(nn.Conv2d(4, 6, 3, stride=2, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        lambda: nn.Sequential(nn.AvgPool2d(3, 2), nn.Upsample(scale_factor=2.0), nn.PReLU()),
        lambda: nn.Sequential(
            nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 5), nn.Softmax(1)
        ),
    ],
)
def test_float_networks(make, channels_last):
    torch.manual_seed(0)
    actual, expected = run_exported(make(), torch.randn(1, 4, 9, 12), channels_last)
    np.testing.assert_allclose(actual, expected, atol=1e-5, strict=True)


def test_a_quantized_convolution(monkeypatch):
    monkeypatch.setattr(torch.backends.quantized, "engine", "qnnpack")
    torch.manual_seed(0)
    layer = torch.ao.nn.quantized.Conv2d(4, 6, 3)
    weights = torch.quantize_per_tensor(torch.randn(6, 4, 3, 3), 0.03, 0, torch.qint8)
    layer.set_weight_bias(weights, torch.randn(6))
    layer.scale, layer.zero_point = 0.2, 120
    x = torch.quantize_per_tensor(torch.randn(1, 4, 9, 12), 0.03, 128, torch.quint8)
    actual, expected = run_exported(layer, x, channels_last=True)
    # QNNPACK requantizes in float32, and NNAPI in fixed point.
    np.testing.assert_allclose(actual.astype(int), expected.astype(int), atol=1)
