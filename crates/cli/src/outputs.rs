//! What a solve leaves behind: X, the best iterate of a failed iteration, and a picture.

use crate::console;
use crate::failure::Failure;
use crate::input::require_apart;
use crate::matrix::Matrix;
use crate::plot::{Cells, Plot};
use crate::solve::Task;
use backsolve::{Error, Mat, Scalar, Solution, Status};
use backsolve_core::Team;
use backsolve_io::{Output, split_variable};
use std::path::{Path, PathBuf};

/// The places to write, which have been checked.
#[derive(Default)]
pub struct Outputs {
    x: Option<Output>,
    /// Whether X goes to standard output.
    prints_x: bool,
    best_iterate: Option<Output>,
    plot: Option<Plot>,
    team: Team,
}

impl Outputs {
    pub fn new(task: Task<'_>, team: Team, json: bool) -> Result<Self, Failure> {
        let files = task.files();
        // X may take the place of a B that has a file to itself, but an archive holds more.
        let is_archive = |path: &&PathBuf| {
            split_variable(path).0.extension().is_some_and(|end| end.eq_ignore_ascii_case("npz"))
        };
        let open = |path: &Path| {
            let mut inputs = files.b.iter().filter(is_archive).chain([&files.a]);
            inputs.try_for_each(|input| require_apart(input, path))?;
            Ok::<_, Failure>(Output::new(path)?.team(team))
        };
        let x = files.output.as_deref().map(open).transpose()?;
        let mut outputs = Outputs { prints_x: x.is_none() && !json, x, best_iterate: None, plot: None, team };
        if let Task::Solve(args) = task {
            outputs.best_iterate = args.iterates.best_iterate.as_deref().map(open).transpose()?;
            outputs.plot = args.plot.as_deref().map(Plot::new).transpose()?;
        }
        Ok(outputs)
    }

    pub fn wants_x(&self) -> bool {
        self.x.is_some() || self.prints_x
    }

    pub fn wants_best_iterate(&self) -> bool {
        self.best_iterate.is_some()
    }

    pub fn deliver<T: Scalar>(&self, x: &Mat<T>, is_vector: bool) -> Result<(), Failure> {
        match &self.x {
            Some(output) => Ok(output.write(x.view(), is_vector)?),
            None if self.prints_x => {
                console::print(|out| backsolve_io::write_matrix_market(out, self.team, x.view()))
            }
            None => Ok(()),
        }
    }

    /// Only warns if it cannot, since the failure to converge is still the one to report.
    pub fn save_best_iterate<T: Scalar>(&self, best: &Mat<T>, is_vector: bool) {
        if let Some(Err(error)) =
            self.best_iterate.as_ref().map(|output| output.write(best.view(), is_vector))
        {
            console::tell(format_args!("warning: the best iterate was not saved: {error}"));
        }
    }

    /// Draws a solve with the matrix `name`, which is `a` where one process has all of it. If the solve failed, that
    /// failure is still the one to report.
    pub fn draw<T: Scalar>(
        &self,
        name: &str,
        a: Option<&Matrix<T>>,
        result: &Result<Solution<T>, Error>,
    ) -> Result<(), Failure> {
        let Some(plot) = &self.plot else { return Ok(()) };
        let drawn = match result {
            Ok(solution) => return plot.solve(name, &solution.report),
            Err(Error::Unfinished(unfinished)) => plot.solve(name, &unfinished.report),
            Err(error) if matches!(error.status(), Status::Singular | Status::NotConverged) => {
                plot.refusal(name, error.status(), a.map(Cells::new).as_ref())
            }
            Err(_) => Ok(()),
        };
        if let Err(failure) = drawn {
            console::tell(format_args!("warning: the plot was not saved: {failure}"));
        }
        Ok(())
    }
}

/// That of an iteration that failed.
pub fn best_iterate<T: Scalar>(result: &Result<Solution<T>, Error>) -> Option<&Mat<T>> {
    if let Err(Error::Unfinished(unfinished)) = result { unfinished.best_iterate() } else { None }
}
