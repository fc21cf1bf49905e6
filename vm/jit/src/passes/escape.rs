//! Scalar replacement: an object that is only ever read and written becomes the values of its fields. Frame states
//! describe it as virtual, and a deoptimisation makes it after all.

use alloc::vec;
use alloc::vec::Vec;

use hashbrown::HashMap;

use crate::ir::{BlockId, Graph, Inputs, NodeId, Op, Place, Schedule, Shape, State, StateId};

/// Each is followed through every block that it dominates, so a huge method has only its first replaced.
const MAX_OBJECTS: usize = 200;

/// Objects, in the order of their nodes, each with the virtual node that holds its fields at some point.
type Contents = Vec<(NodeId, NodeId)>;

/// Says whether it replaced anything. That may stop other objects from escaping.
pub fn replace_objects(graph: &mut Graph, schedule: &Schedule) -> bool {
    let shapes = find_contained(graph, schedule);
    if shapes.is_empty() || !schedule.is_reducible {
        return false;
    }
    let replacements = vec![None; graph.nodes.len()];
    let mut pass =
        Pass { graph, shapes, replacements, contents: Vec::new(), states: HashMap::new(), nested: HashMap::new() };
    let (mut at_end, mut at_header) = (vec![Contents::new(); pass.graph.blocks.len()], Vec::new());
    for &block in &schedule.order {
        let predecessors = pass.graph[block].predecessors.clone();
        if predecessors.iter().any(|&from| schedule.is_back_edge(from, block)) {
            pass.start(at_end[predecessors[0].index()].clone());
            pass.graph[block].entry_state = pass.graph[block].entry_state.map(|state| pass.state(state));
            pass.open_loop(block);
            at_header.push((block, pass.contents.clone()));
        } else {
            pass.meet(block, &predecessors.iter().map(|from| &at_end[from.index()]).collect::<Vec<_>>());
        }
        let mut nodes = core::mem::take(&mut pass.graph[block].nodes);
        nodes.retain(|&node| pass.keeps(node));
        pass.graph[block].nodes = nodes;
        at_end[block.index()] = core::mem::take(&mut pass.contents);
    }
    let Pass { graph, replacements, .. } = pass;
    for (header, contents) in at_header {
        for latch in graph[header].predecessors.clone().into_iter().skip(1) {
            for &(object, phis) in &contents {
                let last = content(&at_end[latch.index()], object).expect("it dominates the loop");
                for (phi, value) in graph[phis].inputs.clone().into_iter().zip(graph[last].inputs.clone()) {
                    graph[phi].inputs.push(value);
                }
            }
        }
    }
    graph.replace(&replacements);
    true
}

fn content(contents: &Contents, object: NodeId) -> Option<NodeId> {
    contents.binary_search_by_key(&object, |entry| entry.0).ok().map(|position| contents[position].1)
}

/// The objects that do not escape, each with the shape of the fields that are used.
fn find_contained(graph: &mut Graph, schedule: &Schedule) -> HashMap<NodeId, u32> {
    let all = || schedule.order.iter().flat_map(|&block| graph[block].phis.iter().chain(&graph[block].nodes).copied());
    let allocation = |node: NodeId| {
        if let Op::New(class) = graph[node].op { Some((node, Shape { class, fields: Vec::new() })) } else { None }
    };
    let mut shapes: HashMap<_, _> = all().filter_map(allocation).take(MAX_OBJECTS).collect();
    for node in all().take(if shapes.is_empty() { 0 } else { usize::MAX }) {
        for (position, input) in graph[node].inputs.iter().enumerate() {
            let Some(shape) = shapes.get_mut(input) else { continue };
            match (graph[node].op, position) {
                (Op::Load(access) | Op::Store(access), 0)
                    if access.is_plain() && matches!(access.place, Place::Field(..)) =>
                {
                    let field = (access.place.offset(), access.basic_type);
                    if !shape.fields.contains(&field) {
                        shape.fields.push(field);
                    }
                }
                (Op::Freeze, _) => (),
                _ => drop(shapes.remove(input)),
            }
        }
    }
    let mut shapes: Vec<_> = shapes.into_iter().collect();
    shapes.sort_unstable_by_key(|entry| entry.0);
    shapes.into_iter().map(|(object, shape)| (object, graph.add_shape(shape))).collect()
}

struct Pass<'a> {
    graph: &'a mut Graph,
    shapes: HashMap<NodeId, u32>,
    /// By load, its value.
    replacements: Vec<Option<NodeId>>,
    contents: Contents,
    /// What states and older virtual objects have become, for as long as the contents stay the same.
    states: HashMap<StateId, StateId>,
    nested: HashMap<NodeId, NodeId>,
}

