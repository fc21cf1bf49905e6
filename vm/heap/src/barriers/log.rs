//! The logs of references that concurrent marking must not miss: one for each CPU.
//!
//! A thread keeps its CPU from one safepoint to the next, and no barrier holds a safepoint, so appending takes no lock.
//! The flag and the installation change only while the world is stopped, which orders them, so all here is relaxed.

use alloc::boxed::Box;
use core::cell::UnsafeCell;
use core::mem::offset_of;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicPtr};

use ibrik_platform::Scheduler;

use super::{Leaf, Likelihood, Machine, MemoryOrder, Operation, Scalar, Stub, Symbol};
use crate::object::ObjectRef;

const ENTRY_SHIFT: u32 = size_of::<ObjectRef>().ilog2();
const LOG_SHIFT: u32 = 13;
pub(super) const CAPACITY: usize = (1 << (LOG_SHIFT - ENTRY_SHIFT)) - 1;

/// Receives logged references, on any CPU. It neither blocks nor stores into the heap.
pub(crate) trait Sink: Sync {
    fn overwritten(&self, objects: &[ObjectRef]);
}

/// The alignment keeps two CPUs out of one cache line.
#[repr(C, align(128))]
struct Log {
    /// The entries from this index up are filled. It is never 0 between two barriers.
    free: usize,
    entries: [Option<ObjectRef>; CAPACITY],
}

const _: () = assert!(size_of::<Log>() == 1 << LOG_SHIFT);

struct Installation {
    current_cpu: Box<dyn Fn() -> usize>,
    sink: &'static dyn Sink,
    logs: &'static [UnsafeCell<Log>],
}

static IS_MARKING: AtomicBool = AtomicBool::new(false);
static INSTALLATION: AtomicPtr<Installation> = AtomicPtr::new(core::ptr::null_mut());
/// The first of the installation's logs, where emitted code can find it.
static LOGS: AtomicPtr<Log> = AtomicPtr::new(core::ptr::null_mut());

/// Makes the logs of a new heap, with marking off.
pub(crate) fn install(scheduler: &'static dyn Scheduler, sink: &'static dyn Sink) {
    install_for(scheduler.cpu_count(), Box::new(|| scheduler.current_cpu()), sink);
}

pub(super) fn install_for(cpus: usize, current_cpu: Box<dyn Fn() -> usize>, sink: &'static dyn Sink) {
    let empty = |_| UnsafeCell::new(Log { free: CAPACITY, entries: [None; CAPACITY] });
    let logs: &[_] = Box::leak((0..cpus).map(empty).collect());
    set_marking(false);
    LOGS.store(UnsafeCell::raw_get(logs.as_ptr()), Relaxed);
    INSTALLATION.store(Box::leak(Box::new(Installation { current_cpu, sink, logs })), Relaxed);
}

fn installation() -> &'static Installation {
    // SAFETY: it is null or leaked.
    unsafe { INSTALLATION.load(Relaxed).as_ref() }.expect("the logs are installed before marking begins")
}

/// The world is stopped.
pub(crate) fn set_marking(is_marking: bool) {
    IS_MARKING.store(is_marking, Relaxed);
}

#[inline(always)]
pub(super) fn is_marking() -> bool {
    IS_MARKING.load(Relaxed)
}

/// Hands what every log holds to the sink. The world is stopped.
pub(crate) fn flush_logs() {
    // SAFETY: no CPU is within a barrier.
    installation().logs.iter().for_each(|log| unsafe { hand_over(log.get() as u64) });
}

/// # Safety
/// `log` is the address of a log that nobody else uses meanwhile.
unsafe extern "C" fn hand_over(log: u64) {
    // SAFETY: the caller's promise.
    let log = unsafe { &mut *(log as *mut Log) };
    let filled = &log.entries[core::mem::replace(&mut log.free, CAPACITY)..];
    if !filled.is_empty() {
        // SAFETY: null is never logged, and any other `Option<ObjectRef>` lies in memory as its content does.
        installation().sink.overwritten(unsafe { core::slice::from_raw_parts(filled.as_ptr().cast(), filled.len()) });
    }
}

pub(super) fn current_cpu() -> usize {
    (installation().current_cpu)()
}

#[inline(always)]
pub(super) fn only_if_marking<M: Machine>(machine: &mut M) -> Option<()> {
    let flag = machine.symbol(Symbol::new("is_marking", &IS_MARKING));
    let is_marking = machine.field(Scalar::I8, flag, 0);
    machine.only_if(is_marking, Likelihood::Rare)
}

/// Appends a reference to this CPU's log, unless it is null.
#[inline(always)]
pub(super) fn append<M: Machine>(machine: &mut M, reference: M::Value) -> Option<()> {
    machine.only_if(reference, Likelihood::Usual)?;
    let (logs, cpu) = (machine.symbol(Symbol::new("logs", &LOGS)), machine.current_cpu());
    let (first, distance) =
        (machine.field(Scalar::I64, logs, 0), machine.with_constant(Operation::ShiftLeft, cpu, LOG_SHIFT.into()));
    let log = machine.sum((first, distance));

    let free = machine.field(Scalar::I64, log, offset_of!(Log, free));
    let (less_one, counter) = (machine.constant(u64::MAX), machine.constant(offset_of!(Log, free) as u64));
    let free = machine.sum((free, less_one));
    machine.store(Scalar::I64, MemoryOrder::Plain, (log, counter), free);
    let entry = machine.with_constant(Operation::ShiftLeft, free, ENTRY_SHIFT.into());
    let entry = machine.with_constant(Operation::Add, entry, offset_of!(Log, entries) as u64);
    machine.store(Scalar::I64, MemoryOrder::Plain, (log, entry), reference);

    let is_full = machine.with_constant(Operation::Equal, free, 0);
    machine.only_if(is_full, Likelihood::Rare)?;
    machine.call_stub(Stub::HandOverLog, log);
    Some(())
}

pub(super) const HAND_OVER: Leaf = Leaf { name: "hand_over", function: hand_over };
