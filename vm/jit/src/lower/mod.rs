//! Lowers a graph to machine code through Cranelift, which nothing else in the compiler knows.
//!
//! Cranelift sees neither references nor frame states. A value that the runtime must find at a safepoint has a slot of
//! its own in the frame. It is stored there once, at the last moment, and read back when it is next needed. Rare
//! safepoints, such as polls, do their storing and reloading out of line, so that hot values stay in registers.

mod accesses;
mod architecture;
mod arithmetic;
mod boxes;
mod classes;
mod control;
mod emitter;
mod frame;
mod listing;
mod liveness;
mod machine;
mod newborn;
mod objects;
mod rotation;
mod safepoints;
#[cfg(test)]
mod snapshots;
mod stubs;
mod target;
mod vectors;

use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::ops::{Deref, DerefMut};

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{self, AbiParam, InstBuilder, MemFlagsData, Signature, Type, Value, types};
use cranelift_codegen::isa::CallConv;
use hashbrown::HashMap;
use ibrik_classfile::Kind;
use ibrik_runtime::compiled::{Bailout, Compilation, Request};
use ibrik_runtime::thread::offsets;

use self::control::Edge;
use self::emitter::Emitter;
use self::frame::FrameLayout;
use self::liveness::Liveness;
use self::newborn::Newborn;
use self::safepoints::ExitKey;
pub use self::target::Target;
use crate::ir::{Graph, NodeId, Op, Schedule};

/// It has the platform's registers for arguments, and none that a callee must save.
const JAVA: CallConv = CallConv::Winch;
const WORD: Type = types::I64;
/// Every address that compiled code uses has been checked.
const MEMORY: MemFlagsData = MemFlagsData::new().with_notrap();

fn type_of(kind: Kind) -> Type {
    match kind {
        Kind::Int => types::I32,
        Kind::Long | Kind::Reference => WORD,
        Kind::Float => types::F32,
        Kind::Double => types::F64,
    }
}

fn signature(convention: CallConv, parameters: impl IntoIterator<Item = Type>, result: Option<Type>) -> Signature {
    Signature {
        params: parameters.into_iter().map(AbiParam::new).collect(),
        returns: result.into_iter().map(AbiParam::new).collect(),
        call_conv: convention,
    }
}

/// Each value that is used after a safepoint costs code there. Their number can grow with the square of a method's size.
const MAX_RELOADS: usize = 40_000;
/// Cranelift's peak is 900 bytes for each instruction in the median, and under 1,100 in 99 of 100 methods.
const BYTES_PER_INSTRUCTION: usize = 1200;

/// Where a live value is, at one point of the code. It is in at least one place.
#[derive(Clone, Copy, Default)]
struct Whereabouts {
    register: Option<Value>,
    is_in_frame: bool,
}

struct Lowering<'a> {
    graph: &'a Graph,
    schedule: &'a Schedule,
    liveness: &'a Liveness,
    /// The address of each object constant's root.
    roots: &'a [usize],
    code: Emitter<'a>,
    /// By node, at the end of the code so far.
    places: Vec<Whereabouts>,
    frame: FrameLayout,
    /// By block.
    edges: Vec<Edge>,
    exits: HashMap<ExitKey, ir::Block>,
    newborn: Newborn,
    /// The block, index and stride of the latest access to a flat array, and their product.
    last_product: Option<((ir::Block, NodeId, usize), Value)>,
    /// The latest indices of this block, each with itself as a word.
    wide_indices: Vec<(Value, Value)>,
    /// The results of the latest loop of vectors.
    reduced: Vec<Value>,
}

impl<'a> Deref for Lowering<'a> {
    type Target = Emitter<'a>;

    fn deref(&self) -> &Self::Target {
        &self.code
    }
}

impl DerefMut for Lowering<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.code
    }
}

pub fn lower(
    graph: &Graph,
    schedule: &Schedule,
    roots: &[usize],
    request: &Request,
    target: &Target,
    lists: bool,
) -> Result<Lowered, Bailout> {
    let routine = request.method.routine().expect("the graph was built from it");
    let parameters = if request.loop_header.is_some() { &[Kind::Long] } else { routine.parameters() };
    let parameters = [Kind::Int].iter().chain(parameters).map(|&kind| type_of(kind));
    let mut context = Context::new();
    context.func.signature = signature(JAVA, parameters, request.method.result().kind().map(type_of));

    let liveness = Liveness::of(graph, schedule);
    if liveness.after.values().flatten().filter(|live| live.is_used).count() > MAX_RELOADS {
        return Err(Bailout::Unfit("it keeps too many values across too many safepoints"));
    }
    let mut lowering = Lowering {
        graph,
        schedule,
        liveness: &liveness,
        roots,
        places: vec![Whereabouts::default(); graph.nodes.len()],
        frame: FrameLayout::new(&mut context.func, graph),
        code: Emitter::new(&mut context.func, target, lists),
        edges: graph.blocks.iter().map(|_| Edge::default()).collect(),
        exits: HashMap::new(),
        newborn: Newborn::default(),
        last_product: None,
        wide_indices: Vec::new(),
        reduced: Vec::new(),
    };
    lowering.blocks();
    let (frame, marks) = (lowering.frame, lowering.code.marks);
    frame.reserve(&mut context.func);
    Ok(Lowered { context, frame, marks })
}

