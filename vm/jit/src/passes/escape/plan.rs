//! Decides which objects become virtual, and where those that escape are made.
//!
//! Objects that meet in phis form a family, which shares one shape. A phi takes over from its inputs, so each of those
//! must end there: no other name may be left by which to tell that they were the same.

use alloc::vec::Vec;
use core::cell::OnceCell;

use hashbrown::HashMap;

use super::locks;
use super::objects::{Mould, Object, Objects, Part};
use super::ranges::Uses;
use crate::ir::{Access, BlockId, Graph, NodeId, Op, Schedule};

/// An object moves to the paths where it escapes if they are so few, and take no more than this share of its runs.
const MAX_STARTS: usize = 4;
const MAX_SHARE: f32 = 0.8;
/// The smallest reference.
const REFERENCE_SIZE: u32 = 4;

pub struct Family {
    pub mould: Mould,
    pub model: NodeId,
    pub parts: Vec<Part>,
}

#[derive(Default)]
pub struct Plan {
    pub families: Vec<Family>,
    /// By object, the position of its family.
    pub objects: HashMap<NodeId, usize>,
    /// The objects to make at the start of each block.
    pub starts: HashMap<BlockId, Vec<NodeId>>,
}

struct Planner<'a> {
    graph: &'a Graph,
    schedule: &'a Schedule,
    objects: &'a Objects,
    /// Most methods never need them.
    uses: OnceCell<Uses>,
    plan: Plan,
}

/// Gives nothing if every object stays as it is.
pub fn make(graph: &Graph, schedule: &Schedule) -> Option<Plan> {
    let objects = Objects::find(graph, schedule);
    let mut planner = Planner { graph, schedule, objects: &objects, uses: OnceCell::new(), plan: Plan::default() };
    let mut is_taken = alloc::vec![false; objects.all.len()];
    for first in 0..objects.all.len() {
        let (mut members, mut pending) = (Vec::new(), alloc::vec![first]);
        while let Some(position) = pending.pop() {
            if !core::mem::replace(&mut is_taken[position], true) {
                let object = &objects.all[position];
                let inputs = graph[object.node].inputs.iter().filter(|_| graph[object.node].op == Op::Phi);
                let relatives = inputs.chain(object.merges.iter().map(|(phi, _)| phi));
                pending.extend(relatives.filter_map(|&node| objects.position(node)));
                members.push(position);
            }
        }
        if members.len() < 2 || planner.admit(&members).is_none() {
            for &position in members.iter().filter(|&&position| graph[objects.all[position].node].op != Op::Phi) {
                planner.admit(&[position]);
            }
        }
    }
    Some(planner.plan).filter(|plan| !plan.families.is_empty())
}

impl Planner<'_> {
    /// Adds a family to the plan, if it gains from that. An object that comes alone escapes into its phis.
    fn admit(&mut self, members: &[usize]) -> Option<()> {
        let objects = || members.iter().map(|&position| &self.objects.all[position]);
        let mut starts = Vec::new();
        for (&position, object) in members.iter().zip(objects()) {
            starts.extend(self.starts(position, members.len() > 1)?.into_iter().map(|start| (start, object.node)));
        }
        let &Object { mould, model, .. } = objects().next()?;
        let mut parts: Vec<Part> = objects().flat_map(|object| object.parts.iter().copied()).collect();
        if let Op::Box(boxing) = self.graph[model].op {
            parts.push(Part { access: Access::field(boxing.field), index: None, offset: boxing.field.offset() });
        }
        parts.sort_unstable_by_key(|part| part.offset);
        parts.dedup_by_key(|part| part.key());
        let end = |part: &Part| part.offset + part.access.basic_type.primitive_size().unwrap_or(REFERENCE_SIZE);
        if parts.windows(2).any(|pair| end(&pair[0]) > pair[1].offset) || mould.is_box() && parts.len() > 1 {
            return None;
        }
        starts.into_iter().for_each(|(start, object)| self.plan.starts.entry(start).or_default().push(object));
        let family = self.plan.families.len();
        self.plan.objects.extend(objects().map(|object| (object.node, family)));
        self.plan.families.push(Family { mould, model, parts });
        Some(())
    }

    /// The blocks at whose start an object must be made, if it can be virtual until then.
    fn starts(&self, position: usize, has_family: bool) -> Option<Vec<BlockId>> {
        let (graph, object) = (self.graph, &self.objects.all[position]);
        if object.escapes.is_empty() && object.merges.is_empty() && !has_family {
            let is_sound = object.locks.is_empty() || locks::are_balanced(graph, self.schedule, object);
            return is_sound.then(Vec::new);
        }
        let home = graph[object.node].block;
        let (merges, unmerged) = if has_family { (&object.merges[..], &[][..]) } else { (&[][..], &object.merges[..]) };
        let mut escapes = (object.escapes.iter().copied())
            .chain(object.locks.iter().map(|lock| lock.0))
            .chain(unmerged.iter().map(|merge| merge.1));
        if escapes.clone().any(|block| block == home || graph[block].frequency == graph[home].frequency) {
            return None;
        }
        let uses = self.uses.get_or_init(|| Uses::find(graph, self.schedule, self.objects));
        let mut range = uses.range(graph, position, home);
        escapes.try_for_each(|block| range.make_real_in(graph, self.schedule, block))?;

        let ends_there = |&(phi, from): &(NodeId, BlockId)| {
            let is_only_phi = merges.iter().all(|&other| other.1 != from || other.0 == phi);
            is_only_phi && !range.real.contains(&from) && !range.live.contains(&graph[phi].block)
        };
        let runs: f32 = range.starts.iter().map(|&start| graph[start].frequency).sum();
        let pays = range.starts.len() <= MAX_STARTS && runs <= MAX_SHARE * graph[home].frequency;
        (pays && merges.iter().all(ends_there)).then_some(range.starts)
    }
}
