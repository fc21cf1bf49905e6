//! What the scheduler knows of each thread, and the way from an id to it.
//!
//! A record never moves and is never freed, so an id is looked up without a lock. It belongs to one CPU at a time, its
//! home, whose dispatcher's lock guards it.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::cell::Cell;
use core::cmp::Ordering;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU64, AtomicUsize};

use ibrik_platform::ThreadId;
use spin::Once;

use super::queues::Instant;
use crate::lock::Lock;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// No thread has the record.
    Vacant,
    Runnable,
    Parked {
        until: Instant,
    },
    AwaitingDevice,
}

#[repr(align(64))]
pub struct Record {
    /// The record's index, below a count of its uses. It changes under the home's lock.
    id: AtomicU64,
    home: AtomicUsize,
    pub state: Cell<State>,
    pub permit: Cell<bool>,
    /// Where the thread's registers are, while it is switched out.
    pub stack_pointer: Cell<usize>,
}

// SAFETY: the cells are used under the home's lock, or before anybody else has the thread's id.
unsafe impl Sync for Record {}

pub type Thread = &'static Record;

const ONE_USE: u64 = 1 << 32;
const FIRST_CHUNK_LENGTH: usize = 16;

/// Each is twice as long as the one before.
#[unsafe(link_section = ".data.saved")]
static CHUNKS: [Once<Box<[Record]>>; 28] = [const { Once::new() }; 28];

struct Supply {
    made: usize,
    unused: Vec<Thread>,
}

#[unsafe(link_section = ".data.saved")]
static SUPPLY: Lock<Supply> = Lock::new(Supply { made: 0, unused: Vec::new() });

/// The chunk of an index, and the index of that chunk's first record.
fn chunk_of(index: usize) -> (usize, usize) {
    let chunk = (index / FIRST_CHUNK_LENGTH + 1).ilog2() as usize;
    (chunk, (FIRST_CHUNK_LENGTH << chunk) - FIRST_CHUNK_LENGTH)
}

/// The record that the thread has, or had.
pub fn find(thread: ThreadId) -> Option<Thread> {
    let index = (thread.0 % ONE_USE) as usize;
    let (chunk, first) = chunk_of(index);
    Some(&CHUNKS.get(chunk)?.get()?[index - first])
}

/// The records that threads have. Nothing else runs.
#[cfg(target_os = "none")]
pub fn in_use() -> impl Iterator<Item = Thread> {
    CHUNKS.iter().map_while(Once::get).flatten().filter(|record| record.state.get() != State::Vacant)
}

/// Gives a vacant record, which is in no queue.
pub fn take() -> Thread {
    let mut supply = SUPPLY.lock();
    supply.unused.pop().unwrap_or_else(|| {
        let (chunk, first) = chunk_of(supply.made);
        let record = |index| Record {
            id: AtomicU64::new(ONE_USE + index as u64),
            home: AtomicUsize::new(0),
            state: Cell::new(State::Vacant),
            permit: Cell::new(false),
            stack_pointer: Cell::new(0),
        };
        let records = CHUNKS[chunk].call_once(|| (first..).take(FIRST_CHUNK_LENGTH << chunk).map(record).collect());
        supply.made += 1;
        &records[supply.made - 1 - first]
    })
}

impl Record {
    pub fn id(&self) -> ThreadId {
        ThreadId(self.id.load(Relaxed))
    }

    /// It acquires what the last home has released in [`Record::move_to`].
    pub fn home(&self) -> usize {
        self.home.load(Acquire)
    }

    /// The caller holds the old home's lock, and afterwards needs the new one's.
    pub fn move_to(&self, cpu: usize) {
        self.home.store(cpu, Release);
    }

    /// Under the home's lock, makes the id of a thread that has ended reach no thread.
    pub fn retire(&'static self) {
        self.permit.set(false);
        self.state.set(State::Vacant);
        let id = self.id().0.wrapping_add(ONE_USE);
        self.id.store(id, Relaxed);
        if id >= ONE_USE {
            SUPPLY.lock().unused.push(self);
        }
    }
}

/// Threads with the same deadline need some order.
impl Ord for Record {
    fn cmp(&self, other: &Self) -> Ordering {
        core::ptr::from_ref(self).cmp(&core::ptr::from_ref(other))
    }
}

impl PartialOrd for Record {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Record {
    fn eq(&self, other: &Self) -> bool {
        core::ptr::eq(self, other)
    }
}

impl Eq for Record {}
