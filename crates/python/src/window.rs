//! One-sided windows through mpi4py's own methods. As in `transport`, no Python code runs here.

use crate::transport::or_abort;
use backsolve::cluster::{Buffer, Window};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes};
use std::ops::Range;

/// A library may lay the ranks' memory end to end, so each asks for whole cache lines.
const GRANULE_BYTES: usize = 64;

pub struct Mpi4pyWindow {
    communicator: Py<PyAny>,
    rank: usize,
    window: Py<PyAny>,
    /// Where this rank's memory starts, and its length.
    address: usize,
    bytes: usize,
    /// The sources of puts, which MPI may read until the next flush.
    unflushed: Vec<Py<PyBytes>>,
    one: Py<PyBytes>,
    counter_type: Py<PyAny>,
    sum: Py<PyAny>,
    no_op: Py<PyAny>,
}

impl Mpi4pyWindow {
    /// All ranks call this, and either all get a window or none does.
    pub fn new(communicator: &Bound<'_, PyAny>, rank: usize, bytes: usize) -> PyResult<Option<Self>> {
        let (py, mpi) = (communicator.py(), communicator.py().import("mpi4py.MPI")?);
        let on_all_ranks = |own: bool| -> PyResult<bool> {
            Ok(!communicator.call_method1("allgather", (own,))?.contains(false)?)
        };
        let arguments =
            (bytes.max(1).next_multiple_of(GRANULE_BYTES), 1, mpi.getattr("INFO_NULL")?, communicator);
        let window = mpi.getattr("Win")?.call_method1("Allocate", arguments);
        // A window that only some ranks have cannot be freed.
        if !on_all_ranks(window.is_ok())? {
            return Ok(None);
        }
        let window = window?;
        let attribute = |name| window.call_method1("Get_attr", (mpi.getattr(name)?,));
        let address: usize = attribute("WIN_BASE")?.extract()?;
        let is_unified = attribute("WIN_MODEL")?.eq(mpi.getattr("WIN_UNIFIED")?)?;
        if !on_all_ranks(is_unified && address != 0 && address.is_multiple_of(align_of::<u64>()))? {
            window.call_method0("Free")?;
            return Ok(None);
        }
        window.call_method0("Lock_all")?;
        // SAFETY: MPI has allocated at least these bytes, and no other rank writes to them before the barrier.
        unsafe { (address as *mut u8).write_bytes(0, bytes) };
        window.call_method0("Sync")?;
        communicator.call_method0("Barrier")?;
        Ok(Some(Mpi4pyWindow {
            communicator: communicator.clone().unbind(),
            rank,
            window: window.unbind(),
            address,
            bytes,
            unflushed: Vec::new(),
            one: PyBytes::new(py, &1u64.to_ne_bytes()).unbind(),
            counter_type: mpi.getattr("UINT64_T")?.unbind(),
            sum: mpi.getattr("SUM")?.unbind(),
            no_op: mpi.getattr("NO_OP")?.unbind(),
        }))
    }
}

impl Window for Mpi4pyWindow {
    fn put(&mut self, to: usize, offset: usize, bytes: Buffer<u8>) {
        or_abort(&self.communicator, |py| {
            let source = PyBytes::new(py, &bytes);
            self.window.call_method1(py, intern!(py, "Put"), (&source, to, offset))?;
            self.unflushed.push(source.unbind());
            Ok(())
        });
    }

    fn add_one(&mut self, to: usize, offset: usize) {
        or_abort(&self.communicator, |py| {
            let arguments = ((&self.one, &self.counter_type), to, offset, &self.sum);
            self.window.call_method1(py, intern!(py, "Accumulate"), arguments).map(drop)
        });
    }

    fn flush(&mut self) {
        or_abort(&self.communicator, |py| {
            self.window.call_method0(py, intern!(py, "Flush_all"))?;
            self.unflushed.clear();
            Ok(())
        });
    }

    fn counter(&mut self, offset: usize) -> u64 {
        or_abort(&self.communicator, |py| {
            let result = PyByteArray::new(py, &[0; size_of::<u64>()]);
            let (unused, fetched) = ((&self.one, &self.counter_type), (&result, &self.counter_type));
            let arguments = (unused, fetched, self.rank, offset, &self.no_op);
            self.window.call_method1(py, intern!(py, "Fetch_and_op"), arguments)?;
            self.window.call_method1(py, intern!(py, "Flush"), (self.rank,))?;
            Ok(u64::from_ne_bytes(result.to_vec().try_into().expect("it was made with this length")))
        })
    }

    fn read(&mut self, range: Range<usize>, read: &mut dyn FnMut(&[u8])) {
        assert!(range.start <= range.end && range.end <= self.bytes, "the range lies outside the window");
        or_abort(&self.communicator, |py| self.window.call_method0(py, intern!(py, "Sync")).map(drop));
        // SAFETY: the range lies in this rank's live memory, and the caller's counters show that no rank writes to it.
        read(unsafe { std::slice::from_raw_parts((self.address + range.start) as *const u8, range.len()) });
    }

    fn free(self: Box<Self>) {
        or_abort(&self.communicator, |py| {
            self.window.call_method0(py, "Unlock_all")?;
            self.window.call_method0(py, "Free").map(drop)
        });
    }
}
