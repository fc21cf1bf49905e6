//! Calls from compiled code to a native method, with the arguments left in their registers.
//!
//! The method's entry is a stub that opens a frame, replaces the first argument, and calls a function that Rust has
//! generated for this one native. So nothing is decoded at run time, and the optimiser sees the native and its frames
//! together: if it reaches no safepoint, the frames vanish.

use core::sync::atomic::Ordering;

use ibrik_classfile::Kind;

use super::arch::INTEGER_ARGUMENTS;
use super::calls::{FLOAT_ARGUMENTS, Leave, call_out, leave};
use super::loans::Passing;
use crate::interpreter::{self, Frame, FrameKind, Routine};
use crate::native::Arguments;
use crate::{Method, Result, Thread, vm};

unsafe extern "C" {
    fn ibrik_call_native();
}

/// What the stub keeps just below its frame pointer.
#[repr(C)]
pub(crate) struct NativeCall<'a> {
    routine: &'static Routine,
    thread: &'a Thread,
}

impl Routine {
    /// Has compiled code call this native directly, unless it needs what only the interpreter's way in does.
    pub(crate) fn open_native_entry(&self) {
        let floats = self.parameters().iter().filter(|kind| matches!(kind, Kind::Float | Kind::Double)).count();
        let fits_registers = floats <= FLOAT_ARGUMENTS && self.parameters().len() - floats < INTEGER_ARGUMENTS;
        let takes_loans = || self.method.parameter_passing().any(|passing| passing != Passing::Plain);
        if self.native_entry != 0
            && fits_registers
            && !takes_loans()
            && !self.method.is_synchronized()
            && !vm().options.deoptimize_a_lot
        {
            self.method.entry.store(ibrik_call_native as *const () as usize, Ordering::Release);
        }
    }
}

impl Method {
    pub(super) const ROUTINE_OFFSET: usize = core::mem::offset_of!(Self, routine);
}

impl<'a> NativeCall<'a> {
    #[inline(always)]
    fn frame(&self) -> usize {
        core::ptr::from_ref(self).addr() + size_of::<Self>()
    }

    /// Runs the native, once `spill` has written its arguments as slots.
    ///
    /// # Safety
    /// The stub has passed this call, and the two functions are the native's.
    #[inline(always)]
    pub unsafe fn run(
        &self,
        slots: *mut u64,
        spill: impl FnOnce(*mut u64),
        native: impl FnOnce(&'a Thread, Arguments<'a>) -> Result<u64>,
    ) -> Leave {
        let thread = self.thread;
        if thread.needs_stack_check() {
            spill(thread.free_slots());
            // SAFETY: the caller's promise, and the interpreter's stack always has room for one call's arguments.
            return unsafe { self.run_after_safepoint() };
        }
        spill(slots);
        let body = || {
            let (previous, bottom) = (thread.top_frame.get(), Frame::bottom(thread.free_slots()));
            let mut frame = Frame { previous, locals: slots, routine: self.routine, kind: FrameKind::Native, ..bottom };
            thread.top_frame.set(&raw mut frame);
            // SAFETY: the frame holds the arguments until `call_out` takes it off the chain.
            native(thread, unsafe { Arguments::new(slots) })
        };
        // SAFETY: compiled code has called the stub, whose frame this is.
        unsafe { leave(thread, self.frame(), call_out(thread, self.frame(), body)) }
    }

    /// # Safety
    /// As for [`NativeCall::run`], with the arguments where the interpreter's stack is free.
    #[cold]
    #[inline(never)]
    unsafe fn run_after_safepoint(&self) -> Leave {
        let (thread, frame) = (self.thread, self.frame());
        // SAFETY: the caller's promise.
        unsafe {
            let invoke = || interpreter::invoke(thread, self.routine.method, thread.free_slots());
            leave(thread, frame, call_out(thread, frame, invoke))
        }
    }
}
