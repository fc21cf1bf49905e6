//! Soft, weak, final and phantom references: discovery while a collector traces, and the verdict once it has.
//!
//! Discovered references are chained through their own `discovered` fields, the last to itself, so this needs no
//! memory.

use core::marker::PhantomData;
use core::ops::DerefMut;

use crate::iterate::ReferenceMode;
use crate::object::ObjectRef;
use crate::shape::{Kind, ReferenceFields, Strength};
use crate::slot::Slot;

/// An instance of `java.lang.ref.Reference`.
#[derive(Clone, Copy)]
pub struct Reference<S>(ObjectRef, PhantomData<S>);

impl<S: Slot> Reference<S> {
    #[inline(always)]
    pub(crate) fn new(object: ObjectRef) -> Self {
        Self(object, PhantomData)
    }

    fn field(self, choose: impl FnOnce(&ReferenceFields) -> u32) -> S {
        let Kind::Reference(_, fields) = self.0.shape().kind() else { unreachable!("{:?} is no Reference", self.0) };
        // SAFETY: the shape says that the field is there.
        unsafe { S::field(self.0, choose(fields)) }
    }

    pub fn referent(self) -> S {
        self.field(|fields| fields.referent)
    }

    fn discovered(self) -> S {
        self.field(|fields| fields.discovered)
    }

    fn next_discovered(self) -> Option<ObjectRef> {
        self.discovered().load().filter(|&next| next != self.0)
    }

    fn next(self) -> S {
        self.field(|fields| fields.next)
    }
}

/// What reference processing needs from a collection that has traced from the strong roots.
pub(crate) trait Tracer<S: Slot> {
    fn discovery(&mut self) -> impl DerefMut<Target = Discovery>;

    /// Where `object` now is, if it has been found alive.
    fn survivor(&self, object: ObjectRef) -> Option<ObjectRef>;

    /// Traces from `slot` as from a strong field.
    fn keep_alive(&mut self, slot: S);

    /// Stores a survivor, or null, in a survivor.
    fn store(&mut self, slot: S, value: Option<ObjectRef>);
}

/// The references whose referents were not known to be alive when the trace met them.
pub(crate) struct Discovery {
    lists: [Option<ObjectRef>; 4],
    clears_soft: bool,
    open: bool,
}

impl Discovery {
    pub fn new(clears_soft: bool) -> Self {
        Self { lists: [None; 4], clears_soft, open: true }
    }

    /// Forgets what an unfinished trace has discovered.
    pub fn abandon<S: Slot>(&mut self) {
        for mut cursor in core::mem::take(&mut self.lists) {
            while let Some(reference) = cursor.map(Reference::<S>::new) {
                cursor = reference.next_discovered();
                reference.discovered().store(None);
            }
        }
    }
}

/// Offers a reference that the trace has reached; each is offered once.
#[inline(never)]
pub(crate) fn discover<S: Slot>(
    tracer: &mut impl Tracer<S>,
    reference: Reference<S>,
    strength: Strength,
) -> ReferenceMode {
    if reference.referent().load().is_none_or(|referent| tracer.survivor(referent).is_some()) {
        return ReferenceMode::Fields;
    }
    let mut discovery = tracer.discovery();
    let eligible = match strength {
        Strength::Soft => discovery.clears_soft,
        // A final reference keeps its referent when it is notified, so only `next` shows that it is inactive.
        Strength::Final => reference.next().load().is_none(),
        Strength::Weak | Strength::Phantom => true,
    };
    if !(eligible && discovery.open && reference.discovered().load().is_none()) {
        return ReferenceMode::Fields;
    }
    let previous = discovery.lists[strength as usize].replace(reference.0);
    reference.discovered().store(previous.or(Some(reference.0)));
    ReferenceMode::Discovered
}

/// Clears or notifies what was discovered, strongest first, and puts the notified references before `pending`.
pub(crate) fn process<S: Slot>(tracer: &mut impl Tracer<S>, pending: &mut Option<ObjectRef>) {
    // References that only finalizable objects reach wait for a later collection.
    tracer.discovery().open = false;
    for strength in [Strength::Soft, Strength::Weak, Strength::Final, Strength::Phantom] {
        let already_pending = *pending;
        let mut cursor = tracer.discovery().lists[strength as usize].take();
        while let Some(object) = cursor {
            let reference = Reference::<S>::new(object);
            cursor = reference.next_discovered();
            // The program may have cleared the reference since a concurrent marking discovered it.
            let referent = reference.referent().load();
            let survivor = referent.and_then(|referent| tracer.survivor(referent));
            if survivor.is_some() || referent.is_none() {
                tracer.store(reference.referent(), survivor);
                tracer.store(reference.discovered(), None);
                continue;
            }
            match strength {
                Strength::Final => tracer.store(reference.next(), Some(object)),
                _ => tracer.store(reference.referent(), None),
            }
            tracer.store(reference.discovered(), pending.replace(object));
        }
        if strength == Strength::Final {
            revive(tracer, *pending, already_pending);
        }
    }
}

/// Keeps the referents of a stretch of the pending list alive for their finalizers. All have been judged by now, so
/// that one finalizable object does not hide another.
fn revive<S: Slot>(tracer: &mut impl Tracer<S>, mut cursor: Option<ObjectRef>, end: Option<ObjectRef>) {
    while let Some(object) = cursor.filter(|_| cursor != end) {
        let reference = Reference::<S>::new(object);
        tracer.keep_alive(reference.referent());
        cursor = reference.discovered().load();
    }
}
