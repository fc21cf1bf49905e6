//! Natives that take every kind of argument, and call Java by whatever name they are given.

use alloc::format;

use ibrik_bridge::{Local, Object, Result, Thread, java};

#[expect(clippy::too_many_arguments, reason = "it has one of each type")]
pub fn mix(
    thread: &Thread,
    flag: bool,
    byte: i8,
    character: u16,
    short: i16,
    int: i32,
    long: i64,
    float: f32,
    double: f64,
    text: &Object,
    numbers: Option<&Object>,
) -> Result<Local> {
    let (text, numbers) = (text.to_text(thread), numbers.map(Object::to_vec::<i32>));
    thread.new_string(&format!("{flag} {byte} {character} {short} {int} {long} {float} {double} {text} {numbers:?}"))
}

pub fn call(thread: &Thread, receiver: &Object, method: &Object, argument: Option<&Object>) -> Result<Option<Local>> {
    Ok(java::call(thread, receiver, &method.to_text(thread), &[argument.into()])?.reference())
}

pub fn construct(thread: &Thread, class: &Object, argument: i32) -> Result<Local> {
    java::construct(thread, &class.to_text(thread), "(I)V", &[argument.into()])
}

pub fn raise(thread: &Thread, class: &Object) -> Result<()> {
    Err(java::throw(thread, &class.to_text(thread), "from Rust"))
}

pub fn caught(thread: &Thread, action: &Object) -> Option<Local> {
    java::call(thread, action, "run()V", &[]).err().map(|thrown| thread.catch(thrown))
}

pub fn increment(thread: &Thread, holder: &Object, field: &Object) -> Result<()> {
    let field = field.to_text(thread);
    let value: i32 = java::get_field(thread, holder, &field)?.primitive();
    java::set_field(thread, holder, &field, (value + 1).into())
}
