//! `System`, `Runtime` and `Shutdown`.

use alloc::format;

use ibrik_heap::Request;
use ibrik_runtime::known::{KnownClass, KnownField, Reference};
use ibrik_runtime::native::Native;
use ibrik_runtime::object::copy;
use ibrik_runtime::thread::PART_LENGTH;
use ibrik_runtime::{Local, Object, Result, Thread, errors, natives, vm};

static CLASS: KnownClass = KnownClass::new("java/lang/System");
static INPUT: KnownField<Reference> = KnownField::new(&CLASS, "in");
static OUTPUT: KnownField<Reference> = KnownField::new(&CLASS, "out");
static ERROR: KnownField<Reference> = KnownField::new(&CLASS, "err");

const MAX_LIBRARY_NAME: usize = 240;

pub static SYSTEM: &[Native] = natives![
    "registerNatives()V" => |_: &Thread| (),
    "arraycopy(Ljava/lang/Object;ILjava/lang/Object;II)V" => array_copy,
    "identityHashCode(Ljava/lang/Object;)I" =>
        |thread: &Thread, object: Option<&Object>| object.map_or(0, |object| object.identity_hash(thread)),
    "currentTimeMillis()J" => |_: &Thread| vm().platform.wall_clock().as_millis() as i64,
    "nanoTime()J" => |_: &Thread| vm().platform.uptime().as_nanos() as i64,
    "setIn0(Ljava/io/InputStream;)V" => |_: &Thread, stream: Option<&Object>| set_stream(&INPUT, stream),
    "setOut0(Ljava/io/PrintStream;)V" => |_: &Thread, stream: Option<&Object>| set_stream(&OUTPUT, stream),
    "setErr0(Ljava/io/PrintStream;)V" => |_: &Thread, stream: Option<&Object>| set_stream(&ERROR, stream),
    "mapLibraryName(Ljava/lang/String;)Ljava/lang/String;" => map_library_name,
];

pub static RUNTIME: &[Native] = natives![
    "availableProcessors()I" => |_: &Thread, _: &Object| vm().available_processors(),
    "freeMemory()J" => |_: &Thread, _: &Object| vm().heap.committed().saturating_sub(vm().heap.used()) as i64,
    "totalMemory()J" => |_: &Thread, _: &Object| vm().heap.committed() as i64,
    "maxMemory()J" => |_: &Thread, _: &Object| vm().heap.max_size() as i64,
    "gc()V" => |thread: &Thread, _: &Object| if !vm().options.disable_explicit_gc {
        thread.wait_for_compiler();
        thread.collect(Request::Full, "System.gc()");
        thread.await_verdict();
    },
];

pub static SHUTDOWN: &[Native] = natives!["beforeHalt()V" => |_: &Thread| (), "halt0(I)V" => halt];

pub(super) fn array_copy(
    thread: &Thread,
    source: &Object,
    from: i32,
    target: &Object,
    to: i32,
    length: i32,
) -> Result<()> {
    let fits = |array: &Object, start| array.class().is_array() && array.checked_range(start, length).is_some();
    if length as usize <= PART_LENGTH || !fits(source, from) || !fits(target, to) {
        return copy::copy(thread, source, from, target, to, length);
    }
    thread.in_parts(length as usize, source.is(target) && from < to, |part| {
        copy::copy(thread, source, from + part.start as i32, target, to + part.start as i32, part.len() as i32)
    })
}

fn set_stream(field: &KnownField<Reference>, stream: Option<&Object>) {
    field.set(CLASS.get().mirror(), stream);
}

fn map_library_name(thread: &Thread, name: &Object) -> Result<Local> {
    if name.string_length(thread) > MAX_LIBRARY_NAME {
        return Err(thread.raise(&errors::ILLEGAL_ARGUMENT, "name too long"));
    }
    thread.new_string(&format!("lib{}.so", name.to_text(thread)))
}

fn halt(_: &Thread, status: i32) {
    vm().shut_down(status)
}
