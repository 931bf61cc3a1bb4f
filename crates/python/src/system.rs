//! `solve` for any form of A, with the caller's first guess, preconditioner and callback.

use crate::answer;
use crate::call::Options;
use crate::cluster::Cluster;
use crate::coefficients::{Coefficients, View};
use crate::hooks::Hooks;
use crate::operand::{Number, Operand, with_number_type};
use pyo3::prelude::*;

struct Extras<'a, 'py> {
    guess: Option<Operand<'py>>,
    preconditioner: Option<&'a Py<PyAny>>,
    callback: Option<&'a Py<PyAny>>,
    cluster: Option<&'a Cluster>,
}

/// The end of `backsolve._systems.solve`. All arrays have one dtype, and `a` may be a function from x to Ax.
/// With a `cluster`, `a` is sparse, and all have this rank's rows.
#[pyfunction]
#[pyo3(signature = (options, a, b, x0, preconditioner, callback, report, cluster = None))]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub fn solve_prepared<'py>(
    options: &Options,
    a: &Bound<'py, PyAny>,
    b: &Bound<'py, PyAny>,
    x0: Option<&Bound<'py, PyAny>>,
    preconditioner: Option<&Bound<'py, PyAny>>,
    callback: Option<&Bound<'py, PyAny>>,
    report: bool,
    cluster: Option<&Cluster>,
) -> PyResult<Bound<'py, PyAny>> {
    let (entries, [b]) =
        ((!a.is_callable()).then(|| Coefficients::new(a)).transpose()?, Operand::of_one_dtype([b])?);
    if let (Some(Coefficients::Dense(a)), None) = (&entries, x0.or(preconditioner).or(callback)) {
        return crate::solve_arrays(a, &b, *options, report);
    }
    let extras = Extras {
        guess: x0.map(|x0| Operand::of_one_dtype([x0])).transpose()?.map(|[x0]| x0),
        preconditioner: preconditioner.map(Bound::as_unbound),
        callback: callback.map(Bound::as_unbound),
        cluster,
    };
    with_number_type!(b.dtype(), solve_as((a.as_unbound(), entries.as_ref()), &b, &extras, *options, report))
}

fn solve_as<'py, T: Number>(
    (a, entries): (&Py<PyAny>, Option<&Coefficients<'py>>),
    b: &Operand<'py>,
    &Extras { ref guess, preconditioner, callback, cluster }: &Extras<'_, 'py>,
    options: Options,
    with_report: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let (view, columns) = (entries.map(Coefficients::view::<T>).transpose()?, b.as_columns::<T>()?);
    let (guess, hooks) = (guess.as_ref().map(Operand::as_columns::<T>).transpose()?, Hooks::default());
    // However few its rows, a rank may have to wait for the others.
    let size =
        view.filter(|_| cluster.is_none()).map_or(usize::MAX, |view| view.size().saturating_add(b.len()));
    let result = options.attempt(b.py(), size, |solver| {
        let preconditioner = preconditioner.map(|function| hooks.map::<T>(function));
        let callback = callback.map(|function| hooks.callback(function));
        let mut iteration = solver.iteration();
        if let Some(guess) = &guess {
            iteration = iteration.guess(guess);
        }
        if let Some(preconditioner) = &preconditioner {
            iteration = iteration.precondition_with(preconditioner);
        }
        if let Some(callback) = &callback {
            iteration = iteration.on_iteration(callback);
        }
        match (view, cluster) {
            (Some(View::Dense(a)), _) => iteration.solve(a, columns),
            (Some(View::Sparse(a)), None) => iteration.solve_sparse(a.get(), columns),
            (Some(View::Sparse(a)), Some(cluster)) => iteration.solve_sparse_on(&cluster.0, a.get(), columns),
            (None, _) => iteration.solve_operator(&hooks.map(a), columns),
        }
    })?;
    hooks.finish()?;
    answer::to_python(result, b, with_report)
}
