//! Random mutation of an object graph, compared with a model.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use ibrik_heap::{CollectionKind, Decorators, ObjectRef, Request, Strength, mark};

use crate::world::{Class, LEFT, MIB, MIRROR, REFERENCE, TAG, VALUE_SIZE, World, int, set_int};

const TABLE_LENGTH: usize = 400;

/// An object of the model. Its index is its identity hash in the heap.
#[derive(Clone)]
struct Node {
    class: Class,
    slots: Vec<Option<usize>>,
}

struct Mutator<'a> {
    world: &'a mut World,
    random: Rng,
    nodes: Vec<Node>,
    roots: Vec<Option<usize>>,
    weak_roots: Vec<usize>,
    /// The first roots hold wide arrays for good, which keep the graph large.
    tables: usize,
}

fn identity(object: ObjectRef) -> usize {
    (object.mark_word().load(Relaxed) >> mark::HASH_SHIFT) as usize
}

/// Where an object has 32 bits of data, as near its end as can be.
fn data_offset(class: Class) -> Option<usize> {
    match class {
        Class::Empty | Class::Objects(_) => None,
        Class::Bytes(length) => (length >= 4).then(|| 12 + (length - 4) / 4 * 4),
        Class::Longs(length) => (length > 0).then(|| 12 + 8 * length),
        Class::Values(length) => (length > 0).then(|| VALUE_SIZE * length),
        _ => Some(TAG),
    }
}

fn slot_count(class: Class) -> usize {
    match class {
        Class::Empty | Class::Bytes(_) | Class::Longs(_) => 0,
        Class::Loader | Class::Reference(_) => 1,
        Class::Pair => 2,
        Class::Scattered => 6,
        Class::Mirror(statics) => 1 + statics,
        Class::Objects(length) => length,
        Class::Values(length) => 2 * length,
    }
}

