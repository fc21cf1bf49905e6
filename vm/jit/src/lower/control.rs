//! Blocks and the edges between them. Where paths meet, the commonest decides which values are in registers and which
//! in the frame, and the others adapt.

use alloc::vec::Vec;

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, BlockCall, InstBuilder, JumpTableData, TrapCode, Value};
use hashbrown::HashSet;
use smallvec::SmallVec;

use super::liveness::phi_inputs;
use super::newborn::Newborn;
use super::rotation::Rotation;
use super::{Lowering, Whereabouts, type_of};
use crate::ir::{BlockId, Graph, NodeId, Op};

/// A loop in whose turns calls are rarer than this keeps its values in registers.
const RARE_CALLS: f32 = 0.2;
/// A loop that turns so often is busy: it has its own copies of the values that it does not change, which live only as
/// long as it runs. The allocator splits a long life badly, into a load for each use.
const BUSY_TURNS: f32 = 4.0;
/// A run of switch cases gets a table if it is this long, and no more than this many times as wide.
const TABLE_CASES: usize = 4;
const TABLE_SPARSENESS: i64 = 4;

pub const UNREACHABLE: TrapCode = TrapCode::unwrap_user(1);

/// The unfinished end of a predecessor.
struct Arrival {
    from: BlockId,
    code: ir::Block,
    newborn: Newborn,
    /// Of each value that is live at the start of the successor, and then of each input of its phis.
    places: Vec<Whereabouts>,
}

/// What a block expects of one live value.
#[derive(Clone, Copy)]
struct Expectation {
    /// The register, if it is the same on every way in.
    place: Whereabouts,
    is_parameter: bool,
}

/// The ways into one block.
#[derive(Default)]
pub struct Edge {
    arrivals: Vec<Arrival>,
    /// Once the block is lowered, for the edges that close a loop.
    start: Option<(ir::Block, Vec<Expectation>)>,
}

impl<'a> Lowering<'a> {
    pub(super) fn blocks(&mut self) {
        let (graph, schedule) = (self.graph, self.schedule);
        let mut rotations: Vec<Rotation> = Vec::new();
        for &block in &schedule.order {
            let rotation = schedule.loop_headed_by(block).and_then(|each| Rotation::of(graph, schedule, each));
            let is_header = || {
                let closes = |&from: &BlockId| schedule.is_reachable(from) && schedule.is_back_edge(from, block);
                rotation.is_none() && graph[block].predecessors.iter().any(closes)
            };
            let rotated = rotations.last().filter(|open| open.body == block).map(|open| open.header);
            if block != Graph::ENTRY {
                self.start_block(block, rotated.or(is_header().then_some(block)));
            }
            // Only the turns of a loop need its poll, and not the way in.
            let is_poll = matches!(graph[graph[block].nodes[0]].op, Op::Poll { .. });
            self.body(block, usize::from(rotation.is_some() && is_poll));
            match rotation.filter(|rotation| rotation.is_entered) {
                Some(rotation) => self.arrive(self.arrival(block, self.current_block(), rotation.body), rotation.body),
                None => self.exit(block),
            }
            rotations.extend(rotation);
            while let Some(Rotation { header, .. }) = rotations.pop_if(|open| open.last == block) {
                self.start_block(header, None);
                self.body(header, 0);
                self.exit(header);
            }
        }
    }

    /// Lowers the nodes from this position on, except the exit.
    fn body(&mut self, block: BlockId, position: usize) {
        let nodes = &self.graph[block].nodes;
        self.wide_indices.clear();
        nodes[position..nodes.len() - 1].iter().for_each(|&node| self.node(node));
    }

