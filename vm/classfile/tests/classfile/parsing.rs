//! The parser, descriptors, modified UTF-8 and the format checks.

use ibrik_classfile::*;
use proptest::prelude::*;

use crate::assembler::{Class, Method, STATIC, counted, with, words};

/// A class with many kinds of constant and attribute.
pub fn sample() -> Class {
    let mut class = Class::new(69);
    let long = class.constant(5, &(1i64 << 40).to_be_bytes());
    let value = class.attribute("ConstantValue", &words(&[long]));
    class.field(STATIC, "big", "J", &[value]);
    let [outer, contended, value, group] = ["LOuter;", "LContended;", "value", "hot"].map(|text| class.utf8(text));
    let nested = [words(&[outer, 1, value]), with(b'[', 2), with(b'@', outer), words(&[0]), with(b's', group)];
    let annotations = counted(&[nested.concat(), [words(&[contended, 1, value]), with(b's', group)].concat()]);
    let annotations = class.attribute("RuntimeVisibleAnnotations", &annotations);
    class.field(0, "small", "[I", &[annotations]);

    let target = class.member("p/T", "m", "(I)J");
    let handle = class.constant(15, &with(6, target));
    class.annotate("BootstrapMethods", &words(&[2, handle, 2, long, handle, handle, 0]));
    let source = class.utf8("T.java");
    class.annotate("SourceFile", &words(&[source]));
    let [name, descriptor] = ["x", "I"].map(|text| class.utf8(text));
    class.annotate("Record", &words(&[1, name, descriptor, 0]));
    let inner = class.class("p/T$I");
    class.annotate("InnerClasses", &words(&[1, inner, 0, name, STATIC]));
    class.annotate("NestMembers", &words(&[1, inner]));

    // return x == 0 ? big : m(x);
    let code = [vec![26], with(154, 7), with(20, long), vec![173, 26], with(184, target), vec![173]].concat();
    let code_attributes = vec![
        class.attribute("LineNumberTable", &words(&[2, 8, 12, 0, 10])),
        class.attribute("LineNumberTable", &words(&[1, 4, 11])),
        class.attribute("LocalVariableTable", &words(&[1, 0, 13, name, descriptor, 0])),
        class.attribute("StackMapTable", &[0, 1, 8]),
    ];
    class.method(Method { code_attributes, ..Method::new("(I)J", &code) });
    class
}

#[test]
fn reads_members_and_attributes() -> Result<(), Error> {
    let bytes = sample().finish();
    let class = ClassFile::parse(&bytes)?;
    check_format(&class)?;
    let (pool, attributes) = (&class.pool, class.attributes());
    assert_eq!((class.name()?, class.super_name()?), (&b"p/T"[..], Some(&b"java/lang/Object"[..])));
    let fields: Vec<_> = class.fields().collect();
    assert_eq!(pool.get(fields[0].attributes().constant_value(pool)?.unwrap())?, Constant::Long(1 << 40));
    assert_eq!(pool.get(2), Err(Error::PoolIndex(2)));
    let annotations: Vec<_> =
        fields[1].attributes().annotations(pool).map(|it| (it.descriptor, it.string_value)).collect();
    assert_eq!(annotations, [(&b"LOuter;"[..], None), (b"LContended;", Some(&b"hot"[..]))]);
    assert_eq!(attributes.source_file(pool)?.unwrap(), b"T.java");
    assert_eq!(attributes.record(pool)?.unwrap()[0].name, b"x");
    assert_eq!(attributes.inner_classes(pool)?.unwrap().get(0).unwrap().access_flags, AccessFlags::STATIC);
    assert_eq!(attributes.nest_host(pool)?, None);
    let bootstrap = attributes.bootstrap_methods(pool)?;
    assert_eq!([bootstrap.get(0)?.arguments.len(), bootstrap.get(1)?.arguments.len()], [2, 0]);
    let handle = pool.method_handle(bootstrap.get(1)?.method_handle)?;
    assert_eq!((handle.kind, pool.member_ref(handle.member)?.name), (ReferenceKind::InvokeStatic, &b"m"[..]));
    let code = class.methods().next().unwrap().code(pool)?.unwrap();
    assert_eq!([0, 3, 4, 7, 12].map(|bci| code.line_number(pool, bci).unwrap()), [10, 10, 11, 11, 12]);
    assert_eq!(code.local_variables(pool).next().unwrap().length, 13);
    Ok(())
}

