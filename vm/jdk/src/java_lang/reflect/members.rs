//! The objects that stand for fields, methods, constructors, parameters and record components. The `slot` of a member
//! is its position in its class.

use alloc::vec::Vec;

use ibrik_classfile::annotations::AnnotationKind;
use ibrik_classfile::{AccessFlags, Attributes, FieldType};
use ibrik_runtime::known::{KnownClass, KnownField, KnownMethod, Reference};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Argument, Class, Field, Local, Method, Object, Result, Thread, errors, natives};

use super::attributes::{annotations, load_class, signature};

pub static FIELD_CLASS: KnownClass = KnownClass::new("java/lang/reflect/Field");
static FIELD_OWNER: KnownField<Reference> = KnownField::new(&FIELD_CLASS, "clazz");
static FIELD_SLOT: KnownField<i32> = KnownField::new(&FIELD_CLASS, "slot");
static NEW_FIELD: KnownMethod = KnownMethod::new(
    &FIELD_CLASS,
    "<init>",
    "(Ljava/lang/Class;Ljava/lang/String;Ljava/lang/Class;IZILjava/lang/String;[B)V",
);

static METHOD: KnownClass = KnownClass::new("java/lang/reflect/Method");
static METHOD_OWNER: KnownField<Reference> = KnownField::new(&METHOD, "clazz");
static METHOD_SLOT: KnownField<i32> = KnownField::new(&METHOD, "slot");
static NEW_METHOD: KnownMethod = KnownMethod::new(
    &METHOD,
    "<init>",
    "(Ljava/lang/Class;Ljava/lang/String;[Ljava/lang/Class;Ljava/lang/Class;[Ljava/lang/Class;IILjava/lang/String;[B[B[B)V",
);

static CONSTRUCTOR: KnownClass = KnownClass::new("java/lang/reflect/Constructor");
static CONSTRUCTOR_OWNER: KnownField<Reference> = KnownField::new(&CONSTRUCTOR, "clazz");
static CONSTRUCTOR_SLOT: KnownField<i32> = KnownField::new(&CONSTRUCTOR, "slot");
static NEW_CONSTRUCTOR: KnownMethod = KnownMethod::new(
    &CONSTRUCTOR,
    "<init>",
    "(Ljava/lang/Class;[Ljava/lang/Class;[Ljava/lang/Class;IILjava/lang/String;[B[B)V",
);

static PARAMETER: KnownClass = KnownClass::new("java/lang/reflect/Parameter");
static NEW_PARAMETER: KnownMethod =
    KnownMethod::new(&PARAMETER, "<init>", "(Ljava/lang/String;ILjava/lang/reflect/Executable;I)V");

static COMPONENT: KnownClass = KnownClass::new("java/lang/reflect/RecordComponent");
static COMPONENT_OWNER: KnownField<Reference> = KnownField::new(&COMPONENT, "clazz");
static COMPONENT_NAME: KnownField<Reference> = KnownField::new(&COMPONENT, "name");
static COMPONENT_TYPE: KnownField<Reference> = KnownField::new(&COMPONENT, "type");
static COMPONENT_ACCESSOR: KnownField<Reference> = KnownField::new(&COMPONENT, "accessor");
static COMPONENT_SIGNATURE: KnownField<Reference> = KnownField::new(&COMPONENT, "signature");
static COMPONENT_ANNOTATIONS: KnownField<Reference> = KnownField::new(&COMPONENT, "annotations");
static COMPONENT_TYPE_ANNOTATIONS: KnownField<Reference> = KnownField::new(&COMPONENT, "typeAnnotations");

/// The flags that the JVM specification gives a meaning.
const FIELD_MODIFIERS: u16 = 0x50df;
const METHOD_MODIFIERS: u16 = 0x1dff;

pub static FIELD: &[Native] = natives!["getTypeAnnotationBytes0()[B" => |thread: &Thread, this: &Object| {
    let field = field_of(thread, this)?;
    annotations(thread, field.class(), attributes_of(field), AnnotationKind::Type)
}];

pub static EXECUTABLE: &[Native] = natives![
    "getParameters0()[Ljava/lang/reflect/Parameter;" => parameters,
    "getTypeAnnotationBytes0()[B" => |thread: &Thread, this: &Object| {
        let method = method_of(thread, this)?;
        annotations(thread, method.class(), method.member().attributes(), AnnotationKind::Type)
    },
];

