//! A progress bar for solves that keep a person waiting.

use backsolve::Solver;
use indicatif::{ProgressBar, ProgressStyle};
use std::io::{self, IsTerminal};
use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_millis(500);
const STEPS: u64 = 1000;

/// Makes `call`, with a bar on standard error if that is a terminal and the work outlasts [`PATIENCE`].
pub fn watch<R>(solver: Solver<'_>, call: impl FnOnce(Solver<'_>) -> R) -> R {
    if crate::console::is_muted() || !io::stderr().is_terminal() {
        return call(solver);
    }
    let start = Instant::now();
    // Dropping the bar clears it from the screen.
    let bar = OnceLock::new();
    let show = |fraction: f64| {
        if start.elapsed() >= PATIENCE {
            bar.get_or_init(new_bar).set_position((fraction * STEPS as f64) as u64);
        }
        ControlFlow::Continue(())
    };
    call(solver.on_progress(&show))
}

fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("solving {wide_bar} {percent:>3}%");
    ProgressBar::new(STEPS).with_style(style.expect("the template is fixed"))
}
