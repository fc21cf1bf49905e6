//! Classes: what the runtime keeps of each, and how they come to be.

/// There is one of each class and member, so two are equal if they lie at the same address.
macro_rules! by_identity {
    ($type:ty) => {
        impl PartialEq for $type {
            #[inline(always)]
            fn eq(&self, other: &Self) -> bool {
                core::ptr::eq(self, other)
            }
        }

        impl Eq for $type {}

        impl core::hash::Hash for $type {
            fn hash<H: core::hash::Hasher>(&self, state: &mut H) {
                core::ptr::hash(self, state);
            }
        }
    };
}

mod answers;
mod array;
mod define;
mod dispatch;
mod domain;
mod field;
mod initialize;
mod layout;
mod loader;
mod method;
mod mirror;
mod module;
mod names;
mod subtype;

use alloc::boxed::Box;
use core::sync::atomic::{AtomicU8, AtomicU32};

use ibrik_classfile::{AccessFlags, BasicType, ClassFile, ConstantPool};
use ibrik_heap::{ObjectRef, ReferenceRun, Shape};
use spin::Once;

pub use answers::Answers;
pub use define::{Definition, Hidden};
pub use domain::Domain;
pub(crate) use domain::Domains;
pub use field::Field;
pub use layout::{Leaf, ValueLayout};
pub use loader::Loader;
pub(crate) use method::Key as MethodKey;
pub use method::{Method, Traits};
pub use mirror::MIRRORED_CLASS;
pub use module::Module;
use names::package_of;
pub use names::{Described, Dotted, source_name};

use crate::link::Resolved;
use crate::memory::metadata::{self, Block};
use crate::object::handle::Root;
use crate::{Result, Thread, known};

/// So many ancestors of a class, counted from `Object`, can be tested with one comparison.
const DISPLAY_DEPTH: usize = 8;

/// Where compiled code finds the parts of a class.
pub mod offsets {
    use core::mem::offset_of;

    use super::Class;

    pub const DISPLAY: usize = offset_of!(Class, display);
    /// The last place of the display, where a supertype need not show.
    pub const DISPLAY_END: usize = DISPLAY + super::DISPLAY_DEPTH * size_of::<u32>();
    pub const FLAGS: usize = offset_of!(Class, flags);
    /// The low half of this pointer is the class's address, or 0.
    pub const SUPERCLASS: usize = offset_of!(Class, superclass);
    pub const CHECK_OFFSET: usize = offset_of!(Class, check_offset);
    pub const COMPONENT: usize = offset_of!(Class, component);
    pub const ARRAY_CLASS: usize = offset_of!(Class, array_class);
    pub const HAS_FINALIZER: usize = offset_of!(Class, has_finalizer);
    pub const VALUES: usize = offset_of!(Class, values);
    pub const ANSWERS: usize = offset_of!(Class, answers);
    /// The address of the root that holds the mirror.
    pub const MIRROR_ROOT: usize = offset_of!(Class, mirror);
    /// The 32-bit addresses of the virtual methods follow the class.
    pub const VTABLE: usize = size_of::<Class>();
}

bitflags::bitflags! {
    /// What a class has to do with value types.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[repr(transparent)]
    pub struct Values: u8 {
        const IS_VALUE = 1;
        /// An array class of any dimension whose element is a value type.
        const HOLDS_VALUES = 1 << 1;
        /// The class of null-free arrays. To Java it is the same as that of the other arrays of its component.
        const IS_FLAT = 1 << 2;
    }
}

