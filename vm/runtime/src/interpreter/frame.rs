//! The chain of a thread's frames.
//!
//! An interpreted frame lies on the interpreter's stack between its locals and its operand stack, and its first
//! locals are the arguments where the caller pushed them. The other kinds lie on the machine's stack, and mark what
//! else is running. Whichever is on top, the interpreter's stack is free from its `sp` up, with room for a call.

use core::sync::atomic::Ordering;

use ibrik_classfile::Kind;

use super::Routine;
use super::op::OpCell;
use crate::{Result, Thread};

/// The slots that are always committed above the top frame's operand stack: the arguments of any one call.
const SPARE_SLOTS: usize = 258;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum FrameKind {
    Interpreted,
    /// A native method and its arguments.
    Native,
    /// The arguments of a method that has not started yet.
    Arguments,
    /// Compiled frames, which begin with the caller of the machine frame `pc`.
    Compiled,
    Bottom,
}

#[repr(C)]
pub(crate) struct Frame {
    pub previous: *mut Frame,
    /// While the frame waits for a callee, this is below the arguments, which are then the callee's.
    pub sp: *mut u64,
    /// The instruction that is running.
    pub pc: *const OpCell,
    pub locals: *mut u64,
    pub routine: *const Routine,
    /// The object that a synchronized method has locked, or 0.
    pub monitor: u64,
    pub kind: FrameKind,
}

impl Frame {
    const SLOTS: usize = size_of::<Self>() / size_of::<u64>();

    #[inline(always)]
    pub fn bottom(free: *mut u64) -> Self {
        let (previous, pc, routine) = (core::ptr::null_mut(), core::ptr::null(), core::ptr::null());
        Self { previous, sp: free, pc, locals: free, routine, monitor: 0, kind: FrameKind::Bottom }
    }

    /// How far the interpreter's stack must be committed for a frame with these locals.
    #[inline(always)]
    pub fn end(routine: &Routine, locals: *mut u64) -> *const u64 {
        locals
            .wrapping_add(usize::from(routine.max_locals) + Self::SLOTS + usize::from(routine.max_stack) + SPARE_SLOTS)
    }

    /// Makes an interpreted frame the top one, before its first instruction.
    ///
    /// # Safety
    /// `locals` is where the stack is free, and the stack is committed up to [`Frame::end`].
    #[inline(always)]
    pub unsafe fn push(thread: &Thread, routine: &'static Routine, locals: *mut u64) -> *mut Self {
        // SAFETY: the caller's promise.
        unsafe {
            let frame = locals.add(routine.max_locals.into()).cast::<Self>();
            let (previous, sp, pc) = (thread.top_frame.replace(frame), Self::stack(frame), routine.ops.as_ptr());
            frame.write(Self { previous, sp, pc, locals, routine, monitor: 0, kind: FrameKind::Interpreted });
            frame
        }
    }

    /// The bottom of an interpreted frame's operand stack.
    #[inline(always)]
    pub fn stack(frame: *mut Self) -> *mut u64 {
        frame.wrapping_add(1).cast()
    }

    /// The routine of a frame that is interpreted, native or only arguments.
    #[inline(always)]
    pub fn routine(&self) -> &'static Routine {
        debug_assert!(!self.routine.is_null());
        // SAFETY: such a frame has one, which is freed only with its class, and a frame keeps that loaded.
        unsafe { &*self.routine }
    }

    /// The index of an interpreted frame's instruction.
    #[inline]
    pub fn index(&self) -> u32 {
        ((self.pc as usize - self.routine().ops.as_ptr() as usize) / size_of::<OpCell>()) as u32
    }

    /// Offers the references in a frame that is interpreted, native or only arguments.
    ///
    /// # Safety
    /// The frame is in the chain of a thread that is stopped.
    pub unsafe fn visit_roots(frame: *mut Self, visit: &mut impl FnMut(*mut u64)) {
        // SAFETY: the caller's promise.
        let (monitor, this) = unsafe { (&raw mut (*frame).monitor, frame.read()) };
        let routine = this.routine();
        visit(monitor);
        if this.kind == FrameKind::Interpreted {
            routine.for_each_reference(this.index(), |slot| {
                let slot =
                    this.locals.wrapping_add(slot + if slot < routine.max_locals.into() { 0 } else { Self::SLOTS });
                if slot < this.sp {
                    visit(slot);
                }
            });
        } else {
            let mut slot = this.locals;
            for &kind in routine.parameters() {
                if kind == Kind::Reference {
                    visit(slot);
                }
                slot = slot.wrapping_add(kind.slots().into());
            }
        }
    }
}

impl Routine {
    /// Whether a call may simply push a frame with these locals.
    #[inline(always)]
    pub(super) fn admits_quickly(&self, thread: &Thread, locals: *mut u64) -> bool {
        self.calls.load(Ordering::Relaxed) < self.call_limit.load(Ordering::Relaxed)
            && Frame::end(self, locals) as usize <= thread.stack.interpreter_limit()
    }
}

impl Thread {
    /// Where the interpreter's stack is free.
    #[inline(always)]
    pub(crate) fn free_slots(&self) -> *mut u64 {
        // SAFETY: a running thread has at least its bottom frame.
        unsafe { (*self.top_frame.get()).sp }
    }

    /// Runs `body` with a frame on top that holds the arguments which lie where the stack is free.
    #[inline(always)]
    pub(super) fn holding_arguments<T>(
        &self,
        kind: FrameKind,
        routine: &'static Routine,
        body: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let (previous, locals) = (self.top_frame.get(), self.free_slots());
        let sp = locals.wrapping_add(routine.method.argument_slots());
        let mut frame = Frame { previous, sp, routine, kind, ..Frame::bottom(locals) };
        self.top_frame.set(&raw mut frame);
        let result = self.reserve_interpreter_stack(sp.wrapping_add(SPARE_SLOTS)).and_then(|()| body());
        self.top_frame.set(previous);
        result
    }
}
