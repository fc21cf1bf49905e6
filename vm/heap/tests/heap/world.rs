//! The least of a runtime: a few classes, roots, and allocation that collects when it must.

use std::sync::{MutexGuard, Once};
use std::time::Duration;

use ibrik_heap::{
    Algorithm, AllocationBuffer, BarrierSet, CollectionKind, Config, Decorators, Heap, Kind, MarkingStage,
    MirrorFields, ObjectRef, Progress, ReferenceFields, ReferenceRun, Report, Request, Roots, Shape, Strength,
};
use ibrik_platform::address_space::METADATA;
use ibrik_platform::{PAGE_SIZE, Region};

use crate::cpus::host;
use crate::pool::{Pool, map};

pub const MIB: usize = 1 << 20;
/// No pause reaches this goal.
pub const G1: Algorithm = Algorithm::G1 { pause_goal: Duration::from_secs(60) };

/// Every instance but the empty one has a 32-bit tag here. Offsets suit both reference widths.
pub const TAG: usize = 8;
pub const LEFT: usize = 16;
pub const VALUE_SIZE: usize = 24;
pub const REFERENCE: ReferenceFields = ReferenceFields { referent: 16, next: 24, discovered: 32 };
pub const MIRROR: MirrorFields =
    MirrorFields { size: 12, static_reference_count: 24, static_references: 48, domain: 32, flat_references: 40 };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Empty,
    /// Two references from `LEFT` on.
    Pair,
    /// Three runs with gaps between them.
    Scattered,
    Loader,
    /// With this many static references.
    Mirror(usize),
    Reference(Strength),
    Objects(usize),
    Bytes(usize),
    Longs(usize),
    /// A flat array whose elements have references at 0 and 16, and data between them.
    Values(usize),
}

#[derive(Default)]
pub struct RootSet {
    pub strong: Vec<Option<ObjectRef>>,
    pub weak: Vec<Option<ObjectRef>>,
}

impl Roots for RootSet {
    fn visit_strong(&mut self, visit: &mut impl FnMut(&mut Option<ObjectRef>)) {
        self.strong.iter_mut().for_each(visit);
    }

    fn visit_for_marking(&mut self, _: MarkingStage, reach: &mut impl FnMut(Option<ObjectRef>)) {
        self.strong.iter().copied().for_each(reach);
    }

    fn reach_domain(_: ibrik_heap::DomainId, _: &mut impl FnMut(Option<ObjectRef>)) {
        panic!("no object here has a domain");
    }

    fn end_marking(&mut self, is_alive: &impl Fn(ObjectRef) -> bool) {
        assert!(self.strong.iter().flatten().all(|&object| is_alive(object)));
    }

    fn sweep_weak(&mut self, visit: &mut impl FnMut(&mut Option<ObjectRef>)) {
        self.weak.iter_mut().for_each(visit);
    }
}

pub struct World {
    pub heap: Heap,
    pub pool: &'static Pool,
    pub roots: RootSet,
    pub barriers: BarrierSet,
    pub collections: Vec<CollectionKind>,
    buffer: AllocationBuffer,
    shapes: &'static [Shape; 13],
    _turn: MutexGuard<'static, ()>,
}

/// Runs a test under each reference width, with verification.
pub fn each_width(algorithm: Algorithm, memory: usize, test: impl Fn(&mut World)) {
    for compressed in [true, false] {
        test(&mut World::new(memory, Config { algorithm, compressed, verify_after_gc: true, ..Config::default() }));
    }
}

/// Does so under each collector.
pub fn each_heap(memory: usize, test: impl Fn(&mut World)) {
    [Algorithm::Serial, G1].into_iter().for_each(|algorithm| each_width(algorithm, memory, &test));
}

impl World {
    pub fn new(memory: usize, config: Config) -> Self {
        const fn run(offset: u32, count: u32) -> ReferenceRun {
            ReferenceRun { offset, count }
        }
        let (pool, _turn) = Pool::exclusive(memory);
        let heap = Heap::new(host(pool), config).unwrap();
        let width = heap.barriers().reference_width();
        let reference = |strength| Shape::instance(Kind::Reference(strength, REFERENCE), 40, const { &[run(24, 1)] });
        let shapes = [
            Shape::instance(Kind::Instance, 8, &[]),
            Shape::instance(Kind::Instance, LEFT + 2 * width.bytes(), const { &[run(16, 2)] }),
            Shape::instance(Kind::Instance, 328, const { &[run(16, 1), run(32, 3), run(312, 2)] }),
            Shape::instance(Kind::ClassLoader(24), 32, const { &[run(16, 1)] }),
            Shape::instance(Kind::Mirror(MIRROR), 48, const { &[run(16, 1)] }),
            Shape::reference_array(width),
            Shape::primitive_array(0),
            Shape::primitive_array(3),
            reference(Strength::Soft),
            reference(Strength::Weak),
            reference(Strength::Final),
            reference(Strength::Phantom),
            Shape::flat_array(VALUE_SIZE as u32, const { &[run(0, 1), run(16, 1)] }),
        ];
        static METADATA_PAGE: Once = Once::new();
        METADATA_PAGE.call_once(|| map(Region::new(METADATA.start, PAGE_SIZE)));
        let place = METADATA.start as *mut [Shape; 13];
        // SAFETY: the page is mapped, and it is this test's turn.
        let shapes = unsafe {
            place.write(shapes);
            &*place
        };
        let roots = RootSet { strong: vec![None; 32], weak: Vec::new() };
        let buffer = AllocationBuffer::EMPTY;
        Self { barriers: heap.barriers(), heap, pool, roots, collections: Vec::new(), buffer, shapes, _turn }
    }

