//! Arrays: creation and elements. An index out of bounds here is the caller's bug; natives check first.

use alloc::vec::Vec;
use core::ops::Range;

use ibrik_classfile::BasicType;
use ibrik_heap::{Decorators, ObjectRef};

use super::access;
use crate::{Argument, Class, Local, Object, Primitive, Result, Thread, Thrown, Value, errors, known, vm};

/// The longest array, as on other virtual machines.
pub const MAX_LENGTH: i32 = i32::MAX - 2;

/// The Rust type of a primitive array's elements. Both `u8` and `i8` stand for `byte`.
pub trait Element: Copy + 'static {
    const TYPE: BasicType;
}

impl Element for u8 {
    const TYPE: BasicType = BasicType::Byte;
}

impl<T: Primitive> Element for T {
    const TYPE: BasicType = T::TYPE;
}

impl Thread {
    #[inline]
    pub(crate) fn allocate_array(&self, class: &'static Class, length: i32) -> Result<ObjectRef> {
        if !(0..=MAX_LENGTH).contains(&length) {
            return Err(self.bad_length(length));
        }
        let address = self.allocate_bytes(class.shape().array_size(length as usize))?;
        // SAFETY: the memory is new and has the array's size, and classes lie below 4 GiB.
        Ok(unsafe { ObjectRef::initialize_array(address, class.shape(), length as usize) })
    }

    #[cold]
    fn bad_length(&self, length: i32) -> Thrown {
        match length {
            ..0 => self.raise(&errors::NEGATIVE_ARRAY_SIZE, length),
            _ => self.out_of_memory("Requested array size exceeds VM limit"),
        }
    }

    /// Makes an array of zeros or nulls whose elements have the type `component`.
    pub fn new_array(&self, component: &'static Class, length: i32) -> Result<Local> {
        if length < 0 {
            return Err(self.bad_length(length));
        }
        self.new_array_with_class(component.array_class(self)?, length)
    }

    /// Makes a null-free array of a value type's default.
    pub fn new_flat_array(&self, component: &'static Class, length: i32) -> Result<Local> {
        self.new_array_with_class(component.flat_array_class(self)?, length)
    }

    fn new_array_with_class(&self, class: &'static Class, length: i32) -> Result<Local> {
        class.value_element().map_or(Ok(()), |element| element.initialize(self))?;
        Ok(Local::new(self, self.allocate_array(class, length)?))
    }

    pub fn new_array_of<T: Element>(&self, elements: &[T]) -> Result<Local> {
        let array = self.new_array(Class::primitive(T::TYPE), elements.len().try_into().unwrap_or(i32::MAX))?;
        array.write_elements(0, elements);
        Ok(array)
    }

    /// Makes an array of `component` with an element for each item.
    pub fn new_array_with<T>(
        &self,
        component: &'static Class,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        mut make: impl FnMut(T) -> Result<Option<Local>>,
    ) -> Result<Local> {
        let items = items.into_iter();
        let array = self.new_array(component, items.len().try_into().unwrap_or(i32::MAX))?;
        for (index, item) in items.enumerate() {
            array.set_element(index, make(item)?.as_deref());
        }
        Ok(array)
    }

    pub fn new_class_array(&self, classes: &[&'static Class]) -> Result<Local> {
        self.new_array_with(known::CLASS.get(), classes, |class| Ok(Some(class.mirror().to_local(self))))
    }

    pub fn new_string_array(
        &self,
        texts: impl IntoIterator<Item: AsRef<str>, IntoIter: ExactSizeIterator>,
    ) -> Result<Local> {
        self.new_array_with(known::STRING.get(), texts, |text| self.new_string(text.as_ref()).map(Some))
    }

    /// `multianewarray`: `class` has at least as many dimensions as there are lengths.
    pub fn new_multi_array(&self, class: &'static Class, lengths: &[i32]) -> Result<Local> {
        self.new_nested_arrays(class, lengths, false)
    }

    /// With `flattens`, the arrays whose components are values are flat.
    pub(crate) fn new_nested_arrays(&self, class: &'static Class, lengths: &[i32], flattens: bool) -> Result<Local> {
        if let Some(&negative) = lengths.iter().find(|&&length| length < 0) {
            return Err(self.bad_length(negative));
        }
        self.check_stack()?;
        let flat = class.component().filter(|_| flattens).map(|component| component.flat_array_class(self));
        let array = self.new_array_with_class(flat.unwrap_or(Ok(class))?, lengths[0])?;
        if let (Some(component), inner @ [_, ..]) = (class.component(), &lengths[1..]) {
            for index in 0..array.length() {
                array.set_element(index, Some(&*self.new_nested_arrays(component, inner, flattens)?));
            }
        }
        Ok(array)
    }
}

impl Class {
    /// The element of an array class, if that is a value type, which making such an array initialises.
    pub fn value_element(&'static self) -> Option<&'static Self> {
        Some(self.element()).filter(|element| element.is_value())
    }
}

impl Object {
    fn component(&self) -> &'static Class {
        self.class().component().expect("the object is an array")
    }

