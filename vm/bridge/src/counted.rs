//! Counted objects as an extension sees them: their trait, a typed reference, the guard of their lock, and singletons.

use core::any::{TypeId, type_name};
use core::marker::PhantomData;
use core::ops::{Deref, DerefMut};

use ibrik_runtime::native::{Arguments, Parameter};
use ibrik_runtime::{Global, Local, Object, Result, Thread, errors};
use spin::Once;

use crate::head::{self, Heads};
use crate::mirror::Links;
use crate::node::{self, Body, Locked, Node};
use crate::table::Slot;
use crate::{Reference, destruction, java, pressure, table};

/// The contents of a counted object.
pub trait Traced: Send + 'static {
    /// The internal name of the class of the heads that [`Counted::new`] makes. It extends `NativeObject`.
    const CLASS: &'static str = head::CLASS_NAME;

    /// Visits each [`Reference`] that this object alone owns, once. One that it leaves out keeps its target alive, even
    /// in a cycle. It runs on the bridge's own thread at any time, and must not block.
    fn traverse(&self, visit: &mut dyn FnMut(&Reference));

    /// The destructor. It runs once, on a Java thread, after the object has died and just before it is dropped, which
    /// releases its references. Their targets may be dead already, so what it needs of Java belongs in a [`Global`].
    fn clear(&mut self, _thread: &Thread) -> Result<()> {
        Ok(())
    }

    /// The bytes that it owns besides itself, which count toward starting a collection. It is asked at each unlock.
    fn size(&self) -> usize {
        0
    }
}

/// A [`Reference`] to a counted object of one type. It can be a native's receiver or parameter.
pub struct Counted<T>(Reference, PhantomData<fn() -> T>);

impl<T: Traced> Counted<T> {
    /// Makes an object, with a head of the class [`Traced::CLASS`] on which no constructor runs.
    pub fn new(thread: &Thread, value: T) -> Result<Self> {
        let class = java::class(thread, T::CLASS)?;
        Heads::load(thread)?.check(thread, class)?;
        let head = thread.new_object(class)?;
        head.register_finalizer(thread)?;
        Self::bind(thread, &head, value)
    }

    /// Makes an object whose head Java code has made. A constructor passes `this`.
    pub fn bind(thread: &Thread, head: &Object, value: T) -> Result<Self> {
        let heads = Heads::load(thread)?;
        heads.check(thread, head.class())?;
        pressure::make_room(thread)?;
        let (body, mut table) = (Body::new(value), table::lock());
        if heads.slot(head) != Some(Slot(0)) {
            drop(table);
            return Err(thread.raise(&errors::ILLEGAL_STATE, "the object is already bound to a native one"));
        }
        let node = table.insert(head, Some(body));
        heads.set_slot(head, node.slot);
        drop(table);
        destruction::note_birth();
        let counted = Self(Reference::adopt(node), PhantomData);
        let mut guard = counted.acquire(thread)?;
        guard.report_all().inspect_err(|_| guard.note_change())?;
        drop(guard);
        Ok(counted)
    }

    /// The object behind a head.
    pub fn from_java(thread: &Thread, head: &Object) -> Result<Self> {
        Reference::to_counted(head).and_then(Self::from_reference).ok_or_else(|| {
            let (class, wanted) = (head.class(), type_name::<T>());
            thread.raise(&errors::CLASS_CAST, format_args!("this {class} is not bound to a native {wanted}"))
        })
    }

    pub(crate) fn from_reference(reference: Reference) -> Option<Self> {
        (reference.node().body.as_ref()?.type_id == TypeId::of::<T>()).then(|| Self(reference, PhantomData))
    }

    /// Waits for sole use of the contents. The guard may be held across calls into Java, and no verdict waits for it.
    ///
    /// It throws `IllegalStateException` if this thread has the lock already, or if a destructor asks for a dead object.
    pub fn lock<'a>(&'a self, thread: &'a Thread) -> Result<Guard<'a, T>> {
        pressure::make_room(thread)?;
        let mut guard = self.acquire(thread)?;
        guard.note_change();
        Ok(guard)
    }

