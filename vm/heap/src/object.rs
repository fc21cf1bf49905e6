//! An object in memory: an 8-byte header of shape address and mark word, then its fields or its length and elements.

use core::num::NonZeroUsize;
use core::sync::atomic::AtomicU32;

use crate::shape::{Kind, Shape};

pub const OBJECT_ALIGNMENT: usize = 8;
pub const HEADER_SIZE: usize = 8;
/// Where the 32-bit address of the object's [`Shape`] lies.
pub const SHAPE_OFFSET: usize = 0;
/// Where the 32-bit [`mark`] word lies.
pub const MARK_OFFSET: usize = 4;
pub const ARRAY_LENGTH_OFFSET: usize = 8;
/// A compressed reference is the address shifted right by this much.
pub const COMPRESSION_SHIFT: u32 = 3;

/// The bits of the mark word, which is zero in a fresh object. A collector changes only the age.
pub mod mark {
    pub const LOCK_MASK: u32 = 0b11;
    pub const AGE_SHIFT: u32 = 2;
    pub const AGE_MASK: u32 = 0b111 << AGE_SHIFT;
    /// The identity hash fills the rest; zero means that there is none yet.
    pub const HASH_SHIFT: u32 = 5;
    pub const HASH_MASK: u32 = u32::MAX << HASH_SHIFT;
}

/// How objects hold references. Roots always hold full words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReferenceWidth {
    Compressed,
    Full,
}

impl ReferenceWidth {
    #[inline(always)]
    pub const fn shift(self) -> u32 {
        match self {
            Self::Compressed => 2,
            Self::Full => 3,
        }
    }

    #[inline(always)]
    pub const fn bytes(self) -> usize {
        1 << self.shift()
    }
}

/// The offset of the first element of an array whose elements take `1 << element_shift` bytes.
#[inline(always)]
pub const fn array_base_offset(element_shift: u32) -> usize {
    if element_shift >= 3 { 16 } else { 12 }
}

/// The size of an array in bytes, with header and padding.
#[inline(always)]
pub const fn array_size(element_shift: u32, length: usize) -> usize {
    // Rounding moves 8-byte elements from 12 to 16, so one formula serves every element size.
    (array_base_offset(0) + (length << element_shift) + OBJECT_ALIGNMENT - 1) & !(OBJECT_ALIGNMENT - 1)
}

/// The address of an object. It is valid until the next collection; `Option<ObjectRef>` is one word, with null as 0.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct ObjectRef(NonZeroUsize);

impl ObjectRef {
    /// # Safety
    /// `address` is 0 or that of an object, and the result is not used after the object has moved.
    #[inline(always)]
    pub const unsafe fn from_address(address: usize) -> Option<Self> {
        match NonZeroUsize::new(address) {
            Some(address) => Some(Self(address)),
            None => None,
        }
    }

    /// # Safety
    /// As for [`ObjectRef::from_address`], and `address` is not 0.
    #[inline(always)]
    pub const unsafe fn from_address_unchecked(address: usize) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { NonZeroUsize::new_unchecked(address) })
    }

    /// Makes an instance of fresh memory. A mirror's size and count must be set before the next collection.
    ///
    /// # Safety
    /// `address` was just allocated with the instance's size, and `shape` lies below 4 GiB and outlives the object.
    #[inline(always)]
    pub unsafe fn initialize(address: usize, shape: &Shape) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            (address as *mut u64).write(core::ptr::from_ref(shape) as u64);
            Self::from_address_unchecked(address)
        }
    }

    /// Makes an array of fresh memory.
    ///
    /// # Safety
    /// As for [`ObjectRef::initialize`], with the size that [`Shape::array_size`] gives.
    #[inline(always)]
    pub unsafe fn initialize_array(address: usize, shape: &Shape, length: usize) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            ((address + ARRAY_LENGTH_OFFSET) as *mut u32).write(length as u32);
            Self::initialize(address, shape)
        }
    }

    #[inline(always)]
    pub const fn address(self) -> usize {
        self.0.get()
    }

    /// The address of a reference that may be null.
    #[inline(always)]
    pub const fn address_or_null(reference: Option<Self>) -> usize {
        match reference {
            Some(object) => object.address(),
            None => 0,
        }
    }

    /// The address of the shape, and so of the runtime's class.
    #[inline(always)]
    pub fn shape_address(self) -> usize {
        // SAFETY: every object has a header.
        unsafe { self.read_u32(SHAPE_OFFSET) }
    }

    #[inline(always)]
    pub fn shape(self) -> &'static Shape {
        // SAFETY: a shape outlives its objects.
        unsafe { &*(self.shape_address() as *const Shape) }
    }

    #[inline(always)]
    pub fn mark_word(&self) -> &AtomicU32 {
        // SAFETY: every object has an aligned header.
        unsafe { AtomicU32::from_ptr((self.address() + MARK_OFFSET) as *mut u32) }
    }

    /// The length of an array; meaningless for any other object.
    #[inline(always)]
    pub fn array_length(self) -> usize {
        // SAFETY: an array's length follows its header.
        unsafe { self.read_u32(ARRAY_LENGTH_OFFSET) }
    }

    /// The size in bytes, a multiple of [`OBJECT_ALIGNMENT`].
    #[inline(always)]
    pub fn size(self) -> usize {
        self.size_as(self.shape())
    }

    /// The size of an object whose header another CPU may be replacing.
    #[inline(always)]
    pub(crate) fn size_as(self, shape: &Shape) -> usize {
        if shape.has_fixed_size() {
            return shape.instance_size();
        }
        match shape.kind() {
            // SAFETY: the shape says that the field is there.
            Kind::Mirror(fields) => unsafe { self.read_u32(fields.size as usize) }.next_multiple_of(OBJECT_ALIGNMENT),
            _ => shape.array_size(self.array_length()),
        }
    }

    /// # Safety
    /// The object has a 32-bit field at `offset` that nobody is writing.
    #[inline(always)]
    pub(crate) unsafe fn read_u32(self, offset: usize) -> usize {
        // SAFETY: the caller's promise.
        unsafe { ((self.address() + offset) as *const u32).read() as usize }
    }
}

impl core::fmt::Debug for ObjectRef {
    fn fmt(&self, formatter: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(formatter, "object {:#x}", self.address())
    }
}
