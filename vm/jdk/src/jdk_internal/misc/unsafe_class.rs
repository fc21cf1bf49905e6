//! `Unsafe`: its table, and what it says about classes and does to threads.

use core::sync::atomic::{Ordering, fence};
use core::time::Duration;

use ibrik_classfile::modified_utf8;
use ibrik_heap::Shape;
use ibrik_runtime::native::Native;
use ibrik_runtime::{Class, Object, Result, Thread, errors, natives, vm};

use super::{access, memory};
use crate::java_lang::class_loader;
use crate::java_lang::reflect::members::field_of;

/// The table, with the four accessors of each primitive type before the other rows.
macro_rules! with_accessors {
    ($($name:literal $letter:literal $rust:ty),*; $($rows:tt)*) => {
        natives![
            $(
                concat!("get", $name, "(Ljava/lang/Object;J)", $letter) => access::get::<$rust, false>,
                concat!("get", $name, "Volatile(Ljava/lang/Object;J)", $letter) => access::get::<$rust, true>,
                concat!("put", $name, "(Ljava/lang/Object;J", $letter, ")V") => access::put::<$rust, false>,
                concat!("put", $name, "Volatile(Ljava/lang/Object;J", $letter, ")V") => access::put::<$rust, true>,
            )*
            $($rows)*
        ]
    };
}

pub static UNSAFE: &[Native] = with_accessors![
    "Boolean" "Z" bool, "Byte" "B" i8, "Char" "C" u16, "Short" "S" i16,
    "Int" "I" i32, "Long" "J" i64, "Float" "F" f32, "Double" "D" f64;
    "getReference(Ljava/lang/Object;J)Ljava/lang/Object;" => access::get_reference::<false>,
    "getReferenceVolatile(Ljava/lang/Object;J)Ljava/lang/Object;" => access::get_reference::<true>,
    "putReference(Ljava/lang/Object;JLjava/lang/Object;)V" => access::put_reference::<false>,
    "putReferenceVolatile(Ljava/lang/Object;JLjava/lang/Object;)V" => access::put_reference::<true>,
    "compareAndSetInt(Ljava/lang/Object;JII)Z" => access::compare_and_set::<i32>,
    "compareAndSetLong(Ljava/lang/Object;JJJ)Z" => access::compare_and_set::<i64>,
    "compareAndSetReference(Ljava/lang/Object;JLjava/lang/Object;Ljava/lang/Object;)Z" =>
        access::compare_and_set_reference,
    "compareAndExchangeInt(Ljava/lang/Object;JII)I" => access::compare_exchange::<i32>,
    "compareAndExchangeLong(Ljava/lang/Object;JJJ)J" => access::compare_exchange::<i64>,
    "compareAndExchangeReference(Ljava/lang/Object;JLjava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;" =>
        access::compare_exchange_reference,
    "fullFence()V" => |_: &Thread, _: &Object| fence(Ordering::SeqCst),

    "allocateMemory0(J)J" => memory::allocate,
    "reallocateMemory0(JJ)J" => memory::reallocate,
    "freeMemory0(J)V" => memory::free,
    "setMemory0(Ljava/lang/Object;JJB)V" => memory::fill,
    "copyMemory0(Ljava/lang/Object;JLjava/lang/Object;JJ)V" => memory::copy,
    "copySwapMemory0(Ljava/lang/Object;JLjava/lang/Object;JJJ)V" => memory::copy_swapping,

    "registerNatives()V" => |_: &Thread| (),
    "objectFieldOffset0(Ljava/lang/reflect/Field;)J" =>
        |thread: &Thread, _: &Object, field: &Object| field_offset(thread, field, false),
    "staticFieldOffset0(Ljava/lang/reflect/Field;)J" =>
        |thread: &Thread, _: &Object, field: &Object| field_offset(thread, field, true),
    "staticFieldBase0(Ljava/lang/reflect/Field;)Ljava/lang/Object;" => |thread: &Thread, _: &Object, field: &Object| {
        field_offset(thread, field, true).and_then(|_| Ok(field_of(thread, field)?.class()))
    },
    "objectFieldOffset1(Ljava/lang/Class;Ljava/lang/String;)J" => named_field_offset,
    "arrayBaseOffset0(Ljava/lang/Class;)I" => |thread: &Thread, _: &Object, class: &'static Class| {
        array_shape(thread, class).map(|shape| shape.array_base_offset() as i32)
    },
    "arrayIndexScale0(Ljava/lang/Class;)I" => |thread: &Thread, _: &Object, class: &'static Class| {
        array_shape(thread, class).map(|shape| 1_i32 << shape.element_shift())
    },
    "shouldBeInitialized0(Ljava/lang/Class;)Z" => |_: &Thread, _: &Object, class: &'static Class| !class.is_initialized(),
    "ensureClassInitialized0(Ljava/lang/Class;)V" =>
        |thread: &Thread, _: &Object, class: &'static Class| class.initialize(thread),
    "allocateInstance(Ljava/lang/Class;)Ljava/lang/Object;" =>
        |thread: &Thread, _: &Object, class: &'static Class| thread.new_object(class),
    "defineClass0(Ljava/lang/String;[BIILjava/lang/ClassLoader;Ljava/security/ProtectionDomain;)Ljava/lang/Class;" =>
        |thread: &Thread, _: &Object, name: Option<&Object>, array: &Object, offset: i32, length: i32,
            loader: Option<&Object>, domain: Option<&Object>| {
            let bytes = class_loader::bytes_of(thread, array, offset, length)?;
            class_loader::define(thread, loader, name, bytes, domain, None)
        },
    "throwException(Ljava/lang/Throwable;)V" =>
        |thread: &Thread, _: &Object, exception: &Object| Err::<(), _>(thread.throw(exception)),

    "park(ZJ)V" => park,
    "unpark(Ljava/lang/Object;)V" => unpark,
    // The scheduler keeps no load average.
    "getLoadAverage0([DI)I" => |_: &Thread, _: &Object, _: &Object, _: i32| -1,
];

