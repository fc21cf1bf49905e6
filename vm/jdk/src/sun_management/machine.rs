//! The figures of the virtual machine as a whole, and of the machine under it.

use core::sync::atomic::Ordering::Relaxed;

use ibrik_platform::files::{Descriptor, MAX_DESCRIPTORS};
use ibrik_runtime::known::{KnownClass, KnownField, KnownMethod};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Object, Thread, natives, vm};

use crate::java_io::files;
use crate::java_lang::process;

static MANAGEMENT: KnownClass = KnownClass::new("sun/management/VMManagementImpl");
static SUPPORTED: [KnownField<bool>; 6] = [
    KnownField::new(&MANAGEMENT, "currentThreadCpuTimeSupport"),
    KnownField::new(&MANAGEMENT, "otherThreadCpuTimeSupport"),
    KnownField::new(&MANAGEMENT, "compTimeMonitoringSupport"),
    KnownField::new(&MANAGEMENT, "objectMonitorUsageSupport"),
    KnownField::new(&MANAGEMENT, "threadContentionMonitoringSupport"),
    KnownField::new(&MANAGEMENT, "synchronizerUsageSupport"),
];

static VM: KnownClass = KnownClass::new("jdk/internal/misc/VM");
static ARGUMENTS: KnownMethod = KnownMethod::new(&VM, "getRuntimeArguments", "()[Ljava/lang/String;");

/// Rows of instance methods that only read a figure, and then ordinary rows.
macro_rules! figures {
    ($($signature:literal = $value:expr,)* ; $($plain:tt)*) => {
        natives![$($signature => |_: &Thread, _: &Object| $value,)* $($plain)*]
    };
}

pub const VIRTUAL_MACHINE: &[Native] = figures![
    "isThreadContentionMonitoringEnabled()Z" = vm().statistics.times_stalls.load(Relaxed),
    "isThreadAllocatedMemoryEnabled()Z" = false,
    "getVerboseClass()Z" = vm().statistics.logs_classes.load(Relaxed),
    "getVerboseGC()Z" = vm().statistics.logs_collections.load(Relaxed),
    "getTotalClassCount()J" = vm().statistics.classes_defined.load(Relaxed) as i64,
    "getUnloadedClassCount()J" = vm().statistics.classes_unloaded.load(Relaxed) as i64,
    "getProcessId()I" = process::OWN_ID as i32,
    "getStartupTime()J" = process::start_time(),
    "getUptime0()J" = vm().statistics.run_time().as_millis() as i64,
    "getAvailableProcessors()I" = vm().available_processors(),
    "getTotalCompileTime()J" = vm().statistics.compilations.time().as_millis() as i64,
    "getTotalThreadCount()J" = vm().statistics.threads_started.load(Relaxed) as i64,
    "getLiveThreadCount()I" = vm().statistics.threads_alive.load(Relaxed) as i32,
    "getPeakThreadCount()I" = vm().statistics.threads_peak.load(Relaxed) as i32,
    ;
    // The thread bean asks this once, when it is made.
    "isThreadCpuTimeEnabled()Z" => |_: &Thread, _: &Object| {
        Thread::start_cpu_clocks();
        true
    },
    "getDaemonThreadCount()I" => super::threads::count_daemons,
    "getVersion0()Ljava/lang/String;" => |thread: &Thread| thread.new_string("4.0"),
    "initOptionalSupportFields()V" => |_: &Thread| {
        SUPPORTED.iter().for_each(|feature| feature.set(MANAGEMENT.get().mirror(), true))
    },
    "getVmArguments0()[Ljava/lang/String;" => |thread: &Thread, _: &Object| {
        ARGUMENTS.call(thread, &[]).map(|arguments| arguments.reference())
    },
];

pub const CLASS_LOADING: &[Native] =
    natives!["setVerboseClass(Z)V" => |_: &Thread, on: bool| vm().statistics.logs_classes.store(on, Relaxed)];

pub const OPERATING_SYSTEM: &[Native] = figures![
    "getTotalMemorySize0()J" = vm().platform.memory().usage().total as i64,
    "getFreeMemorySize0()J" = vm().platform.memory().usage().available as i64,
    "getCommittedVirtualMemorySize0()J" = {
        let pool = vm().platform.memory().usage();
        (pool.total - pool.available) as i64
    },
    "getTotalSwapSpaceSize0()J" = 0i64,
    "getFreeSwapSpaceSize0()J" = 0i64,
    "getMaxFileDescriptorCount0()J" = MAX_DESCRIPTORS as i64,
    "getOpenFileDescriptorCount0()J" = {
        (0..MAX_DESCRIPTORS as i32).filter(|&file| files().flags(Descriptor(file)).is_ok()).count() as i64
    },
    "getProcessCpuTime0()J" = -1i64,
    "getProcessCpuLoad0()D" = -1f64,
    "getCpuLoad0()D" = -1f64,
    ;
    "initialize0()V" => |_: &Thread| (),
];
