//! Throwing through interpreted frames.

use ibrik_heap::ObjectRef;

use super::Frame;
use crate::thread::monitor;
use crate::{Local, Object, Result, Thread, Thrown};

/// Pops frames until one has a handler, and makes that frame go on there. Fails if it comes down to `base`.
///
/// # Safety
/// All frames above `base` are interpreted ones.
pub(super) unsafe fn find_handler(thread: &Thread, base: *mut Frame, thrown: Thrown) -> Result<()> {
    let mut exception = thread.catch(thrown);
    while thread.top_frame.get() != base {
        let frame = thread.top_frame.get();
        // SAFETY: the caller's promise. The frame is not borrowed while a class loads, when it may be visited.
        unsafe {
            (*frame).sp = Frame::stack(frame);
            let (routine, index) = ((*frame).routine(), (*frame).index());
            let target = handler_for(thread, routine, index, &mut exception);
            routine.record_throw(index, target);
            if let Some(target) = target {
                (*frame).sp.write(Object::word(Some(&exception)));
                ((*frame).sp, (*frame).pc) = ((*frame).sp.add(1), &routine.ops[target as usize]);
                return Ok(());
            }
            if let Some(object) = ObjectRef::from_address((*frame).monitor as usize) {
                monitor::try_exit(thread, object);
            }
            thread.top_frame.set((*frame).previous);
        }
    }
    Err(thread.throw(&exception))
}

/// If a catch type cannot be resolved, that error takes the exception's place, and the search goes on.
fn handler_for(thread: &Thread, routine: &super::Routine, index: u32, exception: &mut Local) -> Option<u32> {
    for handler in routine.handlers.iter().filter(|handler| handler.covers(index)) {
        let class = routine.method.class();
        match (handler.catch_type != 0).then(|| class.resolve_class(thread, handler.catch_type)).transpose() {
            Ok(catch_type) if catch_type.is_none_or(|class| exception.is_instance_of(class)) => {
                return Some(handler.target);
            }
            Ok(_) => (),
            Err(thrown) => *exception = thread.catch(thrown),
        }
    }
    None
}
