"""Epilogue fusion on floats: chains of elementwise post-ops, after a layer or on their own."""

import enum
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from nnrt.plugin import Recorder, View

# In the order of native/portable/post_op_codes.h.
_FUNCTIONS = """save add subtract multiply divide maximum minimum prelu squared_difference clip
leaky_relu elu hard_swish logistic tanh softplus gelu gelu_by_tanh abs neg sqrt rsqrt exp
log""".split()  # noqa: SIM905
_MAX_STEPS = 10
_MIN_CHANNELS = 8  # With fewer, the broadcasting kernels fill their vectors better than a chain.
_UNBOUNDED = (-math.inf, math.inf)


class Kind(enum.IntEnum):
    """The kinds of a post-op's second operand."""

    NONE, SAVED, SCALAR, PER_CHANNEL, PER_ELEMENT = range(5)


class PostOp(NamedTuple):
    """One elementwise function of the running value. "save" keeps it for operands of kind SAVED."""

    function: str
    operand_kind: Kind = Kind.NONE
    operand: View | None = None
    operand_is_first: bool = False
    settings: tuple[float, ...] = ()


Steps = tuple[PostOp, ...]


class Chain(NamedTuple):
    """An elementwise launch as post-ops, which map `source` to `output`, both contiguous."""

    source: View
    steps: Steps
    output: View

    def after(self, steps: Steps, result: View) -> Steps | None:
        """`steps`, which compute `result`, and then these. None if they do not make one chain."""
        (first, *rest), source = self.steps, self.source
        if first.operand and first.operand.buffer is result.buffer:
            source, flipped = first.operand, not first.operand_is_first
            first = first._replace(operand=self.source, operand_is_first=flipped)
        if source.buffer is not result.buffer or source.dtype != result.dtype:
            return None
        is_broadcast = self.output.size != result.size
        return (
            None if is_broadcast or len(steps + self.steps) > _MAX_STEPS else (*steps, first, *rest)
        )


def offer_unary(
    rec: Recorder, function: str, source: View, output: View, settings: tuple[float, ...]
) -> None:
    """Offers the last launch, output = function(source), to the chains before and after it."""
    _offer(rec, Chain(source, (PostOp(function, settings=settings),), output))


def offer_binary(
    rec: Recorder, function: str, a: View, b: View, output: View, bounds: tuple[float, float]
) -> None:
    """As `offer_unary`, for output = clamp(function(a, b)), if one operand is not broadcast."""
    clip = () if bounds == _UNBOUNDED else (PostOp("clip", settings=bounds),)
    for source, operand, operand_is_first in ((a, b, False), (b, a, True)):
        if source.size == output.size and (kind := _kind_of(operand, output)):
            step = PostOp(function, kind, operand, operand_is_first)
            _offer(rec, Chain(source, _reading_source_once(source, (step, *clip)), output))
            return


def _kind_of(operand: View, output: View) -> Kind:
    if operand.size == output.size:
        return Kind.PER_ELEMENT
    if operand.size == 1:
        return Kind.SCALAR
    return Kind.PER_CHANNEL if operand.size == operand.shape[-1] else Kind.NONE


def _reading_source_once(source: View, steps: Steps) -> Steps:
    """Saves the source for the steps that have it as their operand, as in x * logistic(x)."""
    saves = [at for at, step in enumerate(steps) if step.function == "save" and at > 0]
    end, saved = min(saves, default=len(steps)), []
    for step in steps[:end]:
        x = step.operand
        is_source = (
            x and x.buffer is source.buffer and (x.offset, x.size) == (source.offset, source.size)
        )
        saved.append(step._replace(operand_kind=Kind.SAVED, operand=None) if is_source else step)
    needs_save = steps[0].function != "save" and any(x.operand_kind is Kind.SAVED for x in saved)
    return (*[PostOp("save")] * needs_save, *saved, *steps[end:])


def _offer(rec: Recorder, chain: Chain) -> None:
    source, steps, output = chain
    if output.dtype not in ("float32", "float16") or any(
        x.function not in _FUNCTIONS for x in steps
    ):
        return

    def fuse(rec: Recorder, consumer: object) -> None:
        if not (isinstance(consumer, Chain) and (joined := consumer.after(steps, output))):
            return
        joined, sizes = _reading_source_once(source, joined), _channel_counts(joined)
        channels = sizes[0] if sizes else 1
        if len(joined) > _MAX_STEPS or any(n != channels or n < _MIN_CHANNELS for n in sizes):
            return
        rec.launch(
            f"post_op_chain_{output.dtype}",
            input=source,
            output=consumer.output,
            rows=output.size // channels,
            chain=chain_arguments(joined, channels),
        )
        if not sizes:
            rec.allow_tiling()
        _offer(rec, Chain(source, joined, consumer.output))

    rec.offer_post_op(chain)
    rec.accept_post_ops(fuse)


def _channel_counts(steps: Steps) -> list[int]:
    return [x.operand.size for x in steps if x.operand and x.operand_kind is Kind.PER_CHANNEL]


def accept_chains(
    rec: Recorder, steps: Steps, output: View, relaunch: Callable[[Recorder, View, Steps], None]
) -> None:
    """Lets the last launch, a layer that applies `steps` to its channels-last `output`, take more.

    `relaunch(rec, output, steps)` must record the layer again.
    """

    def fuse(rec: Recorder, consumer: object) -> None:
        joined = isinstance(consumer, Chain) and consumer.after(steps, output)
        if joined and all(count == output.shape[-1] for count in _channel_counts(joined)):
            assert isinstance(consumer, Chain)
            relaunch(rec, consumer.output.reshape(output.shape), joined)

    if output.dtype.kind == "f":
        rec.accept_post_ops(fuse)


def chain_arguments(steps: Steps, channels: int) -> dict[str, Any]:
    """The PostOpChain struct of native/kernels/elementwise/post_op_chain.h."""
    coded = [{**step._asdict(), "function": _FUNCTIONS.index(step.function)} for step in steps]
    return {"length": len(steps), "channels": channels, "steps": coded}


def gemm_arguments(
    rec: Recorder, steps: Steps, output: View, requant: dict[str, Any]
) -> dict[str, Any]:
    """The `requant` and `post_ops` arguments of a GEMM kernel.

    A float32 microkernel itself applies a leading add, PReLU, hard swish and clip, in that order.
    """
    channels, rest = output.shape[-1], list(steps)
    is_open = output.dtype == "float32" and (requant["low"], requant["high"]) == _UNBOUNDED

    def take(function: str, *kinds: Kind) -> PostOp | None:
        if not (is_open and rest and rest[0].function == function):
            return None
        is_ordered = function == "add" or not rest[0].operand_is_first
        return rest.pop(0) if is_ordered and rest[0].operand_kind in (Kind.NONE, *kinds) else None

    add, prelu = take("add", Kind.PER_CHANNEL, Kind.PER_ELEMENT), take("prelu", Kind.PER_CHANNEL)
    slopes = prelu and prelu.operand
    if not prelu and (leaky := take("leaky_relu")):
        slopes = rec.constant(leaky.settings * channels, output.dtype)
    post_ops: dict[str, Any] = {
        "addend": add and add.operand,
        "addend_stride": channels if add and add.operand_kind is Kind.PER_ELEMENT else 0,
        "slopes": slopes,
        "hard_swish": bool(take("hard_swish")),
    }
    if clip := take("clip"):
        requant = requant | dict(zip(("low", "high"), clip.settings, strict=True))
    post_ops["chain"] = chain_arguments(tuple(rest), channels)
    return {"requant": requant, "post_ops": post_ops}
