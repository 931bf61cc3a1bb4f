//! `backsolve._native`: converts Python's arguments and the solver's results. It has no numerical policy.

mod answer;
mod call;
mod cluster;
mod coefficients;
mod factors;
mod files;
mod hooks;
mod keyword;
mod operand;
mod outcome;
mod product;
mod sparse;
mod stack;
mod system;
mod transport;
mod window;

use call::Options;
use coefficients::{Coefficients, View};
use keyword::Keywords;
use operand::{Number, Operand, with_number_type};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyString};

/// Solves A X = B, and checks the answer.
///
/// `a` is square: an array, a SciPy sparse matrix, or an operator with `shape` and `matvec`. `b` is a vector or a
/// matrix of right-hand sides. X has the shape of `b`, and the dtype that numpy.linalg.solve would give. Stacks
/// broadcast as they do there. With `report=True` the result is `(x, Report)`.
///
/// method: "auto", "lu", "cholesky", "ldlt", "qr", "diagonal", "triangular", "tridiagonal", "band_lu",
///     "band_cholesky" or "block_diagonal"; or to iterate, "cg", "minres", "gmres" or "bicgstab".
/// precision: "auto" may factor in lower precision and refine; "full" does not.
/// tol: the relative residual at which an iterative method stops.
/// threads: the most threads to use.
/// device: "cpu" or "cuda".
/// allow_ill_conditioned: return the backward-stable answer even if no digit of it can be trusted.
/// x0: where an iteration starts, in the shape of `b`.
/// maxiter: the most iterations on each right-hand side.
/// restart: the steps between restarts of GMRES.
/// preconditioner: "auto", "none", "jacobi", "ic", "ilu" or "multigrid"; or an approximate inverse of A, as a
///     function of a vector, an operator with `matvec`, or a matrix.
/// callback: called as `callback(iteration, residual)` after each iteration. It may raise StopIteration.
/// memory_limit: the most bytes that the factors of a sparse matrix may take.
/// comm: an mpi4py communicator, all of whose ranks make this call. Each passes its own consecutive rows of A, dense
///     or sparse, and of B, and gets its rows of X. An error on any rank is raised on all.
/// share: from `backsolve.share`. Then `a` is its rows and columns of A, and `b` its rows of B.
/// exchange: how x travels in each product with a sparse A: "auto", "rows", "columns", "grid", "halo" or "push".
/// grid: the ranks' rows and columns for the factors, or for the exchange "grid", as `(P, Q)` or "PxQ".
/// block: the side of the blocks that are dealt to the ranks.
/// weights: the ranks' speeds, or "measured".
///
/// Raises SingularError or ConvergenceError if there is no trustworthy answer, and ValueError for a bad
/// shape, a bad option, NaN or infinity. From an iteration, the exception has a `reason`, a `report`, and the best
/// iterate as `x`. From a stack, its `members` lists those that failed, and its `x` holds the others' answers.
#[pyfunction]
#[pyo3(
    signature = (a, b, **keywords),
    text_signature = "(a, b, *, method='auto', precision='auto', tol=None, threads=None, device='cpu', \
        allow_ill_conditioned=False, x0=None, maxiter=None, restart=None, preconditioner=None, callback=None, \
        memory_limit=None, comm=None, share=None, exchange='auto', grid=None, block=None, weights=None, \
        report=False)"
)]
fn solve<'py>(
    a: &Bound<'py, PyAny>,
    b: &Bound<'py, PyAny>,
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    if keywords.is_none()
        && let Some([a, b]) = Operand::all_in_place([a, b])
    {
        return solve_arrays(&a, &b, Options::default(), false);
    }
    let mut keywords = Keywords::new(keywords)?;
    let [x0, preconditioner, callback, comm, share, exchange, grid, block, weights] =
        ["x0", "preconditioner", "callback", "comm", "share", "exchange", "grid", "block", "weights"]
            .map(|name| keywords.object(name));
    let named = preconditioner.as_ref().and_then(|word| word.cast::<PyString>().ok());
    let (parsed, own) = (options_of(keywords, named), preconditioner.as_ref().filter(|_| named.is_none()));
    let exchange = exchange.filter(|word| !word.cast::<PyString>().is_ok_and(|word| word == "auto"));
    if [&comm, &share, &exchange, &grid, &block, &weights].iter().any(|given| given.is_some()) {
        let py = a.py();
        let parsed =
            parsed.map_or_else(|error| error.into_bound_py_any(py), |it| it.into_bound_py_any(py))?;
        let arguments = (parsed, a, b, (x0, own, callback), comm, share, exchange, grid, block, weights);
        return py.import("backsolve._cluster")?.call_method1("solve", arguments);
    }
    let (options, report) = parsed?;
    if x0.is_none()
        && own.is_none()
        && callback.is_none()
        && let Some([a, b]) = Operand::all_in_place([a, b])
    {
        return solve_arrays(&a, &b, options, report);
    }
    static SOLVE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    SOLVE.import(a.py(), "backsolve._systems", "solve")?.call1((options, a, b, x0, own, callback, report))
}

