//! Expressions and places of a given type.

use super::types::Primitive::{self, *};
use super::types::{INT, Type};
use super::{Access, Generator, Variable, operations};

/// The fields of a `Node` are named after these.
pub const NODE_FIELDS: [Primitive; 5] = [Int, Long, Double, Byte, Char];

impl Generator {
    pub(super) fn expression(&mut self, wanted: Type, depth: u32) -> String {
        self.spend(1);
        if depth == 0 || self.one_in(4) {
            return self.leaf(wanted);
        }
        let made = match (self.random.u32(..10), wanted) {
            (0 | 1, _) => self.call_giving(wanted, depth - 1),
            (2 | 3, _) => self.member(wanted, depth - 1),
            (4, _) => self.component(wanted, depth - 1),
            (5..9, Type::Value(index)) => Some(self.new_value(index, |this, part| this.expression(part, depth - 1))),
            (5..9, Type::Function) => Some(self.lambda()),
            _ => None,
        };
        made.unwrap_or_else(|| {
            let templates = self.pick(operations::of(wanted));
            match self.pick_template(templates) {
                Some(template) => self.fill(template, wanted, depth - 1),
                None => self.leaf(wanted),
            }
        })
    }

    /// Prefers the latest, which are the nearest.
    pub(super) fn variable(&mut self, fits: impl Fn(&Variable) -> bool) -> Option<String> {
        let fitting: Vec<_> = self.variables.iter().filter(|variable| fits(variable)).collect();
        let mut choose = || self.random.usize(..fitting.len().max(1));
        fitting.get(choose().max(choose())).map(|variable| variable.name.clone())
    }

    fn leaf(&mut self, wanted: Type) -> String {
        let is_constant = matches!(wanted, Type::Primitive(_)) && self.one_in(6);
        match (self.variable(|variable| variable.kind == wanted).filter(|_| !is_constant), wanted) {
            (Some(name), _) => name,
            (None, Type::Primitive(Boolean)) => self.fill("(($I & 2) == 0)", wanted, 0),
            (None, Type::Primitive(primitive)) if is_constant => self.constant(primitive),
            (None, Type::Primitive(_)) => self.fill("((@Q) $I)", wanted, 0),
            (None, Type::Boxed(_)) => self.fill("@X.valueOf($P)", wanted, 0),
            (None, _) => unreachable!("a field has each type of the program"),
        }
    }

    pub(super) fn constant(&mut self, primitive: Primitive) -> String {
        let edges =
            [0, 1, -1, 127, 128, 255, 0x7fff, 0xffff, 0x7fff_ffff, -0x8000_0000, 0xffff_ffff, i64::MAX, i64::MIN];
        let whole = match self.random.u32(..4) {
            0 => self.pick(&edges),
            1 => self.random.i64(..),
            _ => self.random.i64(-9..40),
        };
        let name = Type::Primitive(primitive).name();
        match primitive {
            Int => format!("({})", whole as i32),
            Long => format!("({whole}L)"),
            Float | Double => format!(
                "(({name}) {})",
                self.pick(&["0.0", "-0.0", "1.0", "-1.0", "0.5", "2.0", "0.1", "-3.75", "1e9", "3e19"])
            ),
            _ => format!("(({name}) {})", whole as i32),
        }
    }

    /// An element of an array, or a field of a node.
    fn member(&mut self, wanted: Type, depth: u32) -> Option<String> {
        let array = self.types.iter().copied().find(|array| array.element() == Some(wanted));
        let has_field = self.has(Type::Node) && NODE_FIELDS.map(Type::Primitive).contains(&wanted);
        match array {
            Some(array) if !has_field || self.random.bool() => Some(self.fill("$Q[$x]", array, depth)),
            _ => has_field.then(|| self.fill("$N.@QField", wanted, depth)),
        }
    }

    fn component(&mut self, wanted: Type, depth: u32) -> Option<String> {
        let places = self.values.iter().enumerate().flat_map(|(value, parts)| {
            parts.iter().enumerate().filter(|part| *part.1 == wanted).map(move |(position, _)| (value, position))
        });
        let (value, position) = self.random.choice(places.collect::<Vec<_>>())?;
        Some(format!("{}.part{position}()", self.expression(Type::Value(value), depth)))
    }

    pub(super) fn new_value(&mut self, index: usize, mut part: impl FnMut(&mut Self, Type) -> String) -> String {
        let parts: Vec<_> = self.values[index].clone().into_iter().map(|kind| part(self, kind)).collect();
        format!("new Value{index}({})", parts.join(", "))
    }

    pub(super) fn place(&mut self, wanted: Type, depth: u32) -> String {
        let member = if self.one_in(3) { self.member(wanted, depth.min(1)) } else { None };
        let variable =
            member.or_else(|| self.variable(|variable| variable.kind == wanted && variable.access.can_assign()));
        // A lambda, for one, may have no variable of the type.
        variable.unwrap_or_else(|| format!("(new {}[] {{{}}})[0]", wanted.name(), self.leaf(wanted)))
    }

    pub(super) fn index(&mut self, depth: u32) -> String {
        let counter = self.random.choice(&self.counters).cloned().filter(|_| !self.one_in(5));
        let index = match counter {
            Some(counter) => self.index_by(&counter),
            None if self.one_in(3) => self.random.usize(..4).to_string(),
            None => format!("({} & {})", self.expression(INT, depth.min(1)), (1 << self.length.ilog2()) - 1),
        };
        if self.one_in(12) {
            format!("{index} + ({} ? {} : 0)", self.trouble(), self.pick(&[-2, 3, 9, i32::MAX, i32::MIN]))
        } else {
            index
        }
    }

    /// It captures what is final, and calls nothing that could call it.
    fn lambda(&mut self) -> String {
        if self.one_in(5) {
            return format!(
                "((IntBinaryOperator) {})",
                self.pick(&["Math::max", "Integer::sum", "Integer::rotateLeft"])
            );
        }
        let outer =
            (self.variables.clone(), std::mem::take(&mut self.counters), std::mem::replace(&mut self.is_leaf, true));
        self.variables.retain(|variable| matches!(variable.access, Access::Final | Access::Field));
        let (left, right) = (self.declare(INT, Access::Final), self.declare(INT, Access::Final));
        let body = self.expression(INT, 2);
        (self.variables, self.counters, self.is_leaf) = outer;
        format!("((IntBinaryOperator) ({left}, {right}) -> {left} + {body})")
    }

    fn call_giving(&mut self, wanted: Type, depth: u32) -> Option<String> {
        let fitting =
            (0..self.methods.len()).filter(|&index| self.methods[index].result == wanted && self.can_call(index));
        let method = self.random.choice(fitting.collect::<Vec<_>>())?;
        Some(self.call(method, "3", depth))
    }

    pub(super) fn can_call(&self, method: usize) -> bool {
        !self.is_leaf && self.can_afford(self.methods[method].cost)
    }

    /// `levels` is how deep a recursive method may go.
    pub(super) fn call(&mut self, index: usize, levels: &str, depth: u32) -> String {
        let method = self.methods[index].clone();
        self.spend(method.cost);
        let mut arguments = vec!["mood".to_owned()];
        arguments.extend(method.is_recursive.then(|| levels.to_owned()));
        arguments.extend(method.parameters.iter().map(|&kind| self.expression(kind, depth)));
        format!("method{index}({})", arguments.join(", "))
    }
}
