//! Loops: over arrays, in the forms that are unrolled and vectorised, and irregular ones. Each ends within a known number
//! of turns.

use super::types::{INT, Primitive, Type};
use super::{Access, Generator, Theme};

/// A loop's counter, which is a valid index even with up to `margin` added or taken away.
#[derive(Clone)]
pub struct Counter {
    name: String,
    margin: usize,
}

/// Each turns at most `FEW_TURNS` times. `` `0 `` is an `int` for the body, and `LABEL` is where the label goes.
#[rustfmt::skip]
const IRREGULAR: &[&str] = &[
    "LABEL for (int `0 = 0; `0 < 4; `0++) {",
    "LABEL for (int `0 = 9; `0 >= -3; `0 -= 3) {",
    "int `1 = $I % 20;\nLABEL for (int `0 = $I & 3; `0 < `1; `0++) {",
    "int `1 = $I % 10;\nLABEL for (int `0 = -9; `0 <= `1; `0 += 2) {",
    "int `1 = $I & 15;\nLABEL for (int `0 = 0; `0 != `1; `0++) {",
    "int `1 = ($I & 3) + 1;\nLABEL for (int `0 = 0; `0 < 17; `0 += `1) {",
    "int `1 = $I;\nLABEL for (int `0 = `1; `0 < `1 + 11; `0++) {",
    "LABEL for (int `0 = 0; `0 < ($I & 15); `0++) {",
    "LABEL for (int `0 = Integer.MAX_VALUE - ($I & 31); `0 > 0; `0 += 3) {",
    "LABEL for (int `0 = Integer.MIN_VALUE + ($I & 15); `0 < 0; `0--) {",
    "int `1 = Integer.MAX_VALUE - ($I & 3);\nLABEL for (int `0 = Integer.MAX_VALUE - 13; `0 < `1; `0++) {",
    "int `1 = Integer.MIN_VALUE + ($I & 3);\nLABEL for (int `0 = Integer.MIN_VALUE + 13; `0 > `1; `0--) {",
    "int `1 = Integer.MAX_VALUE - ($? ? 0 : 2), `2 = 0;\nLABEL for (int `0 = Integer.MAX_VALUE - 9; `0 <= `1; `0++) {\nif (++`2 > 18) break;",
    "int `1 = Integer.MAX_VALUE - ($? ? $I & 3 : 9), `2 = 0;\nLABEL for (int `0 = `1 - 21; `0 < `1; `0 += 4) {\nif (++`2 > 18) break;",
    "int `1 = Integer.MIN_VALUE + ($? ? $I & 3 : 9), `2 = 0;\nLABEL for (int `0 = `1 + 20; `0 >= `1; `0 -= 3) {\nif (++`2 > 18) break;",
    "int `1 = $I;\nLABEL for (int `0 = $I, `2 = 0; `0 < `1 && `2 < 18; `0 += 0x10000001, `2++) {",
    "LABEL for (int `0 = -2000000000; `0 < 1800000000; `0 += 300000000) {",
    "long `1 = $J;\nLABEL for (long `2 = `1; `2 < `1 + 13; `2++) {\nint `0 = (int) (`2 >> 1);",
    "LABEL for (long `2 = Long.MAX_VALUE - ($I & 31); `2 > 0; `2 += 2) {\nint `0 = (int) `2;",
    "LABEL for (long `2 = 0x7ffffff8L; `2 < 0x80000005L; `2++) {\nint `0 = (int) `2;",
    "LABEL for (byte `2 = (byte) (120 - ($I & 7)); `2 > 0; `2++) {\nint `0 = `2;",
    "LABEL for (char `2 = (char) ($I & 15); `2 < 100; `2--) {\nint `0 = `2;",
    "LABEL for (int `0 = $I & 0xffff; `0 != 0; `0 >>>= 1) {",
    "LABEL for (int `0 = 1; `0 < 50000; `0 *= 3) {",
    "LABEL for (int `0 = 0, `1 = $I & 31; `0 < `1; `0++, `1--) {",
    "LABEL for (int `0 = 0; `0 < 16; `0 += $Z ? 1 : 3) {",
    "LABEL for (int `0 = 0, `1 = $I, `2 = $I; `0 < 11; `0++) {\nint `3 = `1;\n`1 = `2;\n`2 += `3;\n#I ^= `3;",
    "int `0 = $I & 15;\nLABEL while (`0-- > 0) {",
    "int `0 = 0;\nLABEL while (++`0 < 16 && $Z) {",
    "int `0 = 0;\nLABEL while (true) {\n#I += $I;\nif (`0++ >= ($I & 15)) break;",
    "int `0 = 0;\nLABEL for (Node `1 = $N; `1 != null && `0 < 6; `1 = `1.next, `0++) {\n#I += `1.intField;",
    "String `1 = $T;\nLABEL for (int `2 = 0; `2 < `1.length(); `2 += 3) {\nint `0 = `1.charAt(`2);",
];
const FEW_TURNS: usize = 20;

