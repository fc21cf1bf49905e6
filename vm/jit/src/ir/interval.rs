//! The least and the most that an int or a long can be.

use ibrik_classfile::bytecode::{BinaryOperation, Condition};
use ibrik_classfile::{BasicType, Kind};
use ibrik_runtime::intrinsics::Math;

use super::{Graph, NodeId, Op, Order, Test};

/// So many levels of inputs are looked at for a value's interval by its definition alone.
const DEPTH: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub least: i64,
    pub most: i64,
}

impl Interval {
    pub const fn new(least: i64, most: i64) -> Self {
        Self { least, most }
    }

    /// Of a number with so many bits and a sign.
    pub const fn signed(bits: u32) -> Self {
        Self::new(i64::MIN >> (64 - bits), i64::MAX >> (64 - bits))
    }

    /// Of a number with fewer than 64 bits and no sign.
    pub const fn unsigned(bits: u32) -> Self {
        Self::new(0, (u64::MAX >> (64 - bits)) as i64)
    }

    pub fn of_kind(kind: Kind) -> Self {
        Self::of_type(kind.into())
    }

    pub fn of_type(basic_type: BasicType) -> Self {
        match basic_type {
            BasicType::Boolean => Self::unsigned(1),
            BasicType::Byte => Self::signed(8),
            BasicType::Char => Self::unsigned(16),
            BasicType::Short => Self::signed(16),
            BasicType::Int => Self::signed(32),
            _ => Self::signed(64),
        }
    }

    pub fn contains(self, other: Self) -> bool {
        self.least <= other.least && other.most <= self.most
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.least.min(other.least), self.most.max(other.most))
    }

    /// What both allow. Where that is nothing the code cannot run, and the first will do.
    pub fn meet(self, other: Self) -> Self {
        let both = Self::new(self.least.max(other.least), self.most.min(other.most));
        if both.least <= both.most { both } else { self }
    }

    pub fn constant(self) -> Option<i64> {
        (self.least == self.most).then_some(self.least)
    }

    /// The [outcomes](Test::outcomes) that comparing a member of each may have.
    pub fn outcomes(self, order: Order, other: Self) -> u8 {
        if order == Order::Unsigned && (self.least < 0 || other.least < 0) {
            return Test::ANY_OUTCOME;
        }
        u8::from(self.least < other.most)
            | u8::from(self.least <= other.most && other.least <= self.most) << 1
            | u8::from(self.most > other.least) << 2
    }

    /// The exact sums, if they fit in longs.
    pub fn plus(self, other: Self) -> Option<Self> {
        Some(Self::new(self.least.checked_add(other.least)?, self.most.checked_add(other.most)?))
    }

    pub fn times(self, other: Self) -> Option<Self> {
        let by = |factor: i64| {
            let (one, other) = (self.least.checked_mul(factor)?, self.most.checked_mul(factor)?);
            Some(Self::new(one.min(other), one.max(other)))
        };
        Some(by(other.least)?.hull(by(other.most)?))
    }

    fn negated(self) -> Option<Self> {
        self.times(Self::new(-1, -1))
    }

    /// By the value's definition, so it holds wherever the value is.
    pub fn of(graph: &Graph, node: NodeId) -> Self {
        Self::within(graph, node, DEPTH)
    }

    pub fn within(graph: &Graph, node: NodeId, depth: u32) -> Self {
        Self::derive(graph, node, &|input| match depth {
            0 if graph.bits(input).is_none() => Self::of_kind(graph.kind(input)),
            _ => Self::within(graph, input, depth.saturating_sub(1)),
        })
    }

    /// From the intervals of the node's inputs.
    pub fn derive(graph: &Graph, node: NodeId, of_input: &dyn Fn(NodeId) -> Self) -> Self {
        let (kind, inputs) = (graph.kind(node), &graph[node].inputs);
        let (any, input) = (Self::of_kind(kind), |position: usize| of_input(inputs[position]));
        let is_integer = |kind: Kind| matches!(kind, Kind::Int | Kind::Long);
        let exact = match graph[node].op {
            _ if !is_integer(kind) => None,
            Op::Constant(_) => graph.integer(node).map(|value| Self::new(value, value)),
            Op::ArrayLength | Op::IdentityHash => Some(Self::unsigned(31)),
            Op::IsSubtype | Op::AreSubstitutable | Op::TryArrayCopy(_) => Some(Self::unsigned(1)),
            Op::ThreeWay(_) => Some(Self::new(-1, 1)),
            Op::Math(Math::LeadingZeros | Math::TrailingZeros | Math::BitCount) => Some(Self::new(0, 64)),
            Op::Math(Math::Absolute) => {
                let value = input(0);
                value.negated().map(|negated| Self::new(0, negated.most.max(value.most)))
            }
            Op::Convert(to) => {
                let before = is_integer(graph.kind(inputs[0])).then(|| input(0));
                before.filter(|&before| Self::of_type(to).contains(before)).or(Some(Self::of_type(to)))
            }
            // A byte that is loaded as a boolean may be anything that `Unsafe` has put there.
            Op::Load(access) if access.basic_type == BasicType::Boolean => Some(Self::unsigned(8)),
            Op::Load(access) => Some(Self::of_type(access.basic_type)),
            Op::Select(_) => Some(input(2).hull(input(3))),
            Op::Negate => input(0).negated(),
            Op::Binary(operation) => Self::binary(operation, any, input(0), input(1)),
            _ => None,
        };
        exact.filter(|&exact| any.contains(exact)).unwrap_or(any)
    }

    /// `any` is the interval of the result's kind. What overflows lies outside it.
    fn binary(operation: BinaryOperation, any: Self, left: Self, right: Self) -> Option<Self> {
        use BinaryOperation::*;
        let shift = right.constant().map(|amount| amount as u32 & any.most.count_ones());
        match operation {
            Add => left.plus(right),
            Subtract => left.plus(right.negated()?),
            Multiply => left.times(right),
            Divide => (right.least > 0).then(|| left.hull(Self::new(0, 0))),
            Remainder => {
                let most = right.negated()?.most.max(right.most).max(1) - 1;
                Some(Self::new(left.least.clamp(-most, 0), left.most.clamp(0, most)))
            }
            And => [left, right]
                .iter()
                .filter(|each| each.least >= 0)
                .map(|each| each.most)
                .min()
                .map(|most| Self::new(0, most)),
            Or | Xor => {
                (left.least >= 0 && right.least >= 0).then(|| Self::unsigned((left.most | right.most | 1).ilog2() + 1))
            }
            ShiftLeft => {
                shift.filter(|&shift| shift < 63).and_then(|shift| left.times(Self::new(1 << shift, 1 << shift)))
            }
            UnsignedShiftRight if left.least < 0 => Some(Self::new(0, any.most >> shift?.checked_sub(1)?)),
            ShiftRight | UnsignedShiftRight => Some(match shift {
                Some(shift) => Self::new(left.least >> shift, left.most >> shift),
                None => left.hull(Self::new(0, 0)),
            }),
        }
    }
}

