//! A transport whose messages are another's, and whose other services are the test's.

use backsolve_cluster::transport::{Buffer, Transport, Window};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub struct Rigged<X> {
    pub inner: X,
    /// Counts the entries into the library's broadcast, which does nothing else.
    pub broadcasts: Arc<AtomicUsize>,
    /// Wraps each window, given the rank.
    pub wrap: fn(Box<dyn Window>, usize) -> Box<dyn Window>,
}

impl<X> Rigged<X> {
    pub fn new(inner: X) -> Self {
        Rigged { inner, broadcasts: Arc::default(), wrap: |window, _| window }
    }
}

impl<X: Transport> Transport for Rigged<X> {
    fn rank(&self) -> usize {
        self.inner.rank()
    }

    fn size(&self) -> usize {
        self.inner.size()
    }

    fn send(&mut self, to: usize, message: Arc<Buffer<u8>>) {
        self.inner.send(to, message);
    }

    fn receive(&mut self) -> Option<Buffer<u8>> {
        self.inner.receive()
    }

    fn is_idle(&mut self) -> bool {
        self.inner.is_idle()
    }

    fn broadcast(&mut self, _: &[usize], _: usize, _: &mut [u8]) -> bool {
        self.broadcasts.fetch_add(1, Relaxed);
        true
    }

    fn window(&mut self, bytes: usize) -> Option<Box<dyn Window>> {
        Some((self.wrap)(self.inner.window(bytes)?, self.rank()))
    }
}
