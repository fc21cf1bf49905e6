//! Every node with its head, as weak roots, and what collections have left for the verdict.
//!
//! It is under one spin lock, which a pause finds free. No extension code runs under that.

use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::ops::DerefMut;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use ibrik_classfile::BasicType;
use ibrik_heap::{Decorators, Doubt, ObjectRef, Request};
use ibrik_runtime::object::access;
use ibrik_runtime::thread::Mutex;
use ibrik_runtime::{Local, Object, Thread, vm};

use crate::node::{Body, Node, State};
use crate::pressure;

/// What a node takes besides any body: itself, the counts of its `Arc`, and its entry.
const NODE_SIZE: usize = size_of::<Node>() + 2 * size_of::<usize>() + size_of::<Entry>();
/// A shorter table is not worth trimming.
const SHORT: usize = 4096;

/// The place of an entry, counted from 1.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Slot(pub u32);

impl Slot {
    #[inline]
    fn index(self) -> usize {
        (self.0 as usize).wrapping_sub(1)
    }
}

#[derive(Default)]
struct Entry {
    head: Option<ObjectRef>,
    node: Option<Arc<Node>>,
    may_have_changed: bool,
}

/// The `java.lang.ref.Reference`s that wait for one verdict.
#[derive(Default)]
pub struct Postponed {
    references: Vec<Option<ObjectRef>>,
    is_sorted: bool,
}

impl Postponed {
    pub fn contains(&mut self, reference: &Object) -> bool {
        let address = |reference: &Option<ObjectRef>| ObjectRef::address_or_null(*reference) as u64;
        if !core::mem::replace(&mut self.is_sorted, true) {
            self.references.sort_unstable_by_key(address);
        }
        self.references.binary_search_by_key(&Object::word(Some(reference)), address).is_ok()
    }

    pub fn is_empty(&self) -> bool {
        self.references.is_empty()
    }

    const fn new() -> Self {
        Self { references: Vec::new(), is_sorted: true }
    }

    fn sweep(&mut self, visit: &mut dyn FnMut(&mut Option<ObjectRef>)) {
        self.references.iter_mut().for_each(visit);
        self.is_sorted = false;
    }
}

/// What the next verdict is about.
#[derive(Default)]
pub struct Docket {
    pub doubted: Vec<Arc<Node>>,
    /// Those that were vouched for, and whose heads have died.
    pub dead: Vec<Arc<Node>>,
    /// Whether Java code might reach a doubted head without the bridge seeing it.
    pub is_entangled: bool,
    /// Whether the mirrors may have edges that are gone, and the whole heap has been marked.
    pub repairs: bool,
    /// The collection that is to carry the verdict out.
    pub sequel: Option<Request>,
    /// Whether it must not be postponed.
    pub is_urgent: bool,
}

pub struct Table {
    entries: Vec<Entry>,
    free: Vec<Slot>,
    pub docket: Option<Docket>,
    /// The references of that docket, and those of the verdict that is running.
    pub postponed: Postponed,
    pub judged: Postponed,
    /// The verdicts that have begun.
    pub verdicts: u64,
    /// Whether the running collection carries out a verdict, and so raises no doubts of its own.
    pub is_sequel: bool,
    pub forces_references: bool,
    pub forces_finalization: bool,
}

// SAFETY: heads and references are read only under the lock, and collections keep them current.
unsafe impl Send for Table {}

static TABLE: Mutex<Table> = Mutex::new(Table {
    entries: Vec::new(),
    free: Vec::new(),
    docket: None,
    postponed: Postponed::new(),
    judged: Postponed::new(),
    verdicts: 0,
    is_sequel: false,
    forces_references: false,
    forces_finalization: false,
});

/// The first of the stubs that have lost their last reference, or 0. A push releases its link.
static ORPHANS: AtomicU32 = AtomicU32::new(0);

#[inline]
pub fn lock() -> impl DerefMut<Target = Table> {
    TABLE.lock()
}

/// Has a stub's entry freed. It takes no lock, since a reference may be dropped in the native state.
pub fn orphan(stub: &Node) {
    let link = |first| {
        stub.next_orphan.store(first, Relaxed);
        Some(stub.slot.0)
    };
    let _ = ORPHANS.fetch_update(Release, Relaxed, link);
}

impl Table {
    pub fn insert(&mut self, head: &Object, body: Option<Box<Body>>) -> Arc<Node> {
        self.free_orphans();
        let slot = self.free.pop().unwrap_or_else(|| {
            // Doubling could ask for more than the pool keeps in reserve.
            if self.entries.len() == self.entries.capacity() {
                self.entries.reserve_exact(self.entries.len() / 4 + 64);
            }
            self.entries.push(Entry::default());
            Slot(self.entries.len() as u32)
        });
        let node = Arc::new(Node::new(slot, body));
        // SAFETY: it is the address of an object, and from now on collections keep it current.
        let head = unsafe { ObjectRef::from_address(Object::word(Some(head)) as usize) };
        self.entries[slot.index()] = Entry { head, node: Some(node.clone()), may_have_changed: false };
        pressure::resize(0, NODE_SIZE);
        node
    }

    /// Whether any node has an entry.
    pub fn is_in_use(&mut self) -> bool {
        self.free_orphans();
        self.population() > 0
    }

    pub fn population(&self) -> usize {
        self.entries.len() - self.free.len()
    }

    fn entry(&self, node: &Node) -> Option<&Entry> {
        self.entries
            .get(node.slot.index())
            .filter(|entry| entry.node.as_deref().is_some_and(|it| core::ptr::eq(it, node)))
    }