pub fn field_modifiers(field: &Field) -> i32 {
    (field.flags().bits() & FIELD_MODIFIERS).into()
}

pub fn method_modifiers(method: &Method) -> i32 {
    (method.flags().bits() & METHOD_MODIFIERS).into()
}

fn member_at<T>(
    thread: &Thread,
    object: &Object,
    (owner, slot): (&KnownField<Reference>, &KnownField<i32>),
    members: fn(&'static Class) -> &'static [T],
) -> Result<&'static T> {
    let owner = owner.get(thread, object).map(|mirror| Class::from_mirror(&mirror));
    let member = owner.and_then(|owner| members(owner).get(slot.get(object) as usize));
    member.ok_or_else(|| thread.raise(&errors::INTERNAL, "a reflected member belongs to no class"))
}

/// The field that a `Field` stands for.
pub fn field_of(thread: &Thread, field: &Object) -> Result<&'static Field> {
    member_at(thread, field, (&FIELD_OWNER, &FIELD_SLOT), Class::fields)
}

/// The method that a `Method` or `Constructor` stands for.
pub fn method_of(thread: &Thread, executable: &Object) -> Result<&'static Method> {
    let is_method = executable.class() == METHOD.load(thread)?;
    let fields = if is_method { (&METHOD_OWNER, &METHOD_SLOT) } else { (&CONSTRUCTOR_OWNER, &CONSTRUCTOR_SLOT) };
    member_at(thread, executable, fields, Class::methods)
}

fn attributes_of(field: &Field) -> Attributes<'static> {
    field.member().expect("reflection shows no injected field").attributes()
}

fn load_field_type(thread: &Thread, class: &'static Class, descriptor: &[u8]) -> Result<&'static Class> {
    let field_type = FieldType::parse(descriptor).map_err(|error| thread.bad_class_file(error, class.name()))?;
    class.loader().load_type(thread, field_type)
}

pub fn parameter_types(thread: &Thread, method: &Method) -> Result<Vec<&'static Class>> {
    method.signature().parameters().map(|each| method.class().loader().load_type(thread, each)).collect()
}

pub fn new_field(thread: &Thread, field: &'static Field) -> Result<Local> {
    let (class, attributes) = (field.class(), attributes_of(field));
    let slot = class.fields().element_offset(field).expect("a field is one of its class's") as i32;
    let name = thread.intern_modified_utf8(field.name())?;
    let field_type = load_field_type(thread, class, field.descriptor())?;
    let signature = signature(thread, class, attributes)?;
    let annotations = annotations(thread, class, attributes, AnnotationKind::Declaration)?;
    let arguments = [
        class.mirror().into(),
        (&name).into(),
        field_type.mirror().into(),
        field_modifiers(field).into(),
        field.is_trusted_final().into(),
        slot.into(),
        signature.as_deref().into(),
        annotations.as_deref().into(),
    ];
    NEW_FIELD.construct(thread, &arguments)
}

/// Makes a `Method` or a `Constructor`.
pub fn new_executable(thread: &Thread, method: &'static Method) -> Result<Local> {
    let (class, attributes) = (method.class(), method.member().attributes());
    let parameters = thread.new_class_array(&parameter_types(thread, method)?)?;
    let thrown = attributes.exceptions(class.pool()).ok().flatten().into_iter().flatten();
    let thrown: Result<Vec<_>> = thrown.map(|index| load_class(thread, class, index)).collect();
    let thrown = thread.new_class_array(&thrown?)?;
    let signature = signature(thread, class, attributes)?;
    let raw = |kind| annotations(thread, class, attributes, kind);
    let (own, of_parameters) = (raw(AnnotationKind::Declaration)?, raw(AnnotationKind::Parameter)?);
    let shared: [Argument; 6] = [
        (&thrown).into(),
        method_modifiers(method).into(),
        method.position().map_or(-1, |position| position as i32).into(),
        signature.as_deref().into(),
        own.as_deref().into(),
        of_parameters.as_deref().into(),
    ];
    if method.is_constructor() {
        let first = [class.mirror().into(), (&parameters).into()];
        return NEW_CONSTRUCTOR.construct(thread, &[&first[..], &shared].concat());
    }
    let (name, default) = (thread.intern_modified_utf8(method.name())?, raw(AnnotationKind::Default)?);
    let result = class.loader().load_type(thread, method.signature().result)?;
    let first = [class.mirror().into(), (&name).into(), (&parameters).into(), result.mirror().into()];
    NEW_METHOD.construct(thread, &[&first[..], &shared, &[default.as_deref().into()]].concat())
}

