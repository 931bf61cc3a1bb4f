"""Times the contenders of a task, each in a process of its own, and checks their answers."""

import ctypes
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from threadpoolctl import ThreadpoolController

import builds
from contenders import CORES, Task, Way
from measure import ContenderError, Stopwatch, isolated
from native import Call, timing_loop
from peers import PEERS, Peer
from table import Row, milliseconds

# Gives its time and its answer.
Contender = Callable[[Stopwatch], tuple[float, Any]]


class Timing(NamedTuple):
    seconds: float
    name: str


class CommandTimes(NamedTuple):
    process: float
    reported: float
    script: Timing


@cache
def _numpy_threads() -> Any:
    return ThreadpoolController()


class Race:
    """Ours runs at its default thread count, and each peer at its best."""

    def __init__(self, stopwatch: Stopwatch, task: Task) -> None:
        self.stopwatch, self.task = stopwatch, task
        self.thread_counts = sorted({1, CORES} if task.one_thread_may_win else {CORES}, reverse=True)
        self.routine_times: dict[str, Timing] = {}
        # Made or found here, so that the children inherit them.
        timing_loop()
        _numpy_threads()
        for library in PEERS:
            library.path()

    @cached_property
    def path(self) -> str:
        return isolated(self.task.path)

    def python(self) -> float:
        return self._time(self.task.python.time, self.stopwatch)

    def python_row(self, peer: Timing) -> Row:
        """Our Python call beside a peer, as cells of a table."""
        ours = self.python()
        theirs: Row = {"peer path": peer.name, "peer ms": milliseconds(peer.seconds)}
        return theirs | {"path": self.path, "ms": milliseconds(ours), "speed-up": peer.seconds / ours}

    def rust(self) -> float:
        assert self.task.rust
        builds.rust_timer()
        with TemporaryDirectory() as folder:
            return self._time(partial(self.task.rust.time, Path(folder)), self.stopwatch)

    def our_routine(self, call: Call) -> float:
        path, symbol = builds.c_library(), call.routine + ("" if call is self.task.c else "_")
        return self._time(lambda watch: call.time(getattr(ctypes.CDLL(path), symbol), watch), self.stopwatch)

    def routine_for_routine(self, call: Call) -> tuple[float, Timing]:
        return self.our_routine(call), self.lapack_peer(call.name)

    @cached_property
    def command(self) -> CommandTimes:
        command = self.task.command
        assert command
        builds.command_line()
        with TemporaryDirectory() as name:
            command.save(folder := Path(name))
            process, x, reported = isolated(lambda: command.time_ours(folder, self.stopwatch))
            isolated(lambda: self.task.check(x))
            script = self._time(partial(command.time_script, folder), self._to_beat(process))
        return CommandTimes(process, reported, Timing(script, "a Python script"))

    def python_peer(self, name: str = "") -> Timing:
        """The fastest of those whose name starts so."""

        def contender(way: Way, threads: int, stopwatch: Stopwatch) -> tuple[float, Any]:
            _numpy_threads().limit(limits=threads)
            return way.time(stopwatch)

        ways = (way for way in self.task.peers if way.name.startswith(name))
        return self._fastest((w.name, partial(contender, w, t)) for w in ways for t in self.thread_counts)

    def lapack_peer(self, name: str = "") -> Timing:
        """The fastest library, in the fastest of the routines whose name starts so."""

        def contender(
            library: type[Peer], call: Call, threads: int, stopwatch: Stopwatch
        ) -> tuple[float, Any]:
            return call.time(library().routine(call.routine, threads), stopwatch)

        calls = [call for call in self.task.routines if call.name.startswith(name)]
        for call in calls:
            if call.name not in self.routine_times:
                self.routine_times[call.name] = self._fastest(
                    (f"{library.__name__} {call.name}", partial(contender, library, call, threads))
                    for threads in self.thread_counts
                    for library in PEERS
                )
        return min(self.routine_times[call.name] for call in calls)

    def _fastest(self, contenders: Iterable[tuple[str, Contender]]) -> Timing:
        best = None
        for name, contender in contenders:
            try:
                timing = Timing(self._time(contender, self._to_beat(best and best.seconds)), name)
                best = min(best or timing, timing)
            except ContenderError as error:
                print(f"{name} does not count: {error}", file=sys.stderr)
        if best is None:
            raise ContenderError("no peer gave a right answer")
        return best

    def _to_beat(self, seconds: float | None) -> Stopwatch:
        """The margin allows for a slow first run."""
        return replace(self.stopwatch, hopeless=1.3 * seconds + 0.05) if seconds else self.stopwatch

    def _time(self, contender: Contender, stopwatch: Stopwatch) -> float:
        def work() -> float:
            seconds, x = contender(stopwatch)
            self.task.check(x)
            return seconds

        return isolated(work)
