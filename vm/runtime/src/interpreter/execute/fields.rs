//! Instance and static fields.

use ibrik_classfile::BasicType;
use ibrik_heap::{Decorators, ObjectRef};

use super::State;
use crate::interpreter::op::Code;
use crate::interpreter::values;
use crate::memory::metadata::widen;
use crate::object::access;
use crate::{Class, Field, vm};

instructions! { |it|
    GetByte => it.get(BasicType::Byte, Decorators::PLAIN),
    GetInt => it.get(BasicType::Int, Decorators::PLAIN),
    GetLong => it.get(BasicType::Long, Decorators::PLAIN),
    GetReference => it.get(BasicType::Reference, Decorators::PLAIN),
    PutBoolean => it.put(BasicType::Boolean, Decorators::PLAIN),
    PutInt => it.put(BasicType::Int, Decorators::PLAIN),
    PutLong => it.put(BasicType::Long, Decorators::PLAIN),
    PutReference => it.put(BasicType::Reference, Decorators::PLAIN),
    GetField => match it.op.a() {
        0 => it.get(it.op.x_as(), Decorators::PLAIN),
        _ => it.get(it.op.x_as(), Decorators::VOLATILE),
    },
    PutField => match it.op.a() {
        0 => it.put(it.op.x_as(), Decorators::PLAIN),
        _ => it.put(it.op.x_as(), Decorators::VOLATILE),
    },
    GetStaticByte => it.get_static(BasicType::Byte),
    GetStaticInt => it.get_static(BasicType::Int),
    GetStaticLong => it.get_static(BasicType::Long),
    GetStaticReference => it.get_static(BasicType::Reference),
    GetStatic => {
        let field = it.op.payload::<Field>();
        it.replace(0, field.basic_type().slots().into(), field.load(field.class().mirror()))
    },
    PutStatic => {
        let field = it.op.payload::<Field>();
        let slots = field.basic_type().slots().into();
        field.store(field.class().mirror(), it.top(slots));
        it.pop(slots).next()
    },
    GetValue | PutValue | WithField =>
        it.aside(|thread, sp, op| values::access_field(thread, op, sp), |sp| State { sp, ..it }.next()),
    PutReferent => match ObjectRef::from_address(it.top(1) as usize).map(Class::of) {
        Some(class) if class.is_value() => it.throw(move |thread| thread.lacks_identity(class, "make a reference to")),
        _ => it.put(BasicType::Reference, Decorators::PLAIN),
    },
}

impl State<'_> {
    /// Puts a field in the place of its holder, unless that is null.
    #[inline(always)]
    pub(super) unsafe fn try_get(self, basic_type: BasicType, decorators: Decorators) -> Option<Self> {
        // SAFETY: the type's promise.
        unsafe {
            let holder = Some(self.top(1)).filter(|&holder| holder != 0)?;
            let value = access::load(vm().heap.barriers(), basic_type, decorators, holder, self.op.b().into());
            Some(self.pop(1).push(basic_type.slots().into(), value))
        }
    }

    #[inline(always)]
    unsafe fn get(self, basic_type: BasicType, decorators: Decorators) -> u64 {
        // SAFETY: the type's promise.
        unsafe {
            match self.try_get(basic_type, decorators) {
                Some(it) => it.next(),
                None => self.throw(|thread| thread.null_pointer()),
            }
        }
    }

    #[inline(always)]
    unsafe fn put(self, basic_type: BasicType, decorators: Decorators) -> u64 {
        let slots = usize::from(basic_type.slots());
        // SAFETY: the type's promise.
        unsafe {
            let holder = object!(self, self.top(slots + 1)).address() as u64;
            access::store(vm().heap.barriers(), basic_type, decorators, (holder, self.op.b().into()), self.top(slots));
            self.pop(slots + 1).next()
        }
    }

    #[inline(always)]
    unsafe fn get_static(self, basic_type: BasicType) -> u64 {
        // SAFETY: the type's promise.
        unsafe {
            let mirror = widen::<Class>(self.op.b()).mirror_root().word();
            let value = access::load(vm().heap.barriers(), basic_type, Decorators::PLAIN, mirror, self.op.a().into());
            self.replace(0, basic_type.slots().into(), value)
        }
    }
}
