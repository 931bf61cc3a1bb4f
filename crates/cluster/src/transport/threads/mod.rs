//! Ranks as threads of one process, so that any grid can be run with no MPI.

mod window;

use super::{Transport, Window};
use backsolve_core::Buffer;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Weak};
use window::Meeting;

/// A message, and a token that lives until it is received.
type Letter = (Arc<Buffer<u8>>, Arc<()>);

/// One rank's end. A send finishes only on receipt, as a large one does in MPI, so that deadlocks show.
pub struct Threads {
    rank: usize,
    peers: Vec<Sender<Letter>>,
    inbox: Receiver<Letter>,
    unreceived: Vec<Weak<()>>,
    meeting: Arc<Meeting>,
}

impl Threads {
    /// Calls `work` on a thread for each of `ranks`, and returns the results in their order.
    pub fn run<R: Send>(ranks: usize, work: impl Fn(Threads) -> R + Sync) -> Vec<R> {
        let (peers, inboxes): (Vec<_>, Vec<_>) = (0..ranks).map(|_| channel()).unzip();
        let meeting = Arc::new(Meeting::new(ranks));
        let ends = inboxes.into_iter().enumerate().map(|(rank, inbox)| Threads {
            rank,
            peers: peers.clone(),
            inbox,
            unreceived: Vec::new(),
            meeting: meeting.clone(),
        });
        std::thread::scope(|scope| {
            let threads: Vec<_> = ends.map(|end| scope.spawn(|| work(end))).collect();
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        })
    }
}

impl Transport for Threads {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.peers.len()
    }

    fn send(&mut self, to: usize, message: Arc<Buffer<u8>>) {
        let token = Arc::new(());
        self.unreceived.push(Arc::downgrade(&token));
        self.peers[to].send((message, token)).expect("a rank ended before its messages came");
    }

    fn receive(&mut self) -> Option<Buffer<u8>> {
        let (message, _) = self.inbox.try_recv().ok()?;
        let mut copy = Buffer::scratch(message.len());
        copy.copy_from_slice(&message);
        Some(copy)
    }

    fn is_idle(&mut self) -> bool {
        self.unreceived.retain(|token| token.strong_count() > 0);
        self.unreceived.is_empty()
    }

    fn window(&mut self, bytes: usize) -> Option<Box<dyn Window>> {
        self.meeting.window(self.rank, bytes)
    }
}
