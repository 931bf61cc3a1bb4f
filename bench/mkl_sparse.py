"""MKL's tuned sparse product, and its sparse solver. Call these only inside `isolated`."""

import ctypes
from collections.abc import Callable

import numpy as np
import scipy.sparse

from peers import MKL
from problems import DEFINITE, GENERAL, Array
from sparse_problems import Csr

# From mkl_spblas.h.
ZERO_BASED, NOT_TRANSPOSED, NON_UNIT_DIAGONAL = 0, 10, 50
# The matrix type and the fill mode of each way to store a matrix. A triangle stands for a symmetric one.
FORMS = {"general": (20, 42), "lower": (21, 40), "upper": (21, 41)}
# So many that any tuning pays.
EXPECTED_CALLS = 1_000_000

# PARDISO's matrix types, real and complex; its phases; and places in its IPARM.
MATRIX_TYPES = {GENERAL: (11, 13), DEFINITE: (2, 4), "symmetric": (-2, -4)}
ANALYSE_FACTOR_SOLVE, RELEASE = 13, -1
IS_SINGLE, COUNTS_FROM_ZERO = 27, 34


class _Descriptor(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_int) for name in ("type", "mode", "diag"))


def _address(array: Array) -> ctypes.c_void_p:
    """It keeps the array alive."""
    return array.ctypes.data_as(ctypes.c_void_p)


def _indices(a: Csr) -> tuple[Array, Array]:
    return a.indptr.astype(np.int32, copy=False), a.indices.astype(np.int32, copy=False)


def tuned_product(a: Csr, x: Array, form: str, threads: int) -> Callable[[], Array]:
    """A x in f64, by the inspector-executor after its tuning for this matrix and thread count."""
    mkl = MKL()
    mkl.use_threads(threads)

    def call(routine: str, *arguments: object) -> None:
        if status := getattr(mkl.library, f"mkl_sparse_{routine}")(*arguments):
            raise RuntimeError(f"mkl_sparse_{routine} returned status {status}")

    if form != "general":
        a = (scipy.sparse.tril if form == "lower" else scipy.sparse.triu)(a, format="csr")
    (offsets, columns), y = _indices(a), np.zeros(a.shape[0])
    borrowed = [_address(array) for array in (offsets, offsets[1:], columns, a.data)]
    handle, descriptor = ctypes.c_void_p(), _Descriptor(*FORMS[form], NON_UNIT_DIAGONAL)
    call("d_create_csr", ctypes.byref(handle), ZERO_BASED, *a.shape, *borrowed)
    call("set_mv_hint", handle, NOT_TRANSPOSED, descriptor, EXPECTED_CALLS)
    call("optimize", handle)
    one, zero, multiply = ctypes.c_double(1), ctypes.c_double(0), mkl.library.mkl_sparse_d_mv
    arguments = (NOT_TRANSPOSED, one, handle, descriptor, _address(x), zero, _address(y))

    def run(_keep_alive: object = borrowed) -> Array:
        multiply(*arguments)
        return y

    return run


def pardiso(a: Csr, b: Array, kind: str, threads: int) -> Callable[[], Array]:
    """A whole solve at the default settings, from the ordering to freeing the factors."""
    mkl = MKL()
    mkl.use_threads(threads)
    if kind != GENERAL:
        a = scipy.sparse.triu(a, format="csr")
    b, n = np.asfortranarray(b), len(b)
    x, handle, settings, error = np.zeros_like(b), np.zeros(64, np.int64), *np.zeros((2, 64), np.int32)

    def integer(number: int) -> ctypes.c_void_p:
        return _address(np.array([number], np.int32))

    matrix_type = integer(MATRIX_TYPES[kind][np.iscomplexobj(b)])
    mkl.library.pardisoinit(_address(handle), matrix_type, _address(settings))
    settings[IS_SINGLE], settings[COUNTS_FROM_ZERO] = b.real.dtype == np.float32, 1
    head = (_address(handle), integer(1), integer(1), matrix_type)
    matrix = (integer(n), *map(_address, (a.data, *_indices(a), np.zeros(n, np.int32))))
    tail = (*matrix, integer(b.size // n), _address(settings), integer(0), *map(_address, (b, x, error)))
    phases = [(*head, integer(phase), *tail) for phase in (ANALYSE_FACTOR_SOLVE, RELEASE)]

    def run() -> Array:
        for arguments in phases:
            mkl.library.pardiso(*arguments)
        return x

    return run
