"""OpenBLAS and MKL, called through their Fortran interface. Load them only inside `isolated`."""

import ctypes
import importlib.metadata
import platform
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np


class Peer(ABC):
    """One LAPACK library, with 32-bit integers."""

    package: ClassVar[str]
    file_pattern: ClassVar[str]
    prefix: ClassVar[str] = ""

    def __init__(self) -> None:
        files = importlib.metadata.files(self.package) or []
        self.library = ctypes.CDLL(
            str(next(file for file in files if file.match(self.file_pattern)).locate())
        )

    def call(self, routine: str, *arguments: object) -> None:
        """Calls a routine on integers, one-letter strings and arrays, and checks its INFO."""
        info = ctypes.c_int()
        letter_lengths = [ctypes.c_size_t(1) for argument in arguments if isinstance(argument, bytes)]
        function = getattr(self.library, f"{self.prefix}{routine}_")
        function(*map(_by_reference, arguments), ctypes.byref(info), *letter_lengths)
        if info.value != 0:
            raise RuntimeError(f"{type(self).__name__}'s {routine} returned INFO = {info.value}")

    @abstractmethod
    def use_threads(self, count: int) -> None: ...

    @abstractmethod
    def describe(self) -> str:
        """The version, and the kernel that the library chose for this CPU."""


def _by_reference(argument: object) -> object:
    if isinstance(argument, np.ndarray):
        return ctypes.c_void_p(argument.ctypes.data)
    return ctypes.byref(ctypes.c_int(argument)) if isinstance(argument, int) else argument


class OpenBLAS(Peer):
    package, file_pattern, prefix = "scipy-openblas32", "libscipy_openblas*.so", "scipy_"

    def use_threads(self, count: int) -> None:
        self.library.scipy_openblas_set_num_threads(count)

    def describe(self) -> str:
        core_name = self.library.scipy_openblas_get_corename
        core_name.restype = ctypes.c_char_p
        return f"{importlib.metadata.version(self.package)}, kernel {core_name().decode()}"


class MKL(Peer):
    package, file_pattern = "mkl", "libmkl_rt.so*"

    class Version(ctypes.Structure):
        _fields_ = (
            ("numbers", ctypes.c_int * 4),
            *((name, ctypes.c_char_p) for name in ("status", "build", "processor", "platform")),
        )

    def use_threads(self, count: int) -> None:
        self.library.MKL_Set_Num_Threads(count)

    def describe(self) -> str:
        version = self.Version()
        self.library.MKL_Get_Version(ctypes.byref(version))
        return f'{importlib.metadata.version(self.package)}, kernel for "{version.processor.decode()}"'


PEERS: tuple[type[Peer], ...] = (OpenBLAS, MKL) if platform.machine() == "x86_64" else (OpenBLAS,)
