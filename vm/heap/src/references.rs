//! Soft, weak, final and phantom references: discovery while a collector traces, and the verdict once it has.
//!
//! Discovered references are chained through their own `discovered` fields, the last to itself, so this needs no
//! memory, unless an [`Arbiter`] has doubts.

use alloc::vec::Vec;
use core::marker::PhantomData;
use core::ops::DerefMut;

use crate::arbiter::{Arbiter, Doubt};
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

    /// Traces from `object` as from a root, whose owner asks for its [`Tracer::survivor`] later.
    fn hold(&mut self, object: ObjectRef);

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
pub(crate) fn process<S: Slot>(
    tracer: &mut impl Tracer<S>,
    arbiter: Option<&dyn Arbiter>,
    pending: &mut Option<ObjectRef>,
) {
    arbiter.inspect(|&arbiter| hold_doubted(tracer, arbiter));
    // References that only finalizable objects reach wait for a later collection.
    tracer.discovery().open = false;
    for strength in STRENGTHS {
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

const STRENGTHS: [Strength; 4] = [Strength::Soft, Strength::Weak, Strength::Final, Strength::Phantom];

/// Keeps alive what the arbiter doubts, and tells it which references would otherwise have been cleared or notified.
fn hold_doubted<S: Slot>(tracer: &mut impl Tracer<S>, arbiter: &dyn Arbiter) {
    let Doubt { objects, delays_references, delays_finalization } =
        arbiter.review(&|object| tracer.survivor(object).is_some());
    if objects.is_empty() && !delays_references && !delays_finalization {
        return;
    }
    let (mut dying, lists) = (Vec::new(), tracer.discovery().lists);
    for (strength, first) in STRENGTHS.into_iter().zip(lists) {
        for reference in core::iter::successors(first, |&object| Reference::<S>::new(object).next_discovered()) {
            let referent = Reference::<S>::new(reference).referent().load();
            dying.extend(referent.filter(|&it| tracer.survivor(it).is_none()).map(|it| (reference, it, strength)));
        }
    }
    let is_forced = |strength| if strength == Strength::Final { delays_finalization } else { delays_references };
    let forced = dying.iter().filter(|&&(.., strength)| is_forced(strength)).map(|&(_, referent, _)| referent);
    objects.into_iter().chain(forced).for_each(|object| tracer.hold(object));
    let mut saved = dying.iter().filter(|&&(_, referent, _)| tracer.survivor(referent).is_some()).map(|it| it.0);
    arbiter.postpone(&mut saved, dying.iter().any(|&(.., strength)| strength == Strength::Final));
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