/// The options among the remaining keywords of `solve`, and whether a report is wanted.
fn options_of(
    mut keywords: Keywords<'_>,
    preconditioner: Option<&Bound<'_, PyString>>,
) -> PyResult<(Options, bool)> {
    let options = Options::parse(
        keywords.value::<PyBackedStr>("method")?.as_deref().unwrap_or("auto"),
        keywords.value::<PyBackedStr>("precision")?.as_deref().unwrap_or("auto"),
        keywords.value("tol")?.flatten(),
        keywords.value("threads")?.flatten(),
        keywords.value::<PyBackedStr>("device")?.as_deref().unwrap_or("cpu"),
        keywords.value("allow_ill_conditioned")?.unwrap_or(false),
    )?
    .with_memory_limit(keywords.value("memory_limit")?.flatten())?
    .with_iteration(
        preconditioner.map(|word| word.to_str()).transpose()?,
        keywords.value("maxiter")?.flatten(),
        keywords.value("restart")?.flatten(),
    )?;
    let report = keywords.value("report")?.unwrap_or(false);
    keywords.refuse_rest("solve").map(|()| (options, report))
}

/// The way of dense arrays and stacks with nothing of the caller's added.
fn solve_arrays<'py>(
    a: &Operand<'py>,
    b: &Operand<'py>,
    options: Options,
    with_report: bool,
) -> PyResult<Bound<'py, PyAny>> {
    if a.is_stack() || b.is_stack() {
        return stack::solve(a, b, options, with_report);
    }
    with_number_type!(a.dtype(), solve_as(None, a, b, options, with_report))
}

/// Solves A X = B for a band in SciPy's layout, in time and memory linear in its order.
///
/// With `l_and_u = (l, u)`, A has l diagonals below the main one and u above, and `ab[u + i - j, j]` is its entry
/// (i, j). The options that it has, and the errors, are those of `solve`.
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
    with_number_type!(ab.dtype(), solve_as(Some((lower, upper)), &ab, &b, options, report))
}

/// The X of least norm that minimises ‖B − A X‖₂, checked through ‖Aᴴ(B − A X)‖₂.
///
/// `a` is m×n, dense or sparse, of any rank, and `b` is a vector or a matrix with m rows. X has n rows. Singular values up to
/// eps·max(m, n)·σ₁ count as zero, with the eps of X's dtype. With `report=True` the result is `(x, Report)`,
/// and the report has the rank.
///
/// method: "auto", "svd", "qr" for a matrix of full rank, or "lsmr" for a sparse one.
/// threads: the most threads to use.
/// device: "cpu" or "cuda".
/// memory_limit: the most bytes that the factors of a sparse matrix may take.
///
/// Raises ConvergenceError if there is no trustworthy answer, and ValueError for a bad shape, a bad option,
/// NaN or infinity.
#[pyfunction]
#[pyo3(signature = (a, b, *, method = "auto", threads = None, device = "cpu", memory_limit = None, report = false))]
fn lstsq<'py>(
    a: &Bound<'py, PyAny>,
    b: &Bound<'py, PyAny>,
    method: &str,
    threads: Option<isize>,
    device: &str,
    memory_limit: Option<f64>,
    report: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let options =
        Options::parse(method, "auto", None, threads, device, false)?.with_memory_limit(memory_limit)?;
    let (a, b) = Coefficients::promoted_with(a, b)?;
    with_number_type!(b.dtype(), lstsq_as(&a, &b, options, report))
}

fn lstsq_as<'py, T: Number>(
    a: &Coefficients<'py>,
    b: &Operand<'py>,
    options: Options,
    with_report: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let (view, columns) = (a.view::<T>()?, b.as_columns::<T>()?);
    let result = options.attempt(b.py(), view.size().saturating_add(b.len()), |solver| match view {
        View::Dense(a) => solver.lstsq(a, columns),
        View::Sparse(a) => solver.lstsq_sparse(a.get(), columns),
    })?;
    answer::to_python(result, b, with_report)
}

/// `a` is a compact band if it has `widths`.
fn solve_as<'py, T: Number>(
    widths: Option<(usize, usize)>,
    a: &Operand<'py>,
    b: &Operand<'py>,
    options: Options,
    with_report: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let (matrix, columns) = (a.as_matrix::<T>()?, b.as_columns::<T>()?);
    let result = options.attempt(a.py(), a.len().saturating_add(b.len()), |solver| match widths {
        None => solver.solve(matrix, columns),
        Some(widths) => solver.solve_banded(widths, matrix, columns),
    })?;
    answer::to_python(result, b, with_report)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        call::Options, cluster::Cluster, cluster::Share, factors::Factors, files::read_file,
        files::write_dense, files::write_sparse, lstsq, product::Product, solve, solve_banded,
        system::solve_prepared,
    };

    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "Python's name for it")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
