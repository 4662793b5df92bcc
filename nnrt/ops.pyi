# Generated from the registry by `make generated`.
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from numpy.typing import ArrayLike, DTypeLike, NDArray
from typing_extensions import TypeVar

from .api.model import Model
from .api.quantized import Quantized
from .api.symbol import Symbol

_Data: TypeAlias = Quantized | ArrayLike
# Result types. If any input is a Symbol, so is the result; the comments describe eager calls.
# The result is Quantized if the leading input is, and an array otherwise.
_Like = TypeVar("_Like", bound=Symbol | Quantized, default=NDArray[Any])  # type: ignore[misc]
# The result is always an array.
_Array = TypeVar("_Array", bound=Symbol, default=NDArray[Any])  # type: ignore[misc]
# The result is Quantized or an array, depending on the other arguments.
_Either = TypeVar("_Either", bound=Symbol, default=Any)

def __getattr__(name: str) -> Callable[..., Any]: ...

def abs(
    input: _Like | ArrayLike,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """|input|."""

def add(
    a: _Like | ArrayLike,
    b: _Like | _Data,
    activation: str | int = 'none',
    rounding: str | int = 'litert',
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """a + b, broadcast as in NumPy."""

def approx_match(
    xyz1: _Array | _Data,
    xyz2: _Array | _Data,
    start_level: int = 8,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """Computes a soft matching between point clouds [batch, n, 3] and [batch, m, 3].

    match[b, j, i] is the mass moved between xyz2[b, j] and xyz1[b, i]. The matching is partial
    unless n divides m or m divides n."""

def argmax(
    input: _Array | _Data,
    axis: int = -1,
    keep_dims: bool = False,
    last_index: bool = False,
    *,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """Returns the index of the largest element along `axis`, or of a NaN if there is one.

    Ties give the first index, or with `last_index` the last. If no axis remains, the output
    has the shape [1]."""

def argmin(
    input: _Array | _Data,
    axis: int = -1,
    keep_dims: bool = False,
    last_index: bool = False,
    *,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """Returns the index of the smallest element along `axis`, or of a NaN if there is one.

    Ties give the first index, or with `last_index` the last. If no axis remains, the output
    has the shape [1]."""

def atan2(
    a: _Array | _Data,
    b: _Array | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """The angle of (x, y) = (b, a)."""

def attention(
    query: _Array | _Data,
    key: _Array | _Data,
    value: _Array | _Data,
    mask: _Array | _Data | None = None,
    scale: float | None = None,
    causal: bool = False,
    softcap: float = 0.0,
    zero_masked_rows: bool = True,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """softmax(query @ key.T * scale + mask) @ value, on [batch, heads, positions, features].

    Leading axes may be left out, and are broadcast. `key` and `value` may also have fewer heads,
    each of which then serves a group of consecutive query heads. `mask` is broadcast to [batch,
    heads, queries, keys]; a bool mask keeps the keys where it is true. `scale` defaults to 1 /
    sqrt(features). With `causal`, the last query sees every key, and each earlier query one fewer.
    With `softcap`, a score x becomes softcap * tanh(x / softcap) before the mask. A query that sees
    no key gives zeros, or NaN without `zero_masked_rows`."""

def average_pool_2d(
    input: _Like | ArrayLike,
    padding: str | int | Sequence[int | Sequence[int]] = 'valid',
    stride: int | Sequence[int] = 1,
    *,
    filter_size: int | Sequence[int],
    activation: str | int = 'none',
    layout: str | int = 'nhwc',
    dilation: int | Sequence[int] = 1,
    ceil_mode: bool = False,
    count_include_pad: bool = False,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """The mean of each window. Padding counts, as zeros, only with `count_include_pad`.

    With `ceil_mode`, a last window that starts on the image may overhang the padding."""

def axis_aligned_bbox_transform(
    boxes: _Like | ArrayLike,
    deltas: _Like | _Data,
    batch_indices: _Like | _Data,
    image_sizes: _Like | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Applies per-class deltas to each box (x1, y1, x2, y2), and clips the result to its image.

    A row of `deltas` has (dx, dy, dw, dh) for each class: the centre moves by (dx, dy) times the
    box size, and the size is then multiplied by exp(dw, dh). `image_sizes` has (height, width) for
    each batch index."""

def batch_matmul(
    a: _Like | ArrayLike,
    b: _Like | _Data,
    transpose_a: bool = False,
    transpose_b: bool = False,
    rounding: str | int = 'litert',
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Multiplies the matrices in the last two axes of `a` and `b`, each transposed first if asked.

    The other axes are broadcast."""

def batch_to_space_nd(
    input: _Like | ArrayLike,
    block_shape: _Like | _Data,
    layout: str | int = 'nhwc',
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Interleaves images into blocks of `block_shape` pixels. The inverse of SPACE_TO_BATCH_ND."""

def bidirectional_sequence_lstm(
    input: _Array | _Data,
    fw_input_to_input_weights: _Array | _Data | None = None,
    *,
    fw_input_to_forget_weights: _Array | _Data,
    fw_input_to_cell_weights: _Array | _Data,
    fw_input_to_output_weights: _Array | _Data,
    fw_recurrent_to_input_weights: _Array | _Data | None = None,
    fw_recurrent_to_forget_weights: _Array | _Data,
    fw_recurrent_to_cell_weights: _Array | _Data,
    fw_recurrent_to_output_weights: _Array | _Data,
    fw_cell_to_input_weights: _Array | _Data | None = None,
    fw_cell_to_forget_weights: _Array | _Data | None = None,
    fw_cell_to_output_weights: _Array | _Data | None = None,
    fw_input_gate_bias: _Array | _Data | None = None,
    fw_forget_gate_bias: _Array | _Data,
    fw_cell_gate_bias: _Array | _Data,
    fw_output_gate_bias: _Array | _Data,
    fw_projection_weights: _Array | _Data | None = None,
    fw_projection_bias: _Array | _Data | None = None,
    bw_input_to_input_weights: _Array | _Data | None = None,
    bw_input_to_forget_weights: _Array | _Data,
    bw_input_to_cell_weights: _Array | _Data,
    bw_input_to_output_weights: _Array | _Data,
    bw_recurrent_to_input_weights: _Array | _Data | None = None,
    bw_recurrent_to_forget_weights: _Array | _Data,
    bw_recurrent_to_cell_weights: _Array | _Data,
    bw_recurrent_to_output_weights: _Array | _Data,
    bw_cell_to_input_weights: _Array | _Data | None = None,
    bw_cell_to_forget_weights: _Array | _Data | None = None,
    bw_cell_to_output_weights: _Array | _Data | None = None,
    bw_input_gate_bias: _Array | _Data | None = None,
    bw_forget_gate_bias: _Array | _Data,
    bw_cell_gate_bias: _Array | _Data,
    bw_output_gate_bias: _Array | _Data,
    bw_projection_weights: _Array | _Data | None = None,
    bw_projection_bias: _Array | _Data | None = None,
    fw_output_state: _Array | _Data | None = None,
    fw_cell_state: _Array | _Data | None = None,
    bw_output_state: _Array | _Data | None = None,
    bw_cell_state: _Array | _Data | None = None,
    aux_input: _Array | _Data | None = None,
    fw_aux_input_to_input_weights: _Array | _Data | None = None,
    fw_aux_input_to_forget_weights: _Array | _Data | None = None,
    fw_aux_input_to_cell_weights: _Array | _Data | None = None,
    fw_aux_input_to_output_weights: _Array | _Data | None = None,
    bw_aux_input_to_input_weights: _Array | _Data | None = None,
    bw_aux_input_to_forget_weights: _Array | _Data | None = None,
    bw_aux_input_to_cell_weights: _Array | _Data | None = None,
    bw_aux_input_to_output_weights: _Array | _Data | None = None,
    activation: str | int = 'tanh',
    cell_clip: float = 0,
    projection_clip: float = 0,
    merge_outputs: bool = False,
    time_major: bool = False,
    fw_input_layer_norm_weights: _Array | _Data | None = None,
    fw_forget_layer_norm_weights: _Array | _Data | None = None,
    fw_cell_layer_norm_weights: _Array | _Data | None = None,
    fw_output_layer_norm_weights: _Array | _Data | None = None,
    bw_input_layer_norm_weights: _Array | _Data | None = None,
    bw_forget_layer_norm_weights: _Array | _Data | None = None,
    bw_cell_layer_norm_weights: _Array | _Data | None = None,
    bw_output_layer_norm_weights: _Array | _Data | None = None,
    return_states: bool = False,
    input_quantization: str | int = 'none',
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> Any:
    """One LSTM forwards over a sequence and another backwards. `aux_input`, `merge_outputs` and `return_states` work as in BIDIRECTIONAL_SEQUENCE_RNN."""

def bidirectional_sequence_rnn(
    input: _Array | _Data,
    fw_weights: _Array | _Data,
    fw_recurrent_weights: _Array | _Data,
    fw_bias: _Array | _Data,
    fw_hidden_state: _Array | _Data | None = None,
    *,
    bw_weights: _Array | _Data,
    bw_recurrent_weights: _Array | _Data,
    bw_bias: _Array | _Data,
    bw_hidden_state: _Array | _Data | None = None,
    aux_input: _Array | _Data | None = None,
    fw_aux_weights: _Array | _Data | None = None,
    bw_aux_weights: _Array | _Data | None = None,
    activation: str | int = 'tanh',
    time_major: bool = False,
    merge_outputs: bool = False,
    return_states: bool = False,
    input_quantization: str | int = 'none',
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> Any:
    """One RNN forwards over a sequence and another backwards. `aux_input` feeds both through their auxiliary weights or, if they have none, is the backward RNN's input. `merge_outputs` concatenates the two outputs, and `return_states` adds the final states."""

def binary_op(
    a: _Like | ArrayLike,
    b: _Like | _Data,
    kind: str | int,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """One of twelve functions of a and b, where b may be a number. Broadcasting is ncnn's, not NumPy's: the operand of lower rank lines up with the leading axes. `out=a` works in place."""

def bitcast(
    input: _Array | _Data,
    *,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """Reads the same bytes as `dtype`. A narrower type adds a last axis; a wider one removes it."""

def bitwise_and(
    a: _Array | _Data,
    b: _Array | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """a & b."""

def bitwise_or(
    a: _Array | _Data,
    b: _Array | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """a | b."""

def bitwise_xor(
    a: _Array | _Data,
    b: _Array | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """a ^ b."""

def box_with_nms_limit(
    scores: _Either | _Data,
    boxes: _Either | _Data,
    batch_indices: _Either | _Data,
    score_threshold: float = 0.0,
    max_num_detections: int = -1,
    kernel: str | int = 'hard',
    iou_threshold: float = 0.5,
    sigma: float = 0.5,
    nms_score_threshold: float = 0.001,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> tuple[_Either, _Either, _Either, _Either]:
    """Non-maximum suppression (NMS) per image and per class, except the background class 0.

    `scores` is [rois, classes], and `boxes` has (x1, y1, x2, y2) for each score. Consecutive rows
    with the same batch index form an image. Among the boxes that score above `score_threshold`, NMS
    repeatedly selects the best, decays the other scores by `kernel`, and drops those below
    `nms_score_threshold`. The decay factor is exp(-IoU^2 / sigma) for "gaussian". At an IoU of
    `iou_threshold` or more, it is 0 for "hard" and 1 - IoU for "linear".

    Returns the scores, boxes, classes and batch indices of each image's top `max_num_detections`
    (all, if negative), sorted by class and then by score."""

def broadcast_to(
    input: _Like | ArrayLike,
    shape: _Like | _Data,
    both_ways: bool = False,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Broadcasts a tensor to `shape` by NumPy's rules.

    With `both_ways`, the input keeps its own dimension where `shape` has a 1 or lacks the axis."""

def cast(
    input: _Either | _Data,
    wrap: bool = False,
    *,
    dtype: DTypeLike | None = None,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Either:
    """Converts elements to `dtype`, ignoring scale and zero point. Floats are truncated, with NaN as 0. Values out of range saturate, except that integers wrap around with `wrap`."""

def ceil(
    input: _Like | ArrayLike,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """The input, rounded up."""

def channel_shuffle(
    input: _Like | ArrayLike,
    num_groups: int,
    axis: int = -1,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Splits `axis` into `num_groups` equal groups and interleaves their channels."""

def check(
    input: _Like | ArrayLike,
    is_invalid: _Like | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Returns `input`, or fails if an element of `is_invalid` is true."""

def clip(
    input: _Like | ArrayLike,
    low: float = ...,
    high: float = ...,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """min(max(input, low), high)."""

def concatenation(
    inputs: Sequence[_Like | ArrayLike],
    axis: int = 0,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Joins tensors along `axis`. Quantized inputs are requantized to the output's parameters."""

def conv_2d(
    input: _Like | ArrayLike,
    filter: _Like | _Data,
    bias: _Like | _Data | None = None,
    padding: str | int | Sequence[int | Sequence[int]] = 'valid',
    stride: int | Sequence[int] = 1,
    activation: str | int = 'none',
    layout: str | int = 'nhwc',
    dilation: int | Sequence[int] = 1,
    rounding: str | int = 'litert',
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Convolves images with a filter of [output channels, height, width, input channels]."""

def cos(
    input: _Like | ArrayLike,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """The cosine, of radians."""

def cumsum(
    input: _Array | _Data,
    axis: int = -1,
    exclusive: bool = False,
    reverse: bool = False,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """Computes cumulative sums along `axis`, from the end if `reverse` is set.

    With `exclusive`, each sum excludes the element at its own index."""

def depthwise_conv_2d(
    input: _Like | ArrayLike,
    filter: _Like | _Data,
    bias: _Like | _Data | None = None,
    padding: str | int | Sequence[int | Sequence[int]] = 'valid',
    stride: int | Sequence[int] = 1,
    multiplier: int | None = None,
    activation: str | int = 'none',
    layout: str | int = 'nhwc',
    dilation: int | Sequence[int] = 1,
    rounding: str | int = 'litert',
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Convolves each channel separately, with a filter of [1, height, width, output channels].

    Each input channel gives `multiplier` output channels, inferred from the shapes if omitted."""

def depth_to_space(
    input: _Like | ArrayLike,
    block_size: int,
    layout: str | int = 'nhwc',
    mode: str | int = 'dcr',
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Rearranges each pixel's channels into a `block_size` x `block_size` square, row by row.

    In `mode` "dcr", consecutive input channels go to one output pixel. In "crd" (pixel shuffle),
    they go to one output channel."""

def dequantize(
    input: _Array | _Data,
    *,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """(input - zero_point) * scale."""

def detection_postprocessing(
    scores: _Array | _Data,
    deltas: _Array | _Data,
    anchors: _Array | _Data,
    scale_y: float = 10.0,
    scale_x: float = 10.0,
    scale_h: float = 5.0,
    scale_w: float = 5.0,
    use_regular_nms: bool = False,
    max_num_detections: int = 10,
    max_classes_per_detection: int = 1,
    max_detections_per_class: int = 100,
    score_threshold: float = 0.0,
    iou_threshold: float = 0.5,
    background_in_labels: bool = False,
    has_background: bool = True,
    convention: str | int = 'nnapi',
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> tuple[_Array, _Array, _Array, _Array]:
    """Decodes the boxes of a single-shot detector (SSD), and applies non-maximum suppression.

    `scores` is [batches, anchors, classes], and class 0 is ignored if `has_background` is set.
    `anchors` are (y, x, height, width), and a row of `deltas` starts with (dy, dx, dh, dw) times
    the four scales. Boxes must score above `score_threshold`, and are suppressed at an IoU of
    `iou_threshold` or more. With `use_regular_nms`, NMS runs per class. Otherwise it runs once, on
    each anchor's best score, and a kept anchor yields its top `max_classes_per_detection` classes.

    Returns scores, boxes (y1, x1, y2, x2) and classes, sorted best first and zero-padded, and the
    number of detections per image. Labels of foreground classes start at 1 with
    `background_in_labels`, and otherwise at 0.

    In the "tflite" `convention`, a box exactly at a threshold is kept, the outputs always have
    `max_classes_per_detection` slots per detection, and a kept anchor counts as one detection."""

def div(
    a: _Like | ArrayLike,
    b: _Like | _Data,
    activation: str | int = 'none',
    truncate: bool = False,
    rounding: str | int = 'litert',
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """a / b, broadcast as in NumPy. Integers round down, or toward zero with `truncate`, and give 0 where b is 0."""

def dynamic_fake_quantize(
    input: _Array | _Data,
    axis: int = -1,
    symmetric: bool = False,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """Quantizes floats to int8 and dequantizes them again, as dynamic-range layers do.

    Elements whose indices before `axis` agree share a scale and zero point, chosen to span their
    range and 0. With `symmetric`, the zero point is 0."""

def dynamic_update_slice(
    input: _Like | ArrayLike,
    update: _Like | _Data,
    start: _Like | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Returns `input` with `update` written at `start`, which is clamped so that the update fits."""

def elu(
    input: _Like | ArrayLike,
    alpha: float = 1.0,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """alpha * (exp(input) - 1) where the input is negative, and elsewhere the input."""

def embedding_lookup(
    lookups: _Like | _Data,
    values: _Like | ArrayLike,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Gathers the rows of `values` at the indices in `lookups`."""

def emd_cost(
    xyz1: _Array | _Data,
    xyz2: _Array | _Data,
    start_level: int = 8,
    gradients: bool = False,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> Any:
    """The approximate earth mover's distance between point clouds [batch, n, 3] and [batch, m, 3].

    The cost is a sum of Euclidean (not squared) distances. With `gradients`, its gradients are
    returned too. Equals MATCH_COST and MATCH_COST_GRAD of the clouds' APPROX_MATCH, but needs only
    O(n + m) memory."""

def equal(
    a: _Array | _Data,
    b: _Array | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """a == b, broadcast as in NumPy."""

def erf(
    input: _Like | ArrayLike,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """The error function."""

def exp(
    input: _Like | ArrayLike,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """e ** input."""

def expand_dims(
    input: _Like | ArrayLike,
    axis: int = 0,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Inserts an axis of dimension 1 at position `axis` of the output."""

def fill(
    shape: _Like | _Data,
    value: _Like | ArrayLike,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Returns a tensor of `shape` filled with `value`, and of the same element type."""

def floor(
    input: _Like | ArrayLike,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """The input, rounded down."""

def floor_div(
    a: _Array | _Data,
    b: _Array | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """a / b, rounded down. Integers give 0 where b is 0."""

def floor_mod(
    a: _Array | _Data,
    b: _Array | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """The remainder of a / b that has the sign of b. Integers give 0 where b is 0."""

def fully_connected(
    input: _Like | ArrayLike,
    weights: _Like | _Data,
    bias: _Like | _Data | None = None,
    activation: str | int = 'none',
    rounding: str | int = 'litert',
    keep_dims: bool = False,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Multiplies the input, read as rows of `size` elements, by weights of [units, size].

    The output is [rows, units], or with `keep_dims` has the input's axes, of which the last must
    be of that `size`."""

def gated_activation(
    gate: _Array | _Data,
    value: _Array | _Data,
    function: str | int = 'silu',
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """function(gate) * value, with broadcasting. `function` is "silu", "gelu" or "gelu_tanh"."""

def gather(
    input: _Like | ArrayLike,
    axis: int,
    indices: _Like | _Data,
    batch_dims: int = 0,
    allow_negative: bool = False,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Gathers the slices at `indices` along `axis`. The axes of `indices` replace that axis.

    With `allow_negative`, negative indices count from the end. The first `batch_dims` axes of both
    tensors are batch axes, and each batch has its own indices."""

def gather_elements(
    input: _Like | ArrayLike,
    indices: _Like | _Data,
    axis: int = 0,
    allow_negative: bool = False,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Gathers one element per index. For axis 0, `output[i, j] = input[indices[i, j], j]`.

    `allow_negative` is as for GATHER."""

def gather_nd(
    input: _Like | ArrayLike,
    indices: _Like | _Data,
    batch_dims: int = 0,
    allow_negative: bool = False,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Gathers slices by coordinate tuples: the last axis of `indices` indexes the leading axes.

    `batch_dims` and `allow_negative` are as for GATHER."""

def gelu(
    input: _Like | ArrayLike,
    approximate: bool = False,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """input * Phi(input), where Phi is the normal CDF, or its tanh form with `approximate`."""

def generate_proposals(
    scores: _Either | _Data,
    deltas: _Either | _Data,
    anchors: _Either | _Data,
    image_sizes: _Either | _Data,
    height_stride: float,
    width_stride: float,
    pre_nms_top_n: int = -1,
    post_nms_top_n: int = -1,
    iou_threshold: float = 0.7,
    min_size: float = 0.0,
    layout: str | int = 'nhwc',
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> tuple[_Either, _Either, _Either]:
    """Turns the scores and deltas of a region proposal network (RPN) into boxes.

    Each of the `anchors` (x1, y1, x2, y2) is placed at every cell of the feature map, where it has
    one score and four deltas as in AXIS_ALIGNED_BBOX_TRANSFORM. Each image's top `pre_nms_top_n`
    boxes are taken (all, if not positive). Those wider and taller than `min_size` go through
    non-maximum suppression at `iou_threshold`, until `post_nms_top_n` are kept (all, if negative).

    Returns scores, boxes and batch indices, sorted by image and then by score."""

def greater(
    a: _Array | _Data,
    b: _Array | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """a > b, broadcast as in NumPy."""

def greater_equal(
    a: _Array | _Data,
    b: _Array | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """a >= b, broadcast as in NumPy."""

def grid_sample(
    input: _Array | _Data,
    grid: _Array | _Data,
    mode: str | int = 'linear',
    padding: str | int = 'zeros',
    align_corners: bool = False,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """Interpolates channels-last images of 1 to 3 axes at the points of `grid`.

    `grid` is [batches, ..., axes], in pixels and with x first. `padding` gives the pixels outside
    the image. Reflection is about border pixels' centres with `align_corners`, else their edges."""

def grouped_conv_2d(
    input: _Like | ArrayLike,
    filter: _Like | _Data,
    bias: _Like | _Data | None = None,
    padding: str | int | Sequence[int | Sequence[int]] = 'valid',
    stride: int | Sequence[int] = 1,
    *,
    groups: int,
    activation: str | int = 'none',
    layout: str | int = 'nhwc',
    dilation: int | Sequence[int] = 1,
    rounding: str | int = 'litert',
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Splits the input and output channels into `groups`, and convolves each group separately.

    The filter is [output channels, height, width, input channels of one group]."""

def hard_swish(
    input: _Like | ArrayLike,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """input * relu6(input + 3) / 6."""

def hashtable_lookup(
    lookups: _Either | _Data,
    keys: _Either | _Data,
    values: _Either | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> tuple[_Either, _Either]:
    """Returns the row of `values` for each key in `lookups`, and 1 for a hit or 0 for a miss.

    `keys` has one key per row, in ascending order. A miss gives a row of zero bytes."""

def heatmap_max_keypoint(
    heatmap: _Like | ArrayLike,
    boxes: _Like | _Data,
    layout: str | int = 'nhwc',
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> tuple[_Like, _Like]:
    """Finds the peak of each square heatmap, with sub-pixel precision.

    Returns the peak's score, and its position (x, y) in the box (x1, y1, x2, y2) that the heatmap
    covers."""

def hybrid_conv_2d(
    input: _Array | _Data,
    filter: _Array | _Data,
    scales: _Array | _Data,
    zero_points: _Array | _Data | None = None,
    bias: _Array | _Data | None = None,
    padding: str | int | Sequence[int | Sequence[int]] = 'valid',
    stride: int | Sequence[int] = 1,
    groups: int = 1,
    activation: str | int = 'none',
    layout: str | int = 'nhwc',
    dilation: int | Sequence[int] = 1,
    input_quantization: str | int = 'asymmetric',
    scale_last: bool = False,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """Convolves images with integers of [output channels, height, width, input channels / groups].

    `scales`, `zero_points` and `scale_last` are as for HYBRID_FULLY_CONNECTED. The input is rounded
    to int8 by image, "symmetric" or "asymmetric", or as a whole, "onnx"."""

def hybrid_fully_connected(
    input: _Array | _Data,
    weights: _Array | _Data,
    scales: _Array | _Data,
    zero_points: _Array | _Data | None = None,
    bias: _Array | _Data | None = None,
    activation: str | int = 'none',
    bits: int = 8,
    block_size: int = 0,
    input_quantization: str | int = 'asymmetric',
    scale_last: bool = False,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """Multiplies the input's last axis by integer weights of [units, size], and adds `bias`.

    A weight is (integer - zero point) * scale. `scales` and `zero_points` have one
    entry in all, one per row, or [rows, blocks] for blocks of `block_size`, a multiple of 8. The
    default zero point is the middle of the range. With `bits=4`, each byte holds two integers, the
    first in its low half.

    `input_quantization` says how the input is rounded to int8 first: by row, "symmetric" or
    "asymmetric"; as a whole, "onnx"; by row and block, "blockwise"; or "none". With `scale_last`,
    the input's scale multiplies the finished sum, and not each scale of the weights."""

def hybrid_gather(
    indices: _Array | _Data,
    weights: _Array | _Data,
    scales: _Array | _Data,
    zero_points: _Array | _Data | None = None,
    bits: int = 8,
    block_size: int = 0,
    allow_negative: bool = False,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """Gathers the rows of integer `weights` at `indices`, and dequantizes them to float32.

    A weight is (integer - zero point) * scale. `scales` and `zero_points` have one
    entry in all, one per row, or [rows, blocks] for blocks of `block_size`, a multiple of 8. The
    default zero point is the middle of the range. With `bits=4`, each byte holds two integers, the
    first in its low half."""

def if_(
    condition: _Either | _Data,
    then_model: Model,
    else_model: Model,
    inputs: Sequence[_Either | _Data] = (),
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> list[_Either]:
    """Runs `then_model` on `inputs` if `condition` is true, and otherwise `else_model`."""

def instance_normalization(
    input: _Array | _Data,
    gamma: float = 1.0,
    beta: float = 0.0,
    epsilon: float = 1e-05,
    layout: str | int = 'nhwc',
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """(input - mean) / sqrt(variance + epsilon) * gamma + beta, for each channel of each image."""

def l2_normalization(
    input: _Like | ArrayLike,
    axis: int = -1,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Divides by the Euclidean norm along `axis`, or by 1e-6 if the norm is smaller."""

def l2_pool_2d(
    input: _Array | _Data,
    padding: str | int | Sequence[int | Sequence[int]] = 'valid',
    stride: int | Sequence[int] = 1,
    *,
    filter_size: int | Sequence[int],
    activation: str | int = 'none',
    layout: str | int = 'nhwc',
    dilation: int | Sequence[int] = 1,
    ceil_mode: bool = False,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """The root mean square of each window.

    With `ceil_mode`, a last window that starts on the image may overhang the padding."""

def layer_normalization(
    input: _Array | _Data,
    gamma: _Array | _Data | None = None,
    beta: _Array | _Data | None = None,
    axis: int = -1,
    epsilon: float = 1e-05,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """(input - mean) / sqrt(variance + epsilon) * gamma + beta, over the axes from `axis` on.

    `gamma` and `beta` are broadcast to those axes."""

def leaky_relu(
    input: _Like | ArrayLike,
    alpha: float = 0.01,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """alpha * input where the input is negative, and elsewhere the input."""

def left_shift(
    a: _Array | _Data,
    b: _Array | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """a << b. A count outside the type's width shifts every bit out."""

def less(
    a: _Array | _Data,
    b: _Array | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """a < b, broadcast as in NumPy."""

def less_equal(
    a: _Array | _Data,
    b: _Array | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """a <= b, broadcast as in NumPy."""

def local_response_normalization(
    input: _Array | _Data,
    radius: int,
    bias: float = 1.0,
    alpha: float = 1.0,
    beta: float = 0.5,
    axis: int = -1,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """input / (bias + alpha * s) ** beta, where s sums the squares within `radius` along `axis`."""

def log(
    input: _Like | ArrayLike,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Natural logarithm."""

def logical_and(
    a: _Array | _Data,
    b: _Array | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """a and b, broadcast as in NumPy."""

def logical_not(
    input: _Array | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """True where the input is false."""

def logical_or(
    a: _Array | _Data,
    b: _Array | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """a or b, broadcast as in NumPy."""

def logistic(
    input: _Like | ArrayLike,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """1 / (1 + exp(-input))."""

def log_softmax(
    input: _Like | ArrayLike,
    beta: float = 1.0,
    axis: int = -1,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Computes the logarithm of SOFTMAX, and stays accurate where SOFTMAX would underflow.

    Give the axis by keyword: the second positional argument is `beta`, as in NNAPI."""

def lsh_projection(
    hash: _Array | _Data,
    input: _Array | _Data,
    weight: _Array | _Data | None = None,
    projection: str | int = 'sparse',
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """Locality-sensitive hashing, with one bit per seed in `hash`, which is [functions, bits].

    A bit is 1 if the fingerprints of its seed joined with each row of `input` have a positive sum.
    "dense" weights the rows by `weight` and returns every bit. "sparse" packs each function's bits
    into an integer, with the function's index in the bits above. "sparse_deprecated" omits the
    index."""

def lstm(
    input: _Array | _Data,
    input_to_input_weights: _Array | _Data | None = None,
    *,
    input_to_forget_weights: _Array | _Data,
    input_to_cell_weights: _Array | _Data,
    input_to_output_weights: _Array | _Data,
    recurrent_to_input_weights: _Array | _Data | None = None,
    recurrent_to_forget_weights: _Array | _Data,
    recurrent_to_cell_weights: _Array | _Data,
    recurrent_to_output_weights: _Array | _Data,
    cell_to_input_weights: _Array | _Data | None = None,
    cell_to_forget_weights: _Array | _Data | None = None,
    cell_to_output_weights: _Array | _Data | None = None,
    input_gate_bias: _Array | _Data | None = None,
    forget_gate_bias: _Array | _Data,
    cell_gate_bias: _Array | _Data,
    output_gate_bias: _Array | _Data,
    projection_weights: _Array | _Data | None = None,
    projection_bias: _Array | _Data | None = None,
    output_state: _Array | _Data | None = None,
    cell_state: _Array | _Data | None = None,
    activation: str | int = 'tanh',
    cell_clip: float = 0,
    projection_clip: float = 0,
    input_layer_norm_weights: _Array | _Data | None = None,
    forget_layer_norm_weights: _Array | _Data | None = None,
    cell_layer_norm_weights: _Array | _Data | None = None,
    output_layer_norm_weights: _Array | _Data | None = None,
    input_quantization: str | int = 'none',
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> tuple[_Array, _Array, _Array, _Array]:
    """One step of an LSTM. Without input gate operands, that gate is 1 - forget gate (CIFG). Peepholes, projection and layer normalization apply if their weights are given. A clip of 0 disables clipping. An omitted state is zero, and `scratch_buffer` is filled with zeros."""

def match_cost(
    xyz1: _Array | _Data,
    xyz2: _Array | _Data,
    match: _Array | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """For each pair of clouds, the sum of match[b, j, i] times the Euclidean distance from xyz1[b, i] to xyz2[b, j]."""

def match_cost_grad(
    xyz1: _Array | _Data,
    xyz2: _Array | _Data,
    match: _Array | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> tuple[_Array, _Array]:
    """The gradients of MATCH_COST with respect to xyz1 and xyz2, with the match held constant."""

def maximum(
    a: _Like | ArrayLike,
    b: _Like | _Data,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """b where a < b, and elsewhere a, also for NaN."""

def max_pool_2d(
    input: _Like | ArrayLike,
    padding: str | int | Sequence[int | Sequence[int]] = 'valid',
    stride: int | Sequence[int] = 1,
    *,
    filter_size: int | Sequence[int],
    activation: str | int = 'none',
    layout: str | int = 'nhwc',
    dilation: int | Sequence[int] = 1,
    ceil_mode: bool = False,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """The maximum of each window.

    With `ceil_mode`, a last window that starts on the image may overhang the padding."""

def mean(
    input: _Like | ArrayLike,
    axes: _Like | _Data,
    keep_dims: int = False,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Computes the mean over `axes`. If no axis remains, the output has shape [1]."""

def minimum(
    a: _Like | ArrayLike,
    b: _Like | _Data,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """b where b < a, and elsewhere a, also for NaN."""

def mirror_pad(
    input: _Like | ArrayLike,
    paddings: _Like | _Data,
    mode: str | int = 'reflect',
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Pads a tensor with its mirror image. `paddings` is as for PAD.

    Mode "symmetric" repeats the border elements, and "reflect" does not."""

def mod(
    a: _Array | _Data,
    b: _Array | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """The remainder of a / b that has the sign of a. Integers give 0 where b is 0."""

def mul(
    a: _Like | ArrayLike,
    b: _Like | _Data,
    activation: str | int = 'none',
    rounding: str | int = 'litert',
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """a * b, broadcast as in NumPy."""

def neg(
    input: _Like | ArrayLike,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """-input."""

def nonzero(
    input: _Array | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """Returns a row of coordinates for each true element, in row-major order, like `np.argwhere`."""

def non_max_suppression(
    boxes: _Array | _Data,
    scores: _Array | _Data,
    max_output_boxes_per_class: int = 2147483647,
    iou_threshold: float = 0.5,
    score_threshold: float | None = None,
    box_format: str | int = 'corners',
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """ONNX's NonMaxSuppression. Returns a row of indices (batch, class, box) per kept box.

    `boxes` is [batches, n, 4] and `scores` is [batches, classes, n]. `box_format` "corners" gives
    two opposite corners, and "center" gives the centre and then the size. In each image and class,
    the boxes that score above `score_threshold` (all, if it is omitted) are visited best first. A
    box is kept unless its IoU with a kept box exceeds `iou_threshold`."""

def not_equal(
    a: _Array | _Data,
    b: _Array | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """a != b, broadcast as in NumPy."""

def pack(
    axis: int,
    inputs: Sequence[_Like | ArrayLike],
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Stacks tensors of equal shape and quantization along a new axis, at position `axis`."""

def pad(
    input: _Like | ArrayLike,
    paddings: _Like | _Data,
    mode: str | int = 'zeros',
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Pads a tensor with zeros. `paddings` has a row (before, after) for each axis.

    `mode` "edge" repeats the border elements instead, and "wrap" repeats the whole tensor."""

def pad_v2(
    input: _Like | ArrayLike,
    paddings: _Like | _Data,
    pad_value: _Like | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Like PAD, but pads with `pad_value`, which is a raw quantized value for a quantized input."""

def pow(
    base: _Like | ArrayLike,
    exponent: _Like | _Data,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """base ** exponent, with C's special cases. Integers truncate where the exponent is negative."""

def prelu(
    input: _Like | ArrayLike,
    alpha: _Like | _Data,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """alpha * input where the input is negative, and elsewhere the input."""

def quantize(
    input: _Either | _Data,
    rounding: str | int = 'litert',
    *,
    dtype: DTypeLike | None = None,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Either:
    """round(input / scale) + zero_point, saturated. The input may be quantized already."""

def quantized_16bit_lstm(
    input: _Like | ArrayLike,
    input_to_input_weights: _Like | _Data,
    input_to_forget_weights: _Like | _Data,
    input_to_cell_weights: _Like | _Data,
    input_to_output_weights: _Like | _Data,
    recurrent_to_input_weights: _Like | _Data,
    recurrent_to_forget_weights: _Like | _Data,
    recurrent_to_cell_weights: _Like | _Data,
    recurrent_to_output_weights: _Like | _Data,
    input_gate_bias: _Like | _Data,
    forget_gate_bias: _Like | _Data,
    cell_gate_bias: _Like | _Data,
    output_gate_bias: _Like | _Data,
    cell_state: _Like | _Data,
    output_state: _Like | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> tuple[_Like, _Like]:
    """One step of a plain LSTM in integers. The input and the output have scale 1/128 and zero point 128, the cell state has scale 1/2048, and all weights share one scale and zero point. As on Android, a gate multiplies [input, output_state] by [recurrent weights, input weights], concatenated in that order, so a trained matrix is split after its first `units` columns."""

def quantized_lstm(
    input: _Like | ArrayLike,
    input_to_input_weights: _Like | _Data | None = None,
    *,
    input_to_forget_weights: _Like | _Data,
    input_to_cell_weights: _Like | _Data,
    input_to_output_weights: _Like | _Data,
    recurrent_to_input_weights: _Like | _Data | None = None,
    recurrent_to_forget_weights: _Like | _Data,
    recurrent_to_cell_weights: _Like | _Data,
    recurrent_to_output_weights: _Like | _Data,
    cell_to_input_weights: _Like | _Data | None = None,
    cell_to_forget_weights: _Like | _Data | None = None,
    cell_to_output_weights: _Like | _Data | None = None,
    input_gate_bias: _Like | _Data | None = None,
    forget_gate_bias: _Like | _Data,
    cell_gate_bias: _Like | _Data,
    output_gate_bias: _Like | _Data,
    projection_weights: _Like | _Data | None = None,
    projection_bias: _Like | _Data | None = None,
    output_state: _Like | _Data,
    cell_state: _Like | _Data,
    input_layer_norm_weights: _Like | _Data | None = None,
    forget_layer_norm_weights: _Like | _Data | None = None,
    cell_layer_norm_weights: _Like | _Data | None = None,
    output_layer_norm_weights: _Like | _Data | None = None,
    cell_clip: float = 0,
    projection_clip: float = 0,
    input_intermediate_scale: float = 0.000244140625,
    forget_intermediate_scale: float = 0.000244140625,
    cell_intermediate_scale: float = 0.000244140625,
    output_intermediate_scale: float = 0.000244140625,
    hidden_state_zero_point: int = 0,
    hidden_state_scale: float = 0.0078125,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> tuple[_Like, _Like, _Like]:
    """One step of an LSTM in integers, with the variants of LSTM. The cell state's scale is a power of two from 2^-15 to 2^-9. The intermediate scales quantize the inputs of layer normalization. The hidden state is the input of the projection, if any, or else the output."""

def random(
    shape: _Array | _Data,
    seeds: _Array | _Data,
    distribution: str | int = 'uniform',
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """Draws float32 numbers of `shape`, "uniform" in [0, 1) or standard "normal".

    The two `seeds` make the numbers reproducible, except that (0, 0) gives new ones on each run."""

def random_multinomial(
    logits: _Array | _Data,
    sample_count: int,
    seeds: _Array | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """Draws `sample_count` classes from the softmax of each row of `logits`.

    The two `seeds` make the samples reproducible, except that (0, 0) gives new samples on each run.
    A class whose logit is not finite is never drawn."""

def range(
    start: _Array | _Data,
    limit: _Array | _Data,
    delta: _Array | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """Returns `start`, `start + delta` and so on, up to but excluding `limit`.

    If all three are Python numbers, the result is float32."""

def rank(
    input: _Array | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """Returns the number of axes of a tensor, as a scalar."""

def reduce_all(
    input: _Array | _Data,
    axes: _Array | _Data,
    keep_dims: bool = False,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """Logical AND over `axes`. If no axis remains, the output has the shape [1]."""

def reduce_any(
    input: _Array | _Data,
    axes: _Array | _Data,
    keep_dims: bool = False,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """Logical OR over `axes`. If no axis remains, the output has the shape [1]."""

def reduce_max(
    input: _Like | ArrayLike,
    axes: _Like | _Data,
    keep_dims: bool = False,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """The maximum over `axes`. If no axis remains, the output has the shape [1]."""

def reduce_min(
    input: _Like | ArrayLike,
    axes: _Like | _Data,
    keep_dims: bool = False,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """The minimum over `axes`. If no axis remains, the output has the shape [1]."""

def reduce_prod(
    input: _Array | _Data,
    axes: _Array | _Data,
    keep_dims: bool = False,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """The product over `axes`. If no axis remains, the output has the shape [1]."""

def reduce_sum(
    input: _Like | ArrayLike,
    axes: _Like | _Data,
    keep_dims: bool = False,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """The sum over `axes`. If no axis remains, the output has the shape [1]."""

def relu(
    input: _Like | ArrayLike,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """max(input, 0)."""

def relu1(
    input: _Like | ArrayLike,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """The input, clamped to [-1, 1]."""

def relu6(
    input: _Like | ArrayLike,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """The input, clamped to [0, 6]."""

def reshape(
    input: _Like | ArrayLike,
    shape: _Like | _Data,
    zero_keeps_size: bool = False,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Returns the same elements in a new shape. One dimension may be -1, and is then inferred.

    With `zero_keeps_size`, a 0 in `shape` copies the input's dimension on that axis."""

def resize_bilinear(
    input: _Like | ArrayLike,
    size: int | Sequence[int] | None = None,
    factor: float | Sequence[float] | None = None,
    layout: str | int = 'nhwc',
    align_corners: bool = False,
    half_pixel_centers: bool = False,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Resizes images to `size`, or by `factor`, each given as (height, width)."""

def resize_nearest_neighbor(
    input: _Like | ArrayLike,
    size: int | Sequence[int] | None = None,
    factor: float | Sequence[float] | None = None,
    layout: str | int = 'nhwc',
    align_corners: bool = False,
    half_pixel_centers: bool = False,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Resizes images by nearest neighbor to `size`, or by `factor`, each as (height, width)."""

def reverse(
    input: _Like | ArrayLike,
    axis: _Like | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Reverses the order of the elements along one `axis`."""

def right_shift(
    a: _Array | _Data,
    b: _Array | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """a >> b, which keeps the sign. A count outside the type's width shifts every bit out."""

def rms_normalization(
    input: _Array | _Data,
    gamma: _Array | _Data | None = None,
    axis: int = -1,
    epsilon: float = 1e-05,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """input / sqrt(mean(input ** 2) + epsilon) * gamma, over the axes from `axis` on.

    `gamma` is broadcast to those axes."""

def rnn(
    input: _Array | _Data,
    weights: _Array | _Data,
    recurrent_weights: _Array | _Data,
    bias: _Array | _Data,
    hidden_state: _Array | _Data | None = None,
    activation: str | int = 'tanh',
    input_quantization: str | int = 'none',
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> tuple[_Array, _Array]:
    """One step of activation(input @ weights.T + hidden_state @ recurrent_weights.T + bias), which is both the next state and the output. An omitted state is zero."""

def roi_align(
    input: _Like | ArrayLike,
    rois: _Like | _Data,
    batch: _Like | _Data | None = None,
    *,
    output_height: int,
    output_width: int,
    height_stride: float = 1.0,
    width_stride: float = 1.0,
    height_sampling_ratio: int = 0,
    width_sampling_ratio: int = 0,
    layout: str | int = 'nhwc',
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Resamples boxes (x1, y1, x2, y2), which must lie on the feature map, to a fixed size.

    `batch` has the image index of each box, and box coordinates are divided by the strides. Each
    output cell is the mean of a grid of bilinear samples. A sampling ratio of 0 takes about one
    sample per pixel."""

def roi_align_v2(
    input: _Like | ArrayLike,
    rois: _Like | _Data,
    batch: _Like | _Data | None = None,
    batch_mode: str | int = 'index',
    *,
    output_height: int,
    output_width: int,
    spatial_scale: float = 1.0,
    sampling_ratio: int = 0,
    aligned: bool = False,
    layout: str | int = 'nchw',
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Resamples boxes (x1, y1, x2, y2) to a fixed size, as torchvision, ONNX and Paddle do.

    Depending on `batch_mode`, `batch` has the image index of each box ("index"), the number of
    boxes in each image ("counts"), or the offset of each image's first box followed by the total
    ("offsets"). Box coordinates are multiplied by `spatial_scale`, and `aligned` then subtracts
    half a pixel. Each output cell is the mean of a grid of bilinear samples, which are 0 outside
    the feature map. A `sampling_ratio` of 0 takes about one sample per pixel."""

def roi_pooling(
    input: _Like | ArrayLike,
    rois: _Like | _Data,
    batch: _Like | _Data | None = None,
    *,
    output_height: int,
    output_width: int,
    height_stride: float = 1.0,
    width_stride: float = 1.0,
    layout: str | int = 'nhwc',
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Max-pools boxes (x1, y1, x2, y2), which must lie on the feature map, to a fixed size.

    `batch` has the image index of each box, and box coordinates are divided by the strides. A box
    is rounded to whole pixels and includes both ends. An output cell with no pixels is 0."""

def rotary_embedding(
    input: _Array | _Data,
    cos: _Array | _Data,
    sin: _Array | _Data,
    size: int | None = None,
    interleaved: bool = False,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """Maps pairs (a, b) on the last axis to (a * cos - b * sin, b * cos + a * sin).

    The first `size` features are rotated, by default all. Their first half is paired with their
    second half, or with `interleaved` each with its neighbour. `cos` and `sin` have an entry for
    each pair or for each rotated feature, and their other axes are broadcast."""

def round(
    input: _Like | ArrayLike,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Nearest integer, ties to even."""

def rsqrt(
    input: _Like | ArrayLike,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """1 / sqrt(input)."""

def scatter_nd(
    input: _Like | ArrayLike,
    indices: _Like | _Data,
    updates: _Like | _Data,
    reduction: str | int = 'none',
    allow_negative: bool = False,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Returns `input` with `updates` written to the slices that GATHER_ND reads at `indices`.

    With duplicate indices the last update wins, unless a `reduction` combines the input with
    every update."""

def select(
    condition: _Like | _Data,
    a: _Like | ArrayLike,
    b: _Like | _Data,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """a where the condition holds, and elsewhere b. All three are broadcast as in NumPy."""

def shape(
    input: _Array | _Data,
    *,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Array:
    """Returns the dimensions of a tensor, as int32 or int64."""

def sign(
    input: _Like | ArrayLike,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """The sign: -1, 0 or 1. NaN stays NaN."""

def sin(
    input: _Like | ArrayLike,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """The sine, of radians."""

def slice(
    input: _Like | ArrayLike,
    begin: _Like | _Data,
    size: _Like | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Extracts `size` elements from `begin` on each axis. A size of -1 runs to the end of the axis."""

def softmax(
    input: _Like | ArrayLike,
    beta: float = 1.0,
    axis: int = -1,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Computes exp(beta * input), normalized to sum to 1 along `axis`.

    Give the axis by keyword, as in `softmax(x, axis=1)`. The second positional argument is `beta`,
    as in NNAPI, so `softmax(x, 1)` works along the last axis."""

def softplus(
    input: _Like | ArrayLike,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """log(1 + exp(input))."""

def space_to_batch_nd(
    input: _Like | ArrayLike,
    block_shape: _Like | _Data,
    paddings: _Like | _Data,
    layout: str | int = 'nhwc',
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Zero-pads images, then moves each position within a `block_shape` block to the batch axis.

    `paddings` has a row (before, after) for the height and a row for the width."""

def space_to_depth(
    input: _Like | ArrayLike,
    block_size: int,
    layout: str | int = 'nhwc',
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Moves each square of side `block_size` into one pixel's channels. Inverts DEPTH_TO_SPACE."""

def split(
    input: _Like | ArrayLike,
    axis: int,
    num_splits: int,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> list[_Like]:
    """Splits a tensor into `num_splits` equal parts along `axis`."""

def split_v(
    input: _Like | ArrayLike,
    sizes: _Like | _Data,
    axis: int = 0,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> list[_Like]:
    """Splits a tensor into parts of `sizes` along `axis`. One size may be -1, for the remainder."""

def sqrt(
    input: _Like | ArrayLike,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """The square root."""

def squared_difference(
    a: _Like | ArrayLike,
    b: _Like | _Data,
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """(a - b) ** 2."""

def squeeze(
    input: _Like | ArrayLike,
    axes: _Like | _Data | None = None,
    allow_scalar: bool = False,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Removes `axes`, which must have dimension 1. By default, removes all axes of dimension 1.

    If no axis is left, the output has shape [1], or rank 0 with `allow_scalar`."""

def strided_slice(
    input: _Like | ArrayLike,
    begin: _Like | _Data,
    end: _Like | _Data,
    strides: _Like | _Data,
    begin_mask: int = 0,
    end_mask: int = 0,
    shrink_axis_mask: int = 0,
    allow_scalar: bool = False,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Slices each axis like Python's `begin:end:stride`.

    Bit i of `begin_mask` or `end_mask` omits that bound on axis i. Bit i of `shrink_axis_mask`
    removes axis i, whose slice must have one element. If no axis is left, the output has shape [1],
    or rank 0 with `allow_scalar`."""

def sub(
    a: _Like | ArrayLike,
    b: _Like | _Data,
    activation: str | int = 'none',
    rounding: str | int = 'litert',
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """a - b, broadcast as in NumPy."""

def svdf(
    input: _Array | _Data,
    weights_feature: _Array | _Data,
    weights_time: _Array | _Data,
    bias: _Array | _Data | None = None,
    *,
    state: _Array | _Data,
    rank: int = 1,
    activation: str | int = 'none',
    input_quantization: str | int = 'none',
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> tuple[_Array, _Array]:
    """One step of a low-rank layer over time, in which each unit sums `rank` filters. A filter projects the input to one feature and takes a weighted sum of its last `memory` features. `state` is [batches, filters * memory], oldest first; each filter's last slot is unused."""

def tanh(
    input: _Like | ArrayLike,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """The hyperbolic tangent."""

def tile(
    input: _Like | ArrayLike,
    multiples: _Like | _Data,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Repeats a tensor `multiples[i]` times along each axis i."""

def topk_v2(
    input: _Either | _Data,
    k: int,
    axis: int = -1,
    largest: bool = True,
    ties: str | int = 'last',
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> tuple[_Either, _Either]:
    """Returns the `k` largest (or smallest) elements along `axis`, sorted, and their indices.

    Among equal elements the last comes first, as in NNAPI. TFLite and ONNX use `ties="first"`. NaN
    ranks above every number."""

def transpose(
    input: _Like | ArrayLike,
    perm: _Like | _Data | None = None,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Permutes axes: output axis i is input axis `perm[i]`. By default, reverses the axes."""

def transpose_conv_2d(
    input: _Like | ArrayLike,
    filter: _Like | _Data,
    bias: _Like | _Data | None = None,
    output_shape: _Like | _Data | None = None,
    padding: str | int | Sequence[int | Sequence[int]] = 'valid',
    stride: int | Sequence[int] = 1,
    activation: str | int = 'none',
    layout: str | int = 'nhwc',
    rounding: str | int = 'litert',
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """The gradient of CONV_2D, with a filter of [output channels, height, width, input channels].

    Padding crops the output, and a negative bottom or right extends it. With "same" or "valid",
    `output_shape` selects one of the shapes that CONV_2D would map to the input's shape."""

def tri_to_vec(
    matrix: _Like | ArrayLike,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Packs the lower triangles of matrices [D, N, N], row by row, into [D, N(N + 1) / 2]."""

def unidirectional_sequence_gru(
    input: _Array | _Data,
    weights: _Array | _Data,
    recurrent_weights: _Array | _Data,
    bias: _Array | _Data,
    recurrent_bias: _Array | _Data,
    hidden_state: _Array | _Data | None = None,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> tuple[_Array, _Array]:
    """A GRU over [steps, batches, size]. Returns the outputs of all steps, and the final state.

    Weights and biases stack the update gate, the reset gate and the candidate. The reset gate
    multiplies the candidate's recurrent product, `recurrent_bias` included."""

def unidirectional_sequence_lstm(
    input: _Array | _Data,
    input_to_input_weights: _Array | _Data | None = None,
    *,
    input_to_forget_weights: _Array | _Data,
    input_to_cell_weights: _Array | _Data,
    input_to_output_weights: _Array | _Data,
    recurrent_to_input_weights: _Array | _Data | None = None,
    recurrent_to_forget_weights: _Array | _Data,
    recurrent_to_cell_weights: _Array | _Data,
    recurrent_to_output_weights: _Array | _Data,
    cell_to_input_weights: _Array | _Data | None = None,
    cell_to_forget_weights: _Array | _Data | None = None,
    cell_to_output_weights: _Array | _Data | None = None,
    input_gate_bias: _Array | _Data | None = None,
    forget_gate_bias: _Array | _Data,
    cell_gate_bias: _Array | _Data,
    output_gate_bias: _Array | _Data,
    projection_weights: _Array | _Data | None = None,
    projection_bias: _Array | _Data | None = None,
    output_state: _Array | _Data | None = None,
    cell_state: _Array | _Data | None = None,
    activation: str | int = 'tanh',
    cell_clip: float = 0,
    projection_clip: float = 0,
    time_major: bool = False,
    input_layer_norm_weights: _Array | _Data | None = None,
    forget_layer_norm_weights: _Array | _Data | None = None,
    cell_layer_norm_weights: _Array | _Data | None = None,
    output_layer_norm_weights: _Array | _Data | None = None,
    return_states: bool = False,
    input_quantization: str | int = 'none',
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> Any:
    """An LSTM over [batches, steps, size], or over [steps, batches, size] if `time_major`. With `return_states`, the final output state and cell state follow the output."""

def unidirectional_sequence_rnn(
    input: _Array | _Data,
    weights: _Array | _Data,
    recurrent_weights: _Array | _Data,
    bias: _Array | _Data,
    hidden_state: _Array | _Data | None = None,
    activation: str | int = 'tanh',
    time_major: int = 0,
    return_states: bool = False,
    input_quantization: str | int = 'none',
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> Any:
    """An RNN over [batches, steps, size], or over [steps, batches, size] if `time_major`. With `return_states`, the final state follows the output."""

def vec_to_tri(
    vector: _Like | ArrayLike,
    *,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> _Like:
    """Unpacks [D, N(N + 1) / 2] into lower triangular matrices [D, N, N], with zeros above."""

def while_(
    condition: Model,
    body: Model,
    inputs: Sequence[_Either | _Data],
    *,
    scale: float | None = None,
    zero_point: int | None = None,
    name: str | None = None,
    out: NDArray[Any] | Quantized | Sequence[Any] | None = None,
) -> list[_Either]:
    """Runs `body` while `condition` returns true. Both models take all of `inputs`.

    Each iteration's outputs replace the leading inputs. Their final values are returned."""
