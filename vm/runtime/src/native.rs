//! Native methods as typed Rust functions. Unpacking arguments and packing results is written here, once.
//!
//! A native takes `&Thread`, then its receiver unless it is static, then one Rust parameter for each Java one:
//! a [`Primitive`], `&Object` (null throws `NullPointerException`), `Option<&Object>`, or `&'static Class` for a
//! `java.lang.Class`. It returns `()`, a primitive, a [`Local`], a `&'static Class`, an `Option` of either, or a
//! [`Result`] of any of these.

use core::cell::Cell;
use core::marker::PhantomData;
use core::mem::MaybeUninit;

use crate::compiled::{Leave, NativeCall};
use crate::thread::publication::published;
use crate::{Class, Local, Method, Object, Primitive, Result, Thread};

/// A native method with its types erased. The result is a slot.
pub type NativeFunction = for<'a> fn(&'a Thread, Arguments<'a>) -> Result<u64>;

/// The arguments of a running native method. The collector keeps the references among them current.
pub struct Arguments<'a> {
    next: Cell<*const u64>,
    frame: PhantomData<&'a u64>,
}

impl Arguments<'_> {
    /// # Safety
    /// `slots` holds the method's arguments, in a frame that the collector visits for as long as the result lives.
    #[inline(always)]
    pub(crate) unsafe fn new(slots: *const u64) -> Self {
        Self { next: Cell::new(slots), frame: PhantomData }
    }

    #[inline(always)]
    fn take(&self, slots: u16) -> *const u64 {
        self.next.replace(self.next.get().wrapping_add(slots.into()))
    }
}

/// All the bits of an integer register, or the low ones of a floating-point register.
pub trait Register {
    fn into_bits(self) -> u64;
}

impl Register for u64 {
    #[inline(always)]
    fn into_bits(self) -> u64 {
        self
    }
}

impl Register for f64 {
    #[inline(always)]
    fn into_bits(self) -> u64 {
        self.to_bits()
    }
}

/// The Rust type of a native method's parameter.
pub trait Parameter<'a>: Sized {
    /// The letter that stands for it in a shortened descriptor, with `L` for every reference.
    const LETTER: u8;

    /// The kind of register in which compiled code passes it.
    type Register: Register;

    /// # Safety
    /// The next argument has the type that [`Self::LETTER`] names.
    unsafe fn take(thread: &'a Thread, arguments: &Arguments<'a>) -> Result<Self>;
}

impl<'a, T: Primitive> Parameter<'a> for T {
    const LETTER: u8 = T::TYPE.letter();
    type Register = T::Register;

    #[inline(always)]
    unsafe fn take(_: &'a Thread, arguments: &Arguments<'a>) -> Result<Self> {
        // SAFETY: the caller's promise.
        Ok(T::from_slot(unsafe { *arguments.take(T::TYPE.slots()) }))
    }
}

impl<'a> Parameter<'a> for Option<&'a Object> {
    const LETTER: u8 = b'L';
    type Register = u64;

    #[inline(always)]
    unsafe fn take(_: &'a Thread, arguments: &Arguments<'a>) -> Result<Self> {
        // SAFETY: the caller's promise; the slot is a root while the native runs.
        Ok(unsafe { Object::at(arguments.take(1)) })
    }
}

impl<'a> Parameter<'a> for &'a Object {
    const LETTER: u8 = b'L';
    type Register = u64;

    #[inline(always)]
    unsafe fn take(thread: &'a Thread, arguments: &Arguments<'a>) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { <Option<&Object> as Parameter>::take(thread, arguments) }?.ok_or_else(|| thread.null_pointer())
    }
}

impl<'a> Parameter<'a> for &'static Class {
    const LETTER: u8 = b'L';
    type Register = u64;

    #[inline(always)]
    unsafe fn take(thread: &'a Thread, arguments: &Arguments<'a>) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { <&Object>::take(thread, arguments) }.map(Class::from_mirror)
    }
}

impl<'a> Parameter<'a> for Option<&'static Class> {
    const LETTER: u8 = b'L';
    type Register = u64;

    #[inline(always)]
    unsafe fn take(thread: &'a Thread, arguments: &Arguments<'a>) -> Result<Self> {
        // SAFETY: the caller's promise.
        Ok(unsafe { <Option<&Object> as Parameter>::take(thread, arguments) }?.map(Class::from_mirror))
    }
}

/// The Rust type of a native method's result.
pub trait Outcome {
    /// As [`Parameter::LETTER`], with `V` for void.
    const LETTER: u8;

    fn into_result(self) -> Result<u64>;
}

macro_rules! outcomes {
    ($($(@$generic:ident: $bound:ident)? $rust:ty = $letter:expr, |$value:pat_param| $slot:expr;)*) => {$(
        impl$(<$generic: $bound>)? Outcome for $rust {
            const LETTER: u8 = $letter;

            #[inline(always)]
            fn into_result(self) -> Result<u64> {
                let $value = self;
                $slot
            }
        }
    )*};
}