impl Generator {
    /// Writes a loop, unless none fits the budget.
    pub(super) fn any_loop(&mut self) -> bool {
        let kind = self.random.u32(..if self.theme == Theme::ArrayLoops { 5 } else { 10 });
        let has_room_for_array = self.can_afford(self.length * 16);
        if !has_room_for_array && !self.can_afford(FEW_TURNS * 12) {
            return false;
        }
        let variables = self.variables.len();
        // The handler lets the rest of the method see what the loop did before it threw.
        let is_guarded = self.one_in(3);
        self.write(if is_guarded { "try {" } else { "{" });
        match kind {
            0..4 if has_room_for_array => self.simple_array_loop(),
            4..7 if has_room_for_array => {
                let array = self.any_array();
                let (label, counter) = self.array_loop_head(&array);
                self.counters.push(counter);
                self.body(label, self.length);
                self.counters.pop();
                self.write("}");
            }
            _ => self.irregular_loop(),
        }
        self.variables.truncate(variables);
        self.write_template(if is_guarded { "} catch (RuntimeException `1) {\ncaught(`1);\n}" } else { "}" });
        true
    }

    fn body(&mut self, label: String, turns: usize) {
        let count = self.random.usize(1..4);
        self.labels.push(label);
        self.turns *= turns;
        self.block(count);
        self.turns /= turns;
        self.labels.pop();
    }

    fn irregular_loop(&mut self) {
        let (label, choices) = (self.name("loop"), self.choices(INT));
        let (head, foot) = match self.pick_template(IRREGULAR).filter(|_| !self.one_in(12)) {
            Some(head) => (head, "}"),
            None => ("int `0 = $I & 15;\nLABEL do {", "} while (--`0 > 0);"),
        };
        for line in head.lines() {
            let line = self.fill_with(line, &choices, 1).replace("LABEL", &format!("{label}:"));
            self.write(line);
        }
        let (counter, foot) = (self.fill_with("`0", &choices, 0), self.fill_with(foot, &choices, 0));
        self.introduce(counter.clone(), INT, Access::Counter);
        if self.random.bool() {
            let place = self.place(INT, 0);
            self.write(format!("{place} += {counter};"));
        }
        self.body(label, FEW_TURNS * 2 / 3);
        self.write(foot);
    }

    fn array_of(&mut self, element: Primitive) -> String {
        let value = self.expression(Type::Array(element), 1);
        self.local(Type::Array(element), &value, Access::Final)
    }

    fn any_array(&mut self) -> String {
        let element = self.elements[self.random.usize(..self.elements.len())];
        self.array_of(element)
    }

    /// A bound that is `edge` or lies inside it, but in trouble may lie outside. `inward` is the operator that leads inside.
    fn bound(&mut self, edge: String, inward: char) -> String {
        let template = match self.random.u32(..8) {
            0 | 1 => "($I & 7)",
            2 => "($! ? -1 - ($I & 3) : 0)",
            3 => "($? ? ($I & 0xffff) % $n : 0)",
            _ => return edge,
        };
        let distance = self.fill(template, INT, 1);
        self.local(INT, &format!("{edge} {inward} {distance}"), Access::Final)
    }

