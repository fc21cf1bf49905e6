//! Objects without identity.
//!
//! Outside its container a value is *buffered*: an ordinary object whose fields never change. Reading a flat container
//! makes a new buffer, and storing into one copies a buffer's payload through the barriers, a leaf at a time
//! unless one access covers it. The default value is a buffer of zeros.

use alloc::vec::Vec;

use hashbrown::HashSet;
use ibrik_classfile::BasicType;
use ibrik_heap::{Decorators, HEADER_SIZE, ObjectRef};

use super::access;
use crate::class::{Leaf, ValueLayout};
use crate::{Class, Field, Local, Object, Result, Thread, Thrown, errors, vm};

const PAYLOAD: usize = HEADER_SIZE;
/// A hash takes in the values that a value refers to, down to this depth.
const HASH_DEPTH: u32 = 2;
/// A comparison that has met so many pairs starts to remember them, in case of a cycle or of much sharing.
const UNREMEMBERED_PAIRS: usize = 64;

/// # Safety
/// A payload with this leaf lies at `offset` of `object`.
#[inline(always)]
unsafe fn read(leaf: &Leaf, object: ObjectRef, offset: usize) -> u64 {
    let offset = (offset + leaf.offset as usize) as u64;
    // SAFETY: the caller's promise.
    unsafe { access::load(vm().heap.barriers(), leaf.basic_type, Decorators::PLAIN, object.address() as u64, offset) }
}

/// # Safety
/// A payload of the class lies at each place, which is an object and an offset.
unsafe fn copy_payload(decorators: Decorators, class: &Class, from: (ObjectRef, usize), to: (ObjectRef, usize)) {
    let word =
        class.value_layout().and_then(ValueLayout::word).map(|basic_type| Leaf { offset: 0, basic_type, field: 0 });
    let leaves = word.as_ref().map_or(class.leaves(), core::slice::from_ref);
    let parts = leaves.iter().map(|leaf| (leaf.offset as usize, access::scalar(leaf.basic_type)));
    // SAFETY: the caller's promise.
    unsafe { vm().heap.barriers().copy_value(decorators, from, to, parts) }
}

/// Java's `==` for two objects that are not the same one. It reaches no safepoint.
pub(crate) fn are_substitutable(first: ObjectRef, second: ObjectRef) -> bool {
    let (mut pending, mut seen, mut count) = (Vec::new(), None::<HashSet<_>>, 0);
    let mut next = Some((first, second));
    while let Some((first, second)) = next {
        let class = Class::of(first);
        if !class.is_value() || class != Class::of(second) {
            return false;
        }
        count += 1;
        for leaf in class.leaves() {
            // SAFETY: both are buffers of the class, and a reference leaf holds an object or null.
            let (own, other) = unsafe { (read(leaf, first, PAYLOAD), read(leaf, second, PAYLOAD)) };
            // SAFETY: as above.
            let objects =
                || unsafe { ObjectRef::from_address(own as usize).zip(ObjectRef::from_address(other as usize)) };
            match (leaf.basic_type == BasicType::Reference).then(objects).flatten() {
                _ if own == other => (),
                Some(pair) if count < UNREMEMBERED_PAIRS || seen.get_or_insert_default().insert(pair) => {
                    pending.push(pair)
                }
                Some(_) => (),
                None => return false,
            }
        }
        next = pending.pop();
    }
    true
}

impl Object {
    /// Java's `==`.
    pub fn is_substitutable(first: Option<&Self>, second: Option<&Self>) -> bool {
        Self::word(first) == Self::word(second)
            || first.zip(second).is_some_and(|(first, second)| are_substitutable(first.raw(), second.raw()))
    }

    /// What a value has in place of a random identity hash.
    pub(super) fn value_hash(&self, thread: &Thread) -> u32 {
        self.value_hash_within(thread, HASH_DEPTH)
    }

