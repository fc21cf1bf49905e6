//! Values that cross a call without a buffer in the heap.
//!
//! Compiled code writes such a value into its thread, laid out as a buffer would be, and passes or returns that address:
//! a *loan*. Whoever receives it reads the fields at once, in the same way as from a real buffer. The collector never
//! meets a loan, since every way into the runtime first *settles* those that it finds: it moves them to the heap.

use alloc::vec::Vec;
use core::cell::UnsafeCell;
use core::mem::MaybeUninit;

use ibrik_classfile::FieldType;
use ibrik_heap::{Decorators, HEADER_SIZE, ObjectRef};

use crate::class::Leaf;
use crate::object::access;
use crate::thread::publication::order_stores;
use crate::{Class, Local, Method, Object, Result, Thread, Value, vm};

/// The bytes that the loans of one call share.
pub const AREA_SIZE: usize = 512;
/// A value with more is cheaper to pass by its buffer.
const MAX_LEAVES: usize = 16;

pub(crate) struct Area(UnsafeCell<MaybeUninit<[u64; AREA_SIZE / size_of::<u64>()]>>);

impl Area {
    pub const fn new() -> Self {
        Self(UnsafeCell::new(MaybeUninit::uninit()))
    }

    #[inline(always)]
    pub fn contains(&self, reference: u64) -> bool {
        (reference as usize).wrapping_sub(self.0.get().addr()) < AREA_SIZE
    }
}

/// Whether a parameter or a result may be a loan. Only its declared type counts, on which the constraints between
/// loaders make a caller and every override agree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    Plain,
    /// It is null, a buffer or a loan of this class.
    Value(&'static Class),
    /// Its class is not loaded, or not by this loader.
    Unknown,
}

impl Passing {
    fn of(class: &'static Class) -> Self {
        let is_lent = class.is_value() && !class.is_trusted() && class.leaves().len() <= MAX_LEAVES;
        if is_lent { Self::Value(class) } else { Self::Plain }
    }
}

impl Method {
    fn passing(&self, declared: FieldType) -> Passing {
        match declared.class_name().filter(|name| !self.class().is_trusted() && !name.starts_with(b"java/")) {
            Some(name) if declared.dimensions() == 0 => {
                self.class().loader().find_loaded(name).map_or(Passing::Unknown, Passing::of)
            }
            _ => Passing::Plain,
        }
    }

    /// For the receiver, if there is one, and each parameter.
    pub fn parameter_passing(&self) -> impl Iterator<Item = Passing> {
        let receiver = || if self.is_constructor() { Passing::Plain } else { Passing::of(self.class()) };
        let parameters = self.signature().parameters().map(|parameter| self.passing(parameter));
        (!self.is_static()).then(receiver).into_iter().chain(parameters)
    }

    pub fn result_passing(&self) -> Passing {
        self.passing(self.signature().result)
    }
}

/// What a reference leads to, in a form that survives a collection.
enum Held {
    Object(Option<Local>),
    Loan(&'static Class, Vec<Value>),
}

fn place(base: u64, leaf: &Leaf) -> (u64, u64) {
    (base, HEADER_SIZE as u64 + u64::from(leaf.offset))
}

impl Held {
    /// # Safety
    /// `reference` is null, an object or a loan, and no safepoint has passed since it was read.
    unsafe fn new(thread: &Thread, reference: u64) -> Self {
        // SAFETY: the caller's promise; a loan has the class word and the payload of a buffer.
        unsafe {
            if !thread.loans.contains(reference) {
                return Self::Object(Local::from_word(thread, reference));
            }
            let class = Class::of(ObjectRef::from_address_unchecked(reference as usize));
            let read = |leaf: &Leaf| {
                let (base, offset) = place(reference, leaf);
                let slot = access::load(vm().heap.barriers(), leaf.basic_type, Decorators::RAW, base, offset);
                Value::from_slot(thread, leaf.basic_type, slot)
            };
            Self::Loan(class, class.leaves().iter().map(read).collect())
        }
    }

    fn move_to_heap(&mut self, thread: &Thread) -> Result<()> {
        if let Self::Loan(class, contents) = self {
            let buffer = thread.allocate_instance(class)?;
            for (leaf, content) in class.leaves().iter().zip(contents) {
                let (place, slot) = (place(buffer.address() as u64, leaf), content.as_argument().slot());
                // SAFETY: the buffer has this leaf, and no safepoint has passed since it was allocated.
                unsafe { access::store(vm().heap.barriers(), leaf.basic_type, Decorators::FRESH_OBJECT, place, slot) };
            }
            *self = Self::Object(Some(Local::new(thread, buffer)));
        }
        Ok(())
    }
}

/// Replaces each loan in `slots` by a buffer, or by null if the heap is full. If there is any, it is a safepoint, over
/// which it keeps the other slots current.
///
/// # Safety
/// Each slot holds null, an object or a loan, and no safepoint has passed since the loans were made.
#[inline(always)]
pub(super) unsafe fn settle(thread: &Thread, slots: impl Iterator<Item = *mut u64> + Clone) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        let has_loans = slots.clone().any(|slot| thread.loans.contains(*slot));
        if has_loans { settle_all(thread, slots.collect()) } else { Ok(()) }
    }
}

/// # Safety
/// As for [`settle`].
#[cold]
unsafe fn settle_all(thread: &Thread, slots: Vec<*mut u64>) -> Result<()> {
    // SAFETY: the caller's promise.
    let mut held: Vec<_> = slots.iter().map(|slot| unsafe { Held::new(thread, slot.replace(0)) }).collect();
    let outcome = held.iter_mut().try_for_each(|each| each.move_to_heap(thread));
    order_stores();
    for (slot, each) in slots.into_iter().zip(held) {
        if let Held::Object(object) = each {
            // SAFETY: the caller's promise.
            unsafe { *slot = Object::word(object.as_deref()) };
        }
    }
    outcome
}

/// A method's result, with a buffer in place of a loan. If it is one, this is a safepoint.
///
/// # Safety
/// Compiled code has just returned this reference.
#[inline(always)]
pub(super) unsafe fn settled(thread: &Thread, mut result: u64) -> Result<u64> {
    // SAFETY: the caller's promise.
    unsafe { settle(thread, core::iter::once(&raw mut result)) }.map(|()| result)
}