    fn array_loop_head(&mut self, array: &str) -> (String, Counter) {
        let margin = self.pick(&[0, 0, 0, 1, 1, 2, 4]).min(self.length / 4);
        let length = if self.one_in(4) { self.length.to_string() } else { format!("{array}.length") };
        let low = self.bound(margin.to_string(), '+');
        let high = self.bound(if margin == 0 { length } else { format!("{length} - {margin}") }, '-');
        let (label, name, stride) =
            (self.name("loop"), self.declare(INT, Access::Counter), self.pick(&[1, 1, 1, 1, 1, 1, 2, 3, 4, 7]));
        let head = match self.random.u32(..12) {
            0..7 => format!("{label}: for (int {name} = {low}; {name} < {high}; {name} += {stride}) {{"),
            7 => format!("{label}: for (int {name} = {low}; {name} <= {high} - 1; {name} += {stride}) {{"),
            8 => format!("{label}: for (int {name} = {high} - 1; {name} >= {low}; {name} -= {stride}) {{"),
            9 => format!("{label}: for (int {name} = {high} - 1; {low} - 1 < {name}; {name} -= {stride}) {{"),
            10 => format!("{label}: for (int {name} = {high}; --{name} >= {low}; ) {{"),
            _ => format!(
                "{label}: for (long {name}x = {low}; {name}x < {high}; {name}x += {stride}) {{\nint {name} = (int) {name}x;"
            ),
        };
        self.write(head);
        (label, Counter { name, margin })
    }

    pub(super) fn index_by(&mut self, Counter { name, margin }: &Counter) -> String {
        let (offset, last) = (self.random.usize(..=*margin), self.length - 1);
        match self.random.u32(..24) {
            0..6 if offset > 0 => format!("{name} + {offset}"),
            6..12 if offset > 0 => format!("{name} - {offset}"),
            12 => format!("{last} - {name}"),
            13 if self.random.bool() => format!("{name} / 2"),
            14 => format!("{name} + (mood >> {} & 1)", self.random.u32(..16)),
            _ => name.clone(),
        }
    }

    /// Element-wise arithmetic and reductions, over arrays that may be the same one.
    fn simple_array_loop(&mut self) {
        let element = self.elements[self.random.usize(..self.elements.len())];
        let kind = Type::Primitive(element);
        let mut arrays: Vec<_> = (0..self.random.usize(1..4)).map(|_| self.array_of(element)).collect();
        let stored = arrays.len();
        arrays.extend(self.one_in(5).then(|| self.any_array()).map(|other| format!("({}) {other}", kind.name())));
        let wide = if element.is_real() { element } else { self.pick(&[element, Primitive::Int, Primitive::Long]) };
        let (value, start) = (self.expression(kind, 1), self.expression(Type::Primitive(wide), 0));
        let invariant = self.local(kind, &value, Access::Final);
        let total = self.local(Type::Primitive(wide), &start, Access::Local);
        let (_, counter) = self.array_loop_head(&arrays[0].clone());
        let lanes = Lanes { element, arrays, invariant, counter };
        for _ in 0..self.pick(&[1, 1, 1, 2, 2, 3]) {
            let depth = self.random.u32(..3);
            let (value, name, wide) = (self.lane(&lanes, depth), kind.name(), Type::Primitive(wide).name());
            let target = format!("{}[{}]", lanes.arrays[self.random.usize(..stored)], self.index_by(&lanes.counter));
            let line = match self.random.u32(..16) {
                0..7 => format!("{target} = ({name}) {value};"),
                7 | 8 => format!("{target} {}= {value};", self.operator(element)),
                9 | 10 => format!("{total} += {value};"),
                11 => format!("{total} {}= {value};", self.operator(element)),
                12 => format!("{total} = ({wide}) Math.{}({total}, {value});", self.pick(&["min", "max"])),
                13 => format!("{total} = ({wide}) ({total} * 31 + {value});"),
                14 => format!(
                    "if ({value} > {target}) {}",
                    self.pick(&[&format!("{total}++;"), &format!("{target} = {};", lanes.invariant), "break;"])
                ),
                _ => format!("{target} = ({name}) ({total} += {value});"),
            };
            self.spend(self.length * (4 << depth));
            self.write(line);
            self.allow_removal(self.source.lines.len() - 1, None);
        }
        self.write("}");
        self.note(Type::Primitive(wide), &total);
    }

