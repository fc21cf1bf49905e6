//! `ClassLoader`: defining classes, finding those that are defined, and the command line's assertion options.

use alloc::vec::Vec;

use ibrik_options::AssertionScope;
use ibrik_runtime::class::{Definition, Hidden};
use ibrik_runtime::known::{KnownClass, KnownField, Reference};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Class, Loader, Local, Object, Result, Thread, errors, natives, vm};

static BUFFER: KnownClass = KnownClass::new("java/nio/Buffer");
static ADDRESS: KnownField<i64> = KnownField::new(&BUFFER, "address");
static DIRECTIVES: KnownClass = KnownClass::new("java/lang/AssertionStatusDirectives");
static CLASSES: KnownField<Reference> = KnownField::new(&DIRECTIVES, "classes");
static CLASS_ENABLED: KnownField<Reference> = KnownField::new(&DIRECTIVES, "classEnabled");
static PACKAGES: KnownField<Reference> = KnownField::new(&DIRECTIVES, "packages");
static PACKAGE_ENABLED: KnownField<Reference> = KnownField::new(&DIRECTIVES, "packageEnabled");
static DEFAULT: KnownField<bool> = KnownField::new(&DIRECTIVES, "deflt");

const NESTMATE: i32 = 1;
const HIDDEN: i32 = 2;
const STRONG: i32 = 4;

type Nullable<'a> = Option<&'a Object>;

pub static CLASS_LOADER: &[Native] = natives![
    "registerNatives()V" => |_: &Thread| (),
    "defineClass0(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;[BIILjava/security/ProtectionDomain;ZILjava/lang/Object;)Ljava/lang/Class;"
        => define_for_lookup,
    "defineClass1(Ljava/lang/ClassLoader;Ljava/lang/String;[BIILjava/security/ProtectionDomain;Ljava/lang/String;)Ljava/lang/Class;"
        => |thread: &Thread, loader: Nullable, name: Nullable, array: &Object, offset: i32, length: i32,
            domain: Nullable, _source: Nullable| {
            define(thread, loader, name, bytes_of(thread, array, offset, length)?, domain, None)
        },
    "defineClass2(Ljava/lang/ClassLoader;Ljava/lang/String;Ljava/nio/ByteBuffer;IILjava/security/ProtectionDomain;Ljava/lang/String;)Ljava/lang/Class;"
        => |thread: &Thread, loader: Nullable, name: Nullable, buffer: &Object, offset: i32, length: i32,
            domain: Nullable, _source: Nullable| {
            define(thread, loader, name, direct_bytes_of(thread, buffer, offset, length)?, domain, None)
        },
    "findBootstrapClass(Ljava/lang/String;)Ljava/lang/Class;" => |thread: &Thread, name: Nullable| {
        name.map_or(Ok(None), |name| vm().boot_loader().find(thread, &name.to_internal_name(thread)))
    },
    "findLoadedClass0(Ljava/lang/String;)Ljava/lang/Class;" => |thread: &Thread, this: &Object, name: Nullable| {
        Loader::from_object(thread, Some(this)).find_loaded(&name?.to_internal_name(thread))
    },
    "retrieveDirectives()Ljava/lang/AssertionStatusDirectives;" => assertion_directives,
];

/// Copies a class file out of a byte array.
pub fn bytes_of(thread: &Thread, array: &Object, offset: i32, length: i32) -> Result<Vec<u8>> {
    let range = array.checked_range(offset, length).ok_or_else(|| {
        let (end, all) = (i64::from(offset) + i64::from(length), array.length());
        thread.raise(&errors::ARRAY_INDEX, format_args!("Array region {offset}..{end} out of bounds for length {all}"))
    })?;
    thread.reserve_memory(range.len(), "Metaspace")?;
    Ok(array.with_elements(|bytes: &[u8]| bytes[range].to_vec()))
}

fn direct_bytes_of(thread: &Thread, buffer: &Object, offset: i32, length: i32) -> Result<Vec<u8>> {
    thread.reserve_memory(length as usize, "Metaspace")?;
    let start = (ADDRESS.get(buffer) + i64::from(offset)) as *const u8;
    // SAFETY: the JDK passes a direct buffer, with its own position and remaining length.
    Ok(unsafe { core::slice::from_raw_parts(start, length as usize) }.to_vec())
}

pub fn define(
    thread: &Thread,
    loader: Nullable,
    name: Nullable,
    bytes: Vec<u8>,
    protection_domain: Nullable,
    hidden: Option<Hidden>,
) -> Result<&'static Class> {
    let name = name.map(|name| name.to_internal_name(thread));
    let definition = Definition { name: name.as_deref(), protection_domain, hidden };
    Loader::from_object(thread, loader).define(thread, bytes.into(), definition)
}

#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn define_for_lookup(
    thread: &Thread,
    loader: Nullable,
    lookup: &'static Class,
    name: Nullable,
    array: &Object,
    offset: i32,
    length: i32,
    domain: Nullable,
    initialize: bool,
    flags: i32,
    class_data: Nullable,
) -> Result<&'static Class> {
    let hidden = (flags & HIDDEN != 0).then_some(Hidden {
        nest: (flags & NESTMATE != 0).then_some(lookup),
        class_data,
        is_strong: flags & STRONG != 0,
    });
    let class = define(thread, loader, name, bytes_of(thread, array, offset, length)?, domain, hidden)?;
    let _pinned = thread.pin([class]);
    if initialize { class.initialize(thread) } else { class.link(thread) }.map(|()| class)
}

fn assertion_directives(thread: &Thread) -> Result<Local> {
    let directives = DIRECTIVES.allocate(thread)?;
    let (mut classes, mut packages) = (Vec::new(), Vec::new());
    for option in &vm().options.assertions {
        match &option.scope {
            AssertionScope::Class(name) => classes.push((name, option.enabled)),
            AssertionScope::Package(name) => packages.push((name, option.enabled)),
            AssertionScope::User => DEFAULT.set(&directives, option.enabled),
            AssertionScope::System => (),
        }
    }
    for (options, names, enabled) in [(classes, &CLASSES, &CLASS_ENABLED), (packages, &PACKAGES, &PACKAGE_ENABLED)] {
        let (texts, states): (Vec<_>, Vec<_>) = options.into_iter().unzip();
        names.set(&directives, Some(&*thread.new_string_array(texts)?));
        enabled.set(&directives, Some(&*thread.new_array_of::<bool>(&states)?));
    }
    Ok(directives)
}
