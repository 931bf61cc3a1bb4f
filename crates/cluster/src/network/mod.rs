//! A post office on each rank.
//!
//! Whatever arrives is taken in at once, and passed on at once if it is going round a ring. So no send ever waits
//! for a matching receive, and a ring keeps moving while its ranks compute. A rank that leaves a call says so to all,
//! which is also how its failure reaches those that wait for it.

mod windows;

pub(crate) use windows::WindowId;

use crate::hosts::PIECE_BYTES;
use crate::route::{Channel, Group, Route};
use crate::transport::{Transport, Window};
use backsolve_core::Buffer;
use backsolve_dense::Halt;
use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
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
    last: usize,
}

/// The bytes before a message's contents, which keeps those aligned.
const HEADER: usize = 64;

/// A message that has arrived.
pub(crate) struct Letter(Arc<Buffer<u8>>);

impl Letter {
    pub fn contents(&self) -> &[u8] {
        &self.0[HEADER..]
    }
}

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

/// How a call came out, which is the same on every rank.
pub enum Outcome {
    /// What each rank did.
    Done(Vec<RankReport>),
    /// The first rank that failed by itself, and its account of why.
    Failed(usize, Vec<u8>),
}

/// One rank's connection to the others.
pub struct Network {
    rank: usize,
    size: usize,
    /// The most bytes in one message, but for a long row.
    pub(crate) piece_bytes: usize,
    office: Mutex<Office>,
}

struct Office {
    transport: Box<dyn Transport>,
    call: usize,
    inbox: HashMap<[usize; 3], VecDeque<Letter>>,
    /// Whether another rank has failed in this call, and whether this one has left it.
    is_broken: bool,
    has_left: bool,
    windows: Vec<Box<dyn Window>>,
    start: Instant,
    busy: Duration,
    bytes_sent: u64,
    traffic: Traffic,
}

/// The first byte of a farewell.
const DONE: u8 = 0;
const FAILED: u8 = 1;
const ABANDONED: u8 = 2;

impl Network {
    /// Takes over `transport`.
    pub fn new(transport: Box<dyn Transport>) -> Self {
        let (rank, size, inbox) = (transport.rank(), transport.size(), HashMap::new());
        let office = Office {
            transport,
            call: 0,
            inbox,
            is_broken: false,
            has_left: false,
            windows: Vec::new(),
            start: Instant::now(),
            busy: Duration::ZERO,
            bytes_sent: 0,
            traffic: Traffic::default(),
        };
        Network { rank, size, piece_bytes: *PIECE_BYTES.end(), office: Mutex::new(office) }
    }

    /// The same with messages of another size, which must be the same on all ranks.
    pub fn with_pieces_of(self, piece_bytes: usize) -> Self {
        Network { piece_bytes, ..self }
    }

