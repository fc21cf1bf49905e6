//! The classes that have no class file: primitive types and arrays.

use alloc::vec::Vec;
use core::sync::atomic::Ordering;

use ibrik_classfile::{AccessFlags, BasicType};
use ibrik_heap::{Kind, Shape};
use spin::Once;

use super::define::Outline;
use super::{Class, ValueLayout, Values};
use crate::{Result, Thread, errors, known, vm};

const PRIMITIVES: [(BasicType, &str); 9] = [
    (BasicType::Boolean, "boolean"),
    (BasicType::Byte, "byte"),
    (BasicType::Char, "char"),
    (BasicType::Short, "short"),
    (BasicType::Int, "int"),
    (BasicType::Long, "long"),
    (BasicType::Float, "float"),
    (BasicType::Double, "double"),
    (BasicType::Void, "void"),
];

const MAX_DIMENSIONS: usize = 255;
const SEALED: AccessFlags = AccessFlags::ABSTRACT.union(AccessFlags::FINAL);

/// By [`BasicType`].
static CLASSES: [Once<&Class>; 10] = [const { Once::new() }; 10];

pub(super) fn create_primitives(thread: &Thread) -> Result<()> {
    for (basic_type, name) in PRIMITIVES {
        let (loader, flags) = (vm().boot_loader(), SEALED | AccessFlags::PUBLIC);
        let outline = Outline {
            loader,
            domain: loader.domain(),
            name: name.as_bytes(),
            flags,
            superclass: None,
            interfaces: Vec::new(),
            is_value: false,
        };
        let mut class = outline.inherit(
            Outline::reserve(thread, 0)?,
            Shape::instance(Kind::Instance, 0, &[]),
            vm().java_base(),
            None,
        );
        class.basic_type = basic_type;
        // SAFETY: the class has no vtable.
        let class = unsafe { class.place(&[]) };
        class.create_mirror(thread, None, None)?;
        CLASSES[basic_type as usize].call_once(|| class);
        if basic_type != BasicType::Void {
            class.array_class(thread)?;
        }
    }
    Ok(())
}

impl Class {
    /// The class of a primitive type or of void.
    #[inline]
    pub fn primitive(basic_type: BasicType) -> &'static Self {
        CLASSES[basic_type as usize].get().expect("the type is primitive")
    }

    /// The primitive types and void.
    pub fn primitives() -> impl Iterator<Item = &'static Self> {
        CLASSES.iter().filter_map(|class| class.get().copied())
    }

    /// The class of arrays of this type, if anyone has asked for it before.
    #[inline]
    pub fn existing_array_class(&self) -> Option<&'static Self> {
        // SAFETY: it is 0 or was set from a class.
        unsafe { Self::at(self.array_class.load(Ordering::Acquire)) }
    }

    /// The class of arrays of this type.
    #[inline]
    pub fn array_class(&'static self, thread: &Thread) -> Result<&'static Self> {
        self.existing_array_class().map_or_else(|| self.create_array_class(thread, None), Ok)
    }

    /// The class of the flat arrays of a value type, if anyone has asked for it before.
    pub fn existing_flat_array_class(&self) -> Option<&'static Self> {
        // SAFETY: it is 0 or was set from a class.
        unsafe { Self::at(self.value_layout()?.flat_array_class.load(Ordering::Acquire)) }
    }

    /// The class of the arrays of this type that are flat, if it is a value type, and else of the ordinary ones.
    pub fn flat_array_class(&'static self, thread: &Thread) -> Result<&'static Self> {
        let ordinary = self.array_class(thread)?;
        let create =
            || self.value_layout().map_or(Ok(ordinary), |layout| self.create_array_class(thread, Some(layout)));
        self.existing_flat_array_class().map_or_else(create, Ok)
    }

    #[cold]
    fn create_array_class(&'static self, thread: &Thread, flat: Option<&'static ValueLayout>) -> Result<&'static Self> {
        if self.basic_type == BasicType::Void
            || self.name.iter().take_while(|&&byte| byte == b'[').count() >= MAX_DIMENSIONS
        {
            return Err(thread.raise_optional(&errors::ILLEGAL_ARGUMENT, None));
        }
        let object = known::OBJECT.get();
        let outline = Outline {
            loader: self.loader,
            domain: self.domain,
            name: b"",
            is_value: false,
            flags: SEALED | self.flags & AccessFlags::PUBLIC,
            superclass: Some(object),
            interfaces: [known::CLONEABLE.get(), known::SERIALIZABLE.get()].into(),
        };
        let shape = match (flat, self.basic_type.primitive_size()) {
            (Some(layout), _) => Shape::flat_array(layout.size(), &layout.runs),
            (_, Some(size)) => Shape::primitive_array(size.ilog2()),
            _ => Shape::reference_array(vm().heap.barriers().reference_width()),
        };
        let name = [b"[", &self.descriptor()[..]].concat();
        let mut class =
            outline.inherit(Outline::reserve(thread, object.vtable().len())?, shape, self.module, Some(name));
        class.component = self.address();
        class.values.set(Values::HOLDS_VALUES, self.element().is_value());
        class.values.set(Values::IS_FLAT, flat.is_some());
        // SAFETY: the block was reserved for `Object`'s vtable.
        let class = unsafe { class.place(&[]) };
        let published = flat.map_or(&self.array_class, |layout| &layout.flat_array_class);
        let publish = |()| published.compare_exchange(0, class.address(), Ordering::Release, Ordering::Relaxed).is_ok();
        let has_won = match self.existing_array_class().filter(|_| flat.is_some()) {
            Some(ordinary) => {
                class.mirror.set(ordinary.mirror.word());
                Ok(())
            }
            None => class.create_mirror(thread, None, None),
        }
        .map(publish);
        match has_won {
            Ok(true) => self.domain.adopt(class),
            // SAFETY: the class has not become known.
            _ => unsafe { self.domain.discard(class) },
        }
        // SAFETY: it was set from a class, by this thread or a quicker one.
        has_won.map(|_| unsafe { crate::memory::metadata::widen(published.load(Ordering::Acquire)) })
    }
}