#[test]
fn refuses_every_truncation_and_unknown_versions() {
    let bytes = sample().finish();
    for length in 0..bytes.len() {
        assert_eq!(ClassFile::parse(&bytes[..length]).unwrap_err().java_class(), "java/lang/ClassFormatError");
    }
    for (major, supported) in [(44, false), (45, true), (69, true), (70, false)] {
        let expected = (!supported).then_some(Error::UnsupportedVersion(Version { major, minor: 0 }));
        assert_eq!(ClassFile::parse(&Class::new(major).finish()).err(), expected);
    }
}

#[test]
fn format_checks_name_the_fault() {
    type Damage = fn(&mut Class);
    let cases: [(&str, Damage); 10] = [
        ("Illegal class modifiers", |class| class.flags = 0x0410),
        ("ACC_MODULE", |class| class.flags = 0x8000),
        ("Illegal class name", |class| _ = class.class("a//b")),
        ("Illegal UTF8", |class| _ = class.utf8("\0")),
        ("Illegal field modifiers", |class| class.field(0x0003, "f", "I", &[])),
        ("Illegal field signature", |class| class.field(0, "f", "La.b;", &[])),
        ("Duplicate field", |class| class.field(0, "big", "J", &[])),
        ("Multiple attributes", |class| class.annotate("NestMembers", &[0, 0])),
        ("Illegal method name", |class| _ = class.member("A", "<m>", "()V")),
        ("can't fit", |class| class.method(Method { max_locals: 1, ..Method::new("(J)V", &[177]) })),
    ];
    for (expected, damage) in cases {
        let mut class = sample();
        damage(&mut class);
        let message = check_format(&ClassFile::parse(&class.finish()).unwrap()).unwrap_err().to_string();
        assert!(message.contains(expected), "{message} instead of {expected}");
    }
}

#[test]
fn parses_descriptors() {
    let method = MethodDescriptor::parse(b"(J[[DLa)b;Z)[La;").unwrap();
    let parameters: Vec<_> = method.parameters().map(|it| it.descriptor).collect();
    assert_eq!(parameters, [&b"J"[..], b"[[D", b"La)b;", b"Z"]);
    assert_eq!((method.parameter_count, method.parameter_slots), (4, 5));
    assert_eq!(method.result.component().unwrap().class_name().unwrap(), b"a");
    for illegal in ["", "(", "()", "(V)V", "(L;)V", "(La)V", "()[V", "()II", "([)V", "I"] {
        assert!(MethodDescriptor::parse(illegal.as_bytes()).is_err(), "{illegal}");
    }
    assert_eq!([255, 256].map(|count| FieldType::parse(("[".repeat(count) + "I").as_bytes()).is_ok()), [true, false]);
}

#[test]
fn encodes_zero_and_surrogates_apart() {
    let bytes: Vec<_> = modified_utf8::encode("\0a\u{10400}".encode_utf16()).collect();
    assert_eq!(bytes, [0xC0, 0x80, b'a', 0xED, 0xA0, 0x81, 0xED, 0xB0, 0x80]);
    assert_eq!([false, true].map(|overlong| modified_utf8::is_valid(&[0xC1, 0x81], overlong)), [false, true]);
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn modified_utf8_round_trips(units in prop::collection::vec(prop_oneof![0..0x900u16, any::<u16>()], 0..20)) {
        let bytes: Vec<_> = modified_utf8::encode(units.iter().copied()).collect();
        prop_assert!(modified_utf8::is_valid(&bytes, false));
        prop_assert_eq!(modified_utf8::decode(&bytes).collect::<Vec<_>>(), units);
    }
}
