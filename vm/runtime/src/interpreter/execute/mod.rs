//! Running instructions. Each has a function that ends by jumping to the next one's, so the [`State`] stays in the
//! argument registers and every jump has a prediction of its own.
//!
//! The jumps are calls in tail position, which the optimiser makes of any function that lends out none of its locals. So
//! what needs more goes through [`State::aside`], and [`State::check_depth`] notices a function that keeps its frame.
//!
//! The instruction and stack pointers are saved to the frame before anything that can reach a safepoint, while the
//! operands are still on the stack, so the collector sees the frame as it is before an instruction.

/// Gives the functions for the codes of a module, as `handler`.
macro_rules! instructions {
    (|$it:ident| $($($code:ident)|+ => $body:expr,)*) => {
        pub(super) const fn handler(code: Code) -> Option<super::Handler> {
            match code {
                $($(Code::$code)|+ => Some(instructions!(@first $($code)+, |$it| $body)),)*
                _ => None,
            }
        }
    };
    (@first $name:ident $($other:ident)*, |$it:ident| $body:expr) => {{
        handler!($name, |$it| $body);
        $name
    }};
}

/// Defines a [`Handler`].
macro_rules! handler {
    ($(#[$attribute:meta])* $name:ident, |$it:ident| $body:expr) => {
        $(#[$attribute])*
        #[allow(non_snake_case, reason = "a profile then shows an instruction's name")]
        unsafe fn $name(
            thread: &crate::Thread,
            pc: *const $crate::interpreter::op::OpCell,
            sp: *mut u64,
            locals: *mut u64,
            sites: *const $crate::interpreter::profile::Pair,
            op: $crate::interpreter::op::Op,
        ) -> u64 {
            let $it = $crate::interpreter::execute::State { thread, pc, sp, locals, sites, op };
            // SAFETY: verified code gives each instruction operands of the right types within the frame, an instruction
            // names only what its code says, and no raw reference is used after a safepoint without being read again.
            unsafe { $body }
        }
    };
}

/// The object in a slot. Null ends the instruction.
macro_rules! object {
    ($it:ident, $slot:expr) => {
        match ibrik_heap::ObjectRef::from_address($slot as usize) {
            Some(object) => object,
            None => return $it.throw(|thread| thread.null_pointer()),
        }
    };
}

mod arithmetic;
mod arrays;
mod branches;
mod fields;
mod invocations;
mod objects;
mod sequences;
mod stack;

pub(super) use self::sequences::{LONGEST_SEQUENCE, first_of_sequence, fuse};
use super::Frame;
use super::op::{Code, Op, OpCell};
use super::profile::{Pair, TypeSite};
use crate::compiled::stack_pointer;
use crate::{Result, Thread, Thrown};

/// It takes the parts of a [`State`], and gives the result of the lowest frame, unless the thread has an exception.
type Handler = unsafe fn(&Thread, *const OpCell, *mut u64, *mut u64, *const Pair, Op) -> u64;

/// The function for one instruction alone.
const fn handler_of(code: Code) -> Handler {
    let candidates = [
        arithmetic::handler(code),
        arrays::handler(code),
        branches::handler(code),
        fields::handler(code),
        invocations::handler(code),
        objects::handler(code),
        stack::handler(code),
    ];
    let mut position = 0;
    loop {
        if let Some(handler) = candidates[position] {
            return handler;
        }
        position += 1;
    }
}

/// By an instruction's first byte: the codes, and then the sequences.
static HANDLERS: [Handler; 256] = {
    let mut table = [handler_of(Code::Nop); 256];
    let mut byte = 0;
    while byte < Code::COUNT + sequences::ALL.len() {
        table[byte] = match Code::from_byte(byte as u8) {
            Some(code) => handler_of(code),
            None => sequences::ALL[byte - Code::COUNT].handler,
        };
        byte += 1;
    }
    table
};

/// One call of [`execute`]. It lies on the machine's stack, just above the running handler.
pub(crate) struct Execution {
    base: *mut Frame,
}

/// Runs the top frame, and what it calls, until the frame above `base` returns or anything throws.
///
/// # Safety
/// There are frames above `base`, all interpreted, and their code is verified or the JDK's.
#[inline(always)]
pub(super) unsafe fn execute(thread: &Thread, base: *mut Frame) -> Result<u64> {
    let execution = Execution { base };
    let outer = thread.execution.replace(&raw const execution);
    // SAFETY: the caller's promise.
    let result = unsafe { State::of(thread, thread.top_frame.get()).dispatch() };
    thread.execution.set(outer);
    if thread.exception.word() == 0 { Ok(result) } else { Err(Thrown(())) }
}

/// The top frame's running instruction. A method that takes it by value and gives a `u64` ends the handler.
///
/// # Safety
/// All the unsafe methods need that, and that the slots and sites which they are told of are the instruction's.
#[derive(Clone, Copy)]
struct State<'a> {
    thread: &'a Thread,
    pc: *const OpCell,
    sp: *mut u64,
    locals: *mut u64,
    sites: *const Pair,
    op: Op,
}

impl<'a> State<'a> {
    /// More than the frames of [`execute`]'s caller and of one handler take.
    const GREATEST_DEPTH: usize = 1024;

    /// The state that `frame` has saved, ready to be dispatched.
    #[inline(always)]
    unsafe fn of(thread: &'a Thread, frame: *mut Frame) -> Self {
        // SAFETY: the type's promise.
        let frame = unsafe { &*frame };
        let sites = frame.routine().sites.as_ptr();
        Self { thread, pc: frame.pc, sp: frame.sp, locals: frame.locals, sites, op: Op::new(Code::Nop, 0, 0, 0) }
    }

    #[inline(always)]
    fn frame(self) -> *mut Frame {
        self.thread.top_frame.get()
    }

    #[inline(always)]
    unsafe fn save(self) {
        // SAFETY: the type's promise.
        unsafe { ((*self.frame()).pc, (*self.frame()).sp) = (self.pc, self.sp) };
    }

    /// The slot so many below the top, counted from 1.
    #[inline(always)]
    unsafe fn top(self, depth: usize) -> u64 {
        // SAFETY: the type's promise.
        unsafe { *self.sp.sub(depth) }
    }

    #[inline(always)]
    fn pop(self, slots: usize) -> Self {
        Self { sp: self.sp.wrapping_sub(slots), ..self }
    }

    /// With no slots the value is written all the same, where the stack is free.
    #[inline(always)]
    unsafe fn push(self, slots: usize, value: u64) -> Self {
        // SAFETY: the type's promise.
        unsafe { *self.sp = value };
        Self { sp: self.sp.wrapping_add(slots), ..self }
    }

    #[inline(always)]
    unsafe fn counters(self) -> &'a Pair {
        // SAFETY: the type's promise.
        unsafe { &*self.sites.add(self.op.a().into()) }
    }

    #[inline(always)]
    unsafe fn type_site(self) -> &'a TypeSite {
        // SAFETY: the type's promise.
        unsafe { &*self.sites.add(self.op.a().into()).cast() }
    }

    #[inline(always)]
    unsafe fn go(self, handler: Handler) -> u64 {
        // SAFETY: the type's promise.
        unsafe { handler(self.thread, self.pc, self.sp, self.locals, self.sites, self.op) }
    }

    /// Runs `op`, which need not be what stands at the instruction pointer.
    #[inline(always)]
    unsafe fn run(self, op: Op) -> u64 {
        // SAFETY: the type's promise.
        unsafe { Self { op, ..self }.go(HANDLERS[usize::from(op.byte())]) }
    }

    #[inline(always)]
    unsafe fn dispatch(self) -> u64 {
        // SAFETY: the type's promise.
        unsafe { self.run((*self.pc).get()) }
    }

    #[inline(always)]
    unsafe fn next(self) -> u64 {
        // SAFETY: the type's promise; verified code does not run off its end.
        unsafe { Self { pc: self.pc.add(1), ..self }.dispatch() }
    }

    /// Pops slots, pushes a value that takes `pushed` slots, and goes on.
    #[inline(always)]
    unsafe fn replace(self, popped: usize, pushed: usize, value: u64) -> u64 {
        // SAFETY: the type's promise.
        unsafe { self.pop(popped).push(pushed, value).next() }
    }

    #[inline(always)]
    unsafe fn throw(self, raise: impl FnOnce(&Thread) -> Thrown) -> u64 {
        #[cold]
        #[inline(never)]
        fn throw(thread: &Thread, raise: impl FnOnce(&Thread) -> Thrown) -> u64 {
            let Thrown(()) = raise(thread);
            0
        }
        // SAFETY: the type's promise.
        unsafe { self.save() };
        throw(self.thread, raise)
    }

    /// Does `work` in a machine frame of its own, and ends with `finish` unless that throws. It may be a safepoint. It
    /// gets the stack pointer and the instruction as arguments, and what it captures and gives must fit two registers.
    #[inline(always)]
    unsafe fn aside<T>(
        self,
        work: impl FnOnce(&Thread, *mut u64, Op) -> Result<T>,
        finish: impl FnOnce(T) -> u64,
    ) -> u64 {
        #[inline(never)]
        fn aside<T>(thread: &Thread, sp: *mut u64, op: Op, work: impl FnOnce(&Thread, *mut u64, Op) -> T) -> T {
            work(thread, sp, op)
        }
        // SAFETY: the type's promise.
        unsafe { self.save() };
        aside(self.thread, self.sp, self.op, work).map_or(0, finish)
    }

    /// A handler that called the next would pile up frames, unchecked, in any loop that it is part of.
    fn check_depth(thread: &Thread) {
        let depth = thread.execution.get() as usize - stack_pointer();
        assert!(depth < Self::GREATEST_DEPTH, "a handler of the interpreter has kept its machine frame");
    }
}
