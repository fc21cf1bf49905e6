//! Class files: the parser, the format checks, both verifiers, and the analysis that the collector and the compiler use.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hint::black_box;

use ibrik_classfile::{
    AccessFlags, Attributes, ClassFile, ConstantPool, Error, Hierarchy, Member, MemberRef, bytecode, check_format,
    frames, values, verify,
};

use crate::assembler::{Class, Method, STATIC, class_with, with, words};
use crate::{JDK, Target};

pub const TARGET: Target = Target { name: "class-file", run, samples };

/// Small ones, with many kinds of instruction and attribute between them.
const CLASSES: [&str; 12] = [
    "java/io/FilterOutputStream",
    "java/lang/Deprecated",
    "java/lang/constant/ConstantDesc",
    "java/lang/ref/ReferenceQueue",
    "java/nio/file/AccessMode",
    "java/util/AbstractCollection",
    "java/util/DoubleSummaryStatistics",
    "java/util/JumboEnumSet$EnumSetIterator",
    "java/util/concurrent/TimeUnit",
    "java/util/function/Predicate",
    "java/util/zip/Adler32",
    "jdk/internal/misc/ThreadTracker$ThreadRef",
];

fn library_class(name: &[u8]) -> Option<Vec<u8>> {
    Some(JDK.find("java.base", &[name, b".class"].concat())?.bytes().ok()?.into())
}

fn samples() -> Vec<Vec<u8>> {
    let mut samples = Vec::from(CLASSES.map(|name| library_class(name.as_bytes()).expect(name)));
    // Version 49 is verified by inference, and 50 by either way.
    let older = samples.iter().flat_map(|bytes| [49, 50].map(|major| [&bytes[..7], &[major], &bytes[8..]].concat()));
    samples.extend(Vec::from_iter(older.filter(|bytes| run(bytes))));

    // A subroutine that calls another, under a handler.
    let code = [with(168, 5), vec![177, 191, 76], with(168, 5), vec![169, 1, 77, 132, 0, 1, 169, 2]].concat();
    samples.push(class_with(48, Method { handlers: vec![[0, 3, 4, 0]], ..Method::new("(I)V", &code) }));

    let mut value = Class::new(values::FIRST_MAJOR);
    value.flags |= (AccessFlags::VALUE | AccessFlags::FINAL).bits();
    let (itself, field) = (value.class("p/T"), value.member("p/T", "x", "I"));
    value.annotate("ValueTypes", &words(&[1, itself]));
    value.field(AccessFlags::FINAL.bits(), "x", "I", &[]);
    value.field(STATIC | AccessFlags::FLATTENABLE.bits(), "zero", "Lp/T;", &[]);
    value.method(Method::new("(I)Lp/T;", &[with(203, itself), vec![26], with(204, field), vec![176]].concat()));
    samples.push(value.finish());
    samples
}

fn run(bytes: &[u8]) -> bool {
    let Ok(class) = ClassFile::parse(bytes) else { return false };
    // The boot loader checks nothing first, so reading must be safe on any bytes.
    let is_readable = read(&class);
    if check_format(&class).is_err() {
        return false;
    }
    assert!(is_readable, "the format checks pass what cannot be read");
    let superclass = class.super_name().expect("it is checked").map(load);
    let Ok(superclass) = superclass.transpose() else { return false };
    if std::iter::successors(superclass, |class| class.superclass).any(|above| Ok(&*above.name) == class.name()) {
        return false;
    }
    let is_verified = verify(&class, &mut Library { class: &class, superclass }).is_ok();
    for method in class.methods() {
        if let Err(error) = analyse(&class, method) {
            assert!(!is_verified, "the verifier passes what cannot be analysed: {error}");
        }
    }
    is_verified
}