    /// The head of a node that is not dead. Reading it does not count as a use.
    pub fn head(&self, thread: &Thread, node: &Node) -> Option<Local> {
        self.entry(node).and_then(|_| self.head_at(thread, node.slot))
    }

    pub fn head_at(&self, thread: &Thread, slot: Slot) -> Option<Local> {
        let root = core::ptr::from_ref(&self.entries.get(slot.index())?.head).addr() as u64;
        let decorators = Decorators::IN_NATIVE | Decorators::ON_PHANTOM;
        // SAFETY: it is a weak root, which holds an object or null.
        unsafe {
            Local::from_word(thread, access::load(vm().heap.barriers(), BasicType::Reference, decorators, root, 0))
        }
    }

    /// Takes a count of the node whose head this is. Java code can forge a slot, but not the entry.
    #[inline]
    pub fn count_head(&self, slot: Slot, head: &Object) -> Option<Arc<Node>> {
        let entry = self.entries.get(slot.index())?;
        let is_its = ObjectRef::address_or_null(entry.head) as u64 == Object::word(Some(head));
        let node = entry.node.as_ref().filter(|node| is_its && node.body.is_some())?;
        node.count.fetch_add(1, SeqCst);
        node.touch();
        Some(node.clone())
    }

    pub fn note_change(&mut self, node: &Node) {
        if self.entry(node).is_some() {
            self.entries[node.slot.index()].may_have_changed = true;
        }
    }

    /// The nodes that were noted since the last time.
    pub fn take_changed(&mut self) -> Vec<Arc<Node>> {
        let take = |entry: &mut Entry| core::mem::take(&mut entry.may_have_changed).then(|| entry.node.clone())?;
        self.entries.iter_mut().filter_map(take).collect()
    }

    /// Ends a node's life, and tells whether it had not ended before.
    pub fn kill(&mut self, node: &Node) -> bool {
        let is_alive = self.entry(node).is_some();
        if is_alive {
            node.set(State::Dead);
            // A stub goes the one way that it has, when the last of its dead owners drops it.
            match node.body {
                Some(_) => self.free(node.slot),
                None => self.entries[node.slot.index()].head = None,
            }
        }
        is_alive
    }

    fn free(&mut self, slot: Slot) {
        self.entries[slot.index()] = Entry::default();
        self.free.push(slot);
        pressure::resize(NODE_SIZE, 0);
    }

    /// Their states stay, so that a verdict still sees which of them were used.
    pub fn free_orphans(&mut self) {
        let mut slot = Slot(if ORPHANS.load(Relaxed) == 0 { 0 } else { ORPHANS.swap(0, Acquire) });
        while let Some(stub) = self.entries.get(slot.index()).and_then(|entry| entry.node.as_ref()) {
            let next = Slot(stub.next_orphan.load(Relaxed));
            self.free(core::mem::replace(&mut slot, next));
        }
    }

    /// Doubts the nodes whose heads the trace has not reached, and gives the heads that must stay.
    pub fn review(&mut self, is_reached: &dyn Fn(ObjectRef) -> bool) -> Doubt {
        self.free_orphans();
        let (mut objects, mut has_vouched) = (Vec::new(), false);
        for entry in &self.entries {
            let Entry { head: Some(head), node: Some(node), .. } = entry else { continue };
            if is_reached(*head) {
                continue;
            }
            match node.is(State::Vouched) {
                true => has_vouched = true,
                false => objects.push(*head),
            }
            if !self.is_sequel {
                let docket = self.docket.get_or_insert_default();
                // The running verdict may find it alive, and with it heads that only the next will look at.
                docket.is_entangled |= node.is(State::Examined);
                // One that was vouched for takes part again if another head keeps it, since its edges explain counts.
                if node.change(State::Live, State::Doubted) || node.change(State::Vouched, State::Doubted) {
                    docket.doubted.push(node.clone());
                }
            }
        }
        // With nothing to keep, the collector does not tell of finalizers, and one may revive those that were vouched for.
        if let Some(docket) = self.docket.as_mut().filter(|_| has_vouched && objects.is_empty() && !self.is_sequel) {
            docket.is_entangled = true;
        }
        let [delays_references, delays_finalization] =
            [self.forces_references, self.forces_finalization].map(|is_forced| is_forced && !self.is_sequel);
        Doubt { objects, delays_references, delays_finalization }
    }

    pub fn postpone(&mut self, references: &mut dyn Iterator<Item = ObjectRef>, has_finalizers: bool) {
        if !self.is_sequel {
            self.postponed.references.extend(references.map(Some));
            if has_finalizers || !self.postponed.is_empty() {
                self.docket.get_or_insert_default().is_entangled = true;
            }
        }
    }

    pub fn sweep(&mut self, visit: &mut dyn FnMut(&mut Option<ObjectRef>)) {
        for index in 0..self.entries.len() {
            let entry = &mut self.entries[index];
            if entry.head.is_none() {
                continue;
            }
            visit(&mut entry.head);
            if entry.head.is_none() {
                let node = entry.node.clone().expect("a head has a node");
                self.kill(&node);
                self.docket.get_or_insert_default().dead.push(node);
            }
        }
        self.postponed.sweep(visit);
        self.judged.sweep(visit);
    }

    /// Gives up the end of a table that is mostly free, and has the first free entries used first.
    pub fn trim(&mut self) {
        if self.entries.len() > SHORT && self.free.len() > self.entries.len() / 8 * 7 {
            while self.entries.pop_if(|entry| entry.node.is_none()).is_some() {}
            let slots = (1..=self.entries.len() as u32).rev().map(Slot);
            self.free = slots.filter(|slot| self.entries[slot.index()].node.is_none()).collect();
            self.entries.shrink_to_fit();
        }
    }
}
