//! The disk's cache, admission and mappings. The server runs on the caller's thread, whenever that would wait.

use super::std::prelude::rust_2024::*;
use super::std::sync::{Arc, Mutex};
use super::std::{format, vec};
use core::time::Duration;

use ibrik_disk::{Device, Error, Store};
use ibrik_platform::files::{Errno, MapMode, OpenFlags, Path, Timestamp};
use ibrik_platform::{Files, PAGE_SIZE, ThreadId};

use super::machine::{Machine, POOL_SIZE};
use super::{FileSystem, UPDATE, list, mapped, open, read, store, unmap};
use crate::fs::{Server, Threads};

/// An empty one stands for a device that has failed.
#[derive(Clone)]
pub struct Platter(Arc<Mutex<Vec<u8>>>);

impl Platter {
    pub fn formatted(size: usize) -> Self {
        let platter = Self(Arc::new(Mutex::new(vec![0; size])));
        Store::format(Box::new(platter.clone()), [1, 2], Timestamp::default()).unwrap();
        platter
    }

    /// What a crash at this moment would leave.
    pub fn copy(&self) -> Self {
        Self(Arc::new(Mutex::new(self.0.lock().unwrap().clone())))
    }

    /// Frees its memory, which a leaked machine would keep.
    pub fn fail(&self) {
        *self.0.lock().unwrap() = Vec::new();
    }

    fn with(&self, offset: u64, length: usize, work: impl FnOnce(&mut [u8])) -> ibrik_disk::Result<()> {
        let range = offset as usize..offset as usize + length;
        self.0.lock().unwrap().get_mut(range).map(work).ok_or(Error::Device(Errno::EIO))
    }
}

impl Device for Platter {
    fn size(&self) -> u64 {
        self.0.lock().unwrap().len() as u64
    }

    fn read(&mut self, offset: u64, buffer: &mut [u8]) -> ibrik_disk::Result<()> {
        self.with(offset, buffer.len(), |bytes| buffer.copy_from_slice(bytes))
    }

    fn write(&mut self, offset: u64, new: &[u8]) -> ibrik_disk::Result<()> {
        self.with(offset, new.len(), |bytes| bytes.copy_from_slice(new))
    }

    fn flush(&mut self) -> ibrik_disk::Result<()> {
        Ok(())
    }
}

#[derive(Default)]
pub struct OneThread {
    server: spin::Mutex<Option<Server>>,
    now: spin::Mutex<Duration>,
    /// What another thread does during the next wait.
    meanwhile: spin::Mutex<Option<Box<dyn FnOnce() + Send>>>,
}

impl Threads for OneThread {
    fn current(&self) -> ThreadId {
        ThreadId(1)
    }

    fn uptime(&self) -> Duration {
        *self.now.lock()
    }

    fn park(&self, _: Option<Duration>) {
        if let Some(mut server) = self.server.try_lock() {
            server.as_mut().unwrap().step();
        }
    }

    fn unpark(&self, _: ThreadId) {}

    fn preemptibly(&self, work: &mut dyn FnMut()) {
        work();
    }

    fn away(&self, wait: &mut dyn FnMut()) {
        let meanwhile = self.meanwhile.lock().take();
        meanwhile.into_iter().for_each(|work| work());
        wait();
    }
}

pub fn boot(platter: &Platter) -> (&'static FileSystem, &'static Machine, &'static OneThread) {
    let (machine, threads) = (Machine::new(), &*Box::leak(Box::<OneThread>::default()));
    let files = Box::leak(Box::new(FileSystem::new(&[], machine).unwrap()));
    *threads.server.lock() = Some(Server::mount(files, Box::new(platter.clone()), threads).unwrap());
    (files, machine, threads)
}

/// Drops whatever the disk can supply again.
pub fn empty_caches(files: &FileSystem) {
    let mut state = files.state.lock();
    while state.evict_pages(0) {}
    state.tree.sweep(u64::MAX).into_iter().for_each(|id| state.drop_node(id));
}

fn after_a_crash(platter: &Platter, path: &str) -> Result<Vec<u8>, Errno> {
    read(boot(&platter.copy()).0, path)
}

#[test]
fn changes_are_durable_after_a_sync_a_synchronous_write_or_a_few_seconds() {
    let platter = Platter::formatted(8 << 20);
    let (files, _, threads) = boot(&platter);
    let file = open(files, "file", UPDATE);
    files.write_all(file, b"a").unwrap();
    assert_eq!(after_a_crash(&platter, "file"), Err(Errno::ENOENT));
    files.sync(file).unwrap();
    assert_eq!(after_a_crash(&platter, "file").unwrap(), b"a");

    let synchronous = open(files, "file", UPDATE | OpenFlags::SYNC);
    assert_eq!(files.try_write(synchronous, b"b"), Err(Errno::EAGAIN));
    files.write_all(synchronous, b"b").unwrap();
    assert_eq!(after_a_crash(&platter, "file").unwrap(), b"b");

    files.write_all(file, b"c").unwrap();
    *threads.now.lock() += Duration::from_secs(3);
    threads.park(None);
    assert_eq!(after_a_crash(&platter, "file").unwrap(), b"bc");
}

