//! Stacks of systems.

use crate::call::Options;
use crate::operand::{Number, Operand, with_number_type};
use crate::{answer, outcome};
use backsolve::StackError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

/// The shape of the caller's stack, and that of X.
type Shapes = (Vec<usize>, Vec<usize>);

pub fn solve<'py>(
    a: &Operand<'py>,
    b: &Operand<'py>,
    options: Options,
    with_report: bool,
) -> PyResult<Bound<'py, PyAny>> {
    static FLATTENED: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let flattened =
        FLATTENED.import(a.py(), "backsolve._stacks", "flattened")?.call1((a.array(), b.array()))?;
    let (a, b, stack, x_shape): (Bound<'py, PyAny>, Bound<'py, PyAny>, _, _) = flattened.extract()?;
    let [a, b] = Operand::of_one_dtype([&a, &b])?;
    with_number_type!(a.dtype(), solve_as(&a, &b, (stack, x_shape), options, with_report))
}

fn solve_as<'py, T: Number>(
    a: &Operand<'py>,
    b: &Operand<'py>,
    (stack, x_shape): Shapes,
    options: Options,
    with_report: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, matrices, columns) = (a.py(), a.as_stack::<T>()?, b.as_stack::<T>()?);
    let entries = a.len().saturating_add(b.len());
    let error = match options.attempt(py, entries, |solver| solver.solve_stack(matrices, columns))? {
        Err(StackError::Whole(error)) => return Err(outcome::exception(py, error)),
        Ok(solution) => return answer::in_shape(py, solution, &x_shape, with_report),
        Err(error) => error,
    };

    let (status, mut message) = (error.status(), error.to_string());
    let StackError::Members { failures, partial } = error else { unreachable!("that case was raised above") };
    let members: Vec<_> = failures.iter().map(|&(member, _)| member).collect();
    let members = py.import("backsolve._stacks")?.call_method1("indices", (members, &stack))?;
    if stack.len() > 1 {
        message += &format!("; members are counted in C order, and the first is at {}", members.get_item(0)?);
    }
    let first = failures.iter().map(|(_, error)| error).find(|error| error.status() == status);
    let exception = outcome::exception_saying(py, first.expect("the status is a member's"), message);
    exception.value(py).setattr("members", members)?;
    exception.value(py).setattr("x", answer::in_shape(py, *partial, &x_shape, false)?)?;
    Err(exception)
}
