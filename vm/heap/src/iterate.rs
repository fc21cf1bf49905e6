//! The one way to visit an object's reference slots.
//!
//! Each use is specialised for its visitor, reference width and traversal, and inlines into the caller's loop: there
//! is one branch on the kind for an object, and no call for a slot. `benches/iterator.rs` weighs that against a table
//! for each visitor, and against dynamic dispatch.

use core::ops::Range;

use ibrik_platform::Region;

use crate::object::{ObjectRef, array_base_offset};
pub use crate::references::Reference;
use crate::shape::{DomainId, Kind, ReferenceRun, Strength};
pub use crate::slot::{CompressedSlot, FullSlot, Slot};

pub trait Visitor<S: Slot> {
    /// Receives every slot, null ones too.
    fn visit(&mut self, slot: S);

    /// Receives what the object keeps loaded: its class, and what a mirror or a loader stands for.
    #[inline(always)]
    fn visit_domain(&mut self, _domain: Option<DomainId>) {}

    /// Chooses how a `java.lang.ref.Reference` is visited. Its other fields are visited in any case.
    #[inline(always)]
    fn reference_mode(&mut self, _reference: Reference<S>, _strength: Strength) -> ReferenceMode {
        ReferenceMode::Fields
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReferenceMode {
    /// Visit `referent` and `discovered` as strong fields.
    Fields,
    /// Visit only `discovered`.
    FieldsExceptReferent,
    /// Visit neither: the visitor has discovered the reference, and reference processing sees to both.
    Discovered,
}

/// Which of an object's slots are visited, and in what order.
pub trait Traversal: Copy {
    const BACKWARDS: bool = false;

    #[inline(always)]
    fn clip(self, slots: Region) -> Region {
        slots
    }

    /// Whether the object's domains are visited.
    #[inline(always)]
    fn has_domains_of(self, _object: ObjectRef) -> bool {
        true
    }
}

#[derive(Clone, Copy)]
pub struct Plain;

/// Last slot first, so that a stack gives the targets back in field order. The static fields of a mirror and the
/// special ones of a reference are in no such order.
#[derive(Clone, Copy)]
pub struct Backwards;

/// Only the slots within a slot-aligned range: some cards, or a slice of an array. The domains of an instance belong to
/// the range that holds its start; every slice of an array has those of the array.
#[derive(Clone, Copy)]
pub struct Bounded(pub Region);

impl Bounded {
    /// The slice of an array, of any kind, that has these elements.
    #[inline(always)]
    pub fn elements(array: ObjectRef, indices: Range<usize>) -> Self {
        let [start, end] =
            [indices.start, indices.end].map(|index| array.address() + array.shape().element_offset(index));
        Self(Region { start, end })
    }
}

impl Traversal for Plain {}

impl Traversal for Backwards {
    const BACKWARDS: bool = true;
}

impl Traversal for Bounded {
    #[inline(always)]
    fn clip(self, slots: Region) -> Region {
        Region { start: slots.start.max(self.0.start), end: slots.end.min(self.0.end) }
    }

    #[inline(always)]
    fn has_domains_of(self, object: ObjectRef) -> bool {
        self.0.contains(object.address()) || object.shape().is_array()
    }
}

/// Visits the slots of `object`, and gives its size.
#[inline(always)]
pub fn iterate<S: Slot, T: Traversal>(object: ObjectRef, traversal: T, visitor: &mut impl Visitor<S>) -> usize {
    let shape = object.shape();
    let size = object.size();
    if traversal.has_domains_of(object) {
        visitor.visit_domain(shape.domain);
    }
    let mut slots = Slots { object, traversal, visitor };
    // Plain instances are the great majority, and a test predicts better than a jump table.
    if matches!(shape.kind(), Kind::Instance) && shape.later_runs.is_empty() {
        slots.run(shape.first_run);
        return size;
    }
    let trailing = match *shape.kind() {
        Kind::PrimitiveArray => return size,
        Kind::ReferenceArray => {
            let offset = array_base_offset(S::SIZE.ilog2()) as u32;
            slots.run(ReferenceRun { offset, count: object.array_length() as u32 });
            return size;
        }
        Kind::FlatArray(stride) => {
            slots.flat_elements(stride as usize);
            return size;
        }
        Kind::Instance => [None, None],
        Kind::ClassLoader(domain) => {
            slots.domain_at(domain);
            [None, None]
        }
        Kind::Mirror(fields) => {
            slots.domain_at(fields.domain);
            slots.flat_statics(fields.flat_references);
            // SAFETY: the shape says that the field is there.
            let count = unsafe { object.read_u32(fields.static_reference_count as usize) } as u32;
            [Some(ReferenceRun { offset: fields.static_references, count }), None]
        }
        Kind::Reference(strength, fields) => match slots.visitor.reference_mode(Reference::new(object), strength) {
            ReferenceMode::Fields => {
                [fields.referent, fields.discovered].map(|offset| Some(ReferenceRun { offset, count: 1 }))
            }
            ReferenceMode::FieldsExceptReferent => [Some(ReferenceRun { offset: fields.discovered, count: 1 }), None],
            ReferenceMode::Discovered => [None, None],
        },
    };
    // One loop serves all the runs, so that the visitor is inlined here only once more.
    let runs = 1 + shape.later_runs.len();
    for step in 0..runs + trailing.len() {
        let run = match if T::BACKWARDS && step < runs { runs - 1 - step } else { step } {
            0 => Some(shape.first_run),
            index if index < runs => Some(shape.later_runs[index - 1]),
            index => trailing[index - runs],
        };
        let Some(run) = run else { break };
        slots.run(run);
    }
    size
}

struct Slots<'a, T, V> {
    object: ObjectRef,
    traversal: T,
    visitor: &'a mut V,
}

impl<T: Traversal, V> Slots<'_, T, V> {
    /// Applies the runs of one value to each element of a flat array that the traversal may touch.
    #[inline(never)]
    fn flat_elements<S: Slot>(&mut self, stride: usize)
    where
        V: Visitor<S>,
    {
        let (shape, array) = (self.object.shape(), self.object);
        let all = Region::new(array.address() + shape.array_base_offset(), array.array_length() * stride);
        let wanted = self.traversal.clip(all);
        if shape.first_run.count > 0 && wanted.start < wanted.end {
            let elements = (wanted.start - (wanted.start - all.start) % stride..wanted.end).step_by(stride);
            let runs = core::iter::once(&shape.first_run).chain(shape.later_runs);
            if T::BACKWARDS {
                elements.rev().for_each(|element| runs.clone().rev().for_each(|&run| self.run_from(element, run)));
            } else {
                elements.for_each(|element| runs.clone().for_each(|&run| self.run_from(element, run)));
            }
        }
    }

