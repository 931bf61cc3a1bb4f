"""OpenBLAS and MKL, called through their Fortran interface. Load them only inside `isolated`."""

import ctypes
import importlib.metadata
import platform
from abc import ABC, abstractmethod
from functools import cache
from typing import Any, ClassVar


@cache
def _locate(package: str, pattern: str) -> str:
    return str(next(file for file in importlib.metadata.files(package) or [] if file.match(pattern)).locate())


class Peer(ABC):
    """One LAPACK library, with 32-bit integers."""

    package: ClassVar[str]
    file_pattern: ClassVar[str]
    prefix: ClassVar[str] = ""

    def __init__(self) -> None:
        self.library = ctypes.CDLL(self.path())

    @classmethod
    def path(cls) -> str:
        return _locate(cls.package, cls.file_pattern)

    def routine(self, name: str, threads: int) -> Any:
        """Ready to run at full speed: a library loads its kernels at its first call."""
        self.use_threads(threads)
        one, pivot, info = (ctypes.byref(ctypes.c_int(1)) for _ in range(3))
        getattr(self.library, f"{self.prefix}dgetrf_")(
            one, one, ctypes.byref(ctypes.c_double(1)), one, pivot, info
        )
        return getattr(self.library, f"{self.prefix}{name}_")

    @abstractmethod
    def use_threads(self, count: int) -> None: ...

    @abstractmethod
    def describe(self) -> str:
        """The version, and the kernel that the library chose for this CPU."""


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
