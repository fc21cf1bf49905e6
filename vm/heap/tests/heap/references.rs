//! What `java.lang.ref` promises, in young, concurrent and full collections.

use ibrik_heap::Strength::{Final, Phantom, Soft, Weak};
use ibrik_heap::{ObjectRef, Request, Strength};

use crate::world::{Class, LEFT, MIB, REFERENCE, TAG, World, each_heap, int, set_int};

const REFERENT: usize = REFERENCE.referent as usize;
const DISCOVERED: usize = REFERENCE.discovered as usize;
const NEXT: usize = REFERENCE.next as usize;

fn each_collection(test: impl Fn(&mut World, Request)) {
    for request in [Request::Young, Request::Marking, Request::Full] {
        each_heap(32 * MIB, |world| test(world, request));
    }
}

/// Puts a reference in a root, tagged with the root's index.
fn refer(world: &mut World, root: usize, strength: Strength, target_root: usize) {
    let reference = world.hold(root, Class::Reference(strength));
    set_int(reference, TAG, root as u32);
    world.set(reference, REFERENT, Some(world.root(target_root)));
}

fn referent(world: &World, root: usize) -> Option<ObjectRef> {
    world.get(world.root(root), REFERENT)
}

/// Unlinks the pending list as the reference handler does, and gives its tags in order.
fn notified(world: &World) -> Vec<u32> {
    let mut tags = Vec::new();
    let mut cursor = world.heap.take_pending();
    while let Some(reference) = cursor {
        tags.push(int(reference, TAG));
        cursor = world.get(reference, DISCOVERED);
        world.set(reference, DISCOVERED, None);
    }
    assert!(!world.heap.has_pending());
    tags.sort();
    tags
}

#[test]
fn references_follow_a_live_referent() {
    each_collection(|world, request| {
        // The referent is reached after the references, so that they are discovered.
        world.hold(9, Class::Pair);
        for (root, strength) in [Soft, Weak, Final, Phantom].into_iter().enumerate() {
            refer(world, root, strength, 9);
        }
        (0..50).for_each(|_| _ = world.push(9, Class::Pair));
        for _ in 0..9 {
            world.collect_and_finish(request);
            let target = std::iter::successors(Some(world.root(9)), |&node| world.get(node, LEFT)).last();
            assert!((0..4).all(|root| referent(world, root) == target));
            assert!((0..4).all(|root| world.get(world.root(root), DISCOVERED).is_none()));
            assert!(!world.heap.has_pending());
        }
    });
}

#[test]
fn references_are_notified_in_order_of_strength() {
    each_collection(|world, request| {
        set_int(world.hold(9, Class::Pair), TAG, 99);
        world.roots.weak.push(Some(world.root(9)));
        refer(world, 1, Weak, 9);
        refer(world, 2, Final, 9);
        refer(world, 3, Phantom, 9);
        world.roots.strong[9] = None;

        world.collect_and_finish(request);
        assert_eq!(notified(world), [1, 2]);
        assert_eq!(referent(world, 1), None);
        assert_eq!(int(referent(world, 2).unwrap(), TAG), 99);
        assert_eq!(world.get(world.root(2), NEXT), Some(world.root(2)));
        assert_eq!((referent(world, 3), world.roots.weak[0]), (referent(world, 2), referent(world, 2)));

        // An inactive final reference is an ordinary object, until the finalizer thread clears it.
        world.collect_and_finish(request);
        assert_eq!(notified(world), []);
        world.set(world.root(2), REFERENT, None);
        world.collect_and_finish(request);
        assert_eq!(notified(world), [3]);
        assert_eq!((referent(world, 3), world.roots.weak[0]), (None, None));
    });
}

#[test]
fn finalizable_objects_that_reach_each_other_are_all_notified() {
    each_collection(|world, request| {
        for root in 1..4 {
            world.push(9, Class::Pair);
            refer(world, root, Final, 9);
        }
        world.roots.strong[9] = None;
        world.collect_and_finish(request);
        assert_eq!(notified(world), [1, 2, 3]);
        assert_eq!(world.get(referent(world, 3).unwrap(), LEFT), referent(world, 2));
    });
}

#[test]
fn the_pending_list_is_a_root_and_unreachable_references_stay_off_it() {
    each_collection(|world, request| {
        for root in 0..12 {
            world.hold(20, Class::Pair);
            refer(world, root, Weak, 20);
            refer(world, 21, Weak, 20);
            world.roots.strong[20..].fill(None);
            world.collect_and_finish(request);
            world.roots.strong[root] = None;
        }
        world.collect(Request::Full);
        assert!(world.heap.has_pending());
        assert_eq!(notified(world), Vec::from_iter(0..12));
    });
}

#[test]
fn soft_references_last_until_they_are_asked_for() {
    each_collection(|world, request| {
        world.hold(9, Class::Pair);
        refer(world, 1, Soft, 9);
        refer(world, 2, Weak, 9);
        world.roots.strong[9] = None;
        world.collect_and_finish(request);
        assert!(referent(world, 1).is_some() && referent(world, 2) == referent(world, 1));
        world.collect(Request::FullClearingSoftReferences);
        assert_eq!((referent(world, 1), referent(world, 2)), (None, None));
        assert_eq!(notified(world), [1, 2]);
    });
}

#[test]
fn soft_references_go_before_memory_runs_out() {
    each_heap(16 * MIB, |world| {
        world.hold(0, Class::Objects(1000));
        for index in 0..1000 {
            world.hold(9, Class::Bytes(100_000));
            refer(world, 1, Soft, 9);
            world.set(world.root(0), world.element(index), Some(world.root(1)));
        }
        assert!(notified(world).len() > 800);
    });
}
