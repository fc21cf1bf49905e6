//! `jdk.internal.reflect`, and its class `Reflection`.

pub mod accessors;
pub mod constant_pool;

use core::ops::ControlFlow;

use ibrik_runtime::class::Traits;
use ibrik_runtime::known::KnownClass;
use ibrik_runtime::native::Native;
use ibrik_runtime::{Class, Method, Result, Thread, natives};

static METHOD_ACCESSOR: KnownClass = KnownClass::new("jdk/internal/reflect/MethodAccessorImpl");

pub static REFLECTION: &[Native] = natives![
    "getCallerClass()Ljava/lang/Class;" => caller_class,
    "getClassAccessFlags(Ljava/lang/Class;)I" => |_: &Thread, class: &'static Class| i32::from(class.flags().bits()),
    "areNestMates(Ljava/lang/Class;Ljava/lang/Class;)Z" => are_nest_mates,
];

/// Whether a method only passes on a call that reflection or a method handle makes.
fn is_intermediary(method: &Method) -> bool {
    let class = method.class();
    class.loader().is_boot()
        && (method.traits().contains(Traits::LAMBDA_FORM)
            || class.name() == b"java/lang/reflect/Method" && method.name() == b"invoke"
            || METHOD_ACCESSOR.loaded().is_some_and(|accessor| class.is_subtype_of(accessor)))
}

/// The first two frames are this native's and that of the method that asks.
fn caller_class(thread: &Thread) -> Option<&'static Class> {
    let mut depth = 0;
    thread.walk(|frame| {
        depth += 1;
        match depth > 2 && !is_intermediary(frame.method) {
            true => ControlFlow::Break(frame.method.class()),
            false => ControlFlow::Continue(()),
        }
    })
}

fn are_nest_mates(thread: &Thread, first: &'static Class, second: &'static Class) -> Result<bool> {
    Ok(first.nest_host(thread)? == second.nest_host(thread)?)
}