    /// This rank, from 0.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.size
    }

    pub(crate) fn everyone(&self) -> Group {
        Group { first: 0, stride: 1, len: self.size }
    }

    /// Runs `work` as one call of all ranks. Once it has failed on any, all waits end and results mean nothing.
    /// `account` describes a failure for the others.
    pub fn call<R, E>(
        &self,
        work: impl FnOnce() -> Result<R, E>,
        account: impl FnOnce(&E) -> Vec<u8>,
    ) -> (Result<R, E>, Outcome) {
        self.office().start_clock();
        let result = work();
        let mut office = self.office();
        let (communication_seconds, bytes_sent) = (office.busy.as_secs_f64(), office.bytes_sent);
        let report = RankReport {
            compute_seconds: office.start.elapsed().as_secs_f64() - communication_seconds,
            communication_seconds,
            bytes_sent,
        };
        let own = match &result {
            _ if office.is_broken => vec![ABANDONED],
            Ok(_) => [&[DONE], bytemuck::bytes_of(&report)].concat(),
            Err(error) => [vec![FAILED], account(error)].concat(),
        };
        let farewell =
            self.seal(&office, Channel::Farewell, self.rank, own.len(), |bytes| bytes.copy_from_slice(&own));
        office.has_left = true;
        (0..self.size)
            .filter(|&rank| rank != self.rank)
            .for_each(|rank| office.transport.send(rank, farewell.clone()));

        // A farewell comes after all else from its rank, so nothing of this call is left on the way.
        let mut farewells = Vec::new();
        for origin in 0..self.size {
            let key = [office.call, origin, Channel::Farewell.code()];
            let take =
                |office: &mut Office| Some(office.inbox.get_mut(&key)?.pop_front()?.contents().to_vec());
            farewells.push(if origin == self.rank { own.clone() } else { office.wait(self.rank, take) });
        }
        office.wait(self.rank, |office| office.transport.is_idle().then_some(()));
        office.windows.drain(..).for_each(|window| window.free());
        office.start_next_call();

        let outcome = match farewells.iter().position(|farewell| farewell[0] == FAILED) {
            Some(rank) => Outcome::Failed(rank, farewells[rank][1..].to_vec()),
            None => Outcome::Done(
                farewells.iter().map(|farewell| bytemuck::pod_read_unaligned(&farewell[1..])).collect(),
            ),
        };
        (result, outcome)
    }

    /// Waits for all ranks, and leaves what came before out of the call's report.
    pub fn restart_clock(&self) -> Result<(), Halt> {
        self.gather_all(0u8)?;
        self.office().start_clock();
        Ok(())
    }

    /// The slices that this rank has sent, and what it has written to windows, since the clock started.
    pub fn traffic(&self) -> Traffic {
        self.office().traffic
    }

    pub(crate) fn count_slice(&self, route: Route, bytes: usize) {
        self.office().traffic.add(if let Route::Each(group) = route { group.len - 1 } else { 1 }, bytes);
    }

    /// Sends `len` bytes, which `fill` writes.
    pub(crate) fn send(&self, route: Route, len: usize, fill: impl FnOnce(&mut [u8])) {
        self.timed(|office| {
            let (channel, last, first) = match route {
                Route::Ring(_, 0) => return,
                Route::Ring(ring, hops) => (
                    Channel::Ring(ring),
                    ring.rank((ring.member(self.rank) + hops) % ring.len),
                    ring.after(self.rank),
                ),
                Route::To(rank) => (Channel::Direct, rank, rank),
                Route::Each(group) => (Channel::Direct, self.rank, group.after(self.rank)),
            };
            let message = self.seal(office, channel, last, len, fill);
            match route {
                // Each rank starts with its own neighbour, so that no link gets all at once.
                Route::Each(group) => std::iter::successors(Some(first), |&rank| Some(group.after(rank)))
                    .take(group.len - 1)
                    .for_each(|rank| office.post(rank, message.clone())),
                _ => office.post(first, message),
            }
        });
    }

    fn seal(
        &self,
        office: &Office,
        channel: Channel,
        last: usize,
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Arc<Buffer<u8>> {
        let ring = if let Channel::Ring(ring) = channel { ring } else { Group::default() };
        let header = Header { call: office.call, origin: self.rank, channel: channel.code(), ring, last };
        let mut message = Buffer::scratch(HEADER + len);
        message[..size_of::<Header>()].copy_from_slice(bytemuck::bytes_of(&header));
        fill(&mut message[HEADER..]);
        Arc::new(message)
    }

    /// Waits for the next message from `origin`, and reads it.
    pub(crate) fn receive<R>(
        &self,
        origin: usize,
        channel: Channel,
        read: impl FnOnce(&[u8]) -> R,
    ) -> Result<R, Halt> {
        self.timed(|office| {
            let key = [office.call, origin, channel.code()];
            let letter = office.wait(self.rank, |office| match office.is_broken {
                true => Some(Err(Halt::Interrupted)),
                false => office.inbox.get_mut(&key)?.pop_front().map(Ok),
            });
            Ok(read(letter?.contents()))
        })
    }

    /// Keeps messages moving. MPI does that only while it is called, so long work must call this between its pieces.
    pub(crate) fn poll(&self) -> Result<(), Halt> {
        self.timed(|office| {
            while office.take_in(self.rank) {}
            if office.is_broken { Err(Halt::Interrupted) } else { Ok(()) }
        })
    }

    /// Succeeds on all of `group` or on none, so that they can enter a call that no farewell would end.
    pub(crate) fn line_up(&self, group: Group) -> Result<(), Halt> {
        self.poll()?;
        self.timed(|office| {
            let token = self.seal(office, Channel::Ready, self.rank, 0, |_| ());
            let mut others = group.ranks().filter(|&rank| rank != self.rank);
            others.clone().for_each(|rank| office.post(rank, token.clone()));
            others.try_for_each(|origin| {
                let [ready, farewell] =
                    [Channel::Ready, Channel::Farewell].map(|channel| [office.call, origin, channel.code()]);
                office.wait(self.rank, |office| {
                    match office.inbox.get_mut(&ready).and_then(VecDeque::pop_front) {
                        Some(_) => Some(Ok(())),
                        None => office.inbox.contains_key(&farewell).then_some(Err(Halt::Interrupted)),
                    }
                })
            })
        })
    }

    /// See [`Transport::broadcast`].
    pub(crate) fn broadcast_by_library(&self, group: Group, root: usize, bytes: &mut [u8]) -> bool {
        self.timed(|office| {
            let is_done = office.transport.broadcast(&group.ranks().collect::<Vec<_>>(), root, bytes);
            // Which ranks really send is the library's secret, so the root answers for all.
            if is_done && group.rank(root) == self.rank {
                office.bytes_sent += (bytes.len() * (group.len - 1)) as u64;
            }
            is_done
        })
    }

    fn office(&self) -> MutexGuard<'_, Office> {
        self.office.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn timed<R>(&self, work: impl FnOnce(&mut Office) -> R) -> R {
        let (mut office, start) = (self.office(), Instant::now());
        let result = work(&mut office);
        office.busy += start.elapsed();
        result
    }
}

