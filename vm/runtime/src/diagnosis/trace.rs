//! The stack of a thread that was stopped at any instruction. Its chain of frames may be half changed, so every address
//! is checked before it is read, and nothing here takes a lock or allocates.

use core::mem::offset_of;

use ibrik_platform::address_space::CODE;
use ibrik_platform::diagnosis::Trace;

use crate::Thread;
use crate::interpreter::{Frame, FrameKind};

/// A chain that is longer may be a loop.
const MOST_FRAMES: usize = 4096;

pub(super) enum Step {
    /// An address in the Rust code that runs above all Java methods.
    Rust(usize),
    /// An address in compiled code.
    Compiled(usize),
    /// An interpreted or native method's frame. Its fields are unchecked, but for the routine being readable.
    Frame(*const Frame),
}

pub(super) fn thread_of<'a>(trace: &Trace<'a>) -> Option<&'a Thread> {
    // SAFETY: the word is that of the thread which was interrupted.
    trace.poll_word.map(|word| unsafe { Thread::of_poll_word(word) })
}

/// The frames of a thread's own chain, with their kinds as numbers.
fn chain(thread: Option<&Thread>) -> impl Iterator<Item = (*const Frame, u8)> + Clone {
    let checked = move |frame: *mut Frame| {
        (frame.is_aligned() && thread?.stack.holds(frame as usize, size_of::<Frame>())).then_some(frame.cast_const())
    };
    let top = thread.and_then(|thread| checked(thread.top_frame.get()));
    // SAFETY: the frames lie in the thread's stacks, and any bits are valid for what is read.
    unsafe {
        core::iter::successors(top, move |&frame| checked((*frame).previous))
            .take(MOST_FRAMES)
            .map(|frame| (frame, frame.byte_add(offset_of!(Frame, kind)).cast::<u8>().read()))
    }
}

/// Offers the steps, innermost first. The machine's stack has the compiled frames, and markers in the thread's chain say
/// where the others come between them.
pub(super) fn follow(trace: Trace, visit: &mut dyn FnMut(Step)) {
    let (mut frames, is_readable) = (chain(thread_of(&trace)), trace.is_readable);
    let is_marker = |&(_, kind): &(_, u8)| kind == FrameKind::Compiled as u8;
    let step = |(frame, kind): (*const Frame, u8)| {
        // SAFETY: as in `chain`.
        let routine = unsafe { (*frame).routine };
        let is_method = [FrameKind::Interpreted as u8, FrameKind::Native as u8].contains(&kind);
        let is_sound = || {
            routine.is_aligned() && is_readable(routine as usize) && is_readable(routine.wrapping_add(1) as usize - 1)
        };
        (is_method && is_sound()).then_some(Step::Frame(frame))
    };
    let (mut marker, mut is_above_java) = (frames.clone().find(is_marker), true);
    for call in trace.calls {
        // SAFETY: as in `chain`.
        if marker.is_some_and(|(marker, _)| unsafe { (*marker).pc } as usize <= call.callee_frame) {
            frames.by_ref().take_while(|frame| !is_marker(frame)).filter_map(step).for_each(&mut *visit);
            (marker, is_above_java) = (frames.clone().find(is_marker), false);
        }
        if CODE.contains(call.address) {
            is_above_java = false;
            visit(Step::Compiled(call.address));
        } else if is_above_java {
            visit(Step::Rust(call.address));
        }
    }
    frames.filter_map(step).for_each(visit);
}
