//! A program's classes, fields and methods.

use super::expressions::NODE_FIELDS;
use super::types::{INT, Primitive, Type};
use super::{Access, CLASS, Generator, Method, Theme};

/// How many times a recursive method runs for one call from outside.
const LEVELS: usize = 4;

const NODE: &str = "volatile int shared;
Node next;
Node(int first, long second) { intField = first; longField = second; byteField = (byte) second; }
Node linkTo(Node other) { next = other; return this; }
Node following() { return next == null ? this : next; }
Node copy() { try { return (Node) clone(); } catch (CloneNotSupportedException e) { throw new Error(e); } }
synchronized void add(int amount) { longField += amount; }
long own() { return intField * 31L + longField + bits(doubleField) + byteField * 7 + charField + shared; }
public long digest() { return own() * 31 + (next == null ? 0 : next.own()); }
public boolean equals(Object other) { return other instanceof Node node && node.intField == intField; }";

const SHAPES: &str = "interface Shape extends Digested {
int apply(int mood, int argument);
default int twice(int mood, int argument) { return apply(mood, apply(mood, argument)); }
default <T> T pass(int mood, T object) { return object; }
}
static abstract class Base implements Shape {
int size;
public long digest() { return size; }
}
@ValueType record Plain(int size, long weight) implements Shape {
public int apply(int mood, int argument) { return argument - size + (int) weight; }
public long digest() { return size + weight; }
}
static class Heir0 extends Shape0 { Heir0(int size) { super(size); } }
static class Heir2 extends Shape2 { Heir2(int size) { super(size); } }";

/// What only some receivers of a call do: keep an object, change it, throw, or hold a lock.
const OVERRIDES: &[&str] = &[
    "public <T> T pass(int mood, T object) { if (object instanceof @N node) #N = node; return object; }",
    "public <T> T pass(int mood, T object) { if (object instanceof @N node) node.intField += $I; return object; }",
    "public int twice(int mood, int argument) { if ($!) throw new Thrown(size); return size += $I; }",
    "public synchronized int twice(int mood, int argument) { return super.twice(mood, $I) + 1; }",
];

impl Generator {
    pub(super) fn value_type(&mut self) {
        let index = self.values.len();
        let mut kinds: Vec<_> =
            Primitive::NUMBERS.into_iter().chain([Primitive::Boolean]).map(Type::Primitive).collect();
        kinds.extend([Type::Text, Type::Node, Type::Text, Type::Node].into_iter().filter(|&kind| self.has(kind)));
        kinds.extend((0..index).flat_map(|inner| [Type::Value(inner); 5]));
        let parts: Vec<_> = (0..self.pick(&[1, 2, 2, 3, 3, 4, 7])).map(|_| self.pick(&kinds)).collect();
        let (mut components, mut digest) = (Vec::new(), "1L".to_owned());
        for (position, &kind) in parts.iter().enumerate() {
            components.push(format!("{}{} part{position}", self.flattenable(kind), kind.name()));
            digest = format!("({digest} * 31 + {})", kind.digest(&format!("part{position}")));
        }
        self.write(format!("@ValueType record Value{index}({}) implements Digested {{", components.join(", ")));
        self.write(format!("public long digest() {{ return {digest}; }}\n}}"));
        self.values.push(parts);
        let weight = if self.theme == Theme::Values { 6 } else { 2 };
        self.types.extend(std::iter::repeat_n(Type::Value(index), weight));
    }

