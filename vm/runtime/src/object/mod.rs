//! Java objects as Rust code sees them: handles, creation, identity, arrays and strings.

pub mod access;
pub mod array;
mod boxing;
pub mod copy;
pub(crate) mod handle;
pub(crate) mod string;
pub mod unchecked;
pub(crate) mod value_types;

use core::sync::atomic::Ordering;

use ibrik_classfile::AccessFlags;
use ibrik_heap::{Kind, ObjectRef, mark};

use crate::known::{self, KnownClass, KnownMethod};
use crate::{Class, Local, Object, Result, Thread, errors, vm};

static FINALIZER: KnownClass = KnownClass::new("java/lang/ref/Finalizer");
static REGISTER: KnownMethod = KnownMethod::new(&FINALIZER, "register", "(Ljava/lang/Object;)V");

impl Object {
    #[inline(always)]
    pub fn class(&self) -> &'static Class {
        Class::of(self.raw())
    }

    pub fn is_instance_of(&self, class: &Class) -> bool {
        self.class().is_subtype_of(class)
    }

    /// The size in the heap, in bytes.
    pub fn size(&self) -> usize {
        self.raw().size()
    }

    pub(crate) fn has_identity_hash(&self) -> bool {
        self.raw().mark_word().load(Ordering::Relaxed) & mark::HASH_MASK != 0
    }

    /// `System.identityHashCode`. It is no safepoint. The hash guards no data, so it is set with relaxed ordering.
    pub fn identity_hash(&self, thread: &Thread) -> i32 {
        let object = self.raw();
        let fresh = || if self.class().is_value() { self.value_hash(thread) } else { thread.next_hash() };
        let assign = |word: u32| {
            (word & mark::HASH_MASK == 0).then(|| word | (fresh() & mark::HASH_MASK).max(1 << mark::HASH_SHIFT))
        };
        let _ = object.mark_word().fetch_update(Ordering::Relaxed, Ordering::Relaxed, assign);
        (object.mark_word().load(Ordering::Relaxed) >> mark::HASH_SHIFT) as i32
    }

    /// `Object.clone`.
    pub fn shallow_copy(&self, thread: &Thread) -> Result<Local> {
        let class = self.class();
        if !class.is_subtype_of(known::CLONEABLE.load(thread)?) || matches!(class.shape().kind(), Kind::Reference(..)) {
            return Err(thread.raise(&errors::CLONE_NOT_SUPPORTED, class));
        }
        let address = thread.allocate_bytes(self.size())?;
        // SAFETY: the memory is new and has the object's size.
        let copy = Local::new(thread, unsafe { vm().heap.barriers().clone_object(self.raw(), address) });
        copy.register_finalizer(thread)?;
        Ok(copy)
    }

    /// What `Object`'s constructor does: from now on, a class's own `finalize` will run.
    pub fn register_finalizer(&self, thread: &Thread) -> Result<()> {
        if self.class().has_finalizer() { REGISTER.call(thread, &[self.into()]).map(drop) } else { Ok(()) }
    }
}

impl Class {
    /// Whether `new` may name this class.
    pub fn is_instantiable(&self) -> bool {
        !self.flags().intersects(AccessFlags::ABSTRACT | AccessFlags::INTERFACE)
            && matches!(self.shape().kind(), Kind::Instance | Kind::Reference(..) | Kind::ClassLoader(_))
    }
}

impl Thread {
    /// Initialises the class and makes an instance, without running a constructor.
    pub fn new_object(&self, class: &'static Class) -> Result<Local> {
        if !class.is_instantiable() {
            return Err(self.raise(&errors::INSTANTIATION_EXCEPTION, class));
        }
        class.initialize(self)?;
        Ok(Local::new(self, self.allocate_instance(class)?))
    }

    #[inline(always)]
    pub(crate) fn allocate_instance(&self, class: &'static Class) -> Result<ObjectRef> {
        let address = self.allocate_bytes(class.shape().instance_size())?;
        // SAFETY: the memory is new and has the instance's size, and classes lie below 4 GiB.
        Ok(unsafe { ObjectRef::initialize(address, class.shape()) })
    }
}