#[test]
fn stores_through_a_mapping_reach_the_disk() {
    let platter = Platter::formatted(8 << 20);
    let files = boot(&platter).0;
    let file = open(files, "file", UPDATE);
    files.write_all(file, &[1; 2 * PAGE_SIZE + 1]).unwrap();
    empty_caches(files);
    let [shared, private] =
        [MapMode::Shared, MapMode::Private].map(|mode| files.map(file, 0, 2 * PAGE_SIZE + 1, mode).unwrap());
    store(shared + 2 * PAGE_SIZE, 2);
    files.sync_mapping(shared + 2 * PAGE_SIZE, 1).unwrap();
    assert_eq!(after_a_crash(&platter, "file").unwrap()[2 * PAGE_SIZE - 1..], [1, 2]);
    assert_eq!(mapped(private + 2 * PAGE_SIZE, 1), [1]);

    // A store that undoes a write leaves the page's digest as it was.
    files.write_at(file, &[3], 0).unwrap();
    store(shared, 1);
    files.sync(file).unwrap();
    assert_eq!(after_a_crash(&platter, "file").unwrap()[0], 1);

    store(shared, 4);
    unmap(files, shared, 2 * PAGE_SIZE + 1);
    assert_eq!(read(files, "file").unwrap()[0], 4);
}

#[test]
fn more_pages_and_nodes_than_memory_holds_pass_through() {
    let (files, machine, _) = boot(&Platter::formatted(48 << 20));
    let bytes = Vec::from_iter((0..2 * POOL_SIZE as u32 / 4).flat_map(u32::to_le_bytes));
    files.write_all(open(files, "large", UPDATE), &bytes).unwrap();
    assert!(read(files, "large").unwrap() == bytes);
    assert!(machine.used() > POOL_SIZE / 2);
    files.write_all(open(files, "/tmp/other", UPDATE), &bytes[..POOL_SIZE * 7 / 8]).unwrap();
    assert!(read(files, "large").unwrap() == bytes);

    files.create_directory(Path::new("many"), 0o755).unwrap();
    (0..2500).for_each(|number| files.close(open(files, &format!("many/{number}"), UPDATE)).unwrap());
    assert!(files.state.lock().tree.stored_count() < 2500);
    assert_eq!(list(files, "many").split(' ').count(), 2500);
}

#[test]
fn a_full_disk_refuses_growth_but_takes_the_stores_that_it_has_promised() {
    let platter = Platter::formatted(4 << 20);
    let files = boot(&platter).0;
    let (holes, filler) = (open(files, "holes", UPDATE), open(files, "filler", UPDATE));
    files.truncate(holes, 60_000).unwrap();
    let address = files.map(holes, 0, 60_000, MapMode::Shared).unwrap();
    assert_eq!(files.write_all(filler, &vec![1; 4 << 20]), Err(Errno::ENOSPC));
    let size = read(files, "filler").unwrap().len();
    assert!(size > 1 << 20);
    (0..60_000).for_each(|at| store(address + at, 2));
    files.sync_all().unwrap();
    assert_eq!(after_a_crash(&platter, "holes").unwrap(), [2; 60_000]);
    assert_eq!(after_a_crash(&platter, "filler").unwrap().len(), size);
    files.truncate(filler, 0).unwrap();
    files.write_all(holes, &vec![1; size]).unwrap();
}

#[test]
fn a_call_that_waits_never_reaches_the_next_file_with_its_descriptor() {
    let (files, _, threads) = boot(&Platter::formatted(8 << 20));
    let file = open(files, "file", UPDATE);
    *threads.meanwhile.lock() = Some(Box::new(move || {
        files.close(file).unwrap();
        assert_eq!(open(files, "/tmp/next", UPDATE), file);
    }));
    assert!(files.write(file, &vec![1; 4 << 20]).is_ok_and(|count| count < 4 << 20));
    assert_eq!(read(files, "/tmp/next").unwrap(), b"");
}

#[test]
fn a_failed_device_is_reported_once_and_takes_no_more_changes() {
    let platter = Platter::formatted(4 << 20);
    let (files, machine, _) = boot(&platter);
    let file = open(files, "file", UPDATE);
    platter.fail();
    assert_eq!([files.sync(file), files.sync_all(), files.write_all(file, b"x")], [Err(Errno::EIO); 3]);
    assert_eq!(machine.output.lock().len(), 1);
    files.write_all(open(files, "/tmp/file", UPDATE), b"x").unwrap();
}
