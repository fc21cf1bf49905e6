//! `Object` and `String`.

use core::time::Duration;

use ibrik_runtime::native::Native;
use ibrik_runtime::thread::{PART_LENGTH, monitor};
use ibrik_runtime::{Local, Object, Result, Thread, errors, natives};

pub static OBJECT: &[Native] = natives![
    "getClass()Ljava/lang/Class;" => |_: &Thread, this: &Object| this.class(),
    "hashCode()I" => |thread: &Thread, this: &Object| this.identity_hash(thread),
    "clone()Ljava/lang/Object;" => clone,
    "notify()V" => |thread: &Thread, this: &Object| monitor::notify(thread, this, 1),
    "notifyAll()V" => |thread: &Thread, this: &Object| monitor::notify(thread, this, usize::MAX),
    "wait0(J)V" => wait,
];

pub static STRING: &[Native] = natives!["intern()Ljava/lang/String;" => Thread::intern];

fn clone(thread: &Thread, this: &Object) -> Result<Local> {
    let Some(component) = this.class().component().filter(|_| this.length() > PART_LENGTH) else {
        return this.shallow_copy(thread);
    };
    let make = if this.class().is_flat_array() { Thread::new_flat_array } else { Thread::new_array };
    let copy = make(thread, component, this.length() as i32)?;
    super::system::array_copy(thread, this, 0, &copy, 0, this.length() as i32).map(|()| copy)
}

fn wait(thread: &Thread, this: &Object, milliseconds: i64) -> Result<()> {
    let milliseconds = u64::try_from(milliseconds)
        .map_err(|_| thread.raise(&errors::ILLEGAL_ARGUMENT, "timeout value is negative"))?;
    monitor::wait(thread, this, (milliseconds > 0).then(|| Duration::from_millis(milliseconds)))
}
