//! Methods. One is small, since most never run; what running needs is in its [`Routine`].

use core::fmt;
use core::hash::BuildHasher;
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicUsize, Ordering};

use hashbrown::DefaultHashBuilder;
use ibrik_classfile::{AccessFlags, BasicType, Code, Error, Member, MethodDescriptor};
use spin::Once;

use super::{Class, Described, Dotted};
use crate::interpreter::Routine;
use crate::known::KnownClass;
use crate::memory::metadata;

/// A name and a descriptor, with their hash.
pub(crate) struct Key<'a> {
    parts: (&'a [u8], &'a [u8]),
    pub hash: u32,
}

impl<'a> Key<'a> {
    pub fn new(name: &'a [u8], descriptor: &'a [u8]) -> Self {
        static HASHER: Once<DefaultHashBuilder> = Once::new();
        let parts = (name, descriptor);
        Self { parts, hash: HASHER.call_once(Default::default).hash_one(parts) as u32 }
    }

    /// The position of this key among methods with the given `hashes`.
    pub fn find<'b>(&self, hashes: &[u32], parts: impl Fn(usize) -> (&'b [u8], &'b [u8])) -> Option<usize> {
        let mut candidates = hashes.iter().enumerate().filter(|&(_, &hash)| hash == self.hash);
        candidates.find(|&(index, _)| parts(index) == self.parts).map(|(index, _)| index)
    }
}

bitflags::bitflags! {
    /// What the JDK's internal annotations say of a method.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u8 {
        const FORCE_INLINE = 1;
        const DO_NOT_INLINE = 1 << 1;
        const HIDDEN = 1 << 2;
        const CALLER_SENSITIVE = 1 << 3;
        /// The compiled body of a lambda form, or a linker of method handles.
        const LAMBDA_FORM = 1 << 4;
        const SCOPED = 1 << 5;
        const KNOWN = 1 << 7;
    }
}

/// A method, below 4 GiB.
#[repr(C)]
pub struct Method {
    /// Where compiled code calls it: its own compiled code, or the way into a native or the interpreter. It is stored
    /// with release, after the code or the routine.
    pub(crate) entry: AtomicUsize,
    /// Stored with release, once.
    pub(crate) routine: AtomicPtr<Routine>,
    member: Member<'static>,
    descriptor: &'static [u8],
    class: u32,
    pub(super) vtable_index: u32,
    flags: AccessFlags,
    argument_slots: u8,
    result: BasicType,
    /// Set, under the code cache's lock or in a pause, when a class that overrides it is loaded.
    pub(crate) is_overridden: AtomicBool,
    /// A cache, so relaxed.
    traits: AtomicU8,
}

impl Method {
    /// Where compiled code finds the address to call.
    pub const ENTRY_OFFSET: usize = core::mem::offset_of!(Self, entry);

    /// `class` is the address that the declaring class has or will have.
    pub(crate) fn new(
        class: u32,
        member: Member<'static>,
        name: &[u8],
        descriptor: &'static [u8],
    ) -> Result<Self, Error> {
        // The other flags of a class's initialiser mean nothing, and before version 51 it need not even have this one.
        let flags = if name == b"<clinit>" { AccessFlags::STATIC } else { member.access_flags() };
        let parsed = MethodDescriptor::parse(descriptor)?;
        let slots = parsed.parameter_slots + u16::from(!flags.contains(AccessFlags::STATIC));
        Ok(Self {
            entry: AtomicUsize::new(crate::compiled::interpreter_entry()),
            routine: AtomicPtr::default(),
            member,
            descriptor,
            class,
            vtable_index: u32::MAX,
            flags,
            argument_slots: slots.try_into().map_err(|_| Error::Format("Too many arguments in method signature"))?,
            result: parsed.result.basic_type,
            is_overridden: AtomicBool::new(false),
            traits: AtomicU8::new(0),
        })
    }

    /// The 32 bits that name this method in tables and compiled code.
    #[inline(always)]
    pub fn address(&self) -> u32 {
        metadata::narrow(self)
    }

