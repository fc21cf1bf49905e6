//! Checking the class files that are not the JDK's: their format when they are defined, their code when they are linked.

use ibrik_classfile::{AccessFlags, ClassFile, Hierarchy, MemberKind, MemberRef, VerifyError};

use super::members;
use crate::{Class, Result, Thread, Thrown, errors, vm};

pub(crate) fn check_format(thread: &Thread, file: &ClassFile, name: &[u8]) -> Result<()> {
    ibrik_classfile::check_format(file).map_err(|error| thread.bad_class_file(error, name))
}

pub(crate) fn verify(thread: &Thread, class: &'static Class) -> Result<()> {
    ibrik_classfile::verify(&class.declared().file, &mut Loaded { thread, class }).map_err(|failure| match failure {
        VerifyError::Rejected { error, message } => thread.raise(errors::reporting(error), message),
        VerifyError::Loading(thrown) => thrown,
    })
}

/// The classes as the one being verified sees them.
struct Loaded<'a> {
    thread: &'a Thread,
    class: &'static Class,
}

impl Hierarchy for Loaded<'_> {
    type Class = &'static Class;
    type Error = Thrown;

    fn current(&self) -> &'static Class {
        self.class
    }

    fn load(&mut self, name: &[u8]) -> Result<&'static Class> {
        self.class.loader().load(self.thread, name)
    }

    fn reserve(&mut self, bytes: usize) -> Result<()> {
        self.thread.reserve_memory(bytes, "no memory to verify a class")
    }

    fn admit_analysis(&mut self, bytes: usize) -> Result<()> {
        let fits = bytes <= vm().platform.memory().usage().reserve / 4 * 3;
        if fits { Ok(()) } else { Err(self.thread.out_of_memory("a method is too large for this machine's memory")) }
    }

    fn name(&self, class: &'static Class) -> &[u8] {
        class.name()
    }

    fn superclass(&self, class: &'static Class) -> Option<&'static Class> {
        class.superclass()
    }

    fn is_interface(&self, class: &'static Class) -> bool {
        class.is_interface()
    }

    fn is_protected_elsewhere(&self, class: &'static Class, member: &MemberRef) -> bool {
        let found = match member.kind {
            MemberKind::Field => {
                members::find_field(class, member.name, member.descriptor).map(|field| (field.flags(), field.class()))
            }
            _ => members::find_method(class, member.name, member.descriptor)
                .map(|method| (method.flags(), method.class())),
        };
        found
            .is_some_and(|(flags, owner)| flags.contains(AccessFlags::PROTECTED) && !owner.is_in_package_of(self.class))
    }
}