/// A class, interface, array class or primitive type. It lies below 4 GiB, with its vtable behind it.
#[repr(C)]
pub struct Class {
    shape: Shape,
    /// The superclass at each depth, and then the class itself.
    display: [u32; DISPLAY_DEPTH + 1],
    /// The offset in a subtype at which this class's address shows. Only if that is the last place of the display
    /// does another address there leave the question open.
    check_offset: u32,
    /// The 32-bit address of an array's component type, or 0.
    component: u32,
    /// Published with release, once made.
    array_class: AtomicU32,
    has_finalizer: bool,
    values: Values,
    is_hidden: bool,
    /// Whether its class file lists the classes that it takes for value types.
    states_beliefs: bool,
    /// Advanced with release and read with acquire, which publishes the static fields.
    state: AtomicU8,
    basic_type: BasicType,
    flags: AccessFlags,
    answers: Answers,
    mirror: &'static Root,
    /// It lies in the class file or in `storage`.
    name: &'static [u8],
    loader: &'static Loader,
    domain: &'static Domain,
    module: &'static Module,
    superclass: Option<&'static Class>,
    /// Every superinterface, starting with the `direct_interfaces` that the class names itself.
    interfaces: Box<[&'static Class]>,
    direct_interfaces: u16,
    vtable_length: u32,
    declared: Option<Declared>,
    storage: Storage,
}

/// The memory that a class borrows from itself.
struct Storage {
    /// Where the class lies.
    own: Block,
    methods: Option<Block>,
    name: Box<[u8]>,
    /// Empty for a class of the JDK's image.
    bytes: Box<[u8]>,
    runs: Box<[ReferenceRun]>,
}

/// What only a class with a class file has.
pub(crate) struct Declared {
    pub file: ClassFile<'static>,
    pub resolved: Resolved,
    pub nest_host: Once<&'static Class>,
    /// Why its initialisation has failed.
    failure: Once<&'static Root>,

    methods: &'static [Method],
    /// The hash of each method's name and descriptor, side by side so that a search reads little memory.
    method_hashes: Box<[u32]>,
    layout: layout::Layout,
}

impl Class {
    #[inline(always)]
    pub(crate) fn of(object: ObjectRef) -> &'static Self {
        // SAFETY: every shape is the start of a class.
        unsafe { metadata::widen(object.shape_address() as u32) }
    }

    /// The 32 bits that name this class in headers and compiled code.
    #[inline(always)]
    pub fn address(&self) -> u32 {
        metadata::narrow(self)
    }

