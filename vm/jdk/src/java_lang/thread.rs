//! `Thread`.

use core::sync::atomic::AtomicI64;
use core::time::Duration;

use ibrik_runtime::native::Native;
use ibrik_runtime::thread::{TOO_MANY_FRAMES, monitor};
use ibrik_runtime::{Local, Object, Result, Thread, errors, known, natives, vm};

use super::stack_trace;

/// The id of the next thread, which Java advances through its address. The main thread has 3.
static NEXT_ID: AtomicI64 = AtomicI64::new(4);

pub static THREAD: &[Native] = natives![
    "currentThread()Ljava/lang/Thread;" => Thread::java_thread,
    "currentCarrierThread()Ljava/lang/Thread;" => Thread::java_thread,
    "registerNatives()V" => |_: &Thread| (),
    "getNextThreadIdOffset()J" => |_: &Thread| NEXT_ID.as_ptr() as i64,
    "start0()V" => Thread::start,
    "yield0()V" => Thread::yield_now,
    "onSpinWait()V" => spin,
    "sleepNanos0(J)V" => sleep,
    "interrupt0()V" => interrupt,
    "holdsLock(Ljava/lang/Object;)Z" => monitor::holds,
    "getThreads()[Ljava/lang/Thread;" => platform_threads,
    "getStackTrace0()Ljava/lang/Object;" => stack_trace_of,
    "dumpThreads([Ljava/lang/Thread;)[[Ljava/lang/StackTraceElement;" => dump,
    "scopedValueCache()[Ljava/lang/Object;" => Thread::scoped_value_cache,
    "setScopedValueCache([Ljava/lang/Object;)V" => Thread::set_scoped_value_cache,
    // Java asks only when a thread's field has no bindings. The runtime never clears that field, so there are none.
    "findScopedValueBindings()Ljava/lang/Object;" => |_: &Thread| None::<Local>,
    "ensureMaterializedForStackWalk(Ljava/lang/Object;)V" => |_: &Thread, _: Option<&Object>| (),
    // The scheduler has no priorities, names or interrupt events.
    "setPriority0(I)V" => |_: &Thread, _: &Object, _: i32| (),
    "setNativeName(Ljava/lang/String;)V" => |_: &Thread, _: &Object, _: &Object| (),
    "clearInterruptEvent()V" => |_: &Thread| (),
];

/// Without continuations the class has no instances.
pub static VIRTUAL_THREAD: &[Native] = natives!["registerNatives()V" => |_: &Thread| ()];

/// On one CPU, what a thread spins for cannot happen until it makes way.
fn spin(thread: &Thread) {
    if vm().is_multiprocessor() { core::hint::spin_loop() } else { thread.yield_now() }
}

fn sleep(thread: &Thread, nanoseconds: i64) -> Result<()> {
    let nanoseconds = u64::try_from(nanoseconds)
        .map_err(|_| thread.raise(&errors::ILLEGAL_ARGUMENT, "nanosecond timeout value out of range"))?;
    thread.sleep(Duration::from_nanos(nanoseconds))
}

/// Java has set the status.
fn interrupt(_: &Thread, this: &Object) {
    if let Some(waker) = Thread::waker_of(this) {
        waker.interrupt();
    }
}

fn platform_threads(thread: &Thread) -> Result<Local> {
    let mut all = vm().threads.java_threads(thread);
    all.retain(|each| each.class().name() != b"java/lang/ThreadBuilders$BoundVirtualThread");
    thread.new_array_with(known::THREAD.get(), all, |each| Ok(Some(each)))
}

/// Null for a thread that is not alive.
fn stack_trace_of(thread: &Thread, other: &Object) -> Result<Option<Local>> {
    let snapshot = thread.with_memory(TOO_MANY_FRAMES, || thread.snapshot(other, usize::MAX))?;
    let Some(mut snapshot) = snapshot else { return Ok(None) };
    stack_trace::new_elements(thread, core::mem::take(&mut snapshot.activations)).map(Some)
}

fn dump(thread: &Thread, threads: &Object) -> Result<Local> {
    let trace = stack_trace::ELEMENT.load(thread)?.array_class(thread)?;
    thread.new_array_with(trace, 0..threads.length(), |index| {
        threads.element(thread, index).map_or(Ok(None), |other| stack_trace_of(thread, &other))
    })
}
