//! What is known about values: by their definition, and from the tests that dominate the current block.

use hashbrown::HashMap;
use ibrik_classfile::{FieldType, Kind};
use ibrik_runtime::{Class, Method};
use smallvec::SmallVec;

use super::Builder;
use crate::ir::{BlockId, Interval, NodeId, Op, Order, Test};

/// Only so many of the latest entries for one key are looked at, which keeps huge methods linear.
pub const RECENT: usize = 16;

/// What is known about a reference.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Type {
    /// Unless it is null, it is an instance of this.
    pub class: Option<&'static Class>,
    pub is_exact: bool,
    pub is_non_null: bool,
}

impl Type {
    pub const NON_NULL: Self = Self { class: None, is_exact: false, is_non_null: true };

    pub fn bounded(class: &'static Class) -> Self {
        Self { class: Some(class), is_exact: class.is_leaf(), is_non_null: false }
    }

    pub fn exactly(class: &'static Class) -> Self {
        Self { class: Some(class), is_exact: true, is_non_null: true }
    }

    /// What a descriptor in `class` promises. The verifier lets any object pass for an interface.
    pub fn declared(class: &Class, field_type: FieldType) -> Self {
        let declared = field_type.class_name().and_then(|name| {
            class
                .loader()
                .find_loaded(name)
                .or_else(|| name.starts_with(b"java/").then(|| ibrik_runtime::vm().boot_loader().find_loaded(name))?)
        });
        declared.filter(|class| !class.element().is_interface()).map_or_else(Self::default, Self::bounded)
    }

    pub fn receiver(method: &Method) -> Self {
        let class = method.class();
        Self { is_non_null: true, ..if class.is_interface() { Self::default() } else { Self::bounded(class) } }
    }

    pub fn may_be_value(self) -> bool {
        self.class.is_none_or(|class| if self.is_exact { class.is_value() } else { class.admits_values() })
    }

    pub fn exact_class(self) -> Option<&'static Class> {
        self.class.filter(|_| self.is_exact)
    }

    /// What holds if both do.
    fn and(self, other: Self) -> Self {
        let keeps_own = match (self.class, other.class) {
            (Some(own), Some(new)) => self.is_exact || !other.is_exact && own.is_subtype_of(new),
            (_, new) => new.is_none(),
        };
        Self { is_non_null: self.is_non_null || other.is_non_null, ..if keeps_own { self } else { other } }
    }

    /// What holds if either does.
    fn or(self, other: Self) -> Self {
        let class = self.class.zip(other.class).and_then(|(own, new)| match own.is_subtype_of(new) {
            true => Some(new),
            false => own.ancestry().find(|ancestor| new.is_subtype_of(ancestor)),
        });
        let is_exact = self.is_exact && other.is_exact && self.class == other.class;
        Self { class, is_exact, is_non_null: self.is_non_null && other.is_non_null }
    }
}

/// Tests that are known to hold, each from some block on.
type Outcomes = SmallVec<[(BlockId, Test); 2]>;

/// Each fact holds in the block that it names and in those that this dominates.
#[derive(Default)]
pub struct Facts {
    /// What a value's definition says, which holds everywhere.
    defined: HashMap<NodeId, Type>,
    types: HashMap<NodeId, SmallVec<[(BlockId, Type); 2]>>,
    /// By the operands, the tests that hold.
    tests: HashMap<(NodeId, NodeId), Outcomes>,
}

impl Builder<'_> {
    pub(super) fn define_type(&mut self, node: NodeId, known: Type) -> NodeId {
        if known != Type::default() {
            self.facts.defined.insert(node, known);
        }
        node
    }

    pub(super) fn learn_type(&mut self, block: BlockId, node: NodeId, known: Type) {
        self.facts.types.entry(node).or_default().push((block, known));
    }

    fn type_in(&self, block: BlockId, node: NodeId) -> Type {
        let learnt = self.facts.types.get(&node).into_iter().flat_map(|facts| facts.iter().rev().take(RECENT).rev());
        let defined = self.facts.defined.get(&node).copied().unwrap_or_default();
        learnt.filter(|fact| self.dominators.dominates(fact.0, block)).fold(defined, |known, fact| known.and(fact.1))
    }

    pub(super) fn type_of(&self, node: NodeId) -> Type {
        self.type_in(self.path.block, node)
    }

    /// Gives a phi with all its inputs the type that they share.
    pub(super) fn infer_phi(&mut self, phi: NodeId) {
        let node = &self.graph[phi];
        if node.kind == Some(Kind::Reference) {
            let objects = node
                .inputs
                .iter()
                .zip(&self.graph[node.block].predecessors)
                .filter(|input| self.graph.bits(*input.0).is_none());
            let has_null = objects.clone().count() < node.inputs.len();
            let shared = objects.map(|(&input, &from)| self.type_in(from, input)).reduce(Type::or).unwrap_or_default();
            self.define_type(phi, Type { is_non_null: shared.is_non_null && !has_null, ..shared });
        }
    }

    /// Records that a normalised test holds from here on in `block`.
    pub(super) fn assume(&mut self, block: BlockId, test: Test, left: NodeId, right: NodeId) {
        self.facts.tests.entry((left, right)).or_default().push((block, test));
        let (node, constant) = (&self.graph[left], self.graph.bits(right));
        match (node.op, constant) {
            (_, Some(0)) if test == Test::NOT_EQUAL && node.kind == Some(Kind::Reference) => {
                self.learn_type(block, left, Type::NON_NULL)
            }
            (Op::ClassOf, Some(_)) if test == Test::EQUAL => {
                let exact = self.graph.class_constant(right).map_or(Type::NON_NULL, Type::exactly);
                self.learn_type(block, node.inputs[0], exact);
            }
            _ => (),
        }
    }

    /// The result of a normalised test, if it is known here.
    pub(super) fn decide(&self, test: Test, left: NodeId, right: NodeId) -> Option<bool> {
        let kind = self.graph.kind(left);
        if let (Some(left), Some(right)) = (self.graph.bits(left), self.graph.bits(right)) {
            return Some(test.holds(kind, left, right));
        }
        let earlier =
            self.facts.tests.get(&(left, right)).into_iter().flat_map(|facts| facts.iter().rev().take(RECENT));
        let mut earlier = earlier.filter(|fact| self.dominators.dominates(fact.0, self.path.block)).map(|fact| fact.1);
        if let Order::Float(_) = test.order {
            return earlier.find(|&known| known == test || known == test.negated()).map(|known| known == test);
        }
        let possible = match kind {
            _ if left == right => Test::EQUAL.outcomes(),
            Kind::Reference if self.are_different(left, right) => Test::NOT_EQUAL.outcomes(),
            Kind::Reference => Test::ANY_OUTCOME,
            _ => Interval::within(&self.graph, left, 2).outcomes(test.order, Interval::within(&self.graph, right, 2)),
        };
        test.given(possible, earlier)
    }

    fn are_different(&self, left: NodeId, right: NodeId) -> bool {
        let is_unique = |node: NodeId| matches!(self.graph[node].op, Op::Object(_) | Op::New(_) | Op::NewArray(_));
        match self.graph.bits(right) {
            Some(_) => self.type_of(left).is_non_null,
            None => is_unique(left) && is_unique(right),
        }
    }

    /// The least and the most that an int can be, by its definition.
    pub(super) fn range(&self, node: NodeId) -> (i32, i32) {
        let range = Interval::within(&self.graph, node, 2);
        (range.least as i32, range.most as i32)
    }
}
