//! What the barriers of G1 leave in the logs and the card table. The flag and the table are global, so it is one test.

extern crate std;

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;
use std::sync::Mutex;

use ibrik_platform::address_space::{HEAP, METADATA};
use ibrik_platform::{PAGE_SIZE, Region};

use super::card_table::{CARD_BASE, CARD_SHIFT, DIRTY};
use super::g1::{REGION_SHIFT, Sink, flush_logs, set_marking};
use super::{BarrierSet, Decorators, Immediate, log};
use crate::{Kind, ObjectRef, ReferenceFields, ReferenceRun, ReferenceWidth, Shape, Strength};

const REGION: usize = 1 << REGION_SHIFT;
const OBJECTS: Region = Region::new(HEAP.start, 2 * REGION);
const CARDS: Region = Region::new(CARD_BASE + (OBJECTS.start >> CARD_SHIFT), OBJECTS.size() >> CARD_SHIFT);
const CLEAN: u8 = 0xff;
const REFERENT: usize = 16;
const PLAIN: Decorators = Decorators::PLAIN;

static CPU: AtomicUsize = AtomicUsize::new(0);
static RECEIVED: Received = Received(Mutex::new(Vec::new()));

struct Received(Mutex<Vec<Vec<ObjectRef>>>);

impl Sink for Received {
    fn overwritten(&self, objects: &[ObjectRef]) {
        self.0.lock().unwrap().push(objects.to_vec());
    }
}

/// Gives what has been logged since the last call, by address.
fn logged() -> Vec<ObjectRef> {
    flush_logs();
    let mut objects = core::mem::take(&mut *RECEIVED.0.lock().unwrap()).concat();
    objects.sort();
    objects
}

/// Gives the cards that are dirty, and makes all of them `state`.
fn take_cards(state: u8) -> Vec<usize> {
    // SAFETY: the table is mapped.
    let cards = unsafe { core::slice::from_raw_parts_mut(CARDS.start as *mut u8, CARDS.size()) };
    let dirty = (0..cards.len()).filter(|&card| cards[card] == DIRTY).collect();
    cards.fill(state);
    dirty
}

/// An array, a flat array and a reference in one region, and two objects in the next.
struct Scene {
    barriers: BarrierSet,
    array: ObjectRef,
    values: ObjectRef,
    reference: ObjectRef,
    far: [ObjectRef; 2],
}

impl Scene {
    fn new(width: ReferenceWidth) -> Self {
        for region in [OBJECTS, CARDS, Region::new(METADATA.start, PAGE_SIZE)] {
            let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
            // SAFETY: these addresses are reserved for the heap, and only an earlier scene lay there.
            let address =
                unsafe { libc::mmap(region.start as _, region.size(), access, flags | libc::MAP_FIXED, -1, 0) };
            assert_eq!(address as usize, region.start);
        }
        log::install_for(2, Box::new(|| CPU.load(Relaxed)), &RECEIVED);
        take_cards(CLEAN);
        let fields = ReferenceFields { referent: REFERENT as u32, discovered: 24, next: 8 };
        let shapes = METADATA.start as *mut [Shape; 4];
        // SAFETY: all of it is mapped and zeroed, and the objects lie far apart.
        unsafe {
            shapes.write([
                Shape::reference_array(width),
                Shape::flat_array(16, &[ReferenceRun { offset: 8, count: 1 }]),
                Shape::instance(Kind::Reference(Strength::Weak, fields), 32, &[ReferenceRun { offset: 8, count: 1 }]),
                Shape::instance(Kind::Instance, 8, &[]),
            ]);
            let [array, values, reference, empty] = &*shapes;
            Self {
                barriers: BarrierSet::g1(width),
                array: ObjectRef::initialize_array(OBJECTS.start, array, 1000),
                values: ObjectRef::initialize_array(OBJECTS.start + (100 << CARD_SHIFT), values, 4),
                reference: ObjectRef::initialize(OBJECTS.start + (200 << CARD_SHIFT), reference),
                far: [0, 8].map(|offset| ObjectRef::initialize(OBJECTS.start + REGION + offset, empty)),
            }
        }
    }

    fn set(&self, decorators: Decorators, object: ObjectRef, offset: usize, value: Option<ObjectRef>) {
        // SAFETY: the tests name only reference slots.
        unsafe { self.barriers.write_reference(decorators, object, offset, value) }
    }

    fn get(&self, decorators: Decorators, object: ObjectRef, offset: usize) -> Option<ObjectRef> {
        // SAFETY: as above.
        unsafe { self.barriers.read_reference(decorators, object, offset) }
    }

    fn only_a_store_across_regions_dirties_a_clean_card(&self) {
        let (offset, far) = (self.barriers.element_offset(900), Some(self.far[0]));
        self.set(PLAIN, self.array, offset, Some(self.reference));
        self.set(PLAIN, self.array, offset, None);
        assert_eq!(take_cards(CLEAN), []);
        self.set(PLAIN, self.array, offset, far);
        assert_eq!(take_cards(2), [offset >> CARD_SHIFT]);
        self.set(PLAIN, self.array, offset, far);
        assert_eq!((take_cards(CLEAN), logged()), (Vec::new(), Vec::new()));
    }

