//! Handles: the only way for Rust code to hold a Java object.
//!
//! An [`Object`] is a root, a word that the collector finds and updates. Code sees it only by reference, whether it
//! lies in a [`Local`], a [`Global`] or the argument area of a native method, so it is valid across every safepoint.
//! The raw address inside never leaves this crate, except through `unsafe`.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::cell::{Cell, UnsafeCell};
use core::ops::Deref;
use core::ptr::NonNull;

use ibrik_heap::ObjectRef;

use crate::thread::Mutex;
use crate::{Thread, vm};

/// A Java object, never null.
#[repr(transparent)]
pub struct Object(Root);

impl Object {
    /// Views a root as the object that it holds.
    ///
    /// # Safety
    /// For `'a`, the collector visits `root`, and nothing else changes it.
    #[inline(always)]
    pub unsafe fn at<'a>(root: *const u64) -> Option<&'a Self> {
        // SAFETY: the caller's promise; `Object` is one word.
        unsafe { (*root != 0).then(|| &*root.cast()) }
    }

    #[inline(always)]
    pub(crate) fn raw(&self) -> ObjectRef {
        // SAFETY: the root is not null, and collections keep it current.
        unsafe { ObjectRef::from_address_unchecked(self.0.word() as usize) }
    }

    /// The object's address, or 0 for null. The next safepoint outdates it.
    #[inline(always)]
    pub fn word(object: Option<&Self>) -> u64 {
        object.map_or(0, |object| object.0.word())
    }

    /// Java's `==`.
    pub fn is(&self, other: &Self) -> bool {
        self.0.word() == other.0.word()
    }

    #[inline]
    pub fn to_local(&self, thread: &Thread) -> Local {
        Local::new(thread, self.raw())
    }

    pub fn to_global(&self) -> Global {
        self.held_in(&vm().globals)
    }

    /// A handle for compiled code. Once that is installed, the object keeps the code and not the other way round.
    pub fn to_code_constant(&self) -> Global {
        self.held_in(&vm().code.constants)
    }

    fn held_in(&self, pool: &'static Mutex<RootPool>) -> Global {
        Global { root: pool.lock().take(self.0.word()), pool }
    }
}

/// A word that the collector visits. It holds an object or null.
#[derive(Default)]
#[repr(transparent)]
pub struct Root(UnsafeCell<u64>);

// SAFETY: a root that threads share is written before it is published, and afterwards only by a stopped world.
unsafe impl Sync for Root {}

impl Root {
    /// The word of a primitive constant, which no collector visits.
    pub(crate) fn primitive(bits: u64) -> Self {
        Self(UnsafeCell::new(bits))
    }

    #[inline(always)]
    pub fn word(&self) -> u64 {
        // SAFETY: see `Sync`.
        unsafe { *self.0.get() }
    }

    #[inline(always)]
    pub(crate) fn set(&self, word: u64) {
        // SAFETY: see `Sync`.
        unsafe { *self.0.get() = word }
    }

    /// The object in a root that no longer changes.
    #[inline(always)]
    pub(crate) fn object(&self) -> Option<&Object> {
        // SAFETY: a root is visited for as long as it lives.
        unsafe { Object::at(self.0.get()) }
    }

    #[inline(always)]
    pub(crate) fn as_pointer(&self) -> *mut u64 {
        self.0.get()
    }
}

/// Roots that never move. A free one holds the address of the next free one, with the low bit set.
pub(crate) struct RootPool {
    chunks: UnsafeCell<Vec<Box<[Root]>>>,
    free: Cell<u64>,
}

impl RootPool {
    const FREE: u64 = 1;

    pub const fn new() -> Self {
        Self { chunks: UnsafeCell::new(Vec::new()), free: Cell::new(0) }
    }

    #[inline]
    pub fn take(&self, word: u64) -> NonNull<Root> {
        let root = NonNull::new(self.free.get() as *mut Root).unwrap_or_else(|| self.grow());
        // SAFETY: the free list holds roots of this pool.
        let slot = unsafe { root.as_ref() };
        self.free.set(slot.word() & !Self::FREE);
        slot.set(word);
        root
    }

    #[inline]
    pub fn give_back(&self, root: &Root) {
        root.set(self.free.replace(root.as_pointer() as u64) | Self::FREE);
    }

    #[cold]
    fn grow(&self) -> NonNull<Root> {
        // SAFETY: one thread at a time uses a pool, and no other borrow of the list outlives a call.
        let chunks = unsafe { &mut *self.chunks.get() };
        let length = 4 << chunks.len().min(8);
        chunks.push((0..length).map(|_| Root::default()).collect());
        let chunk = &chunks[chunks.len() - 1];
        chunk.iter().rev().for_each(|root| self.give_back(root));
        NonNull::from(&chunk[0])
    }

    pub fn visit(&self, visit: &mut impl FnMut(*mut u64)) {
        // SAFETY: as in `grow`.
        for root in unsafe { &*self.chunks.get() }.iter().flatten() {
            if root.word() & Self::FREE == 0 {
                visit(root.as_pointer());
            }
        }
    }
}

/// An object held by the thread that made the handle. It cannot leave that thread.
pub struct Local {
    root: NonNull<Root>,
    pool: NonNull<RootPool>,
}

impl Local {
    #[inline]
    pub(crate) fn new(thread: &Thread, object: ObjectRef) -> Self {
        Self { root: thread.locals.take(object.address() as u64), pool: NonNull::from(&thread.locals) }
    }

    /// # Safety
    /// `word` is 0 or the address of an object since the last safepoint.
    #[inline]
    pub unsafe fn from_word(thread: &Thread, word: u64) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe { ObjectRef::from_address(word as usize) }.map(|object| Self::new(thread, object))
    }
}

impl Deref for Local {
    type Target = Object;

    #[inline(always)]
    fn deref(&self) -> &Object {
        // SAFETY: the root is ours until we are dropped, and holds an object.
        unsafe { self.root.cast().as_ref() }
    }
}

impl Drop for Local {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: a handle stays on its thread, whose pool outlives all that runs there.
        unsafe { self.pool.as_ref().give_back(self.root.as_ref()) }
    }
}

/// An object that any thread may hold. It must not be dropped in the native state.
pub struct Global {
    root: NonNull<Root>,
    pool: &'static Mutex<RootPool>,
}

// SAFETY: the pool is locked, and the root is shared as any other.
unsafe impl Send for Global {}
// SAFETY: as above.
unsafe impl Sync for Global {}

impl Global {
    /// The address of the root, from which compiled code loads the object.
    pub fn root_address(&self) -> usize {
        self.root.as_ptr() as usize
    }
}

impl Deref for Global {
    type Target = Object;

    fn deref(&self) -> &Object {
        // SAFETY: the root is ours until we are dropped, and holds an object.
        unsafe { self.root.cast().as_ref() }
    }
}

impl Drop for Global {
    fn drop(&mut self) {
        // SAFETY: the pool never frees its memory.
        self.pool.lock().give_back(unsafe { self.root.as_ref() });
    }
}
