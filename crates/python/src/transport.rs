//! Messages through an mpi4py communicator's own methods, so that the module is tied to no MPI library.
//!
//! No Python code runs here, and so no signal handler can raise between two steps of a message.

use crate::window::Mpi4pyWindow;
use backsolve::cluster::{Buffer, Transport, Window};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes};
use std::collections::VecDeque;
use std::sync::Arc;

const TAG: i32 = 0;

pub struct Mpi4py {
    rank: usize,
    size: usize,
    communicator: Py<PyAny>,
    any_source: i32,
    status: Py<PyAny>,
    /// A request keeps its own buffer alive.
    sends: VecDeque<Py<PyAny>>,
    receipt: Option<(Py<PyAny>, Py<PyByteArray>)>,
}

impl Mpi4py {
    /// No one else may send on `communicator`.
    pub fn new(communicator: &Bound<'_, PyAny>) -> PyResult<Self> {
        let mpi = communicator.py().import("mpi4py.MPI")?;
        Ok(Mpi4py {
            rank: communicator.call_method0("Get_rank")?.extract()?,
            size: communicator.call_method0("Get_size")?.extract()?,
            communicator: communicator.clone().unbind(),
            any_source: mpi.getattr("ANY_SOURCE")?.extract()?,
            status: mpi.call_method0("Status")?.unbind(),
            sends: VecDeque::new(),
            receipt: None,
        })
    }

    fn or_abort<R>(&mut self, work: impl FnOnce(&mut Self, Python<'_>) -> PyResult<R>) -> R {
        Python::attach(|py| or_abort(&self.communicator.clone_ref(py), |py| work(self, py)))
    }

    fn retire_sends(&mut self, py: Python<'_>) -> PyResult<bool> {
        while let Some(request) = self.sends.front()
            && has_finished(request.bind(py))?
        {
            self.sends.pop_front();
        }
        Ok(self.sends.is_empty())
    }

    fn start_receipt(&mut self, py: Python<'_>) -> PyResult<()> {
        let probe = (self.any_source, TAG, &self.status);
        let matched = self.communicator.bind(py).call_method1(intern!(py, "Improbe"), probe)?;
        if !matched.is_none() {
            let len = self.status.bind(py).call_method0(intern!(py, "Get_count"))?.extract()?;
            let bytes = PyByteArray::new_with(py, len, |_| Ok(()))?;
            self.receipt =
                Some((matched.call_method1(intern!(py, "Irecv"), (&bytes,))?.unbind(), bytes.unbind()));
        }
        Ok(())
    }
}

/// A rank that cannot communicate cannot tell the others, who would wait for good.
pub fn or_abort<R>(communicator: &Py<PyAny>, work: impl FnOnce(Python<'_>) -> PyResult<R>) -> R {
    Python::attach(|py| {
        work(py).unwrap_or_else(|error| {
            error.display(py);
            let _ = communicator.call_method1(py, "Abort", (1,));
            std::process::abort()
        })
    })
}

fn has_finished(request: &Bound<'_, PyAny>) -> PyResult<bool> {
    request.call_method0(intern!(request.py(), "Test"))?.is_truthy()
}

impl Transport for Mpi4py {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    fn send(&mut self, to: usize, message: Arc<Buffer<u8>>) {
        self.or_abort(|this, py| {
            let arguments = (PyBytes::new(py, &message), to, TAG);
            this.sends.push_back(this.communicator.call_method1(py, intern!(py, "Isend"), arguments)?);
            Ok(())
        });
    }

    fn receive(&mut self) -> Option<Buffer<u8>> {
        self.or_abort(|this, py| {
            this.retire_sends(py)?;
            if this.receipt.is_none() {
                this.start_receipt(py)?;
            }
            let Some((request, bytes)) = &this.receipt else { return Ok(None) };
            if !has_finished(request.bind(py))? {
                return Ok(None);
            }
            let mut message = Buffer::scratch(bytes.bind(py).len());
            // SAFETY: MPI has finished with the array, and no Python code has ever seen it.
            message.copy_from_slice(unsafe { bytes.bind(py).as_bytes() });
            this.receipt = None;
            Ok(Some(message))
        })
    }

    fn is_idle(&mut self) -> bool {
        self.or_abort(Self::retire_sends)
    }

    fn window(&mut self, bytes: usize) -> Option<Box<dyn Window>> {
        let window =
            self.or_abort(|this, py| Mpi4pyWindow::new(this.communicator.bind(py), this.rank, bytes))?;
        Some(Box::new(window))
    }
}
