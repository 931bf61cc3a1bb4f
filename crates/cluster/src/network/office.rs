//! One rank's messages: their envelopes, the inbox, and the farewells that end a call.

use super::{Outcome, RankReport, Traffic};
use crate::route::{Channel, Group};
use crate::transport::{Transport, Window};
use backsolve_core::Buffer;
use backsolve_dense::Halt;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A rank that has waited this long naps between looks, in case it shares its core.
const PATIENCE: Duration = Duration::from_micros(1000);
const NAP: Duration = Duration::from_micros(30);

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Header {
    call: usize,
    origin: usize,
    channel: usize,
    ring: Group,
    /// The rank at which its way round the ring ends.
    last: usize,
}

/// The bytes before a message's contents, which keeps those aligned.
const HEADER: usize = 64;

/// The first byte of a farewell.
const DONE: u8 = 0;
const FAILED: u8 = 1;
const ABANDONED: u8 = 2;

/// A message in its envelope.
#[derive(Clone)]
pub(super) struct Letter(Arc<Buffer<u8>>);

impl Letter {
    pub fn contents(&self) -> &[u8] {
        &self.0[HEADER..]
    }
}

pub(super) struct Office {
    pub transport: Box<dyn Transport>,
    pub windows: Vec<Box<dyn Window>>,
    rank: usize,
    call: usize,
    /// By call, origin and channel.
    inbox: HashMap<[usize; 3], VecDeque<Letter>>,
    /// Whether another rank has failed in this call, and whether this one has left it.
    is_broken: bool,
    has_left: bool,
    start: Instant,
    pub busy: Duration,
    pub bytes_sent: u64,
    pub traffic: Traffic,
}

impl Office {
    pub fn new(transport: Box<dyn Transport>) -> Self {
        Office {
            rank: transport.rank(),
            transport,
            windows: Vec::new(),
            call: 0,
            inbox: HashMap::new(),
            is_broken: false,
            has_left: false,
            start: Instant::now(),
            busy: Duration::ZERO,
            bytes_sent: 0,
            traffic: Traffic::default(),
        }
    }

    pub fn start_clock(&mut self) {
        (self.start, self.busy, self.bytes_sent, self.traffic) =
            (Instant::now(), Duration::ZERO, 0, Traffic::default());
    }

    /// A letter of `len` bytes, which `fill` writes.
    pub fn seal(&self, channel: Channel, last: usize, len: usize, fill: impl FnOnce(&mut [u8])) -> Letter {
        let ring = if let Channel::Ring(ring) = channel { ring } else { Group::default() };
        let header = Header { call: self.call, origin: self.rank, channel: channel.code(), ring, last };
        let mut message = Buffer::scratch(HEADER + len);
        message[..size_of::<Header>()].copy_from_slice(bytemuck::bytes_of(&header));
        fill(&mut message[HEADER..]);
        Letter(Arc::new(message))
    }

    pub fn post(&mut self, to: usize, Letter(message): Letter) {
        if !self.is_broken {
            self.bytes_sent += message.len() as u64;
            self.transport.send(to, message);
        }
    }

    /// The next letter of this call from `origin`, if it has been filed.
    pub fn collect(&mut self, origin: usize, channel: Channel) -> Option<Letter> {
        self.inbox.get_mut(&[self.call, origin, channel.code()])?.pop_front()
    }

    pub fn has_farewell_from(&self, origin: usize) -> bool {
        self.inbox.contains_key(&[self.call, origin, Channel::Farewell.code()])
    }

    /// Files all that has come, and fails if another rank has.
    pub fn poll(&mut self) -> Result<(), Halt> {
        while self.take_in() {}
        if self.is_broken { Err(Halt::Interrupted) } else { Ok(()) }
    }

    /// Files one message, if one has come.
    fn take_in(&mut self) -> bool {
        let Some(message) = self.transport.receive().map(Arc::new) else { return false };
        let Header { call, origin, channel, ring, last } =
            bytemuck::pod_read_unaligned(&message[..size_of::<Header>()]);
        if ring.len > 0 && last != self.rank && !(self.has_left && call == self.call) {
            self.bytes_sent += message.len() as u64;
            self.transport.send(ring.after(self.rank), message.clone());
        }
        self.is_broken |= (call, channel) == (self.call, Channel::Farewell.code()) && message[HEADER] != DONE;
        self.inbox.entry([call, origin, channel]).or_default().push_back(Letter(message));
        true
    }

    /// Takes messages in until `ready` has a result.
    pub fn wait<R>(&mut self, mut ready: impl FnMut(&mut Self) -> Option<R>) -> R {
        let mut since = Instant::now();
        loop {
            if let Some(result) = ready(self) {
                return result;
            }
            match self.take_in() {
                true => since = Instant::now(),
                false if since.elapsed() < PATIENCE => std::thread::yield_now(),
                false => std::thread::sleep(NAP),
            }
        }
    }

    /// As [`Self::wait`], but it ends once another rank has failed.
    pub fn wait_unless_broken<R>(
        &mut self,
        mut ready: impl FnMut(&mut Self) -> Option<R>,
    ) -> Result<R, Halt> {
        self.wait(
            |office| if office.is_broken { Some(Err(Halt::Interrupted)) } else { ready(office).map(Ok) },
        )
    }

    /// Ends the call on this rank, with the account of any `failure`, and waits until all others have ended it.
    pub fn leave(&mut self, failure: Option<impl FnOnce() -> Vec<u8>>) -> Outcome {
        let own = match failure {
            _ if self.is_broken => vec![ABANDONED],
            Some(account) => [vec![FAILED], account()].concat(),
            None => [&[DONE], bytemuck::bytes_of(&self.report())].concat(),
        };
        let own = self.seal(Channel::Farewell, self.rank, own.len(), |bytes| bytes.copy_from_slice(&own));
        let (me, ranks) = (self.rank, 0..self.transport.size());
        self.has_left = true;
        ranks.clone().filter(|&rank| rank != me).for_each(|rank| self.transport.send(rank, own.0.clone()));

        // A farewell comes after all else from its rank, so nothing of this call is left on the way.
        let farewell_of = |rank| match rank == me {
            true => own.clone(),
            false => self.wait(|office| office.collect(rank, Channel::Farewell)),
        };
        let farewells: Vec<_> = ranks.map(farewell_of).collect();
        self.wait(|office| office.transport.is_idle().then_some(()));
        self.windows.drain(..).for_each(|window| window.free());
        self.start_next_call();

        let rest = |rank: usize| &farewells[rank].contents()[1..];
        match farewells.iter().position(|farewell| farewell.contents()[0] == FAILED) {
            Some(rank) => Outcome::Failed(rank, rest(rank).to_vec()),
            None => Outcome::Done((0..farewells.len()).map(rest).map(bytemuck::pod_read_unaligned).collect()),
        }
    }

    fn report(&self) -> RankReport {
        let (communication_seconds, bytes_sent) = (self.busy.as_secs_f64(), self.bytes_sent);
        let compute_seconds = self.start.elapsed().as_secs_f64() - communication_seconds;
        RankReport { compute_seconds, communication_seconds, bytes_sent }
    }

    /// A faster rank may have failed in it already.
    fn start_next_call(&mut self) {
        let call = self.call + 1;
        self.inbox.retain(|key, _| key[0] == call);
        let has_failed = |(key, letters): (&[usize; 3], &VecDeque<Letter>)| {
            key[2] == Channel::Farewell.code() && letters.iter().any(|letter| letter.contents()[0] != DONE)
        };
        (self.call, self.is_broken, self.has_left) = (call, self.inbox.iter().any(has_failed), false);
    }
}
