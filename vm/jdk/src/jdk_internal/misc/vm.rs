//! `VM`.

use core::ops::ControlFlow;

use ibrik_runtime::native::Native;
use ibrik_runtime::{Local, Result, Thread, natives, vm};

const ROOT: i64 = 0;

pub static VM: &[Native] = natives![
    "initialize()V" => |_: &Thread| (),
    "getNanoTimeAdjustment(J)J" => nanoseconds_since,
    "latestUserDefinedLoader0()Ljava/lang/ClassLoader;" => latest_user_loader,
    "getRuntimeArguments()[Ljava/lang/String;" => runtime_arguments,
    "getuid()J" => |_: &Thread| ROOT,
    "geteuid()J" => |_: &Thread| ROOT,
    "getgid()J" => |_: &Thread| ROOT,
    "getegid()J" => |_: &Thread| ROOT,
];

/// Gives -1 if the present is 2^32 seconds or more from `second`.
fn nanoseconds_since(_: &Thread, second: i64) -> i64 {
    let now = vm().platform.wall_clock();
    let seconds = (now.as_secs() as i64).checked_sub(second).filter(|seconds| seconds.unsigned_abs() < 1 << 32);
    seconds.map_or(-1, |seconds| seconds * 1_000_000_000 + i64::from(now.subsec_nanos()))
}

fn latest_user_loader(thread: &Thread) -> Option<Local> {
    let loader = thread.walk(|frame| match frame.method.class().loader() {
        loader if loader.is_trusted() => ControlFlow::Continue(()),
        loader => ControlFlow::Break(loader),
    });
    Some(loader?.object()?.to_local(thread))
}

/// The options, without those that say what to run.
fn runtime_arguments(thread: &Thread) -> Result<Local> {
    thread.new_string_array(vm().options.without_program().to_arguments())
}
