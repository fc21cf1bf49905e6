//! The young collection: a breadth-first copy out of eden and one survivor space.
//!
//! The copies themselves are the work queue, in the other survivor space and at the top of the old generation. A
//! copied object's header is replaced with its new address and a set low bit, which no shape address has.

use core::marker::PhantomData;
use core::ops::DerefMut;

use ibrik_platform::Region;

use super::cards;
use super::spaces::{Name, Spaces, YOUNG_SPAN, YOUNG_START};
use crate::barriers::card_table::DIRTY;
use crate::iterate::{Bounded, Plain, ReferenceMode, Visitor, iterate};
use crate::moving::{CACHE_LINE, FORWARDED, HEADER_AGE_MASK, HEADER_AGE_SHIFT, move_words, prefetch, prefetch_around};
use crate::object::ObjectRef;
use crate::references::{self, Discovery, Reference, Tracer};
use crate::roots::Roots;
use crate::shape::Strength;
use crate::slot::Slot;
use crate::tables::{BLOCK_SIZE, CARDS};

/// Visiting a root costs about as much as copying this many bytes.
const ROOT_COST: usize = 8;

/// Which survivors stay young.
#[derive(Clone, Copy)]
pub(super) struct Tenuring {
    /// An object that has survived this many collections is promoted; at most 7.
    pub age: u32,
    /// Once this many bytes have stayed young, the rest is promoted.
    pub survivor_limit: usize,
}

/// What a young collection met, in bytes.
#[derive(Clone, Copy)]
pub(super) struct Statistics {
    /// In eden, since the last collection.
    pub allocated: usize,
    pub kept_young: usize,
    pub promoted: usize,
    /// Roots and cards, as the number of bytes that could be copied in the time that they took.
    pub overhead: usize,
}

pub(super) fn collect<S: Slot>(
    spaces: &mut Spaces,
    tenuring: Tenuring,
    roots: &mut impl Roots,
    pending: &mut Option<ObjectRef>,
) -> Statistics {
    let allocated = spaces[Name::Eden].used();
    let old = spaces[Name::Old].objects();
    let to = spaces[Name::To].free();
    let mut scavenger = Scavenger::<S> {
        condemned_start: spaces[Name::Eden].reserved().start.min(spaces[Name::From].reserved().start),
        tenuring_age: u64::from(tenuring.age) << HEADER_AGE_SHIFT,
        survivors: Queue { scanned: to.start, top: to.start },
        survivors_end: to.end.min(to.start + tenuring.survivor_limit),
        survivors_limit: to.start + tenuring.survivor_limit,
        promoted: Queue { scanned: old.end, top: old.end },
        discovery: Discovery::new(false),
        spaces,
        slot: PhantomData,
    };

    let mut overhead = 0;
    let mut visit_root = |root: &mut Option<ObjectRef>| {
        overhead += ROOT_COST;
        if let Some(object) = scavenger.condemned(*root) {
            *root = Some(scavenger.evacuate_root(object));
        }
    };
    roots.visit_strong(&mut visit_root);
    visit_root(pending);
    overhead += scavenger.scan_cards(old);
    scavenger.drain();
    references::process(&mut scavenger, roots.arbiter(), pending);
    roots.sweep_weak(&mut |root| {
        overhead += ROOT_COST;
        *root = root.and_then(|object| scavenger.survivor(object));
    });

    let (survivors_top, old_top) = (scavenger.survivors.top, scavenger.promoted.top);
    spaces[Name::To].set_top(survivors_top);
    spaces[Name::Old].set_top(old_top);
    spaces[Name::Eden].clear();
    spaces[Name::From].clear();
    spaces.swap_survivors();
    Statistics { allocated, kept_young: survivors_top - to.start, promoted: old_top - old.end, overhead }
}

/// Copies, of which those from `scanned` to `top` still point at condemned objects.
struct Queue {
    scanned: usize,
    top: usize,
}

