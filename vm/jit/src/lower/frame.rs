//! The slots of the frame, and the tables that tell the runtime what is in them at each call.

use alloc::vec;
use alloc::vec::Vec;

use cranelift_codegen::CompiledCode;
use cranelift_codegen::ir::{self, Function, InstBuilder, SourceLoc, StackSlot, StackSlotData, StackSlotKind, Value};
use hashbrown::HashMap;
use ibrik_classfile::Kind;
use ibrik_runtime::compiled::{Bailout, Compilation, Location, OnThrow, Scope, Site, VirtualObject};

use super::listing::FIRST_MARK;
use super::{Lowering, WORD, type_of};
use crate::ir::{Graph, NodeId, Op, StateId};

const SLOT_SIZE: u32 = 8;
/// A frame is written before the stack is checked, so it must fit well within the stack's headroom.
const LARGEST_FRAME: u32 = 24 * 1024;

struct PendingSite {
    state: StateId,
    on_throw: OnThrow,
    /// The slots that hold references.
    references: Vec<u32>,
}

pub struct FrameLayout {
    area: StackSlot,
    /// By node. A value keeps one slot for all its life, so a state reads the same at every site.
    slots: Vec<Option<u32>>,
    /// By slot, the last point at which it is taken.
    taken_until: Vec<u32>,
    sites: Vec<PendingSite>,
}

impl FrameLayout {
    pub fn new(function: &mut Function, graph: &Graph) -> Self {
        let area = function.create_sized_stack_slot(StackSlotData::new(
            StackSlotKind::ExplicitSlot,
            0,
            SLOT_SIZE.ilog2() as u8,
        ));
        Self { area, slots: vec![None; graph.nodes.len()], taken_until: Vec::new(), sites: Vec::new() }
    }

    pub fn reserve(&self, function: &mut Function) {
        function.sized_stack_slots[self.area].size = self.taken_until.len() as u32 * SLOT_SIZE;
    }

    pub fn describe(self, graph: &Graph, code: &CompiledCode) -> Result<Compilation, Bailout> {
        let buffer = &code.buffer;
        assert!(buffer.relocs().is_empty(), "compiled code names nothing by relocation");
        let layout = buffer.frame_layout().expect("the function has a frame");
        if layout.frame_to_fp_offset > LARGEST_FRAME {
            return Err(Bailout::Unfit("its frame is too large"));
        }
        let first = layout.stackslots[self.area].offset as i32 - layout.frame_to_fp_offset as i32;
        let mut locations = Locations { graph, slots: &self.slots, first, positions: HashMap::new() };

        let mut tables = Compilation { code: buffer.data().into(), ..Compilation::default() };
        let mut scopes = vec![None; graph.states.len()];
        let ranges = buffer.get_srclocs_sorted();
        for return_offset in buffer.call_sites().map(|call| call.ret_addr) {
            let range = ranges.get(ranges.partition_point(|range| range.end < return_offset));
            let Some(range) = range.filter(|range| range.start < return_offset && range.loc.bits() < FIRST_MARK) else {
                continue;
            };
            let site = &self.sites[range.loc.bits() as usize];
            let missing: Vec<_> =
                graph.state_chain(Some(site.state)).take_while(|state| scopes[state.index()].is_none()).collect();
            for &id in missing.iter().rev() {
                let (state, start) = (&graph[id], tables.values.len() as u32);
                for &(slot, value) in &state.values {
                    let location = locations.of(value, &mut tables)?;
                    tables.values.push((slot, location));
                }
                let (caller, values) =
                    (state.caller.and_then(|caller| scopes[caller.index()]), start..tables.values.len() as u32);
                scopes[id.index()] = Some(tables.scopes.len() as u32);
                tables.scopes.push(Scope {
                    method: state.method,
                    index: state.index,
                    resume: state.resume,
                    stack_depth: state.stack_depth,
                    caller,
                    values,
                });
            }
            let start = tables.references.len() as u32;
            tables.references.extend(site.references.iter().map(|&slot| locations.offset(slot)));
            let (scope, references) =
                (scopes[site.state.index()].expect("it was just described"), start..tables.references.len() as u32);
            tables.sites.push(Site { return_offset, scope, on_throw: site.on_throw, references });
        }
        tables.sites.shrink_to_fit();
        tables.scopes.shrink_to_fit();
        tables.values.shrink_to_fit();
        tables.numbers.shrink_to_fit();
        tables.objects.shrink_to_fit();
        tables.references.shrink_to_fit();
        Ok(tables)
    }
}

