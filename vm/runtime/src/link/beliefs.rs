//! Consistency of value types. A class file with a `ValueTypes` attribute believes of each class that it is a value
//! type or that it is none, and each belief is checked where it starts to matter. Any other file believes only that
//! the types of its flattenable fields are value types.

use ibrik_classfile::{AccessFlags, ClassFile, FieldType, MethodDescriptor, modified_utf8, values};

use crate::class::Dotted;
use crate::{Class, Loader, Result, Thread, Thrown, errors};

fn mistaken(thread: &Thread, believer: &[u8], class: &Class) -> Thrown {
    let (belief, truth) =
        if class.element().is_value() { ("an identity class", "a value type") } else { ("a value type", "not") };
    let message = format_args!("{} takes {} for {belief}, but it is {truth}", Dotted(believer), class.element());
    thread.raise(&errors::INCOMPATIBLE_CLASS_CHANGE, message)
}

/// Loads the types of a new class's flattenable instance fields, without which it has no layout.
pub(crate) fn preload(thread: &Thread, loader: &'static Loader, file: &ClassFile, name: &[u8]) -> Result<()> {
    let is_needed = |member: &ibrik_classfile::Member| {
        !member.access_flags().contains(AccessFlags::STATIC) && values::is_flattenable(file, *member)
    };
    for member in file.fields().filter(is_needed) {
        let declared = member
            .descriptor(&file.pool)
            .and_then(FieldType::parse)
            .map_err(|error| thread.bad_class_file(error, name))?;
        if declared.class_name() == Some(name) {
            return Err(thread.raise(&errors::CLASS_CIRCULARITY, modified_utf8::Display(name)));
        }
        let class = loader.load_type(thread, declared)?;
        if !class.is_value() {
            return Err(mistaken(thread, name, class));
        }
    }
    Ok(())
}

/// The classes that a field's or a method's descriptor names, with each array as its element.
pub(super) fn classes_in(descriptor: &[u8]) -> impl Iterator<Item = &[u8]> {
    let method = MethodDescriptor::parse(descriptor).ok();
    let types = method
        .into_iter()
        .flat_map(|method| method.parameters().chain([method.result]))
        .chain(FieldType::parse(descriptor));
    types.filter_map(|each| each.element().class_name())
}

impl Class {
    pub(crate) fn beliefs(&self) -> Option<values::Beliefs<'_>> {
        self.file().filter(|_| self.states_beliefs()).and_then(values::beliefs)
    }

    /// Whether what this class believes of `class`, if anything, is true.
    pub(super) fn is_right_about(&self, class: &Self) -> bool {
        let element = class.element();
        self.beliefs().is_none_or(|beliefs| {
            element.is_primitive() || element == self || beliefs.lists(element.name()) == element.is_value()
        })
    }

    pub(super) fn check_belief(&self, thread: &Thread, class: &Self) -> Result<()> {
        if self.is_right_about(class) { Ok(()) } else { Err(mistaken(thread, self.name(), class)) }
    }

    /// Checks, when the class is linked, its flattenable static fields and the value types in its methods' descriptors.
    pub(crate) fn check_declarations(&'static self, thread: &Thread) -> Result<()> {
        let require_value = |name| {
            let class = self.load_named(thread, name)?;
            if class.is_value() { Ok(class) } else { Err(mistaken(thread, self.name(), class)) }
        };
        for field in self.fields().iter().filter(|field| field.is_null_free() && field.value_class().is_none()) {
            classes_in(field.descriptor())
                .try_for_each(|name| require_value(name).map(|class| field.set_value_class(class)))?;
        }
        let Some(beliefs) = self.beliefs() else { return Ok(()) };
        let names = self.methods().iter().flat_map(|method| classes_in(method.descriptor()));
        names.filter(|name| beliefs.lists(name)).try_for_each(|name| require_value(name).map(drop))?;
        let supertypes =
            self.ancestry().skip(1).chain(self.all_interfaces().iter().copied()).filter(|class| class.states_beliefs());
        for method in supertypes
            .flat_map(Self::methods)
            .filter(|method| !method.flags().intersects(AccessFlags::STATIC | AccessFlags::PRIVATE))
        {
            let overrider =
                self.declared_method(method.name(), method.descriptor()).or_else(|| self.try_select(method));
            overrider
                .filter(|_| !method.is_constructor())
                .map_or(Ok(()), |own| own.class().check_agreement(thread, method.class(), method.descriptor()))?;
        }
        Ok(())
    }

    /// Requires two classes that share a member to believe the same of each class in its descriptor.
    pub(super) fn check_agreement(&self, thread: &Thread, other: &Self, descriptor: &[u8]) -> Result<()> {
        let Some((own, others)) = self.beliefs().zip(other.beliefs()) else { return Ok(()) };
        let believes = |class: &Self, beliefs: &values::Beliefs, name| {
            if class.is_named(name) { class.is_value() } else { beliefs.lists(name) }
        };
        let Some(name) =
            classes_in(descriptor).find(|&name| believes(self, &own, name) != believes(other, &others, name))
        else {
            return Ok(());
        };
        let (aware, unaware) = if believes(self, &own, name) { (self, other) } else { (other, self) };
        let message = format_args!("{aware} takes {} for a value type, but {unaware} does not", Dotted(name));
        Err(thread.raise(&errors::INCOMPATIBLE_CLASS_CHANGE, message))
    }
}
