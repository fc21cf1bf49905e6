//! Calls that the launcher is told of until the checkpoint, such as those that make a generator without a seed.
//!
//! A watched method has a limit of zero calls and is neither compiled nor inlined, so each call takes the interpreter's
//! slow way in. Other methods pay nothing, and after a restore neither do these.

use alloc::vec::Vec;
use core::sync::atomic::{AtomicBool, Ordering};

use ibrik_classfile::BasicType;

use crate::compiled::Tiering;
use crate::interpreter::Routine;
use crate::{Method, Result, Thread, Value, vm};

pub trait Watcher: Sync {
    /// It gives the same answer each time, and is not asked about native methods.
    fn watches(&self, method: &Method) -> bool;

    /// Runs before the method has a frame. A receiver is the first argument.
    fn entering(&'static self, thread: &Thread, method: &'static Method, arguments: Vec<Value>) -> Result<()>;
}

pub(crate) struct Watch {
    watcher: Option<&'static dyn Watcher>,
    /// It changes in a pause, so it is relaxed.
    has_ended: AtomicBool,
}

impl Watch {
    pub fn new(watcher: Option<&'static dyn Watcher>) -> Self {
        Self { watcher, has_ended: AtomicBool::new(false) }
    }

    pub fn end(&self) {
        self.has_ended.store(true, Ordering::Relaxed);
    }

    fn watcher(&self) -> Option<&'static dyn Watcher> {
        self.watcher.filter(|_| !self.has_ended.load(Ordering::Relaxed))
    }
}

impl Method {
    pub fn is_watched(&self) -> bool {
        vm().watch.watcher().is_some_and(|watcher| !self.is_native() && watcher.watches(self))
    }
}

/// Tells the watcher of a call, or makes the routine an ordinary one if the watch has ended. It is a safepoint.
///
/// # Safety
/// The routine's arguments lie at `slots`.
#[cold]
pub(crate) unsafe fn report(thread: &Thread, routine: &'static Routine, mut slots: *const u64) -> Result<()> {
    let Some(watcher) = vm().watch.watcher() else {
        routine.with_rare(|_| {
            if routine.is_watched.swap(false, Ordering::Relaxed) {
                routine.call_limit.store(Tiering::first_call_limit(), Ordering::Relaxed);
            }
        });
        return Ok(());
    };
    let method = routine.method;
    let receiver = (!method.is_static()).then_some(BasicType::Reference);
    let types = receiver.into_iter().chain(method.signature().parameters().map(|each| each.basic_type));
    let take = |basic_type: BasicType| {
        let next = slots.wrapping_add(basic_type.slots().into());
        // SAFETY: the caller's promise.
        unsafe { Value::from_slot(thread, basic_type, *core::mem::replace(&mut slots, next)) }
    };
    watcher.entering(thread, method, types.map(take).collect())
}
