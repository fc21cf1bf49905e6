//! A thread's two stacks, back to back in one reservation: the machine's grows down from the middle and the
//! interpreter's up. Both start small, and grow when a check asks for it, never by faulting.

use alloc::vec::Vec;
use core::cell::Cell;

use ibrik_platform::address_space::STACKS;
use ibrik_platform::{INTERRUPT_STACK_USE, LARGE_PAGE_SIZE, OutOfMemory, PAGE_SIZE, Region};
use spin::Mutex;

use crate::vm;

/// What Rust code may use after a check has passed: a collection, the verifier, an interrupt on top.
const HEADROOM: usize = 40 * 1024 + INTERRUPT_STACK_USE;
const FIRST_MACHINE_STACK: usize = 8 * 1024;
const LARGEST_STACK: usize = 1 << 30;

/// Reservations have sizes that are powers of two; a free one waits for the next thread of its size.
struct Reservations {
    next: usize,
    free: Vec<Region>,
}

static RESERVATIONS: Mutex<Reservations> = Mutex::new(Reservations { next: STACKS.start, free: Vec::new() });

pub(crate) enum GrowthError {
    Overflow,
    OutOfMemory,
}

pub(crate) struct Stack {
    reservation: Region,
    /// How far each stack may grow from the middle.
    capacity: usize,
    committed: Cell<Region>,
}

impl Stack {
    pub fn new(capacity: usize) -> Result<Self, OutOfMemory> {
        let capacity = capacity.min(LARGEST_STACK).next_multiple_of(PAGE_SIZE);
        let size = (2 * (capacity + HEADROOM) + 2 * LARGE_PAGE_SIZE).next_power_of_two();
        let reservation = {
            let mut all = RESERVATIONS.lock();
            match all.free.iter().rposition(|free| free.size() == size) {
                Some(index) => all.free.swap_remove(index),
                None if size <= STACKS.end - all.next => {
                    all.next += size;
                    Region::new(all.next - size, size)
                }
                None => return Err(OutOfMemory),
            }
        };
        let stack = Self { reservation, capacity, committed: Cell::new(Region::new(reservation.start, 0)) };
        let first = Region { start: stack.middle() - HEADROOM - FIRST_MACHINE_STACK, end: stack.middle() + PAGE_SIZE };
        vm().platform.memory().commit(first)?;
        stack.committed.set(first);
        Ok(stack)
    }

    /// It lies within a large page, so that a shallow thread needs one page table.
    pub fn middle(&self) -> usize {
        self.reservation.start + self.reservation.size() / 2 + LARGE_PAGE_SIZE / 2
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
        self.grow_interpreter_past_capacity(self.middle() + self.next_size(end - self.middle())?)
    }

    /// Makes the interpreter's stack reach `end`, into the slack of the reservation if need be.
    pub fn grow_interpreter_past_capacity(&self, end: usize) -> Result<(), GrowthError> {
        let (committed, end) = (self.committed.get(), end.next_multiple_of(PAGE_SIZE));
        if end >= self.reservation.end {
            return Err(GrowthError::Overflow);
        }
        self.commit(Region { start: committed.end, end }, Region { end, ..committed })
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
            vm().platform.memory().commit(addition).map_err(|OutOfMemory| GrowthError::OutOfMemory)?;
            self.committed.set(whole);
        }
        Ok(())
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        if !self.committed.get().is_empty() {
            // SAFETY: a stack is dropped only once its thread has left it.
            unsafe { vm().platform.memory().uncommit(self.committed.get()) };
        }
        RESERVATIONS.lock().free.push(self.reservation);
    }
}