    #[inline(never)]
    fn flat_statics<S: Slot>(&mut self, offset: u32)
    where
        V: Visitor<S>,
    {
        // SAFETY: the shape says that the field is there. A `Box<[T]>` lies in memory as a `&[T]` does.
        let runs = unsafe { ((self.object.address() + offset as usize) as *const Option<&&[ReferenceRun]>).read() };
        runs.into_iter().copied().flatten().for_each(|&run| self.run(run));
    }

    #[inline(always)]
    fn domain_at<S: Slot>(&mut self, offset: u32)
    where
        V: Visitor<S>,
    {
        if self.traversal.has_domains_of(self.object) {
            // SAFETY: the shape says that the field is there.
            self.visitor
                .visit_domain(unsafe { ((self.object.address() + offset as usize) as *const Option<DomainId>).read() });
        }
    }

    #[inline(always)]
    fn run<S: Slot>(&mut self, run: ReferenceRun)
    where
        V: Visitor<S>,
    {
        self.run_from(self.object.address(), run);
    }

    #[inline(always)]
    fn run_from<S: Slot>(&mut self, base: usize, run: ReferenceRun)
    where
        V: Visitor<S>,
    {
        let all = Region::new(base + run.offset as usize, run.count as usize * S::SIZE);
        let Region { mut start, mut end } = self.traversal.clip(all);
        while start < end {
            let address = if T::BACKWARDS { end - S::SIZE } else { start };
            if T::BACKWARDS {
                end -= S::SIZE;
            } else {
                start += S::SIZE;
            }
            // SAFETY: the run comes from the object's shape.
            self.visitor.visit(unsafe { S::at(address) });
        }
    }
}
