//! Where native extensions meet the runtime. A kernel that has none installs nothing, and every hook is then skipped.

use alloc::string::String;

use ibrik_heap::{Arbiter, ObjectRef, Report};
use spin::Once;

use crate::native::Native;
use crate::{Method, Object, Thread};

/// The natives of the extensions, and the verdicts on their counted objects.
pub trait Extensions: Arbiter + Sync {
    /// The native whose types are those of `method`.
    fn find_native(&self, method: &Method) -> Option<&'static Native>;

    /// What is wrong with the extensions' natives of that name, if there are any.
    fn explain_missing(&self, method: &Method) -> Option<String>;

    /// As [`ibrik_heap::Roots::sweep_weak`].
    fn sweep(&self, visit: &mut dyn FnMut(&mut Option<ObjectRef>));

    /// Ends each collection, within its pause.
    fn note_collection(&self, report: &Report);

    /// Blocks until what collections have left in doubt is judged. It tells whether verdicts have freed memory since
    /// the heap was last exhausted.
    fn await_verdict(&self, thread: &Thread) -> bool;

    /// Blocks while the referent of a `java.lang.ref.Reference` waits for a verdict.
    fn await_referent(&self, thread: &Thread, reference: &Object);
}

static INSTALLED: Once<&'static dyn Extensions> = Once::new();

/// It comes before the virtual machine is made.
pub fn install(extensions: &'static dyn Extensions) {
    INSTALLED.call_once(|| extensions);
}

#[inline]
pub fn installed() -> Option<&'static dyn Extensions> {
    INSTALLED.get().copied()
}

impl Thread {
    /// Follows a collection whose result the caller needs: see [`Extensions::await_verdict`].
    pub fn await_verdict(&self) -> bool {
        installed().is_some_and(|extensions| extensions.await_verdict(self))
    }
}