struct Locations<'a> {
    graph: &'a Graph,
    slots: &'a [Option<u32>],
    /// The offset of the first slot from the frame pointer.
    first: i32,
    /// The position of each number and each virtual object that has been described.
    positions: HashMap<NodeId, usize>,
}

impl Locations<'_> {
    /// It fits, by [`LARGEST_FRAME`].
    fn offset(&self, slot: u32) -> i16 {
        (self.first + (slot * SLOT_SIZE) as i32) as i16
    }

    fn of(&mut self, node: NodeId, tables: &mut Compilation) -> Result<Location, Bailout> {
        let graph = self.graph;
        let narrow = |position: usize| u16::try_from(position).map_err(|_| Bailout::Unfit("it is too large"));
        Ok(match (graph[node].op, graph.shape(node)) {
            (Op::Constant(bits), _) => Location::Constant(narrow(*self.positions.entry(node).or_insert_with(|| {
                tables.numbers.push(bits);
                tables.numbers.len() - 1
            }))?),
            (Op::Object(position), _) => Location::Object(narrow(position as usize)?),
            (_, None) => {
                Location::Frame(self.offset(self.slots[node.index()].expect("a value of a state is in the frame")))
            }
            (_, Some(shape)) => {
                if !self.positions.contains_key(&node) {
                    let fields =
                        shape.fields.iter().zip(&graph[node].inputs).filter(|field| graph.bits(*field.1) != Some(0));
                    let fields = fields
                        .map(|(&(offset, basic_type), &value)| Ok((offset, basic_type, self.of(value, tables)?)))
                        .collect::<Result<_, _>>()?;
                    self.positions.insert(node, tables.objects.len());
                    let (class, form, locks) = (shape.class, shape.form, shape.locks);
                    tables.objects.push(VirtualObject { class, form, locks, fields });
                }
                Location::Virtual(narrow(self.positions[&node])?)
            }
        })
    }
}

impl Lowering<'_> {
    fn slot(&mut self, node: NodeId) -> u32 {
        let ((start, end), FrameLayout { slots, taken_until, .. }) =
            (self.liveness.spans[node.index()], &mut self.frame);
        *slots[node.index()].get_or_insert_with(|| {
            let slot = taken_until.iter().position(|&until| until < start).unwrap_or(taken_until.len());
            taken_until.resize(taken_until.len().max(slot + 1), 0);
            taken_until[slot] = end;
            slot as u32
        })
    }

    pub(super) fn load_from_frame(&mut self, node: NodeId) -> Value {
        let offset = (self.slot(node) * SLOT_SIZE) as i32;
        self.code.ins().stack_load(WORD, type_of(self.graph.kind(node)), self.frame.area, offset)
    }

    /// Stores a value in its slot unless it is there, for a path that leaves the main one.
    pub(super) fn copy_to_frame(&mut self, node: NodeId) {
        if !self.places[node.index()].is_in_frame {
            let (value, offset) = (self.value(node), (self.slot(node) * SLOT_SIZE) as i32);
            self.code.ins().stack_store(WORD, value, self.frame.area, offset);
        }
    }

    pub(super) fn put_in_frame(&mut self, node: NodeId) {
        self.copy_to_frame(node);
        self.places[node.index()].is_in_frame = true;
    }

    /// Makes `call` a site of the node's state, at which `kept` are in the frame.
    pub(super) fn record_site(&mut self, call: ir::Inst, node: NodeId, kept: &[NodeId]) {
        let (graph, state) = (self.graph, self.graph[node].state.expect("a site has a state"));
        let on_throw = match graph[node].op {
            Op::Call { catches: true } | Op::Service { catches: true, .. } => OnThrow::Catch,
            _ if graph[state].is_covered => OnThrow::Deoptimize,
            _ => OnThrow::Unwind,
        };
        let references =
            kept.iter().filter(|&&value| graph.kind(value) == Kind::Reference).map(|&value| self.slot(value)).collect();
        self.code.func.set_srcloc(call, SourceLoc::new(self.frame.sites.len() as u32));
        self.frame.sites.push(PendingSite { state, on_throw, references });
    }
}
