//! Value types: what a file declares and believes, and the format and verification rules for both.

use ibrik_classfile::bytecode::Instruction;
use ibrik_classfile::{ClassFile, Error, check_format, values};

use crate::assembler::{Class, Method, STATIC, class_with, counted, first_body, with, words};
use crate::verification::verdict;

const FINAL: u16 = 0x0010;
const SYNCHRONIZED: u16 = 0x0020;
const VALUE: u16 = 0x0100;
const FLATTENABLE: u16 = 0x0100;
const DEFAULTVALUE: u8 = 203;
const WITHFIELD: u8 = 204;

const MALFORMED: Result<(), &str> = Err("java/lang/ClassFormatError");
const REFUSED: Result<(), &str> = Err("java/lang/VerifyError");

fn annotation(class: &mut Class, descriptor: &str) -> Vec<u8> {
    let contents = words(&[1, class.utf8(descriptor), 0]);
    class.attribute("RuntimeVisibleAnnotations", &contents)
}

fn flagged(major: u16) -> Class {
    let mut class = Class::new(major);
    class.flags |= FINAL | VALUE;
    class
}

fn annotated(major: u16) -> Class {
    let mut class = Class::new(major);
    class.flags |= FINAL;
    class.attributes = vec![annotation(&mut class, "Librik/value/ValueType;")];
    class
}

fn listing(mut class: Class, names: &[&str]) -> Class {
    let indices: Vec<_> = names.iter().map(|name| words(&[class.class(name)])).collect();
    class.annotate("ValueTypes", &counted(&indices));
    class
}

fn inspect<T>(class: Class, question: impl FnOnce(&ClassFile) -> T) -> T {
    question(&ClassFile::parse(&class.finish()).unwrap())
}

/// The objection to a class, which must also be the verdict of the format checks.
fn objection(class: Class) -> Option<&'static str> {
    inspect(class, |file| {
        let objection = values::objection(file);
        assert_eq!(check_format(file).err(), objection.map(Error::Format));
        objection
    })
}

#[test]
fn flags_count_from_version_55_and_annotations_in_any() {
    let classes = [flagged(55), flagged(69), annotated(52), flagged(54), Class::new(55)];
    assert_eq!(classes.map(|class| inspect(class, values::is_value_class)), [true, true, true, false, false]);

    for major in [54, 55] {
        let mut class = Class::new(major);
        let [marked, other] = ["Librik/value/Flattenable;", "LOther;"].map(|name| annotation(&mut class, name));
        class.field(FLATTENABLE, "flagged", "LV;", &[]);
        class.field(0, "annotated", "LV;", &[marked]);
        class.field(0, "plain", "LV;", &[other]);
        let answers: Vec<_> = inspect(class, |file| file.fields().map(|it| values::is_flattenable(file, it)).collect());
        assert_eq!(answers, [major == 55, true, false]);
    }
}

#[test]
fn only_the_attribute_states_beliefs() {
    let classes = [listing(Class::new(55), &[]), listing(Class::new(54), &["V"]), flagged(55), annotated(69)];
    assert_eq!(classes.map(|it| inspect(it, |file| values::beliefs(file).is_some())), [true, false, false, false]);

    inspect(listing(Class::new(55), &["q/Z", "V", "I", "a/B"]), |file| {
        let beliefs = values::beliefs(file).unwrap();
        for name in ["V", "I", "q/Z", "a/B", "[LV;", "[[Lq/Z;"] {
            assert!(beliefs.lists(name.as_bytes()), "{name}");
        }
        for name in ["W", "Z", "[I", "LV;", "[LW;", "[", ""] {
            assert!(!beliefs.lists(name.as_bytes()), "{name}");
        }
    });
}

