//! Mirrors: the `java.lang.Class` of each class, which also holds its static fields.

use ibrik_classfile::AccessFlags;
use ibrik_classfile::attributes::InnerClass;
use ibrik_heap::ObjectRef;

use super::Class;
use crate::known::{self, KnownField, Reference};
use crate::memory::metadata;
use crate::{Local, Object, Result, Thread};

/// The field of a mirror that holds its class's address.
pub static MIRRORED_CLASS: KnownField<i32> = KnownField::new(&known::CLASS, "<class>");
static SIZE: KnownField<i32> = KnownField::new(&known::CLASS, "<size>");
static STATIC_REFERENCES: KnownField<i32> = KnownField::new(&known::CLASS, "<statics>");
static DOMAIN: KnownField<i64> = KnownField::new(&known::CLASS, "<domain>");
static FLAT_STATICS: KnownField<i64> = KnownField::new(&known::CLASS, "<flat>");
static LOADER: KnownField<Reference> = KnownField::new(&known::CLASS, "classLoader");
static MODULE: KnownField<Reference> = KnownField::new(&known::CLASS, "module");
static COMPONENT: KnownField<Reference> = KnownField::new(&known::CLASS, "componentType");
static MODIFIERS: KnownField<u16> = KnownField::new(&known::CLASS, "modifiers");
static PRIMITIVE: KnownField<bool> = KnownField::new(&known::CLASS, "primitive");
static PROTECTION_DOMAIN: KnownField<Reference> = KnownField::new(&known::CLASS, "protectionDomain");
static CLASS_DATA: KnownField<Reference> = KnownField::new(&known::CLASS, "classData");

impl Class {
    #[inline(always)]
    pub fn mirror(&self) -> &'static Object {
        self.mirror.object().expect("a class has its mirror before it is used")
    }

    #[inline(always)]
    pub(crate) fn mirror_root(&self) -> &'static crate::object::handle::Root {
        self.mirror
    }

    /// The class that a `java.lang.Class` stands for.
    #[inline]
    pub fn from_mirror(mirror: &Object) -> &'static Self {
        // SAFETY: only `create_mirror` makes mirrors, and it sets the field.
        unsafe { metadata::widen(MIRRORED_CLASS.get(mirror) as u32) }
    }

    /// `Class.getModifiers`, which for a nested class are those of the source.
    pub fn modifiers(&self) -> AccessFlags {
        if self.is_array() {
            let access = AccessFlags::PUBLIC | AccessFlags::PRIVATE | AccessFlags::PROTECTED;
            return self.element().modifiers() & access | AccessFlags::ABSTRACT | AccessFlags::FINAL;
        }
        self.nesting().map_or(self.flags, |row| row.access_flags) - AccessFlags::SUPER - AccessFlags::MODULE
    }

    /// What a nested class's file says of the class itself.
    pub fn nesting(&self) -> Option<InnerClass> {
        let file = self.file()?;
        let (name, mut rows) = (file.name(), file.attributes().inner_classes(&file.pool).ok()??);
        rows.find(|row| file.pool.class_name(row.inner_class) == name)
    }

    pub(super) fn create_mirror(
        &self,
        thread: &Thread,
        protection_domain: Option<&Object>,
        class_data: Option<&Object>,
    ) -> Result<()> {
        let shape = known::CLASS.get().shape();
        let statics = self.declared.as_ref().map(|declared| &declared.layout.statics);
        let size = statics.map_or(0, |statics| statics.size as usize).max(shape.instance_size());
        let address = thread.allocate_bytes(size)?;
        // SAFETY: the memory is new, and the size and the count are set before the next safepoint.
        let mirror = Local::new(thread, unsafe { ObjectRef::initialize(address, shape) });
        SIZE.set(&mirror, size as i32);
        STATIC_REFERENCES.set(&mirror, statics.map_or(0, |statics| statics.references.count as i32));
        MIRRORED_CLASS.set(&mirror, self.address() as i32);
        DOMAIN.set(&mirror, self.domain.id().map_or(0, |id| id.get() as i64));
        let flat = self.declared.as_ref().map(|declared| &declared.layout.flat_statics).filter(|runs| !runs.is_empty());
        FLAT_STATICS.set(&mirror, flat.map_or(0, |runs| core::ptr::from_ref(runs) as i64));
        LOADER.set(&mirror, self.loader.object());
        COMPONENT.set(&mirror, self.component().map(Self::mirror));
        MODIFIERS.set(&mirror, self.modifiers().bits());
        PRIMITIVE.set(&mirror, self.is_primitive());
        PROTECTION_DOMAIN.set(&mirror, protection_domain);
        CLASS_DATA.set(&mirror, class_data);
        self.mirror.set(Object::word(Some(&mirror)));
        self.show_module();
        Ok(())
    }

    /// Tells the mirror, and those of the array classes, their module.
    pub(super) fn show_module(&self) {
        MODULE.set(self.mirror(), self.module.object());
        if let Some(array) = self.existing_array_class() {
            array.show_module();
        }
    }
}
