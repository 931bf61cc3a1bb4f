//! What a rank has spent, and sent.

/// What one rank did in a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct RankReport {
    /// The time outside communication.
    pub compute_seconds: f64,
    /// The time in sending, receiving and waiting for other ranks.
    pub communication_seconds: f64,
    /// The bytes that it sent or passed on.
    pub bytes_sent: u64,
}

impl RankReport {
    /// The whole time of the call.
    pub fn seconds(&self) -> f64 {
        self.compute_seconds + self.communication_seconds
    }
}

/// What a rank sends, without the envelopes, and however it is cut into pieces on the way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Traffic {
    /// The bytes of the contents.
    pub bytes: u64,
    /// The messages, and the operations on other ranks' windows.
    pub messages: u64,
}

impl Traffic {
    /// Counts so many `messages` of so many `bytes` each. An empty one is never sent.
    pub(crate) fn add(&mut self, messages: usize, bytes: usize) {
        self.bytes += (messages * bytes) as u64;
        self.messages += if bytes > 0 { messages as u64 } else { 0 };
    }
}