struct Scavenger<'a, S> {
    /// Eden and the occupied survivor space start here.
    condemned_start: usize,
    /// In the age's place in a header.
    tenuring_age: u64,
    survivors: Queue,
    survivors_end: usize,
    /// How far `survivors_end` can be moved by committing.
    survivors_limit: usize,
    promoted: Queue,
    discovery: Discovery,
    spaces: &'a mut Spaces,
    slot: PhantomData<S>,
}

impl<'a, S: Slot> Scavenger<'a, S> {
    #[inline(always)]
    fn condemned(&self, reference: Option<ObjectRef>) -> Option<ObjectRef> {
        let offset = ObjectRef::address_or_null(reference).wrapping_sub(self.condemned_start);
        // SAFETY: null lies below the heap.
        (offset < 2 * YOUNG_SPAN).then(|| unsafe { reference.unwrap_unchecked() })
    }

    /// Gives the new address of a condemned object, copying it if nobody has.
    #[inline(always)]
    fn evacuate(&mut self, object: ObjectRef) -> ObjectRef {
        let mut header = header(object);
        if let Some(copy) = forwardee(header) {
            return copy;
        }
        let size = object.size();
        let copy;
        if header & HEADER_AGE_MASK < self.tenuring_age && self.survivor_fits(size) {
            copy = self.survivors.top;
            self.survivors.top += size;
            header += 1 << HEADER_AGE_SHIFT;
        } else {
            copy = self.promoted.top;
            self.promoted.top += size;
        }
        // SAFETY: the survivor space was checked, and the old generation has room for every young object.
        unsafe {
            prefetch(copy + 8 * CACHE_LINE);
            move_words(object.address(), copy, size);
            (copy as *mut u64).write(header);
            (object.address() as *mut u64).write(copy as u64 | FORWARDED);
            ObjectRef::from_address_unchecked(copy)
        }
    }

    #[inline(never)]
    fn evacuate_root(&mut self, object: ObjectRef) -> ObjectRef {
        self.evacuate(object)
    }

    #[inline(always)]
    fn survivor_fits(&mut self, size: usize) -> bool {
        let end = self.survivors.top + size;
        end <= self.survivors_end || (end <= self.survivors_limit && self.grow_survivors(end))
    }

    /// The survivor space is committed only as far as it fills. If the pool refuses, the rest is promoted.
    #[cold]
    fn grow_survivors(&mut self, end: usize) -> bool {
        let grown = self.spaces.provide(Name::To, end - self.spaces[Name::To].reserved().start).is_ok();
        self.survivors_end = self.spaces[Name::To].free().end.min(self.survivors_limit);
        if !grown {
            self.survivors_limit = self.survivors_end;
        }
        grown
    }

    /// Traces from the dirty cards of `old`, and gives the work of finding and reading them.
    #[inline(never)]
    fn scan_cards(&mut self, old: Region) -> usize {
        let mut work = old.size() / (16 * BLOCK_SIZE);
        // The last card comes first: promoted objects share it, and what they dirty must stay dirty.
        let last_card = old.end / BLOCK_SIZE * BLOCK_SIZE;
        for mut range in [Region { start: last_card, end: old.end }, Region { start: old.start, end: last_card }] {
            while let Some(run) = cards::take_dirty_run(range) {
                visit_cards(run, &mut Prefetch(self));
                visit_cards(run, &mut Scan::<S, true, false>(self));
                // Objects that were allocated together are then copied together, while they are in the cache.
                self.drain();
                work += run.size() / 4;
                range.start = run.end;
            }
        }
        work
    }

