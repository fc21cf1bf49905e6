//! The data disk, at `/data`.
//!
//! Its nodes, names and pages are a cache in the same tree as all others, so every call has one implementation. What a
//! call changes is also recorded in the tree's [`Changes`], so the cache is never dirty and any of it can go.
//!
//! Only the disk's own thread touches the device. A call that lacks something fails with [`MISS`] before it has changed
//! anything; its caller passes the [`Request`] on, waits without the lock, and calls again.

mod cache;
mod server;
mod snapshots;
mod stores;

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, VecDeque};
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::ops::Range;
use core::time::Duration;

use ibrik_disk::{Changes, Inode};
use ibrik_platform::files::{Errno, Result, Space};
use ibrik_platform::{PAGE_SIZE, ThreadId};
pub use server::{Server, refuse_disk};
use spin::Once;

use super::tree::NodeId;
use super::{FileSystem, Locked, State};

/// The call has to wait for the request in `Tree::miss`. It never leaves the file system.
pub const MISS: Errno = Errno(-1);

/// The bounds of what may gather before writers wait. The upper one applies to large machines with memory to spare.
const BACKLOG: Range<usize> = 256 << 10..32 << 20;

/// What a file system with a disk needs from the scheduler.
pub trait Threads: Sync {
    fn current(&self) -> ThreadId;

    fn uptime(&self) -> Duration;

    fn park(&self, deadline: Option<Duration>);

    fn unpark(&self, thread: ThreadId);

    /// Runs `work`, which takes no lock, so that other threads need not wait for it to end.
    fn preemptibly(&self, work: &mut dyn FnMut());

    /// Runs `wait`, which parks in the middle of one of the program's calls.
    fn away(&self, wait: &mut dyn FnMut());
}

pub enum Request {
    /// A name in a directory, and its node.
    Find(NodeId, Box<[u8]>),
    /// All the names in a directory.
    List(NodeId),
    Read(NodeId, Range<u64>),
    /// Numbers for new nodes.
    Inodes,
    /// Records what has been stored through the mappings of part of a file.
    Collect(NodeId, Range<u64>),
    Sync,
    Checkpoint,
    /// A checkpoint with all stores through mappings.
    Flush,
    /// The machine has been restored, and its disk may be any.
    Reopen,
}

struct Ticket {
    request: Request,
    thread: ThreadId,
    outcome: Once<Result<()>>,
}

pub struct Disk {
    threads: &'static dyn Threads,
    server: ThreadId,
    tickets: VecDeque<Arc<Ticket>>,
    /// Counts the requests.
    clock: u64,
    /// When each call that has missed first did so, by its thread. What has been loaded since then stays.
    waiting: BTreeMap<u64, u64>,
    /// The server is woken when the changes take this much memory.
    wake_at: usize,
    /// And writers wait when they take this much.
    backlog: usize,
    inodes: Vec<Inode>,
    total_blocks: u64,
    /// The blocks that the store can spare.
    room: u64,
    /// Whether a checkpoint would free reserved blocks, even with no more changes.
    has_pending: bool,
    has_failed: bool,
    stores: stores::Stores,
    cache: cache::Cache,
}

/// What a change does to the space in use, once it is over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Grows,
    /// It goes ahead even on a full disk.
    Stays,
}

impl Disk {
    /// The blocks that are neither in use nor promised.
    fn spare(&self, changes: &Changes) -> u64 {
        self.room.saturating_sub(changes.blocks() + self.stores.page_count())
    }
}

impl State {
    fn disk(&mut self) -> &mut Disk {
        self.disk.as_mut().expect("only a disk has stored nodes")
    }

