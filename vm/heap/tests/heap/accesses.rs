//! Accesses that act now.

use ibrik_heap::{BarrierSet, Decorators, Immediate, ReferenceWidth, Request, Scalar};

use crate::world::{Class, LEFT, MIB, each_heap};

#[test]
fn primitives_are_reached_by_absolute_address_and_keep_to_their_width() {
    let barriers = BarrierSet::card_table(ReferenceWidth::Compressed);
    for (scalar, mask) in [(Scalar::I8, 0xff), (Scalar::I16, 0xffff), (Scalar::I32, 0xffff_ffff), (Scalar::I64, !0)] {
        let mut word = 0u64;
        let address = (&raw mut word) as u64;
        // SAFETY: every access is to `word`.
        let machine = &mut unsafe { Immediate::new() };
        let volatile = Decorators::VOLATILE;
        barriers.store_primitive(machine, Decorators::PLAIN, scalar, 0, address, !0);
        assert_eq!(barriers.load_primitive(machine, volatile, Scalar::I64, 0, address), mask);
        assert_eq!(barriers.fetch_add_primitive(machine, volatile, scalar, 0, address, 3), mask);
        assert_eq!(barriers.compare_exchange_primitive(machine, volatile, scalar, 0, address, (1, 9)), 2);
        assert_eq!(barriers.compare_exchange_primitive(machine, volatile, scalar, 0, address, (2, 5)), 2);
        assert_eq!(barriers.exchange_primitive(machine, Decorators::ACQUIRE, scalar, 0, address, 6), 5);
        assert_eq!(barriers.load_primitive(machine, Decorators::MASK_BOOLEAN, Scalar::I8, 0, address), 1);
        barriers.store_primitive(machine, Decorators::MASK_BOOLEAN, Scalar::I8, 0, address, 6);
        assert_eq!(word, 0);
    }
}

#[test]
fn atomic_reference_updates_are_remembered() {
    each_heap(32 * MIB, |world| {
        world.hold(0, Class::Pair);
        world.collect(Request::Full);
        let (barriers, volatile) = (world.heap.barriers(), Decorators::VOLATILE);
        let (base, offset) = (world.root(0).address() as u64, LEFT as u64);
        // SAFETY: every access is to a reference field of the old pair.
        let machine = &mut unsafe { Immediate::new() };

        let young = world.hold(1, Class::Pair).address() as u64;
        assert_eq!(barriers.compare_exchange_reference(machine, volatile, base, offset, 0, young), 0);
        assert_eq!(barriers.compare_exchange_reference(machine, volatile, base, offset, 0, base), young);
        world.collect(Request::Young);
        assert_eq!(world.get(world.root(0), LEFT), Some(world.root(1)));

        world.collect(Request::Full);
        let young = world.hold(2, Class::Pair).address() as u64;
        assert_eq!(barriers.exchange_reference(machine, volatile, base, offset, young), world.root(1).address() as u64);
        world.collect(Request::Young);
        assert_eq!(world.get(world.root(0), LEFT), Some(world.root(2)));
    });
}

#[test]
fn a_checked_copy_stops_at_the_first_refusal() {
    each_heap(32 * MIB, |world| {
        world.hold(0, Class::Objects(6));
        world.collect(Request::Full);
        let source = world.hold(1, Class::Objects(4));
        for (index, class) in [(0, Class::Pair), (2, Class::Bytes(1)), (3, Class::Pair)] {
            let element = world.new_object(class);
            world.set(source, world.element(index), Some(element));
        }
        let barriers = world.heap.barriers();
        // SAFETY: both ranges lie within their arrays.
        let copied = unsafe {
            barriers.copy_references_checked(Decorators::PLAIN, (source, 0), (world.root(0), 1), 4, |element| {
                !element.shape().is_array()
            })
        };
        assert_eq!(copied, 2);
        world.collect(Request::Young);
        let elements: Vec<_> = (0..6).map(|index| world.get(world.root(0), world.element(index))).collect();
        assert_eq!(elements, [None, world.get(world.root(1), world.element(0)), None, None, None, None]);
    });
}
