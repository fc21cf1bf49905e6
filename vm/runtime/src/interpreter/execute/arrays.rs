//! The elements and lengths of arrays.

use ibrik_classfile::BasicType;
use ibrik_heap::{Decorators, ObjectRef, array_base_offset};

use super::State;
use crate::interpreter::op::Code;
use crate::interpreter::{ArrayProfile, values};
use crate::object::access;
use crate::{Class, vm};

/// The array at `$depth` and the offset of the element whose index lies above it. A bad one ends the instruction.
macro_rules! element {
    ($it:ident, $depth:expr, $basic_type:expr) => {{
        let (array, index) = (object!($it, $it.top($depth)), $it.top($depth - 1) as u32);
        let length = array.array_length();
        if index as usize >= length {
            return $it.throw(move |thread| thread.index_out_of_bounds(index as i32, length));
        }
        let offset = match $basic_type.primitive_size() {
            Some(size) => array_base_offset(size.ilog2()) + index as usize * size as usize,
            None => vm().heap.barriers().element_offset(index as usize),
        };
        (array, offset as u64)
    }};
}

instructions! { |it|
    ByteArrayLoad => it.load_element(BasicType::Byte),
    CharArrayLoad => it.load_element(BasicType::Char),
    ShortArrayLoad => it.load_element(BasicType::Short),
    IntArrayLoad => it.load_element(BasicType::Int),
    LongArrayLoad => it.load_element(BasicType::Long),
    ReferenceArrayLoad => if vm().has_value_types() { it.go(load_any) } else { it.load_element(BasicType::Reference) },
    ByteArrayStore => {
        let component = Class::of(object!(it, it.top(3))).component().unwrap_unchecked();
        let is_boolean = component.basic_type() == BasicType::Boolean;
        it.store_element(BasicType::Byte, if is_boolean { it.top(1) & 1 } else { it.top(1) })
    },
    ShortArrayStore => it.store_element(BasicType::Short, it.top(1)),
    IntArrayStore => it.store_element(BasicType::Int, it.top(1)),
    LongArrayStore => it.store_element(BasicType::Long, it.top(2)),
    ReferenceArrayStore => {
        let (array, _) = element!(it, 3, BasicType::Reference);
        if vm().has_value_types() && it.is_flat(array) {
            return it.aside(|thread, sp, _| values::store_element(thread, sp), |()| it.pop(3).next());
        }
        if let Some(class) = ObjectRef::from_address(it.top(1) as usize).map(Class::of)
            && !class.is_subtype_of(Class::of(array).component().unwrap_unchecked())
        {
            return it.throw(move |thread| thread.bad_array_store(class));
        }
        it.store_element(BasicType::Reference, it.top(1))
    },
    ArrayLength => it.replace(1, 1, object!(it, it.top(1)).array_length() as u64),
}

handler!(
    #[inline(never)]
    load_any,
    |it| if it.is_flat(element!(it, 2, BasicType::Reference).0) {
        it.aside(|thread, sp, _| values::load_element(thread, sp), |value| it.replace(2, 1, value))
    } else {
        it.load_element(BasicType::Reference)
    }
);

impl State<'_> {
    /// Once an array can be flat, the profile hears of every one.
    #[inline(always)]
    unsafe fn is_flat(self, array: ObjectRef) -> bool {
        // SAFETY: the type's promise.
        let (class, site) = unsafe { (Class::of(array), self.counters()) };
        ArrayProfile::record(site, class);
        class.is_flat_array()
    }

    #[inline(always)]
    unsafe fn load_element(self, basic_type: BasicType) -> u64 {
        // SAFETY: the type's promise.
        unsafe {
            let (array, offset) = element!(self, 2, basic_type);
            let value =
                access::load(vm().heap.barriers(), basic_type, Decorators::IS_ARRAY, array.address() as u64, offset);
            self.replace(2, basic_type.slots().into(), value)
        }
    }

    #[inline(always)]
    unsafe fn store_element(self, basic_type: BasicType, value: u64) -> u64 {
        let depth = usize::from(basic_type.slots()) + 2;
        // SAFETY: the type's promise.
        unsafe {
            let (array, offset) = element!(self, depth, basic_type);
            access::store(
                vm().heap.barriers(),
                basic_type,
                Decorators::IS_ARRAY,
                (array.address() as u64, offset),
                value,
            );
            self.pop(depth).next()
        }
    }
}
