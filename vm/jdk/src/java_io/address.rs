//! Parameters that are a `long` in Java and a pointer here.
//!
//! Only the class library's own code calls natives, and it keeps the memory alive and checks the bounds. That promise
//! is why these types can be made from a native's arguments alone.

use alloc::boxed::Box;
use core::ffi::CStr;
use core::marker::PhantomData;

use ibrik_runtime::native::{Arguments, Parameter};
use ibrik_runtime::{Result, Thread};

/// Memory outside the heap that Java lends for one call.
#[derive(Clone, Copy)]
pub struct Address<'a>(*mut u8, PhantomData<&'a ()>);

impl<'a> Parameter<'a> for Address<'a> {
    const LETTER: u8 = b'J';
    type Register = u64;

    #[inline(always)]
    unsafe fn take(thread: &'a Thread, arguments: &Arguments<'a>) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { <i64 as Parameter>::take(thread, arguments) }.map(|address| Self(address as *mut u8, PhantomData))
    }
}

impl<'a> Address<'a> {
    pub fn pointer(self) -> *mut u8 {
        self.0
    }

    /// The address at an offset that came in the same call.
    pub fn plus(self, offset: i32) -> Self {
        Self(self.0.wrapping_offset(offset as isize), PhantomData)
    }

    /// The buffer here, whose length came in the same call.
    pub fn buffer(self, length: i32) -> &'a mut [u8] {
        // SAFETY: the class library's promise.
        unsafe { slice(self.0, length as usize) }
    }

    /// As [`Address::buffer`], for memory that may be read-only.
    pub fn bytes(self, length: i32) -> &'a [u8] {
        // SAFETY: the class library's promise.
        if length == 0 { &[] } else { unsafe { core::slice::from_raw_parts(self.0, length as usize) } }
    }

    /// The buffers that an array of `count` `struct iovec` names.
    pub fn vectors(self, count: i32) -> impl Iterator<Item = (Self, i32)> {
        let word = |bytes: &[u8; 8]| usize::from_ne_bytes(*bytes);
        let vectors = self.bytes(16 * count).as_chunks().0.as_chunks().0.iter();
        vectors.map(move |[base, length]| (Self(word(base) as *mut u8, PhantomData), word(length) as i32))
    }

    /// The text here, up to its zero byte.
    pub fn text(self) -> &'a [u8] {
        // SAFETY: the class library's promise.
        unsafe { CStr::from_ptr(self.0.cast()) }.to_bytes()
    }

    /// Whether there is an `int` here and it is not zero. Another thread may be setting it.
    pub fn is_set(self) -> bool {
        // SAFETY: the class library's promise.
        !self.0.is_null() && unsafe { self.0.cast::<i32>().read_volatile() } != 0
    }
}

/// # Safety
/// `length` bytes at `pointer` are valid and writable for `'a`.
unsafe fn slice<'a>(pointer: *mut u8, length: usize) -> &'a mut [u8] {
    // SAFETY: the caller's promise. An empty buffer may have the address zero, which a slice may not.
    if length == 0 { &mut [] } else { unsafe { core::slice::from_raw_parts_mut(pointer, length) } }
}

/// State that Java owns by its address. Java lets one thread use it at a time, and frees it once.
pub struct Owned<'a, T>(Address<'a>, PhantomData<T>);

impl<'a, T> Parameter<'a> for Owned<'a, T> {
    const LETTER: u8 = b'J';
    type Register = u64;

    #[inline(always)]
    unsafe fn take(thread: &'a Thread, arguments: &Arguments<'a>) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Address::take(thread, arguments) }.map(|address| Self(address, PhantomData))
    }
}

impl<'a, T> Owned<'a, T> {
    /// Gives the address that Java is to hold.
    pub fn give(state: Box<T>) -> i64 {
        Box::into_raw(state) as i64
    }

    pub fn get(self) -> &'a mut T {
        // SAFETY: the address is from `give`, and the class library's promise covers the rest.
        unsafe { &mut *self.0.0.cast() }
    }

    pub fn take_back(self) -> Box<T> {
        // SAFETY: as above.
        unsafe { Box::from_raw(self.0.0.cast()) }
    }
}
