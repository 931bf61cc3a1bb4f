//! The engine, whose first use allocates, for a process that may have no memory left by then.

use backsolve_core::Team;
use backsolve_dense::in_place::has_room;
use backsolve_dense::{Engine, Isa};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Enough to read the settings and the container's quota.
const SETTINGS_BYTES: usize = 64 << 10;

static IS_SETTLED: AtomicBool = AtomicBool::new(false);

/// The instruction set is chosen when the library loads. The threads are not, since the program may yet set them.
#[cfg(target_os = "linux")]
#[used]
// SAFETY: the section holds functions that the loader calls, and this one needs nothing but libc.
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn choose_kernels() {
        Isa::chosen();
    }
    choose_kernels
};

pub fn engine() -> Engine<'static> {
    if IS_SETTLED.load(Relaxed) {
        Engine::default()
    } else if has_room(SETTINGS_BYTES) {
        let engine = Engine::default();
        IS_SETTLED.store(true, Relaxed);
        engine
    } else {
        Engine::new(Team::ALONE)
    }
}
