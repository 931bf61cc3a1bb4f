"""A task, with every way to do it: ours through each interface, and the peers'."""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import backsolve
from measure import Stopwatch
from native import Call
from problems import Array, System, arranged
from programs import Command, RustCall

CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Contest:
    """The rules that all contenders run under. `layout` is that of the suites which do not vary it."""

    stopwatch: Stopwatch
    layout: str
    seed: int
    only: Sequence[str]

    def wants(self, words: Collection[str]) -> bool:
        """Whether a case has each word of the filter, or one of its alternatives `a,b`."""
        return all(any(word in words for word in choice.split(",")) for choice in self.only)

    def arranged(self, system: System) -> System:
        return System(arranged(system.a, self.layout), system.b, system.kind)


@dataclass(frozen=True)
class Way:
    """A Python call. `ready` makes it, untimed, and `answer` gets X from its result."""

    name: str
    ready: Callable[[], Callable[[], Any]]
    answer: Callable[[Any], Any] = lambda result: result

    @classmethod
    def of(cls, name: str, call: Callable[[], Any], answer: Callable[[Any], Any] = lambda x: x) -> "Way":
        return cls(name, lambda: call, answer)

    def time(self, stopwatch: Stopwatch) -> tuple[float, Any]:
        seconds, result = stopwatch.time_and_result(self.ready())
        return seconds, self.answer(result)


@dataclass(frozen=True)
class Task:
    """With no `routines`, Rust and C race the `peers`, which then spend their time in compiled code."""

    check: Callable[[Array], None]
    python: Way
    path: Callable[[], str]
    peers: Sequence[Way]
    routines: Sequence[Call] = ()
    rust: RustCall | None = None
    c: Call | None = None
    command: Command | None = None
    one_thread_may_win: bool = True


def path_of(report: backsolve.Report) -> str:
    """The method, its preconditioner or the precision of its factors, and the steps."""
    return f"{report.method} {report.preconditioner or report.precision} +{report.iterations}"


def our_call(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Way, Callable[[], str]]:
    """A task's `python` and `path`."""
    call = partial(function, *arguments, **options)
    return Way.of("backsolve", call), lambda: path_of(call(report=True)[1])