#[test]
fn the_attribute_is_one_table_of_classes() {
    for (major, expected) in [(54, Ok(())), (55, MALFORMED)] {
        let holding = |contents: fn(&mut Class) -> Vec<u8>| {
            let mut class = Class::new(major);
            let contents = contents(&mut class);
            class.annotate("ValueTypes", &contents);
            class
        };
        let classes = [
            holding(|_| vec![]),
            holding(|_| words(&[0, 0])),
            holding(|_| words(&[1, 999])),
            holding(|class| words(&[2, class.class("V")])),
            holding(|class| words(&[1, class.utf8("V")])),
            listing(Class::new(major), &["[LV;"]),
            listing(listing(Class::new(major), &["V"]), &["W"]),
        ];
        assert_eq!(classes.map(|class| verdict(&class.finish())), [expected; 7]);
    }
}

#[test]
fn a_value_class_is_final_immutable_and_without_a_lock() {
    type Change = fn(&mut Class);
    let cases: [(Change, &str); 8] = [
        (|class| class.flags &= !FINAL, "must be final"),
        (|class| class.flags ^= FINAL | 0x0400, "abstract"),
        (|class| class.flags |= 0x4000, "enum"),
        (|class| class.flags = class.flags & VALUE | 0x0600, "interface"),
        (|class| class.interfaces.push("java/lang/Cloneable"), "Cloneable"),
        (|class| class.superclass = "java/lang/Number", "extend"),
        (|class| class.field(0, "x", "I", &[]), "field"),
        (|class| class.method(Method { flags: SYNCHRONIZED, ..Method::new("()V", &[177]) }), "synchronized"),
    ];
    for bare in [flagged(55), annotated(69)] {
        let mut legal = bare.clone();
        legal.interfaces.push("java/lang/Runnable");
        legal.field(FINAL, "constant", "I", &[]);
        legal.field(STATIC, "variable", "I", &[]);
        legal.method(Method { flags: STATIC | SYNCHRONIZED, ..Method::new("(I)V", &[177]) });
        assert_eq!(objection(legal), None);
        for (change, word) in cases {
            let (mut class, mut too_old) = (bare.clone(), flagged(54));
            change(&mut class);
            change(&mut too_old);
            assert!(objection(class).is_some_and(|reason| reason.contains(word)), "{word}");
            assert_eq!(objection(too_old), None);
        }
    }
}

#[test]
fn only_the_annotated_form_may_be_a_record() {
    let is_refused = |mut class: Class| {
        class.superclass = "java/lang/Record";
        objection(class).is_some()
    };
    assert_eq!([flagged(69), annotated(69)].map(is_refused), [true, false]);
}

#[test]
fn a_flattenable_field_has_a_class_as_its_type() {
    for (descriptor, is_refused) in [("LV;", false), ("[LV;", true), ("[I", true), ("J", true)] {
        for (flags, is_annotated) in [(FLATTENABLE, false), (FLATTENABLE | STATIC, false), (0, true)] {
            let mut class = Class::new(55);
            let marked = is_annotated.then(|| annotation(&mut class, "Librik/value/Flattenable;"));
            class.field(flags, "f", descriptor, marked.as_slice());
            assert_eq!(objection(class).is_some(), is_refused, "{descriptor}");
        }
    }
}

#[test]
fn the_instructions_are_decoded() {
    let bytes = class_with(55, Method::new("()V", &[DEFAULTVALUE, 1, 2, WITHFIELD, 3, 4, 177]));
    let body = first_body(&ClassFile::parse(&bytes).unwrap()).unwrap();
    assert_eq!(body.instructions[..2], [Instruction::DefaultValue(0x102), Instruction::WithField(0x304)]);
}

/// The verdict on a static method that is `before`, an instruction with an `operand`, and `areturn`, in a class that
/// takes `V` and `W` for values.
fn using(
    major: u16,
    descriptor: &'static str,
    before: &[u8],
    opcode: u8,
    operand: Operand,
) -> Result<(), &'static str> {
    let mut class = listing(Class::new(major), &["V", "W"]);
    let instruction = with(opcode, operand(&mut class));
    class.method(Method::new(descriptor, &[before, &instruction, &[176]].concat()));
    verdict(&class.finish())
}

type Operand = fn(&mut Class) -> u16;

const LONG_FIELD: Operand = |class| class.member("V", "f", "J");

