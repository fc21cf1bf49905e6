//! `ConstantPool`, through which Java parses annotations. Its `constantPoolOop` is the mirror of the pool's class.

use ibrik_classfile::{Constant, MemberKind, MemberRef};
use ibrik_runtime::known::{self, KnownClass, KnownField, Reference};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Class, Local, Object, Result, Thread, errors, natives};

use crate::java_lang::reflect::attributes;

static POOL: KnownClass = KnownClass::new("jdk/internal/reflect/ConstantPool");
static OWNER: KnownField<Reference> = KnownField::new(&POOL, "constantPoolOop");

/// A native that gives `$result` for an entry that matches `$pattern`, and throws for any other.
macro_rules! entry {
    ($thread:pat_param, $class:pat_param, $index:pat_param, $pattern:pat => $result:expr) => {
        |thread: &Thread, _: &Object, class: &'static Class, index: i32| {
            let (constant, index) = constant_at(thread, class, index)?;
            let ($thread, $class, $index) = (thread, class, index);
            match constant {
                Some($pattern) => $result,
                _ => Err(thread.raise(&errors::ILLEGAL_ARGUMENT, "Wrong type at constant pool index")),
            }
        }
    };
}

pub static CONSTANT_POOL: &[Native] = natives![
    "getSize0(Ljava/lang/Object;)I" => |_: &Thread, _: &Object, class: &'static Class| i32::from(class.pool().count()),
    "getIntAt0(Ljava/lang/Object;I)I" => entry!(_, _, _, Constant::Integer(value) => Ok(value)),
    "getLongAt0(Ljava/lang/Object;I)J" => entry!(_, _, _, Constant::Long(value) => Ok(value)),
    "getFloatAt0(Ljava/lang/Object;I)F" => entry!(_, _, _, Constant::Float(value) => Ok(value)),
    "getDoubleAt0(Ljava/lang/Object;I)D" => entry!(_, _, _, Constant::Double(value) => Ok(value)),
    "getUTF8At0(Ljava/lang/Object;I)Ljava/lang/String;" =>
        entry!(thread, _, _, Constant::Utf8(text) => thread.new_string_from_modified_utf8(text)),
    "getStringAt0(Ljava/lang/Object;I)Ljava/lang/String;" =>
        entry!(thread, _, _, Constant::String(text) => thread.intern_modified_utf8(text)),
    "getClassAt0(Ljava/lang/Object;I)Ljava/lang/Class;" =>
        entry!(thread, class, index, Constant::Class(_) => attributes::load_class(thread, class, index)),
    "getClassAtIfLoaded0(Ljava/lang/Object;I)Ljava/lang/Class;" =>
        entry!(_, class, index, Constant::Class(_) => Ok(class.resolved_class(index))),
    "getClassRefIndexAt0(Ljava/lang/Object;I)I" =>
        entry!(_, _, _, Constant::Member(member) => Ok(i32::from(member.class))),
    "getMemberRefInfoAt0(Ljava/lang/Object;I)[Ljava/lang/String;" => entry!(thread, class, _, Constant::Member(member) => {
        texts(thread, &[class.pool().class_name(member.class).unwrap_or_default(), member.name, member.descriptor])
    }),
    "getNameAndTypeRefInfoAt0(Ljava/lang/Object;I)[Ljava/lang/String;" =>
        entry!(thread, _, _, Constant::NameAndType(pair) => texts(thread, &[pair.name, pair.descriptor])),
    "getFieldAt0(Ljava/lang/Object;I)Ljava/lang/reflect/Field;" =>
        entry!(thread, class, index, Constant::Member(MemberRef { kind: MemberKind::Field, .. }) => {
            crate::java_lang::reflect::members::new_field(thread, class.resolve_field(thread, index)?)
        }),
];

/// `Class.getConstantPool`.
pub fn of(thread: &Thread, class: &'static Class) -> Result<Option<Local>> {
    let pool = class.file().map(|_| POOL.allocate(thread)).transpose()?;
    Ok(pool.inspect(|pool| OWNER.set(pool, Some(class.mirror()))))
}

fn constant_at(thread: &Thread, class: &'static Class, index: i32) -> Result<(Option<Constant<'static>>, u16)> {
    let index = u16::try_from(index).ok().filter(|index| (1..class.pool().count()).contains(index));
    let index = index.ok_or_else(|| thread.raise(&errors::ILLEGAL_ARGUMENT, "Constant pool index out of bounds"))?;
    Ok((class.pool().get(index).ok(), index))
}

fn texts(thread: &Thread, texts: &[&[u8]]) -> Result<Local> {
    thread.new_array_with(known::STRING.get(), texts, |text| thread.new_string_from_modified_utf8(text).map(Some))
}
