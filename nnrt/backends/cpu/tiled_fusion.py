"""Tiled (depth-first) fusion: groups consecutive launches to run row tile by row tile.

The intermediates of a fused group then stay in the L2 cache (Alwani et al., 2016). This module
picks the groups and tile heights, and native/runtime/tiled_fusion.cpp runs them. With symbolic
shapes the groups are those that suit the recorded example, and tile heights follow the row length.
"""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ... import _native
from ...plan.launch import Launch, nodes_of
from ...plan.memory_planner import ALIGNMENT
from ...plan.structs import Pointer, StructLayout
from ...tensor.symbolic import example_of, max_dim, min_dim
from ...tensor.views import Buffer

_GROUP = StructLayout(_native.TILED_FUSION.fields, {})
_STAGE = StructLayout(_native.STAGE_FIELDS, {})
_CACHE_BYTES = _native.cache_bytes()
# Tensors up to this many times the L2 cache stay in L3, from which kernels stream at full speed.
_MIN_SPILL = 8
# A row tile never spans images, and a GEMM with fewer rows than this is slow.
_MIN_PIXELS = 48
# More parts let work stealing make up for a slow core, but each part recomputes its upper halo.
_PARTS_PER_THREAD = 4
_MAX_REPEATED_WORK = 0.03  # The share of a fused group's work that recomputed halos may add.
_MAX_GROWTH = 16  # Images this many times as large as the example's get a plan of their own.


class _Stage(NamedTuple):
    launch: Launch
    kernel: _native.Kernel
    work: _native.Work
    source: Pointer | None  # The pointer to the previous stage's output.
    result: Pointer
    images: int
    rows: int
    stride: int = 1
    window_rows: int = 1
    padding: int = 0

    @property
    def row_bytes(self) -> int:
        return self.result.view.buffer.size // (self.images * self.rows)

    def in_example(self) -> "_Stage":
        """The stage with the example's sizes, so that choosing groups adds no guards."""
        view = self.result.view
        result = self.result._replace(
            view=view.mapped(example_of, Buffer(example_of(view.buffer.size)))
        )
        return _Stage(*self[:4], result, *map(example_of, self[5:]))

    @property
    def weight_bytes(self) -> int:
        return sum(p.view.buffer.size for p in self.launch.pointers if p.view.buffer.memory)


def fuse_tiled(
    launches: Sequence[Launch],
    external: set[Buffer],
    kernels: Mapping[str, _native.Kernel],
    threads: int,
) -> list[Launch]:
    """Replaces each profitable run of launches by one fused launch. `external` buffers stay."""
    uses = Counter(pointer.view.buffer for launch in launches for pointer in launch.pointers)
    private = {buffer for buffer, count in uses.items() if count == 2} - external
    result, position, image_bytes = [], 0, [0]
    while position < len(launches):
        stages = list(_stages(launches[position : position + _native.MAX_STAGES], private, kernels))
        image_bytes += (stage.result.view.buffer.size for stage in stages)
        examples = [stage.in_example() for stage in stages] if len(stages) > 1 else []
        while len(examples) > 1:
            pays = _spills(examples) and _has_cheap_halos(examples, threads)
            if pays and (tile_rows := _tile_rows(examples)):
                stages = stages[: len(examples)]
                scaled = tile_rows * examples[-1].row_bytes // stages[-1].row_bytes
                result.append(_join(stages, max_dim(scaled, 1), threads))
                break
            examples.pop()
        else:
            result.append(launches[position])
        position += max(len(examples), 1)
    _guard_size_class(max(image_bytes, key=example_of), threads > 1 and len(result) < len(launches))
    return result


