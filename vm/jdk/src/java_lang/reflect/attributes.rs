//! The parts of a class file that reflection hands to Java as they are.

use ibrik_classfile::Attributes;
use ibrik_classfile::annotations::AnnotationKind;
use ibrik_runtime::{Class, Local, Result, Thread};

pub fn signature(thread: &Thread, class: &Class, attributes: Attributes<'static>) -> Result<Option<Local>> {
    let signature = attributes.signature(class.pool()).ok().flatten();
    signature.map(|text| thread.intern_modified_utf8(text)).transpose()
}

pub fn annotations(
    thread: &Thread,
    class: &Class,
    attributes: Attributes<'static>,
    kind: AnnotationKind,
) -> Result<Option<Local>> {
    attributes.raw_annotations(class.pool(), kind).map(|bytes| thread.new_array_of(bytes)).transpose()
}

/// Loads the class of a pool entry that an attribute names, to which `class` needs no access.
pub fn load_class(thread: &Thread, class: &'static Class, index: u16) -> Result<&'static Class> {
    let name = class.pool().class_name(index).map_err(|error| thread.bad_class_file(error, class.name()))?;
    class.load_named(thread, name)
}
