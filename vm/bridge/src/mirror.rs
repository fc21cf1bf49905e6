//! A counted object's edges as the collector sees them: an array in its head, with the head of each target.
//!
//! The array is a multiset in no order. Adding an edge appends. The first removal builds an index, after which each
//! target lies there once, so every reported change takes constant time.

use alloc::boxed::Box;
use alloc::vec::Vec;

use hashbrown::HashTable;
use ibrik_runtime::{Local, Object, Result, Thread, known};

use crate::head::Heads;
use crate::node::{Interior, Node};
use crate::table;

/// How many heads are read under the table's lock at a time.
const BATCH: usize = 1024;

#[derive(Default)]
pub struct Mirror {
    /// The elements from here on are null.
    length: usize,
    index: Option<Box<Index>>,
}

#[derive(Default)]
struct Index {
    links: HashTable<Link>,
    vacant: Vec<u32>,
}

struct Link {
    hash: u64,
    position: u32,
    edges: u32,
}

/// One object's array, while the object is locked.
pub struct Links<'a> {
    thread: &'a Thread,
    heads: &'static Heads,
    head: Local,
    array: Option<Local>,
}

impl<'a> Links<'a> {
    /// A dead object has none.
    pub fn of(thread: &'a Thread, node: &Node) -> Option<Self> {
        let (heads, head) = (Heads::loaded()?, table::lock().head(thread, node)?);
        Some(Self { thread, heads, array: heads.links(thread, &head), head })
    }

    fn capacity(&self) -> usize {
        self.array.as_ref().map_or(0, |array| array.length())
    }

    fn get(&self, position: usize) -> Option<Local> {
        self.array.as_ref().filter(|_| position < self.capacity())?.element(self.thread, position)
    }

    fn set(&self, position: usize, target: Option<&Object>) {
        self.array.iter().filter(|_| position < self.capacity()).for_each(|array| array.set_element(position, target));
    }

    /// Moves to a new array, with the first `kept` elements of the old one.
    fn resize(&mut self, capacity: usize, kept: usize) -> Result<()> {
        let length = i32::try_from(capacity).unwrap_or(i32::MAX);
        let array = (length > 0).then(|| self.thread.new_array(known::OBJECT.get(), length)).transpose()?;
        if let Some(array) = &array {
            (0..kept).for_each(|position| array.set_element(position, self.get(position).as_deref()));
        }
        self.heads.set_links(&self.head, array.as_deref());
        self.array = array;
        Ok(())
    }

    fn hash(&self, target: &Object) -> u64 {
        (target.identity_hash(self.thread) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    fn holds(&self, link: &Link, target: &Object) -> bool {
        self.get(link.position as usize).is_some_and(|held| held.is(target))
    }

    /// Makes the mirror exact.
    pub fn rebuild(mut self, interior: &mut Interior) -> Result<()> {
        let mut targets = Vec::new();
        interior.traverse(|target| targets.push(target.node().slot));
        if !(targets.len()..=4 * targets.len()).contains(&self.capacity()) {
            self.resize(targets.len(), 0)?;
        }
        for (number, batch) in targets.chunks(BATCH).enumerate() {
            // What a collection misses meanwhile it only doubts, since no target is vouched for yet.
            self.thread.poll();
            let table = table::lock();
            for (position, &slot) in (number * BATCH..).zip(batch) {
                self.set(position, table.head_at(self.thread, slot).as_deref());
            }
        }
        (targets.len()..interior.mirror.length).for_each(|position| self.set(position, None));
        interior.mirror = Mirror { length: targets.len(), index: None };
        Ok(())
    }

    pub fn add(mut self, mirror: &mut Mirror, target: &Object) -> Result<()> {
        if mirror.index.as_mut().is_some_and(|index| index.count_again(&self, target)) {
            return Ok(());
        }
        let vacant = mirror.index.as_mut().and_then(|index| index.vacant.pop());
        let position = vacant.map_or(mirror.length, |position| position as usize);
        if position >= self.capacity() {
            self.resize((2 * position).max(2), mirror.length)?;
        }
        mirror.length = mirror.length.max(position + 1);
        self.set(position, Some(target));
        mirror.index.iter_mut().for_each(|index| index.insert(&self, target, position));
        Ok(())
    }

    /// An edge that was never reported is not there to remove.
    pub fn remove(self, mirror: &mut Mirror, target: &Object) {
        let index = mirror.index.get_or_insert_with(|| Index::new(&self, mirror.length));
        if let Ok(mut entry) = index.links.find_entry(self.hash(target), |link| self.holds(link, target)) {
            entry.get_mut().edges -= 1;
            if entry.get().edges == 0 {
                let (link, _) = entry.remove();
                index.vacate(&self, link.position as usize);
            }
        }
    }
}

impl Mirror {
    /// The bytes that it takes outside the Java heap.
    #[inline]
    pub fn size(&self) -> usize {
        self.index.as_ref().map_or(0, |index| size_of::<Index>() + index.links.allocation_size())
    }
}

impl Index {
    fn new(links: &Links, length: usize) -> Box<Self> {
        let mut index = Box::<Self>::default();
        for position in 0..length {
            match links.get(position) {
                Some(target) if !index.count_again(links, &target) => index.insert(links, &target, position),
                _ => index.vacate(links, position),
            }
        }
        index
    }

    /// Notes one more edge to a target that is there already, and tells whether it is.
    fn count_again(&mut self, links: &Links, target: &Object) -> bool {
        let link = self.links.find_mut(links.hash(target), |link| links.holds(link, target));
        link.map(|link| link.edges += 1).is_some()
    }

    fn insert(&mut self, links: &Links, target: &Object, position: usize) {
        let link = Link { hash: links.hash(target), position: position as u32, edges: 1 };
        self.links.insert_unique(link.hash, link, |link| link.hash);
    }

    fn vacate(&mut self, links: &Links, position: usize) {
        links.set(position, None);
        self.vacant.push(position as u32);
    }
}
