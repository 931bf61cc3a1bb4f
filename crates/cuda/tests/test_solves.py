"""What any GPU must do. bench/gpu runs these on a real one, and scripts/test-cuda on a stand-in."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import scipy.sparse
from scipy.sparse.linalg import aslinearoperator

import backsolve
from systems import DTYPES, assert_solves, chain, conditioned, definite, general, grid, random, scattered

solve = partial(backsolve.solve, device="cuda")
factor = partial(backsolve.factor, device="cuda")


def solved(a, b, **options):
    x, report = solve(a, b, report=True, **options)
    assert_solves(a.toarray() if scipy.sparse.issparse(a) else a, b, x)
    assert report.kernels == "cuda"
    return report


def indefinite(n, dtype):
    h, b = general(n, dtype)
    return h + h.conj().T + np.eye(n, dtype=dtype), b


def growing(n):
    """Wilkinson's matrix, whose U has an entry of 2ⁿ⁻¹."""
    a = np.eye(n) - np.tri(n, k=-1)
    a[:, -1] = 1
    return a


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("n", [1, 2, 37, 330])
def test_dense_methods(dtype, order, n):
    for system, asked, method in [
        (general, "lu", "lu"),
        (general, "qr", "qr"),
        (definite, "auto", "cholesky"),
    ]:
        for columns in (None, 3, 70):
            a, b = (np.asarray(operand, order=order) for operand in system(n, dtype, columns))
            assert solved(a, b, method=asked).method == method


@pytest.mark.parametrize("dtype", DTYPES)
def test_other_structure_goes_to_lu(dtype):
    a, b = indefinite(90, dtype)
    report = solved(a, b)
    assert report.method == "lu"
    assert report.abandoned[0].startswith("cholesky")
    with pytest.raises(ValueError, match="not positive definite"):
        solve(a, b, method="cholesky")
    band = np.triu(np.tril(general(90, dtype)[0], 1), -2) + 3 * np.eye(90, dtype=dtype)
    assert solved(band, b).method == "lu"


@pytest.mark.parametrize("order", "CF")
def test_operands_of_several_pieces(order):
    # A piece is 8 MiB, so each buffer is used twice.
    a, b = general(1130, np.complex128)
    solved(np.asarray(a, order=order), b, precision="full")
    n = 2_300_000
    a, b = scipy.sparse.diags_array(np.resize([1.0, 2.0, 4.0], n), format="csr"), random(n)
    np.testing.assert_allclose(solve(a, b, method="cg"), b / a.diagonal(), rtol=0, atol=1e-15)


def test_strided_operands_are_read_and_left_alone():
    a, b = random((120, 180))[::-2, ::3], random((120, 8))[::2, ::-2]
    before = a.copy(), b.copy()
    solved(a, b)
    assert np.array_equal(a, before[0])
    assert np.array_equal(b, before[1])


@pytest.mark.parametrize("system", [general, definite])
@pytest.mark.parametrize("span", [30, 450])
def test_scaled_rows_and_columns(system, span):
    (a, b), d = system(400), 2.0 ** np.random.default_rng(span).integers(-span, span, 400)
    x, report = solve(d[:, None] * a * d, d * b, report=True)
    assert report.equilibrated
    assert report.method == ("lu" if system is general else "cholesky")
    if system is definite or span < 40:
        np.testing.assert_allclose(x * d, np.linalg.solve(a, b), atol=1e-9)


def test_hard_matrices_move_up():
    b = random(400)
    assert solved(conditioned(400, 1e12), b).precision == "f64"
    assert solved(growing(400), b).method == "qr"


@pytest.mark.parametrize("seed", range(40))
def test_the_status_is_that_of_the_cpu(seed):
    rng = np.random.default_rng(seed)
    n, dtype = rng.integers(2, 60), DTYPES[seed % 4]
    a, b = (definite if rng.random() < 0.4 else general)(n, dtype, rng.integers(1, 30))
    i, j = rng.choice(n, 2, replace=False)
    match seed // 4 % 5:
        case 0:
            a[i], a[:, i] = a[j], a[:, j]
            a[i, i] = a[j, j]
        case 1:
            a[i] = 0
        case 2:
            a[i, j] = np.nan
        case 3:
            b[i, -1] = np.inf
        case 4:
            a *= np.finfo(dtype).tiny ** 0.75

    def outcome(device):
        try:
            assert_solves(a, b, backsolve.solve(a, b, device=device))
        except backsolve.SingularError:
            return "singular"
        except ValueError as error:
            return str(error)
        return "solved"

    assert outcome("cuda") == outcome("cpu")


def test_ill_conditioned_needs_leave_and_a_zero_pivot_has_none():
    a, b = 1 / (1 + np.add.outer(np.arange(14), np.arange(14))), np.ones(14)
    with pytest.raises(backsolve.SingularError):
        solve(a, b)
    solved(a, b, allow_ill_conditioned=True)
    with pytest.raises(backsolve.SingularError):
        solve([[1.0, 2.0], [4.0, 8.0]], [1.0, 2.0], allow_ill_conditioned=True)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("system", "method"), [(general, "lu"), (general, "qr"), (definite, "cholesky")])
