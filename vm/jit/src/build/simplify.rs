//! Local simplification: folding, identities that only the parser applies, and one form for tests that mean the same.

use ibrik_classfile::bytecode::{BinaryOperation, Condition};
use ibrik_classfile::{BasicType, Kind};
use ibrik_heap::Scalar;
use ibrik_runtime::class::{Values, offsets};
use ibrik_runtime::{Class, arithmetic};

use super::Builder;
use crate::ir::{NodeId, Op, Order, Test};

impl Builder<'_> {
    pub(super) fn binary(&mut self, operation: BinaryOperation, left: NodeId, right: NodeId) -> NodeId {
        self.compute(Op::Binary(operation), self.graph.kind(left), &[left, right])
    }

    pub(super) fn binary_with(&mut self, operation: BinaryOperation, left: NodeId, right: i64) -> NodeId {
        let kind = if operation.is_shift() { Kind::Int } else { self.graph.kind(left) };
        let right = self.graph.constant(kind, right as u64);
        self.binary(operation, left, right)
    }

    pub(super) fn convert(&mut self, value: NodeId, to: BasicType) -> NodeId {
        match to.kind() {
            Some(kind) if to != self.graph.kind(value).into() => self.compute(Op::Convert(to), kind, &[value]),
            _ => value,
        }
    }

    pub(super) fn select(
        &mut self,
        (test, left, right): (Test, NodeId, NodeId),
        then: NodeId,
        otherwise: NodeId,
    ) -> NodeId {
        let (test, left, right) = self.normalize(test, left, right);
        self.compute(Op::Select(test), self.graph.kind(then), &[left, right, then, otherwise])
    }

    /// Gives 1 if the test holds, and otherwise 0.
    pub(super) fn truth(&mut self, test: (Test, NodeId, NodeId)) -> NodeId {
        let (one, zero) = (self.int(1), self.int(0));
        self.select(test, one, zero)
    }

    pub(super) fn class_of(&mut self, object: NodeId) -> NodeId {
        self.compute(Op::ClassOf, Kind::Int, &[object])
    }

    /// The class of the arrays of a primitive type.
    pub(super) fn primitive_array_class(&mut self, element: BasicType) -> NodeId {
        let class = Class::primitive(element).existing_array_class().expect("it is made at start");
        self.address(class.address())
    }

    pub(super) fn class_part(&mut self, class: NodeId, offset: usize, scalar: Scalar) -> NodeId {
        self.compute(Op::ClassPart(offset as u32, scalar), Kind::Int, &[class])
    }

    pub(super) fn simplify(&mut self, op: Op, kind: Kind, inputs: &[NodeId]) -> Option<NodeId> {
        let first = *inputs.first()?;
        if let Op::Binary(operation) = op {
            return self.simplify_binary(operation, kind, first, inputs[1]);
        }
        if let Some(folded) = self.graph.fold(op, kind, inputs) {
            return Some(folded);
        }
        let (from, bits) = (self.graph.kind(first), self.graph.bits(first));
        let folded = match op {
            Op::Convert(to) => return self.simplify_conversion(first, to),
            Op::ThreeWay(unordered) => arithmetic::compare(from, unordered, bits?, self.graph.bits(inputs[1])?) as u64,
            Op::Math(function) => super::math::fold(function, from, bits?)?,
            Op::Select(_) if inputs[2] == inputs[3] => return Some(inputs[2]),
            Op::Select(test) => {
                return self.decide(test, first, inputs[1]).map(|holds| inputs[if holds { 2 } else { 3 }]);
            }
            Op::ArrayLength => self.object_constant(first).filter(|array| array.class().is_array())?.length() as u64,
            Op::ClassOf => self.type_of(first).exact_class()?.address().into(),
            Op::ClassPart(offset, _) => {
                let class = self.graph.class_constant(first)?;
                match offset as usize {
                    offsets::COMPONENT => class.component().map_or(0, Class::address).into(),
                    offsets::VALUES => class.values().bits().into(),
                    offsets::HAS_FINALIZER => class.has_finalizer().into(),
                    _ => return None,
                }
            }
            Op::Mirror => return Some(self.object(self.graph.class_constant(first)?.mirror())),
            Op::IsSubtype if first == inputs[1] => 1,
            Op::IsSubtype => {
                self.graph.class_constant(first)?.is_subtype_of(self.graph.class_constant(inputs[1])?).into()
            }
            Op::IdentityHash => self.object_constant(first)?.identity_hash(self.thread) as u64,
            _ => return None,
        };
        Some(self.graph.constant(kind, folded))
    }

    /// Whether it is 0 or 1 on each of the paths that have just met. Masking it would hide that they can be threaded.
    fn is_fresh_boolean(&self, value: NodeId) -> bool {
        let node = &self.graph[value];
        let is_boolean = |&input: &NodeId| matches!(self.range(input), (0.., ..=1));
        // The phi of a loop that has just begun has one input so far.
        (node.op, node.kind, node.block) == (Op::Phi, Some(Kind::Int), self.path.block)
            && node.inputs.len() > 1
            && node.inputs.iter().all(is_boolean)
    }

    fn simplify_conversion(&self, value: NodeId, to: BasicType) -> Option<NodeId> {
        let node = &self.graph[value];
        if to == BasicType::Int
            && node.op == Op::Convert(BasicType::Long)
            && self.graph.kind(node.inputs[0]) == Kind::Int
        {
            return Some(node.inputs[0]);
        }
        (to == BasicType::Boolean && self.is_fresh_boolean(value)).then_some(value)
    }

    /// Whether it is a loaded byte that a test has found to be zero, as the coder of most strings is.
    fn is_zero_byte(&mut self, value: NodeId) -> bool {
        matches!(self.graph[value].op, Op::Load(access) if access.basic_type == BasicType::Byte) && {
            let zero = self.int(0);
            self.decide(Test::EQUAL, value, zero) == Some(true)
        }
    }

    /// Whether it is `size - 1`.
    fn is_mask_for(&self, mask: NodeId, size: NodeId) -> bool {
        let node = &self.graph[mask];
        node.op == Op::Binary(BinaryOperation::Add)
            && node.inputs[0] == size
            && self.graph.integer(node.inputs[1]) == Some(-1)
    }

    fn simplify_binary(
        &mut self,
        operation: BinaryOperation,
        kind: Kind,
        left: NodeId,
        right: NodeId,
    ) -> Option<NodeId> {
        use BinaryOperation::*;
        if self.is_zero_byte(left) || self.is_zero_byte(right) {
            let [left, right] = [left, right].map(|each| if self.is_zero_byte(each) { self.int(0) } else { each });
            return Some(self.binary(operation, left, right));
        }
        if let Some(folded) = self.graph.fold(Op::Binary(operation), kind, &[left, right]) {
            return Some(folded);
        }
        if matches!(operation, Add | Multiply | And | Or | Xor) && self.graph.bits(left).is_some() {
            return Some(self.binary(operation, right, left));
        }
        if !matches!(kind, Kind::Int | Kind::Long) {
            return self.simplify_float(operation, kind, left, self.graph.bits(right)?);
        }
        let width = if kind == Kind::Int { 32 } else { 64 };
        let inner = self.graph[left]
            .inputs
            .get(1)
            .and_then(|&inner| self.graph.integer(inner))
            .filter(|_| self.graph[left].op == Op::Binary(operation));
        Some(match (operation, self.graph.integer(right)) {
            (Subtract | Xor, _) if left == right => self.graph.constant(kind, 0),
            (And | Or, _) if left == right => left,
            (_, None) => return None,
            (And, Some(-1)) => left,
            (Multiply | And, Some(0)) => right,
            (Subtract, Some(value)) => self.binary_with(Add, left, value.wrapping_neg()),
            (Add | And, Some(value)) if inner.is_some() => {
                let merged = arithmetic::binary(operation, kind, inner? as u64, value as u64)?;
                self.binary_with(operation, self.graph[left].inputs[0], merged as i64)
            }
            (Multiply, Some(value)) if value.count_ones() == 1 => {
                self.binary_with(ShiftLeft, left, value.trailing_zeros().into())
            }
            (ShiftLeft | ShiftRight | UnsignedShiftRight, Some(amount)) if !(0..width).contains(&amount) => {
                self.binary_with(operation, left, amount & (width - 1))
            }
            (And, Some(1)) if self.is_fresh_boolean(left) => left,
            (Divide, Some(divisor)) if divisor != 0 => self.divide_by_constant(left, divisor),
            (Remainder, Some(divisor)) if divisor != 0 => self.remainder_by_constant(left, divisor),
            _ => return None,
        })
    }

    /// Doubling is an addition, and dividing by a power of two a multiplication. Both give exactly the same.
    fn simplify_float(&mut self, operation: BinaryOperation, kind: Kind, left: NodeId, right: u64) -> Option<NodeId> {
        let value = f64::from_bits(if kind == Kind::Float {
            arithmetic::convert(kind, BasicType::Double, right)
        } else {
            right
        });
        let is_power =
            (1e-30..1e30).contains(&value.abs()) && value.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
        match operation {
            BinaryOperation::Multiply if value == 2.0 => Some(self.binary(BinaryOperation::Add, left, left)),
            BinaryOperation::Divide if is_power => {
                let reciprocal = self.graph.constant(Kind::Double, value.recip().to_bits());
                let reciprocal = self.convert(reciprocal, kind.into());
                Some(self.binary(BinaryOperation::Multiply, left, reciprocal))
            }
            _ => None,
        }
    }

    /// Puts a constant on the right, and looks through a value that only encodes another test.
    pub(super) fn normalize(&mut self, test: Test, left: NodeId, right: NodeId) -> (Test, NodeId, NodeId) {
        let rank = |node: NodeId| (self.graph.bits(node).is_some(), self.graph[node].op.is_constant());
        if rank(left) > rank(right) {
            return self.normalize(test.swapped(), right, left);
        }
        let node = &self.graph[left];
        match (node.op, self.graph.bits(right)) {
            (Op::ThreeWay(unordered), Some(0)) if test.order == Order::Signed => {
                let (first, second) = (node.inputs[0], node.inputs[1]);
                let is_float = matches!(self.graph.kind(first), Kind::Float | Kind::Double);
                let order =
                    if is_float { Order::Float(test.condition.holds(unordered.into(), 0)) } else { Order::Signed };
                self.normalize(Test { order, ..test }, first, second)
            }
            (_, Some(0))
                if matches!(test.condition, Condition::Equal | Condition::NotEqual)
                    && let Some((dividend, mask)) = self.as_remainder_by_power(left) =>
            {
                (test, self.binary(BinaryOperation::And, dividend, mask), right)
            }
            (Op::Select(_), _) => self.graph.test_behind(test, left, right).unwrap_or((test, left, right)),
            // Two mirrors are the same if their classes are, except that flat arrays share theirs with ordinary ones.
            (Op::Mirror, _) if matches!(test.condition, Condition::Equal | Condition::NotEqual) => {
                let class = node.inputs[0];
                let is_unique = |this: &mut Self, other| {
                    this.graph.class_constant(other).is_some_and(|other| !other.values().contains(Values::HOLDS_VALUES))
                        || !this.values_exist()
                };
                match self.mirrored_class(right).filter(|&other| is_unique(self, other)) {
                    Some(other) => self.normalize(test, class, other),
                    None => (test, left, right),
                }
            }
            // The index of a hash table's bucket lies within any table that is not empty.
            (Op::Binary(BinaryOperation::And), None)
                if test == Test::BELOW && node.inputs.iter().any(|&mask| self.is_mask_for(mask, right)) =>
            {
                (Test::NOT_EQUAL, right, self.graph.constant(self.graph.kind(right), 0))
            }
            _ => (test, left, right),
        }
    }
}