    pub fn collect(&mut self, request: Request) -> Report {
        self.collect_for(request, 0)
    }

    fn collect_for(&mut self, request: Request, wanted: usize) -> Report {
        self.heap.retire(&mut self.buffer);
        let report = self.heap.collect(request, wanted, &mut self.roots);
        self.collections.push(report.kind);
        report
    }

    pub fn count(&self, kind: CollectionKind) -> usize {
        self.collections.iter().filter(|&&other| other == kind).count()
    }

    /// Does a step of the background work, and tells whether there may be more.
    pub fn work(&mut self) -> bool {
        let progress = self.heap.work::<RootSet>();
        if progress == Progress::NeedsPause {
            self.collections.extend(self.heap.pause(&mut self.roots).map(|report| report.kind));
        }
        progress != Progress::Done
    }

    /// Collects, and does all the background work that follows.
    pub fn collect_and_finish(&mut self, request: Request) {
        self.collect(request);
        while self.work() {}
    }

    /// `None` stands for `OutOfMemoryError`.
    pub fn allocate(&mut self, size: usize) -> Option<usize> {
        while self.heap.needs_help() && self.work() {}
        let address = self.heap.allocate(&mut self.buffer, size).or_else(|| {
            while !self.collect_for(Request::Young, size).exhausted {
                let retried = self.heap.allocate(&mut self.buffer, size);
                if retried.is_some() {
                    return retried;
                }
                assert_ne!(self.pool.failure_period.load(std::sync::atomic::Ordering::Relaxed), 0, "no room was made");
            }
            None
        })?;
        // SAFETY: the memory was just allocated.
        let bytes = unsafe { std::slice::from_raw_parts(address as *const u8, size) };
        assert!(bytes.chunks(PAGE_SIZE).all(|chunk| *chunk == [0; PAGE_SIZE][..chunk.len()]), "stale memory");
        Some(address)
    }

    pub fn try_new(&mut self, class: Class) -> Option<ObjectRef> {
        let (index, length) = match class {
            Class::Empty => (0, 0),
            Class::Pair => (1, 0),
            Class::Scattered => (2, 0),
            Class::Loader => (3, 0),
            Class::Mirror(statics) => (4, statics),
            Class::Objects(length) => (5, length),
            Class::Bytes(length) => (6, length),
            Class::Longs(length) => (7, length),
            Class::Reference(strength) => (8 + strength as usize, 0),
            Class::Values(length) => (12, length),
        };
        let shape = &self.shapes[index];
        if shape.is_array() {
            let address = self.allocate(shape.array_size(length))?;
            // SAFETY: the memory is fresh and has the array's size.
            return Some(unsafe { ObjectRef::initialize_array(address, shape, length) });
        }
        let size = shape.instance_size() + length * self.slot_size();
        // SAFETY: the memory is fresh and has the instance's size.
        let object = unsafe { ObjectRef::initialize(self.allocate(size.next_multiple_of(8))?, shape) };
        if let Class::Mirror(statics) = class {
            set_int(object, MIRROR.size as usize, size as u32);
            set_int(object, MIRROR.static_reference_count as usize, statics as u32);
        }
        Some(object)
    }

    pub fn new_object(&mut self, class: Class) -> ObjectRef {
        self.try_new(class).expect("out of memory")
    }

    /// Allocates an object in a root.
    pub fn hold(&mut self, root: usize, class: Class) -> ObjectRef {
        let object = self.new_object(class);
        self.roots.strong[root] = Some(object);
        object
    }

    pub fn root(&self, index: usize) -> ObjectRef {
        self.roots.strong[index].expect("the root is null")
    }

    /// Puts a new object before the list in a root. It is linked through `LEFT`, or through an array's first element.
    pub fn push(&mut self, root: usize, class: Class) -> Option<ObjectRef> {
        let node = self.try_new(class)?;
        let link = if node.shape().is_array() { self.element(0) } else { LEFT };
        self.set(node, link, self.roots.strong[root]);
        self.roots.strong[root] = Some(node);
        Some(node)
    }

    pub fn slot_size(&self) -> usize {
        self.barriers.reference_width().bytes()
    }

    pub fn element(&self, index: usize) -> usize {
        self.barriers.element_offset(index)
    }

    pub fn get(&self, object: ObjectRef, offset: usize) -> Option<ObjectRef> {
        assert!(offset < object.size());
        // SAFETY: tests name reference slots only.
        unsafe { self.barriers.read_reference(Decorators::PLAIN, object, offset) }
    }

    pub fn set(&self, object: ObjectRef, offset: usize, value: Option<ObjectRef>) {
        self.set_with(Decorators::PLAIN, object, offset, value);
    }

    pub fn set_with(&self, decorators: Decorators, object: ObjectRef, offset: usize, value: Option<ObjectRef>) {
        assert!(offset < object.size());
        // SAFETY: tests name reference slots only.
        unsafe { self.barriers.write_reference(decorators, object, offset, value) }
    }
}

pub fn int(object: ObjectRef, offset: usize) -> u32 {
    assert!(offset < object.size());
    // SAFETY: the offset lies within the object.
    unsafe { ((object.address() + offset) as *const u32).read() }
}

pub fn set_int(object: ObjectRef, offset: usize, value: u32) {
    // SAFETY: tests name primitive fields only.
    unsafe { ((object.address() + offset) as *mut u32).write(value) }
}