fn is_shown(flags: AccessFlags, only_public: bool) -> bool {
    !only_public || flags.contains(AccessFlags::PUBLIC)
}

pub fn declared_fields(thread: &Thread, class: &'static Class, only_public: bool) -> Result<Local> {
    class.link(thread)?;
    let shown = class.fields().iter().filter(|field| !field.is_injected() && is_shown(field.flags(), only_public));
    let shown: Vec<_> = shown.collect();
    thread.new_array_with(FIELD_CLASS.load(thread)?, shown, |field| new_field(thread, field).map(Some))
}

fn declared_executables(
    thread: &Thread,
    class: &'static Class,
    kind: &KnownClass,
    is_wanted: impl Fn(&Method) -> bool,
) -> Result<Local> {
    class.link(thread)?;
    let shown: Vec<_> = class.methods().iter().filter(|method| is_wanted(method)).collect();
    thread.new_array_with(kind.load(thread)?, shown, |method| new_executable(thread, method).map(Some))
}

pub fn declared_methods(thread: &Thread, class: &'static Class, only_public: bool) -> Result<Local> {
    let is_wanted = |method: &Method| is_shown(method.flags(), only_public) && !method.name().starts_with(b"<");
    declared_executables(thread, class, &METHOD, is_wanted)
}

pub fn declared_constructors(thread: &Thread, class: &'static Class, only_public: bool) -> Result<Local> {
    let is_wanted = |method: &Method| is_shown(method.flags(), only_public) && method.is_constructor();
    declared_executables(thread, class, &CONSTRUCTOR, is_wanted)
}

pub fn record_components(thread: &Thread, class: &'static Class) -> Result<Option<Local>> {
    let components = class.file().map(|file| file.attributes().record(&file.pool)).transpose();
    let Some(components) = components.map_err(|error| thread.bad_class_file(error, class.name()))?.flatten() else {
        return Ok(None);
    };
    let array = thread.new_array_with(COMPONENT.load(thread)?, components, |component| {
        let object = COMPONENT.allocate(thread)?;
        let accessor = class.declared_method(component.name, &[b"()", component.descriptor].concat());
        let raw = |kind| annotations(thread, class, component.attributes, kind);
        COMPONENT_OWNER.set(&object, Some(class.mirror()));
        COMPONENT_NAME.set(&object, Some(&*thread.intern_modified_utf8(component.name)?));
        COMPONENT_TYPE.set(&object, Some(load_field_type(thread, class, component.descriptor)?.mirror()));
        COMPONENT_ACCESSOR.set(&object, accessor.map(|method| new_executable(thread, method)).transpose()?.as_deref());
        COMPONENT_SIGNATURE.set(&object, signature(thread, class, component.attributes)?.as_deref());
        COMPONENT_ANNOTATIONS.set(&object, raw(AnnotationKind::Declaration)?.as_deref());
        COMPONENT_TYPE_ANNOTATIONS.set(&object, raw(AnnotationKind::Type)?.as_deref());
        Ok(Some(object))
    });
    array.map(Some)
}

/// Java turns the `IllegalArgumentException` into a `MalformedParametersException`.
fn parameters(thread: &Thread, this: &Object) -> Result<Option<Local>> {
    let method = method_of(thread, this)?;
    let (pool, malformed) = (method.class().pool(), |error| thread.raise(&errors::ILLEGAL_ARGUMENT, error));
    let Some(rows) = method.member().attributes().method_parameters(pool).map_err(malformed)? else { return Ok(None) };
    let array = thread.new_array_with(PARAMETER.load(thread)?, rows.enumerate(), |(index, row)| {
        let name =
            (row.name != 0).then(|| thread.new_string_from_modified_utf8(pool.utf8(row.name).map_err(malformed)?));
        let (name, flags) = (name.transpose()?, i32::from(row.access_flags.bits()));
        let arguments = [name.as_deref().into(), flags.into(), this.into(), (index as i32).into()];
        NEW_PARAMETER.construct(thread, &arguments).map(Some)
    });
    array.map(Some)
}
