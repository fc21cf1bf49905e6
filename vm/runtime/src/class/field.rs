//! Fields, and their values.

use core::sync::atomic::{AtomicU32, Ordering};

use ibrik_classfile::{AccessFlags, BasicType, Member};
use ibrik_heap::{Decorators, Immediate};

use super::Class;
use crate::memory::metadata;
use crate::object::access;
use crate::thread::publication::order_stores;
use crate::{Argument, Object, Thread, Value, vm};

/// What a field of a reference type holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Container {
    Nullable,
    /// A reference to a value, where null stands for the default.
    NullFree,
    /// The payload of a value.
    Flat,
}

pub struct Field {
    pub(super) container: Container,
    /// The type of a null-free field, from when its class is linked at the latest. That publishes it, so it is relaxed.
    pub(super) value_class: AtomicU32,
    pub(super) class: u32,
    pub(super) offset: u32,
    pub(super) flags: AccessFlags,
    pub(super) basic_type: BasicType,
    pub(super) name: &'static [u8],
    /// Absent for a field that the runtime adds.
    pub(super) member: Option<Member<'static>>,
}

impl Field {
    pub fn class(&self) -> &'static Class {
        // SAFETY: it was set from the declaring class.
        unsafe { metadata::widen(self.class) }
    }

    pub fn name(&self) -> &'static [u8] {
        self.name
    }

    pub fn descriptor(&self) -> &'static [u8] {
        self.member.and_then(|member| member.descriptor(self.class().pool()).ok()).unwrap_or_default()
    }

    /// The field's entry in the class file.
    pub fn member(&self) -> Option<Member<'static>> {
        self.member
    }

    /// Whether the runtime added the field, which Java then cannot see.
    pub fn is_injected(&self) -> bool {
        self.member.is_none()
    }

    pub fn flags(&self) -> AccessFlags {
        self.flags
    }

    pub fn is_static(&self) -> bool {
        self.flags.contains(AccessFlags::STATIC)
    }

    pub fn basic_type(&self) -> BasicType {
        self.basic_type
    }

    /// From the start of an instance, or for a static field of the class's mirror.
    pub fn offset(&self) -> u32 {
        self.offset
    }

    #[inline]
    pub fn is_null_free(&self) -> bool {
        self.container != Container::Nullable
    }

    pub(super) fn value_class_address(&self) -> u32 {
        self.value_class.load(Ordering::Relaxed)
    }

    /// The type of a null-free field.
    pub fn value_class(&self) -> Option<&'static Class> {
        // SAFETY: it is 0 or was set from a class.
        unsafe { Class::at(self.value_class_address()) }
    }

    pub(crate) fn set_value_class(&self, class: &Class) {
        self.value_class.store(class.address(), Ordering::Relaxed);
    }

    /// The type of a field that holds a value's payload in place.
    pub fn flat_class(&self) -> Option<&'static Class> {
        (self.container == Container::Flat).then(|| self.value_class())?
    }

    /// Whether the field is final even for reflection: it is static, or of a record, a value or a hidden class.
    pub fn is_trusted_final(&self) -> bool {
        let class = self.class();
        self.flags.contains(AccessFlags::FINAL)
            && (self.is_static() || class.is_hidden() || class.is_record() || class.is_value())
    }

    /// Whether the JDK promises that the field, and the elements of an array in it, change only from zero.
    pub fn is_stable(&self) -> bool {
        let class = self.class();
        let mut annotations = self.member.into_iter().flat_map(|member| member.attributes().annotations(class.pool()));
        class.is_trusted() && annotations.any(|found| found.descriptor == b"Ljdk/internal/vm/annotation/Stable;")
    }

    #[inline]
    pub fn decorators(&self) -> Decorators {
        if self.flags.contains(AccessFlags::VOLATILE) { Decorators::VOLATILE } else { Decorators::PLAIN }
    }

    #[inline]
    pub(crate) fn place(&self, holder: &Object) -> (u64, u64) {
        let class = self.class();
        let holds = if self.is_static() { holder.is(class.mirror()) } else { holder.is_instance_of(class) };
        assert!(holds, "{} has no field of {class}", holder.class());
        (Object::word(Some(holder)), self.offset.into())
    }

    #[inline]
    pub(crate) fn load(&self, holder: &Object) -> u64 {
        self.load_with(self.decorators(), holder)
    }

    #[inline]
    pub(crate) fn load_with(&self, decorators: Decorators, holder: &Object) -> u64 {
        assert!(self.container != Container::Flat);
        let (base, offset) = self.place(holder);
        // SAFETY: the holder has this field.
        unsafe { access::load(vm().heap.barriers(), self.basic_type, decorators, base, offset) }
    }

    /// `slot` has the field's type.
    #[inline]
    pub(crate) fn store(&self, holder: &Object, slot: u64) {
        self.store_with(self.decorators(), holder, slot);
    }

    #[inline]
    pub(crate) fn store_with(&self, decorators: Decorators, holder: &Object, slot: u64) {
        assert!(self.container != Container::Flat);
        if self.basic_type == BasicType::Reference {
            order_stores();
        }
        // SAFETY: the holder has this field.
        unsafe { access::store(vm().heap.barriers(), self.basic_type, decorators, self.place(holder), slot) }
    }

    /// Stores a reference if the field holds `expected`, as one volatile step, and says whether it did.
    pub(crate) fn replace(&self, holder: &Object, expected: Option<&Object>, value: Option<&Object>) -> bool {
        assert!(self.container != Container::Flat && self.basic_type == BasicType::Reference);
        let ((base, offset), [expected, value]) = (self.place(holder), [expected, value].map(Object::word));
        // SAFETY: the holder has this field.
        let machine = &mut unsafe { Immediate::new() };
        order_stores();
        expected
            == vm().heap.barriers().compare_exchange_reference(
                machine,
                Decorators::VOLATILE,
                base,
                offset,
                expected,
                value,
            )
    }

    /// The holder of a static field is the class's mirror. For a null-free field see [`Field::get_object`].
    pub fn get(&self, thread: &Thread, holder: &Object) -> Value {
        // SAFETY: the slot has the field's type.
        unsafe { Value::from_slot(thread, self.basic_type, self.load(holder)) }
    }

    /// A reference must suit the field's type.
    pub fn set(&self, holder: &Object, value: Argument) {
        assert_eq!(Some(value.kind()), self.basic_type.kind());
        self.store(holder, value.slot());
    }
}

impl core::fmt::Debug for Field {
    fn fmt(&self, formatter: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(formatter, "{}.{}", self.class(), super::Dotted(self.name))
    }
}

by_identity!(Field);
