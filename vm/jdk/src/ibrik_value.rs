//! `ibrik.value.Values`, whose portable bodies these replace.

use ibrik_runtime::native::Native;
use ibrik_runtime::{Class, Object, Result, Thread, errors, natives};

static VALUES: &[Native] = natives![
    "newFlatArray(Ljava/lang/Class;I)[Ljava/lang/Object;" =>
        |thread: &Thread, class: &'static Class, length: i32| thread.new_flat_array(value_type(thread, class)?, length),
    "defaultValue(Ljava/lang/Class;)Ljava/lang/Object;" =>
        |thread: &Thread, class: &'static Class| thread.new_object(value_type(thread, class)?),
    "isFlat(Ljava/lang/Object;)Z" =>
        |_: &Thread, array: Option<&Object>| array.is_some_and(|array| array.class().is_flat_array()),
];

pub fn natives(class: &[u8]) -> Option<&'static [Native]> {
    (class == b"ibrik/value/Values").then_some(VALUES)
}

fn value_type(thread: &Thread, class: &'static Class) -> Result<&'static Class> {
    let refuse = || thread.raise(&errors::ILLEGAL_ARGUMENT, format_args!("{class} is not a value type"));
    class.is_value().then_some(class).ok_or_else(refuse)
}