impl Mutator<'_> {
    fn offset(&self, class: Class, slot: usize) -> usize {
        let size = self.world.slot_size();
        match (class, slot) {
            (Class::Objects(_), _) => self.world.element(slot),
            (Class::Values(_), _) => 16 + slot / 2 * VALUE_SIZE + slot % 2 * 16,
            (Class::Scattered, 1..=3) => 32 + (slot - 1) * size,
            (Class::Scattered, 4..) => 312 + (slot - 4) * size,
            (Class::Mirror(_), 1..) => MIRROR.static_references as usize + (slot - 1) * size,
            _ => LEFT + slot * size,
        }
    }

    fn random_class(&mut self) -> Class {
        let random = &mut self.random;
        match random.usize(..1000) {
            0 => Class::Objects(random.usize(..20_000)),
            1 => Class::Bytes(random.usize(..MIB)),
            2 => Class::Values(random.usize(..5_000)),
            3..50 => Class::Empty,
            50..100 => Class::Loader,
            100..150 => Class::Mirror(random.usize(..40)),
            150..200 => Class::Reference(Strength::Weak),
            200..400 => Class::Objects(random.usize(..24)),
            400..500 => Class::Bytes(random.usize(..2000)),
            500..550 => Class::Longs(random.usize(..40)),
            550..700 => Class::Scattered,
            700..780 => Class::Values(random.usize(..30)),
            _ => Class::Pair,
        }
    }

    /// Some reachable object, at the end of a random walk.
    fn pick(&mut self) -> Option<ObjectRef> {
        let mut object = self.world.roots.strong[self.random.usize(..self.roots.len())]?;
        for _ in 0..self.random.usize(..6) {
            let Some((_, offset)) = self.pick_slot(object) else { break };
            object = self.world.get(object, offset).unwrap_or(object);
        }
        Some(object)
    }

    fn pick_slot(&mut self, object: ObjectRef) -> Option<(usize, usize)> {
        let class = self.nodes[identity(object)].class;
        let slot = self.random.choice(0..slot_count(class)).filter(|_| !matches!(class, Class::Reference(_)))?;
        Some((slot, self.offset(class, slot)))
    }

    fn register(&mut self, object: ObjectRef, node: Node) {
        let id = self.nodes.len() as u32;
        assert_eq!(object.mark_word().swap(id << mark::HASH_SHIFT | id & mark::LOCK_MASK, Relaxed), 0);
        data_offset(node.class).inspect(|&offset| set_int(object, offset, !id));
        self.nodes.push(node);
    }

    fn link(&mut self, value: Option<ObjectRef>) {
        let holder = self.pick().filter(|_| self.random.usize(..200) != 0);
        if let Some(holder) = holder {
            let Some((slot, offset)) = self.pick_slot(holder) else { return };
            self.world.set(holder, offset, value);
            self.nodes[identity(holder)].slots[slot] = value.map(identity);
        } else {
            let root = self.random.usize(self.tables..self.roots.len());
            self.world.roots.strong[root] = value;
            self.roots[root] = value.map(identity);
        }
    }

    fn create(&mut self) {
        let class = self.random_class();
        let Some(object) = self.world.try_new(class) else { return };
        let mut slots = vec![None; slot_count(class)];
        for _ in 0..slots.len().min(3) {
            let (slot, value) = (self.random.usize(..slots.len()), self.pick());
            self.world.set_with(Decorators::FRESH_OBJECT, object, self.offset(class, slot), value);
            slots[slot] = value.map(identity);
        }
        self.register(object, Node { class, slots });
        if self.random.usize(..50) == 0 {
            self.world.roots.weak.push(Some(object));
            self.weak_roots.push(identity(object));
        }
        self.link(Some(object));
    }

    fn clone_root(&mut self) {
        let root = self.random.usize(..self.roots.len());
        let Some(node) = self.roots[root].map(|id| self.nodes[id].clone()) else { return };
        if !matches!(node.class, Class::Reference(_))
            && let Some(address) = self.world.allocate(self.world.root(root).size())
        {
            // SAFETY: the memory is fresh and has the source's size.
            let copy = unsafe { self.world.barriers.clone_object(self.world.root(root), address) };
            self.register(copy, node);
            self.link(Some(copy));
        }
    }

    fn copy_elements(&mut self) {
        let (Some(source), Some(other)) = (self.pick(), self.pick()) else { return };
        let is_array = |object| matches!(self.nodes[identity(object)].class, Class::Objects(_));
        let destination = if is_array(other) { other } else { source };
        if is_array(source) {
            let length = self.random.usize(..=source.array_length().min(destination.array_length()));
            let [from, to] = [source, destination].map(|array| self.random.usize(..=array.array_length() - length));
            // SAFETY: both ranges lie within their arrays.
            unsafe { self.world.barriers.copy_elements(Decorators::PLAIN, (source, from), (destination, to), length) };
            let elements = self.nodes[identity(source)].slots[from..from + length].to_vec();
            self.nodes[identity(destination)].slots[to..to + length].copy_from_slice(&elements);
        }
    }

    /// Collects, then walks heap and model together. A full collection leaves nothing but the strongly reachable.
    fn collect_and_check(&mut self, request: Request) {
        // The pending list keeps references alive that the model does not know of.
        while let Some(mut pending) = self.world.heap.take_pending() {
            while let Some(next) = self.world.get(pending, REFERENCE.discovered as usize) {
                self.world.set(pending, REFERENCE.discovered as usize, None);
                pending = next;
            }
        }
        let exact = self.world.collect(request).kind == CollectionKind::Full;
        let mut seen = HashMap::new();
        let mut work: Vec<_> = self.world.roots.strong.iter().copied().zip(self.roots.iter().copied()).collect();
        let mut weak: Vec<_> = self.world.roots.weak.iter().copied().zip(self.weak_roots.iter().copied()).collect();
        while let Some((object, id)) = work.pop() {
            assert_eq!(object.map(identity), id);
            let (Some(object), Some(id)) = (object, id) else { continue };
            if let Some(earlier) = seen.insert(id, object) {
                assert_eq!(earlier, object, "an object was duplicated");
                continue;
            }
            let Node { class, ref slots } = self.nodes[id];
            assert_eq!(object.mark_word().load(Relaxed) & mark::LOCK_MASK, id as u32 & mark::LOCK_MASK);
            data_offset(class).inspect(|&offset| assert_eq!(int(object, offset), !id as u32));
            for (slot, &target) in slots.iter().enumerate() {
                let value = self.world.get(object, self.offset(class, slot));
                match (class, target) {
                    (Class::Reference(_), Some(target)) => weak.push((value, target)),
                    (_, None) => assert_eq!(value, None),
                    _ => work.push((value, target)),
                }
            }
        }
        for (value, id) in weak {
            match seen.get(&id) {
                Some(&object) => assert_eq!(value, Some(object)),
                None => assert!(value.is_none_or(|object| !exact && identity(object) == id)),
            }
        }
    }
}

/// Mutates at random while collections and background work go on, and checks the graph after some of the former.
pub fn mutate(world: &mut World, seed: u64, steps: usize, tables: usize) {
    let roots = vec![None; world.roots.strong.len()];
    let nodes = vec![Node { class: Class::Empty, slots: Vec::new() }];
    let mut mutator = Mutator { world, random: Rng::with_seed(seed), nodes, roots, weak_roots: Vec::new(), tables };
    for root in 0..tables {
        let class = Class::Objects(TABLE_LENGTH);
        let table = mutator.world.hold(root, class);
        mutator.register(table, Node { class, slots: vec![None; TABLE_LENGTH] });
        mutator.roots[root] = Some(identity(table));
    }
    for _ in 0..steps {
        match mutator.random.usize(..10_000) {
            0 if tables == 0 => {
                let request = mutator.random.choice([Request::Full, Request::FullShrinking]).unwrap();
                mutator.collect_and_check(request);
            }
            0..2 => mutator.collect_and_check(Request::Marking),
            2..8 => mutator.collect_and_check(Request::Young),
            8..50 => mutator.clone_root(),
            50..250 => _ = mutator.world.work(),
            250..500 => mutator.copy_elements(),

            500..2500 => {
                let value = mutator.pick();
                mutator.link(value);
            }
            _ => mutator.create(),
        }
    }
    mutator.collect_and_check(Request::Full);
    assert!(mutator.world.count(CollectionKind::Young) > 5);
}
