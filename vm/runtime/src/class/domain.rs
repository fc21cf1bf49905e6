//! Domains: the classes that are unloaded together, with all that they own.
//!
//! Each loader has one, and so has each hidden class that may die before its loader. A marking visits a
//! domain's roots only once it has met an instance, a mirror or the loader, or if a method of it is running. What it
//! has not met by the end is unloaded. So `&'static Class` is a convenience and not the whole truth: Rust code may keep
//! a class across a safepoint only while it holds one of those, or a class that has resolved a name to it.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicUsize};

use hashbrown::HashSet;
use ibrik_heap::{DomainId, Request};
use ibrik_platform::Region;

use super::Class;
use crate::memory::metadata::Block;
use crate::object::handle::{Root, RootPool};
use crate::thread::Mutex;
use crate::{Local, Object, Thread, link, vm};

/// Classes that can be unloaded may take so much memory before that alone causes a marking.
const FIRST_THRESHOLD: usize = 8 << 20;

/// Its flags are acted on only in a stopped world, so they are relaxed.
pub struct Domain {
    is_permanent: bool,
    /// Set while its first class is being defined, when no object leads to it yet.
    is_pinned: AtomicBool,
    /// Set from the start, since a marking that is running takes all that is new for alive.
    is_reached: AtomicBool,
    owned: Mutex<Owned>,
}

struct Owned {
    roots: RootPool,
    classes: Vec<&'static Class>,
    /// The other domains that it keeps alive.
    needed: HashSet<usize>,
    kept: Vec<Box<dyn Send>>,
    /// Roughly the memory of its classes.
    weight: usize,
}

pub(crate) struct Domains {
    all: Mutex<Vec<&'static Domain>>,
    /// The weight of the domains that can be unloaded, and the weight at which to try. They only steer, so are relaxed.
    weight: AtomicUsize,
    threshold: AtomicUsize,
}

impl Domain {
    pub(super) fn new(is_permanent: bool, is_pinned: bool) -> &'static Self {
        let owned =
            Owned { roots: RootPool::new(), classes: Vec::new(), needed: HashSet::new(), kept: Vec::new(), weight: 0 };
        let domain = Box::leak(Box::new(Self {
            is_permanent,
            is_pinned: is_pinned.into(),
            is_reached: true.into(),
            owned: owned.into(),
        }));
        vm().domains.all.lock().push(domain);
        domain
    }

    pub(super) fn unpin(&self) {
        self.is_pinned.store(false, Relaxed);
    }

    pub fn is_permanent(&self) -> bool {
        self.is_permanent
    }

    /// How objects name it to the collector, which need not hear of a permanent one.
    pub(super) fn id(&self) -> Option<DomainId> {
        DomainId::new(core::ptr::from_ref(self) as usize).filter(|_| !self.is_permanent)
    }

    /// # Safety
    /// `id` comes from a domain that is not unloaded.
    pub(crate) unsafe fn from_id(id: DomainId) -> &'static Self {
        // SAFETY: the caller's promise.
        unsafe { &*(id.get() as *const Self) }
    }

    /// A root that lasts as long as the domain.
    pub(crate) fn root(&'static self, object: Option<&Object>) -> &'static Root {
        // SAFETY: the pool frees its memory only with the domain.
        unsafe { self.owned.lock().roots.take(Object::word(object)).as_ref() }
    }

    /// Gives a value the life of the domain.
    pub(crate) fn keep<T: Send + 'static>(&'static self, value: T) -> &'static T {
        let value = Box::new(value);
        let address = &raw const *value;
        self.owned.lock().kept.push(value);
        // SAFETY: the box is dropped only with the domain.
        unsafe { &*address }
    }

    /// As [`Domain::keep`], at an address that fits in 32 bits.
    pub(crate) fn keep_in_metadata<T>(&'static self, thread: &Thread, value: T) -> crate::Result<&'static T> {
        // SAFETY: the block is dropped only with the domain.
        let (block, values) = unsafe { Block::with(thread, alloc::vec![value]) }?;
        self.keep(block);
        Ok(&values[0])
    }

    /// Keeps `class` loaded for as long as this domain is.
    pub(crate) fn need(&'static self, class: &Class) {
        let other = class.domain.id().filter(|_| !core::ptr::eq(self, class.domain));
        if other.is_some_and(|other| self.owned.lock().needed.insert(other.get())) {
            self.root(Some(class.mirror()));
        }
    }

    pub(super) fn adopt(&self, class: &'static Class) {
        let (weight, mut owned) = (class.weight(), self.owned.lock());
        owned.classes.push(class);
        owned.weight += weight;
        vm().domains.weight.fetch_add(if self.is_permanent { 0 } else { weight }, Relaxed);
    }

    /// Frees a class whose definition has failed.
    ///
    /// # Safety
    /// The class is this domain's and not adopted, and nothing uses it afterwards.
    pub(super) unsafe fn discard(&self, class: &'static Class) {
        self.owned.lock().roots.give_back(class.mirror);
        // SAFETY: the caller's promise.
        unsafe { class.destroy() }
    }

    /// Offers its roots to a marking, unless that has had them.
    #[inline]
    pub(crate) fn reach(&self, visit: &mut impl FnMut(*mut u64)) {
        if !self.is_reached.load(Relaxed) {
            self.is_reached.store(true, Relaxed);
            self.owned.lock().roots.visit(visit);
        }
    }

    /// Whether the marking that has just ended leaves it alive.
    pub(crate) fn survives(&self) -> bool {
        self.is_reached.load(Relaxed)
    }
}

