//! Builds the graph of a method from its bytecode and profile, in one pass that inlines as it goes.
//!
//! Each node is simplified when it is made, against constants, the checks that dominate it and earlier loads, so that
//! what a call passes is known when its callee is parsed. What the profile has never seen becomes a guard. A guard
//! that fails resumes the interpreter after the last side effect; running from there, it corrects the profile.

mod boxes;
mod bulk;
mod calls;
mod constants;
mod control;
mod dispatch;
mod division;
mod exceptions;
mod facts;
mod instructions;
mod intrinsics;
mod loans;
mod loops;
mod math;
mod memory;
mod packing;
mod parse;
mod raw_access;
mod reflection;
mod scope;
mod simplify;
mod types;
mod values;

use alloc::vec::Vec;

use hashbrown::HashMap;
use ibrik_classfile::Kind;
use ibrik_runtime::compiled::{Bailout, Request};
use ibrik_runtime::{Class, Global, Method, Thread};
use smallvec::SmallVec;

use self::constants::Constants;
use self::control::{Dominators, Path};
use self::facts::Facts;
use self::loops::Guesses;
use self::scope::Scope;
use crate::ir::{Effect, Graph, Inputs, NodeId, Op, StateId};
use crate::lower::Target;

pub struct Built {
    pub graph: Graph,
    pub constants: Vec<Global>,
    pub not_overridden: Vec<&'static Method>,
    pub assumes_no_values: bool,
}

/// The current path has ended: it has left the method, thrown or deoptimised.
struct Ended;

type Flow<T = ()> = Result<T, Ended>;

struct Builder<'a> {
    thread: &'a Thread,
    request: &'a Request,
    target: &'a Target,
    /// The budgets for inlining are divided by this.
    thrift: usize,
    graph: Graph,
    /// Where new nodes go.
    path: Path,
    /// The method that is being parsed.
    scope: Scope,
    /// The methods that it is inlined into.
    callers: Vec<&'static Method>,
    dominators: Dominators,
    facts: Facts,
    /// The nodes that compute each function of its inputs.
    functions: HashMap<(Op, Inputs), SmallVec<[NodeId; 1]>>,
    constants: Constants,
    value_shapes: HashMap<&'static Class, u32>,
    guesses: &'a mut Guesses,
    not_overridden: Vec<&'static Method>,
    assumes_no_values: bool,
}

pub fn build(thread: &Thread, request: &Request, target: &Target, thrift: usize) -> Result<Built, Bailout> {
    let mut guesses = Guesses::default();
    loop {
        let built = attempt(thread, request, target, thrift, &mut guesses)?;
        if !guesses.need_another_attempt() {
            return Ok(built);
        }
    }
}

fn attempt(
    thread: &Thread,
    request: &Request,
    target: &Target,
    thrift: usize,
    guesses: &mut Guesses,
) -> Result<Built, Bailout> {
    let scope = Scope::new(thread, request.method, request.loop_header, request.speculates)
        .ok_or(Bailout::Unfit("its code is not sound"))?;
    let mut graph = Graph::default();
    let path = Path::entry(graph.add_block());
    let mut builder = Builder {
        thread,
        request,
        target,
        thrift,
        graph,
        path,
        scope,
        callers: Vec::new(),
        dominators: Dominators::new(),
        facts: Facts::default(),
        functions: HashMap::new(),
        constants: Constants::default(),
        value_shapes: HashMap::new(),
        guesses,
        not_overridden: Vec::new(),
        assumes_no_values: false,
    };
    builder.foreign_class(request.method.class());
    builder.parse_root();
    Ok(Built {
        graph: builder.graph,
        constants: builder.constants.into_objects(),
        not_overridden: builder.not_overridden,
        assumes_no_values: builder.assumes_no_values,
    })
}

impl Builder<'_> {
    /// Adds a node to the current path, after a buffer for each virtual input.
    fn append(&mut self, op: Op, kind: Option<Kind>, inputs: &[NodeId], state: Option<StateId>) -> NodeId {
        let inputs: Inputs = inputs.iter().map(|&input| self.buffer(input)).collect();
        let node = self.graph.create(self.path.block, op, kind, &inputs, state);
        self.graph[self.path.block].nodes.push(node);
        match op.effect() {
            Effect::None => (),
            effect => {
                self.path.memory.forget(effect, &self.graph, node);
                // What has happened must not happen again after a deoptimisation.
                self.path.guard_state = None;
            }
        }
        node
    }

    /// Gives the result of an operation that is a function of its inputs: a simpler node, an earlier one or a new one.
    fn compute(&mut self, op: Op, kind: Kind, inputs: &[NodeId]) -> NodeId {
        debug_assert!(op.is_function());
        if let Some(simpler) = self.simplify(op, kind, inputs) {
            return simpler;
        }
        let key = (op, Inputs::from(inputs));
        if let Some(earlier) = self.available(&key) {
            return earlier;
        }
        let node = self.append(op, Some(kind), inputs, None);
        self.functions.entry(key).or_default().push(node);
        node
    }

    /// An earlier node that computes this function, and whose result is at hand here.
    fn available(&self, key: &(Op, Inputs)) -> Option<NodeId> {
        let dominates = |node: &NodeId| self.dominators.dominates(self.graph[*node].block, self.path.block);
        self.functions.get(key)?.iter().rev().take(facts::RECENT).copied().find(dominates)
    }

    fn int(&mut self, value: i32) -> NodeId {
        self.graph.constant(Kind::Int, value as u64)
    }

    fn null(&mut self) -> NodeId {
        self.graph.constant(Kind::Reference, 0)
    }

    /// The address of a class or method.
    fn address(&mut self, address: u32) -> NodeId {
        self.graph.constant(Kind::Int, address.into())
    }
}
