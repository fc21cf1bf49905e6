//! What only G1 does: marking beside the program, mixed and failed evacuations, large objects and refinement.

use std::time::Duration;

use ibrik_heap::CollectionKind::{ConcurrentStart, FailedEvacuation, Full, Mixed, Remark};
use ibrik_heap::{Algorithm, Barrier, Config, Decorators, Request, Strength};

use crate::model::mutate;
use crate::world::{Class, G1, LEFT, MIB, REFERENCE, TAG, World, each_width, int, set_int};

fn mutate_during_marking(omitted: Option<Barrier>) {
    each_width(G1, 256 * MIB, |world| {
        world.barriers = omitted.map_or(world.barriers, |barrier| world.barriers.without(barrier));
        mutate(world, 7, 80_000, 24);
        assert!(world.count(Remark) >= 5 && world.count(Mixed) >= 1, "{:?}", world.collections);
    });
}

#[test]
fn mutation_during_marking_matches_the_model() {
    mutate_during_marking(None);
}

#[test]
#[should_panic(expected = "holds no")]
fn mutation_during_marking_fails_without_the_pre_barrier() {
    mutate_during_marking(Some(Barrier::Pre));
}

#[test]
#[should_panic(expected = "holds")]
fn mutation_during_marking_fails_without_the_post_barrier() {
    mutate_during_marking(Some(Barrier::Post));
}

/// Replaces random elements of a table, and checks those that are left.
fn churn(world: &mut World, length: usize, turns: u32) {
    let (mut random, mut tags) = (fastrand::Rng::with_seed(5), vec![None; length]);
    world.hold(0, Class::Objects(length));
    for tag in 0..turns {
        world.hold(1, Class::Bytes(random.usize(..2000)));
        let (entry, index) = (world.new_object(Class::Pair), random.usize(..length));
        set_int(entry, TAG, tag);
        world.set(entry, LEFT, Some(world.root(1)));
        world.set(world.root(0), world.element(index), Some(entry));
        tags[index] = Some(tag);
    }
    assert!((0..length).map(|index| world.get(world.root(0), world.element(index)).map(|it| int(it, TAG))).eq(tags));
}

/// No background thread runs here, so the allocating one must do all its work in time.
#[test]
fn old_garbage_goes_without_a_full_collection() {
    each_width(G1, 64 * MIB, |world| {
        churn(world, 20_000, 200_000);
        assert!(world.count(Mixed) >= 3 && world.count(Full) == 0, "{:?}", world.collections);
    });
}

#[test]
fn objects_stay_when_there_is_no_room_to_copy_them() {
    for compressed in [true, false] {
        let config =
            Config { algorithm: G1, compressed, initial_size: 48 * MIB, verify_after_gc: true, max_size: None };
        let world = &mut World::new(64 * MIB, config);
        world.hold(0, Class::Objects(10_000));
        for index in 0..10_000 {
            world.roots.strong[1] = None;
            (0..3).for_each(|_| set_int(world.push(1, Class::Pair).unwrap(), TAG, index as u32));
            world.set(world.root(0), world.element(index), Some(world.root(1)));
            world.new_object(Class::Bytes(150));
        }
        // Regions of nothing but garbage give the heap room to go on.
        (0..25).for_each(|_| _ = world.new_object(Class::Bytes(MIB / 5)));
        world.pool.take(64 * MIB - world.pool.used()).unwrap();
        assert_eq!(world.collect(Request::Young).kind, FailedEvacuation);
        world.collect(Request::Young);
        for index in 0..10_000 {
            let list = std::iter::successors(world.get(world.root(0), world.element(index)), |&it| world.get(it, LEFT));
            assert!(list.map(|node| int(node, TAG)).eq([index as u32; 3]));
        }
    }
}

#[test]
fn large_objects_never_move_and_die_young_or_old() {
    each_width(G1, 64 * MIB, |world| {
        let kept = [Class::Bytes(3 * MIB), Class::Objects(MIB / 2)].map(|class| {
            let array = world.new_object(class);
            world.roots.strong.push(Some(array));
            Some(array)
        });
        (0..100).for_each(|_| _ = world.new_object(Class::Bytes(5 * MIB)));
        assert_eq!(world.roots.strong[32..], kept);
        world.roots.strong.fill(None);
        while world.work() {}
        world.collect_and_finish(Request::Marking);
        assert_eq!((world.heap.used(), world.count(Full)), (0, 0));
    });
}

