"""Time and memory, each taken in a process of its own."""

import ctypes
import multiprocessing
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import TypeVar

Result = TypeVar("Result")


def isolated(work: Callable[[], Result]) -> Result:
    """Runs `work` in a forked child and waits for its exit, so no thread of it spins into the next run."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(work()))
    child.start()
    sender.close()
    try:
        result: Result = receiver.recv()
    except EOFError:
        raise SystemExit("a contender failed") from None
    finally:
        child.join()
    return result


@dataclass(frozen=True)
class Stopwatch:
    """Repeats a call at least `repeats` times, and until `budget` seconds have passed."""

    repeats: int
    budget: float

    def best(self, call: Callable[[], object], prepare: Callable[[], object] = lambda: None) -> float:
        """The shortest time of `call`. `prepare` runs before each, untimed."""
        return min(self._times(call, prepare))

    def mean(self, call: Callable[[], object]) -> float:
        return fmean(self._times(call, lambda: None))

    def _times(self, call: Callable[[], object], prepare: Callable[[], object]) -> list[float]:
        times: list[float] = []
        deadline = time.perf_counter() + self.budget
        while len(times) < self.repeats or time.perf_counter() < deadline:
            prepare()
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
        return times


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
