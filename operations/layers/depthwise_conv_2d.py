"""DEPTHWISE_CONV_2D: a separate 2-D convolution of each input channel."""

import numpy as np

from nnrt.plugin import (
    FLOATS,
    KERNELS,
    QUANT8,
    Array,
    Call,
    Input,
    Option,
    Recorder,
    Shape,
    format_shape,
    register,
    require,
)

from ..common.activation import ACTIVATION
from ..common.epilogue import OUTPUT, apply_epilogue, layer_epilogue, layer_family
from ..common.gemm import launch_depthwise
from ..common.layer_operands import BIAS, FILTER_TYPES, check_bias, check_scales
from ..common.layout import LAYOUT, channels_last, from_nhwc, image_shape, shape_in_layout, to_nhwc
from ..common.rounding import QUANT16, ROUNDING, centered
from ..common.window import DILATION, PADDING, STRIDE, conv_window, iter_taps

depthwise_conv_2d = register(
    "DEPTHWISE_CONV_2D",
    """Convolves each channel separately, with a filter of [1, height, width, output channels].

    Each input channel gives `multiplier` output channels, inferred from the shapes if omitted.
    """,
    code=4,
    inputs=[
        Input("input", rank=4),
        Input("filter", FILTER_TYPES, rank=4),
        BIAS,
        PADDING,
        STRIDE,
        Option("multiplier", default=None, minimum=1),
        ACTIVATION,
        LAYOUT,
        DILATION,
        ROUNDING,
    ],
    outputs=[OUTPUT],
    variants=FLOATS + QUANT8,
    extra_variants=QUANT16,
)
depthwise_conv_2d.family(layer_family("depthwise"))


@depthwise_conv_2d.validate
def validate(op: Call) -> None:
    """Requires per-channel filter scales on axis 3, and a bias scale of input's times filter's."""
    check_scales(op, op.filter, channel_axis=3)


@depthwise_conv_2d.prepare
def prepare(op: Call) -> Shape:
    """As for CONV_2D, with a filter of [1, height, width, input channels * multiplier]."""
    batches, _, _, depth = image_shape(op)
    first, _, _, channels = op.filter.shape
    require(first == 1, f"filter must be [1, ...], but is {format_shape(op.filter.shape)}")
    require(
        channels == depth * (op.multiplier or channels // depth),
        f"filter has {channels} channels, which is not {op.multiplier or 'a whole number'} "
        f"times input's {depth}",
    )
    check_bias(op, channels)
    window = conv_window(op)
    return shape_in_layout(op, batches, window.y.output, window.x.output, channels)


@depthwise_conv_2d.execute("reference")
def reference(op: Call) -> Array:
    """Repeats each input channel `multiplier` times and sums per-channel products over the taps."""
    image, weights = to_nhwc(op, centered(op.input)), centered(op.filter)[0]
    image = image.repeat(weights.shape[-1] // image.shape[-1], axis=-1)
    acc = sum(pixels * weights[y, x] for y, x, pixels in iter_taps(image, conv_window(op)))
    return from_nhwc(op, apply_epilogue(op, op.filter, np.asarray(acc)))


@depthwise_conv_2d.execute(KERNELS)
def record(op: Call, rec: Recorder) -> None:
    """Launches the depthwise kernel, with transposes around it for NCHW."""
    epilogue = layer_epilogue(op, rec, op.filter, axis=3)
    with channels_last(op, rec) as (image, output):
        launch_depthwise(rec, image, op.filter.view, output, conv_window(op), epilogue)