    fn flattenable(&mut self, kind: Type) -> &'static str {
        if matches!(kind, Type::Value(_)) && !self.one_in(4) { "@Flattenable " } else { "" }
    }

    pub(super) fn node_class(&mut self) {
        self.write("static final class Node implements Digested, Cloneable {");
        NODE_FIELDS.iter().for_each(|&field| self.write(format!("{0} {0}Field;", Type::Primitive(field).name())));
        self.write(format!("{NODE}\n}}"));
    }

    /// The calm program makes only the first few, so the others are loaded under compiled code.
    pub(super) fn shape_classes(&mut self) {
        self.write(SHAPES);
        self.is_leaf = true;
        for (index, parent) in ["Base", "Shape0", "Base", "Shape1"].into_iter().enumerate() {
            let fields = self.variables.len();
            self.introduce("size".into(), INT, Access::Local);
            self.introduce("argument".into(), INT, Access::Local);
            let (call, result) = (if parent == "Base" { "" } else { "super(size); " }, self.expression(INT, 2));
            self.write(format!("static class Shape{index} extends {parent} {{\nShape{index}(int size) {{ {call}this.size = size + {index}; }}"));
            self.write(format!(
                "public int apply(int mood, int argument) {{ return argument * {} + {result}; }}",
                index + 2
            ));
            self.variables.pop();
            if index > 0 && self.random.bool() {
                let template = self.pick_template(OVERRIDES).unwrap_or_default();
                let line = self.fill(template, INT, 1);
                self.write(line);
            }
            self.write("}");
            self.variables.truncate(fields);
        }
        self.is_leaf = false;
        // The first kind takes all the cases from 6 on, so a large count makes the others rare.
        let (count, last) =
            (self.pick(&[1, 1, 1, 2, 2, 3, 4, 6, 12, 40]), self.pick(&["Shape3(size)", "Plain(size, kind)"]));
        self.write(format!("static Shape shape(int kind, int size) {{\nswitch ((kind & 0xff) % {count}) {{"));
        self.write("case 1: return new Shape1(size);\ncase 2: return new Shape2(size);");
        self.write("case 4: return new Heir0(size);\ncase 5: return new Heir2(size);");
        self.write(format!("case 3: return new {last};\ndefault: return new Shape0(size);\n}}\n}}"));
    }

    /// What a field holds after a reset.
    fn fresh(&mut self, kind: Type) -> String {
        match kind {
            Type::Primitive(Primitive::Boolean) => "whole() > 0".into(),
            Type::Primitive(primitive) | Type::Boxed(primitive) => {
                format!(
                    "({}) {}()",
                    Type::Primitive(primitive).name(),
                    if primitive.is_real() { "real" } else { "whole" }
                )
            }
            Type::Text => "text()".into(),
            Type::Node => "new Node((int) whole(), whole())".into(),
            Type::Shape => "shape((int) (next() >> 40), (int) whole())".into(),
            Type::Function if self.random.bool() => "(left, right) -> left - right".into(),
            Type::Function => "next() < 0 ? Math::min : (left, right) -> left * 3 + right".into(),
            Type::Object => "(int) whole()".into(),
            Type::Value(index) => self.new_value(index, Self::fresh),
            Type::Values(index) if !self.one_in(4) => {
                format!("Values.newFlatArray(Value{index}.class, {})", self.length)
            }
            Type::Array(_) | Type::Nodes | Type::Shapes | Type::Values(_) => {
                format!("new {}", kind.name().replace("[]", &format!("[{}]", self.length)))
            }
        }
    }

    /// Fields of each type, some static and some in an object, and the methods that set and read them all.
    pub(super) fn fields(&mut self) {
        let mut kinds = self.types.clone();
        kinds.dedup();
        kinds.extend(self.elements.iter().map(|&element| Type::Array(element)));
        let (mut resets, mut inspections) = (Vec::new(), Vec::new());
        let modifier = self.pick(&["", "final "]);
        self.write(format!("static {modifier}{CLASS} holder = new {CLASS}();"));
        for kind in kinds {
            let (name, is_static, start) = (self.name("field"), self.random.bool(), self.source.lines.len());
            let modifier = if is_static { "static " } else { self.flattenable(kind) };
            let volatile = if self.one_in(16) { "volatile " } else { "" };
            self.write(format!("{modifier}{volatile}{} {name};", kind.name()));
            self.allow_removal(start, Some(name.clone()));
            let path = if is_static { name } else { format!("holder.{name}") };
            let mut reset = format!("{path} = {};", self.fresh(kind));
            inspections.push(match kind.element() {
                Some(element) => {
                    let value = self.fresh(element);
                    reset += &format!(" for (int i = 0; i < {}; i++) {path}[i] = {value};", self.length);
                    match kind {
                        Type::Array(_) => format!("note(Arrays.hashCode({path}));"),
                        _ => format!("for (var each : {path}) note({});", element.digest("each")),
                    }
                }
                None => format!("note({});", kind.digest(&path)),
            });
            resets.push(reset);
            self.introduce(path, kind, Access::Field);
        }
        for (head, lines) in [("void reset() {", resets), ("void inspect() {", inspections)] {
            self.write(head);
            for line in lines {
                self.write(line);
                self.allow_removal(self.source.lines.len() - 1, None);
            }
            self.write("}");
        }
    }

    /// A method that costs about `budget` at most.
    pub(super) fn method(&mut self, statements: usize, budget: usize) {
        let (index, fields, start) = (self.methods.len(), self.variables.len(), self.source.lines.len());
        let parameters: Vec<_> = (0..self.pick(&[1, 2, 2, 3, 3, 4, 9])).map(|_| self.any_type()).collect();
        // Recursion is what keeps a call from being inlined.
        let odds = if self.theme == Theme::Values { 2 } else { 4 };
        let mut method = Method { result: self.any_type(), parameters, is_recursive: self.one_in(odds), cost: 0 };
        let runs = if method.is_recursive { LEVELS } else { 1 };
        (self.cost, self.budget, self.result, self.last_line) =
            (0, budget / runs, method.result, start + 8 * statements);
        let mut list = if method.is_recursive { "int mood, int levels" } else { "int mood" }.to_owned();
        for &kind in &method.parameters {
            let access = self.pick(&[Access::Local, Access::Local, Access::Final]);
            list += &format!(", {} {}", kind.name(), self.declare(kind, access));
        }
        let lock = if self.one_in(10) { "synchronized " } else { "" };
        self.write(format!("static {lock}{} method{index}({list}) {{", method.result.name()));
        for position in 0..statements.min(4) {
            let kind = if position == 0 { INT } else { self.any_type() };
            let value = self.expression(kind, 2);
            self.local(kind, &value, Access::Local);
        }
        (0..statements).for_each(|_| self.statement());
        if method.is_recursive {
            let place = self.place(method.result, 0);
            // Its arguments must not call it too.
            self.methods.push(method.clone());
            self.is_leaf = true;
            let call = self.call(index, "levels - 1", 1);
            self.is_leaf = false;
            self.methods.pop();
            self.write(format!("if (levels > 0) {place} = {call};"));
            self.allow_removal(self.source.lines.len() - 1, None);
        }
        for variable in
            self.variables[fields..].to_vec().iter().filter(|variable| statements > 0 && variable.access.can_assign())
        {
            self.note(variable.kind, &variable.name);
        }
        let result = self.expression(method.result, 2);
        self.write(format!("return {result};\n}}"));
        self.allow_removal(start, Some(format!("method{index}")));
        self.variables.truncate(fields);
        method.cost = self.cost * runs;
        self.methods.push(method);
    }

    /// Calls the methods from `first` on, with fresh numbers, and returns the cost of that.
    pub(super) fn round(&mut self, first: usize) -> usize {
        (self.cost, self.budget) = (0, 0);
        self.write("void round(int mood) {");
        for primitive in [Primitive::Int, Primitive::Int, Primitive::Long, Primitive::Double] {
            let value = self.fresh(Type::Primitive(primitive));
            self.local(Type::Primitive(primitive), &value, Access::Final);
        }
        for index in first..self.methods.len() {
            let (call, result) = (self.call(index, "3", 1), self.methods[index].result);
            self.write(format!("{{ {} result = {call}; note({}); }}", result.name(), result.digest("result")));
            self.allow_removal(self.source.lines.len() - 1, None);
        }
        self.write("}");
        self.cost
    }
}
