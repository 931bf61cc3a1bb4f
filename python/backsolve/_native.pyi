from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias, TypedDict, final, overload

import numpy as np
from typing_extensions import Self, Unpack

from . import _cluster
from ._arrays import Array, Operand
from ._maps import LinearOperator, Map, Preconditioner
from ._outcomes import Report

_Entries: TypeAlias = Operand | Product
_Callback: TypeAlias = Callable[[int, float], object]

__version__: str

class _CommonOptions(TypedDict, total=False):
    method: str
    threads: int | None
    device: Literal["cpu", "cuda"]

class _Options(_CommonOptions, total=False):
    precision: Literal["auto", "full"]
    tol: float | None
    allow_ill_conditioned: bool

class _LeastSquaresOptions(_CommonOptions, total=False):
    memory_limit: float | None

class _SolveOptions(_Options, total=False):
    x0: Operand | None
    maxiter: int | None
    restart: int | None
    preconditioner: Preconditioner | None
    callback: _Callback | None
    memory_limit: float | None
    comm: Any
    share: _cluster.Share | None
    exchange: str
    grid: _cluster.Grid | None
    block: int | None
    weights: _cluster.Weights | None

@overload
def solve(
    a: _Entries | LinearOperator,
    b: Operand,
    *,
    report: Literal[False] = False,
    **options: Unpack[_SolveOptions],
) -> Array: ...
@overload
def solve(
    a: _Entries | LinearOperator, b: Operand, *, report: Literal[True], **options: Unpack[_SolveOptions]
) -> tuple[Array, Report]: ...
@overload
def solve(
    a: _Entries | LinearOperator, b: Operand, *, report: bool, **options: Unpack[_SolveOptions]
) -> Array | tuple[Array, Report]: ...
@overload
def solve_banded(
    l_and_u: Sequence[int],
    ab: Operand,
    b: Operand,
    *,
    report: Literal[False] = False,
    **options: Unpack[_Options],
) -> Array: ...
@overload
def solve_banded(
    l_and_u: Sequence[int], ab: Operand, b: Operand, *, report: Literal[True], **options: Unpack[_Options]
) -> tuple[Array, Report]: ...
@overload
def solve_banded(
    l_and_u: Sequence[int], ab: Operand, b: Operand, *, report: bool, **options: Unpack[_Options]
) -> Array | tuple[Array, Report]: ...
@overload
def lstsq(
    a: _Entries, b: Operand, *, report: Literal[False] = False, **options: Unpack[_LeastSquaresOptions]
) -> Array: ...
@overload
def lstsq(
    a: _Entries, b: Operand, *, report: Literal[True], **options: Unpack[_LeastSquaresOptions]
) -> tuple[Array, Report]: ...
@overload
def lstsq(
    a: _Entries, b: Operand, *, report: bool, **options: Unpack[_LeastSquaresOptions]
) -> Array | tuple[Array, Report]: ...
def solve_prepared(
    options: Options,
    a: object,
    b: Array,
    x0: Array | None,
    preconditioner: Map | None,
    callback: _Callback | None,
    report: bool,
    cluster: Cluster | None = None,
) -> Array | tuple[Array, Report]: ...

@final
class Options: ...

@final
class Share:
    def rows(self) -> Array: ...
    def cols(self) -> Array: ...
    def grid(self) -> tuple[int, int]: ...
    def block(self) -> int: ...

@final
class Cluster:
    def __new__(cls, communicator: object) -> Cluster: ...
    def arranged(
        self,
        exchange: str,
        grid: str | None,
        block: int | None,
        weights: list[float] | None,
        measures_weights: bool,
    ) -> Cluster: ...
    def share(self, order: int) -> Share: ...
    def share_of_rows(self, rows: int) -> Share: ...
    def solve(
        self, options: Options, share: Share, a: Array, b: Array, report: bool
    ) -> Array | tuple[Array, Report]: ...

class Product:
    _transposed: bool
    _conjugated: bool
    _threads: int | None
    def __new__(
        cls, source: object, threads: int | None = None, transposed: bool = False, conjugated: bool = False
    ) -> Self: ...
    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def nnz(self) -> int: ...
    @property
    def storage(self) -> str: ...
    def _rows(self) -> list[Array]: ...
    def __matmul__(self, x: Operand, /) -> Array: ...
    def __rmatmul__(self, x: Operand, /) -> Array: ...

@final
class Factors:
    def __new__(
        cls,
        a: object,
        method: str,
        precision: str,
        tol: float | None,
        threads: int | None,
        device: str,
        allow_ill_conditioned: bool,
        memory_limit: float | None,
    ) -> Factors: ...
    @property
    def order(self) -> int: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    def solve(
        self, b: Array, transposed: bool, conjugated: bool, report: bool
    ) -> Array | tuple[Array, Report]: ...
    def in_double(self) -> Factors: ...
    def slogdet(self) -> tuple[complex, float]: ...
    def report(self) -> Report: ...

def read_file(path: str) -> tuple[Any, Array | None, list[str], list[str]]: ...
def write_dense(path: str, a: Array) -> None: ...
def write_sparse(path: str, shape: tuple[int, int], rows: Array, cols: Array, values: Array) -> None: ...
