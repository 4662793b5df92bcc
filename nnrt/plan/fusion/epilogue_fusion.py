"""Epilogue fusion: merges an elementwise launch into the kernel that produces its input."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ...tensor.views import Buffer
from ..constants import Constants
from ..launch import Launch, nodes_of
from ..recorder import Recorder


def fuse_epilogues(
    launches: Sequence[Launch], external: set[Buffer], constants: Constants
) -> list[Launch]:
    """Fuses each post-op with a producer whose result has no other use and is not `external`.

    The fused launch may be a post-op again, and then goes on to its own producer.
    """
    uses = Counter(pointer.view.buffer for launch in launches for pointer in launch.pointers)
    result: list[Launch | None] = []
    producers: dict[Buffer, int] = {}  # For each buffer, the last launch to write it.

    def fuse_into_producer(launch: Launch, position: int) -> tuple[Launch, int] | None:
        inputs = {p.view.buffer for p in launch.pointers if not p.is_written} & producers.keys()
        # Try the latest producer first: all other inputs are ready there, so it need not move.
        for intermediate in sorted(inputs, key=producers.__getitem__, reverse=True):
            place = producers[intermediate]
            reads = sum(pointer.view.buffer is intermediate for pointer in launch.pointers)
            is_private = uses[intermediate] == 1 + reads and intermediate not in external
            if (
                is_private
                and (producer := result[place])
                and (fused := _fused(producer, intermediate, launch, constants))
            ):
                uses.subtract(p.view.buffer for p in (*producer.pointers, *launch.pointers))
                uses.update(p.view.buffer for p in fused.pointers)
                result[place] = None
                return fused, place if max(
                    map(producers.__getitem__, inputs)
                ) == place else position
        return None

    for launch in launches:
        position = len(result)
        result.append(None)
        while launch.post_op is not None and (found := fuse_into_producer(launch, position)):
            launch, position = found
        result[position] = launch
        producers |= {p.view.buffer: position for p in launch.pointers if p.is_written}
    return list(filter(None, result))


def _fused(
    producer: Launch, intermediate: Buffer, consumer: Launch, constants: Constants
) -> Launch | None:
    if producer.fuse_post_op is None or not producer.can_fuse_more:
        return None
    pointers = (*producer.pointers, *consumer.pointers)
    if not all(p.view.is_whole for p in pointers if p.view.buffer is intermediate or p.is_written):
        return None
    rec = Recorder(constants)
    producer.fuse_post_op(rec, consumer.post_op)
    if not rec.launches:
        return None
    (fused,) = rec.launches
    if any(pointer.view.buffer is intermediate for pointer in fused.pointers):
        return None  # The consumer reads it a second time, in a way that the fusion missed.
    return replace(fused, nodes=nodes_of(producer, consumer))