impl Domains {
    pub fn new() -> Self {
        Self { all: Mutex::default(), weight: 0.into(), threshold: FIRST_THRESHOLD.into() }
    }

    pub fn visit_all(&self, visit: &mut impl FnMut(*mut u64)) {
        self.all.lock().iter().for_each(|domain| domain.owned.lock().roots.visit(visit));
    }

    pub fn for_each_class(&self, mut visit: impl FnMut(&'static Class)) {
        self.all.lock().iter().for_each(|domain| domain.owned.lock().classes.iter().copied().for_each(&mut visit));
    }

    pub fn forget_reached(&self) {
        self.all.lock().iter().for_each(|domain| domain.is_reached.store(false, Relaxed));
    }

    /// Offers the roots of the domains that are alive whatever the heap holds.
    pub fn reach_unconditional(&self, keeps_all: bool, visit: &mut impl FnMut(*mut u64)) {
        for domain in self.all.lock().iter() {
            if keeps_all || domain.is_permanent || domain.is_pinned.load(Relaxed) {
                domain.reach(visit);
            }
        }
    }

    /// Frees the domains that marking has not reached, after the living have forgotten them. Their code is gone.
    pub fn unload(&self) {
        let mut all = self.all.lock();
        let dead: Vec<_> = all.extract_if(.., |domain| !domain.survives()).collect();
        let classes: Vec<&Class> = dead.iter().flat_map(|domain| domain.owned.lock().classes.clone()).collect();
        if !dead.is_empty() {
            let mut regions: Vec<_> = classes.iter().flat_map(|class| class.regions()).collect();
            regions.sort_unstable_by_key(|region| region.start);
            let is_dead = |address: u32| {
                let later = regions.partition_point(|region| region.start <= address as usize);
                regions[..later].last().is_some_and(|region| region.contains(address as usize))
            };
            all.iter().for_each(|domain| domain.owned.lock().classes.iter().for_each(|class| class.forget(&is_dead)));
            link::constraints::forget_dead_loaders();
            vm().code.forget_methods(is_dead);
        }
        vm().statistics
            .classes_unloaded
            .fetch_add(classes.iter().filter(|class| !class.is_array()).count() as u64, Relaxed);
        // SAFETY: no object, frame, code or cache leads to the classes any more.
        classes.into_iter().for_each(|class| unsafe { class.destroy() });
        for domain in dead {
            self.weight.fetch_sub(domain.owned.lock().weight, Relaxed);
            // SAFETY: as above; it came from a box.
            drop(unsafe { Box::from_raw(core::ptr::from_ref(domain).cast_mut()) });
        }
        self.threshold.store(FIRST_THRESHOLD.max(2 * self.weight.load(Relaxed)), Relaxed);
    }
}

impl Class {
    /// Where the class and its methods lie.
    fn regions(&self) -> impl Iterator<Item = Region> {
        [Some(&self.storage.own), self.storage.methods.as_ref()].into_iter().flatten().map(Block::region)
    }

    /// Roughly the memory that it takes once it has run.
    fn weight(&self) -> usize {
        2 * self.regions().map(Region::size).sum::<usize>() + 3 * self.storage.bytes.len() + self.storage.name.len()
    }

    /// # Safety
    /// Nothing uses the class afterwards.
    unsafe fn destroy(&self) {
        // SAFETY: the caller's promise. The class is moved out of its block before that is freed.
        unsafe {
            self.methods().iter().for_each(|method| method.drop_routine());
            drop(core::ptr::read(self));
        }
    }

    /// Forgets the classes and methods whose addresses are dead.
    fn forget(&self, is_dead: &impl Fn(u32) -> bool) {
        self.answers.forget(is_dead);
        self.methods().iter().filter_map(|method| method.routine()).for_each(|routine| routine.forget_classes(is_dead));
    }
}

impl Thread {
    /// Collects if classes that may be dead have piled up since the last time.
    pub(super) fn collect_if_classes_pile_up(&self) {
        let domains = &vm().domains;
        if domains.weight.load(Relaxed) > domains.threshold.load(Relaxed) {
            self.prepare_unloading();
            // If nothing can be unloaded just now, the next try is not at once.
            domains.threshold.fetch_add(FIRST_THRESHOLD / 4, Relaxed);
            self.collect(Request::Marking, "Class Unloading");
        }
    }

    /// If there may be much to unload, waits for the compiler, during whose work nothing is.
    pub(crate) fn prepare_unloading(&self) {
        if vm().domains.weight.load(Relaxed) > FIRST_THRESHOLD {
            self.wait_for_compiler();
        }
    }

    /// Handles that keep the classes loaded.
    pub fn pin(&self, classes: impl IntoIterator<Item = &'static Class>) -> Vec<Local> {
        classes
            .into_iter()
            .filter(|class| !class.domain.is_permanent)
            .map(|class| class.mirror().to_local(self))
            .collect()
    }
}
