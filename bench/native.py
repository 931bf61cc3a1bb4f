"""A routine of a shared library, timed by a loop in C."""

import ctypes
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from builds import ROOT
from measure import Stopwatch
from problems import Array

# The pointers that lapack_loop.c passes.
ARGUMENTS = 16


@dataclass(frozen=True)
class Overwritten:
    """An array that is put back before each call."""

    original: Array


@dataclass(frozen=True)
class Value:
    """An integer that is not passed by reference."""

    number: int


@dataclass(frozen=True)
class Workspace:
    """WORK, as long as the routine asks for. LWORK comes next, as −1."""

    dtype: np.dtype[Any]


Argument = int | bytes | Array | Overwritten | Value | Workspace


@dataclass(frozen=True)
class Call:
    """A routine, its arguments before INFO, and how to get X from them afterwards.

    Arrays are passed in column-major order. `count` such calls make up the whole task.
    """

    routine: str
    arguments: Sequence[Argument]
    answer: Callable[[Sequence[Array]], Array]
    count: int = 1

    @property
    def name(self) -> str:
        """The routine and its letters, such as the triangle."""
        return " ".join([self.routine, *(a.decode() for a in self.arguments if isinstance(a, bytes))])

    def time(self, function: Any, stopwatch: Stopwatch) -> tuple[float, Array]:
        """The best time of `function`, which is this routine in some library, and X."""
        arguments = list(self.arguments)
        for place, argument in enumerate(self.arguments):
            if isinstance(argument, Workspace):
                length = int(_loop(function, arguments, Stopwatch(1, 0))[1][place][0].real)
                arguments[place : place + 2] = np.zeros(length, argument.dtype), length
        seconds, arrays = _loop(function, arguments, stopwatch)
        if info := arrays[-1][0]:
            raise RuntimeError(f"INFO = {info}")
        return self.count * seconds, self.answer(arrays)


@cache
def timing_loop() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        source, built = ROOT / "bench/lapack_loop.c", f"{folder}/loop.so"
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", built, "-lm"], check=True)
        loop = ctypes.CDLL(built)
    loop.best_time.restype = ctypes.c_double
    return loop


def _own_copy(argument: Argument) -> Array:
    """In memory that starts on a cache line, so that no contender is luckier than another."""
    match argument:
        case int(number) | Value(number):
            return np.array([number], np.int32)
        case bytes():
            return np.array([argument])
        case Workspace(dtype):
            return np.zeros(1, dtype)
    values = argument.original if isinstance(argument, Overwritten) else argument
    room = np.empty(values.nbytes + 64, np.uint8)
    copy = room[-room.ctypes.data % 64 :][: values.nbytes].view(values.dtype).reshape(values.shape, order="F")
    copy[...] = values
    return copy


def _loop(function: Any, arguments: Sequence[Argument], stopwatch: Stopwatch) -> tuple[float, list[Array]]:
    """The best time, and the arguments afterwards, with INFO last."""
    arguments = [*arguments, 0]
    arrays = [_own_copy(argument) for argument in arguments]
    pairs = list(zip(arguments, arrays, strict=True))
    originals = [array.copy("F") if isinstance(a, Overwritten) else np.empty(0) for a, array in pairs]
    words = [a.number if isinstance(a, Value) else array.ctypes.data for a, array in pairs]
    letter_lengths = [1 for argument in arguments if isinstance(argument, bytes)]
    seconds: float = timing_loop().best_time(
        function,
        (ctypes.c_void_p * ARGUMENTS)(*words, *letter_lengths),
        (ctypes.c_void_p * ARGUMENTS)(*(array.ctypes.data for array in originals)),
        (ctypes.c_size_t * ARGUMENTS)(*(array.nbytes for array in originals)),
        len(originals),
        stopwatch.repeats,
        ctypes.c_double(stopwatch.budget),
        ctypes.c_double(stopwatch.hopeless),
    )
    return seconds, arrays
