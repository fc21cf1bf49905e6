//! An extension whose containers hold each other and any Java object, and are collected with the Java heap.
#![no_std]

extern crate alloc;

mod dictionary;
mod list;
mod tuple;

use ibrik_bridge::{Local, Object, Reference, Result, Thread, java};

ibrik_bridge::extension! {
    "collections/NativeList" {
        "create()V" => list::create,
        "size()I" => list::size,
        "add(Ljava/lang/Object;)V" => list::add,
        "get(I)Ljava/lang/Object;" => list::get,
        "set(ILjava/lang/Object;)V" => list::set,
        "setSilently(ILjava/lang/Object;)V" => list::set_silently,
    }
    "collections/NativeDictionary" {
        "create()V" => dictionary::create,
        "size()I" => dictionary::size,
        "put(Ljava/lang/Object;Ljava/lang/Object;)V" => dictionary::put,
        "get(Ljava/lang/Object;)Ljava/lang/Object;" => dictionary::get,
        "remove(Ljava/lang/Object;)Z" => dictionary::remove,
    }
    "collections/NativeTuple" {
        "of([Ljava/lang/Object;)Lcollections/NativeTuple;" => tuple::of,
        "size()I" => tuple::size,
        "get(I)Ljava/lang/Object;" => tuple::get,
    }
}

/// What a container holds: any object, or null.
type Element = Option<Reference>;

fn from_java(thread: &Thread, object: Option<&Object>) -> Result<Element> {
    object.map(|object| Reference::new(thread, object)).transpose()
}

fn to_java(thread: &Thread, element: &Element) -> Result<Option<Local>> {
    element.as_ref().map(|reference| reference.to_java(thread)).transpose()
}

fn position(thread: &Thread, index: i32, length: usize) -> Result<usize> {
    usize::try_from(index).ok().filter(|&index| index < length).ok_or_else(|| {
        let message = format_args!("Index {index} out of bounds for length {length}");
        java::throw(thread, "java/lang/IndexOutOfBoundsException", message)
    })
}
