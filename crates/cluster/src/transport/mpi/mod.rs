//! MPI. The `mpi` crate's requests borrow their buffers for a scope, and ours must own theirs, so they use its `ffi`.

mod window;

use super::{Transport, Window};
use backsolve_core::Buffer;
use mpi::ffi;
use mpi::raw::AsRaw;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Group, Root};
use std::collections::{HashMap, VecDeque};
use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::sync::Arc;

/// The most bytes in one call of the library's broadcast, whose count is a C `int`.
const MOST_BYTES: usize = 1 << 30;
/// Open MPI forms a group by ordinary messages with the caller's tag, which `receive` must not take for ours.
const MESSAGE_TAG: c_int = 0;
const GROUP_TAG: c_int = 1;

/// A private copy of a communicator. It must be dropped before MPI is finalized.
pub struct Mpi {
    communicator: SimpleCommunicator,
    sends: VecDeque<(ffi::MPI_Request, Arc<Buffer<u8>>)>,
    receipt: Option<(ffi::MPI_Request, Buffer<u8>)>,
    groups: HashMap<Vec<usize>, SimpleCommunicator>,
}

// SAFETY: handles are not tied to a thread. Which threads may call MPI is for the caller's initialization to say.
unsafe impl Send for Mpi {}

impl Mpi {
    /// Duplicates `communicator`, on all of its ranks.
    pub fn new(communicator: &impl Communicator) -> Self {
        Mpi {
            communicator: communicator.duplicate(),
            sends: VecDeque::new(),
            receipt: None,
            groups: HashMap::new(),
        }
    }
}

fn has_finished(request: &mut ffi::MPI_Request) -> bool {
    let mut flag = 0;
    // SAFETY: the request is live, and its buffer is kept beside it.
    unsafe { ffi::MPI_Test(request, &mut flag, ffi::RSMPI_STATUS_IGNORE) };
    flag != 0
}

impl Transport for Mpi {
    fn rank(&self) -> usize {
        self.communicator.rank() as usize
    }

    fn size(&self) -> usize {
        self.communicator.size() as usize
    }

    fn send(&mut self, to: usize, message: Arc<Buffer<u8>>) {
        let (len, mut request) =
            (c_int::try_from(message.len()).expect("messages are cut into pieces"), MaybeUninit::uninit());
        // SAFETY: the bytes stay where they are, unchanged, until the request has finished.
        let request = unsafe {
            let (bytes, communicator) = (message.as_ptr().cast(), self.communicator.as_raw());
            ffi::MPI_Isend(
                bytes,
                len,
                ffi::RSMPI_UINT8_T,
                to as c_int,
                MESSAGE_TAG,
                communicator,
                request.as_mut_ptr(),
            );
            request.assume_init()
        };
        self.sends.push_back((request, message));
    }

    fn receive(&mut self) -> Option<Buffer<u8>> {
        self.is_idle();
        if self.receipt.is_none() {
            let (mut found, mut len) = (0, 0);
            let (mut matched, mut status, mut request) =
                (MaybeUninit::uninit(), MaybeUninit::uninit(), MaybeUninit::uninit());
            // SAFETY: each output is read only after the call that sets it. The buffer has room for the message, and
            // is not touched until the request has finished.
            unsafe {
                let communicator = self.communicator.as_raw();
                ffi::MPI_Improbe(
                    ffi::RSMPI_ANY_SOURCE,
                    MESSAGE_TAG,
                    communicator,
                    &mut found,
                    matched.as_mut_ptr(),
                    status.as_mut_ptr(),
                );
                if found == 0 {
                    return None;
                }
                ffi::MPI_Get_count(status.as_ptr(), ffi::RSMPI_UINT8_T, &mut len);
                let mut message = Buffer::scratch(len as usize);
                let bytes: *mut u8 = message.as_mut_ptr();
                ffi::MPI_Imrecv(
                    bytes.cast(),
                    len,
                    ffi::RSMPI_UINT8_T,
                    matched.as_mut_ptr(),
                    request.as_mut_ptr(),
                );
                self.receipt = Some((request.assume_init(), message));
            }
        }
        self.receipt.take_if(|(request, _)| has_finished(request)).map(|(_, message)| message)
    }

    fn is_idle(&mut self) -> bool {
        while self.sends.front_mut().is_some_and(|(request, _)| has_finished(request)) {
            self.sends.pop_front();
        }
        self.sends.is_empty()
    }

    fn broadcast(&mut self, members: &[usize], root: usize, bytes: &mut [u8]) -> bool {
        let all = &self.communicator;
        let group = self.groups.entry(members.to_vec()).or_insert_with(|| {
            let ranks: Vec<_> = members.iter().map(|&rank| rank as c_int).collect();
            all.split_by_subgroup_with_tag(&all.group().include(&ranks), GROUP_TAG)
                .expect("the caller is a member")
        });
        bytes
            .chunks_mut(MOST_BYTES)
            .for_each(|piece| group.process_at_rank(root as c_int).broadcast_into(piece));
        true
    }

    fn window(&mut self, bytes: usize) -> Option<Box<dyn Window>> {
        Some(Box::new(window::MpiWindow::new(&self.communicator, bytes)?))
    }
}

impl Drop for Mpi {
    /// Requests are left only after a panic. MPI may still use their buffers, and the other ranks would wait for good.
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.communicator.abort(101);
        }
        self.sends.drain(..).for_each(std::mem::forget);
        std::mem::forget(self.receipt.take());
    }
}