def test_kept_factors(dtype, system, method):
    a, b = system(270, dtype, 20)
    factors = factor(a, method=method)
    for transpose, matrix in {"N": a, "T": a.T, "C": a.conj().T}.items():
        x, report = factors.solve(b, transpose=transpose, report=True)
        assert_solves(matrix, b, x)
        assert (report.method, report.kernels, report.abandoned) == (method, "cuda", ())
    expected = np.linalg.slogdet(a.astype(np.complex128))
    np.testing.assert_allclose(factors.slogdet(), tuple(expected), atol=1e4 * np.finfo(dtype).eps)
    assert 0.1 < factors.rcond() * np.linalg.cond(a, 1).real < 10


def test_a_stack_names_its_singular_members():
    a, b = random((9, 5, 5)), random((9, 5, 2))
    a[4] = 1
    with pytest.raises(backsolve.SingularError) as caught:
        solve(a, b)
    assert list(caught.value.members) == [4]
    a[4] = np.eye(5)
    x, report = solve(a, b, report=True)
    assert report.kernels == "cuda"
    for member in zip(a, b, x, strict=True):
        assert_solves(*member)


def test_threads_share_the_gpu_and_get_the_same_bits():
    (a, b), (sparse, sparse_b) = general(150), grid(20)
    factors = factor(a)

    def all_ways(_):
        return (
            solve(a, b).tobytes(),
            factors.solve(b).tobytes(),
            solve(sparse, sparse_b, method="cg").tobytes(),
        )

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(all_ways, range(16)))) == 1


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("method", ["cg", "minres", "gmres", "bicgstab"])
def test_krylov_methods(dtype, method):
    a = scattered(500, 500, dtype)
    a = a + a.conj().T if method in ("cg", "minres") else a
    for preconditioner in ("none", "jacobi"):
        report = solved(a, random((500, 2), dtype), method=method, preconditioner=preconditioner)
        assert report.method == method
        assert report.iterations < 100


def test_other_preconditioners_take_as_many_steps_as_on_the_cpu():
    a, b = grid(50)
    for preconditioner in ("jacobi", "ic", "multigrid", lambda r: r / 4):
        options = {"method": "cg", "preconditioner": preconditioner, "tol": 1e-9, "report": True}
        (x, report), (_, on_cpu) = solve(a, b, **options), backsolve.solve(a, b, **options)
        assert np.linalg.norm(b - a @ x) <= 1e-9 * np.linalg.norm(b)
        assert abs(report.iterations - on_cpu.iterations) <= 2 + on_cpu.iterations // 20


def test_an_iteration_takes_a_guess_and_gives_its_best_iterate():
    a, b = grid(30)
    with pytest.raises(backsolve.ConvergenceError) as caught:
        solve(a, b, method="cg", maxiter=30)
    assert caught.value.reason == "iteration_cap"
    assert np.linalg.norm(b - a @ caught.value.x) < 0.1 * np.linalg.norm(b)
    assert solved(a, b, method="cg", x0=solve(a, b)).iterations == 0


def test_auto_factors_a_small_sparse_matrix_and_iterates_on_a_large_one():
    assert solved(chain(200), random(200)).method == "cholesky"
    a, b = scattered(3000, 3000), random(3000)
    assert solved(a, b).method == "bicgstab"
    a, b = grid(10)
    assert_solves(a.toarray(), b, factor(a).solve(b))
    with pytest.raises(backsolve.SingularError):
        solve(scipy.sparse.csr_array(np.ones((50, 50))), np.ones(50))
    with pytest.raises(MemoryError, match="memory limit"):
        solve(a, b, method="lu", memory_limit=1000)


def test_auto_never_iterates_where_the_cpu_would_factor():
    singular = chain(3000).tolil()
    singular[0, 0] = singular[-1, -1] = 1
    ill_conditioned = scipy.sparse.diags_array([1, -1.02], offsets=[0, 1], shape=(3000, 3000))
    for a in (singular, ill_conditioned):
        with pytest.raises(MemoryError, match="an iterative method needs far less"):
            solve(a, a @ random(3000), memory_limit=5e7)


def test_what_the_gpu_lacks_is_refused():
    a, b = general(4)
    for call in (
        partial(backsolve.lstsq, a, b),
        partial(backsolve.lstsq, chain(4), b),
        partial(backsolve.solve_banded, (0, 0), [b], b),
        partial(backsolve.solve, a, b, method="ldlt"),
        partial(backsolve.solve, chain(4), b, method="tridiagonal"),
        partial(backsolve.solve, aslinearoperator(a), b),
    ):
        with pytest.raises(RuntimeError, match=r"does not serve .*; use device cpu"):
            call(device="cuda")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("bench lu -n 300", {"method": "lu", "kernels": "cuda"}),
        ("bench cholesky -n 300", {"method": "cholesky", "kernels": "cuda"}),
        ("bench nas-cg --class S", {"verified": True, "storage": "rows"}),
    ],
)
def test_the_command(arguments, expected):
    command = [os.environ["BACKSOLVE_CLI"], *arguments.split(), "--device", "cuda", "--json"]
    assert expected.items() <= json.loads(subprocess.check_output(command)).items()