    /// Lets a call change a node, and need `blocks` more for it than any call may. Nodes in memory always pass.
    pub(super) fn admit(&mut self, id: NodeId, blocks: u64, usage: Use) -> Result<()> {
        let Some(disk) = self.disk.as_ref().filter(|_| id.is_stored()) else { return Ok(()) };
        let changes = &self.tree.changes;
        let fits = blocks + Changes::CALL_BLOCKS <= disk.spare(changes);
        if disk.has_failed {
            Err(Errno::EIO)
        } else if changes.bytes() > disk.backlog || !fits && (disk.has_pending || !changes.is_empty()) {
            self.tree.miss(Request::Checkpoint)
        } else if fits || usage == Use::Stays {
            Ok(())
        } else {
            Err(Errno::ENOSPC)
        }
    }

    /// The number for a new node in `directory`. It is the last step of a call that may miss.
    pub(super) fn new_id(&mut self, directory: NodeId) -> Result<NodeId> {
        if !directory.is_stored() {
            return Ok(self.tree.next_id());
        }
        let Some(inode) = self.disk().inodes.pop() else { return self.tree.miss(Request::Inodes) };
        self.tree.changes.create(inode);
        Ok(NodeId::stored(inode))
    }

    pub(super) fn disk_space(&mut self) -> Space {
        let free_blocks = self.disk.as_ref().map_or(0, |disk| disk.spare(&self.tree.changes));
        Space { block_size: PAGE_SIZE as u64, total_blocks: self.disk().total_blocks, free_blocks }
    }

    fn post(&mut self, request: Request) -> Arc<Ticket> {
        let disk = self.disk();
        let ticket = Arc::new(Ticket { request, thread: disk.threads.current(), outcome: Once::new() });
        disk.clock += 1;
        disk.tickets.push_back(ticket.clone());
        ticket
    }
}

impl FileSystem {
    /// Runs a call under the lock. It gives `EAGAIN` where [`FileSystem::call`] would wait.
    pub(super) fn try_call<T>(&self, call: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        let mut state = self.state.lock();
        let outcome = call(&mut state);
        self.leave(state);
        outcome.map_err(|errno| if errno == MISS { Errno::EAGAIN } else { errno })
    }

    /// Runs a call under the lock, again and again until it misses nothing.
    pub(super) fn call<T>(&self, mut call: impl FnMut(&mut State) -> Result<T>) -> Result<T> {
        let mut state = self.state.lock();
        let (mut outcome, mut waiter) = (call(&mut state), None);
        while let Err(MISS) = outcome {
            let request = state.tree.take_miss();
            let (ticket, disk) = (state.post(request), state.disk());
            disk.waiting.entry(*waiter.insert(ticket.thread.0)).or_insert(disk.clock);
            let served = Self::wait(state, &ticket);
            state = self.state.lock();
            outcome = served.and_then(|()| call(&mut state));
        }
        waiter.inspect(|thread| _ = state.disk().waiting.remove(thread));
        self.leave(state);
        outcome
    }

    /// Waits for the disk to serve a request, if there is a disk.
    pub(super) fn ask(&self, request: Request) -> Result<()> {
        let mut state = self.state.lock();
        if state.disk.is_none() {
            return Ok(());
        }
        let ticket = state.post(request);
        Self::wait(state, &ticket)
    }

    fn wait(mut state: Locked<'_>, ticket: &Ticket) -> Result<()> {
        let &mut Disk { threads, server, .. } = state.disk();
        drop(state);
        threads.unpark(server);
        threads.away(&mut || {
            while !ticket.outcome.is_completed() {
                threads.park(None);
            }
        });
        *ticket.outcome.wait()
    }

    /// Lets go of the lock, and wakes the server if the call has left it work.
    fn leave(&self, mut state: Locked<'_>) {
        let State { disk: Some(disk), tree, .. } = &mut *state else { return };
        if tree.changes.bytes() + disk.stores.page_count().min(1) as usize >= disk.wake_at {
            disk.wake_at = usize::MAX;
            let (threads, server) = (disk.threads, disk.server);
            drop(state);
            threads.unpark(server);
        }
    }
}
