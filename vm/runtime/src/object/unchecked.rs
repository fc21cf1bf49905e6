//! The places of `Unsafe` that the JDK takes for references, and that hold values instead.
//!
//! The offset that Java gets for a null-free field carries a tag, within the 31 bits that it may cut it to. The offset
//! of an element of a flat array is computed as if the elements were references.

use core::sync::atomic::{Ordering, fence};

use ibrik_heap::{Decorators, array_base_offset};

use crate::{Class, Field, Local, Object, Result, Thread, known, vm};

pub const NULL_FREE_TAG: u32 = 1 << 30;

impl Field {
    /// The offset that `Unsafe` and method handles know the field by.
    pub fn public_offset(&self) -> u32 {
        self.offset() | if self.is_null_free() { NULL_FREE_TAG } else { 0 }
    }
}

impl Class {
    /// The null-free field, static or not, that has this public offset.
    pub fn null_free_field(&'static self, offset: i64, is_static: bool) -> Option<&'static Field> {
        let fields = self.ancestry().take(if is_static { 1 } else { usize::MAX }).flat_map(Self::fields);
        fields
            .filter(|field| field.is_null_free())
            .find(|field| field.is_static() == is_static && i64::from(field.public_offset()) == offset)
    }
}

#[derive(Clone, Copy)]
pub enum ValuePlace {
    Field(&'static Field),
    Element(usize),
}

impl ValuePlace {
    /// What `offset` means in `base`, unless that is a plain reference.
    #[inline]
    pub fn find(base: &Object, offset: i64) -> Option<Self> {
        let class = base.class();
        if class.is_flat_array() {
            let shift = vm().heap.barriers().reference_width().shift();
            return Some(Self::Element((offset as usize - array_base_offset(shift)) >> shift));
        }
        if class.is_array() || offset < NULL_FREE_TAG.into() {
            return None;
        }
        let is_static = class == known::CLASS.get();
        if is_static { Class::from_mirror(base) } else { class }.null_free_field(offset, is_static).map(Self::Field)
    }

    pub fn get(self, thread: &Thread, base: &Object) -> Result<Option<Local>> {
        match self {
            Self::Field(field) => field.get_object(thread, base),
            Self::Element(index) => base.load_element(thread, index),
        }
    }

    pub fn set(self, thread: &Thread, base: &Object, value: Option<&Object>) -> Result<()> {
        match self {
            Self::Field(field) => field.set_object(thread, base, value),
            Self::Element(index) => base.store_element(thread, index, value),
        }
    }

    /// Runs accesses as one step that is ordered like a volatile access. No instruction does that for a flat value, so all
    /// such steps take one lock.
    pub fn atomically<T>(thread: &Thread, accesses: impl FnOnce() -> T) -> T {
        fence(Ordering::SeqCst);
        let result = crate::thread::monitor::synchronized(thread, vm().exchange_lock(), accesses);
        fence(Ordering::SeqCst);
        result
    }

    /// Stores `value` if the place holds what is `==` to `expected`, and gives what it held.
    pub fn compare_exchange(
        self,
        thread: &Thread,
        base: &Object,
        expected: Option<&Object>,
        value: Option<&Object>,
    ) -> Result<Option<Local>> {
        let holds_reference = |field: &&Field| field.flat_class().is_none() && value.is_some();
        let field = if let Self::Field(field) = self { Some(field).filter(holds_reference) } else { None };
        let Some(field) = field else {
            return Self::atomically(thread, || {
                let old = self.get(thread, base)?;
                if Object::is_substitutable(old.as_deref(), expected) {
                    self.set(thread, base, value)?;
                }
                Ok(old)
            });
        };
        // Bytecode stores into a volatile field without the lock, so the reference itself is exchanged.
        loop {
            // SAFETY: the field holds a reference.
            let buffer = unsafe { Local::from_word(thread, field.load_with(Decorators::VOLATILE, base)) };
            let old = match &buffer {
                Some(buffer) => Some(buffer.to_local(thread)),
                None => field.default_value(thread)?,
            };
            if !Object::is_substitutable(old.as_deref(), expected) || field.replace(base, buffer.as_deref(), value) {
                return Ok(old);
            }
        }
    }
}