    fn acquire<'a>(&'a self, thread: &'a Thread) -> Result<Guard<'a, T>> {
        let node = self.0.node();
        let mut interior = node.body.as_ref().expect("a counted object has a body").lock(thread)?;
        if !node.touch() {
            drop(interior);
            return Err(node::destroyed(thread));
        }
        interior.unseal();
        Ok(Guard { thread, node, interior, contents: PhantomData })
    }
}

impl<T> Clone for Counted<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<T> Deref for Counted<T> {
    type Target = Reference;

    fn deref(&self) -> &Reference {
        &self.0
    }
}

impl<T> From<Counted<T>> for Reference {
    fn from(counted: Counted<T>) -> Self {
        counted.0
    }
}

impl<'a, T: Traced> Parameter<'a> for Counted<T> {
    const LETTER: u8 = b'L';
    type Register = u64;

    unsafe fn take(thread: &'a Thread, arguments: &Arguments<'a>) -> Result<Self> {
        // SAFETY: the caller's promise.
        Self::from_java(thread, unsafe { <&Object>::take(thread, arguments) }?)
    }
}

/// The contents of a locked object.
///
/// Any change through it is safe. One that is not reported is *silent*: its target costs a resurrection, or lives on
/// until the mirror is next repaired.
pub struct Guard<'a, T: Traced> {
    thread: &'a Thread,
    node: &'a Node,
    interior: Locked<'a>,
    contents: PhantomData<&'a mut T>,
}

impl<'a, T: Traced> Guard<'a, T> {
    /// Reports a new edge, in constant time.
    pub fn report_added(&mut self, target: &Reference) -> Result<()> {
        let target = target.to_java(self.thread)?;
        self.links()?.add(&mut self.interior.mirror, &target)
    }

    /// Reports that an edge is gone, in constant time.
    pub fn report_removed(&mut self, target: &Reference) -> Result<()> {
        let target = target.to_java(self.thread)?;
        self.links().map(|links| links.remove(&mut self.interior.mirror, &target))
    }

    /// Reports all changes so far, by traversing the object.
    pub fn report_all(&mut self) -> Result<()> {
        self.links()?.rebuild(&mut self.interior)
    }

    fn links(&self) -> Result<Links<'a>> {
        Links::of(self.thread, self.node).ok_or_else(|| node::destroyed(self.thread))
    }

    fn note_change(&mut self) {
        if !core::mem::replace(&mut self.interior.may_have_changed, true) {
            table::lock().note_change(self.node);
        }
    }
}

const HAS_CONTENTS: &str = "a living object has contents";

impl<T: Traced> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        let contents = self.interior.value.as_deref().expect(HAS_CONTENTS);
        // SAFETY: a `Counted<T>` is only made for contents of that type.
        unsafe { &*core::ptr::from_ref(contents).cast() }
    }
}

impl<T: Traced> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        let contents = self.interior.value.as_deref_mut().expect(HAS_CONTENTS);
        // SAFETY: as above.
        unsafe { &mut *core::ptr::from_mut(contents).cast() }
    }
}

impl<T: Traced> Drop for Guard<'_, T> {
    fn drop(&mut self) {
        let size = (size_of::<Body>() + size_of::<T>() + self.interior.mirror.size()).saturating_add(T::size(self));
        pressure::resize(core::mem::replace(&mut self.interior.size, size), size);
    }
}

/// A counted object of which there is one, with one head. It is made on first use, and never dies.
pub struct Singleton<T>(Once<(Counted<T>, Global)>);

impl<T: Traced> Singleton<T> {
    pub const fn new() -> Self {
        Self(Once::new())
    }

    /// If threads race, each may `make` one. All get the same, and the others are collected.
    pub fn get(&self, thread: &Thread, make: impl FnOnce() -> T) -> Result<&Counted<T>> {
        if let Some((counted, _)) = self.0.get() {
            return Ok(counted);
        }
        let counted = Counted::new(thread, make())?;
        let head: Local = counted.to_java(thread)?;
        Ok(&self.0.call_once(|| (counted, head.to_global())).0)
    }
}

impl<T: Traced> Default for Singleton<T> {
    fn default() -> Self {
        Self::new()
    }
}