    fn carried(&self, from: BlockId, to: BlockId) -> impl Iterator<Item = NodeId> + use<'a> {
        self.liveness.at_start[to.index()].iter().map(|live| live.node).chain(phi_inputs(self.graph, from, to))
    }

    /// The way from the Cranelift block `code` to `to`, with the values where they are now.
    fn arrival(&self, from: BlockId, code: ir::Block, to: BlockId) -> Arrival {
        let leaves_busy_loop = self.schedule.is_exit(from, to) && self.busy_header(from).is_some();
        let place = |node: NodeId| match self.places[node.index()] {
            Whereabouts { is_in_frame: true, .. } if leaves_busy_loop => {
                Whereabouts { register: None, is_in_frame: true }
            }
            place => place,
        };
        let places = self.carried(from, to).map(place).collect();
        let mut newborn = self.newborn.clone();
        phi_inputs(self.graph, from, to).for_each(|input| newborn.share(input));
        Arrival { from, code, newborn, places }
    }

    /// A way that closes a loop is finished at once, which moves values.
    fn arrive(&mut self, arrival: Arrival, to: BlockId) {
        match self.edges[to.index()].start.take() {
            Some(start) => {
                self.conform(&arrival, to, &start, false);
                self.edges[to.index()].start = Some(start);
            }
            None => self.edges[to.index()].arrivals.push(arrival),
        }
    }

    fn restore(&mut self, arrival: &Arrival, to: BlockId) {
        self.code.goto_bottom(arrival.code);
        self.newborn.clone_from(&arrival.newborn);
        self.carried(arrival.from, to)
            .zip(&arrival.places)
            .for_each(|(node, &place)| self.places[node.index()] = place);
    }

    /// Finishes a predecessor: puts each value where the block expects it, and jumps. With `reloads`, the registers
    /// that it passes are new ones.
    fn conform(
        &mut self,
        arrival: &Arrival,
        to: BlockId,
        (start, expectations): &(ir::Block, Vec<Expectation>),
        reloads: bool,
    ) {
        self.restore(arrival, to);
        let mut arguments = Vec::new();
        for (live, expected) in self.liveness.at_start[to.index()].iter().zip(expectations) {
            if expected.place.is_in_frame {
                self.put_in_frame(live.node);
                self.places[live.node.index()].register.take_if(|_| reloads);
            }
            if expected.is_parameter {
                arguments.push(self.value(live.node));
            }
        }
        phi_inputs(self.graph, arrival.from, to).for_each(|input| arguments.push(self.value(input)));
        self.jump(*start, &arguments);
    }

    /// `header` is that of the loop whose code starts here, if any does.
    fn start_block(&mut self, block: BlockId, header: Option<BlockId>) {
        let (graph, arrivals) = (self.graph, core::mem::take(&mut self.edges[block.index()].arrivals));
        let is_header = header.is_some();
        if let ([only], [], false) = (&arrivals[..], &graph[block].phis[..], is_header) {
            return self.restore(only, block);
        }
        let code = self.new_block(graph[block].is_cold);
        let start = match header {
            Some(header) => (code, self.expect_for_loop(block, header)),
            None => (code, self.expect_for_meeting(block, &arrivals)),
        };
        let reloads = header.is_some_and(|header| self.busy_header(header).is_some());
        arrivals.iter().for_each(|arrival| self.conform(arrival, block, &start, reloads));

        self.code.goto_bottom(code);
        // The latest arrival is restored. Nothing is known yet about the ways that close a loop.
        arrivals.iter().for_each(|arrival| self.newborn.meet(&arrival.newborn));
        if is_header {
            self.newborn = Newborn::default();
        }
        let phi = Expectation { place: Whereabouts::default(), is_parameter: true };
        let live = self.liveness.at_start[block.index()].iter().map(|live| live.node).zip(start.1.iter().copied());
        for (node, mut expected) in live.chain(graph[block].phis.iter().map(|&node| (node, phi))) {
            if expected.is_parameter {
                expected.place.register = Some(self.code.func.dfg.append_block_param(code, type_of(graph.kind(node))));
            }
            self.places[node.index()] = expected.place;
        }
        self.edges[block.index()].start = is_header.then_some(start);
    }

    fn expect_for_meeting(&self, block: BlockId, arrivals: &[Arrival]) -> Vec<Expectation> {
        let weight =
            |arrival: &&Arrival| (!self.graph[arrival.from].is_cold, self.graph[arrival.from].frequency.to_bits());
        let commonest = arrivals.iter().max_by_key(weight).expect("a block has a predecessor");
        let expect = |(position, live): (usize, &super::liveness::Live)| {
            let (usual, mut all) =
                (commonest.places[position], arrivals.iter().map(|arrival| arrival.places[position]));
            let register = usual.register.filter(|_| live.is_used || !usual.is_in_frame);
            let is_in_frame = register.is_none() || all.clone().all(|place| place.is_in_frame);
            Expectation {
                place: Whereabouts { register, is_in_frame },
                is_parameter: register.is_some() && all.any(|place| place.register != register),
            }
        };
        self.liveness.at_start[block.index()].iter().enumerate().map(expect).collect()
    }

    /// What a loop does not change is in the frame, so that its safepoints need not store it. It is in a register too
    /// if the loop uses it, unless calls would only take it out again.
    fn expect_for_loop(&self, start: BlockId, header: BlockId) -> Vec<Expectation> {
        let graph = self.graph;
        let blocks = self.schedule.loop_headed_by(header).map_or(&[][..], |each| &each.blocks);
        let usual = (blocks.iter()).map(|&block| &graph[block]).filter(|block| !block.is_cold);
        let calls: f32 = usual
            .clone()
            .filter(|block| block.nodes.iter().any(|&node| graph[node].op.is_call()))
            .map(|block| block.frequency)
            .sum();
        let keeps_registers = calls < RARE_CALLS * graph[header].frequency;
        let used: HashSet<NodeId> = usual
            .flat_map(|block| &block.nodes)
            .filter(|&&node| self.busy_header(graph[node].block).is_none_or(|busy| busy == header))
            .flat_map(|&node| &graph[node].inputs)
            .copied()
            .take_while(|_| keeps_registers)
            .collect();
        let expect = |live: &super::liveness::Live| {
            let changes = start != header && graph[live.node].block == header;
            Expectation {
                place: Whereabouts { register: None, is_in_frame: !changes },
                is_parameter: changes || used.contains(&live.node),
            }
        };
        self.liveness.at_start[start.index()].iter().map(expect).collect()
    }

    /// The header of the innermost loop around a block, if that loop is busy.
    fn busy_header(&self, block: BlockId) -> Option<BlockId> {
        let header = self.schedule.loop_around(block.index())?.blocks[0];
        let (graph, frequency) = (self.graph, self.graph[header].frequency);
        (!graph[header].is_cold && frequency >= BUSY_TURNS * graph[graph[header].predecessors[0]].frequency)
            .then_some(header)
    }

    fn exit(&mut self, block: BlockId) {
        let (graph, exit, successors) = (self.graph, self.graph.exit(block), &self.graph[block].successors);
        let (op, inputs) = (graph[exit].op, &graph[exit].inputs);
        let targets: Vec<_> = match op {
            Op::Goto => [self.current_block()].into(),
            _ => successors.iter().map(|&next| self.new_block(graph[next].is_cold)).collect(),
        };
        match op {
            Op::Branch(test) => {
                let weight = |way: usize| (!graph[successors[way]].is_cold, graph[successors[way]].frequency.to_bits());
                let unlikely = usize::from(weight(0) > weight(1));
                let condition = self.test(test.negated_unless(unlikely == 0), inputs[0], inputs[1]);
                self.code.ins().brif(condition, targets[unlikely], &[], targets[1 - unlikely], &[]);
            }
            Op::Switch(table) => {
                let key = self.value(inputs[0]);
                self.switch(key, &graph.switches[table as usize], &targets);
            }
            Op::Return => {
                let result = inputs.first().map(|&result| self.value(result));
                self.code.ins().return_(result.as_slice());
            }
            Op::Deoptimize => self.deoptimize(exit, super::safepoints::Cause::Guard),
            Op::Unreachable => drop(self.code.ins().trap(UNREACHABLE)),
            _ => (),
        }
        // Each way starts from where the values are at the branch, and not from where an earlier way has put them.
        let arrivals: SmallVec<[_; 2]> =
            successors.iter().zip(targets).map(|(&next, code)| self.arrival(block, code, next)).collect();
        arrivals.into_iter().zip(successors).for_each(|(arrival, &next)| self.arrive(arrival, next));
    }

    /// Halves the cases until they are few or dense. The last target is the default.
    fn switch(&mut self, key: Value, cases: &[(i32, u32)], targets: &[ir::Block]) {
        let default = targets[targets.len() - 1];
        let width =
            cases.first().zip(cases.last()).map_or(0, |(first, last)| i64::from(last.0) - i64::from(first.0) + 1);
        if cases.len() < TABLE_CASES {
            for &(case, target) in cases {
                let matches = self.code.ins().icmp_imm_s(IntCC::Equal, key, i64::from(case));
                self.leave_if(matches, targets[target as usize]);
            }
            self.jump(default, &[]);
        } else if width <= TABLE_SPARSENESS * cases.len() as i64 {
            let mut entries = alloc::vec![default; width as usize];
            cases
                .iter()
                .for_each(|&(case, target)| entries[case.abs_diff(cases[0].0) as usize] = targets[target as usize]);
            let pool = &mut self.code.func.dfg.value_lists;
            let entries: Vec<_> = entries.into_iter().map(|entry| BlockCall::new(entry, [], pool)).collect();
            let table = JumpTableData::new(BlockCall::new(default, [], pool), &entries);
            let (table, first) = (self.code.func.create_jump_table(table), self.int(cases[0].0 as u32));
            let index = self.code.ins().isub(key, first);
            self.code.ins().br_table(index, table);
        } else {
            let ((low, high), lower) = (cases.split_at(cases.len() / 2), self.following_block());
            let is_low = self.code.ins().icmp_imm_s(IntCC::SignedLessThan, key, i64::from(high[0].0));
            self.leave_if(is_low, lower);
            self.switch(key, high, targets);
            self.code.goto_bottom(lower);
            self.switch(key, low, targets);
        }
    }
}
