//! Long work that the caller can walk away from, since faer has no way to stop.

use crate::Failure;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

const POLL: Duration = Duration::from_millis(20);

/// Tells work that can stop whether its result is still wanted.
pub(crate) type Wanted<'a> = &'a (dyn Fn() -> bool + Sync);

/// Runs `work` on a thread of its own, and leaves it behind once `keep_going` says no.
pub(crate) fn abandonable<R: Send + 'static>(
    keep_going: &dyn Fn() -> bool,
    work: impl Fn(Wanted<'_>) -> Result<R, Failure> + Send + Sync + 'static,
) -> Result<R, Failure> {
    let shared = Arc::new((work, AtomicBool::new(true)));
    let (work, wanted) = &*shared;
    let (sender, receiver) = channel();
    let spawned = std::thread::Builder::new().name("backsolve-direct".into()).spawn({
        let shared = Arc::clone(&shared);
        move || drop(sender.send(shared.0(&|| shared.1.load(Ordering::Relaxed))))
    });
    // Where no thread can be had, an answer matters more than a way to interrupt it.
    let Ok(thread) = spawned else { return work(&|| true) };
    while keep_going() {
        match receiver.recv_timeout(POLL) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                std::panic::resume_unwind(thread.join().expect_err("only a panic sends nothing"))
            }
        }
    }
    wanted.store(false, Ordering::Relaxed);
    Err(Failure::Interrupted)
}
