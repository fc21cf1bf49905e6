//! How a typed Rust function gets a method's arguments. A null makes it refuse, and so does an array that it would both
//! change and see as another parameter.

use core::mem::transmute;
use core::slice;

use ibrik_classfile::{BasicType, Kind};
use ibrik_heap::{ObjectRef, array_base_offset};
use smallvec::SmallVec;

use super::{Bulk, REFUSED};
use crate::interpreter::Routine;
use crate::{Method, Object, Thread};

/// The type of a parameter, and that of its elements if it is an array.
type Declared = (BasicType, Option<BasicType>);

pub trait Operand: Sized {
    const IS_SLICE: bool = false;
    const WRITES: bool = false;

    fn fits(declared: Declared) -> bool;

    /// # Safety
    /// The word holds a value that fits, and the result lives neither longer than it nor across a safepoint.
    unsafe fn take(word: &u64) -> Option<Self>;
}

pub trait Element {
    /// Those of the primitive types that it can stand for.
    const LETTERS: &[u8];
}

macro_rules! elements {
    ($($type:ty = $letters:literal),+) => {$(
        impl Element for $type {
            const LETTERS: &[u8] = $letters;
        }
    )+};
}
elements!(u8 = b"BZ", u16 = b"CS", i32 = b"I", u32 = b"I", i64 = b"J", u64 = b"J", f32 = b"F", f64 = b"D");

/// # Safety
/// The array has elements of `T`'s size.
#[inline(always)]
pub unsafe fn elements<T>(array: ObjectRef) -> *mut [T] {
    let start = array.address() + array_base_offset(size_of::<T>().ilog2());
    core::ptr::slice_from_raw_parts_mut(start as *mut T, array.array_length())
}

/// An array that may also be another parameter.
impl<T: Element> Operand for *mut [T] {
    fn fits((_, element): Declared) -> bool {
        element.is_some_and(|element| T::LETTERS.contains(&element.letter()))
    }

    #[inline(always)]
    unsafe fn take(word: &u64) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe { Object::at(word).map(|array| elements(array.raw())) }
    }
}

macro_rules! slices {
    ($($type:ty = $writes:literal, $borrow:ident;)+) => {$(
        impl<T: Element> Operand for $type {
            const IS_SLICE: bool = true;
            const WRITES: bool = $writes;

            fn fits(declared: Declared) -> bool {
                <*mut [T]>::fits(declared)
            }

            #[inline(always)]
            unsafe fn take(word: &u64) -> Option<Self> {
                // SAFETY: the caller's promise.
                unsafe { <*mut [T]>::take(word).map(|array| slice::$borrow(array.cast::<T>(), array.len())) }
            }
        }
    )+};
}
slices! {
    &[T] = false, from_raw_parts;
    &mut [T] = true, from_raw_parts_mut;
}

macro_rules! operands {
    ($($type:ty: $kind:ident, |$word:ident| $value:expr;)+) => {$(
        impl Operand for $type {
            fn fits((declared, _): Declared) -> bool {
                declared.kind() == Some(Kind::$kind)
            }

            #[inline(always)]
            unsafe fn take($word: &u64) -> Option<Self> {
                $value
            }
        }
    )+};
}
operands! {
    // The upper half of a register that passes an int means nothing.
    i32: Int, |word| Some(*word as i32);
    i64: Long, |word| Some(*word as i64);
    // SAFETY: the caller's promise.
    &Object: Reference, |word| unsafe { Object::at(word) };
    // SAFETY: the caller's promise.
    Option<&Object>: Reference, |word| Some(unsafe { Object::at(word) });
}

/// A function's result. `None` refuses.
pub trait Answer {
    fn into_long(self) -> i64;
}

impl Answer for Option<i32> {
    #[inline(always)]
    fn into_long(self) -> i64 {
        self.map_or(REFUSED, i64::from)
    }
}

impl Answer for Option<()> {
    #[inline(always)]
    fn into_long(self) -> i64 {
        self.map_or(REFUSED, |()| 0)
    }
}

pub trait Function<Operands>: Sized {
    fn bulk(self) -> Bulk;

    fn fits(parameters: &[Declared]) -> bool;

    fn standing_for(self, method: &Method) -> Option<Bulk> {
        Self::fits(&parameters(method)).then(|| self.bulk())
    }
}

