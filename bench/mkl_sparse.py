"""MKL's inspector-executor product. Load it only inside `isolated`."""

import ctypes

import numpy as np
import scipy.sparse

from peers import MKL
from problems import Array
from sparse_problems import Csr

# From mkl_spblas.h.
ZERO_BASED, NOT_TRANSPOSED, NON_UNIT_DIAGONAL = 0, 10, 50
# The matrix type and the fill mode of each way to store a matrix. A triangle stands for a symmetric one.
FORMS = {"general": (20, 42), "lower": (21, 40), "upper": (21, 41)}
# So many that any tuning pays.
EXPECTED_CALLS = 1_000_000


class _Descriptor(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_int) for name in ("type", "mode", "diag"))


def _address(array: Array) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


class MklProduct:
    """y = A x in f64, tuned by MKL for this matrix and thread count."""

    def __init__(self, a: Csr, x: Array, form: str, threads: int) -> None:
        self.mkl = MKL()
        self.mkl.use_threads(threads)
        if form != "general":
            a = (scipy.sparse.tril if form == "lower" else scipy.sparse.triu)(a, format="csr")
        offsets, columns = (array.astype(np.int32, copy=False) for array in (a.indptr, a.indices))
        # MKL borrows these.
        self.arrays = (offsets, offsets[1:], columns, a.data)
        self.x, self.y = x, np.zeros(a.shape[0])
        handle, descriptor = ctypes.c_void_p(), _Descriptor(*FORMS[form], NON_UNIT_DIAGONAL)
        self._call("d_create_csr", ctypes.byref(handle), ZERO_BASED, *a.shape, *map(_address, self.arrays))
        self._call("set_mv_hint", handle, NOT_TRANSPOSED, descriptor, EXPECTED_CALLS)
        self._call("optimize", handle)
        one, zero = ctypes.c_double(1), ctypes.c_double(0)
        self.arguments = (NOT_TRANSPOSED, one, handle, descriptor, _address(x), zero, _address(self.y))
        self._call("d_mv", *self.arguments)
        self.multiply = self.mkl.library.mkl_sparse_d_mv

    def run(self) -> None:
        self.multiply(*self.arguments)

    def _call(self, routine: str, *arguments: object) -> None:
        if status := getattr(self.mkl.library, f"mkl_sparse_{routine}")(*arguments):
            raise RuntimeError(f"mkl_sparse_{routine} returned status {status}")
