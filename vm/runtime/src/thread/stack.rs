//! A thread's two stacks, back to back in one reservation: the machine's grows down from the middle and the
//! interpreter's up. Both start small, and grow when a check asks for it, never by faulting.

use alloc::vec::Vec;
use core::cell::Cell;
use core::sync::atomic::{AtomicUsize, Ordering};

use ibrik_platform::address_space::STACKS;
use ibrik_platform::{INTERRUPT_STACK_USE, LARGE_PAGE_SIZE, OutOfMemory, PAGE_SIZE, RESTING_STACK_USE, Region};

use super::Mutex;
use crate::memory::{Allowance, FreeRanges};
use crate::vm;

/// What Rust code may use after a check has passed: a collection, the verifier, an interrupt on top.
pub(super) const HEADROOM: usize = 40 * 1024 + INTERRUPT_STACK_USE;
const FIRST_MACHINE_STACK: usize = 8 * 1024;
const LARGEST_STACK: usize = 1 << 30;
/// The stacks of ended threads are kept for new ones if they have not grown past this size: at most so many, and at
/// most one part in so many of memory.
const LARGEST_SPARE: usize = 2 * HEADROOM;
const MOST_SPARES: usize = 64;
const SPARE_SHARE: usize = 64;

/// What all threads' stacks share.
pub(super) struct Stacks {
    reservations: Mutex<FreeRanges>,
    spares: Mutex<Vec<Spare>>,
    /// How many have their headroom. It only steers trimming, so it is relaxed.
    pub roomy: AtomicUsize,
}

impl Default for Stacks {
    fn default() -> Self {
        Self { reservations: Mutex::new(FreeRanges::new(STACKS)), spares: Mutex::default(), roomy: AtomicUsize::new(0) }
    }
}

/// The memory of a stack that no thread has.
struct Spare {
    reservation: Region,
    capacity: usize,
    committed: Region,
}

impl Stacks {
    /// Committing a stack's pages costs more than all else in a short thread's life.
    fn keep(&self, spare: Spare) {
        let most = MOST_SPARES.min(vm().platform.memory().usage().total / SPARE_SHARE / LARGEST_SPARE);
        let mut spares = self.spares.lock();
        if spares.len() < most && spare.committed.size() <= LARGEST_SPARE {
            return spares.push(spare);
        }
        drop(spares);
        self.release(spare);
    }

    pub fn release_spares(&self) {
        let spares = core::mem::take(&mut *self.spares.lock());
        spares.into_iter().for_each(|spare| self.release(spare));
    }

    fn release(&self, Spare { reservation, committed, .. }: Spare) {
        if !committed.is_empty() {
            // SAFETY: no thread has the stack.
            unsafe { vm().platform.memory().uncommit(committed) };
        }
        self.reservations.lock().give_back(reservation);
    }
}

pub(crate) enum GrowthError {
    Overflow,
    OutOfMemory,
}

pub(crate) struct Stack {
    reservation: Region,
    /// How far each stack may grow from the middle.
    capacity: usize,
    committed: Cell<Region>,
    rest: Mutex<Rest>,
}

/// A thread that is parked, waits for the CPU or has not started needs no headroom. Other threads may take it away.
#[derive(Default)]
struct Rest {
    /// The stack pointer at which the thread rests, if it does.
    pointer: Option<usize>,
    /// Up to where the low end of the committed part has been given back.
    trimmed_to: Option<usize>,
    /// A stack pointer that the thread may reach without another check.
    promised: Option<usize>,
}

impl Stack {
    pub fn new(capacity: usize) -> Result<Self, OutOfMemory> {
        let capacity = capacity.min(LARGEST_STACK).next_multiple_of(PAGE_SIZE);
        let stacks = &vm().threads.stacks;
        let spare = stacks.spares.lock().pop_if(|spare| spare.capacity == capacity);
        if let Some(Spare { reservation, committed, .. }) = spare {
            stacks.roomy.fetch_add(1, Ordering::Relaxed);
            return Ok(Self { reservation, capacity, committed: Cell::new(committed), rest: Mutex::default() });
        }
        let size = (2 * (capacity + HEADROOM) + 2 * LARGE_PAGE_SIZE).next_multiple_of(2 * LARGE_PAGE_SIZE);
        let reservation = stacks.reservations.lock().take(size).ok_or(OutOfMemory)?;
        let mut stack = Self {
            reservation,
            capacity,
            committed: Cell::new(Region::new(reservation.start, 0)),
            rest: Mutex::default(),
        };
        let (middle, low) = (stack.middle(), stack.middle() - RESTING_STACK_USE.next_multiple_of(PAGE_SIZE));
        *stack.rest.get_mut() = Rest { pointer: Some(middle), trimmed_to: Some(low), promised: None };
        vm().platform.memory().commit(Region { start: low, end: middle + PAGE_SIZE })?;
        stack.committed.set(Region { start: middle - HEADROOM - FIRST_MACHINE_STACK, end: middle + PAGE_SIZE });
        Ok(stack)
    }

