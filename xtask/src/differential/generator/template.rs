//! The small language in which expressions and statements are listed.
//!
//! | Mark | Becomes |
//! |---|---|
//! | `$X`, `#X`, `@X` | An expression, an assignable place, and the name of the type `X` |
//! | `$!`, `$?` | A condition that holds in rare rounds, and one that holds in half the rounds of later phases |
//! | `$x`, `$k`, `$n` | An index that is nearly always valid, a constant for dividing or shifting, and the arrays' length |
//! | `` `1 `` | A fresh name, the same throughout the template |
//!
//! `X` is a primitive's descriptor, or `T`ext, `N`ode, s`H`ape, `L`ambda or `O`bject. Others are chosen once for each use
//! of a template: any type `Q`, a number `P` with its bo`X`, an `E`lement with its `A`rray, a `V`alue with its array `W`.

use super::Generator;
use super::types::{Primitive, Type};

/// What one use of a template has chosen.
pub struct Choices {
    pub subject: Type,
    number: Primitive,
    element: Primitive,
    value: usize,
    pub names: usize,
}

impl Choices {
    pub fn type_of(&self, code: char) -> Type {
        match code {
            'Z' => Type::Primitive(Primitive::Boolean),
            'B' => Type::Primitive(Primitive::Byte),
            'C' => Type::Primitive(Primitive::Char),
            'S' => Type::Primitive(Primitive::Short),
            'I' => Type::Primitive(Primitive::Int),
            'J' => Type::Primitive(Primitive::Long),
            'F' => Type::Primitive(Primitive::Float),
            'D' => Type::Primitive(Primitive::Double),
            'T' => Type::Text,
            'N' => Type::Node,
            'H' => Type::Shape,
            'L' => Type::Function,
            'O' => Type::Object,
            'Q' => self.subject,
            'P' => Type::Primitive(self.number),
            'X' => Type::Boxed(self.number),
            'E' => Type::Primitive(self.element),
            'A' => Type::Array(self.element),
            'V' => Type::Value(self.value),
            'W' => Type::Values(self.value),
            _ => unreachable!("no type has the code {code}"),
        }
    }
}

impl Generator {
    pub(super) fn choices(&mut self, subject: Type) -> Choices {
        let number = match subject {
            Type::Primitive(number) | Type::Boxed(number) if number != Primitive::Boolean => number,
            _ => self.pick(&Primitive::NUMBERS),
        };
        let element = self.elements[self.random.usize(..self.elements.len())];
        let value =
            if let Type::Value(index) = subject { index } else { self.random.usize(..self.values.len().max(1)) };
        self.names += 1;
        Choices { subject, number, element, value, names: self.names }
    }

    /// Whether the program has the types that a template names, and may call what it calls.
    pub(super) fn can_use(&self, template: &str) -> bool {
        let mut codes = template.as_bytes().windows(2).filter(|pair| b"$#@".contains(&pair[0])).map(|pair| pair[1]);
        codes.all(|code| match code {
            b'T' => self.has(Type::Text),
            b'N' => self.has(Type::Node),
            b'H' => self.has(Type::Shape) && !self.is_leaf,
            b'L' => self.has(Type::Function) && !self.is_leaf,
            b'O' => self.has(Type::Object),
            b'V' => !self.values.is_empty(),
            b'W' => !self.values.is_empty() && self.has(Type::Values(0)),
            _ => true,
        })
    }

    pub(super) fn pick_template(&mut self, templates: &[&'static str]) -> Option<&'static str> {
        (0..8).find_map(|_| Some(self.pick(templates)).filter(|template| self.can_use(template)))
    }

    pub(super) fn fill(&mut self, template: &str, subject: Type, depth: u32) -> String {
        let choices = self.choices(subject);
        self.fill_with(template, &choices, depth)
    }

    pub(super) fn fill_with(&mut self, template: &str, choices: &Choices, depth: u32) -> String {
        let (mut text, mut letters) = (String::new(), template.chars());
        self.spend(1 + template.len() / 12);
        while let Some(letter) = letters.next() {
            if !"$#@`".contains(letter) {
                text.push(letter);
                continue;
            }
            text += &match (letter, letters.next().expect("a code follows each mark")) {
                ('$', '!') => self.trouble(),
                ('$', '?') => self.change(),
                ('$', 'x') => self.index(depth),
                ('$', 'k') => self
                    .pick(&[
                        1,
                        2,
                        3,
                        4,
                        5,
                        7,
                        8,
                        10,
                        16,
                        31,
                        32,
                        33,
                        63,
                        64,
                        255,
                        641,
                        65536,
                        -1,
                        -2,
                        -7,
                        -8,
                        i32::MIN,
                        i32::MAX,
                    ])
                    .to_string(),
                ('$', 'n') => self.length.to_string(),
                ('$', code) => self.expression(choices.type_of(code), depth),
                ('#', code) => self.place(choices.type_of(code), depth),
                ('@', code) => choices.type_of(code).name(),
                (_, digit) => format!("t{}x{digit}", choices.names),
            };
        }
        text
    }

    pub(super) fn trouble(&mut self) -> String {
        format!("((mood & {}) != 0)", 1 << self.random.u32(..16))
    }

    pub(super) fn change(&mut self) -> String {
        format!("((mood & {:#x}) != 0)", 1u32 << self.random.u32(16..32))
    }
}
