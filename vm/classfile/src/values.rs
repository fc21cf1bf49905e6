//! What a class file says about value types, in either of two forms.
//!
//! The LW1 form has flags, and a `ValueTypes` attribute that states which classes the compiler took for values. The
//! output of a stock `javac` has annotations instead, and states no beliefs.

use alloc::boxed::Box;

use crate::{AccessFlags, Attributes, ClassFile, Member};

/// The class-file version from which the LW1 flags, attribute and instructions have a meaning.
pub const FIRST_MAJOR: u16 = 55;

const VALUE_TYPE: &[u8] = b"Librik/value/ValueType;";
const FLATTENABLE: &[u8] = b"Librik/value/Flattenable;";

/// Whether the class declares itself a value type.
pub fn is_value_class(class: &ClassFile) -> bool {
    is_flagged(class, class.access_flags, AccessFlags::VALUE) || is_annotated(class, class.attributes(), VALUE_TYPE)
}

/// Whether `field` refuses null, and so may be stored inline.
pub fn is_flattenable(class: &ClassFile, field: Member) -> bool {
    is_flagged(class, field.access_flags(), AccessFlags::FLATTENABLE)
        || is_annotated(class, field.attributes(), FLATTENABLE)
}

fn is_flagged(class: &ClassFile, flags: AccessFlags, flag: AccessFlags) -> bool {
    class.version.major >= FIRST_MAJOR && flags.contains(flag)
}

fn is_annotated(class: &ClassFile, attributes: Attributes, descriptor: &[u8]) -> bool {
    attributes.annotations(&class.pool).any(|annotation| annotation.descriptor == descriptor)
}

/// The classes that a file's compiler took for value types. It took all others for identity classes.
#[derive(Clone, Debug, Default)]
pub struct Beliefs<'a> {
    sorted_names: Box<[&'a [u8]]>,
}

impl Beliefs<'_> {
    /// Whether the class of this internal name is believed to be a value type. An array counts as its element.
    pub fn lists(&self, class_name: &[u8]) -> bool {
        let dimensions = class_name.iter().take_while(|&&byte| byte == b'[').count();
        let element = match &class_name[dimensions..] {
            name if dimensions == 0 => name,
            [b'L', name @ .., b';'] => name,
            _ => return false,
        };
        self.sorted_names.binary_search(&element).is_ok()
    }
}

/// The beliefs of a file that states any. What is malformed in them is left out here, and refused by the format checks.
pub fn beliefs<'a>(class: &ClassFile<'a>) -> Option<Beliefs<'a>> {
    if class.version.major < FIRST_MAJOR {
        return None;
    }
    let indices = class.attributes().value_types(&class.pool).transpose()?.unwrap_or_default();
    let mut sorted_names: Box<[_]> = indices.filter_map(|index| class.pool.class_name(index).ok()).collect();
    sorted_names.sort_unstable();
    Some(Beliefs { sorted_names })
}

/// Why the class cannot be the value type that it claims to be, or cannot have one of its flattenable fields, as far
/// as the file alone shows.
pub fn objection(class: &ClassFile) -> Option<&'static str> {
    let of_class = is_value_class(class).then(|| objection_to_value_class(class)).flatten();
    of_class.or_else(|| {
        let mut flattenable = class.fields().filter(|&field| is_flattenable(class, field));
        flattenable.find_map(|field| match field.descriptor(&class.pool).ok()? {
            [b'L', ..] => None,
            [b'[', ..] => Some("A flattenable field cannot be an array"),
            _ => Some("A flattenable field cannot be a primitive"),
        })
    })
}

fn objection_to_value_class(class: &ClassFile) -> Option<&'static str> {
    use AccessFlags as F;
    let flags = class.access_flags;
    let has_legal_superclass = match class.super_name() {
        Ok(Some(b"java/lang/Object")) => true,
        Ok(Some(b"java/lang/Record")) => !is_flagged(class, flags, F::VALUE),
        _ => false,
    };
    let is_cloneable = class.interfaces().any(|index| class.pool.class_name(index) == Ok(b"java/lang/Cloneable"));
    let is_mutable = class.fields().any(|field| !field.access_flags().intersects(F::STATIC | F::FINAL));
    let locks = class.methods().any(|method| method.access_flags() & (F::STATIC | F::SYNCHRONIZED) == F::SYNCHRONIZED);
    let objections = [
        (flags.contains(F::INTERFACE), "A value type cannot be an interface"),
        (flags.contains(F::ENUM), "A value type cannot be an enum"),
        (flags.contains(F::ABSTRACT), "A value type cannot be abstract"),
        (!flags.contains(F::FINAL), "A value type must be final"),
        (!has_legal_superclass, "A value type cannot extend another class"),
        (is_cloneable, "A value type cannot be Cloneable"),
        (is_mutable, "A value type cannot have an instance field that is not final"),
        (locks, "A value type cannot have a synchronized instance method"),
    ];
    objections.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
}