    fn stores_and_updates_log_what_they_replace(&self) {
        let (offset, [first, second]) = (self.barriers.element_offset(0), self.far);
        set_marking(true);
        self.set(PLAIN, self.array, offset, Some(first));
        assert_eq!(logged(), []);
        self.set(PLAIN, self.array, offset, Some(second));
        assert_eq!((logged(), take_cards(CLEAN)), ([first].into(), [0].into()));

        // SAFETY: every access is to that element.
        let machine = &mut unsafe { Immediate::new() };
        let [base, old, new] = [self.array, second, first].map(|object| object.address() as u64);
        assert_eq!(self.barriers.compare_exchange_reference(machine, PLAIN, base, offset as u64, old, new), old);
        assert_eq!((logged(), take_cards(CLEAN)), ([second].into(), [0].into()));
        assert_eq!(self.barriers.exchange_reference(machine, PLAIN, base, offset as u64, old), new);
        assert_eq!((logged(), take_cards(CLEAN)), ([first].into(), [0].into()));
    }

    fn only_a_referent_that_is_used_is_kept_alive(&self) {
        let (weak, [referent, next]) = (Decorators::ON_WEAK, self.far);
        self.set(PLAIN, self.reference, REFERENT, Some(referent));
        self.set(PLAIN, self.reference, 8, Some(next));
        self.set(PLAIN, self.array, REFERENT, Some(next));
        set_marking(true);
        for decorators in [weak, Decorators::ON_PHANTOM, Decorators::ON_UNKNOWN] {
            assert_eq!(self.get(decorators, self.reference, REFERENT), Some(referent));
            assert_eq!(logged(), [referent]);
        }
        self.barriers.keep_alive(next);
        assert_eq!(logged(), [next]);
        self.get(Decorators::ON_UNKNOWN, self.reference, 8);
        self.get(Decorators::ON_UNKNOWN, self.array, REFERENT);
        self.get(weak | Decorators::NO_KEEP_ALIVE, self.reference, REFERENT);
        self.set(weak | Decorators::NO_KEEP_ALIVE, self.reference, REFERENT, None);
        self.get(weak, self.reference, REFERENT);
        assert_eq!(logged(), []);
    }

    fn copies_log_and_dirty_their_destination(&self) {
        let ([first, second], barriers) = (self.far, self.barriers);
        // The element 0 of the array, and of the flat one the reference of the elements 0 and 1.
        self.set(PLAIN, self.array, barriers.element_offset(0), Some(first));
        self.set(PLAIN, self.values, 24, Some(first));
        self.set(PLAIN, self.values, 40, Some(second));
        take_cards(2);
        set_marking(true);
        // SAFETY: all ranges lie within their arrays.
        unsafe {
            barriers.copy_elements(Decorators::FRESH_OBJECT, (self.array, 0), (self.array, 150), 1);
            assert_eq!((logged(), take_cards(2)), (Vec::new(), Vec::new()));
            barriers.copy_elements(PLAIN, (self.array, 500), (self.array, 0), 151);
            let last = barriers.element_offset(150) >> CARD_SHIFT;
            assert_eq!((logged(), take_cards(CLEAN)), ([first; 2].into(), (0..=last).collect()));

            barriers.copy_elements(PLAIN, (self.values, 0), (self.values, 1), 2);
            assert_eq!((logged(), take_cards(CLEAN)), ([second].into(), [100].into()));
            barriers.copy_value(PLAIN, (self.values, 48), (self.values, 16), [(8, None)].into_iter());
            assert_eq!((logged(), take_cards(CLEAN)), ([first].into(), [100].into()));
        }
        let references = [24, 40, 56, 72].map(|offset| self.get(PLAIN, self.values, offset));
        assert_eq!(references, [Some(second), Some(first), Some(second), None]);
    }

    fn each_cpu_hands_its_log_over_when_that_is_full(&self) {
        set_marking(true);
        for _ in 0..log::CAPACITY + 1 {
            for cpu in [1, 0] {
                CPU.store(cpu, Relaxed);
                self.barriers.keep_alive(self.far[cpu]);
            }
        }
        let full = core::mem::take(&mut *RECEIVED.0.lock().unwrap());
        assert_eq!(full, [1, 0].map(|cpu| [self.far[cpu]; log::CAPACITY]));
        assert_eq!(logged(), self.far);
    }
}

#[test]
fn the_barriers_of_g1_record_what_the_collector_needs() {
    for width in [ReferenceWidth::Compressed, ReferenceWidth::Full] {
        Scene::new(width).only_a_store_across_regions_dirties_a_clean_card();
        Scene::new(width).stores_and_updates_log_what_they_replace();
        Scene::new(width).only_a_referent_that_is_used_is_kept_alive();
        Scene::new(width).copies_log_and_dirty_their_destination();
        Scene::new(width).each_cpu_hands_its_log_over_when_that_is_full();
    }
}
