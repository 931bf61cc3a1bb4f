//! `backsolve._native`: converts Python's arguments and the solver's results. It has no numerical policy.

mod answer;
mod call;
mod factors;
mod operand;
mod outcome;
mod stack;

use call::Options;
use operand::{Number, Operand, with_number_type};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// Solves A X = B, and checks the answer.
///
/// `a` is square, and `b` is a vector or a matrix of right-hand sides. X has the shape of `b`, and the
/// dtype that numpy.linalg.solve would give. Stacks broadcast as they do there. With `report=True` the result is
/// `(x, Report)`.
///
/// method: "auto", "lu", "cholesky", "ldlt", "qr", "diagonal", "triangular", "tridiagonal", "band_lu",
///     "band_cholesky" or "block_diagonal".
/// precision: "auto" may factor in lower precision and refine; "full" does not.
/// tol: the relative residual at which an iterative method stops.
/// threads: the most threads to use.
/// device: "cpu" or "cuda".
/// allow_ill_conditioned: return the backward-stable answer even if no digit of it can be trusted.
///
/// Raises SingularError or ConvergenceError if there is no trustworthy answer, and ValueError for a bad
/// shape, a bad option, NaN or infinity. From a stack, the exception's `members` lists those that failed, and its
/// `x` holds the others' answers.
#[pyfunction]
#[pyo3(signature = (
    a, b, *, method = "auto", precision = "auto", tol = None, threads = None, device = "cpu",
    allow_ill_conditioned = false, report = false
))]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
fn solve<'py>(
    a: &Bound<'py, PyAny>,
    b: &Bound<'py, PyAny>,
    method: &str,
    precision: &str,
    tol: Option<f64>,
    threads: Option<isize>,
    device: &str,
    allow_ill_conditioned: bool,
    report: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let options = Options::parse(method, precision, tol, threads, device, allow_ill_conditioned)?;
    let [a, b] = Operand::of_one_dtype([a, b])?;
    if a.is_stack() || b.is_stack() {
        return stack::solve(&a, &b, options, report);
    }
    with_number_type!(a.dtype(), solve_as(Task::Solve, &a, &b, options, report))
}

/// Solves A X = B for a band in SciPy's layout, in time and memory linear in its order.
///
/// With `l_and_u = (l, u)`, A has l diagonals below the main one and u above, and `ab[u + i - j, j]` is its entry
/// (i, j). The options and errors are those of `solve`.
#[pyfunction]
#[pyo3(signature = (
    l_and_u, ab, b, *, method = "auto", precision = "auto", tol = None, threads = None, device = "cpu",
    allow_ill_conditioned = false, report = false
))]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
fn solve_banded<'py>(
    l_and_u: [isize; 2],
    ab: &Bound<'py, PyAny>,
    b: &Bound<'py, PyAny>,
    method: &str,
    precision: &str,
    tol: Option<f64>,
    threads: Option<isize>,
    device: &str,
    allow_ill_conditioned: bool,
    report: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let options = Options::parse(method, precision, tol, threads, device, allow_ill_conditioned)?;
    let [Ok(lower), Ok(upper)] = l_and_u.map(usize::try_from) else {
        return Err(PyValueError::new_err(format!(
            "the band's widths must not be negative, but are {l_and_u:?}"
        )));
    };
    let [ab, b] = Operand::of_one_dtype([ab, b])?;
    with_number_type!(ab.dtype(), solve_as(Task::Banded(lower, upper), &ab, &b, options, report))
}

/// The X of least norm that minimises ‖B − A X‖₂, checked through ‖Aᴴ(B − A X)‖₂.
///
/// `a` is m×n, of any rank, and `b` is a vector or a matrix with m rows. X has n rows. Singular values up to
/// eps·max(m, n)·σ₁ count as zero, with the eps of X's dtype. With `report=True` the result is `(x, Report)`,
/// and the report has the rank.
///
/// method: "auto", "svd", or "qr" for a matrix of full rank.
/// threads: the most threads to use.
/// device: "cpu" or "cuda".
///
/// Raises ConvergenceError if there is no trustworthy answer, and ValueError for a bad shape, a bad option,
/// NaN or infinity.
#[pyfunction]
#[pyo3(signature = (a, b, *, method = "auto", threads = None, device = "cpu", report = false))]
fn lstsq<'py>(
    a: &Bound<'py, PyAny>,
    b: &Bound<'py, PyAny>,
    method: &str,
    threads: Option<isize>,
    device: &str,
    report: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let options = Options::parse(method, "auto", None, threads, device, false)?;
    let [a, b] = Operand::of_one_dtype([a, b])?;
    with_number_type!(a.dtype(), solve_as(Task::LeastSquares, &a, &b, options, report))
}

#[derive(Clone, Copy)]
enum Task {
    Solve,
    Banded(usize, usize),
    LeastSquares,
}

fn solve_as<'py, T: Number>(
    task: Task,
    a: &Operand<'py>,
    b: &Operand<'py>,
    options: Options,
    with_report: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let (matrix, columns) = (a.as_matrix::<T>()?, b.as_columns::<T>()?);
    let solution = options.run(a.py(), a.len().saturating_add(b.len()), |solver| match task {
        Task::Solve => solver.solve(matrix, columns),
        Task::Banded(lower, upper) => solver.solve_banded((lower, upper), matrix, columns),
        Task::LeastSquares => solver.lstsq(matrix, columns),
    })?;
    answer::to_python(solution, b, with_report)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{factors::Factors, lstsq, solve, solve_banded};

    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "Python's name for it")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
