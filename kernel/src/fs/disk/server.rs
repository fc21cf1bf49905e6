//! The disk's thread. It serves requests in turn, and takes a checkpoint when changes have grown old or large.
//!
//! It holds the lock only to take changes out of the tree and to put results in. Nothing else takes changes, so what it
//! reads from the store differs from the present by exactly those that the tree holds when it is back.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;
use core::time::Duration;

use ibrik_disk::{AnyDevice, Changes, Inode, ROOT, Store};
use ibrik_platform::DATA_DIRECTORY;
use ibrik_platform::files::{Errno, FileKind, Result, Status};

use super::cache::Cache;
use super::stores::{Page, Stores, pages_of};
use super::{BACKLOG, Disk, MISS, Request, Threads};
use crate::fs::tree::NodeId;
use crate::fs::{ConsoleStream, FileSystem, Locked};
use crate::report;

/// How long a change may wait before a checkpoint starts.
const WRITE_DELAY: Duration = Duration::from_secs(3);
const INODES_AT_ONCE: usize = 1024;
/// About what a listing takes for each name, beside the name itself.
const LISTING_OVERHEAD: usize = 160;
/// The reserve of Rust's allocator covers a listing of this size.
const SMALL_LISTING: usize = 64 << 10;
const ALL_PAGES: Range<Page> = (NodeId::ROOT, 0)..(NodeId::stored(Inode::MAX), u64::MAX);

pub struct Server {
    files: &'static FileSystem,
    threads: &'static dyn Threads,
    store: Store,
    next_checkpoint: Option<Duration>,
    /// Gives the device of a restored machine.
    reopen: Option<fn() -> AnyDevice>,
}

fn inode(id: NodeId) -> Inode {
    id.inode().expect("requests are for stored nodes")
}

/// Ends the run over a disk that does not open.
pub fn refuse_disk(error: ibrik_disk::Error) -> ! {
    report::refuse(format_args!("cannot use the data disk: {error}"))
}

/// The store, the status of its root, and the first numbers for new nodes.
fn open(files: &FileSystem, device: AnyDevice) -> ibrik_disk::Result<(Store, Status, Vec<Inode>)> {
    let memory = files.services.memory().usage().total;
    let mut store = Store::open(device, (memory / 128).clamp(256 << 10, 16 << 20))?;
    let (root, inodes) = (store.status(ROOT)?, store.lend_inodes(INODES_AT_ONCE)?);
    Ok((store, root, inodes))
}

impl Server {
    /// Mounts a disk and makes it the working directory. The calling thread is to [run](Server::run) the server.
    pub fn mount(
        files: &'static FileSystem,
        device: AnyDevice,
        threads: &'static dyn Threads,
    ) -> ibrik_disk::Result<Self> {
        let (mut store, root, inodes) = open(files, device)?;
        let mut state = files.state.lock();
        state.disk = Some(Disk {
            threads,
            server: threads.current(),
            tickets: VecDeque::new(),
            clock: 0,
            waiting: BTreeMap::new(),
            wake_at: 1,
            backlog: BACKLOG.start,
            inodes,
            total_blocks: store.total_blocks(),
            room: store.room(),
            has_pending: false,
            has_failed: false,
            stores: Stores::default(),
            cache: Cache::new(files.cache_size.clone()),
        });
        state.working_directory = state.tree.mount(&DATA_DIRECTORY.as_bytes()[1..], &root);

        drop(state);
        Ok(Self { files, threads, store, next_checkpoint: None, reopen: None })
    }

    pub fn run(mut self, reopen: fn() -> AnyDevice) -> ! {
        self.reopen = Some(reopen);
        loop {
            self.step();
        }
    }

