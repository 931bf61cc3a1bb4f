//! Helper threads that join a caller's job if they come in time.
//!
//! The caller always runs the job itself and never waits for a helper to arrive. So a busy pool, a thread
//! that could not be started and an overloaded machine all cost speed only.

use crate::Backoff;
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

/// How long an idle helper stays awake. Waking it takes longer than many of a solve's steps.
const LINGER: Duration = Duration::from_micros(300);
/// Each member wakes this many others. A system call for every helper would hold the caller up.
const FAN_OUT: usize = 8;

struct Job<'a> {
    work: &'a (dyn Fn(usize) + Sync),
    /// Members 1 and up.
    helpers: &'a [Thread],
    panic: Panic,
}

/// Carries a panic to the thread whose work it was.
#[derive(Default)]
pub(crate) struct Panic(Mutex<Option<Box<dyn Any + Send>>>);

impl Panic {
    pub fn catch(&self, work: impl FnOnce()) {
        if let Err(payload) = catch_unwind(AssertUnwindSafe(work)) {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(payload);
        }
    }

    pub fn resume(self) {
        if let Some(payload) = self.0.into_inner().unwrap_or_else(PoisonError::into_inner) {
            resume_unwind(payload);
        }
    }
}

#[derive(Default)]
struct Pool {
    process: u32,
    /// Locked by the caller whose job is posted.
    helpers: Mutex<Vec<Thread>>,
    /// The posted `Job`, or null.
    job: AtomicPtr<()>,
    jobs_posted: AtomicUsize,
    /// The helpers that may be looking at `job`.
    inside: AtomicUsize,
}

impl Pool {
    /// A forked child has none of its parent's threads, so it gets a pool of its own.
    fn of_this_process() -> &'static Pool {
        static CURRENT: AtomicPtr<Pool> = AtomicPtr::new(std::ptr::null_mut());
        let process = std::process::id();
        // SAFETY: the pointer is null or comes from `Box::leak` below.
        if let Some(pool) = unsafe { CURRENT.load(Acquire).as_ref() }.filter(|pool| pool.process == process) {
            return pool;
        }
        // Callers that race here each make a pool, and all but one of those then sleep for good.
        let pool: &'static Pool = Box::leak(Box::new(Pool { process, ..Pool::default() }));
        CURRENT.store(std::ptr::from_ref(pool).cast_mut(), Release);
        pool
    }

    fn serve(&self, member: usize) {
        let mut jobs_seen = 0;
        let mut idle_since = Instant::now();
        let mut backoff = Backoff::default();
        loop {
            let posted = self.jobs_posted.load(Acquire);
            if posted == jobs_seen {
                if idle_since.elapsed() < LINGER {
                    backoff.wait()
                } else {
                    thread::park()
                }
                continue;
            }
            jobs_seen = posted;
            self.inside.fetch_add(1, SeqCst);
            // SAFETY: `run` withdraws its job and then waits until `inside` is zero, before the job dies.
            let job = unsafe { self.job.load(SeqCst).cast::<Job<'_>>().as_ref() };
            if let Some(job) = job.filter(|job| member <= job.helpers.len()) {
                job.run_as(member);
            }
            let wanted = job.is_none_or(|job| member <= job.helpers.len());
            self.inside.fetch_sub(1, SeqCst);
            if wanted {
                (idle_since, backoff) = (Instant::now(), Backoff::default());
            }
        }
    }
}

impl Job<'_> {
    fn run_as(&self, member: usize) {
        self.helpers.iter().skip(member * FAN_OUT).take(FAN_OUT).for_each(Thread::unpark);
        self.panic.catch(|| (self.work)(member));
    }
}

/// How many of `wanted` new threads a limit on address space allows. One that started without room would abort the
/// process at its first allocation.
fn room_for_threads(wanted: usize) -> usize {
    /// A stack and an allocator's arena, which glibc reserves at twice its size.
    const THREAD_BYTES: usize = 136 << 20;
    (0..wanted).map_while(|_| memmap2::MmapMut::map_anon(THREAD_BYTES).ok()).collect::<Vec<_>>().len()
}

/// Calls `work(0)` here, and `work(1)` to `work(members − 1)` on the helpers that arrive before it returns.
pub(crate) fn run(members: usize, work: &(dyn Fn(usize) + Sync)) {
    let pool = Pool::of_this_process();
    let Ok(mut helpers) = pool.helpers.try_lock() else { return work(0) };
    for member in
        (helpers.len() + 1..members).take(room_for_threads(members.saturating_sub(helpers.len() + 1)))
    {
        match thread::Builder::new().name(format!("backsolve-{member}")).spawn(move || pool.serve(member)) {
            Ok(helper) => helpers.push(helper.thread().clone()),
            Err(_) => break,
        }
    }

    let job = Job { work, helpers: &helpers[..helpers.len().min(members - 1)], panic: Panic::default() };
    pool.job.store(std::ptr::from_ref(&job).cast_mut().cast(), SeqCst);
    pool.jobs_posted.fetch_add(1, Release);
    job.run_as(0);
    pool.job.store(std::ptr::null_mut(), SeqCst);
    Backoff::until(|| pool.inside.load(SeqCst) == 0);

    let panic = job.panic;
    drop(helpers);
    panic.resume();
}
