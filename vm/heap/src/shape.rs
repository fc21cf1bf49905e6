//! What a collector knows about a class: the size of its objects and where they hold references.

use crate::object::{OBJECT_ALIGNMENT, ReferenceWidth, array_base_offset, array_size};

/// The runtime's name for classes that are unloaded together, and the roots that they own.
pub type DomainId = core::num::NonZeroUsize;

/// `count` adjacent reference fields, the first at byte `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct ReferenceRun {
    pub offset: u32,
    pub count: u32,
}

/// The subclasses of `java.lang.ref.Reference`, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    Soft,
    Weak,
    Final,
    Phantom,
}

/// Byte offsets of the fields of `java.lang.ref.Reference`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReferenceFields {
    pub referent: u32,
    pub discovered: u32,
    pub next: u32,
}

/// Byte offsets in a `java.lang.Class`, which also holds the static fields of the class that it stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MirrorFields {
    /// A `u32` field: the size of this mirror in bytes.
    pub size: u32,
    /// A `u32` field: the number of its static references.
    pub static_reference_count: u32,
    /// The first of the adjacent static references.
    pub static_references: u32,
    /// An `Option<DomainId>` field: that of the class that it stands for.
    pub domain: u32,
    /// An `Option<&Box<[ReferenceRun]>>` field: the references in its static fields that hold values flat.
    pub flat_references: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    Instance,
    /// Its runs leave out `referent` and `discovered`, and include `next`.
    Reference(Strength, ReferenceFields),
    Mirror(MirrorFields),
    /// With the offset of an `Option<DomainId>` field: that of the classes that it defines.
    ClassLoader(u32),
    ReferenceArray,
    PrimitiveArray,
    /// Its elements are values of so many bytes. Its runs are those of one element.
    FlatArray(u32),
}

/// The start of every class. An object's header holds its address, so it lies below 4 GiB.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(8))]
pub struct Shape {
    instance_size: u32,
    element_shift: u8,
    fixed_size: bool,
    /// The offset of `referent` in a `Reference`, and otherwise 0, where no field lies.
    referent: u16,
    /// Most classes have one run at most. Keeping it here spares the collector a dependent load.
    pub(crate) first_run: ReferenceRun,
    kind: Kind,
    pub(crate) later_runs: &'static [ReferenceRun],
    /// What each instance keeps alive, unless the class is never unloaded.
    pub domain: Option<DomainId>,
}

impl Shape {
    /// Where compiled code finds [`Shape::element_shift`], a `u8`.
    pub const ELEMENT_SHIFT_OFFSET: usize = core::mem::offset_of!(Self, element_shift);

    pub(crate) const REFERENT_OFFSET: usize = core::mem::offset_of!(Self, referent);

    /// The shape of anything but an array. `size` includes the header and is rounded up; `runs` ascend.
    pub const fn instance(kind: Kind, size: usize, runs: &'static [ReferenceRun]) -> Self {
        assert!(!matches!(kind, Kind::ReferenceArray | Kind::PrimitiveArray));
        let (first_run, later_runs) = match runs {
            [first, later @ ..] => (*first, later),
            [] => (ReferenceRun { offset: 0, count: 0 }, runs),
        };
        let instance_size = size.next_multiple_of(OBJECT_ALIGNMENT) as u32;
        let fixed_size = !matches!(kind, Kind::Mirror(_));
        let referent = if let Kind::Reference(_, fields) = kind { fields.referent as u16 } else { 0 };
        Self { instance_size, element_shift: 0, fixed_size, referent, first_run, kind, later_runs, domain: None }
    }

    pub const fn reference_array(width: ReferenceWidth) -> Self {
        Self { kind: Kind::ReferenceArray, ..Self::primitive_array(width.shift()) }
    }

    /// The shape of an array of values that take `stride` bytes and have these references. They start where longs would.
    pub const fn flat_array(stride: u32, runs: &'static [ReferenceRun]) -> Self {
        Self { element_shift: 3, fixed_size: false, ..Self::instance(Kind::FlatArray(stride), 0, runs) }
    }

    /// The shape of an array whose elements take `1 << element_shift` bytes.
    pub const fn primitive_array(element_shift: u32) -> Self {
        assert!(element_shift <= 3);
        let element_shift = element_shift as u8;
        Self { kind: Kind::PrimitiveArray, element_shift, fixed_size: false, ..Self::instance(Kind::Instance, 0, &[]) }
    }

    #[inline(always)]
    pub const fn kind(&self) -> &Kind {
        &self.kind
    }

    #[inline(always)]
    pub const fn is_array(&self) -> bool {
        matches!(self.kind, Kind::ReferenceArray | Kind::PrimitiveArray | Kind::FlatArray(_))
    }

    #[inline(always)]
    pub(crate) const fn has_references(&self) -> bool {
        matches!(self.kind, Kind::ReferenceArray) || self.first_run.count > 0
    }

    /// The size of an instance in bytes; of a mirror, without its statics; 0 for an array.
    #[inline(always)]
    pub const fn instance_size(&self) -> usize {
        self.instance_size as usize
    }

    #[inline(always)]
    pub const fn element_shift(&self) -> u32 {
        self.element_shift as u32
    }

    #[inline(always)]
    pub const fn array_base_offset(&self) -> usize {
        array_base_offset(self.element_shift())
    }

    #[inline(always)]
    pub const fn array_size(&self, length: usize) -> usize {
        match self.kind {
            Kind::FlatArray(_) => self.element_offset(length).next_multiple_of(OBJECT_ALIGNMENT),
            _ => array_size(self.element_shift(), length),
        }
    }

    /// Where the element at `index` of an array starts.
    #[inline(always)]
    pub const fn element_offset(&self, index: usize) -> usize {
        self.array_base_offset()
            + match self.kind {
                Kind::FlatArray(stride) => index * stride as usize,
                _ => index << self.element_shift(),
            }
    }

    #[inline(always)]
    pub(crate) const fn has_fixed_size(&self) -> bool {
        self.fixed_size
    }
}
