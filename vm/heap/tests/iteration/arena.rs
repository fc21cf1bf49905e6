//! Shapes and objects without a heap, low enough in the address space for a header and for a compressed reference.

use std::sync::Once;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use ibrik_heap::{OBJECT_ALIGNMENT, ObjectRef, Shape};
use ibrik_platform::address_space::METADATA;

/// Gives zeroed memory, for good.
fn allocate(size: usize) -> usize {
    static MAPPED: Once = Once::new();
    static TOP: AtomicUsize = AtomicUsize::new(METADATA.start);
    MAPPED.call_once(|| {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED_NOREPLACE | libc::MAP_NORESERVE;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: the flags forbid replacing a mapping.
        let address = unsafe { libc::mmap(METADATA.start as _, METADATA.size(), access, flags, -1, 0) };
        assert_eq!(address as usize, METADATA.start);
    });
    let address = TOP.fetch_add(size.next_multiple_of(OBJECT_ALIGNMENT), Relaxed);
    assert!(address + size <= METADATA.end);
    address
}

pub fn class(shape: Shape) -> &'static Shape {
    let place = allocate(size_of::<Shape>()) as *mut Shape;
    // SAFETY: the memory is new.
    unsafe {
        place.write(shape);
        &*place
    }
}

/// `count` is the length of an array, and for a mirror the bytes of its static fields.
pub fn object(class: &'static Shape, count: usize) -> ObjectRef {
    // SAFETY: the memory is new and has the object's size.
    unsafe {
        match class.is_array() {
            true => ObjectRef::initialize_array(allocate(class.array_size(count)), class, count),
            false => ObjectRef::initialize(allocate(class.instance_size() + count), class),
        }
    }
}