#[test]
fn a_referent_that_is_read_during_marking_stays() {
    each_width(G1, 32 * MIB, |world| {
        let referent = REFERENCE.referent as usize;
        for root in 0..3 {
            world.hold(9, Class::Pair);
            let reference = world.hold(root, Class::Reference(Strength::Soft));
            world.set(reference, referent, Some(world.root(9)));
            let weak = world.hold(root + 3, Class::Reference(Strength::Weak));
            world.set(weak, referent, Some(world.root(9)));
        }
        world.roots.strong[9] = None;
        world.collect(Request::Full);
        world.roots.strong[..3].fill(None);
        assert_eq!(world.collect(Request::Marking).kind, ConcurrentStart);
        world.work();

        // SAFETY: that is the referent's slot.
        let read = unsafe { world.barriers.read_reference(Decorators::ON_WEAK, world.root(3), referent) };
        let holder = world.hold(10, Class::Pair);
        world.set(holder, LEFT, read);
        world.set_with(Decorators::ON_WEAK | Decorators::NO_KEEP_ALIVE, world.root(4), referent, None);
        while world.work() {}
        assert_eq!([3, 4, 5].map(|root| world.get(world.root(root), referent)), [read, None, None]);
        assert_eq!(world.heap.take_pending(), Some(world.root(5)), "only the third is notified");
        assert_eq!(world.get(world.root(5), REFERENCE.discovered as usize), None);
    });
}

/// With a goal that no pause meets, every dirty card is worth refining.
#[test]
fn refinement_loses_no_store() {
    each_width(Algorithm::G1 { pause_goal: Duration::from_micros(1) }, 64 * MIB, |world| {
        const LENGTH: usize = 200_000;
        let (mut random, mut tags) = (fastrand::Rng::with_seed(9), Vec::from_iter(0..LENGTH as u32));
        world.hold(0, Class::Objects(LENGTH));
        for index in 0..LENGTH {
            let entry = world.new_object(Class::Pair);
            set_int(entry, TAG, index as u32);
            world.set(world.root(0), world.element(index), Some(entry));
        }
        world.collect(Request::Full);
        let mut steps = 0;
        for tag in 0..3000 {
            let entry = world.new_object(Class::Bytes(12_000));
            set_int(entry, 12, tag);
            let table = world.root(0);
            for _ in 0..10 {
                let [first, second] = [(); 2].map(|()| random.usize(..LENGTH));
                let values = [first, second].map(|index| world.get(table, world.element(index)));
                world.set(table, world.element(first), values[1]);
                world.set(table, world.element(second), values[0]);
                tags.swap(first, second);
            }
            let (entry, index) = (world.new_object(Class::Pair), random.usize(..LENGTH));
            set_int(entry, TAG, tag);
            world.set(world.root(0), world.element(index), Some(entry));
            tags[index] = tag;
            steps += (0..3).filter(|_| world.work()).count();
        }
        assert!(steps > 100 && world.count(ConcurrentStart) == 0, "{steps} steps");
        assert!((0..LENGTH).map(|index| int(world.get(world.root(0), world.element(index)).unwrap(), TAG)).eq(tags));
    });
}

#[test]
fn the_heap_fills_up_reports_it_and_shrinks_again() {
    for length in [100, 65_536, 100_000, 131_072, 262_144] {
        let world = &mut World::new(64 * MIB, Config { algorithm: G1, ..Config::default() });
        for _ in 0..2 {
            let arrays = std::iter::from_fn(|| world.push(0, Class::Objects(length)).map(|array| array.size()));
            let live: usize = arrays.sum();
            assert!(live > 50 * MIB && world.heap.committed() <= world.heap.max_size(), "{live} bytes");
            assert!((0..100).all(|_| world.push(1, Class::Objects(100)).is_some()));
            world.roots.strong.fill(None);
            world.collect(Request::FullShrinking);
            assert!(world.pool.used() < 4 * MIB, "the heap keeps {} bytes", world.pool.used());
        }
        assert_eq!(world.allocate(64 * MIB), None);
        world.new_object(Class::Bytes(world.heap.max_size() - 4 * MIB));
    }
}
