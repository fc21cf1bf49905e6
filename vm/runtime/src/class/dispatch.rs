//! Which method a call reaches: vtables for the methods of classes, and selection for those of interfaces.

use alloc::vec::Vec;

use ibrik_classfile::{AccessFlags, Member};
use smallvec::SmallVec;

use super::method::Key;
use super::{Class, Described, Loader, Method, offsets};
use crate::memory::metadata;
use crate::{Result, Thread, Thrown, errors};

/// The vtable of a class that is being defined. It has no places for methods that only interfaces declare.
pub(super) struct VtablePlan {
    /// The places that the class's own methods take, each with the method's position.
    pub places: Vec<(u32, usize)>,
    pub length: u32,
}

impl VtablePlan {
    pub fn new(
        superclass: Option<&'static Class>,
        (loader, package, flags): (&Loader, &[u8], AccessFlags),
        methods: &[(Member, &[u8], &[u8])],
        hashes: &[u32],
    ) -> Self {
        let inherited = superclass.map_or(&[][..], Class::vtable);
        let mut plan = Self { places: Vec::new(), length: inherited.len() as u32 };
        if flags.contains(AccessFlags::INTERFACE) {
            return plan;
        }
        let is_virtual = |position: usize| {
            let (member, name, _) = methods[position];
            !member.access_flags().intersects(AccessFlags::STATIC | AccessFlags::PRIVATE) && !name.starts_with(b"<")
        };
        let overrider = |method: &Method| {
            // Most inherited methods are not overridden, and comparing hashes alone takes few instructions.
            let key = hashes.contains(&method.key_hash()).then(|| method.key())?;
            let position = key.find(hashes, |position| (methods[position].1, methods[position].2))?;
            let owner = method.class();
            let is_visible = method.flags().intersects(AccessFlags::PUBLIC | AccessFlags::PROTECTED)
                || core::ptr::eq(owner.loader, loader) && owner.package() == package;
            (is_virtual(position) && is_visible).then_some(position)
        };
        let mut is_placed = alloc::vec![false; methods.len()];
        for (index, &method) in inherited.iter().enumerate() {
            // SAFETY: a vtable holds methods.
            if let Some(position) = overrider(unsafe { metadata::widen(method) }) {
                plan.places.push((index as u32, position));
                is_placed[position] = true;
            }
        }
        for position in (0..methods.len()).filter(|&position| !is_placed[position] && is_virtual(position)) {
            if !(methods[position].0.access_flags() | flags).contains(AccessFlags::FINAL) {
                plan.places.push((plan.length, position));
                plan.length += 1;
            }
        }
        plan
    }
}

impl Class {
    #[inline(always)]
    pub(super) fn vtable(&self) -> &[u32] {
        let first = (self.address() as usize + offsets::VTABLE) as *const u32;
        // SAFETY: the class was allocated with its vtable behind it.
        unsafe { core::slice::from_raw_parts(first, self.vtable_length as usize) }
    }

    /// # Safety
    /// `index` is the place of a method of this class or a superclass.
    #[inline(always)]
    pub(crate) unsafe fn virtual_method(&self, index: usize) -> &'static Method {
        // SAFETY: the caller's promise.
        unsafe { metadata::widen(*self.vtable().get_unchecked(index)) }
    }

    /// The method that a call of `method` on an instance of this class reaches, if an earlier call has found it.
    #[inline(always)]
    pub(crate) fn selected_before(&self, method: u32) -> Option<&'static Method> {
        // SAFETY: the answer for a method is a method.
        self.answers.get(method).map(|target| unsafe { metadata::widen(target) })
    }

    /// The method that a call of `method` on an instance of this class reaches, unless the call fails.
    pub fn try_select(&'static self, method: &'static Method) -> Option<&'static Method> {
        if !self.is_subtype_of(method.class()) {
            return None;
        }
        if let Some(index) = method.vtable_index() {
            // SAFETY: this is a subclass of the method's class.
            return Some(unsafe { self.virtual_method(index) });
        }
        if method.is_bound() {
            return Some(method);
        }
        let key = method.key();
        match self.class_implementation(&key) {
            Some(found) => found.flags().contains(AccessFlags::PUBLIC).then_some(found),
            None => match self.default_methods(&key)[..] {
                [only] => Some(only),
                _ => None,
            },
        }
    }

    /// The method that a call of `method` on an instance of this class reaches. Only a failure is a safepoint.
    pub fn select(&'static self, thread: &Thread, method: &'static Method) -> Result<&'static Method> {
        if let Some(target) = self.selected_before(method.address()) {
            return Ok(target);
        }
        let target = self.try_select(method).ok_or_else(|| self.selection_error(thread, method))?;
        self.answers.put(method.address(), target.address());
        Ok(target)
    }

    fn class_implementation(&'static self, key: &Key) -> Option<&'static Method> {
        let can_override = |method: &&Method| !method.flags().intersects(AccessFlags::STATIC | AccessFlags::PRIVATE);
        self.ancestry().find_map(|class| class.declared_by_key(key).filter(can_override))
    }

    /// The instance methods of superinterfaces with this key that no other of them overrides.
    pub(crate) fn maximally_specific(&self, key: &Key) -> SmallVec<[&'static Method; 4]> {
        let declared = self.interfaces.iter().filter_map(|interface| interface.declared_by_key(key));
        let all: SmallVec<[_; 4]> =
            declared.filter(|method| !method.flags().intersects(AccessFlags::STATIC | AccessFlags::PRIVATE)).collect();
        let is_overridden =
            |method: &Method| all.iter().any(|other| other.class().interfaces.contains(&method.class()));
        all.iter().copied().filter(|method| !is_overridden(method)).collect()
    }

    pub(crate) fn default_methods(&self, key: &Key) -> SmallVec<[&'static Method; 4]> {
        self.maximally_specific(key).into_iter().filter(|method| !method.is_abstract()).collect()
    }

    #[cold]
    pub(crate) fn selection_error(&'static self, thread: &Thread, method: &'static Method) -> Thrown {
        let (key, owner) = (method.key(), method.class());
        if !self.is_subtype_of(owner) {
            return self.lacks_interface(thread, owner);
        }
        if let Some(hidden) = self.class_implementation(&key) {
            return thread.raise(&errors::ILLEGAL_ACCESS, format_args!("'{hidden}'"));
        }
        if let [first, second, ..] = self.default_methods(&key)[..] {
            let message = format_args!("Conflicting default methods: {first:?} {second:?}");
            return thread.raise(&errors::INCOMPATIBLE_CLASS_CHANGE, message);
        }
        self.missing_implementation(thread, method)
    }

    #[cold]
    pub(crate) fn lacks_interface(&self, thread: &Thread, interface: &Self) -> Thrown {
        let message = format_args!("Class {self} does not implement the requested interface {interface}");
        thread.raise(&errors::INCOMPATIBLE_CLASS_CHANGE, message)
    }

    #[cold]
    pub(crate) fn missing_implementation(&self, thread: &Thread, method: &Method) -> Thrown {
        let (owner, described) =
            (method.class(), Described { class: None, name: method.name(), descriptor: method.descriptor() });
        let kind = if owner.is_interface() { "interface" } else { "abstract class" };
        let problem = "does not define or inherit an implementation of the resolved method";
        let message = format_args!("Receiver class {self} {problem} 'abstract {described}' of {kind} {owner}.");
        thread.raise(&errors::ABSTRACT_METHOD, message)
    }
}
