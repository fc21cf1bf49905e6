//! The natives of `NativeCalls.java` for HotSpot, as a JNI library.

use std::ffi::c_void;

type Pointer = *mut c_void;

#[unsafe(no_mangle)]
extern "system" fn Java_NativeCalls_add(_environment: Pointer, _class: Pointer, left: i32, right: i32) -> i32 {
    left.wrapping_add(right)
}

#[unsafe(no_mangle)]
extern "system" fn Java_NativeCalls_same(_environment: Pointer, _class: Pointer, object: Pointer) -> Pointer {
    object
}