    fn operator(&mut self, element: Primitive) -> &'static str {
        self.pick(&["+", "-", "*", "+", "&", "|", "^"][..if element.is_real() { 3 } else { 7 }])
    }

    fn lane(&mut self, lanes: &Lanes, depth: u32) -> String {
        if depth == 0 {
            return match self.random.u32(..12) {
                0 | 1 => lanes.invariant.clone(),
                2 => self.constant(lanes.element),
                3 => lanes.counter.name.clone(),
                4 if self.one_in(3) => format!("{}[{}]", lanes.arrays[0], self.random.usize(..self.length)),
                _ => format!(
                    "{}[{}]",
                    lanes.arrays[self.random.usize(..lanes.arrays.len())],
                    self.index_by(&lanes.counter)
                ),
            };
        }
        let (left, right) = (self.lane(lanes, depth - 1), self.lane(lanes, depth - 1));
        match (self.random.u32(..19), lanes.element.is_real()) {
            (0, _) => format!("Math.{}({left}, {right})", self.pick(&["min", "max"])),
            (1, _) => format!("Math.abs({left})"),
            (2, _) => format!("(- {left})"),
            (3, _) => {
                format!("({left} {} {right} ? {left} : {})", self.pick(&["<", ">=", "==", "!="]), self.lane(lanes, 0))
            }
            (4, true) => format!("({left} / {right})"),
            (5, true) => format!("(({}) Math.sqrt({left}))", Type::Primitive(lanes.element).name()),
            (6, true) => {
                let name = Type::Primitive(lanes.element).name();
                format!("(({name}) Math.{}({left}))", self.pick(&["floor", "ceil", "rint"]))
            }
            (7, true) => {
                let name = Type::Primitive(lanes.element).name();
                format!("Math.fma(({name}) {left}, ({name}) {right}, {})", lanes.invariant)
            }
            (8, _) => format!("(({}) {left})", Type::Primitive(self.pick(lanes.conversions())).name()),
            (9, false) => {
                let owner = if lanes.element == Primitive::Long { "Long" } else { "Integer" };
                format!(
                    "{owner}.rotate{}({left}, (int) {})",
                    self.pick(&["Left", "Right"]),
                    self.pick(&["5", "40", &lanes.invariant])
                )
            }
            (10, false) => {
                format!("Math.min(Math.max({left}, {}), {})", self.pick(&[-128, 0, 3]), self.pick(&[127, 255, 32767]))
            }
            (4..7, false) => {
                let counts = ["1", "3", "7", "8", "15", "17", "31", "33", &lanes.invariant, &right];
                format!("({left} {} {})", self.pick(&["<<", ">>", ">>>"]), self.pick(&counts))
            }
            (7, false) => format!("({left} {})", self.pick(&["& 0xff", "& 0xffff", "/ 3", "/ 4", "% 8", "^ -1"])),
            _ => format!("({left} {} {right})", self.operator(lanes.element)),
        }
    }
}

/// What the body of a simple array loop is made of.
struct Lanes {
    element: Primitive,
    arrays: Vec<String>,
    invariant: String,
    counter: Counter,
}

impl Lanes {
    /// The types that a value may take on the way, which all widen back to that of the arithmetic.
    fn conversions(&self) -> &'static [Primitive] {
        use Primitive::*;
        match self.element {
            Float | Double => &[Int, Float, Short],
            _ => &[Byte, Char, Short, Int],
        }
    }
}
