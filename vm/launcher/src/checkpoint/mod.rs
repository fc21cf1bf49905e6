//! Snapshots, as the JDK and the program see them: when one is made, and what must differ in each restore.
//!
//! Each concern is a type that gathers its objects before the machine is saved. What it then does within the pause of a
//! restore runs no Java code and allocates no object.

pub mod booted;
mod descriptors;
mod figures;
mod generators;
mod running;
mod secrets;
mod timers;
pub mod trigger;
mod weak_set;

use alloc::format;

use ibrik_platform::{CheckpointKind, Restored};
use ibrik_runtime::known::KnownClass;
use ibrik_runtime::{Class, Object, Thread, vm};

/// As [`Thread::checkpoint`], but a machine that cannot be saved ends with the reason.
fn save(thread: &Thread, kind: CheckpointKind, is_ready: impl Fn() -> bool, restored: impl FnOnce(Restored)) -> bool {
    thread.checkpoint(kind, is_ready, restored).unwrap_or_else(|error| give_up(error)).is_some()
}

fn give_up(reason: impl core::fmt::Display) -> ! {
    vm().abort(format!("cannot take the checkpoint: {reason}"))
}

/// The holder of a class's static fields, once they have their first values.
fn statics_of(class: &KnownClass) -> Option<&'static Object> {
    class.loaded().filter(|class| class.is_initialized()).map(Class::mirror)
}

fn extends(class: &Class, ancestor: &KnownClass) -> bool {
    ancestor.loaded().is_some_and(|ancestor| class.is_subtype_of(ancestor))
}

/// The name of a class of the boot loader. Any other has the empty name here.
fn jdk_name(class: &Class) -> &'static [u8] {
    if class.loader().is_boot() { class.name() } else { b"" }
}