fn field_offset(thread: &Thread, field: &Object, is_static: bool) -> Result<i64> {
    let field = Some(field_of(thread, field)?).filter(|field| field.is_static() == is_static);
    field
        .map(|field| field.public_offset().into())
        .ok_or_else(|| thread.raise_optional(&errors::ILLEGAL_ARGUMENT, None))
}

fn named_field_offset(thread: &Thread, _: &Object, class: &'static Class, name: &Object) -> Result<i64> {
    let name = name.to_modified_utf8(thread);
    let field = class.fields().iter().find(|field| field.name() == name && !field.is_injected());
    field
        .map(|field| field.public_offset().into())
        .ok_or_else(|| thread.raise(&errors::INTERNAL, modified_utf8::Display(&name)))
}

fn array_shape(thread: &Thread, class: &'static Class) -> Result<&'static Shape> {
    let shape = class.is_array().then(|| class.shape());
    shape.ok_or_else(|| thread.raise(&errors::ILLEGAL_ARGUMENT, format_args!("{class} is not an array class")))
}

/// An absolute time is in milliseconds since 1970. A relative one is in nanoseconds, where 0 means for ever.
fn park(thread: &Thread, _: &Object, is_absolute: bool, time: i64) {
    let (platform, amount) = (vm().platform, time.max(0) as u64);
    let wait = match (is_absolute, time) {
        (false, 0) => None,
        (false, _) => Some(Duration::from_nanos(amount)),
        (true, _) => Some(Duration::from_millis(amount).saturating_sub(platform.wall_clock())),
    };
    thread.park(wait.and_then(|wait| platform.uptime().checked_add(wait)));
}

fn unpark(_: &Thread, _: &Object, other: Option<&Object>) {
    if let Some(waker) = other.and_then(Thread::waker_of) {
        waker.give_permit();
    }
}