    /// # Safety
    /// `address` is 0 or comes from [`Method::address`].
    #[inline(always)]
    pub unsafe fn at(address: u32) -> Option<&'static Self> {
        // SAFETY: the caller's promise.
        (address != 0).then(|| unsafe { metadata::widen(address) })
    }

    #[inline(always)]
    pub fn class(&self) -> &'static Class {
        // SAFETY: it was set from the declaring class.
        unsafe { metadata::widen(self.class) }
    }

    pub fn name(&self) -> &'static [u8] {
        self.member.name(self.class().pool()).unwrap_or_default()
    }

    pub fn descriptor(&self) -> &'static [u8] {
        self.descriptor
    }

    pub fn signature(&self) -> MethodDescriptor<'static> {
        MethodDescriptor::parse(self.descriptor).expect("it was parsed when the method was made")
    }

    pub(crate) fn key_parts(&self) -> (&'static [u8], &'static [u8]) {
        (self.name(), self.descriptor)
    }

    /// The position among its class's methods. A linker of method handles has none.
    pub fn position(&self) -> Option<usize> {
        self.class().methods().element_offset(self)
    }

    /// The hash of its [`Key`], which needs no look at the class file.
    pub(super) fn key_hash(&self) -> u32 {
        match self.position() {
            Some(position) => self.class().declared().method_hashes[position],
            None => Key::new(self.name(), self.descriptor).hash,
        }
    }

    pub(crate) fn key(&self) -> Key<'static> {
        Key { parts: self.key_parts(), hash: self.key_hash() }
    }

    /// The method's entry in the class file.
    pub fn member(&self) -> Member<'static> {
        self.member
    }

    pub fn code(&self) -> Result<Option<Code<'static>>, Error> {
        self.member.code(self.class().pool())
    }

    #[inline(always)]
    pub fn flags(&self) -> AccessFlags {
        self.flags
    }

    #[inline(always)]
    pub fn is_static(&self) -> bool {
        self.flags.contains(AccessFlags::STATIC)
    }

    pub fn is_abstract(&self) -> bool {
        self.flags.contains(AccessFlags::ABSTRACT)
    }

    pub fn is_native(&self) -> bool {
        self.flags.contains(AccessFlags::NATIVE)
    }

    #[inline(always)]
    pub fn is_synchronized(&self) -> bool {
        self.flags.contains(AccessFlags::SYNCHRONIZED)
    }

    /// Whether it only passes on a call that reflection or a method handle makes.
    pub fn is_intermediary(&self) -> bool {
        static METHOD_ACCESSOR: KnownClass = KnownClass::new("jdk/internal/reflect/MethodAccessorImpl");
        let class = self.class();
        class.loader().is_boot()
            && (self.traits().contains(Traits::LAMBDA_FORM)
                || class.name() == b"java/lang/reflect/Method" && self.name() == b"invoke"
                || METHOD_ACCESSOR.loaded().is_some_and(|accessor| class.is_subtype_of(accessor)))
    }

    pub fn is_constructor(&self) -> bool {
        self.name() == b"<init>"
    }

    /// The slots of the parameters and any receiver.
    #[inline(always)]
    pub fn argument_slots(&self) -> usize {
        self.argument_slots.into()
    }

    #[inline(always)]
    pub fn result(&self) -> BasicType {
        self.result
    }

    /// Whether no class can override it.
    pub fn is_bound(&self) -> bool {
        self.flags.intersects(AccessFlags::STATIC | AccessFlags::PRIVATE | AccessFlags::FINAL)
            || self.class().flags().contains(AccessFlags::FINAL)
            || self.vtable_index().is_none() && !self.class().is_interface()
    }

    /// Whether a loaded class overrides this method of a class. It means nothing for an interface's.
    pub fn is_overridden(&self) -> bool {
        self.is_overridden.load(Ordering::Relaxed)
    }

    /// The place of a class's method that can be overridden.
    #[inline(always)]
    pub fn vtable_index(&self) -> Option<usize> {
        (self.vtable_index != u32::MAX).then_some(self.vtable_index as usize)
    }

    pub fn traits(&self) -> Traits {
        let cached = Traits::from_bits_retain(self.traits.load(Ordering::Relaxed));
        if cached.contains(Traits::KNOWN) { cached } else { self.read_traits() }
    }

    #[cold]
    fn read_traits(&self) -> Traits {
        let class = self.class();
        let mut traits = Traits::KNOWN;
        for annotation in self.member.attributes().annotations(class.pool()).take_while(|_| class.is_trusted()) {
            traits |= match annotation.descriptor {
                b"Ljdk/internal/vm/annotation/ForceInline;" => Traits::FORCE_INLINE,
                b"Ljdk/internal/vm/annotation/DontInline;" => Traits::DO_NOT_INLINE,
                b"Ljdk/internal/vm/annotation/Hidden;" => Traits::HIDDEN,
                b"Ljdk/internal/reflect/CallerSensitive;" => Traits::CALLER_SENSITIVE,
                b"Ljava/lang/invoke/LambdaForm$Compiled;" => Traits::LAMBDA_FORM,
                b"Ljdk/internal/misc/ScopedMemoryAccess$Scoped;" => Traits::SCOPED,
                _ => Traits::empty(),
            };
        }
        if class.is_hidden() {
            traits |= Traits::HIDDEN;
        }
        if self.position().is_none() {
            traits |= Traits::HIDDEN | Traits::LAMBDA_FORM;
        }
        self.traits.store(traits.bits(), Ordering::Relaxed);
        traits
    }

    /// Whether stack traces leave it out.
    pub fn is_hidden(&self) -> bool {
        self.traits().contains(Traits::HIDDEN)
    }
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Described { class: Some(self.class()), name: self.name(), descriptor: self.descriptor }.fmt(formatter)
    }
}

impl fmt::Debug for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}::{}", self.class(), Dotted(self.name()))
    }
}

by_identity!(Method);