impl Pass<'_> {
    fn start(&mut self, contents: Contents) {
        self.contents = contents;
        self.states.clear();
        self.nested.clear();
    }

    fn open_loop(&mut self, header: BlockId) {
        let mut contents = core::mem::take(&mut self.contents);
        for (object, content) in &mut contents {
            let phis: Inputs = self.graph[*content]
                .inputs
                .clone()
                .into_iter()
                .map(|value| self.graph.add_phi(header, &[value]))
                .collect();
            *content = self.graph.virtual_object(self.shapes[object], &phis);
        }
        self.start(contents);
    }

    fn meet(&mut self, block: BlockId, ways: &[&Contents]) {
        let mut contents = Contents::new();
        for &(object, first) in ways.first().copied().into_iter().flatten() {
            let Some(each) = ways.iter().map(|way| content(way, object)).collect::<Option<Inputs>>() else { continue };
            if each.iter().all(|&content| content == first) {
                contents.push((object, first));
                continue;
            }
            let count = self.graph[first].inputs.len();
            let field = |position: usize| {
                let values: Inputs = each.iter().map(|&content| self.graph[content].inputs[position]).collect();
                if values.iter().all(|&value| value == values[0]) {
                    values[0]
                } else {
                    self.graph.add_phi(block, &values)
                }
            };

            let fields: Inputs = (0..count).map(field).collect();
            contents.push((object, self.graph.virtual_object(self.shapes[&object], &fields)));
        }
        self.start(contents);
    }

    fn set(&mut self, object: NodeId, fields: &[NodeId]) {
        let (content, mut contents) =
            (self.graph.virtual_object(self.shapes[&object], fields), core::mem::take(&mut self.contents));
        match contents.binary_search_by_key(&object, |entry| entry.0) {
            Ok(position) => contents[position].1 = content,
            Err(position) => contents.insert(position, (object, content)),
        }
        self.start(contents);
    }

    /// Takes a node's effect on the objects into account, and says whether the node is still needed.
    fn keeps(&mut self, node: NodeId) -> bool {
        if let Some(&shape) = self.shapes.get(&node) {
            let types: Vec<_> = self.graph.shapes[shape as usize].fields.iter().map(|field| field.1).collect();
            let zeros: Inputs = types.into_iter().map(|basic_type| self.graph.zero(basic_type)).collect();
            self.set(node, &zeros);
            return false;
        }
        if self.graph[node].op == Op::Freeze {
            return !self.graph[node].inputs.iter().any(|object| self.shapes.contains_key(object));
        }
        if let (Op::Load(access) | Op::Store(access), &[object, ref stored @ ..]) =
            (self.graph[node].op, &self.graph[node].inputs.clone()[..])
            && let Some(content) = content(&self.contents, object)
        {
            let fields = &self.graph.shapes[self.shapes[&object] as usize].fields;
            let position = fields
                .iter()
                .position(|&field| field == (access.place.offset(), access.basic_type))
                .expect("the shape has it");
            let mut values = self.graph[content].inputs.clone();
            match stored.first() {
                Some(&value) => {
                    values[position] = value;
                    self.set(object, &values);
                }
                None => self.replacements[node.index()] = Some(values[position]),
            }
            return false;
        }
        self.graph[node].state = self.graph[node].state.map(|state| self.state(state));
        true
    }

    /// The state with each object as it is now.
    fn state(&mut self, id: StateId) -> StateId {
        if let Some(&known) = self.states.get(&id).or(self.contents.is_empty().then_some(&id)) {
            return known;
        }
        let caller = self.graph[id].caller.map(|caller| self.state(caller));
        let values: Vec<_> =
            self.graph[id].values.clone().into_iter().map(|(slot, value)| (slot, self.value(value))).collect();
        let old = &self.graph[id];
        let new = if (caller, &values) == (old.caller, &old.values) {
            id
        } else {
            self.graph.add_state(State { caller, values, ..self.graph[id] })
        };
        self.states.insert(id, new);
        new
    }

    fn value(&mut self, value: NodeId) -> NodeId {
        let Op::Virtual(shape) = self.graph[value].op else { return content(&self.contents, value).unwrap_or(value) };
        if let Some(&known) = self.nested.get(&value) {
            return known;
        }
        let fields: Inputs = self.graph[value].inputs.clone().into_iter().map(|field| self.value(field)).collect();
        let new = if fields == self.graph[value].inputs { value } else { self.graph.virtual_object(shape, &fields) };
        self.nested.insert(value, new);
        new
    }
}