    /// # Safety
    /// `address` is 0 or comes from [`Class::address`].
    #[inline(always)]
    pub unsafe fn at(address: u32) -> Option<&'static Self> {
        // SAFETY: the caller's promise.
        (address != 0).then(|| unsafe { metadata::widen(address) })
    }

    #[inline(always)]
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The internal name, as in `java/lang/String`, `[I` or `int`. A hidden class's ends in `+0x` and its address.
    pub fn name(&self) -> &'static [u8] {
        self.name
    }

    /// The flags of the class file. `Class.getModifiers` differs for a nested class.
    pub fn flags(&self) -> AccessFlags {
        self.flags
    }

    pub fn loader(&self) -> &'static Loader {
        self.loader
    }

    pub fn domain(&self) -> &'static Domain {
        self.domain
    }

    pub fn module(&self) -> &'static Module {
        self.module
    }

    /// For an interface it is `Object`, as in the class file.
    pub fn superclass(&self) -> Option<&'static Self> {
        self.superclass
    }

    /// The class and then each superclass.
    pub fn ancestry(&'static self) -> impl Iterator<Item = &'static Self> {
        core::iter::successors(Some(self), |class| class.superclass)
    }

    pub fn direct_interfaces(&self) -> &[&'static Self] {
        &self.interfaces[..self.direct_interfaces.into()]
    }

    pub fn all_interfaces(&self) -> &[&'static Self] {
        &self.interfaces
    }

    /// The type of a field that holds this class: `Reference` for all but the primitives and void.
    #[inline(always)]
    pub fn basic_type(&self) -> BasicType {
        self.basic_type
    }

    #[inline(always)]
    pub fn is_primitive(&self) -> bool {
        self.basic_type != BasicType::Reference
    }

    pub fn is_interface(&self) -> bool {
        self.flags.contains(AccessFlags::INTERFACE)
    }

    #[inline(always)]
    pub fn is_array(&self) -> bool {
        self.component != 0
    }

    pub fn is_hidden(&self) -> bool {
        self.is_hidden
    }

    pub fn is_record(&self) -> bool {
        self.superclass.is_some_and(|parent| parent.name == b"java/lang/Record" && parent.loader.is_boot())
            && self.flags.contains(AccessFlags::FINAL)
            && self.file().is_some_and(|file| file.attributes().named(&file.pool, b"Record").is_some())
    }

    /// Whether every instance of this type has exactly this class.
    pub fn is_leaf(&self) -> bool {
        self.element().flags.contains(AccessFlags::FINAL) && !self.component().is_some_and(Self::is_value)
    }

    pub fn values(&self) -> Values {
        self.values
    }

    #[inline(always)]
    pub fn is_value(&self) -> bool {
        self.values.contains(Values::IS_VALUE)
    }

    #[inline(always)]
    pub fn is_flat_array(&self) -> bool {
        self.values.contains(Values::IS_FLAT)
    }

    /// Whether an instance may be a value.
    pub fn admits_values(&self) -> bool {
        self.is_value()
            || self.is_interface()
            || self.loader.is_boot() && matches!(self.name, b"java/lang/Object" | b"java/lang/Record")
    }

    pub fn states_beliefs(&self) -> bool {
        self.states_beliefs
    }

    pub fn value_layout(&self) -> Option<&ValueLayout> {
        self.declared.as_ref()?.layout.value.as_deref()
    }

    /// What a value of this class consists of; nothing for any other class.
    pub fn leaves(&self) -> &[Leaf] {
        self.value_layout().map_or(&[], |layout| &layout.leaves)
    }

    /// Whether the class is the JDK's own, so that it is not verified and its internal annotations count.
    pub fn is_trusted(&self) -> bool {
        self.loader.is_trusted()
    }

    #[inline(always)]
    pub fn has_finalizer(&self) -> bool {
        self.has_finalizer
    }

    /// The type of an array's elements.
    #[inline(always)]
    pub fn component(&self) -> Option<&'static Self> {
        // SAFETY: it was set from a class.
        unsafe { Self::at(self.component) }
    }

    /// The class that is left when all array dimensions are taken off.
    pub fn element(&self) -> &Self {
        self.component().map_or(self, |component| component.element())
    }

    /// The class file; arrays and primitives have none.
    pub fn file(&self) -> Option<&ClassFile<'static>> {
        self.declared.as_ref().map(|declared| &declared.file)
    }

    pub fn source_file(&self) -> Option<&'static [u8]> {
        self.file().and_then(|file| file.attributes().source_file(&file.pool).ok()?)
    }

    /// The constant pool of a class that has members.
    pub fn pool(&self) -> &ConstantPool<'static> {
        &self.declared().file.pool
    }

    pub(crate) fn declared(&self) -> &Declared {
        self.declared.as_ref().expect("the class has a class file")
    }

    /// The fields that the class declares, and then those that the runtime adds.
    pub fn fields(&self) -> &[Field] {
        self.declared.as_ref().map_or(&[], |declared| &declared.layout.fields)
    }

    pub fn methods(&self) -> &'static [Method] {
        self.declared.as_ref().map_or(&[], |declared| declared.methods)
    }

    pub fn declared_field(&self, name: &[u8], descriptor: &[u8]) -> Option<&Field> {
        self.fields()
            .iter()
            .find(|field| field.name() == name && field.descriptor() == descriptor && !field.is_injected())
    }

    pub fn declared_method(&self, name: &[u8], descriptor: &[u8]) -> Option<&'static Method> {
        self.declared_by_key(&method::Key::new(name, descriptor))
    }

    pub(crate) fn declared_by_key(&self, key: &method::Key) -> Option<&'static Method> {
        let declared = self.declared.as_ref()?;
        key.find(&declared.method_hashes, |index| declared.methods[index].key_parts())
            .map(|index| &declared.methods[index])
    }
}

by_identity!(Class);

/// Loads `Object` and `Class`, which no mirror can precede, and then makes the primitive types.
pub(crate) fn bootstrap(thread: &Thread) -> Result<()> {
    for class in [&known::OBJECT, &known::CLONEABLE, &known::SERIALIZABLE, &known::CLASS] {
        class.load(thread)?;
    }
    for class in crate::vm().boot_loader().classes() {
        class.create_mirror(thread, None, None)?;
    }
    array::create_primitives(thread)
}
