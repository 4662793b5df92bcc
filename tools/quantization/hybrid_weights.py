"""Rounds the weights of hybrid layers to 8 or 4 bits: a search over scales, and then GPTQ."""

from typing import NamedTuple

import numpy as np

from nnrt.plugin import Array

from .moments import InputMoments
from .ranges import MIN_SCALE
from .weights import damped_hessian, gptq_round, ldl_feedback

_CHUNK = 1 << 16  # Weights searched at once, which then stay in the cache.
_GPTQ_ROWS = 4096
_CENTERING = 0.9  # Under 1, so that float32 sums leave the covariance positive definite.
_FRACTIONS = np.linspace(1.1, 0.62, 17, dtype=np.float32)  # Of the scale that just fits, to try.


class BlockedWeights(NamedTuple):
    """Symmetric integer weights, with a scale for each row and block."""

    codes: Array  # int8 [rows, depth]
    scales: Array  # [rows, blocks]
    mean_error: Array  # Of each row's output. Bias correction subtracts it from the bias.


def round_rows(
    weights: Array,
    bits: int,
    block_size: int,
    moments: InputMoments | None,
    has_bias: bool = False,
    damping: float = 0,
) -> BlockedWeights:
    """Quantizes [groups, rows, depth] weights. A `block_size` of 0 gives each row one scale."""
    groups, rows, depth = weights.shape
    size, bounds = block_size or depth, (-8, 7) if bits == 4 else (-127, 127)
    importance = np.ones((groups, depth), np.float32) if moments is None else moments.powers
    importance = importance / (importance.mean() or 1) + np.float32(0.01 + damping)
    scales = np.stack(
        [_scales(*pair, size, bits) for pair in zip(weights, importance, strict=True)]
    )
    codes: Array = np.empty(weights.shape, np.int8)
    errors = np.zeros((groups, rows))
    if moments is None:
        for start in range(0, rows, _GPTQ_ROWS):
            chunk = slice(start, start + _GPTQ_ROWS)
            steps = scales[:, chunk].repeat(size, 2)
            codes[:, chunk] = np.rint(weights[:, chunk] / steps).clip(*bounds)
    else:
        # With a bias, its correction removes the mean error, and only the covariance matters.
        mean = moments.sums / moments.count * has_bias
        for part, gram in zip(moments.parts, moments.grams, strict=True):
            # GPTQ rounds the last column first. The strongest inputs go there.
            order = np.argsort(importance[:, part].sum(axis=0), kind="stable")
            columns = order + part.start
            covariance = gram[:, order][:, :, order] / np.float64(moments.count)
            covariance -= _CENTERING * mean[:, columns, None] * mean[:, None, columns]
            feedback = ldl_feedback(damped_hessian(covariance, moments.count, damping), np.float32)
            for start in range(0, rows, _GPTQ_ROWS):
                chunk = slice(start, start + _GPTQ_ROWS)
                exact, steps = (
                    weights[:, chunk][..., columns],
                    scales[:, chunk][..., columns // size],
                )
                codes[:, chunk, columns] = rounded = gptq_round(exact, feedback, bounds, steps)
                errors[:, chunk] += np.einsum(
                    "grk,gk->gr", rounded * steps - exact, mean[:, columns]
                )
    return BlockedWeights(
        codes.reshape(-1, depth), scales.reshape(groups * rows, -1), errors.ravel()
    )


def _scales(weights: Array, importance: Array, size: int, bits: int) -> Array:
    """Each block's scale. At 4 bits, the one with the least error, weighted by `importance`."""
    step, found = max(_CHUNK // weights.shape[1], 1), []
    for start in range(0, len(weights), step):
        blocks = np.ascontiguousarray(weights[start : start + step]).reshape(
            -1, weights.shape[1] // size, size
        )
        if bits == 8:
            found.append(np.maximum(abs(blocks).max(axis=2) / 127, np.float32(MIN_SCALE)))
            continue
        fitting = np.maximum(blocks.max(axis=2) / 7, blocks.min(axis=2) / -8)
        candidates = np.maximum(fitting * _FRACTIONS[:, None, None], np.float32(MIN_SCALE))
        if size < weights.shape[1]:
            candidates = _as_bfloat16(candidates)
        losses = []
        for scales in candidates:
            error = blocks / scales[..., None]
            error -= np.rint(error).clip(-8, 7)
            losses.append(
                np.einsum("rbk,bk->rb", error * error, importance.reshape(-1, size)) * scales**2
            )
        found.append(np.take_along_axis(candidates, np.argmin(losses, axis=0)[None], 0)[0])
    return np.concatenate(found)


def _as_bfloat16(scales: Array) -> Array:
    """Rounds block scales to bfloat16, in which XNNPACK holds them."""
    return np.asarray((scales.view(np.uint32) + 0x8000) & 0xFFFF0000).view(np.float32)
