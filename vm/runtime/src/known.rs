//! Classes, fields and methods of the JDK that Rust code names. Each is a `static`, looked up on first use.
//!
//! A member that is missing means that the class library is not JDK 25's, which ends the program with a message.

use alloc::format;
use core::marker::PhantomData;

use ibrik_classfile::BasicType;
use ibrik_heap::Decorators;
use spin::Once;

use crate::{Argument, Class, Field, Local, Method, Object, Primitive, Result, Thread, Value, vm};

pub static OBJECT: KnownClass = KnownClass::new("java/lang/Object");
pub static CLASS: KnownClass = KnownClass::new("java/lang/Class");
pub static STRING: KnownClass = KnownClass::new("java/lang/String");
pub static CLONEABLE: KnownClass = KnownClass::new("java/lang/Cloneable");
pub static SERIALIZABLE: KnownClass = KnownClass::new("java/io/Serializable");
pub static CLASS_LOADER: KnownClass = KnownClass::new("java/lang/ClassLoader");
pub static MODULE: KnownClass = KnownClass::new("java/lang/Module");
pub static THROWABLE: KnownClass = KnownClass::new("java/lang/Throwable");
pub static THREAD: KnownClass = KnownClass::new("java/lang/Thread");
pub static THREAD_HOLDER: KnownClass = KnownClass::new("java/lang/Thread$FieldHolder");
pub static REFERENCE: KnownClass = KnownClass::new("java/lang/ref/Reference");
pub static METHOD_HANDLE: KnownClass = KnownClass::new("java/lang/invoke/MethodHandle");
pub static MEMBER_NAME: KnownClass = KnownClass::new("java/lang/invoke/MemberName");
pub static METHOD_TYPE: KnownClass = KnownClass::new("java/lang/invoke/MethodType");

pub static THREAD_NAME: KnownField<Reference> = KnownField::new(&THREAD, "name");
pub static RESULT_TYPE: KnownField<Reference> = KnownField::new(&METHOD_TYPE, "rtype");
pub static PARAMETER_TYPES: KnownField<Reference> = KnownField::new(&METHOD_TYPE, "ptypes");
pub static REFERENT: KnownField<Reference> = KnownField::new(&REFERENCE, "referent");

impl Object {
    /// `Reference.get`.
    pub fn referent(&self, thread: &Thread) -> Option<Local> {
        // SAFETY: the field holds a reference.
        unsafe { Local::from_word(thread, REFERENT.field().load_with(Decorators::ON_WEAK, self)) }
    }
}

fn wrong_library(class: &str, member: &str) -> ! {
    vm().abort(format!("the class library has no usable {class}.{member}; Ibrik needs JDK 25"))
}

/// A class of the boot loader.
pub struct KnownClass {
    name: &'static str,
    class: Once<&'static Class>,
}

impl KnownClass {
    pub const fn new(internal_name: &'static str) -> Self {
        Self { name: internal_name, class: Once::new() }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    #[inline]
    pub fn load(&self, thread: &Thread) -> Result<&'static Class> {
        match self.class.get() {
            Some(class) => Ok(class),
            None => vm().boot_loader().load(thread, self.name.as_bytes()).map(|class| *self.class.call_once(|| class)),
        }
    }

    pub fn initialize(&self, thread: &Thread) -> Result<&'static Class> {
        let class = self.load(thread)?;
        class.initialize(thread).map(|()| class)
    }

    /// The class, if it is loaded.
    #[inline]
    pub fn loaded(&self) -> Option<&'static Class> {
        self.class.try_call_once(|| vm().boot_loader().find_loaded(self.name.as_bytes()).ok_or(())).ok().copied()
    }

    /// The class, which is loaded: it is one of the runtime's own, or there is an instance at hand.
    #[inline]
    pub fn get(&self) -> &'static Class {
        self.loaded().unwrap_or_else(|| panic!("{} is not loaded", self.name))
    }

    /// Makes an instance without running a constructor.
    pub fn allocate(&self, thread: &Thread) -> Result<Local> {
        thread.new_object(self.load(thread)?)
    }
}