    /// From now until [`Stack::wake`], the thread only parks or yields below `pointer`.
    pub fn rest(&self, pointer: usize) {
        self.rest.lock().pointer = Some(pointer);
    }

    /// Gives back what a resting thread does not need, its headroom and what a deep recursion has left.
    pub fn trim(&self) {
        let mut rest = self.rest.lock();
        if let Rest { pointer: Some(pointer), trimmed_to: None, promised } = *rest {
            let (committed, low) = (self.committed.get(), (pointer - RESTING_STACK_USE) / PAGE_SIZE * PAGE_SIZE);
            // SAFETY: the thread stays above `low` until it has taken this lock.
            unsafe { vm().platform.memory().uncommit(Region { start: committed.start, end: low }) };
            let needed =
                (pointer.min(promised.unwrap_or(pointer)) - HEADROOM - FIRST_MACHINE_STACK) / PAGE_SIZE * PAGE_SIZE;
            self.committed.set(Region { start: committed.start.max(needed), ..committed });
            rest.trimmed_to = Some(low);
            vm().threads.stacks.roomy.fetch_sub(1, Ordering::Relaxed);
        }
    }

    /// Ends a rest, and says whether the headroom had to be taken anew, which may have drawn on the pool's reserve.
    pub fn wake(&self) -> bool {
        let mut rest = self.rest.lock();
        rest.pointer = None;
        let Some(end) = rest.trimmed_to.take() else { return false };
        drop(rest);
        vm().platform.memory().commit_urgently(Region { start: self.committed.get().start, end });
        vm().threads.stacks.roomy.fetch_add(1, Ordering::Relaxed);
        true
    }

    /// It lies within a large page, so that a shallow thread needs one page table.
    pub fn middle(&self) -> usize {
        self.reservation.start + self.reservation.size() / 2 + LARGE_PAGE_SIZE / 2
    }

    /// The memory that it takes, for its own thread or while that is stopped.
    pub fn size(&self) -> usize {
        let committed = self.committed.get();
        committed.end - self.rest.lock().trimmed_to.unwrap_or(committed.start)
    }

    /// From now on the headroom comes back below `pointer` after a rest.
    pub fn promise(&self, pointer: usize) {
        self.rest.lock().promised = Some(pointer);
    }

    pub fn holds(&self, address: usize, size: usize) -> bool {
        let committed = self.committed.get();
        committed.contains(address) && size <= committed.end - address
    }

    /// The lowest stack pointer that passes a check.
    pub fn machine_limit(&self) -> usize {
        self.committed.get().start + HEADROOM
    }

    #[inline(always)]
    pub fn interpreter_limit(&self) -> usize {
        self.committed.get().end
    }

    /// Makes `pointer` pass the check of the machine's stack.
    pub fn grow_machine(&self, pointer: usize) -> Result<(), GrowthError> {
        let committed = self.committed.get();
        let start = self.middle() - self.next_size(self.middle() - pointer)? - HEADROOM;
        self.commit(Region { start, end: committed.start }, Region { start, ..committed })
    }

    /// Makes the interpreter's stack reach `end`.
    pub fn grow_interpreter(&self, end: usize) -> Result<(), GrowthError> {
        let (committed, end) = (self.committed.get(), self.middle() + self.next_size(end - self.middle())?);
        self.commit(Region { start: committed.end, end }, Region { end, ..committed })
    }

    /// Makes the interpreter's stack reach `end`, with the slack of the reservation and the pool's reserve if need be.
    pub fn force_interpreter(&self, end: usize) -> Result<(), GrowthError> {
        let (committed, end) = (self.committed.get(), end.next_multiple_of(PAGE_SIZE));
        if end >= self.reservation.end {
            return Err(GrowthError::Overflow);
        }
        vm().platform.memory().commit_urgently(Region { start: committed.end, end });
        self.committed.set(Region { end, ..committed });
        Ok(())
    }

    /// Grows by a quarter more than is needed, so that deep recursion commits rarely.
    fn next_size(&self, needed: usize) -> Result<usize, GrowthError> {
        if needed > self.capacity {
            return Err(GrowthError::Overflow);
        }
        Ok((needed + needed / 4).next_multiple_of(PAGE_SIZE).min(self.capacity))
    }

    fn commit(&self, addition: Region, whole: Region) -> Result<(), GrowthError> {
        if addition.start < addition.end {
            // A deep stack leaves as much again, for what is kept beside its frames: locks, and redirected returns.
            let room = Allowance::default().take(addition.size() + whole.size() - HEADROOM);
            room.and_then(|()| vm().platform.memory().commit(addition))
                .map_err(|OutOfMemory| GrowthError::OutOfMemory)?;
            self.committed.set(whole);
        }
        Ok(())
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        let stacks = &vm().threads.stacks;
        let spare = Spare { reservation: self.reservation, capacity: self.capacity, committed: self.committed.get() };
        if self.rest.get_mut().trimmed_to.is_some() {
            return stacks.release(spare);
        }
        stacks.roomy.fetch_sub(1, Ordering::Relaxed);
        stacks.keep(spare);
    }
}
