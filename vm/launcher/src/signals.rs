//! Hands signals from outside to the program. A Java thread for that exists only while there is one to deliver.

use ibrik_jdk::signal::{self, Action};
use ibrik_runtime::{Global, Object, Thread, vm};
use spin::Once;

use crate::{questions, start};

/// Present once the JDK can start threads.
static GROUP: Once<Global> = Once::new();

pub fn accept_in(group: &Object) {
    GROUP.call_once(|| group.to_global());
}

/// The work of the kernel's first thread, once it has started the virtual machine.
pub fn relay() -> ! {
    loop {
        let number = vm().platform.next_signal();
        let is_taken = match (signal::action(number), GROUP.get()) {
            (Action::Ignore, _) => true,
            (Action::Dispatch, Some(group)) => {
                vm().threads.spawn(Thread::java_stack_size(None), move |thread| deliver(thread, group, number)).is_ok()
            }
            (Action::Dispatch, None) => false,
            (Action::Default, group) => questions::take(number, group.is_some()),
        };
        if !is_taken {
            end_by(number);
        }
    }
}

/// A program that has no memory left for its handler must still stop.
fn deliver(thread: &Thread, group: &Object, number: i32) {
    match start::attach(thread, group, "Signal Dispatcher").and_then(|()| signal::raise(thread, number)) {
        Ok(()) => thread.finish(Ok(())),
        Err(thrown) => {
            thread.catch(thrown);
            end_by(number);
        }
    }
}

fn end_by(number: i32) -> ! {
    vm().shut_down(128 + number)
}
