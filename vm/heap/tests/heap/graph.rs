//! Random mutation of an object graph, and graphs of awkward shapes.

use std::sync::atomic::Ordering::Relaxed;

use ibrik_heap::{Algorithm, Config, Decorators, Request};

use crate::model::mutate;
use crate::world::{Class, G1, LEFT, MIB, TAG, World, each_heap, each_width, int, set_int};

#[test]
fn random_mutation_matches_the_model() {
    each_width(Algorithm::Serial, 4 * MIB, |world| mutate(world, 1, 20_000, 0));
    for (seed, memory) in [(2, 8 * MIB), (3, 256 * MIB)] {
        each_heap(memory, |world| mutate(world, seed, 20_000, 0));
    }
}

#[test]
fn commits_may_fail_at_any_time() {
    for period in [11, 29] {
        each_heap(16 * MIB, |world| {
            world.pool.failure_period.store(period, Relaxed);
            mutate(world, period as u64, 30_000, 0);
        });
    }
}

#[test]
fn a_list_of_a_million_nodes_survives() {
    for algorithm in [Algorithm::Serial, G1] {
        let world = &mut World::new(64 * MIB, Config { algorithm, ..Config::default() });
        for tag in 0..1_000_000 {
            set_int(world.push(0, Class::Pair).unwrap(), TAG, tag);
        }
        world.collect(Request::Full);
        let tags = std::iter::successors(Some(world.root(0)), |&node| world.get(node, LEFT)).map(|node| int(node, TAG));
        assert!(tags.eq((0..1_000_000).rev()));
    }
}

/// Each node leaves its other children on the mark stack, which holds far fewer than there are.
#[test]
fn the_mark_stack_may_overflow() {
    const NODES: usize = 3000;
    const WIDTH: usize = 40;
    each_heap(32 * MIB, |world| {
        for _ in 0..NODES {
            world.push(0, Class::Objects(WIDTH));
            for index in 1..WIDTH {
                world.hold(1, if index % 2 == 0 { Class::Empty } else { Class::Bytes(index) });
                let child = world.new_object(Class::Loader);
                world.set(child, LEFT, Some(world.root(1)));
                world.set(world.root(0), world.element(index), Some(child));
            }
        }
        world.collect_and_finish(Request::Marking);
        let report = world.collect(Request::Full);
        assert_eq!(world.collect(Request::Full).after, report.after);
        let nodes = std::iter::successors(Some(world.root(0)), |&node| world.get(node, world.element(0)));
        let leaf = |node| world.get(world.get(node, world.element(WIDTH - 1)).unwrap(), LEFT).unwrap();
        assert_eq!(nodes.filter(|&node| leaf(node).array_length() == WIDTH - 1).count(), NODES);
    });
}

#[test]
fn a_fresh_large_array_needs_no_barriers() {
    each_heap(64 * MIB, |world| {
        set_int(world.hold(0, Class::Pair), TAG, 7);
        let array = world.hold(1, Class::Objects(MIB));
        for index in [0, MIB / 2, MIB - 1] {
            world.set_with(Decorators::FRESH_OBJECT, array, world.element(index), Some(world.root(0)));
        }
        world.collect(Request::Young);
        assert_eq!(world.root(1), array, "a young collection moved a large array");
        assert_eq!(world.get(array, world.element(MIB - 1)), Some(world.root(0)));
    });
}

#[test]
#[should_panic(expected = "holds no")]
fn the_verifier_finds_a_missing_barrier() {
    each_heap(32 * MIB, |world| {
        world.hold(0, Class::Pair);
        world.collect(Request::Full);
        let young = world.new_object(Class::Pair);
        world.set_with(Decorators::RAW, world.root(0), LEFT, Some(young));
        world.collect(Request::Young);
    });
}
