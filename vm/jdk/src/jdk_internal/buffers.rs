//! Direct buffers over the virtual machine's own memory: the module image and the JDK's performance counters.

use alloc::boxed::Box;
use alloc::format;

use ibrik_platform::JAVA_HOME;
use ibrik_runtime::known::{KnownClass, KnownMethod};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Local, Object, Result, Thread, natives, vm};

static DIRECT_BUFFER: KnownClass = KnownClass::new("java/nio/DirectByteBuffer");
static NEW_BUFFER: KnownMethod = KnownMethod::new(&DIRECT_BUFFER, "<init>", "(JJ)V");

pub static NATIVE_IMAGE_BUFFER: &[Native] = natives!["getNativeMap(Ljava/lang/String;)Ljava/nio/ByteBuffer;" => image];

pub static PERF: &[Native] = natives![
    "registerNatives()V" => |_: &Thread| (),
    "createLong(Ljava/lang/String;IIJ)Ljava/nio/ByteBuffer;" => counter,
    "highResCounter()J" => |_: &Thread, _: &Object| vm().platform.uptime().as_nanos() as i64,
    "highResFrequency()J" => |_: &Thread, _: &Object| 1_000_000_000_i64,
];

fn wrap(thread: &Thread, start: *const u8, length: usize) -> Result<Local> {
    NEW_BUFFER.construct(thread, &[(start as i64).into(), (length as i64).into()])
}

/// Null for any image but the JDK's own, which Java then maps itself.
fn image(thread: &Thread, path: &Object) -> Result<Option<Local>> {
    let is_own = path.to_text(thread) == format!("{JAVA_HOME}/lib/modules");
    is_own.then(|| wrap(thread, vm().modules_file.as_ptr(), vm().modules_file.len())).transpose()
}

fn counter(thread: &Thread, _: &Object, _name: &Object, _variability: i32, _units: i32, value: i64) -> Result<Local> {
    wrap(thread, Box::into_raw(Box::new(value)).cast(), size_of::<i64>())
}
