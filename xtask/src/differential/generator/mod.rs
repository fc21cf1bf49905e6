//! Makes a Java program from a seed. Every program compiles, ends soon, and has one right result.
//!
//! A program extends `tests/differential/Generated.java`, which calls it for some hundreds of rounds. Each method gets the
//! round's `mood`, whose bits turn on the paths that throw and those that a warm-up never took. A program uses only a few of
//! the types, so that its statements meet on the same data.

mod expressions;
mod loops;
mod members;
mod operations;
mod statements;
mod template;
mod types;

use self::types::{INT, Primitive, Type};
use super::source::{CLASS, Part, Source};

/// What a program may cost, in operations of its source.
const BUDGET: usize = 1_500_000;
const IMPORTS: &str = "import ibrik.value.*;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Base64;
import java.util.Objects;
import java.util.function.IntBinaryOperator;";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Field,
    Local,
    Final,
    /// Only its loop changes it.
    Counter,
}

impl Access {
    fn can_assign(self) -> bool {
        matches!(self, Self::Field | Self::Local)
    }
}

#[derive(Clone)]
struct Variable {
    name: String,
    kind: Type,
    access: Access,
}

#[derive(Clone)]
struct Method {
    result: Type,
    parameters: Vec<Type>,
    is_recursive: bool,
    cost: usize,
}

/// What a program has most of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Theme {
    Mixed,
    ArrayLoops,
    Values,
}

struct Generator {
    random: fastrand::Rng,
    source: Source,
    theme: Theme,
    /// How many names have been made.
    names: usize,
    /// The types of the program's variables. The likelier come several times.
    types: Vec<Type>,
    /// Those of its arrays' elements.
    elements: Vec<Primitive>,
    /// The length of every array, until there is trouble.
    length: usize,
    deepest_expression: u32,
    /// The components of each value type.
    values: Vec<Vec<Type>>,
    /// A method calls only those before it, and itself.
    methods: Vec<Method>,

    // Where it is writing.
    variables: Vec<Variable>,
    counters: Vec<loops::Counter>,
    labels: Vec<String>,
    nesting: usize,
    /// Whether calls could recurse from here, and so are ruled out.
    is_leaf: bool,
    result: Type,
    /// From this line on, the method's statements nest no further.
    last_line: usize,
    /// How often this place runs in one call of its method.
    turns: usize,
    cost: usize,
    budget: usize,
}

pub fn program(seed: u64) -> Source {
    let mut generator = Generator::new(seed);
    generator.class();
    generator.source
}

impl Generator {
    fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let theme = [Theme::Mixed, Theme::Mixed, Theme::ArrayLoops, Theme::Values][seed as usize % 4];
        let length = match random.u32(if theme == Theme::ArrayLoops { 8..20 } else { 0..19 }) {
            // Such a loop polls between strips.
            19 if random.u32(..6) == 0 => random.usize(9000..20000),
            0..8 => random.usize(8..24),
            8..16 => random.usize(24..80),
            16..19 => random.usize(80..300),
            _ => random.usize(1000..2200),
        };
        Self {
            theme,
            length,
            deepest_expression: random.u32(1..4),
            random,
            source: Source::default(),
            names: 0,
            types: vec![INT, INT, INT, Type::Primitive(Primitive::Long)],
            elements: Vec::new(),
            values: Vec::new(),
            methods: Vec::new(),
            variables: Vec::new(),
            counters: Vec::new(),
            labels: Vec::new(),
            nesting: 0,
            is_leaf: false,
            result: INT,
            last_line: 0,
            turns: 1,
            cost: 0,
            budget: 0,
        }
    }

    fn choose_types(&mut self) {
        for _ in 0..self.random.u32(1..3) {
            let element =
                self.pick(&Primitive::NUMBERS[..4].iter().chain(&Primitive::NUMBERS[6..]).copied().collect::<Vec<_>>());
            self.elements.push(element);
            self.types.extend([Type::Array(element), Type::Primitive(element)]);
        }
        let (boxed, number) =
            (Type::Boxed(self.pick(&Primitive::NUMBERS)), Type::Primitive(self.pick(&Primitive::NUMBERS)));
        let (boolean, booleans) = (Type::Primitive(Primitive::Boolean), Type::Array(Primitive::Boolean));
        let odds = [
            (number, 1),
            (Type::Node, 2),
            (Type::Shape, 2),
            (Type::Function, 5),
            (Type::Text, 5),
            (Type::Object, 3),
            (boxed, 4),
            (boolean, 4),
            (booleans, 12),
        ];
        for (kind, odds) in odds {
            if self.one_in(odds) {
                self.types.push(kind);
            }
        }
        if self.has(Type::Shape) && self.length < 80 && self.random.bool() {
            self.types.push(Type::Shapes);
        }
        if self.has(Type::Node) {
            let second = if self.length < 80 && self.one_in(3) { Type::Nodes } else { Type::Node };
            self.types.extend([Type::Node, second]);
        }
    }

    fn class(&mut self) {
        self.choose_types();
        self.write(format!("{IMPORTS}\nfinal class {CLASS} extends Generated {{"));
        if self.has(Type::Node) {
            self.node_class();
        }
        let value_types = match self.theme {
            Theme::Mixed => self.pick(&[0, 0, 0, 1, 2]),
            Theme::ArrayLoops => 0,
            Theme::Values => self.pick(&[1, 2, 3]),
        };
        (0..value_types).for_each(|_| self.value_type());
        if self.length < 80 && !self.one_in(3) {
            self.types.extend((0..self.values.len()).map(Type::Values));
        }
        self.fields();
        if self.has(Type::Shape) {
            self.shape_classes();
        }
        let helpers = self.random.usize(if self.theme == Theme::Values { 2..5 } else { 0..4 });
        for _ in 0..helpers {
            let statements = self.pick(&[0, 0, 1, 2]);
            self.method(statements, 400);
        }
        for _ in 0..self.random.u32(1..3) {
            let statements = self.random.usize(2..5);
            let per_element = if self.theme == Theme::ArrayLoops && self.length < 1000 { 120 } else { 40 };
            self.method(statements, 2000.max(self.length * per_element));
        }
        let cost = self.round(helpers) + self.length * self.elements.len() * 8;
        self.write(format!("int rounds() {{ return {}; }}\n}}", (BUDGET / cost).clamp(64, 1200)));
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.random.usize(..options.len())]
    }

    fn one_in(&mut self, odds: u32) -> bool {
        self.random.u32(..odds) == 0
    }

    fn has(&self, kind: Type) -> bool {
        self.types.contains(&kind)
    }

    fn any_type(&mut self) -> Type {
        self.types[self.random.usize(..self.types.len())]
    }

    fn spend(&mut self, cost: usize) {
        self.cost += cost * self.turns;
    }

    fn can_afford(&self, cost: usize) -> bool {
        self.cost + cost * self.turns <= self.budget
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn introduce(&mut self, name: String, kind: Type, access: Access) {
        self.variables.push(Variable { name, kind, access });
    }

    fn declare(&mut self, kind: Type, access: Access) -> String {
        let name = self.name(if access == Access::Counter { "i" } else { "v" });
        self.introduce(name.clone(), kind, access);
        name
    }

    fn write(&mut self, lines: impl AsRef<str>) {
        self.source.lines.extend(lines.as_ref().lines().map(String::from));
    }

    /// Lets shrinking remove the lines from `start` on.
    fn allow_removal(&mut self, start: usize, declares: Option<String>) {
        self.source.parts.push(Part { lines: start..self.source.lines.len(), declares });
    }
}