    #[inline(never)]
    fn drain(&mut self) {
        loop {
            let mut address = self.survivors.scanned;
            while address < self.survivors.top {
                // SAFETY: copies follow each other without gaps.
                let object = unsafe { ObjectRef::from_address_unchecked(address) };
                address += iterate(object, Plain, &mut Scan::<S, false, true>(self));
            }
            self.survivors.scanned = address;

            let mut address = self.promoted.scanned;
            if address == self.promoted.top {
                return;
            }
            while address < self.promoted.top {
                // SAFETY: as above.
                let object = unsafe { ObjectRef::from_address_unchecked(address) };
                let size = iterate(object, Plain, &mut Scan::<S, true, true>(self));
                cards::record_object(Region::new(address, size));
                address += size;
            }
            self.promoted.scanned = address;
        }
    }
}

#[inline(always)]
fn visit_cards<S: Slot>(run: Region, visitor: &mut impl Visitor<S>) {
    let mut address = cards::first_object(run.start).address();
    while address < run.end {
        // SAFETY: the old generation has no gaps.
        address += iterate(unsafe { ObjectRef::from_address_unchecked(address) }, Bounded(run), visitor);
    }
}

#[inline(always)]
fn header(object: ObjectRef) -> u64 {
    // SAFETY: every object has a header, and the world is stopped.
    unsafe { (object.address() as *const u64).read() }
}

#[inline(always)]
fn forwardee(header: u64) -> Option<ObjectRef> {
    // SAFETY: `evacuate` put the copy's address there.
    (header & FORWARDED != 0).then(|| unsafe { ObjectRef::from_address_unchecked((header ^ FORWARDED) as usize) })
}

/// Fetches the young objects that some cards point at. They lie anywhere in eden, and this overlaps their misses.
struct Prefetch<'a, 'b, S>(&'a Scavenger<'b, S>);

impl<S: Slot> Visitor<S> for Prefetch<'_, '_, S> {
    #[inline(always)]
    fn visit(&mut self, slot: S) {
        // Without a branch, which could not be predicted.
        prefetch_around(self.0.condemned(slot.load()).map_or(slot.address(), ObjectRef::address));
    }
}

/// Scans objects that lie in the old generation or not, and that this collection has copied or not. A `Reference` that
/// was old already is not known to be alive, so its referent counts as strong until a full collection.
struct Scan<'a, 'b, S, const IN_OLD: bool, const COPIED: bool>(&'a mut Scavenger<'b, S>);

impl<S: Slot, const IN_OLD: bool, const COPIED: bool> Visitor<S> for Scan<'_, '_, S, IN_OLD, COPIED> {
    #[inline(always)]
    fn visit(&mut self, slot: S) {
        if let Some(object) = self.0.condemned(slot.load()) {
            let copy = self.0.evacuate(object);
            slot.store(Some(copy));
            if IN_OLD && copy.address() >= YOUNG_START {
                CARDS.set(slot.address(), DIRTY);
            }
        }
    }

    #[inline(always)]
    fn reference_mode(&mut self, reference: Reference<S>, strength: Strength) -> ReferenceMode {
        if COPIED { references::discover(self.0, reference, strength) } else { ReferenceMode::Fields }
    }
}

impl<S: Slot> Tracer<S> for Scavenger<'_, S> {
    fn discovery(&mut self) -> impl DerefMut<Target = Discovery> {
        &mut self.discovery
    }

    #[inline]
    fn survivor(&self, object: ObjectRef) -> Option<ObjectRef> {
        self.condemned(Some(object)).map_or(Some(object), |object| forwardee(header(object)))
    }

    fn keep_alive(&mut self, slot: S) {
        if let Some(object) = self.condemned(slot.load()) {
            let copy = self.evacuate_root(object);
            self.store(slot, Some(copy));
            self.drain();
        }
    }

    fn hold(&mut self, object: ObjectRef) {
        if self.condemned(Some(object)).is_some() {
            self.evacuate_root(object);
            self.drain();
        }
    }

    fn store(&mut self, slot: S, value: Option<ObjectRef>) {
        slot.store(value);
        if ObjectRef::address_or_null(value) >= YOUNG_START {
            CARDS.set(slot.address(), DIRTY);
        }
    }
}
