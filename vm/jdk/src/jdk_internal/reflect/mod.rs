//! `jdk.internal.reflect`, and its class `Reflection`.

pub mod accessors;
pub mod constant_pool;

use core::ops::ControlFlow;

use ibrik_runtime::native::Native;
use ibrik_runtime::{Class, Result, Thread, natives};

pub static REFLECTION: &[Native] = natives![
    "getCallerClass()Ljava/lang/Class;" => caller_class,
    "getClassAccessFlags(Ljava/lang/Class;)I" => |_: &Thread, class: &'static Class| i32::from(class.flags().bits()),
    "areNestMates(Ljava/lang/Class;Ljava/lang/Class;)Z" => are_nest_mates,
];

/// The first two frames are this native's and that of the method that asks.
fn caller_class(thread: &Thread) -> Option<&'static Class> {
    let mut depth = 0;
    thread.walk(|frame| {
        depth += 1;
        match depth > 2 && !frame.method.is_intermediary() {
            true => ControlFlow::Break(frame.method.class()),
            false => ControlFlow::Continue(()),
        }
    })
}

fn are_nest_mates(thread: &Thread, first: &'static Class, second: &'static Class) -> Result<bool> {
    Ok(first.nest_host(thread)? == second.nest_host(thread)?)
}
