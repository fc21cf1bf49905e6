//! Calls across the border: from Rust into compiled code, and from compiled code to a method that has none.

use core::mem::MaybeUninit;
use core::sync::atomic::Ordering;

use ibrik_classfile::{BasicType, Kind};
use smallvec::SmallVec;

use super::arch::INTEGER_ARGUMENTS;
use super::{CompiledFrames, loans};
use crate::interpreter::{self, Frame, FrameKind, Routine};
use crate::memory::metadata;
use crate::{Method, Result, Thread, Thrown};

/// Where the code that enters a loop finds an interpreted frame's parts. It is given the frame's address.
pub mod frame_offsets {
    use crate::interpreter::Frame;

    pub const MONITOR: usize = core::mem::offset_of!(Frame, monitor);
    /// The locals end where the frame starts.
    pub const STACK: usize = size_of::<Frame>();
}

pub(super) const FLOAT_ARGUMENTS: usize = 8;

/// The argument registers, as the stubs save them. The first of each kind also carries a result.
#[repr(C)]
pub(super) struct Registers {
    pub integers: [MaybeUninit<u64>; 8],
    pub floats: [MaybeUninit<u64>; FLOAT_ARGUMENTS],
}

impl Registers {
    /// # Safety
    /// A stub has saved that register.
    pub unsafe fn integer(&self, number: usize) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { self.integers[number].assume_init() }
    }

    /// # Safety
    /// A stub has saved the result registers.
    pub unsafe fn result(&self, kind: Option<Kind>) -> u64 {
        let is_float = matches!(kind, Some(Kind::Float | Kind::Double));
        // SAFETY: the caller's promise.
        unsafe { if is_float { self.floats[0] } else { self.integers[0] }.assume_init() }
    }
}

/// How a stub ends: it returns `value` from the machine frame `frame`, which is its own or one further up.
#[repr(C)]
pub(crate) struct Leave {
    pub value: u64,
    pub frame: usize,
}

unsafe extern "C" {
    fn ibrik_enter(thread: *const (), registers: *mut Registers, entry: usize, stack: *const u64, count: usize);
    fn ibrik_enter_return();
    fn ibrik_call_interpreter();
    fn ibrik_call_service();
    fn ibrik_call_service_preserving();
    fn ibrik_return_to_interpreter();
}

pub(crate) fn interpreter_entry() -> usize {
    ibrik_call_interpreter as *const () as usize
}

/// What compiled code calls with a [`Service`](super::Service) and its arguments, as it would a method.
pub fn service_entry() -> usize {
    ibrik_call_service as *const () as usize
}

/// As [`service_entry`], but it preserves every register, and leaves the result in the thread.
pub fn preserving_service_entry() -> usize {
    ibrik_call_service_preserving as *const () as usize
}

pub(super) fn enter_return() -> usize {
    ibrik_enter_return as *const () as usize
}

pub(super) fn redirected_return() -> usize {
    ibrik_return_to_interpreter as *const () as usize
}

impl Method {
    /// It means nothing for a native.
    #[inline(always)]
    pub(crate) fn compiled_entry(&self) -> Option<usize> {
        Some(self.entry.load(Ordering::Acquire)).filter(|&entry| entry != interpreter_entry())
    }

    #[inline(always)]
    pub fn is_compiled(&self) -> bool {
        self.compiled_entry().is_some()
    }
}

enum Place {
    Integer(usize),
    Float(usize),
    Stack(usize),
}

/// Each argument's slot for the interpreter, and its place for compiled code.
#[inline(always)]
fn places(kinds: &[Kind]) -> impl Iterator<Item = (usize, Place)> + Clone {
    let (mut slots, mut integers, mut floats, mut stack) = (0, 1, 0, 0);
    let take = |next: &mut usize, amount| core::mem::replace(next, *next + amount);
    kinds.iter().map(move |&kind| {
        let place = match kind {
            Kind::Float | Kind::Double if floats < FLOAT_ARGUMENTS => Place::Float(take(&mut floats, 1)),
            Kind::Int | Kind::Long | Kind::Reference if integers < INTEGER_ARGUMENTS => {
                Place::Integer(take(&mut integers, 1))
            }
            _ => Place::Stack(take(&mut stack, 1)),
        };
        (take(&mut slots, kind.slots().into()), place)
    })
}

