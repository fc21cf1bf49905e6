//! What the interpreter has seen at each branch, switch, call and type test.
//!
//! Counters are read and written without a lock, so racing threads may lose counts. Compiled code checks all that it
//! assumes from them.

use alloc::boxed::Box;
use core::sync::atomic::{AtomicU32, Ordering};

use crate::Class;

/// Two counters; or a class and its count.
pub(super) type Pair = [AtomicU32; 2];

#[inline(always)]
pub(super) fn count(counter: &AtomicU32) {
    counter.store(counter.load(Ordering::Relaxed).saturating_add(1), Ordering::Relaxed);
}

/// A pair for all executions and those with null, and then a pair for each of the first classes seen.
#[repr(C)]
pub(super) struct TypeSite {
    totals: Pair,
    classes: [Pair; 2],
}

impl TypeSite {
    const PAIRS: usize = size_of::<Self>() / size_of::<Pair>();

    #[inline(always)]
    pub fn record(&self, class: u32) {
        count(&self.totals[0]);
        for [seen, counter] in &self.classes {
            let earlier = seen.load(Ordering::Relaxed);
            if earlier == class || earlier == 0 {
                seen.store(class, Ordering::Relaxed);
                return count(counter);
            }
        }
    }

    #[inline(always)]
    pub fn record_null(&self) {
        count(&self.totals[1]);
    }

    /// Its runs stay in the total, so the site does not look as if it had seen only the other class.
    pub fn forget(&self, is_dead: impl Fn(u32) -> bool) {
        let dead = self.classes.iter().filter(|[class, _]| is_dead(class.load(Ordering::Relaxed)));
        dead.flatten().for_each(|counter| counter.store(0, Ordering::Relaxed));
    }

    pub fn read(&self) -> TypeProfile {
        let [objects, nulls] = read(&self.totals);
        // SAFETY: `record` stores only classes.
        let mut classes =
            self.classes.each_ref().map(read).map(|[class, count]| Some((unsafe { Class::at(class) }?, count)));
        classes.sort_by_key(|entry| core::cmp::Reverse(entry.map(|(_, count)| count)));
        TypeProfile { objects, nulls, classes }
    }
}

pub(super) fn read(pair: &Pair) -> [u32; 2] {
    pair.each_ref().map(|counter| counter.load(Ordering::Relaxed))
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BranchProfile {
    pub taken: u32,
    pub not_taken: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct TypeProfile {
    /// How often there was an object, and how often null.
    pub objects: u32,
    pub nulls: u32,
    /// The first two classes, the commoner first, each with its count.
    pub classes: [Option<(&'static Class, u32)>; 2],
}

/// Hands out the places of a routine's sites. Past what 16 bits can name, sites share the first of their kind.
pub(super) struct Allocator {
    next: usize,
    first_counters: Option<u16>,
    first_types: Option<u16>,
}

impl Allocator {
    pub fn new() -> Self {
        Self { next: 0, first_counters: None, first_types: None }
    }

    fn take(next: &mut usize, first: &mut Option<u16>, pairs: usize) -> u16 {
        // Room is left for a first site of the other kind.
        match *first {
            Some(shared) if *next + 2 * TypeSite::PAIRS > u16::MAX.into() => shared,
            _ => {
                *next += pairs;
                first.get_or_insert((*next - pairs) as u16);
                (*next - pairs) as u16
            }
        }
    }

    pub fn counters(&mut self) -> u16 {
        Self::take(&mut self.next, &mut self.first_counters, 1)
    }

    pub fn types(&mut self) -> u16 {
        Self::take(&mut self.next, &mut self.first_types, TypeSite::PAIRS)
    }

    pub fn finish(self) -> Box<[Pair]> {
        (0..self.next).map(|_| Pair::default()).collect()
    }
}