    fn state(&self) -> Locked<'static> {
        self.files.state.lock()
    }

    /// Does one piece of work, or waits for one.
    pub(in crate::fs) fn step(&mut self) {
        let (mut state, now) = (self.state(), self.threads.uptime());
        state.evict_nodes();
        state.make_room_to_cache(0);
        let (memory, gathered) = (state.services.memory().usage(), state.tree.changes.bytes());
        let disk = state.disk();
        disk.backlog = (memory.total / 32).min(memory.available / 4).clamp(BACKLOG.start, BACKLOG.end);
        if disk.has_failed || gathered == 0 && !disk.has_pending && disk.stores.page_count() == 0 {
            (self.next_checkpoint, disk.wake_at) = (None, if disk.has_failed { usize::MAX } else { 1 });
        } else {
            // Writers go on during a checkpoint, so it starts when they are halfway to the limit.
            disk.wake_at = disk.backlog / 2;
            let is_due = *self.next_checkpoint.get_or_insert(now + WRITE_DELAY) <= now;
            // The store of a saved machine must not write to this one's disk.
            let is_stale = disk.tickets.front().is_some_and(|ticket| matches!(ticket.request, Request::Reopen));
            if !is_stale && (is_due || gathered.max(self.store.pending().bytes()) >= disk.wake_at) {
                drop(state);
                // Whoever changes something next learns of a failure.
                let _ = self.serve(if is_due { &Request::Flush } else { &Request::Checkpoint });
                state = self.state();
                if state.disk().tickets.is_empty() {
                    return;
                }
            }
        }
        let ticket = state.disk().tickets.pop_front();
        drop(state);
        match ticket {
            Some(ticket) => {
                let outcome = self.serve(&ticket.request);
                ticket.outcome.call_once(|| outcome);
                self.threads.unpark(ticket.thread);
            }
            None => self.threads.park(self.next_checkpoint),
        }
    }

    fn serve(&mut self, request: &Request) -> Result<()> {
        match request {
            Request::Find(directory, name) => self.find(*directory, name),
            Request::List(directory) => self.list(*directory),
            Request::Read(id, range) => self.read(*id, range.clone()),
            Request::Inodes => {
                if self.state().disk().inodes.is_empty() {
                    let inodes = self.with_store(|store| store.lend_inodes(INODES_AT_ONCE))?;
                    self.state().disk().inodes = Some(inodes).filter(|all| !all.is_empty()).ok_or(Errno::ENOSPC)?;
                }
                Ok(())
            }
            Request::Collect(id, range) => self.collect(pages_of(*id, range.clone())),
            Request::Reopen => self.reopen(),
            Request::Sync => self.save(Store::sync),
            Request::Checkpoint => self.save(Store::checkpoint),
            Request::Flush => {
                self.next_checkpoint = None;
                self.collect(ALL_PAGES).and_then(|()| self.save(Store::checkpoint))
            }
        }
    }

    fn reopen(&mut self) -> Result<()> {
        let device = self.reopen.ok_or(Errno::EIO)?();
        let (mut store, root, inodes) = open(self.files, device).unwrap_or_else(|error| refuse_disk(error));
        let mut state = self.state();
        state.tree.refresh(&root);
        let disk = state.disk();
        (disk.inodes, disk.total_blocks, disk.room, disk.has_pending) =
            (inodes, store.total_blocks(), store.room(), false);
        (self.store, self.next_checkpoint) = (store, None);
        Ok(())
    }

    fn with_store<T>(&mut self, work: impl FnOnce(&mut Store) -> ibrik_disk::Result<T>) -> Result<T> {
        let (mut work, mut outcome) = (Some(work), None);
        self.threads.preemptibly(&mut || outcome = work.take().map(|work| work(&mut self.store)));
        outcome.expect("the work has run").map_err(|_| Errno::EIO)
    }

    /// Whether the store knows a node as the kind that is wanted. While a request waits, its node may be deleted and
    /// its number used again; the call then finds out for itself.
    fn is_stored_as(&self, id: NodeId, kind: FileKind) -> bool {
        let tree = &mut self.state().tree;
        tree.holds(id) && tree.status(id).kind == kind && !tree.changes.creates(inode(id))
    }

    fn find(&mut self, directory: NodeId, name: &[u8]) -> Result<()> {
        if !self.is_stored_as(directory, FileKind::Directory) {
            return Ok(());
        }
        let found = self.with_store(|store| {
            let Some(status) = store.find(inode(directory), name)? else { return Ok(None) };
            let target = if status.kind == FileKind::SymbolicLink { store.read_link(&status)? } else { Vec::new() };
            Ok(Some((status, target)))
        })?;
        let mut state = self.state();
        let now = state.disk().clock;
        state.tree.install_name(directory, name, found, now);
        Ok(())
    }

    fn list(&mut self, directory: NodeId) -> Result<()> {
        if !self.is_stored_as(directory, FileKind::Directory) {
            return Ok(());
        }

        let (mut size, mut names) = (0, Vec::new());
        self.with_store(|store| store.list(inode(directory), &mut |name, _| size += name.len() + LISTING_OVERHEAD))?;
        self.files.make_room(size);
        if size > self.files.services.memory().usage().available.max(SMALL_LISTING) {
            return Err(Errno::ENOMEM);
        }
        self.with_store(|store| store.list(inode(directory), &mut |name, inode| names.push((name.into(), inode))))?;
        let mut state = self.state();
        let now = state.disk().clock;
        state.tree.install_listing(directory, names, now);
        Ok(())
    }

    fn read(&mut self, id: NodeId, range: Range<u64>) -> Result<()> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        if self.is_stored_as(id, FileKind::Regular)
            && self.with_store(|store| store.read(inode(id), range.start, &mut bytes)).is_err()
        {
            // Damage further on is no reason to fail this read.
            bytes.truncate(ibrik_disk::BLOCK_SIZE);
            self.with_store(|store| store.read(inode(id), range.start, &mut bytes))?;
        }
        let mut state = self.state();
        if state.tree.holds(id) { state.install_pages(id, range.start, &mut bytes) } else { Ok(()) }
    }

    fn collect(&mut self, mut pages: Range<Page>) -> Result<()> {
        while !pages.is_empty() {
            let step = self.state().collect_stores(&mut pages);
            match step {
                Err(MISS) => self.save(Store::checkpoint)?,
                other => other?,
            }
            self.threads.preemptibly(&mut || ());
        }
        Ok(())
    }

    fn save(&mut self, save: fn(&mut Store, Changes) -> ibrik_disk::Result<()>) -> Result<()> {
        let mut state = self.state();
        let changes = state.tree.take_changes();
        let disk = state.disk();
        (disk.room, disk.has_pending) = (disk.room.saturating_sub(changes.blocks()), true);
        drop(state);
        let failure = self.with_store(|store| Ok(save(store, changes).err()))?;
        let mut state = self.state();
        let disk = state.disk();
        (disk.room, disk.has_pending) = (self.store.room(), !self.store.pending().is_empty());
        let had_failed = core::mem::replace(&mut disk.has_failed, failure.is_some());
        drop(state);
        let Some(error) = failure else { return Ok(()) };
        if !had_failed {
            let report = alloc::format!("ibrik: the disk at {DATA_DIRECTORY} is out of service: {error}\n");
            self.files.services.write_console(ConsoleStream::Error, report.as_bytes());
        }
        Err(Errno::EIO)
    }
}