    /// The length of an array.
    pub fn length(&self) -> usize {
        assert!(self.class().is_array());
        self.raw().array_length()
    }

    /// The range of `length` elements from `offset`, if it lies within the array.
    pub fn checked_range(&self, offset: i32, length: i32) -> Option<Range<usize>> {
        let (offset, length) = (usize::try_from(offset).ok()?, usize::try_from(length).ok()?);
        (offset + length <= self.length()).then_some(offset..offset + length)
    }

    fn place(&self, index: usize) -> (u64, u64) {
        assert!(index < self.length());
        (Self::word(Some(self)), self.class().shape().element_offset(index) as u64)
    }

    /// An element of an array of references or of values.
    pub fn load_element(&self, thread: &Thread, index: usize) -> Result<Option<Local>> {
        match self.class().is_flat_array() {
            // SAFETY: the element is within the array, and has its type.
            true => unsafe { self.buffer(thread, self.component(), self.place(index).1 as usize) }.map(Some),
            false => Ok(self.element(thread, index)),
        }
    }

    /// `aastore`, at an index that is within the array.
    pub fn store_element(&self, thread: &Thread, index: usize, element: Option<&Object>) -> Result<()> {
        match element {
            Some(element) if !element.is_instance_of(self.component()) => Err(thread.bad_array_store(element.class())),
            None if self.class().is_flat_array() => Err(thread.null_pointer()),
            _ => {
                self.set_element(index, element);
                Ok(())
            }
        }
    }

    /// An element of any array. [`Object::load_element`] survives a full heap where this cannot.
    pub fn value_at(&self, thread: &Thread, index: usize) -> Value {
        if self.class().is_flat_array() {
            return Value::Reference(
                self.load_element(thread, index)
                    .unwrap_or_else(|_| vm().abort("there is no memory for an element of a flat array")),
            );
        }
        let (basic_type, (base, offset)) = (self.component().basic_type(), self.place(index));
        // SAFETY: the element is within the array, and has its type.
        unsafe {
            let slot = access::load(vm().heap.barriers(), basic_type, Decorators::IS_ARRAY, base, offset);
            Value::from_slot(thread, basic_type, slot)
        }
    }

    /// Sets an element of any array. A reference must suit the array's type.
    pub fn set_value_at(&self, index: usize, value: Argument) {
        let basic_type = self.component().basic_type();
        assert_eq!(Some(value.kind()), basic_type.kind());
        if self.class().is_flat_array() {
            let Argument::Reference(Some(value)) = value else { panic!("a flat array holds no null") };
            assert_eq!(value.class(), self.component());
            // SAFETY: the element is within the array, and the value has its type.
            return unsafe { self.flatten(self.place(index).1 as usize, value) };
        }
        // SAFETY: the element is within the array, and the value has its type.
        unsafe {
            access::store(vm().heap.barriers(), basic_type, Decorators::IS_ARRAY, self.place(index), value.slot())
        }
    }

    /// An element of a reference array.
    pub fn element(&self, thread: &Thread, index: usize) -> Option<Local> {
        self.value_at(thread, index).reference()
    }

    pub fn set_element(&self, index: usize, element: Option<&Object>) {
        self.set_value_at(index, element.into());
    }

    fn element_pointer<T: Element>(&self) -> *mut [T] {
        assert_eq!(self.component().basic_type(), T::TYPE);
        let first = self.raw().address() + self.class().shape().array_base_offset();
        core::ptr::slice_from_raw_parts_mut(first as *mut T, self.raw().array_length())
    }

    /// Lends the elements of a primitive array. Being `Send`, `look` has no thread and so reaches no safepoint; nor
    /// may it block.
    pub fn with_elements<T: Element, R>(&self, look: impl FnOnce(&[T]) -> R + Send) -> R {
        // SAFETY: the array has these elements, and does not move while `look` runs.
        look(unsafe { &*self.element_pointer() })
    }

    /// As [`Object::with_elements`]. `change` must not view the same array again.
    pub fn with_elements_mut<T: Element, R>(&self, change: impl FnOnce(&mut [T]) -> R + Send) -> R {
        // SAFETY: as above.
        change(unsafe { &mut *self.element_pointer() })
    }

    pub fn to_vec<T: Element>(&self) -> Vec<T> {
        self.with_elements(<[T]>::to_vec)
    }

    pub fn write_elements<T: Element>(&self, offset: usize, elements: &[T]) {
        // SAFETY: the array has these elements, and nothing moves it meanwhile.
        let all = unsafe { &mut *self.element_pointer::<T>() };
        all[offset..offset + elements.len()].copy_from_slice(elements);
    }
}