fn read(class: &ClassFile) -> bool {
    let pool = &class.pool;
    black_box((values::is_value_class(class), values::beliefs(class), values::objection(class)));
    for index in pool.indices() {
        let _ = black_box((pool.get(index), pool.member_ref(index), pool.method_handle(index), pool.dynamic(index)));
    }
    for attributes in class.fields().chain(class.methods()).map(Member::attributes).chain([class.attributes()]) {
        read_attributes(attributes, pool);
    }
    let is_named = |member: Member| member.name(pool).and(member.descriptor(pool)).is_ok();
    class.name().is_ok() && class.fields().chain(class.methods()).all(is_named)
}

fn read_attributes<'a>(attributes: Attributes<'a>, pool: &ConstantPool<'a>) {
    let _ = black_box((
        attributes.annotations(pool).count(),
        attributes.bootstrap_methods(pool).map(|all| (0..all.count()).for_each(|index| _ = black_box(all.get(index)))),
        attributes.constant_value(pool),
        attributes.enclosing_method(pool),
        attributes.exceptions(pool),
        attributes.inner_classes(pool),
        attributes.method_parameters(pool),
        attributes.nest_host(pool),
        attributes.nest_members(pool),
        attributes.permitted_subclasses(pool),
        attributes.record(pool),
        attributes.signature(pool),
        attributes.source_file(pool),
    ));
}

fn analyse(class: &ClassFile, method: Member) -> Result<(), Error> {
    let pool = &class.pool;
    let Some(code) = method.code(pool)? else { return Ok(()) };
    black_box((code.line_number(pool, 7), code.local_variables(pool).count()));
    let is_static = method.access_flags().contains(AccessFlags::STATIC) || method.name(pool)? == b"<clinit>";
    let frames = frames::analyze(&bytecode::decode(&code)?, pool, method.descriptor(pool)?, is_static)?;
    black_box(frames.blocks().iter().take(50).filter_map(|&start| frames.frame_at(start)).count());
    Ok(())
}

/// A class of `java.base`.
#[derive(PartialEq, Eq)]
struct Loaded {
    name: Vec<u8>,
    superclass: Option<&'static Loaded>,
    is_interface: bool,
}

fn load(name: &[u8]) -> Result<&'static Loaded, ()> {
    thread_local!(static LOADED: RefCell<HashMap<Vec<u8>, &'static Loaded>> = RefCell::default());
    if let Some(loaded) = LOADED.with_borrow(|all| all.get(name).copied()) {
        return Ok(loaded);
    }
    let bytes = library_class(name).ok_or(())?;
    let class = ClassFile::parse(&bytes).map_err(drop)?;
    let superclass = class.super_name().map_err(drop)?.map(load).transpose()?;
    let is_interface = class.access_flags.contains(AccessFlags::INTERFACE);
    let loaded = &*Box::leak(Box::new(Loaded { name: name.into(), superclass, is_interface }));
    LOADED.with_borrow_mut(|all| all.insert(name.into(), loaded));
    Ok(loaded)
}

struct Library<'a> {
    class: &'a ClassFile<'a>,
    superclass: Option<&'static Loaded>,
}

impl Hierarchy for Library<'_> {
    /// `None` is the class that is being verified.
    type Class = Option<&'static Loaded>;
    type Error = ();

    fn current(&self) -> Self::Class {
        None
    }

    fn load(&mut self, name: &[u8]) -> Result<Self::Class, ()> {
        (name != self.name(None)).then(|| load(name)).transpose()
    }

    fn name(&self, class: Self::Class) -> &[u8] {
        class.map_or_else(|| self.class.name().expect("it is checked"), |class| &class.name)
    }

    fn superclass(&self, class: Self::Class) -> Option<Self::Class> {
        let above = class.map_or(self.superclass, |class| class.superclass)?;
        Some(Some(above).filter(|above| above.name != self.name(None)))
    }

    fn is_interface(&self, class: Self::Class) -> bool {
        class.map_or(self.class.access_flags.contains(AccessFlags::INTERFACE), |class| class.is_interface)
    }

    fn is_protected_elsewhere(&self, _: Self::Class, member: &MemberRef) -> bool {
        matches!(member.name, b"clone" | b"finalize")
    }
}