def _guard_size_class(size: int, has_halos: bool) -> None:
    """Keeps a plan from images so unlike the example's that other groups would be faster."""
    # Comparing a symbolic size adds the guard.
    _ = size <= _MAX_GROWTH * max(example_of(size), _CACHE_BYTES // 4)
    _ = has_halos and size >= example_of(size) // _MAX_GROWTH


def _stages(
    launches: Sequence[Launch], private: set[Buffer], kernels: Mapping[str, _native.Kernel]
) -> Iterator[_Stage]:
    """The longest prefix of `launches` that can be tiled, with intermediates too big for L2."""
    last: _Stage | None = None
    for launch in launches:
        if launch.tiling is None:
            return
        (result,) = (pointer for pointer in launch.pointers if pointer.is_written)
        kernel: Any = kernels[launch.tiling.kernel] if launch.tiling.kernel else launch.kernel
        work, source = kernel.measure(launch.arguments), None
        if last is not None:
            intermediate = last.result.view
            uses = (p for p in launch.pointers if p.view.buffer is intermediate.buffer)
            source = next(uses, None)
            if (
                source is None
                or intermediate.buffer not in private
                or example_of(intermediate.buffer.size) < _CACHE_BYTES / 4
            ):
                return
            if not (source.view.is_whole and intermediate.is_whole):
                return
        if launch.tiling.window is not None:
            images, y, x = launch.tiling.window
            if example_of(y.output) * example_of(x.output) < _MIN_PIXELS:
                return
            is_image = source is launch.pointers[0]
            if last is not None and not (
                is_image and (last.images, last.rows) == (images, y.input)
            ):
                return
            window_rows = (y.taps - 1) * y.dilation + 1
            geometry = images, y.output, y.stride, window_rows, y.padding
            last = _Stage(launch, kernel, work, source, result, *geometry)
        elif last is not None and source is not None and source.view.size == result.view.size:
            last = _Stage(launch, kernel, work, source, result, last.images, last.rows)
        else:
            return
        yield last


def _tile_heights(stages: Sequence[_Stage], tile_rows: int) -> list[int]:
    """The rows that each stage but the last must buffer for a tile, halo included."""
    heights = [tile_rows]
    for consumer, stage in itertools.pairwise(reversed(stages)):
        heights.append(
            min_dim((heights[-1] - 1) * consumer.stride + consumer.window_rows, stage.rows)
        )
    return heights[:0:-1]


def _tile_rows(stages: Sequence[_Stage]) -> int:
    """The most output rows per tile whose working set fits in L2, or 0 if fusing cannot pay."""
    room = _CACHE_BYTES * 0.6 - sum(stage.weight_bytes for stage in stages)
    for rows in range(stages[-1].rows, 0, -1):
        heights = _tile_heights(stages, rows)
        if sum(h * stage.row_bytes for h, stage in zip(heights, stages, strict=False)) <= room:
            return rows
    # Where no tile fits in L2, going image by image still keeps a large batch within L3.
    each_image = min(stage.rows * stage.row_bytes for stage in stages[:-1])
    return stages[-1].rows if stages[0].images > 1 and each_image >= _CACHE_BYTES / 4 else 0


def _spills(stages: Sequence[_Stage]) -> bool:
    return max(stage.result.view.buffer.size for stage in stages[:-1]) >= _MIN_SPILL * _CACHE_BYTES


def _parts(threads: int) -> int:
    return 1 if threads == 1 else threads * _PARTS_PER_THREAD


def _has_cheap_halos(stages: Sequence[_Stage], threads: int) -> bool:
    cycles = [stage.work.items * stage.work.cycles_per_item for stage in stages]
    # A stage's halo: the rows that one output row needs, less that row's proportional share.
    repeated = sum(
        total * max(height / stage.rows - 1 / stages[-1].rows, 0)
        for total, stage, height in zip(cycles, stages, _tile_heights(stages, 1), strict=False)
    )
    return repeated * (_parts(threads) - 1) <= _MAX_REPEATED_WORK * sum(cycles) * stages[0].images


def _join(stages: Sequence[_Stage], tile_rows: int, threads: int) -> Launch:
    structs = [_padded(stage.launch.arguments) for stage in stages]
    starts = _aligned_ends(_GROUP.size + _STAGE.size * len(stages), list(map(len, structs)))
    # Each tile buffer has slack, since kernels may read one vector past their last row.
    sizes = [
        h * s.row_bytes + ALIGNMENT
        for h, s in zip(_tile_heights(stages, tile_rows), stages, strict=False)
    ]
    tile_buffers = _aligned_ends(
        starts[-1] + _native.RED_ZONE, [size + _native.RED_ZONE for size in sizes]
    )

    header, _, patches = _GROUP.pack(
        {
            "stages": len(stages),
            "images": stages[0].images,
            "parts": _parts(threads),
            "tile_rows": tile_rows,
            "stage_scratch": tile_buffers[-1],
        }
    )
    pointers = []
    for stage, start, tile_buffer in zip(stages, starts, tile_buffers, strict=False):
        description = {
            **dict(zip(("measure", "run"), stage.kernel.addresses, strict=True)),
            "arguments": start,
            "argument_bytes": len(stage.launch.arguments),
            "input_field": stage.source.field if stage.source else 0,
            "output_field": stage.result.field,
            "rows": stage.rows,
            "row_bytes": stage.row_bytes,
            "stride": stage.stride,
            "window_rows": stage.window_rows,
            "padding": stage.padding,
            "tile_buffer": tile_buffer,
        }
        packed, _, own = _STAGE.pack(description)
        patches += [patch._replace(field=len(header) + patch.field) for patch in own]
        patches += [patch._replace(field=start + patch.field) for patch in stage.launch.patches]
        header += packed
        inner = (stage.source, None if stage is stages[-1] else stage.result)
        outer = (
            pointer for pointer in stage.launch.pointers if not any(pointer is x for x in inner)
        )
        pointers += [pointer._replace(field=start + pointer.field) for pointer in outer]
    return Launch(
        " > ".join(stage.launch.name for stage in stages),
        _native.TILED_FUSION,
        _padded(header) + b"".join(structs),
        pointers,
        patches,
        nodes=nodes_of(*(stage.launch for stage in stages)),
        macs=sum(stage.launch.macs for stage in stages),
    )


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % ALIGNMENT)


def _aligned_ends(first: int, sizes: Sequence[int]) -> list[int]:
    """The aligned end offsets of blocks laid out in order: `first` bytes, then each of `sizes`."""
    return list(itertools.accumulate(size + -size % ALIGNMENT for size in (first, *sizes)))
