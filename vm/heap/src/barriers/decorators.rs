//! What an access says about itself, so that the barrier set can choose its instructions.

use super::MemoryOrder;

bitflags::bitflags! {
    /// The empty set, [`Decorators::PLAIN`], is an unordered access to a strong field in the heap.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Decorators: u32 {
        const OPAQUE = 1 << 0;
        const ACQUIRE = 1 << 1;
        const RELEASE = 1 << 2;
        const VOLATILE = 1 << 3;

        /// The referent of a soft, weak or final reference.
        const ON_WEAK = 1 << 4;
        const ON_PHANTOM = 1 << 5;
        /// An `Unsafe` access, which may meet a referent.
        const ON_UNKNOWN = 1 << 6;
        /// The loaded reference is only compared, as in `Reference.refersTo`.
        const NO_KEEP_ALIVE = 1 << 7;
        /// Ordering and compression alone.
        const RAW = 1 << 8;

        /// The slot is a root outside the heap, and holds a full word.
        const IN_NATIVE = 1 << 9;
        const IS_ARRAY = 1 << 10;
        /// The reference that is stored or loaded is not null.
        const NOT_NULL = 1 << 11;
        /// The reference that is stored is null.
        const IS_NULL = 1 << 12;
        /// The slot has never been written, so it holds null.
        const DESTINATION_UNINITIALIZED = 1 << 13;
        /// No safepoint lies between the allocation of the base, by any path, and this access.
        const FRESH_OBJECT = 1 << 14;
        /// The byte is an untrusted boolean: a load turns non-zero into 1, and a store keeps the low bit.
        const MASK_BOOLEAN = 1 << 15;
        /// The address of a plain load or store of a primitive may be no multiple of its size.
        const UNALIGNED = 1 << 16;
        /// The base is young, or [`BarrierSet::dirty_cards`](super::BarrierSet::dirty_cards) has had it since the last safepoint.
        const CARDS_DIRTY = 1 << 17;
    }
}

impl Decorators {
    pub const PLAIN: Self = Self::empty();

    #[inline(always)]
    pub const fn order(self) -> MemoryOrder {
        if self.contains(Self::VOLATILE) || self.contains(Self::ACQUIRE.union(Self::RELEASE)) {
            MemoryOrder::Volatile
        } else if self.contains(Self::ACQUIRE) {
            MemoryOrder::Acquire
        } else if self.contains(Self::RELEASE) {
            MemoryOrder::Release
        } else if self.contains(Self::OPAQUE) {
            MemoryOrder::Opaque
        } else if self.contains(Self::UNALIGNED) {
            MemoryOrder::Unaligned
        } else {
            MemoryOrder::Plain
        }
    }
}
