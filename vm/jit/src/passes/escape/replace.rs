//! Scalar replacement: follows the objects of a plan through the blocks, with what each holds at each point.

use alloc::vec;
use alloc::vec::Vec;

use ibrik_classfile::bytecode::BinaryOperation;
use ibrik_classfile::{BasicType, Kind};
use ibrik_runtime::compiled::Form;

use super::objects::Part;
use super::plan::{Family, Plan};
use crate::ir::{Access, BlockId, Boxing, Graph, Inputs, NodeId, Op, Schedule, Shape, StateCopies, StateId, Test};

/// Objects, in the order of their nodes. Each has a virtual node with its fields, or else the node that has made it.
type Contents = Vec<(NodeId, NodeId)>;

fn content(contents: &Contents, object: NodeId) -> Option<NodeId> {
    contents.binary_search_by_key(&object, |entry| entry.0).ok().map(|position| contents[position].1)
}

/// A virtual node of a loop's phis, and by predecessor the object whose fields they take.
struct Carried {
    header: BlockId,
    phis: NodeId,
    sources: Inputs,
}

struct Pass<'a> {
    graph: &'a mut Graph,
    plan: &'a Plan,
    /// By node, its value.
    replacements: Vec<Option<NodeId>>,
    /// By block, at its end.
    at_end: Vec<Contents>,
    carried: Vec<Carried>,
    /// The block that is being rewritten, its nodes so far, and the objects after those.
    block: BlockId,
    nodes: Vec<NodeId>,
    contents: Contents,
    /// What states and older virtual objects have become, for as long as the contents stay the same.
    copies: StateCopies,
    has_held_objects: bool,
}

/// Says whether a replaced object has held others, which may not escape any more.
pub fn carry_out(graph: &mut Graph, schedule: &Schedule, plan: &Plan) -> bool {
    let (replacements, at_end) = (vec![None; graph.nodes.len()], vec![Contents::new(); graph.blocks.len()]);
    let (carried, nodes, contents, copies, has_held_objects) = Default::default();
    let block = Graph::ENTRY;
    let mut pass =
        Pass { graph, plan, replacements, at_end, carried, block, nodes, contents, copies, has_held_objects };
    for &block in &schedule.order {
        pass.block = block;
        pass.enter(pass.graph[block].predecessors.iter().any(|&from| schedule.is_back_edge(from, block)));
        plan.starts.get(&block).into_iter().flatten().for_each(|&object| pass.make(object));
        for node in core::mem::take(&mut pass.graph[block].nodes) {
            if pass.keeps(node) {
                pass.nodes.push(node);
            }
        }
        pass.graph[block].nodes = core::mem::take(&mut pass.nodes);
        pass.at_end[block.index()] = core::mem::take(&mut pass.contents);
    }
    schedule.order.iter().for_each(|&block| pass.rename_phi_inputs(block));
    pass.close_loops();
    pass.graph.replace(&pass.replacements);
    pass.has_held_objects
}

