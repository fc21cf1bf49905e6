//! The environment, and processes. The program is the only process, and cannot start another.

use alloc::vec::Vec;

use ibrik_classfile::BasicType;
use ibrik_runtime::known::{KnownClass, KnownField, Reference};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Class, Local, Object, Result, Thread, natives, vm};
use spin::Once;

use crate::java_io::failure::IO_EXCEPTION;

static INFO_CLASS: KnownClass = KnownClass::new("java/lang/ProcessHandleImpl$Info");
static START_TIME: KnownField<i64> = KnownField::new(&INFO_CLASS, "startTime");
static USER: KnownField<Reference> = KnownField::new(&INFO_CLASS, "user");

pub const OWN_ID: i64 = 1;
const NO_PROCESS: i64 = -1;
const NOT_A_CHILD: i32 = -2;

pub static ENVIRONMENT: &[Native] = natives!["environ()[[B" => environment];

pub static PROCESS: &[Native] = natives!["init()V" => |_: &Thread| (), "forkAndExec(I[B[B[BI[BI[B[IZ)I" => start];

pub static HANDLE: &[Native] = natives![
    "initNative()V" => |_: &Thread| (),
    "getCurrentPid0()J" => |_: &Thread| OWN_ID,
    "isAlive0(J)J" => |_: &Thread, id: i64| if id == OWN_ID { start_time() } else { NO_PROCESS },
    "parent0(JJ)J" => |_: &Thread, _: i64, _: i64| NO_PROCESS,
    "waitForProcessExit0(JZ)I" => |_: &Thread, _: i64, _: bool| NOT_A_CHILD,
    "destroy0(JJZ)Z" => |_: &Thread, _: i64, _: i64, _: bool| false,
    "getProcessPids0(J[J[J[J)I" => list,
];

pub static INFO: &[Native] = natives!["initIDs()V" => |_: &Thread| (), "info0(J)V" => describe];

/// Names and values, in turn.
fn environment(thread: &Thread) -> Result<Local> {
    let texts: Vec<_> = vm().platform.command().environment.iter().flat_map(|(name, value)| [name, value]).collect();
    let bytes = Class::primitive(BasicType::Byte).array_class(thread)?;
    thread.new_array_with(bytes, texts, |text| thread.new_array_of(text.as_bytes()).map(Some))
}

/// In milliseconds since 1970. It identifies the process, so it must not change.
pub fn start_time() -> i64 {
    static START: Once<i64> = Once::new();
    *START.call_once(|| vm().platform.wall_clock().saturating_sub(vm().statistics.run_time()).as_millis() as i64)
}

type Array<'a> = Option<&'a Object>;

#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn start(
    thread: &Thread,
    _this: &Object,
    _mode: i32,
    _helper: Array,
    _program: Array,
    _arguments: Array,
    _argument_count: i32,
    _environment: Array,
    _environment_count: i32,
    _directory: Array,
    _descriptors: Array,
    _merges_errors: bool,
) -> Result<i32> {
    Err(thread.raise(&IO_EXCEPTION, "error=38, Ibrik runs one program and cannot start another process"))
}

/// Lists the children of `parent`, or all processes if that is 0, and gives their number.
fn list(_: &Thread, parent: i64, ids: &Object, parents: Array, start_times: Array) -> i32 {
    if parent != 0 {
        return 0;
    }
    for (array, value) in [(Some(ids), OWN_ID), (parents, 0), (start_times, start_time())] {
        if let Some(array) = array.filter(|array| array.length() > 0) {
            array.write_elements(0, &[value]);
        }
    }
    1
}

fn describe(thread: &Thread, this: &Object, id: i64) -> Result<()> {
    if id == OWN_ID {
        START_TIME.set(this, start_time());
        USER.set(this, Some(&*thread.new_string(crate::jdk_internal::properties::USER_NAME)?));
    }
    Ok(())
}
