//! The verifier. HotSpot 25 accepts and refuses the same cases.

use ibrik_classfile::*;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::assembler::{Class, Method, class_with, with, words};

const OBJECT: &str = "java/lang/Object";

/// A few classes of the JDK, each known by its name, and a record of which were loaded.
#[derive(Default)]
struct Library {
    loaded: Vec<&'static str>,
}

const SUPERCLASSES: [(&str, &str); 7] = [
    ("p/T", OBJECT),
    ("java/lang/Runnable", OBJECT),
    ("java/lang/String", OBJECT),
    ("java/lang/Throwable", OBJECT),
    ("java/lang/Number", OBJECT),
    ("java/lang/Long", "java/lang/Number"),
    ("java/lang/Float", "java/lang/Number"),
];

impl Hierarchy for Library {
    type Class = &'static str;
    type Error = ();

    fn current(&self) -> &'static str {
        "p/T"
    }

    fn load(&mut self, name: &[u8]) -> Result<&'static str, ()> {
        let (class, _) = SUPERCLASSES.into_iter().find(|(class, _)| class.as_bytes() == name).ok_or(())?;
        self.loaded.push(class);
        Ok(class)
    }

    fn name(&self, class: &'static str) -> &[u8] {
        class.as_bytes()
    }

    fn superclass(&self, class: &'static str) -> Option<&'static str> {
        SUPERCLASSES.into_iter().find(|&(each, _)| each == class).map(|(_, superclass)| superclass)
    }

    fn is_interface(&self, class: &'static str) -> bool {
        class == "java/lang/Runnable"
    }

    fn is_protected_elsewhere(&self, _: &'static str, member: &MemberRef) -> bool {
        matches!(member.name, b"clone" | b"finalize")
    }
}

/// The Java error that defining and linking a class raises. Whatever passes must also pass the analysis of frames.
pub fn verdict(bytes: &[u8]) -> Result<(), &'static str> {
    let class = ClassFile::parse(bytes).and_then(|it| check_format(&it).map(|()| it)).map_err(|it| it.java_class())?;
    verify(&class, &mut Library::default()).map_err(|error| match error {
        VerifyError::Rejected { error, .. } => error.java_class(),
        VerifyError::Loading(()) => "java/lang/NoClassDefFoundError",
    })?;
    for method in class.methods() {
        analyse(&class, method).unwrap();
    }
    Ok(())
}

fn analyse(class: &ClassFile, method: Member) -> Result<(), Error> {
    let Some(code) = method.code(&class.pool)? else { return Ok(()) };
    let is_static = method.access_flags().contains(AccessFlags::STATIC);
    frames::analyze(&bytecode::decode(&code)?, &class.pool, method.descriptor(&class.pool)?, is_static).map(drop)
}

const REFUSED: Result<(), &str> = Err("java/lang/VerifyError");

/// Checks a method without branches under both verifiers.
#[track_caller]
fn expect(expected: Result<(), &str>, make: impl Fn(&mut Class) -> Method) {
    for major in [48, 69] {
        let mut class = Class::new(major);
        let method = make(&mut class);
        class.method(method);
        assert_eq!(verdict(&class.finish()), expected, "version {major}");
    }
}

#[test]
fn assignability() {
    let cases = [
        ("(Ljava/lang/Long;)Ljava/lang/Number;", Ok(())),
        ("(Ljava/lang/Number;)Ljava/lang/Long;", REFUSED),
        ("(LAbsent;)Ljava/lang/Runnable;", Ok(())),
        ("(LAbsent;)Ljava/lang/Number;", Err("java/lang/NoClassDefFoundError")),
        ("([[Ljava/lang/Long;)[[Ljava/lang/Number;", Ok(())),
        ("([[I)[Ljava/lang/Object;", Ok(())),
        ("([I)[Ljava/lang/Object;", REFUSED),
        ("([Z)[B", REFUSED),
        ("(I)Ljava/lang/Object;", REFUSED),
    ];
    for (descriptor, expected) in cases {
        expect(expected, |_| Method::new(descriptor, &[42, 176]));
    }
    let array_as_interface = |major| verdict(&class_with(major, Method::new("([I)Ljava/lang/Runnable;", &[42, 176])));
    assert_eq!([48, 69].map(array_as_interface), [Ok(()), REFUSED]);
}

