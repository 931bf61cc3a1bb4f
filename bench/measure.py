"""Time and memory, each taken in a process of its own."""

import ctypes
import math
import multiprocessing
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")


class ContenderError(RuntimeError):
    """What went wrong in a child process."""


def isolated(work: Callable[[], Result]) -> Result:
    """Runs `work` in a forked child and waits for its exit, so no thread of it spins into the next run."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def run() -> None:
        try:
            sender.send(work())
        except Exception as error:
            sender.send(ContenderError(f"{type(error).__name__}: {error}"))

    child = context.Process(target=run)
    child.start()
    sender.close()
    try:
        result: Result = receiver.recv()
    except EOFError:
        raise ContenderError("the process died") from None
    finally:
        child.join()
    if isinstance(result, ContenderError):
        raise result
    return result


@dataclass(frozen=True)
class Stopwatch:
    """Repeats a call at least `repeats` times, and until `budget` seconds have passed.

    A call that takes over `hopeless` seconds the first time is not repeated.
    """

    repeats: int
    budget: float
    hopeless: float = math.inf
    statistic: Callable[[list[float]], float] = min

    def time(self, call: Callable[[], object], prepare: Callable[[], object] = lambda: None) -> float:
        """`prepare` runs before each call, untimed."""
        return self.time_and_result(call, prepare)[0]

    def time_and_result(
        self, call: Callable[[], Result], prepare: Callable[[], object] = lambda: None
    ) -> tuple[float, Result]:
        """The result is the first call's. Later ones are dropped at once, so their memory is reused."""
        prepare()
        start = time.perf_counter()
        result = call()
        times, deadline = [time.perf_counter() - start], start + self.budget
        while times[0] <= self.hopeless and (len(times) < self.repeats or time.perf_counter() < deadline):
            prepare()
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
        return self.statistic(times), result


def added_memory(call: Callable[[], Result]) -> tuple[int, Result]:
    """The peak resident size during `call`, less that before it, in bytes."""
    # Freed pages that malloc still holds would otherwise be reused unseen.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = _peak_resident_bytes()
    result = call()
    return _peak_resident_bytes() - before, result


def _peak_resident_bytes() -> int:
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