/// A method in Cranelift's form.
pub struct Lowered {
    context: Context,
    frame: FrameLayout,
    marks: Option<Vec<String>>,
}

impl Lowered {
    /// What [`Self::finish`] takes from Rust's allocator at its peak.
    pub fn memory_needed(&self) -> usize {
        self.context.func.dfg.num_insts() * BYTES_PER_INSTRUCTION
    }

    /// Gives the machine code, and its listing if that was asked for.
    pub fn finish(
        mut self,
        graph: &Graph,
        request: &Request,
        target: &Target,
    ) -> Result<(Compilation, Option<String>), Bailout> {
        match self.context.compile(&*target.isa, &mut ControlPlane::default()) {
            Ok(code) => {
                let listing = self.marks.map(|marks| listing::listing(code, &marks, target));
                Ok((self.frame.describe(graph, code)?, listing))
            }
            Err(error) => match error.inner {
                cranelift_codegen::CodegenError::CodeTooLarge | cranelift_codegen::CodegenError::ImplLimitExceeded => {
                    Err(Bailout::Unfit("it is too large"))
                }
                fault => panic!("cannot compile {:?}: {fault:?}\n{}", request.method, error.func),
            },
        }
    }
}

impl Lowering<'_> {
    /// The value of a node in a register. A constant is made anew for each use.
    fn value(&mut self, node: NodeId) -> Value {
        let (kind, register) = (self.graph.kind(node), self.places[node.index()].register);
        match self.graph[node].op {
            Op::Constant(bits) => match kind {
                Kind::Float => self.code.ins().f32const(ir::immediates::Ieee32::with_bits(bits as u32)),
                Kind::Double => self.code.ins().f64const(ir::immediates::Ieee64::with_bits(bits)),
                _ => self.code.ins().iconst(type_of(kind), bits as i64),
            },
            Op::Object(position) => {
                let root = self.code.word(self.roots[position as usize]);
                self.load(WORD, root, 0)
            }
            _ => register.unwrap_or_else(|| {
                debug_assert!(self.places[node.index()].is_in_frame);
                let value = self.load_from_frame(node);
                *self.places[node.index()].register.insert(value)
            }),
        }
    }

    fn inputs<const COUNT: usize>(&mut self, node: NodeId) -> [Value; COUNT] {
        let graph = self.graph;
        core::array::from_fn(|position| self.value(graph[node].inputs[position]))
    }

    /// Lowers any node but a phi or the exit of a block.
    fn node(&mut self, node: NodeId) {
        let op = self.graph[node].op;
        if op.is_safepoint() {
            (self.newborn.fresh, self.last_product) = (None, None);
            self.wide_indices.clear();
        }
        let register = match op {
            Op::Parameter(number) => Some(self.parameter(1 + usize::from(number))),
            Op::Binary(_) | Op::Negate | Op::Convert(_) | Op::ThreeWay(_) | Op::Math(_) | Op::Select(_) => {
                Some(self.arithmetic(node))
            }
            Op::ClassOf | Op::ClassPart(..) | Op::ArrayClassOf | Op::Mirror | Op::IsSubtype | Op::SelectMethod => {
                Some(self.class_operation(node))
            }
            Op::Load(access) | Op::Store(access) | Op::Update(_, access) => self.access(node, access),
            Op::RefersTo(access) => Some(self.refers_to(node, access)),
            Op::Fence(decorators) => self.fence(decorators),
            Op::ArrayLength
            | Op::IdentityHash
            | Op::AreSubstitutable
            | Op::TryArrayCopy(_)
            | Op::Bulk(_)
            | Op::New(_)
            | Op::NewArray(_)
            | Op::MonitorEnter
            | Op::MonitorExit => self.object_operation(node),
            Op::Box(boxing) => self.box_primitive(node, boxing),
            Op::Loan(class, offset) => Some(self.loan(class, offset)),
            Op::Owned => Some(self.owned(node)),
            Op::CurrentThread => Some(self.load_from_thread(WORD, offsets::JAVA_THREAD)),
            Op::TakeException => {
                let (exception, null) = (self.load_from_thread(WORD, offsets::EXCEPTION), self.word(0));
                self.store_to_thread(null, offsets::EXCEPTION);
                Some(exception)
            }
            Op::Call { .. } | Op::Service { .. } => self.call_node(node),
            Op::Poll { checks_stack } => self.poll(node, checks_stack),
            Op::Guard { test, is_hoisted } => self.guard(node, test, is_hoisted),
            Op::Copy => Some(self.value(self.graph[node].inputs[0])),
            Op::Vectorized(position) => Some(self.vector_loop(node, &self.graph.vector_loops[position as usize])),
            Op::Reduced(position) => Some(self.reduced[position as usize]),
            Op::KeepAlive => None,
            Op::Freeze
            | Op::Constant(_)
            | Op::Object(_)
            | Op::Virtual(_)
            | Op::Phi
            | Op::Goto
            | Op::Branch(_)
            | Op::Switch(_)
            | Op::Return
            | Op::Deoptimize
            | Op::Unreachable => {
                unreachable!("{op:?} is not in the body of a block")
            }
        };
        self.places[node.index()] = Whereabouts { register, is_in_frame: false };
        self.newborn.note(self.graph, node);
    }
}