#[test]
fn loads_only_what_it_must() {
    let loaded = |descriptor| {
        let mut library = Library::default();
        verify(&ClassFile::parse(&class_with(69, Method::new(descriptor, &[42, 176]))).unwrap(), &mut library).unwrap();
        library.loaded
    };
    assert_eq!([loaded("(LA;)LA;"), loaded("(LA;)Ljava/lang/Object;")], [[""; 0]; 2]);
    assert_eq!(loaded("(LA;)Ljava/lang/Runnable;"), ["java/lang/Runnable"]);
}

#[test]
fn version_50_forgives_a_frame_that_does_not_fit_but_not_a_malformed_one() {
    // Two locals: the object of a `new` that is not there, and one of the type `tag`.
    let with_tag = |tag| {
        let mut class = Class::new(50);
        let code_attributes = vec![class.attribute("StackMapTable", &[0, 1, 253, 0, 0, 8, 0, 9, tag])];
        class.method(Method { code_attributes, ..Method::new("()V", &[177]) });
        verdict(&class.finish())
    };
    assert_eq!([1, 9].map(with_tag), [Ok(()), Err("java/lang/ClassFormatError")]);
}

#[test]
fn wide_values_stay_whole() {
    expect(Ok(()), |_| Method::new("(J)J", &[30, 3, 91, 87, 173]));
    expect(REFUSED, |_| Method::new("(J)V", &[30, 3, 95, 177]));
    expect(REFUSED, |_| Method::new("(J)V", &[30, 89, 177]));
    expect(REFUSED, |_| Method::new("(J)J", &[3, 60, 30, 173]));
}

#[test]
fn objects_are_initialised_once_and_before_use() {
    let creation = |holder, calls: usize| {
        move |class: &mut Class| {
            let call = [vec![89], with(183, class.member(holder, "<init>", "()V"))].concat();
            Method::new(
                "()Ljava/lang/Object;",
                &[with(187, class.class("p/T")), call.repeat(calls), vec![176]].concat(),
            )
        }
    };
    expect(Ok(()), creation("p/T", 1));
    for (holder, calls) in [("p/T", 0), ("p/T", 2), (OBJECT, 1)] {
        expect(REFUSED, creation(holder, calls));
    }
    let constructor = |code: &[u8]| Method { flags: 0, name: "<init>", ..Method::new("()V", code) };
    expect(REFUSED, |_| constructor(&[177]));
    for (field, holder, expected) in [("own", OBJECT, Ok(())), ("other", OBJECT, REFUSED), ("own", "A", REFUSED)] {
        expect(expected, |class| {
            class.field(0, "own", "I", &[]);
            let (store, call) = (class.member("p/T", field, "I"), class.member(holder, "<init>", "()V"));
            constructor(&[vec![42, 3], with(181, store), vec![42], with(183, call), vec![177]].concat())
        });
    }
}

#[test]
fn protected_methods_need_an_own_receiver() {
    for (descriptor, expected) in [("(Lp/T;)V", Ok(())), ("([I)V", Ok(())), ("(Ljava/lang/String;)V", REFUSED)] {
        expect(expected, |class| {
            let clone = class.member(OBJECT, "clone", "()Ljava/lang/Object;");
            Method::new(descriptor, &[vec![42], with(182, clone), vec![177]].concat())
        });
    }
}

