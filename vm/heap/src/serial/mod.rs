//! The generational collector: a copying young generation, a compacting old one, and a card table between them.
//!
//! This module composes the parts: where an allocation goes, which collection runs, and what is given back after it.

mod bitmap;
mod cards;
mod compact;
mod mark;
mod policy;
mod space;
mod spaces;
mod tables;
mod verify;
mod young;

use ibrik_platform::{Memory, OutOfMemory, Region};

use self::policy::Policy;
use self::space::Chunk;
use self::spaces::{Name, SMALL_STEP, Spaces};
use crate::barriers::card_table;
use crate::heap::{CollectionKind, Config, Report, Request, Roots};
use crate::object::ObjectRef;
use crate::slot::Slot;

/// The least that a collection must leave for allocation.
const LEAST_PROGRESS: usize = 16 << 10;
const SMALLEST_HEAP: usize = 4 * SMALL_STEP;

pub(crate) struct Serial {
    spaces: Spaces,
    policy: Policy,
    verifies: bool,
    /// What the latest collection has left in use.
    collected_size: usize,
}

impl Serial {
    pub fn new(memory: &'static dyn Memory, config: &Config) -> Result<Self, OutOfMemory> {
        memory.commit(tables::MARK_STACK)?;
        let spaces = Spaces::new(memory, config.max_size);
        if spaces.capacity() < SMALLEST_HEAP {
            // SAFETY: nothing has used the stack.
            unsafe { memory.uncommit(tables::MARK_STACK) };
            return Err(OutOfMemory);
        }
        let policy = Policy::new(spaces.capacity(), config.initial_size);
        Ok(Self { spaces, policy, verifies: config.verify_after_gc, collected_size: 0 })
    }

    pub fn used(&self) -> usize {
        self.spaces.used()
    }

    pub fn committed(&self) -> usize {
        self.spaces.committed()
    }

    pub fn max_size(&self) -> usize {
        self.spaces.max_size()
    }

    pub fn visit_objects(&self, visit: &mut impl FnMut(ObjectRef)) -> bool {
        let has_no_gaps = self.used() == self.collected_size;
        for region in self.spaces.objects().into_iter().filter(|_| has_no_gaps) {
            verify::walk(region, |object| {
                visit(object);
                object.size()
            });
        }
        has_no_gaps
    }

    /// Allocates one object.
    pub fn allocate(&mut self, size: usize) -> Option<Chunk> {
        let name = self.make_room(size)?;
        let object = Region::new(self.spaces[name].objects().end, size);
        if matches!(name, Name::Old) {
            cards::record_object(object);
            // SAFETY: the room is committed. Dirty cards let the object be initialised without barriers.
            unsafe { card_table::dirty_range(object) };
        }
        Some(self.spaces[name].take(size))
    }

    /// Allocates between `least` and `most` bytes of eden.
    pub fn allocate_buffer(&mut self, least: usize, most: usize) -> Option<Chunk> {
        let size =
            [self.eden_room().min(most).max(least), least].into_iter().find(|&size| self.make_room_in_eden(size))?;
        Some(self.spaces[Name::Eden].take(size))
    }

    pub fn collect<S: Slot>(
        &mut self,
        request: Request,
        wanted: usize,
        roots: &mut impl Roots,
        pending: &mut Option<ObjectRef>,
    ) -> Report {
        let before = self.used();
        // Whatever cannot fit is as hopeless as any other such size, and this one cannot overflow.
        let wanted = wanted.min(self.max_size() + SMALL_STEP);
        let mut kind = CollectionKind::Young;
        let mut exhausted = false;
        self.policy.lend(request == Request::Borrowing);
        if request != Request::Young || self.old_is_full(wanted) || !self.collect_young::<S>(wanted, roots, pending) {
            kind = CollectionKind::Full;
            let clears_soft = request >= Request::FullClearingSoftReferences || self.policy.memory_is_short();
            let fits = self.collect_full::<S>(request, clears_soft, wanted, roots, pending)
                || (!clears_soft && self.collect_full::<S>(request, true, wanted, roots, pending));
            exhausted = wanted > 0 && (!fits || self.policy.is_futile(self.spaces.capacity(), self.spaces.used()));
            if exhausted {
                self.policy.after_exhaustion();
                self.fit(0);
            }
        }
        if self.verifies {
            verify::verify::<S>(&self.spaces, roots, *pending);
        }
        self.collected_size = self.used();
        Report { kind, before, after: self.used(), committed: self.committed(), exhausted }
    }

    /// Tells whether there is room for `wanted` afterwards.
    fn collect_young<S: Slot>(
        &mut self,
        wanted: usize,
        roots: &mut impl Roots,
        pending: &mut Option<ObjectRef>,
    ) -> bool {
        let statistics = young::collect::<S>(&mut self.spaces, self.policy.tenuring(), roots, pending);
        self.spaces.review_capacity();
        self.policy.after_young(self.spaces.capacity(), statistics);
        self.fit(wanted)
    }

    /// Tells whether there is room for `wanted` afterwards.
    fn collect_full<S: Slot>(
        &mut self,
        request: Request,
        clears_soft: bool,
        wanted: usize,
        roots: &mut impl Roots,
        pending: &mut Option<ObjectRef>,
    ) -> bool {
        mark::mark::<S, _>(clears_soft, roots, pending);
        compact::compact::<S>(&mut self.spaces, roots, pending);
        self.spaces.review_capacity();
        let live = self.used();
        self.policy.after_full(self.spaces.capacity(), live, wanted);
        if request == Request::FullShrinking {
            self.policy.start_small();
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

    /// Sizes the emptied young generation, and tells whether an allocation of `wanted` will succeed.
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