#[test]
fn the_instructions_need_version_55() {
    for (major, expected) in [(48, MALFORMED), (50, MALFORMED), (54, MALFORMED), (55, Ok(())), (69, Ok(()))] {
        assert_eq!(using(major, "()LV;", &[], DEFAULTVALUE, |class| class.class("V")), expected);
        assert_eq!(using(major, "(LV;)LV;", &[42, 10], WITHFIELD, LONG_FIELD), expected);
    }
}

#[test]
fn defaultvalue_makes_only_a_listed_class() {
    let operands: [Operand; 6] =
        [|_| 0, |_| 999, |it| it.utf8("V"), LONG_FIELD, |it| it.class("Unlisted"), |it| it.class("[LV;")];
    assert_eq!(operands.map(|it| using(55, "()Ljava/lang/Object;", &[], DEFAULTVALUE, it)), [REFUSED; 6]);
    assert_eq!(using(55, "()[LV;", &[], DEFAULTVALUE, |class| class.class("V")), REFUSED);
}

#[test]
fn withfield_names_a_field_of_a_listed_class() {
    let operands: [Operand; 4] = [|_| 0, |_| 999, |it| it.class("V"), |it| it.member("V", "f", "()J")];
    assert_eq!(operands.map(|it| using(55, "(LV;)LV;", &[42, 10], WITHFIELD, it)), [REFUSED; 4]);
    assert_eq!(using(55, "(LU;)LU;", &[42, 10], WITHFIELD, |class| class.member("U", "f", "J")), REFUSED);
    assert_eq!(using(55, "([LV;)[LV;", &[42, 10], WITHFIELD, |class| class.member("[LV;", "f", "J")), REFUSED);
}

#[test]
fn withfield_takes_exactly_its_class_and_an_assignable_content() {
    for descriptor in ["(LW;)LV;", "(Ljava/lang/Object;)LV;", "([LV;)LV;"] {
        assert_eq!(using(55, descriptor, &[42, 10], WITHFIELD, LONG_FIELD), REFUSED, "{descriptor}");
    }
    // A null receiver, an int for a long, no content, and no receiver.
    for before in [&[1, 10][..], &[42, 4], &[42], &[10]] {
        assert_eq!(using(55, "(LV;)LV;", before, WITHFIELD, LONG_FIELD), REFUSED, "{before:?}");
    }
    let number: Operand = |class| class.member("V", "f", "Ljava/lang/Number;");
    assert_eq!(using(55, "(LV;Ljava/lang/Long;)LV;", &[42, 43], WITHFIELD, number), Ok(()));
    assert_eq!(using(55, "(LV;Ljava/lang/String;)LV;", &[42, 43], WITHFIELD, number), REFUSED);
}

#[test]
fn a_listed_class_is_not_allocated_locked_or_changed() {
    for (names, expected) in [(&["p/T"][..], REFUSED), (&["V"], Ok(())), (&[], Ok(()))] {
        let check = |make: &dyn Fn(&mut Class) -> Method| {
            let mut class = listing(Class::new(55), names);
            let method = make(&mut class);
            class.method(method);
            verdict(&class.finish())
        };
        let store = |class: &mut Class| [&[42, 3][..], &with(181, class.member("p/T", "f", "I")), &[177]].concat();
        assert_eq!(check(&|class| Method::new("()V", &[with(187, class.class("p/T")), vec![177]].concat())), expected);
        assert_eq!(check(&|_| Method::new("(Lp/T;)V", &[42, 194, 177])), expected);
        assert_eq!(check(&|class| Method::new("(Lp/T;)V", &store(class))), expected);

        assert_eq!(check(&|_| Method::new("([Lp/T;)V", &[42, 194, 177])), Ok(()));
        let constructor = |class: &mut Class| {
            let code = [vec![42], with(183, class.member("java/lang/Object", "<init>", "()V")), store(class)].concat();
            Method { flags: 0, name: "<init>", ..Method::new("()V", &code) }
        };
        assert_eq!(check(&constructor), Ok(()));
    }
}