#[test]
fn only_old_versions_may_do_without_stack_maps() {
    // return a == null ? b : a;
    let code = [42, 89, 199, 0, 5, 87, 43, 176];
    let merging = |major, descriptor| verdict(&class_with(major, Method::new(descriptor, &code)));
    let to_number = "(Ljava/lang/Long;Ljava/lang/Float;)Ljava/lang/Number;";
    assert_eq!([49, 50, 51].map(|major| merging(major, to_number)), [Ok(()), Ok(()), REFUSED]);
    assert_eq!(merging(49, "(Ljava/lang/Long;Ljava/lang/Float;)Ljava/lang/Long;"), REFUSED);

    let declaring = |major, table: &[u8]| {
        let mut class = Class::new(major);
        let code_attributes = vec![class.attribute("StackMapTable", table)];
        class.method(Method { code_attributes, ..Method::new("(I)V", &[167, 0, 3, 177]) });
        verdict(&class.finish())
    };
    assert_eq!(declaring(51, &[0, 1, 250, 0, 3]), Ok(()));
    assert_eq!([50, 51].map(|major| declaring(major, &[0, 1, 252, 0, 3, 1])), [Ok(()), REFUSED]);
    assert_eq!(declaring(50, &[0, 1, 200]), Err("java/lang/ClassFormatError"));
}

/// This limit is Ibrik's own.
#[test]
fn both_verifiers_refuse_more_handlers_than_can_be_analysed() {
    // So many `nop`s, a `return` and an `athrow`. Each handler starts at another `nop`, and ends after the last.
    let nesting = |major, count: u16| {
        let mut class = Class::new(major);
        let throwable = class.class("java/lang/Throwable");
        let table = [words(&[1]), with(247, count + 1), with(7, throwable)].concat();
        let code_attributes = vec![class.attribute("StackMapTable", &table)];
        let handlers = (0..count).map(|start| [start, count, count + 1, 0]).collect();
        let code = [vec![0; count.into()], vec![177, 191]].concat();
        class.method(Method { handlers, code_attributes, ..Method::new("()V", &code) });
        verdict(&class.finish())
    };
    assert_eq!([49, 69].map(|major| [100, 2896].map(|count| nesting(major, count))), [[Ok(()), REFUSED]; 2]);
}

#[test]
fn return_addresses_serve_only_ret() {
    let calling = |major, subroutine: &[u8]| {
        verdict(&class_with(major, Method::new("()V", &[&[168, 0, 4, 177], subroutine].concat())))
    };
    assert_eq!([49, 50, 51].map(|major| calling(major, &[75, 169, 0])), [Ok(()), Ok(()), REFUSED]);
    for misuse in [&[75, 42, 191][..], &[191], &[75, 169, 1], &[75, 1, 75, 169, 0]] {
        assert_eq!(calling(49, misuse), REFUSED);
    }
}

/// Reads all there is to read, whether or not the class is well formed.
fn exercise(bytes: &[u8]) {
    _ = verdict(bytes);
    let Ok(class) = ClassFile::parse(bytes) else { return };
    _ = verify(&class, &mut Library::default());
    (0..=class.pool.count()).for_each(|index| _ = class.pool.get(index));
    for member in class.fields().chain(class.methods()) {
        member.attributes().annotations(&class.pool).for_each(drop);
        _ = member.code(&class.pool).map(|code| code?.line_number(&class.pool, 5));
        _ = analyse(&class, member);
    }
}

proptest! {
    #![proptest_config(crate::seeded(1500))]

    #[test]
    fn damaged_classes_never_panic(
        mut bytes in prop_oneof![
            Just(crate::parsing::sample().finish()),
            crate::decoding::classes_with_subroutines().prop_map(|(bytes, _)| bytes),
        ],
        changes in prop::collection::vec((any::<Index>(), prop_oneof![0..32u8, any::<u8>()]), 8),
    ) {
        let original = bytes.clone();
        for group in changes.chunks(2) {
            bytes.clone_from(&original);
            for (position, value) in group {
                *position.get_mut(&mut bytes) = *value;
                exercise(&bytes);
            }
        }
    }
}