/// The type parameter of a [`KnownField`] that holds a reference.
pub enum Reference {}

/// A field that `class` declares. The holder of a static field is the class's mirror.
pub struct KnownField<T> {
    class: &'static KnownClass,
    name: &'static str,
    field: Once<&'static Field>,
    value: PhantomData<fn() -> T>,
}

impl<T> KnownField<T> {
    pub const fn new(class: &'static KnownClass, name: &'static str) -> Self {
        Self { class, name, field: Once::new(), value: PhantomData }
    }

    pub fn class(&self) -> &'static KnownClass {
        self.class
    }

    #[inline]
    fn typed(&self, basic_type: BasicType) -> &'static Field {
        self.field.call_once(|| {
            let fits = |field: &&Field| field.name() == self.name.as_bytes() && field.basic_type() == basic_type;
            self.class.get().fields().iter().find(fits).unwrap_or_else(|| wrong_library(self.class.name, self.name))
        })
    }
}

impl<T: Primitive> KnownField<T> {
    #[inline]
    pub fn field(&self) -> &'static Field {
        self.typed(T::TYPE)
    }

    #[inline]
    pub fn get(&self, holder: &Object) -> T {
        T::from_slot(self.field().load(holder))
    }

    #[inline]
    pub fn set(&self, holder: &Object, value: T) {
        self.field().store(holder, value.into_slot());
    }

    /// Loads as if the field were volatile.
    pub fn get_volatile(&self, holder: &Object) -> T {
        T::from_slot(self.field().load_with(Decorators::VOLATILE, holder))
    }

    /// Stores as if the field were volatile.
    pub fn set_volatile(&self, holder: &Object, value: T) {
        self.field().store_with(Decorators::VOLATILE, holder, value.into_slot());
    }
}

impl KnownField<Reference> {
    #[inline]
    pub fn field(&self) -> &'static Field {
        self.typed(BasicType::Reference)
    }

    #[inline]
    pub fn get(&self, thread: &Thread, holder: &Object) -> Option<Local> {
        // SAFETY: the field holds a reference.
        unsafe { Local::from_word(thread, self.field().load(holder)) }
    }

    #[inline]
    pub fn set(&self, holder: &Object, value: Option<&Object>) {
        self.field().store(holder, Object::word(value));
    }

    /// Stores as if the field were volatile.
    pub fn set_volatile(&self, holder: &Object, value: Option<&Object>) {
        self.field().store_with(Decorators::VOLATILE, holder, Object::word(value));
    }
}

/// A method or constructor that `class` declares.
pub struct KnownMethod {
    class: &'static KnownClass,
    name: &'static str,
    descriptor: &'static str,
    method: Once<&'static Method>,
}

impl KnownMethod {
    pub const fn new(class: &'static KnownClass, name: &'static str, descriptor: &'static str) -> Self {
        Self { class, name, descriptor, method: Once::new() }
    }

    pub fn load(&self, thread: &Thread) -> Result<&'static Method> {
        let class = self.class.load(thread)?;
        let find = || class.declared_method(self.name.as_bytes(), self.descriptor.as_bytes());
        Ok(self.method.call_once(|| find().unwrap_or_else(|| wrong_library(self.class.name, self.name))))
    }

    /// Calls it as Java would: see [`Thread::call`]. A receiver is the first argument.
    pub fn call(&self, thread: &Thread, arguments: &[Argument]) -> Result<Value> {
        thread.call(self.load(thread)?, arguments)
    }

    /// Makes an instance with this constructor.
    pub fn construct(&self, thread: &Thread, arguments: &[Argument]) -> Result<Local> {
        thread.construct(self.load(thread)?, arguments)
    }
}