outcomes! {
    () = b'V', |()| Ok(0);
    @T: Primitive T = T::TYPE.letter(), |value| Ok(value.into_slot());
    Local = b'L', |object| Ok(published(Object::word(Some(&object))));
    Option<Local> = b'L', |object| Ok(published(Object::word(object.as_deref())));
    &'static Class = b'L', |class| Ok(Object::word(Some(class.mirror())));
    Option<&'static Class> = b'L', |class| Ok(Object::word(class.map(Class::mirror)));
    @T: Outcome Result<T> = T::LETTER, |result| result?.into_result();
}

/// A Rust function that can be a native method. `Types` is the tuple of its parameters after the thread.
pub trait Typed<'a, Types> {
    /// The letters of the parameters, and then of the result.
    const LETTERS: &'static [u8];

    /// # Safety
    /// The arguments and the method's result have the types of [`Self::LETTERS`].
    unsafe fn call(self, thread: &'a Thread, arguments: Arguments<'a>) -> Result<u64>;

    /// The address of a function that takes the arguments in registers. This one must capture nothing.
    fn entry(self) -> usize;
}

/// The slots of the longest list of parameters.
const MOST_SLOTS: usize = 24;

macro_rules! typed {
    ($($first:ident $($rest:ident)*)?) => {
        impl<'a, Function, Return: Outcome, $($first: Parameter<'a>, $($rest: Parameter<'a>),*)?>
            Typed<'a, ($($first, $($rest),*)?)> for Function
        where
            Function: FnOnce(&'a Thread, $($first, $($rest),*)?) -> Return,
        {
            const LETTERS: &'static [u8] = &[$($first::LETTER, $($rest::LETTER,)*)? Return::LETTER];

            #[inline(always)]
            unsafe fn call(self, thread: &'a Thread, _arguments: Arguments<'a>) -> Result<u64> {
                self(thread, $(
                    // SAFETY: the caller's promise.
                    unsafe { $first::take(thread, &_arguments) }?,
                    // SAFETY: the caller's promise.
                    $(unsafe { $rest::take(thread, &_arguments) }?),*
                )?).into_result()
            }

            fn entry(self) -> usize {
                /// # Safety
                /// Only the stub calls it, for a method that has these types.
                #[allow(non_snake_case, reason = "each argument is named after its type")]
                unsafe extern "C" fn enter<'a, Function, $($first: Parameter<'a>, $($rest: Parameter<'a>),*)?>(
                    call: &NativeCall<'a>,
                    $($first: $first::Register, $($rest: $rest::Register),*)?
                ) -> Leave
                where
                    Function: Typed<'a, ($($first, $($rest),*)?)>,
                {
                    const { assert!(size_of::<Function>() == 0, "a native is a function, or a closure that captures nothing") };
                    let mut slots = MaybeUninit::<[u64; MOST_SLOTS]>::uninit();
                    let values = [$(($first::LETTER, $first.into_bits()), $(($rest::LETTER, $rest.into_bits())),*)?];
                    // SAFETY: the caller's promise. The function has no bytes, and `entry` was given one of its type.
                    unsafe {
                        let native = |thread, arguments| core::mem::zeroed::<Function>().call(thread, arguments);
                        call.run(slots.as_mut_ptr().cast(), |slots| spill(values, slots), native)
                    }
                }
                enter::<Function, $($first, $($rest),*)?> as *const () as usize
            }
        }

        $(typed!($($rest)*);)?
    };
}

typed!(A B C D E F G H I J K L);

/// Writes arguments, each with its letter, as the interpreter would have pushed them.
///
/// # Safety
/// There is room for them.
#[inline(always)]
unsafe fn spill<const COUNT: usize>(values: [(u8, u64); COUNT], mut slot: *mut u64) {
    for (letter, bits) in values {
        // SAFETY: the caller's promise.
        unsafe { slot.write(bits) };
        slot = slot.wrapping_add(if matches!(letter, b'J' | b'D') { 2 } else { 1 });
    }
}

/// One row of a table of natives.
pub struct Native {
    /// The name and then the descriptor, as in `hashCode()I`.
    pub signature: &'static str,
    pub function: NativeFunction,
    /// The letters of the Rust function, which must be those of the Java method, its receiver included.
    pub letters: fn() -> &'static [u8],
    /// Gives [`Typed::entry`].
    pub entry: fn() -> usize,
}

impl Native {
    /// Whether the Rust function has the types of the Java method.
    pub fn fits(&self, method: &Method) -> bool {
        let signature = method.signature();
        let types = signature.parameters().chain([signature.result]).map(|each| each.basic_type.letter());
        (!method.is_static()).then_some(b'L').into_iter().chain(types).eq((self.letters)().iter().copied())
    }
}

#[doc(hidden)]
pub fn letters_of<'a, Types, Function: Typed<'a, Types>>(_: Function) -> &'static [u8] {
    Function::LETTERS
}

/// Makes a `&'static [Native]` of rows such as `"hashCode()I" => hash_code`. The right side is a function or a
/// closure with typed parameters. The runtime checks it against the Java method when it links the two.
#[macro_export]
macro_rules! natives {
    ($($signature:expr => $function:expr),* $(,)?) => {
        &[$($crate::native::Native {
            signature: $signature,
            function: |thread, arguments| {
                let function = $function;
                // SAFETY: the runtime has compared `letters` with the method.
                unsafe { $crate::native::Typed::call(function, thread, arguments) }
            },
            letters: || $crate::native::letters_of($function),
            entry: || $crate::native::Typed::entry($function),
        }),*]
    };
}