impl<'a> Pass<'a> {
    fn family(&self, object: NodeId) -> &'a Family {
        &self.plan.families[self.plan.objects[&object]]
    }

    fn is_virtual(&self, node: NodeId) -> bool {
        self.graph.shape(node).is_some()
    }

    fn add(&mut self, op: Op, kind: Option<Kind>, inputs: &[NodeId], state: Option<StateId>) -> NodeId {
        let node = self.graph.create(self.block, op, kind, inputs, state);
        self.nodes.push(node);
        node
    }

    /// A virtual node with the shape of another.
    fn refilled(&mut self, content: NodeId, fields: &[NodeId]) -> NodeId {
        self.graph.create(Graph::ENTRY, self.graph[content].op, Some(Kind::Reference), fields, None)
    }

    fn start(&mut self, contents: Contents) {
        self.contents = contents;
        self.copies.clear();
    }

    fn set(&mut self, object: NodeId, content: NodeId) {
        let mut contents = core::mem::take(&mut self.contents);
        match contents.binary_search_by_key(&object, |entry| entry.0) {
            Ok(position) => contents[position].1 = content,
            Err(position) => contents.insert(position, (object, content)),
        }
        self.start(contents);
    }

    /// Finds the contents at the start of the block, and takes out its phis that are objects.
    fn enter(&mut self, is_header: bool) {
        let (block, plan) = (self.block, self.plan);
        let Some(&first) = self.graph[block].predecessors.first() else { return };
        self.start(self.at_end[first.index()].clone());
        let ways = self.graph[block].predecessors.len();
        if ways == 1 && self.graph[block].phis.is_empty() {
            return;
        }
        let mut objects: Vec<(NodeId, Inputs)> =
            self.contents.iter().map(|&(object, _)| (object, Inputs::from_elem(object, ways))).collect();
        let phis: Vec<_> = self.graph[block].phis.extract_if(.., |phi| plan.objects.contains_key(phi)).collect();
        objects.extend(phis.into_iter().map(|phi| (phi, self.graph[phi].inputs.clone())));
        objects.sort_unstable_by_key(|entry| entry.0);
        let merge = |(object, sources): (NodeId, Inputs)| {
            Some((object, if is_header { self.carry(sources) } else { self.meet(&sources) }?))
        };
        let contents = objects.into_iter().filter_map(merge).collect();
        self.start(contents);
    }

    /// What an object holds in a loop's header, if it is `sources` on the ways in.
    fn carry(&mut self, sources: Inputs) -> Option<NodeId> {
        let (header, first) = (self.block, content(&self.contents, sources[0])?);
        if !self.is_virtual(first) {
            return Some(first);
        }
        let values = self.graph[first].inputs.clone();
        let phis: Inputs = values.into_iter().map(|value| self.graph.add_phi(header, &[value])).collect();
        let phis = self.refilled(first, &phis);
        self.carried.push(Carried { header, phis, sources });
        Some(phis)
    }

    fn close_loops(&mut self) {
        for Carried { header, phis, sources } in core::mem::take(&mut self.carried) {
            for (latch, source) in self.graph[header].predecessors.clone().into_iter().zip(sources).skip(1) {
                // One that is not virtual any more is dead.
                let last = content(&self.at_end[latch.index()], source).filter(|&last| self.is_virtual(last));
                let values = self.graph[last.unwrap_or(phis)].inputs.clone();
                for (phi, value) in self.graph[phis].inputs.clone().into_iter().zip(values) {
                    self.graph[phi].inputs.push(value);
                }
            }
        }
    }

    /// What an object holds where paths meet, on which it is `sources`. Nothing, if it is dead.
    fn meet(&mut self, sources: &[NodeId]) -> Option<NodeId> {
        let ways = self.graph[self.block].predecessors.iter().zip(sources);
        let each: Inputs =
            ways.map(|(from, &source)| content(&self.at_end[from.index()], source)).collect::<Option<_>>()?;
        let is_one_object = sources.iter().all(|&source| source == sources[0]);
        if is_one_object && each.iter().all(|&content| content == each[0]) {
            return Some(each[0]);
        }
        if !each.iter().all(|&content| self.is_virtual(content)) {
            return None;
        }
        let count = self.graph[each[0]].inputs.len();
        let field = |position: usize| {
            let values: Inputs = each.iter().map(|&content| self.graph[content].inputs[position]).collect();
            let is_same = values.iter().all(|&value| value == values[0]);
            if is_same { values[0] } else { self.graph.add_phi(self.block, &values) }
        };
        let fields: Inputs = (0..count).map(field).collect();
        Some(self.refilled(each[0], &fields))
    }

    /// An object that escapes into a phi has been made by then.
    fn rename_phi_inputs(&mut self, block: BlockId) {
        let Graph { nodes, blocks, .. } = &mut *self.graph;
        for phi in &blocks[block.index()].phis {
            for (input, from) in nodes[phi.index()].inputs.iter_mut().zip(&blocks[block.index()].predecessors) {
                *input = content(&self.at_end[from.index()], *input).unwrap_or(*input);
            }
        }
    }

    /// Makes a virtual object real, at the start of a block that follows a branch.
    fn make(&mut self, object: NodeId) {
        let (Family { mould, model, parts }, graph) = (self.family(object), &self.graph);
        let values = graph[content(&self.contents, object).expect("the object is live")].inputs.clone();
        let (mut inputs, state) =
            (graph[*model].inputs.clone(), graph[graph.exit(graph[self.block].predecessors[0])].state);
        if mould.is_box() {
            inputs[0] = values[0];
        }
        let made = self.add(self.graph[*model].op, Some(Kind::Reference), &inputs, state);
        for (&Part { access, index, .. }, value) in parts.iter().zip(values).filter(|_| !mould.is_box()) {
            if self.graph.bits(value) != Some(0) {
                let inputs: Inputs = [made].into_iter().chain(index).chain([value]).collect();
                self.add(Op::Store(access), None, &inputs, None);
            }
        }
        self.set(object, made);
    }

    /// Takes a node's effect on the objects into account, and says whether the node is still needed.
    fn keeps(&mut self, node: NodeId) -> bool {
        if self.plan.objects.contains_key(&node) {
            self.begin(node);
            return false;
        }
        let mut virtuals = [None; 2];
        for (position, input) in self.graph[node].inputs.clone().into_iter().enumerate() {
            match content(&self.contents, input) {
                Some(content) if self.is_virtual(content) => virtuals[position] = Some(content),
                Some(made) => self.graph[node].inputs[position] = made,
                None => (),
            }
        }
        match (self.graph[node].op, virtuals) {
            (_, [None, None]) => (),
            (Op::Guard { .. } | Op::Branch(_) | Op::Select(_), _) => self.compare(node, virtuals),
            (_, [content, _]) => {
                self.apply(node, content.expect("any other use is an escape"));
                return false;
            }
        }
        let bits =
            |position: usize| self.graph.bits(Graph::resolve(&self.replacements, self.graph[node].inputs[position]));
        if let Op::Guard { test, .. } = self.graph[node].op
            && let (Some(left), Some(right)) = (bits(0), bits(1))
            && test.holds(self.graph.kind(self.graph[node].inputs[0]), left, right)
        {
            return false;
        }
        self.graph[node].state = self.graph[node].state.map(|state| self.state(state));
        true
    }

    fn begin(&mut self, object: NodeId) {
        let Family { mould, parts, .. } = self.family(object);
        let (class, form, fields) = (mould.class, mould.form, parts.iter().map(Part::key).collect());
        let shape = self.graph.add_shape(Shape { class, form, locks: 0, fields });
        let values: Inputs = match mould.is_box() {
            true => self.graph[object].inputs[..1].into(),
            false => parts.iter().map(|part| self.graph.zero(part.access.basic_type)).collect(),
        };
        let content = self.graph.virtual_object(shape, &values);
        self.set(object, content);
    }

    /// Does to a virtual object what a node would have done to the real one, its first input.
    fn apply(&mut self, node: NodeId, content: NodeId) {
        let (op, inputs) = (self.graph[node].op, self.graph[node].inputs.clone());
        let (Family { mould, parts, .. }, mut values) = (self.family(inputs[0]), self.graph[content].inputs.clone());
        let part = mould.part(self.graph, node).and_then(|own| parts.iter().position(|part| part.key() == own.key()));
        self.replacements[node.index()] = match (op, part, mould.form) {
            (Op::Load(_), Some(part), _) => Some(values[part]),
            (Op::ClassOf, ..) => Some(self.graph.constant(Kind::Int, mould.class.address().into())),
            (Op::ArrayLength, _, Form::Array(length)) => Some(self.graph.constant(Kind::Int, length.into())),
            (Op::Store(access), Some(part), _) => {
                values[part] = self.as_loaded(access, inputs[inputs.len() - 1]);
                let changed = self.refilled(content, &values);
                return self.set(inputs[0], changed);
            }
            (Op::MonitorEnter | Op::MonitorExit, ..) => {
                let mut shape = self.graph.shape(content).expect("it is virtual").clone();
                shape.locks = if op == Op::MonitorEnter { shape.locks + 1 } else { shape.locks - 1 };
                let shape = self.graph.add_shape(shape);
                let changed = self.graph.virtual_object(shape, &values);
                return self.set(inputs[0], changed);
            }
            (Op::Freeze, ..) => None,
            _ => unreachable!("{op:?} is an escape"),
        };
    }

    /// What a load would give after a store of `value`. Only a field's has been narrowed already.
    fn as_loaded(&mut self, access: Access, value: NodeId) -> NodeId {
        match access.basic_type {
            BasicType::Reference => self.has_held_objects |= !self.graph[value].op.is_constant(),
            narrow @ (BasicType::Byte | BasicType::Char | BasicType::Short) if access == Access::element(narrow) => {
                return self.add(Op::Convert(narrow), Some(Kind::Int), &[value], None);
            }
            _ => (),
        }
        value
    }

    /// Rewrites the operands of a test of references, of which at least one is virtual.
    fn compare(&mut self, node: NodeId, virtuals: [Option<NodeId>; 2]) {
        let operands = [0, 1].map(|position| self.graph[node].inputs[position]);
        let (own, other) = if virtuals[0].is_some() { (0, 1) } else { (1, 0) };
        let model = &self.graph[self.family(operands[own]).model];
        if let (Op::Box(boxing), Some(content), None) = (model.op, virtuals[own], virtuals[other])
            && self.graph.bits(operands[other]).is_none()
        {
            self.graph[node].inputs[own] = self.cached(boxing, self.graph[content].inputs[0], model.inputs[1]);
        } else {
            let numbers = [0, u64::from(operands[0] != operands[1])].map(|bits| self.graph.constant(Kind::Int, bits));
            self.graph[node].inputs[..2].copy_from_slice(&numbers);
        }
    }

    /// The cache's box for a value. If it has none, then the cache itself, which is the same as nothing a program has.
    fn cached(&mut self, boxing: Boxing, value: NodeId, cache: NodeId) -> NodeId {
        let (kind, choose) = (self.graph.kind(value), Op::Select(Test::BELOW));
        let [lowest, count, zero] =
            [boxing.lowest.into(), boxing.count.into(), 0].map(|number: i64| self.graph.constant(kind, number as u64));
        let distance = self.add(Op::Binary(BinaryOperation::Subtract), Some(kind), &[value, lowest], None);
        let mut index = self.add(choose, Some(kind), &[distance, count, distance, zero], None);
        if kind == Kind::Long {
            index = self.add(Op::Convert(BasicType::Int), Some(Kind::Int), &[index], None);
        }
        let load = Op::Load(Access::element(BasicType::Reference));
        let element = self.add(load, Some(Kind::Reference), &[cache, index], None);
        self.add(choose, Some(Kind::Reference), &[distance, count, element, cache], None)
    }

    /// The state with each object as it is now.
    fn state(&mut self, id: StateId) -> StateId {
        if self.contents.is_empty() {
            return id;
        }
        self.copies.state(self.graph, id, &|value| content(&self.contents, value))
    }
}
