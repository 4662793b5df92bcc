"""Autotuning: times a launch's candidate tile shapes on the GPU, and caches the fastest on disk."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, cast

from ...base.errors import FileError
from ...base.files import replacing
from ...plan.launch import Launch
from ...plan.recorder import Recorder
from ...tensor.views import Buffer, Memory
from .cache import cache_path
from .driver import Driver, Invocation
from .kernel import LaunchGrid


class Candidates(NamedTuple):
    """The `kernel` of a launch that any of `launches` computes. `problem` has its sizes."""

    launches: Sequence[Launch]
    problem: tuple[int, ...]


def launch_fastest(
    rec: Recorder,
    candidates: Sequence[tuple[LaunchGrid, Mapping[str, Any]]],
    problem: tuple[int, ...],
) -> None:
    """Records one launch, which linking resolves to the fastest of the grids and their arguments.

    The candidates must take the same pointers, and no values may steer their memory accesses.
    """
    start = len(rec.launches)
    for grid, arguments in candidates:
        rec.launch(grid, **arguments)
    if len(launches := rec.launches[start:]) > 1:
        last = launches[-1]
        name = last.name.partition(",")[0] + ">"
        rec.launches[start:] = [replace(last, name=name, kernel=Candidates(launches, problem))]


def tuned(launch: Launch, driver: Driver) -> Launch:
    """`launch`, with the grid and arguments of its fastest candidate if it has candidates."""
    if not isinstance(launch.kernel, Candidates):
        return launch
    by_name = {each.name: each for each in launch.kernel.launches}
    path = cache_path((driver.model, *by_name, *launch.kernel.problem), ".tile")
    name = ""
    with suppress(OSError):
        name = path.read_text("ascii", "replace")
    if name not in by_name:
        name = min(by_name, key=lambda name: _seconds(by_name[name], launch, driver))
        with suppress(OSError, FileError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as file:
                file.write(name.encode())
    return replace(launch, kernel=by_name[name].kernel, arguments=by_name[name].arguments)


def _seconds(candidate: Launch, launch: Launch, driver: Driver) -> float:
    """Times a candidate on the launch's constants, and on scratch memory for its other buffers."""
    buffers = {pointer.view.buffer for pointer in launch.pointers}
    places: dict[Buffer, Memory] = {x: x.memory or driver.allocate(x.size) for x in buffers}
    grid = cast(LaunchGrid, candidate.kernel)
    driver.load(grid.instance)
    addresses = {buffer: memory.address for buffer, memory in places.items()}
    return driver.time(Invocation.of(replace(candidate, pointers=launch.pointers), addresses))
