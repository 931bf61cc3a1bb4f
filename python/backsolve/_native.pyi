from collections.abc import Sequence
from typing import Literal, TypedDict, final, overload

from typing_extensions import Unpack

from ._arrays import Array, Operand
from ._outcomes import Report

__version__: str

class _CommonOptions(TypedDict, total=False):
    method: str
    threads: int | None
    device: Literal["cpu", "cuda"]

class _Options(_CommonOptions, total=False):
    precision: Literal["auto", "full"]
    tol: float | None
    allow_ill_conditioned: bool

@overload
def solve(
    a: Operand, b: Operand, *, report: Literal[False] = False, **options: Unpack[_Options]
) -> Array: ...
@overload
def solve(
    a: Operand, b: Operand, *, report: Literal[True], **options: Unpack[_Options]
) -> tuple[Array, Report]: ...
@overload
def solve(
    a: Operand, b: Operand, *, report: bool, **options: Unpack[_Options]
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
    a: Operand, b: Operand, *, report: Literal[False] = False, **options: Unpack[_CommonOptions]
) -> Array: ...
@overload
def lstsq(
    a: Operand, b: Operand, *, report: Literal[True], **options: Unpack[_CommonOptions]
) -> tuple[Array, Report]: ...
@overload
def lstsq(
    a: Operand, b: Operand, *, report: bool, **options: Unpack[_CommonOptions]
) -> Array | tuple[Array, Report]: ...

@final
class Factors:
    def __new__(
        cls,
        a: Array,
        method: str,
        precision: str,
        tol: float | None,
        threads: int | None,
        device: str,
        allow_ill_conditioned: bool,
    ) -> Factors: ...
    def solve(
        self, b: Array, transposed: bool, conjugated: bool, report: bool
    ) -> Array | tuple[Array, Report]: ...
    def matrix(self) -> Array: ...
    def slogdet(self) -> tuple[complex, float]: ...
    def report(self) -> Report: ...