/// Calls a method's compiled code.
///
/// # Safety
/// `entry` is that code, and `arguments` are the method's.
#[inline(always)]
pub(crate) unsafe fn call(thread: &Thread, routine: &Routine, entry: usize, arguments: *const u64) -> Result<u64> {
    // SAFETY: the caller's promise.
    unsafe { enter(thread, routine.method, entry, routine.parameters(), arguments) }
}

/// # Safety
/// `entry` is code of `method` that takes arguments of these kinds, which lie at `arguments`.
#[inline(always)]
pub(super) unsafe fn enter(
    thread: &Thread,
    method: &Method,
    entry: usize,
    kinds: &[Kind],
    arguments: *const u64,
) -> Result<u64> {
    let mut registers =
        Registers { integers: [MaybeUninit::uninit(); 8], floats: [MaybeUninit::uninit(); FLOAT_ARGUMENTS] };
    let mut stack = SmallVec::<[u64; 8]>::new();
    registers.integers[0].write(method.address().into());
    for (slot, place) in places(kinds) {
        // SAFETY: the caller's promise.
        let value = unsafe { *arguments.add(slot) };
        match place {
            Place::Integer(number) => registers.integers[number] = MaybeUninit::new(value),
            Place::Float(number) => registers.floats[number] = MaybeUninit::new(value),
            Place::Stack(_) => stack.push(value),
        }
    }
    // SAFETY: the caller's promise; the stub saves the result registers.
    let result = unsafe {
        ibrik_enter(core::ptr::from_ref(thread).cast(), &raw mut registers, entry, stack.as_ptr(), stack.len());
        registers.result(method.result().kind())
    };
    match method.result() {
        _ if thread.exception.word() != 0 => Err(Thrown(())),
        // SAFETY: the code has just returned it.
        BasicType::Reference => unsafe { loans::settled(thread, result) },
        _ => Ok(result),
    }
}

/// Runs `body` for compiled code, whose frames begin with the caller of the machine frame `frame`.
///
/// # Safety
/// As for [`CompiledFrames::above`].
#[inline(always)]
pub(super) unsafe fn call_out<T>(thread: &Thread, frame: usize, body: impl FnOnce() -> T) -> T {
    let previous = thread.top_frame.get();
    let mut marker =
        Frame { previous, pc: frame as _, kind: FrameKind::Compiled, ..Frame::bottom(thread.free_slots()) };
    thread.top_frame.set(&raw mut marker);
    let result = body();
    thread.top_frame.set(previous);
    result
}

/// Returns a result from the machine frame `frame`, or throws from it.
///
/// # Safety
/// As for [`CompiledFrames::above`].
#[inline(always)]
pub(super) unsafe fn leave(thread: &Thread, frame: usize, outcome: Result<u64>) -> Leave {
    match outcome {
        Ok(value) => Leave { value, frame },
        // SAFETY: the caller's promise.
        Err(_) => Leave { value: 0, frame: unsafe { CompiledFrames::above(thread, frame) }.unwind() },
    }
}

/// Where a call from compiled code arrives if the method has no compiled code.
///
/// # Safety
/// Only its stub calls it.
pub(super) unsafe extern "C" fn interpret(thread: &Thread, registers: *mut Registers, frame: usize) -> Leave {
    // SAFETY: compiled code has passed the method and its arguments, the last of them above the return address, and
    // the interpreter's stack always has room for them.
    unsafe {
        let method: &Method = metadata::widen((*registers).integer(0) as u32);
        let outcome = call_out(thread, frame, || {
            if crate::vm().options.deoptimize_a_lot {
                super::deoptimize::stress_callers(thread);
            }
            let kinds = method.prepare(thread)?.parameters();
            let passed = places(kinds).map(|(slot, place)| match place {
                Place::Integer(number) => (slot, (&raw mut (*registers).integers[number]).cast()),
                Place::Float(number) => (slot, (&raw mut (*registers).floats[number]).cast()),
                Place::Stack(position) => (slot, (frame as *mut u64).add(2 + position)),
            });
            if crate::vm().has_value_types() {
                let references = passed.clone().zip(kinds).filter(|(_, kind)| **kind == Kind::Reference);
                loans::settle(thread, references.map(|((_, place), _)| place))?;
            }
            let arguments = thread.free_slots();
            passed.for_each(|(slot, place)| *arguments.add(slot) = *place);
            interpreter::invoke(thread, method, arguments)
        });
        leave(thread, frame, outcome)
    }
}
