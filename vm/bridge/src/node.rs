//! What a counted reference points at: a count, a standing with the collector, and for a native object its contents.
//!
//! The verdict runs beside extension code, and rests on two rules. Using an object makes it [`State::Live`]. And the
//! verdict *seals* each object whose edges it has counted, so that whoever locks it next first makes their targets live
//! as well. The verdict reads a count and then a state while a user writes them in the other order, so the accesses to
//! both are sequentially consistent.

use alloc::boxed::Box;
use core::any::TypeId;
use core::cell::UnsafeCell;
use core::ops::{Deref, DerefMut};
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicU8, AtomicU32, AtomicUsize};

use ibrik_runtime::thread::WaitQueue;
use ibrik_runtime::{Result, Thread, Thrown, errors};

use crate::mirror::Mirror;
use crate::table::Slot;
use crate::{Reference, Traced, address};

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum State {
    Live,
    /// A collection has not reached its head.
    Doubted,
    /// The running verdict has taken it on.
    Examined,
    /// Every reference to it is in a sealed object with an exact mirror, so its head's fate is its own.
    Vouched,
    Dead,
}

pub struct Node {
    pub count: AtomicUsize,
    /// The edges to it that the running verdict has seen. Only that uses it, so it is relaxed.
    pub tally: AtomicUsize,
    state: AtomicU8,
    pub slot: Slot,
    /// Its link in the table's list of stubs that nothing refers to.
    pub next_orphan: AtomicU32,
    /// Without one it is a *stub*, which stands for a Java object. That is then its head.
    pub body: Option<Box<Body>>,
}

impl Node {
    pub fn new(slot: Slot, body: Option<Box<Body>>) -> Self {
        Self { count: 1.into(), tally: 0.into(), state: (State::Live as u8).into(), slot, next_orphan: 0.into(), body }
    }

    pub fn is(&self, state: State) -> bool {
        self.state.load(SeqCst) == state as u8
    }

    pub fn set(&self, state: State) {
        self.state.store(state as u8, SeqCst);
    }

    /// Tells whether it was in the state `from`.
    pub fn change(&self, from: State, to: State) -> bool {
        self.state.compare_exchange(from as u8, to as u8, SeqCst, SeqCst).is_ok()
    }

    /// Notes a use, and tells whether the object is alive.
    #[inline]
    pub fn touch(&self) -> bool {
        let revive = |state| (state != State::Live as u8 && state != State::Dead as u8).then_some(State::Live as u8);
        self.state.fetch_update(SeqCst, SeqCst, revive) != Err(State::Dead as u8)
    }

    /// Whether the verdict has seen every reference to it, and nobody has used it since the collection.
    pub fn is_explained(&self) -> bool {
        self.count.load(SeqCst) == self.tally.load(Relaxed) && self.is(State::Examined)
    }
}

#[cold]
pub fn destroyed(thread: &Thread) -> Thrown {
    thread.raise(&errors::ILLEGAL_STATE, "the native object has been destroyed")
}

/// [`Traced`], for any type.
pub trait Contents: Send {
    fn traverse(&self, visit: &mut dyn FnMut(&Reference));

    fn clear(&mut self, thread: &Thread) -> Result<()>;
}

impl<T: Traced> Contents for T {
    fn traverse(&self, visit: &mut dyn FnMut(&Reference)) {
        Traced::traverse(self, visit);
    }

    fn clear(&mut self, thread: &Thread) -> Result<()> {
        Traced::clear(self, thread)
    }
}

/// What a body's lock guards.
#[derive(Default)]
pub struct Interior {
    /// The destructor takes it.
    pub value: Option<Box<dyn Contents>>,
    pub mirror: Mirror,
    /// The bytes that are counted for it.
    pub size: usize,
    pub is_sealed: bool,
    /// Whether extension code has had it since its mirror was built.
    pub may_have_changed: bool,
}

impl Interior {
    pub fn traverse(&self, mut visit: impl FnMut(&Reference)) {
        self.value.iter().for_each(|value| value.traverse(&mut visit));
    }

    /// No safepoint comes between taking the lock and this, so no collection sees one without the other.
    #[inline]
    pub fn unseal(&mut self) {
        if core::mem::take(&mut self.is_sealed) {
            self.traverse(|target| _ = target.node().touch());
        }
    }
}

pub struct Body {
    pub type_id: TypeId,
    /// The address of the thread that has the lock, or 0. Giving it up and then looking for waiters needs a total order.
    holder: AtomicUsize,
    waiters: AtomicU32,
    interior: UnsafeCell<Interior>,
}

// SAFETY: the interior is `Send`, and only the lock's holder reaches it.
unsafe impl Sync for Body {}

/// Those that wait for any body's lock.
static UNLOCKED: WaitQueue = WaitQueue::new();
/// Most locks are held for less time than it takes to sleep.
const SPINS: usize = 100;

impl Body {
    pub fn new<T: Traced>(value: T) -> Box<Self> {
        let interior = Interior { value: Some(Box::new(value)), ..Interior::default() };
        Box::new(Self { type_id: TypeId::of::<T>(), holder: 0.into(), waiters: 0.into(), interior: interior.into() })
    }

    #[inline]
    fn acquire(&self, thread: &Thread) -> bool {
        self.holder.compare_exchange(0, address(thread), SeqCst, SeqCst).is_ok()
    }

    pub fn try_lock(&self, thread: &Thread) -> Option<Locked<'_>> {
        self.acquire(thread).then(|| Locked(self))
    }

    /// It is a safepoint until it has the lock.
    #[inline]
    pub fn lock(&self, thread: &Thread) -> Result<Locked<'_>> {
        if !self.acquire(thread) {
            self.contend(thread)?;
        }
        Ok(Locked(self))
    }

    #[cold]
    fn contend(&self, thread: &Thread) -> Result<()> {
        if self.holder.load(Relaxed) == address(thread) {
            return Err(thread.raise(&errors::ILLEGAL_STATE, "this thread has already locked the native object"));
        }
        if !(0..SPINS).inspect(|_| core::hint::spin_loop()).any(|_| self.acquire(thread)) {
            self.waiters.fetch_add(1, SeqCst);
            UNLOCKED.wait_until(thread, None, || self.acquire(thread));
            self.waiters.fetch_sub(1, SeqCst);
        }
        Ok(())
    }
}

pub struct Locked<'a>(&'a Body);

impl Deref for Locked<'_> {
    type Target = Interior;

    #[inline]
    fn deref(&self) -> &Interior {
        // SAFETY: this holds the lock.
        unsafe { &*self.0.interior.get() }
    }
}

impl DerefMut for Locked<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Interior {
        // SAFETY: this holds the lock.
        unsafe { &mut *self.0.interior.get() }
    }
}

impl Drop for Locked<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.holder.store(0, SeqCst);
        if self.0.waiters.load(SeqCst) != 0 {
            UNLOCKED.wake_all();
        }
    }
}
