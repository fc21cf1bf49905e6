//! Linking: turning the names in a constant pool into classes, members and objects, with the checks that go with it.

pub mod access;
pub(crate) mod beliefs;
pub mod constants;
pub(crate) mod constraints;
pub mod handles;
pub mod members;
pub(crate) mod verify;

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::sync::atomic::{AtomicPtr, Ordering};

use ibrik_classfile::{BootstrapMethods, ClassFile};
use spin::Once;

use crate::object::handle::Root;
use crate::thread::Mutex;
use crate::{Class, Result, Thread, Thrown, errors};

/// What a class's pool entries have resolved to. The tag of an entry fixes the type behind its pointer, which is
/// published with release and never changes.
pub(crate) struct Resolved {
    count: u16,
    entries: Once<Box<[AtomicPtr<()>]>>,
    /// A resolution that has failed fails again in the same way. Its lock decides between racing outcomes.
    failures: Mutex<Vec<(Attempt, &'static Root)>>,
    bootstrap_methods: Once<Box<BootstrapMethods<'static>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Attempt {
    Entry(u16),
    /// The address of an `invokedynamic` instruction.
    CallSite(usize),
}

impl Resolved {
    pub fn new(file: &ClassFile) -> Self {
        Self {
            count: file.pool.count(),
            entries: Once::new(),
            failures: Mutex::default(),
            bootstrap_methods: Once::new(),
        }
    }
}

impl Class {
    /// # Safety
    /// `T` is the type that goes with the entry's tag.
    unsafe fn entry<T>(&self, index: u16) -> Option<&'static T> {
        // SAFETY: the caller's promise.
        unsafe {
            self.declared()
                .resolved
                .entries
                .get()?
                .get(usize::from(index))?
                .load(Ordering::Acquire)
                .cast::<T>()
                .as_ref()
        }
    }

    /// Gives the entry, after resolving it if nobody has. Among racing threads the first to finish decides.
    ///
    /// # Safety
    /// As for [`Class::entry`].
    unsafe fn resolve_entry<T>(
        &self,
        thread: &Thread,
        index: u16,
        resolve: impl FnOnce() -> Result<&'static T>,
    ) -> Result<&'static T> {
        // SAFETY: the caller's promise.
        if let Some(found) = unsafe { self.entry(index) } {
            return Ok(found);
        }
        let settle = |found: Option<&'static T>| {
            let resolved = &self.declared().resolved;
            // SAFETY: the caller's promise.
            unsafe { self.entry(index) }.or_else(|| {
                let entries =
                    resolved.entries.call_once(|| (0..resolved.count).map(|_| AtomicPtr::default()).collect());
                entries[usize::from(index)].store(core::ptr::from_ref(found?).cast_mut().cast(), Ordering::Release);
                found
            })
        };
        self.attempt(thread, Attempt::Entry(index), resolve, settle)
    }

    /// Gives every thread the outcome of the first to finish, be that a result or a `LinkageError`. `settle` is given
    /// this thread's result, if it has one. It publishes that unless there is an earlier one, and gives what stands.
    fn attempt<T: Copy>(
        &self,
        thread: &Thread,
        attempt: Attempt,
        resolve: impl FnOnce() -> Result<T>,
        settle: impl FnOnce(Option<T>) -> Option<T>,
    ) -> Result<T> {
        let failures = &self.declared().resolved.failures;
        let recorded =
            |failures: &[(Attempt, &'static Root)]| failures.iter().find(|each| each.0 == attempt)?.1.object();
        let repeat = |earlier| {
            // As under HotSpot, a call site remembers its error but not the cause.
            let cause = thread.cause_of(earlier).filter(|_| matches!(attempt, Attempt::Entry(_)));
            Err(thread.throw_like(earlier, cause.as_deref()))
        };
        let earlier = recorded(&failures.lock());
        if let Some(earlier) = earlier {
            return repeat(earlier);
        }
        let (found, error) = match resolve() {
            Ok(found) => (Some(found), None),
            Err(thrown) if thread.is_throwing(&thrown, &errors::LINKAGE) => (None, Some(thread.catch(thrown))),
            Err(thrown) => return Err(thrown),
        };
        let mut failures = failures.lock();
        if let Some(earlier) = recorded(&failures) {
            drop(failures);
            return repeat(earlier);
        }
        settle(found).ok_or_else(|| {
            let error = error.expect("a result stands unless there was none");
            failures.push((attempt, self.domain().root(Some(&error))));
            thread.throw(&error)
        })
    }

    fn malformed(&self, thread: &Thread) -> impl Fn(ibrik_classfile::Error) -> Thrown {
        move |error| thread.bad_class_file(error, self.name())
    }

    /// Resolves a `Class` entry of this class's pool.
    pub fn resolve_class(&'static self, thread: &Thread, index: u16) -> Result<&'static Self> {
        let name = self.pool().class_name(index).map_err(self.malformed(thread))?;
        let resolve = || {
            let class = self.load_named(thread, name)?;
            access::check_class(thread, self, class)?;
            self.check_belief(thread, class).map(|()| class)
        };
        // SAFETY: the entry is a class.
        unsafe { self.resolve_entry(thread, index, resolve) }
    }

    /// Loads the class that this one means by `name`, without checking access.
    pub fn load_named(&'static self, thread: &Thread, name: &[u8]) -> Result<&'static Self> {
        if self.is_named(name) { Ok(self) } else { self.loader().load(thread, name) }
    }

    /// A hidden class knows itself by the name in its class file.
    fn is_named(&self, name: &[u8]) -> bool {
        self.declared().file.name() == Ok(name)
    }

    /// What a `Class` entry resolves to, if that is known without running anything. It is no safepoint.
    pub fn resolved_class(&'static self, index: u16) -> Option<&'static Self> {
        let name = self.pool().class_name(index).ok()?;
        // SAFETY: the entry is a class.
        unsafe { self.entry(index) }.or_else(|| {
            let class = if self.is_named(name) { self } else { self.loader().find_loaded(name)? };
            let has_failed =
                self.declared().resolved.failures.lock().iter().any(|failure| failure.0 == Attempt::Entry(index));
            (!has_failed && access::is_known_accessible(self, class) && self.is_right_about(class)).then_some(class)
        })
    }
}
