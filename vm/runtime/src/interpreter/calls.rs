//! The calls that are more than a new frame: natives, linkers, compiled code, and the first or a hot call of bytecode.

use core::sync::atomic::Ordering;

use super::execute::execute;
use super::handlers::find_handler;
use super::routine::Implementation;
use super::{Frame, FrameKind, Routine, profile};
use crate::native::{Arguments, NativeFunction};
use crate::thread::monitor;
use crate::{Local, Method, Object, Result, Thread, compiled, errors, watch};

pub(super) enum Admission {
    /// The method has run, and this is its result.
    Returned(u64),
    /// The caller is to push a frame, for which there is room.
    Interpret(&'static Routine),
}

/// Starts a call whose arguments lie where the interpreter's stack is free.
///
/// # Safety
/// The arguments are there, and fit the method.
#[inline(never)]
pub(super) unsafe fn admit(thread: &Thread, mut method: &'static Method) -> Result<Admission> {
    let arguments = thread.free_slots();
    let routine = loop {
        let routine = method.prepare(thread)?;
        match routine.implementation {
            Implementation::Bytecode => break routine,
            // SAFETY: the caller's promise.
            Implementation::Bulk(bulk) => match unsafe { bulk.call(thread, routine, arguments) } {
                Some(result) => return Ok(Admission::Returned(result)),
                None => break routine,
            },
            Implementation::Linker(linker) => {
                // SAFETY: the caller's promise.
                method =
                    unsafe { linker.target(thread, core::slice::from_raw_parts(arguments, method.argument_slots())) }?;
            }
            Implementation::Native(function) => {
                // SAFETY: the caller's promise.
                let run = || unsafe { call_native(thread, method, function, arguments) };
                return thread.holding_arguments(FrameKind::Native, routine, run).map(Admission::Returned);
            }
            Implementation::CheckedNative(function) => {
                // SAFETY: the caller's promise, and the method returns a reference.
                let run = || unsafe { check_result(thread, method, call_native(thread, method, function, arguments)?) };
                return thread.holding_arguments(FrameKind::Native, routine, run).map(Admission::Returned);
            }
        }
    };
    if routine.admits_quickly(thread, arguments) {
        return Ok(Admission::Interpret(routine));
    }
    thread.holding_arguments(FrameKind::Arguments, routine, || {
        thread.check_stack()?;
        if !method.is_compiled() {
            if routine.is_watched.load(Ordering::Relaxed) {
                // SAFETY: the caller's promise.
                unsafe { watch::report(thread, routine, arguments) }?;
            } else if !routine.is_seldom_refused() {
                compiled::note_hot_call(thread, routine);
            }
            thread.reserve_interpreter_stack(Frame::end(routine, arguments))?;
        }
        Ok(())
    })?;
    match method.compiled_entry() {
        // SAFETY: the caller's promise, and the entry is the method's.
        Some(entry) => unsafe { compiled::call(thread, routine, entry, arguments) }.map(Admission::Returned),
        None => Ok(Admission::Interpret(routine)),
    }
}

/// # Safety
/// The top frame holds the arguments.
#[inline(always)]
unsafe fn call_native(
    thread: &Thread,
    method: &'static Method,
    function: NativeFunction,
    arguments: *mut u64,
) -> Result<u64> {
    thread.check_stack()?;
    // SAFETY: the caller's promise.
    let run = || function(thread, unsafe { Arguments::new(arguments) });
    if method.is_synchronized() {
        // SAFETY: the caller's promise.
        monitor::synchronized(thread, &unsafe { lock_of(method, arguments) }.to_local(thread), run)
    } else {
        run()
    }
}

/// Gives back a native's result, if that has the class which the method declares.
///
/// # Safety
/// `result` is 0 or the address of an object since the last safepoint.
#[inline(never)]
unsafe fn check_result(thread: &Thread, method: &Method, result: u64) -> Result<u64> {
    // SAFETY: the caller's promise.
    let Some(object) = (unsafe { Local::from_word(thread, result) }) else { return Ok(0) };
    if !object.is_instance_of(method.class().loader().load_type(thread, method.signature().result)?) {
        return Err(thread.raise(&errors::CLASS_CAST, format_args!("'{method}' has returned a {}", object.class())));
    }
    Ok(Object::word(Some(&object)))
}

/// The object that a synchronized method locks.
///
/// # Safety
/// `arguments` are the method's, and the result is used before the next safepoint.
unsafe fn lock_of<'a>(method: &'static Method, arguments: *const u64) -> &'a Object {
    if method.is_static() {
        method.class().mirror()
    } else {
        // SAFETY: the caller's promise.
        unsafe { Object::at(arguments) }.expect("a receiver is not null")
    }
}

/// Counts a call that [`admit`] or [`Routine::admits_quickly`] has let in, and pushes its frame.
///
/// # Safety
/// As for [`Frame::push`], with the arguments in place.
#[inline(always)]
pub(super) unsafe fn push(thread: &Thread, routine: &'static Routine, arguments: *mut u64) -> *mut Frame {
    profile::count(&routine.calls);
    // SAFETY: the caller's promise.
    unsafe { Frame::push(thread, routine, arguments) }
}

/// As [`push`], and then takes the method's lock, if it has one, and polls.
///
/// # Safety
/// As for [`push`].
#[inline(always)]
pub(super) unsafe fn begin(thread: &Thread, routine: &'static Routine, arguments: *mut u64) {
    // SAFETY: the caller's promise.
    let frame = unsafe { push(thread, routine, arguments) };
    if routine.method.is_synchronized() {
        // SAFETY: as above.
        unsafe { lock(thread, frame) };
    }
    thread.poll();
}

/// # Safety
/// `frame` is the top one, and has just been pushed.
#[inline(never)]
unsafe fn lock(thread: &Thread, frame: *mut Frame) {
    // SAFETY: the caller's promise.
    let object: Local = unsafe { lock_of((*frame).routine().method, (*frame).locals) }.to_local(thread);
    monitor::enter(thread, &object);
    // SAFETY: as above.
    unsafe { (*frame).monitor = Object::word(Some(&object)) };
}

/// Calls a method in whichever way it runs now, and gives its result as a slot.
///
/// # Safety
/// Its arguments lie at `arguments`, which is where the interpreter's stack is free.
pub(crate) unsafe fn invoke(thread: &Thread, method: &'static Method, arguments: *mut u64) -> Result<u64> {
    let base = thread.top_frame.get();
    if thread.needs_stack_check() {
        thread.holding_arguments(FrameKind::Arguments, method.prepare(thread)?, || thread.check_stack())?;
    }
    // SAFETY: the caller's promise.
    unsafe {
        match admit(thread, method)? {
            Admission::Returned(result) => Ok(result),
            Admission::Interpret(routine) => {
                begin(thread, routine, arguments);
                run(thread, base, Ok(()))
            }
        }
    }
}

/// Interprets the frames above `base` until the last of them returns or throws. The top one starts by throwing if
/// `start` says so.
///
/// # Safety
/// There are such frames, and all are interpreted ones.
pub(crate) unsafe fn run(thread: &Thread, base: *mut Frame, mut start: Result<()>) -> Result<u64> {
    loop {
        // SAFETY: the caller's promise, which both functions keep true.
        unsafe {
            if let Err(thrown) = start {
                find_handler(thread, base, thrown)?;
                // A handler may close a loop that has no branch.
                thread.poll();
            }
            match execute(thread, base) {
                Ok(result) => return Ok(result),
                Err(thrown) => start = Err(thrown),
            }
        }
    }
}