fn parameters(method: &Method) -> SmallVec<[Declared; 8]> {
    let declared =
        method.signature().parameters().map(|each| (each.basic_type, each.component().map(|of| of.basic_type)));
    (!method.is_static()).then_some((BasicType::Reference, None)).into_iter().chain(declared).collect()
}

/// Each operand is its word, whether it is a slice, and whether it is written.
#[inline(always)]
fn overlap<const COUNT: usize>(operands: [(u64, bool, bool); COUNT]) -> bool {
    let clash = |(word, is_slice, writes): (u64, bool, bool), other: (u64, bool, bool)| {
        is_slice && other.1 && (writes || other.2) && word == other.0
    };
    let mut found = false;
    for later in 0..COUNT {
        for earlier in 0..later {
            found |= clash(operands[earlier], operands[later]);
        }
    }
    found
}

macro_rules! functions {
    ($(($($operand:ident $word:ident),+))+) => {
        $(impl<Body, Given: Answer, $($operand: Operand),+> Function<($($operand,)+)> for Body
        where
            Body: Copy + Fn(&Thread, $($operand),+) -> Given,
        {
            fn bulk(self) -> Bulk {
                unsafe extern "C" fn entry<Body, Given: Answer, $($operand: Operand),+>(
                    thread: &Thread,
                    $($word: u64),+
                ) -> i64
                where
                    Body: Copy + Fn(&Thread, $($operand),+) -> Given,
                {
                    const { assert!(size_of::<Body>() == 0) };
                    if overlap([$(($word, $operand::IS_SLICE, $operand::WRITES)),+]) {
                        return REFUSED;
                    }
                    // SAFETY: the words fit, and the body is a copy of one that exists and has no state.
                    let (body, $($word),+) = unsafe { (core::mem::zeroed::<Body>(), $($operand::take(&$word)),+) };
                    $(let Some($word) = $word else { return REFUSED };)+
                    body(thread, $($word),+).into_long()
                }
                let address = entry::<Body, Given, $($operand),+> as *const () as usize;
                Bulk { address, writes: $($operand::WRITES)||+, writes_fields: false }
            }

            fn fits(parameters: &[Declared]) -> bool {
                matches!(*parameters, [$($word),+] if $($operand::fits($word))&&+)
            }
        })+

        impl Bulk {
            /// # Safety
            /// The words are the function's arguments.
            #[inline(always)]
            unsafe fn call_with(self, thread: &Thread, words: &[u64]) -> i64 {
                macro_rules! word {
                    ($name:ident) => { u64 };
                }
                match *words {
                    // SAFETY: the caller's promise.
                    $([$($word),+] => unsafe {
                        transmute::<usize, unsafe extern "C" fn(&Thread, $(word!($word)),+) -> i64>(self.address)(thread, $($word),+)
                    },)+
                    _ => unreachable!("no function has so many parameters"),
                }
            }
        }
    };
}
functions! {
    (A a)
    (A a, B b)
    (A a, B b, C c)
    (A a, B b, C c, D d)
    (A a, B b, C c, D d, E e)
    (A a, B b, C c, D d, E e, F f)
    (A a, B b, C c, D d, E e, F f, G g)
    (A a, B b, C c, D d, E e, F f, G g, H h)
}

impl Bulk {
    /// Gives the result as a slot of the interpreter's, unless the function refuses.
    ///
    /// # Safety
    /// It stands for the routine's method, and `slots` are the arguments of that.
    #[inline]
    pub(crate) unsafe fn call(self, thread: &Thread, routine: &Routine, mut slots: *const u64) -> Option<u64> {
        let (kinds, mut words, mut last_reference) = (routine.parameters(), [0; 8], 0);
        for (word, &kind) in words.iter_mut().zip(kinds) {
            // SAFETY: the caller's promise.
            (*word, slots) = unsafe { (*slots, slots.add(kind.slots().into())) };
            last_reference = if kind == Kind::Reference { *word } else { last_reference };
        }
        // SAFETY: the caller's promise.
        match unsafe { self.call_with(thread, &words[..kinds.len()]) } {
            REFUSED => None,
            _ if routine.method.result() == BasicType::Reference => Some(last_reference),
            result => Some(crate::Primitive::into_slot(result as i32)),
        }
    }
}
