//! What a class has answered before: which of its methods implements an interface's, and whether it is a subtype.
//!
//! It is a direct-mapped cache, filled on demand, so loading a class builds no interface tables, and a lookup takes the
//! same few instructions for every class. A collision grows the table. Each entry is one word, its key below its
//! answer, and the table's address and mask share another, so readers need no lock; a table is published with release.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::sync::atomic::{AtomicI64, AtomicU64, Ordering};

use crate::thread::Mutex;

static EMPTY: AtomicU64 = AtomicU64::new(0);

const FIRST_LENGTH: usize = 4;
const MAX_LENGTH: usize = 1024;

#[repr(C)]
pub struct Answers {
    /// The table's address, shifted left by [`Answers::ADDRESS_SHIFT`], above the mask for a byte offset into it.
    current: AtomicI64,
    /// The smaller tables stay, since another CPU may be reading one.
    tables: Mutex<Vec<Box<[AtomicU64]>>>,
}

impl Answers {
    pub const ADDRESS_SHIFT: u32 = 16;
    pub const HASH_FACTOR: u32 = 0x9e37_79b9;
    pub const HASH_SHIFT: u32 = 32 - Self::ADDRESS_SHIFT;

    pub(super) fn new() -> Self {
        Self { current: AtomicI64::new(Self::pack(core::slice::from_ref(&EMPTY))), tables: Mutex::default() }
    }

    fn pack(table: &[AtomicU64]) -> i64 {
        (table.as_ptr() as i64) << Self::ADDRESS_SHIFT | (size_of_val(table) - size_of::<u64>()) as i64
    }

    /// Masked, this is the byte offset of a key's entry.
    #[inline(always)]
    pub const fn hash(key: u32) -> u32 {
        key.wrapping_mul(Self::HASH_FACTOR) >> Self::HASH_SHIFT
    }

    #[inline(always)]
    fn table(&self) -> &[AtomicU64] {
        let packed = self.current.load(Ordering::Acquire);
        let length = usize::from(packed as u16) / size_of::<u64>() + 1;
        // SAFETY: `pack` made the word, of a table that lives as long as `self`.
        unsafe { core::slice::from_raw_parts((packed >> Self::ADDRESS_SHIFT) as *const AtomicU64, length) }
    }

    #[inline(always)]
    fn entry(table: &[AtomicU64], key: u32) -> &AtomicU64 {
        &table[(Self::hash(key) as usize / size_of::<u64>()) & (table.len() - 1)]
    }

    #[inline(always)]
    pub(super) fn get(&self, key: u32) -> Option<u32> {
        let entry = Self::entry(self.table(), key).load(Ordering::Relaxed);
        (entry as u32 == key).then_some((entry >> 32) as u32)
    }

    pub(super) fn put(&self, key: u32, answer: u32) {
        let mut tables = self.tables.lock();
        let is_taken = |table| ![0, key].contains(&(Self::entry(table, key).load(Ordering::Relaxed) as u32));
        while self.table().len() < FIRST_LENGTH || self.table().len() < MAX_LENGTH && is_taken(self.table()) {
            let larger: Box<[_]> = (0..(2 * self.table().len()).max(FIRST_LENGTH)).map(|_| AtomicU64::new(0)).collect();
            for entry in self.table().iter().map(|entry| entry.load(Ordering::Relaxed)).filter(|&entry| entry != 0) {
                Self::entry(&larger, entry as u32).store(entry, Ordering::Relaxed);
            }
            self.current.store(Self::pack(&larger), Ordering::Release);
            tables.push(larger);
        }
        Self::entry(self.table(), key).store(u64::from(answer) << 32 | u64::from(key), Ordering::Relaxed);
    }

    /// Drops the answers about what is being unloaded. The world is stopped.
    pub(super) fn forget(&self, is_dead: impl Fn(u32) -> bool) {
        let is_outdated = |entry: &&AtomicU64| is_dead(entry.load(Ordering::Relaxed) as u32);
        self.table().iter().filter(is_outdated).for_each(|entry| entry.store(0, Ordering::Relaxed));
    }
}

#[cfg(test)]
mod tests {
    use super::Answers;

    #[test]
    fn a_few_answers_are_all_kept_and_many_are_never_confused() {
        let (answers, key) = (Answers::new(), |number: u32| 0x8000_0000 + 72 * number);
        (0..20).for_each(|number| answers.put(key(number), number));
        assert!((0..20).all(|number| answers.get(key(number)) == Some(number)));
        (20..5000).for_each(|number| answers.put(key(number), number));
        assert!((0..5000).all(|number| answers.get(key(number)).is_none_or(|answer| answer == number)));
        answers.forget(|dead| dead == key(4999));
        assert_eq!(answers.get(key(4999)), None);
    }
}
