"""The caller's operators and preconditioners, as functions whose results the solver can rely on."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, Operand, promoted

Map: TypeAlias = Callable[[Array], Array]


class LinearOperator(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...
    def matvec(self, x: Array, /) -> ArrayLike: ...


Preconditioner: TypeAlias = str | Callable[[Array], ArrayLike] | LinearOperator | Operand


def has_only_products(a: Any) -> bool:
    return hasattr(a, "matvec") and not (hasattr(a, "toarray") or hasattr(a, "__array__"))


def operator_map(a: LinearOperator, b: Array) -> Map:
    if len(a.shape) != 2 or a.shape[0] != a.shape[1]:
        raise ValueError(f"A must be square, but its shape is {a.shape}")
    if b.ndim > 0 and len(b) != a.shape[0]:
        raise ValueError(f"A has {a.shape[0]} rows, but B has {len(b)}")
    return _checked(a.matvec, "the operator")


def preconditioner_map(inverse: Any, b: Array) -> Map:
    if hasattr(inverse, "matvec"):
        function = inverse.matvec
    elif callable(inverse):
        function = inverse
    elif hasattr(inverse, "tocsr"):
        function = inverse.tocsr().dot
    elif isinstance(inverse, list | tuple) or hasattr(inverse, "__array__") or hasattr(inverse, "toarray"):
        inverse = promoted(inverse)[0]
        function = inverse.dot
    else:
        kinds = "a word, a function, an operator with matvec, or a matrix"
        raise TypeError(f"the preconditioner must be {kinds}, not {type(inverse).__name__}")
    square = b.shape[:1] * 2
    if tuple(getattr(inverse, "shape", square)) != square:
        raise ValueError(f"the preconditioner has the shape {inverse.shape}, but needs {square}")
    return _checked(function, "the preconditioner")


def _checked(function: Callable[[Array], ArrayLike], name: str) -> Map:
    def apply(x: Array) -> Array:
        # The function may change x in any way.
        n, dtype = len(x), x.dtype
        result = function(x)
        y = np.asarray(result)
        if y.dtype.kind not in "biufc":
            raise TypeError(f"{name} must return an array of numbers, not {type(result).__name__}")
        if y.shape not in ((n,), (n, 1), (1, n)):
            raise ValueError(f"{name} must return a vector of length {n}, but its shape is {y.shape}")
        if y.dtype.kind == "c" and dtype.kind != "c":
            raise ValueError(f"{name} returned complex numbers for a real system: make b complex")
        return np.ascontiguousarray(y.reshape(n), dtype)

    return apply