impl Office {
    fn post(&mut self, to: usize, message: Arc<Buffer<u8>>) {
        if !self.is_broken {
            self.bytes_sent += message.len() as u64;
            self.transport.send(to, message);
        }
    }

    /// Files one message, if one has come.
    fn take_in(&mut self, rank: usize) -> bool {
        let Some(message) = self.transport.receive().map(Arc::new) else { return false };
        let Header { call, origin, channel, ring, last } =
            bytemuck::pod_read_unaligned(&message[..size_of::<Header>()]);
        if ring.len > 0 && last != rank && !(self.has_left && call == self.call) {
            self.bytes_sent += message.len() as u64;
            self.transport.send(ring.after(rank), message.clone());
        }
        self.is_broken |= (call, channel) == (self.call, Channel::Farewell.code()) && message[HEADER] != DONE;
        self.inbox.entry([call, origin, channel]).or_default().push_back(Letter(message));
        true
    }

    fn wait<R>(&mut self, rank: usize, mut ready: impl FnMut(&mut Self) -> Option<R>) -> R {
        let mut since = Instant::now();
        loop {
            if let Some(result) = ready(self) {
                return result;
            }
            match self.take_in(rank) {
                true => since = Instant::now(),
                false if since.elapsed() < PATIENCE => std::thread::yield_now(),
                false => std::thread::sleep(NAP),
            }
        }
    }

    fn start_next_call(&mut self) {
        let call = self.call + 1;
        self.inbox.retain(|key, _| key[0] == call);
        let has_failed = |(key, letters): (&[usize; 3], &VecDeque<Letter>)| {
            key[2] == Channel::Farewell.code() && letters.iter().any(|letter| letter.contents()[0] != DONE)
        };
        (self.call, self.is_broken, self.has_left) = (call, self.inbox.iter().any(has_failed), false);
    }

    fn start_clock(&mut self) {
        (self.start, self.busy, self.bytes_sent, self.traffic) =
            (Instant::now(), Duration::ZERO, 0, Traffic::default());
    }
}
