//! The generational collector: a copying young generation, a compacting old one, and a card table between them.
//!
//! This module composes the parts: where an allocation goes, which collection runs, and what is given back after it.

mod cards;
mod compact;
mod policy;
mod space;
mod spaces;
mod verify;
mod young;

use ibrik_platform::{Memory, OutOfMemory, Region};

use self::policy::Policy;
use self::spaces::{Name, SMALL_STEP, Spaces};
use crate::barriers::card_table;
use crate::collector::{Chunk, Collector};
use crate::heap::{CollectionKind, Config, Request};
use crate::marker;
use crate::object::ObjectRef;
use crate::roots::Roots;
use crate::sizing::Reserve;
use crate::slot::Slot;

/// The least that a collection must leave for allocation.
const LEAST_PROGRESS: usize = 16 << 10;
const SMALLEST_HEAP: usize = 4 * SMALL_STEP;

pub(crate) struct Serial {
    spaces: Spaces,
    policy: Policy,
}

impl Serial {
    pub fn new(memory: &'static dyn Memory, config: &Config) -> Result<Self, OutOfMemory> {
        let spaces = Spaces::new(memory, config.max_size);
        let policy = Policy::new(spaces.capacity(), 0, config.initial_size);
        if spaces.capacity() < SMALLEST_HEAP { Err(OutOfMemory) } else { Ok(Self { spaces, policy }) }
    }
}

impl Collector for Serial {
    fn used(&self) -> usize {
        self.spaces.used()
    }

    fn occupied(&self) -> usize {
        self.spaces.used()
    }

    fn committed(&self) -> usize {
        self.spaces.committed()
    }

    fn capacity(&self) -> usize {
        self.spaces.capacity()
    }

    fn max_size(&self) -> usize {
        self.spaces.max_size()
    }

    fn reserve(&mut self) -> &mut Reserve {
        &mut self.policy.reserve
    }

    fn release_free_memory(&mut self) {
        self.spaces.trim_all();
        Chunk::stale(self.spaces[Name::Old].free()).zeroed();
    }

    fn adapt_to_machine(&mut self, max_size: Option<usize>) {
        self.spaces.set_max_size(max_size);
        self.policy = Policy::new(self.capacity(), self.used(), self.policy.initial_size);
    }

    fn visit_objects(&self, visit: &mut dyn FnMut(ObjectRef)) {
        self.spaces.objects().into_iter().for_each(|region| verify::walk(region, visit));
    }

    fn verify<S: Slot>(&self, roots: &mut impl Roots, pending: Option<ObjectRef>) {
        verify::verify::<S>(self, roots, pending);
    }

    fn allocate(&mut self, size: usize) -> Option<Chunk> {
        let name = self.make_room(size)?;
        let object = Region::new(self.spaces[name].objects().end, size);
        if matches!(name, Name::Old) {
            cards::record_object(object);
            // SAFETY: the room is committed. Dirty cards let the object be initialised without barriers.
            unsafe { card_table::dirty_range(object) };
        }
        Some(self.spaces[name].take(size))
    }

    fn allocate_buffer(&mut self, least: usize, most: usize) -> Option<Chunk> {
        let size =
            [self.eden_room().min(most).max(least), least].into_iter().find(|&size| self.make_room_in_eden(size))?;
        Some(self.spaces[Name::Eden].take(size))
    }

    fn collect_partly<S: Slot>(
        &mut self,
        request: Request,
        wanted: usize,
        roots: &mut impl Roots,
        pending: &mut Option<ObjectRef>,
    ) -> Option<CollectionKind> {
        if request != Request::Young || self.old_is_full(wanted) {
            return None;
        }
        let statistics = young::collect::<S>(&mut self.spaces, self.policy.tenuring(), roots, pending);
        self.spaces.review_capacity();
        self.policy.after_young(self.spaces.capacity(), statistics);
        self.fit(wanted).then_some(CollectionKind::Young)
    }

    fn collect_fully<S: Slot>(
        &mut self,
        request: Request,
        clears_soft: bool,
        wanted: usize,
        roots: &mut impl Roots,
        pending: &mut Option<ObjectRef>,
    ) -> bool {
        marker::mark::<S, _>(clears_soft, roots, pending);
        compact::compact::<S>(&mut self.spaces, roots, pending);
        self.spaces.review_capacity();
        let live = self.used();
        self.policy.after_full(self.spaces.capacity(), live, wanted);
        if request == Request::FullShrinking {
            self.policy.appetite.start_small();
            // Whoever takes the rest of the pool, the program can go on allocating.
            self.spaces.trim(Name::Old, wanted + 4 * SMALL_STEP);
            self.spaces.trim(Name::Eden, SMALL_STEP);
        } else {
            // A collection of the heap's own making keeps what the program is about to fill again.
            let refill = if request == Request::Young { self.policy.old_limit() - live } else { wanted };
            self.spaces.trim(Name::Old, refill + self.policy.eden_limit().min(4 * live));
        }
        if request != Request::Young {
            self.spaces.trim(Name::From, 0);
            self.spaces.trim(Name::To, 0);
        }
        self.fit(wanted)
    }

    fn fit(&mut self, wanted: usize) -> bool {
        self.policy.fit_eden(self.spaces.capacity(), self.spaces.used());
        let survivor_limit = self.policy.tenuring().survivor_limit;
        self.spaces.trim(Name::Eden, self.policy.eden_limit());
        self.spaces.trim(Name::To, survivor_limit);
        self.spaces.trim(Name::From, survivor_limit.saturating_sub(self.spaces[Name::From].used()));
        let size = wanted.max(LEAST_PROGRESS);
        self.make_room(size).is_some() || {
            // The room may be committed to the wrong space.
            self.spaces.trim_all();
            self.make_room(size).is_some()
        }
    }
}

impl Serial {
    /// Commits what an allocation needs, if the policy allows it, and names its space.
    fn make_room(&mut self, size: usize) -> Option<Name> {
        if self.policy.is_large(size) {
            (!self.old_is_full(size) && self.spaces.provide_for_allocation(Name::Old, size).is_ok())
                .then_some(Name::Old)
        } else {
            self.make_room_in_eden(size).then_some(Name::Eden)
        }
    }

    fn make_room_in_eden(&mut self, size: usize) -> bool {
        size <= self.eden_room() && self.spaces.provide_for_allocation(Name::Eden, size).is_ok()
    }

    fn eden_room(&self) -> usize {
        self.policy.eden_limit().saturating_sub(self.spaces[Name::Eden].used())
    }

    /// Whether the old generation is over its limit, or would be after an allocation of `size`.
    fn old_is_full(&self, size: usize) -> bool {
        let direct = if self.policy.is_large(size) { size } else { 0 };
        self.spaces[Name::Old].used().saturating_add(direct) > self.policy.old_limit()
    }
}
