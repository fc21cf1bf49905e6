//! The options that `HotSpotDiagnosticMXBean` shows, such as those from which libraries work out the sizes of objects, and
//! its heap dump.

use alloc::string::{String, ToString};
use alloc::vec::Vec;

use ibrik_runtime::known::{KnownClass, KnownField, KnownMethod, Reference};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Argument, Object, Result, Thread, natives, vm};

use crate::java_io::failure::OrThrow;

static FLAG: KnownClass = KnownClass::new("com/sun/management/internal/Flag");
static NEW_FLAG: KnownMethod =
    KnownMethod::new(&FLAG, "<init>", "(Ljava/lang/String;Ljava/lang/Object;ZZLcom/sun/management/VMOption$Origin;)V");
static ORIGIN: KnownClass = KnownClass::new("com/sun/management/VMOption$Origin");
static OTHER_ORIGIN: KnownField<Reference> = KnownField::new(&ORIGIN, "OTHER");

type Flag = (&'static str, fn() -> String);

static FLAGS: [Flag; 5] = [
    ("UseCompressedOops", || vm().options.use_compressed_oops.to_string()),
    ("ObjectAlignmentInBytes", || ibrik_heap::OBJECT_ALIGNMENT.to_string()),
    ("HeapDumpOnOutOfMemoryError", || vm().options.heap_dump_on_out_of_memory.to_string()),
    ("HeapDumpPath", || vm().options.heap_dump_path.clone().unwrap_or_default()),
    ("MaxHeapSize", || vm().heap.max_size().to_string()),
];

pub const NATIVES: &[Native] = natives![
    "initialize()V" => |_: &Thread| (),
    "getInternalFlagCount()I" => |_: &Thread| FLAGS.len() as i32,
    "getFlags([Ljava/lang/String;[Lcom/sun/management/internal/Flag;I)I" => get_flags,
];

pub const DIAGNOSTIC: &[Native] = natives![
    "dumpHeap0(Ljava/lang/String;Z)V" => |thread: &Thread, _: &Object, path: &Object, _: bool| {
        thread.dump_heap(&path.to_text(thread)).map(drop).or_io_exception(thread)
    },
];

/// Fills `flags` with those that are named, or with all, and gives their number. None is writable.
fn get_flags(thread: &Thread, names: Option<&Object>, flags: &Object, _count: i32) -> Result<i32> {
    let texts = |names: &Object| -> Vec<String> {
        (0..names.length()).filter_map(|index| Some(names.element(thread, index)?.to_text(thread))).collect()
    };
    let names = names.map(texts);
    let origin = OTHER_ORIGIN.get(thread, ORIGIN.initialize(thread)?.mirror());
    let wanted = FLAGS.iter().filter(|flag| names.as_ref().is_none_or(|names| names.iter().any(|name| name == flag.0)));
    let mut count = 0;
    for (name, value) in wanted.take(flags.length()) {
        let (name, value) = (thread.new_string(name)?, thread.new_string(&value())?);
        let arguments: [Argument; 5] =
            [(&name).into(), (&value).into(), false.into(), true.into(), origin.as_deref().into()];
        flags.set_element(count, Some(&*NEW_FLAG.construct(thread, &arguments)?));
        count += 1;
    }
    Ok(count as i32)
}