/// These are for integers and references.
impl Test {
    pub const ANY_OUTCOME: u8 = 0b111;

    /// The outcomes of a comparison for which it holds: less, equal and greater are the bits 1, 2 and 4.
    pub fn outcomes(self) -> u8 {
        (-1..=1).map(|order| u8::from(self.condition.holds(order, 0)) << (order + 1)).sum()
    }

    /// Its result, if the possible outcomes decide it, with the `known` tests of the same operands.
    pub fn given(self, possible: u8, known: impl IntoIterator<Item = Self>) -> Option<bool> {
        let applies = |known: &Self| {
            known.order == self.order || matches!(known.condition, Condition::Equal | Condition::NotEqual)
        };
        let possible = known.into_iter().filter(applies).fold(possible, |possible, known| possible & known.outcomes());
        (possible & self.outcomes() == 0 || possible & !self.outcomes() == 0).then_some(possible & self.outcomes() != 0)
    }
}

#[cfg(test)]
mod tests {
    use ibrik_runtime::arithmetic;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::BinaryOperation::*;
    use super::*;

    /// A number of any size, and an interval around it.
    fn member(bits: u32) -> impl Strategy<Value = (i64, Interval)> {
        let number = move || (any::<i64>(), 64 - bits..64).prop_map(|(value, shift)| value >> shift);
        (number(), number(), any::<bool>()).prop_map(|(value, other, is_alone)| {
            let other = if is_alone { value } else { other };
            (value, Interval::new(value.min(other), value.max(other)))
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::with_cases(3000) })]

        #[test]
        fn a_result_lies_in_its_interval(ints in [member(32), member(32)], longs in [member(64), member(64)]) {
            for (kind, [left, right]) in [(Kind::Int, ints), (Kind::Long, longs)] {
                let any = Interval::of_kind(kind);
                for operation in [Add, Subtract, Multiply, Divide, Remainder, And, Or, Xor, ShiftLeft, ShiftRight, UnsignedShiftRight] {
                    let interval = Interval::binary(operation, any, left.1, right.1).filter(|&exact| any.contains(exact));
                    if let Some((interval, bits)) = interval.zip(arithmetic::binary(operation, kind, left.0 as u64, right.0 as u64)) {
                        let result = if kind == Kind::Int { (bits as i32).into() } else { bits as i64 };
                        prop_assert!(interval.contains(Interval::new(result, result)), "{operation:?} {kind:?}");
                    }
                }
            }
        }
    }
}
