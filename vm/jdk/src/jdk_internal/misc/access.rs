//! The accessors of `Unsafe`. A place is an object and an offset into it, or null and an address.
//!
//! The caller of `Unsafe` answers for each place holding a value of the type, which every `unsafe` here relies on.

use ibrik_classfile::BasicType;
use ibrik_heap::{Decorators, Immediate};
use ibrik_runtime::object::access;
use ibrik_runtime::object::unchecked::ValuePlace;
use ibrik_runtime::{Local, Object, Primitive, Result, Thread, vm};

type Nullable<'a> = Option<&'a Object>;

const fn ordering(is_volatile: bool) -> Decorators {
    if is_volatile { Decorators::VOLATILE } else { Decorators::UNALIGNED }
}

/// Runs an access to a place that holds a value.
fn ordered<const VOLATILE: bool, T>(thread: &Thread, access: impl FnOnce() -> T) -> T {
    if VOLATILE { ValuePlace::atomically(thread, access) } else { access() }
}

pub fn get<T: Primitive, const VOLATILE: bool>(_: &Thread, _: &Object, base: Nullable, offset: i64) -> T {
    // SAFETY: see the module.
    T::from_slot(unsafe {
        access::load(vm().heap.barriers(), T::TYPE, ordering(VOLATILE), Object::word(base), offset as u64)
    })
}

pub fn put<T: Primitive, const VOLATILE: bool>(_: &Thread, _: &Object, base: Nullable, offset: i64, value: T) {
    let place = (Object::word(base), offset as u64);
    // SAFETY: see the module.
    unsafe { access::store(vm().heap.barriers(), T::TYPE, ordering(VOLATILE), place, value.into_slot()) }
}

pub fn get_reference<const VOLATILE: bool>(
    thread: &Thread,
    _: &Object,
    base: &Object,
    offset: i64,
) -> Result<Option<Local>> {
    if let Some(place) = ValuePlace::find(base, offset) {
        return ordered::<VOLATILE, _>(thread, || place.get(thread, base));
    }
    let (decorators, base) = (ordering(VOLATILE) | Decorators::ON_UNKNOWN, Object::word(Some(base)));
    // SAFETY: see the module.
    Ok(unsafe {
        Local::from_word(
            thread,
            access::load(vm().heap.barriers(), BasicType::Reference, decorators, base, offset as u64),
        )
    })
}

pub fn put_reference<const VOLATILE: bool>(
    thread: &Thread,
    _: &Object,
    base: &Object,
    offset: i64,
    value: Nullable,
) -> Result<()> {
    if let Some(place) = ValuePlace::find(base, offset) {
        return ordered::<VOLATILE, _>(thread, || place.set(thread, base, value));
    }
    let (decorators, place) = (ordering(VOLATILE) | Decorators::ON_UNKNOWN, (Object::word(Some(base)), offset as u64));
    // SAFETY: see the module.
    unsafe { access::store(vm().heap.barriers(), BasicType::Reference, decorators, place, Object::word(value)) };
    Ok(())
}

/// For `int` and `long`.
pub fn compare_exchange<T: Primitive>(_: &Thread, _: &Object, base: Nullable, offset: i64, expected: T, value: T) -> T {
    let scalar = const { access::scalar(T::TYPE).unwrap() };
    // SAFETY: see the module.
    let machine = &mut unsafe { Immediate::new() };
    let (base, values) = (Object::word(base), (expected.into_slot(), value.into_slot()));
    let barriers = vm().heap.barriers();
    T::from_slot(barriers.compare_exchange_primitive(
        machine,
        Decorators::VOLATILE,
        scalar,
        base,
        offset as u64,
        values,
    ))
}

pub fn compare_and_set<T: Primitive + Eq>(
    thread: &Thread,
    this: &Object,
    base: Nullable,
    offset: i64,
    expected: T,
    value: T,
) -> bool {
    compare_exchange(thread, this, base, offset, expected, value) == expected
}

/// Gives the word that the place held.
fn swap_reference(base: &Object, offset: i64, expected: Nullable, value: Nullable) -> u64 {
    // SAFETY: see the module.
    let machine = &mut unsafe { Immediate::new() };
    let [base, expected, value] = [Some(base), expected, value].map(Object::word);
    let decorators = Decorators::VOLATILE | Decorators::ON_UNKNOWN;
    vm().heap.barriers().compare_exchange_reference(machine, decorators, base, offset as u64, expected, value)
}

pub fn compare_exchange_reference(
    thread: &Thread,
    _: &Object,
    base: &Object,
    offset: i64,
    expected: Nullable,
    value: Nullable,
) -> Result<Option<Local>> {
    if let Some(place) = ValuePlace::find(base, offset) {
        return place.compare_exchange(thread, base, expected, value);
    }
    // The place may hold another buffer of the expected value, which is then the one to expect.
    let mut buffer = None;
    loop {
        let tried = buffer.as_deref().or(expected);
        // SAFETY: the word has just been loaded from a reference's place.
        let old = unsafe { Local::from_word(thread, swap_reference(base, offset, tried, value)) };
        if Object::word(old.as_deref()) == Object::word(tried) || !Object::is_substitutable(old.as_deref(), expected) {
            return Ok(old);
        }
        buffer = old;
    }
}

pub fn compare_and_set_reference(
    thread: &Thread,
    this: &Object,
    base: &Object,
    offset: i64,
    expected: Nullable,
    value: Nullable,
) -> Result<bool> {
    let old = compare_exchange_reference(thread, this, base, offset, expected, value)?;
    Ok(Object::is_substitutable(old.as_deref(), expected))
}
