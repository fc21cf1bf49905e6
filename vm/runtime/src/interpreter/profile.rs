//! What the interpreter has seen at each branch, switch, call and type test.
//!
//! Counters are read and written without a lock, so racing threads may lose counts, and they wrap. Compiled code checks
//! all that it assumes from them.

use alloc::boxed::Box;
use core::sync::atomic::{AtomicU32, Ordering};

use crate::Class;

/// Two counters; or a class and its count.
pub(super) type Pair = [AtomicU32; 2];

#[inline(always)]
pub(super) fn count(counter: &AtomicU32) {
    counter.store(counter.load(Ordering::Relaxed).wrapping_add(1), Ordering::Relaxed);
}

/// A pair for the objects of other classes and for nulls, and then a pair for each of the first classes seen. There is no
/// total, which lost counts would set apart from its parts, and a site with one class would then look as if it had more.
#[repr(C)]
pub(super) struct TypeSite {
    rest: Pair,
    classes: [Pair; TypeProfile::WIDTH],
}

impl TypeSite {
    const PAIRS: usize = size_of::<Self>() / size_of::<Pair>();

    #[inline(always)]
    pub fn record(&self, class: u32) {
        let [seen, counter] = &self.classes[0];
        if seen.load(Ordering::Relaxed) == class {
            return count(counter);
        }
        core::hint::cold_path();
        for [seen, counter] in &self.classes {
            let earlier = seen.load(Ordering::Relaxed);
            // A place is claimed atomically, so that no class has two.
            let claims =
                || seen.compare_exchange(0, class, Ordering::Relaxed, Ordering::Relaxed).unwrap_or_else(|won| won);
            if earlier == class || earlier == 0 && [0, class].contains(&claims()) {
                return count(counter);
            }
        }
        count(&self.rest[0]);
    }

    #[inline(always)]
    pub fn record_null(&self) {
        count(&self.rest[1]);
    }

    /// Its runs go to the rest, so the site does not look as if it had seen only the other classes.
    pub fn forget(&self, is_dead: impl Fn(u32) -> bool) {
        for [class, counter] in self.classes.iter().filter(|[class, _]| is_dead(class.load(Ordering::Relaxed))) {
            let runs = counter.swap(0, Ordering::Relaxed).saturating_add(self.rest[0].load(Ordering::Relaxed));
            self.rest[0].store(runs, Ordering::Relaxed);
            class.store(0, Ordering::Relaxed);
        }
    }

    pub fn read(&self) -> TypeProfile {
        let [others, nulls] = read(&self.rest);
        // SAFETY: `record` stores only classes.
        let mut classes =
            self.classes.each_ref().map(read).map(|[class, count]| Some((unsafe { Class::at(class) }?, count)));
        classes.sort_by_key(|entry| core::cmp::Reverse(entry.map(|(_, count)| count)));
        let objects = classes.iter().flatten().fold(others, |sum, &(_, count)| sum.saturating_add(count));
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
    /// The first classes that were seen, the commonest first, each with its count.
    pub classes: [Option<(&'static Class, u32)>; Self::WIDTH],
}

impl TypeProfile {
    pub const WIDTH: usize = 6;

    /// Without the classes that are no subtypes of `bound`, which other callers of the method have brought.
    pub fn within(self, bound: &Class) -> Self {
        let (mut narrowed, mut kept) = (Self { classes: Default::default(), ..self }, 0);
        for (class, count) in self.classes.into_iter().flatten() {
            if class.is_subtype_of(bound) {
                narrowed.classes[kept] = Some((class, count));
                kept += 1;
            } else {
                narrowed.objects = narrowed.objects.saturating_sub(count);
            }
        }
        narrowed
    }
}

/// Its site holds the class of the flat arrays that were seen, and whether any other array was.
#[derive(Clone, Copy, Debug, Default)]
pub struct ArrayProfile {
    /// The first class of flat arrays.
    pub flat: Option<&'static Class>,
    pub has_other_flat: bool,
    pub has_references: bool,
}

impl ArrayProfile {
    const REFERENCES: u32 = 1;
    const OTHER_FLAT: u32 = 2;

    #[inline]
    pub(super) fn record([first, others]: &Pair, class: &Class) {
        let note = |bit| {
            if others.load(Ordering::Relaxed) & bit == 0 {
                others.fetch_or(bit, Ordering::Relaxed);
            }
        };
        match first.load(Ordering::Relaxed) {
            _ if !class.is_flat_array() => note(Self::REFERENCES),
            0 => first.store(class.address(), Ordering::Relaxed),
            seen if seen != class.address() => note(Self::OTHER_FLAT),
            _ => (),
        }
    }

    pub(super) fn read(site: &Pair) -> Self {
        let [first, others] = read(site);
        // SAFETY: `record` stores only classes.
        let flat = unsafe { Class::at(first) };
        Self { flat, has_other_flat: others & Self::OTHER_FLAT != 0, has_references: others & Self::REFERENCES != 0 }
    }

    pub(super) fn forget([first, _]: &Pair, is_dead: impl Fn(u32) -> bool) {
        if is_dead(first.load(Ordering::Relaxed)) {
            first.store(0, Ordering::Relaxed);
        }
    }
}

/// Hands out the places of a routine's sites. Past what 16 bits can name, sites share the first of their kind.
#[derive(Default)]
pub(super) struct Allocator {
    next: usize,
    /// For counters, types and arrays.
    firsts: [Option<u16>; 3],
}

impl Allocator {
    fn take(&mut self, kind: usize, pairs: usize) -> u16 {
        // Room is left for a first site of the other kinds.
        match self.firsts[kind] {
            Some(shared) if self.next + 3 * TypeSite::PAIRS > u16::MAX.into() => shared,
            _ => {
                self.next += pairs;
                self.firsts[kind].get_or_insert((self.next - pairs) as u16);
                (self.next - pairs) as u16
            }
        }
    }

    pub fn counters(&mut self) -> u16 {
        self.take(0, 1)
    }

    pub fn types(&mut self) -> u16 {
        self.take(1, TypeSite::PAIRS)
    }

    pub fn arrays(&mut self) -> u16 {
        self.take(2, 1)
    }

    pub fn finish(self) -> Box<[Pair]> {
        (0..self.next).map(|_| Pair::default()).collect()
    }
}
