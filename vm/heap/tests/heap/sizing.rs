//! Growing, shrinking and running out.

use ibrik_heap::CollectionKind::{Full, Young};
use ibrik_heap::{Config, Heap, Request};

use crate::cpus::host;
use crate::pool::Pool;
use crate::world::{Class, MIB, World};

/// Allocates live arrays until the heap is exhausted, and gives their total size.
fn fill(world: &mut World, length: usize) -> usize {
    std::iter::from_fn(|| world.push(0, Class::Objects(length)).map(|array| array.size())).sum()
}

#[test]
fn heap_and_other_users_can_each_have_nearly_the_whole_pool() {
    for (memory, length) in [(12 * MIB, 100), (32 * MIB, 100), (32 * MIB, 100_000), (160 * MIB, 1000)] {
        let world = &mut World::new(memory, Config::default());
        for _ in 0..2 {
            let (live, full_collections) = (fill(world, length), world.count(Full));
            assert!(live > memory * 93 / 100 - 3 * MIB / 2, "{live} of {memory} bytes in arrays of {length}");
            assert!(live <= world.heap.used() && world.heap.committed() <= world.heap.max_size());
            assert!(full_collections <= 12, "{full_collections} full collections");

            world.roots.strong[0] = None;
            world.collect(Request::FullShrinking);
            world.collections.clear();
            let rest = memory - world.pool.used();
            assert!(rest >= live - 4 * MIB, "the heap keeps {} bytes", world.pool.used());
            world.pool.take(rest).unwrap();
            (0..10_000).for_each(|_| _ = world.new_object(Class::Bytes(1000)));
            world.pool.give_back(rest);
        }
    }
}

#[test]
fn the_program_can_allocate_after_exhaustion() {
    let world = &mut World::new(32 * MIB, Config::default());
    fill(world, 10);
    assert!((0..100).all(|_| world.push(1, Class::Objects(100)).is_some()));
}

#[test]
fn a_nearly_full_heap_fails_rather_than_thrashes() {
    let world = &mut World::new(96 * MIB, Config::default());
    fill(world, 1000);
    (0..100).for_each(|_| world.roots.strong[0] = world.get(world.root(0), world.element(0)));
    world.collections.clear();
    // Each list lives long enough to be promoted, and then dies.
    let failed = (0..100_000).any(|step| {
        if step % 60 == 0 {
            world.roots.strong[1] = None;
        }
        world.push(1, Class::Objects(1000)).is_none()
    });
    assert!(failed && world.count(Full) <= 4, "{} full collections", world.count(Full));
}

#[test]
fn one_array_can_take_nearly_everything_and_no_more() {
    let world = &mut World::new(64 * MIB, Config::default());
    (0..10_000).for_each(|_| _ = world.new_object(Class::Bytes(1000)));
    for size in [64 * MIB, 16 << 30, usize::MAX - 7] {
        assert_eq!(world.allocate(size), None);
    }
    for _ in 0..3 {
        world.new_object(Class::Bytes(world.heap.max_size() - MIB));
    }
}

#[test]
fn the_maximum_is_kept() {
    let world = &mut World::new(256 * MIB, Config { max_size: Some(16 * MIB), ..Config::default() });
    assert_eq!(world.heap.max_size(), 16 * MIB);
    assert!((15 * MIB..16 * MIB).contains(&fill(world, 100)));
    assert!(world.pool.used() < 17 * MIB);
}

#[test]
fn short_lived_garbage_keeps_the_heap_small() {
    let world = &mut World::new(1024 * MIB, Config::default());
    assert!(world.pool.used() < MIB);
    (0..100_000).for_each(|_| _ = world.new_object(Class::Bytes(2000)));
    assert!(world.pool.used() < 12 * MIB, "{} bytes", world.pool.used());
    assert_eq!(world.count(Full), 0);
}

#[test]
fn survival_grows_the_heap_and_a_full_collection_shrinks_it() {
    let world = &mut World::new(512 * MIB, Config::default());
    for step in 0..100_000 {
        world.roots.strong[step / 100 % 32].take_if(|_| step % 100 == 0);
        world.push(step / 100 % 32, Class::Objects(500));
    }
    assert!(world.count(Young) < 10, "{} young collections", world.count(Young));
    world.roots.strong.fill(None);
    let report = world.collect(Request::Full);
    assert!(report.after == 0 && report.committed <= 8 * MIB, "{report:?}");
}

#[test]
fn single_objects_can_be_allocated_without_a_buffer() {
    let (pool, _turn) = Pool::exclusive(32 * MIB);
    let heap = Heap::new(host(pool), Config::default()).unwrap();
    let first = heap.allocate_unbuffered(24).unwrap();
    assert_eq!((heap.allocate_unbuffered(16), heap.used()), (Some(first + 24), 40));
}

#[test]
fn too_little_memory_is_an_error() {
    let (pool, _turn) = Pool::exclusive(MIB);
    assert!(Heap::new(host(pool), Config::default()).is_err());
    assert_eq!(pool.used(), 0);
}