    fn value_hash_within(&self, thread: &Thread, depth: u32) -> u32 {
        let class = self.class();
        class.leaves().iter().fold(class.mirror().identity_hash(thread) as u32, |hash, leaf| {
            // SAFETY: this is a buffer of the class.
            let bits = unsafe { read(leaf, self.raw(), PAYLOAD) };
            // SAFETY: a reference leaf holds an object or null.
            let bits = match (leaf.basic_type == BasicType::Reference)
                .then(|| unsafe { Local::from_word(thread, bits) })
                .flatten()
            {
                Some(inner) if inner.class().is_value() => {
                    depth.checked_sub(1).map_or(0, |depth| inner.value_hash_within(thread, depth).into())
                }
                Some(inner) => inner.identity_hash(thread) as u64,
                None => bits,
            };
            ((u64::from(hash) ^ bits ^ bits >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
        })
    }

    /// Buffers the value that lies flat at `offset`.
    ///
    /// # Safety
    /// A payload of the class lies there.
    pub(super) unsafe fn buffer(&self, thread: &Thread, class: &'static Class, offset: usize) -> Result<Local> {
        let value = thread.new_object(class)?;
        // SAFETY: the caller's promise. The allocation came last, so no safepoint has passed since.
        unsafe { copy_payload(Decorators::FRESH_OBJECT, class, (self.raw(), offset), (value.raw(), PAYLOAD)) };
        Ok(value)
    }

    /// Stores a value flat at `offset`.
    ///
    /// # Safety
    /// A payload of the value's class lies there.
    pub(super) unsafe fn flatten(&self, offset: usize, value: &Self) {
        // SAFETY: the caller's promise.
        unsafe { copy_payload(Decorators::PLAIN, value.class(), (value.raw(), PAYLOAD), (self.raw(), offset)) }
    }
}

impl Field {
    /// Reads a field that holds a reference, or a value in its place.
    pub fn get_object(&self, thread: &Thread, holder: &Object) -> Result<Option<Local>> {
        if let Some(class) = self.flat_class() {
            // SAFETY: the holder has this field.
            return unsafe { holder.buffer(thread, class, self.place(holder).1 as usize) }.map(Some);
        }
        match self.get(thread, holder).reference() {
            None if self.is_null_free() => self.default_value(thread),
            object => Ok(object),
        }
    }

    /// What null stands for in a null-free field.
    pub(super) fn default_value(&self, thread: &Thread) -> Result<Option<Local>> {
        self.class().link(thread)?;
        self.value_class().map(|class| thread.new_object(class)).transpose()
    }

    /// Writes a field that holds a reference, or a value in its place. The object must suit the field's type.
    pub fn set_object(&self, thread: &Thread, holder: &Object, object: Option<&Object>) -> Result<()> {
        match (object, self.flat_class()) {
            (None, _) if self.is_null_free() => return Err(thread.null_pointer()),
            (Some(value), Some(class)) if value.class() != class => return Err(thread.bad_cast(value.class(), class)),
            // SAFETY: the holder has this field, which has the value's class.
            (Some(value), Some(_)) => unsafe { holder.flatten(self.place(holder).1 as usize, value) },
            _ => self.set(holder, object.into()),
        }
        Ok(())
    }
}

impl Thread {
    /// `withfield`: a copy of a value, with another `content` in one field.
    pub(crate) fn with_field(&self, value: &Object, field: &Field, content: crate::Argument) -> Result<Local> {
        // SAFETY: a buffer has its payload after its header.
        let copy = unsafe { value.buffer(self, value.class(), PAYLOAD) }?;
        match content {
            crate::Argument::Reference(object) => field.set_object(self, &copy, object)?,
            _ => field.set(&copy, content),
        }
        Ok(copy)
    }

    /// Throws because something that needs identity was done to a value: `action` says what.
    #[cold]
    pub(crate) fn lacks_identity(&self, class: &'static Class, action: &str) -> Thrown {
        let message = alloc::format!("Cannot {action} an instance of value class {class}");
        let make = || {
            let exception = class.loader().load(self, b"ibrik/value/IdentityException")?;
            let text = self.new_string(&message)?;
            let exception = Some(exception).filter(|class| class.is_subtype_of(crate::known::THROWABLE.get()));
            exception.map_or(Ok(None), |class| self.construct_exception(class, Some(&text), None))
        };
        // Class files that say themselves which types are values may come without the API.
        match make().map_err(|thrown| self.catch(thrown)) {
            Ok(Some(exception)) => self.throw(&exception),
            _ => self.raise(&errors::ILLEGAL_MONITOR_STATE, message),
        }
    }
}
