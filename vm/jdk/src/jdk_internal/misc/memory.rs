//! Blocks of memory outside the heap, and operations on ranges of bytes inside or outside it.
//!
//! The caller of `Unsafe` answers for each address and range, which every `unsafe` here relies on.

use alloc::format;

use ibrik_heap::Request;
use ibrik_platform::OutOfMemory;
use ibrik_runtime::class::Traits;
use ibrik_runtime::known::{self, KnownMethod};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Object, Result, Thread, natives, vm};

static WAIT_FOR_REFERENCES: KnownMethod = KnownMethod::new(&known::REFERENCE, "waitForReferenceProcessing", "()Z");

/// The block's whole size lies this far below the address that Java gets, which keeps the alignment.
const HEADER: usize = 16;
/// A collection must leave this much to spare. With less, each small block would cost another one.
const WORTH_A_COLLECTION: usize = 128 << 10;

pub static SCOPED_MEMORY_ACCESS: &[Native] = natives![
    "registerNatives()V" => |_: &Thread| (),
    "closeScope0(Ljdk/internal/foreign/MemorySessionImpl;Ljdk/internal/misc/ScopedMemoryAccess$ScopedAccessError;)V" =>
        |thread: &Thread, _: &Object, _: &Object, _: &Object| wait_for_scoped_accesses(thread),
];

pub fn allocate(thread: &Thread, _: &Object, size: i64) -> Result<i64> {
    let whole = size as usize + HEADER;
    let attempt = |spare| vm().can_spare(whole + spare).and_then(|()| vm().platform.memory().allocate(whole));
    let block = attempt(0).or_else(|OutOfMemory| {
        // Dead buffers hold their memory until the reference handler has run their cleaners.
        thread.collect(Request::Full, "Direct Memory");
        wait_for_cleaners(thread)?;
        thread.with_memory(&format!("Unable to allocate {size} bytes"), || attempt(WORTH_A_COLLECTION))
    })?;
    // SAFETY: the block is new, aligned and starts with the header.
    unsafe { (block as *mut usize).write(whole) };
    Ok((block + HEADER) as i64)
}

/// An interrupt ends the wait, and stays pending.
fn wait_for_cleaners(thread: &Thread) -> Result<()> {
    loop {
        match WAIT_FOR_REFERENCES.call(thread, &[]) {
            Ok(is_active) if is_active.primitive::<bool>() => (),
            Err(thrown) if thread.is_throwing(&thrown, &ibrik_runtime::errors::INTERRUPTED) => {
                thread.catch(thrown);
                thread.set_interrupted();
                return Ok(());
            }
            outcome => return outcome.map(drop),
        }
    }
}

/// The start and the size of the whole block that [`allocate`] gave `address` for.
fn block_at(address: i64) -> (usize, usize) {
    let block = address as usize - HEADER;
    // SAFETY: see the module.
    (block, unsafe { (block as *const usize).read() })
}

pub fn free(_: &Thread, _: &Object, address: i64) {
    let (block, size) = block_at(address);
    // SAFETY: see the module.
    unsafe { vm().platform.memory().free(block, size) }
}

pub fn reallocate(thread: &Thread, this: &Object, address: i64, size: i64) -> Result<i64> {
    let moved = allocate(thread, this, size)?;
    copy(thread, this, None, address, None, moved, size.min((block_at(address).1 - HEADER) as i64))?;
    free(thread, this, address);
    Ok(moved)
}

/// The next safepoint outdates it.
fn pointer(base: Option<&Object>, offset: i64) -> *mut u8 {
    Object::word(base).wrapping_add_signed(offset) as *mut u8
}

pub fn fill(thread: &Thread, _: &Object, base: Option<&Object>, offset: i64, size: i64, value: i8) -> Result<()> {
    thread.in_parts(size as usize, false, |part| {
        // SAFETY: see the module.
        unsafe { pointer(base, offset).add(part.start).write_bytes(value as u8, part.len()) };
        Ok(())
    })
}

pub fn copy(
    thread: &Thread,
    _: &Object,
    source: Option<&Object>,
    from: i64,
    target: Option<&Object>,
    to: i64,
    size: i64,
) -> Result<()> {
    thread.in_parts(size as usize, Object::word(source) == Object::word(target) && from < to, |part| {
        // SAFETY: see the module.
        unsafe { pointer(target, to).add(part.start).copy_from(pointer(source, from).add(part.start), part.len()) };
        Ok(())
    })
}

#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
pub fn copy_swapping(
    thread: &Thread,
    this: &Object,
    source: Option<&Object>,
    from: i64,
    target: Option<&Object>,
    to: i64,
    size: i64,
    element_size: i64,
) -> Result<()> {
    fn reverse<const SIZE: usize>(bytes: &mut [u8]) {
        bytes.as_chunks_mut::<SIZE>().0.iter_mut().for_each(|element| element.reverse());
    }
    copy(thread, this, source, from, target, to, size)?;
    thread.in_parts(size as usize, false, |part| {
        // SAFETY: see the module.
        let bytes = unsafe { core::slice::from_raw_parts_mut(pointer(target, to).add(part.start), part.len()) };
        match element_size {
            2 => reverse::<2>(bytes),
            4 => reverse::<4>(bytes),
            _ => reverse::<8>(bytes),
        }
        Ok(())
    })
}

/// A session is already marked as closed, so only accesses that are under way can still touch its memory. They are
/// over once each thread has been seen outside all accessors. A compiled loop may have read the mark before it began,
/// and has to read it again.
fn wait_for_scoped_accesses(thread: &Thread) {
    thread.wait_for_others_to_leave(|method| method.traits().contains(Traits::SCOPED));
}
