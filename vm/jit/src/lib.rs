//! The optimising compiler.
//!
//! [`build`] parses bytecode into an SSA graph, and inlines, speculates and simplifies as it goes. [`passes`] improve
//! the graph. [`lower`] expands barriers and allocation, places what the runtime must find in the frame, and has
//! Cranelift select instructions and allocate registers. Only the first step looks at the heap; the others run in the
//! native state, where the timer pre-empts them.
#![no_std]

extern crate alloc;

mod build;
mod ir;
mod lower;
mod passes;

use alloc::boxed::Box;
use alloc::vec::Vec;

use ibrik_platform::OutOfMemory;
use ibrik_runtime::compiled::{Bailout, Compilation, Compiler, Misfit, Request};
use ibrik_runtime::thread::Mutex;
use ibrik_runtime::{Earmark, Thread, Thrown, vm};

use crate::lower::Target;

/// Cranelift's share of the stack.
const STACK: usize = 256 * 1024;
/// What the passes, and then lowering, take for each node of the graph at most.
const BYTES_PER_NODE: usize = 2048;
/// A method that memory does not suffice for is tried again with budgets for inlining that are so many times smaller.
const THRIFT: usize = 8;

pub struct Jit(Mutex<Machine>);

#[derive(Clone, Copy)]
struct Machine {
    /// Whether the code goes into a snapshot, which other CPUs may restore.
    is_portable: bool,
    /// Made on first use, since short programs compile nothing.
    target: Option<&'static Target>,
}

impl Jit {
    /// With `is_portable`, code uses only the features of a baseline CPU until the machine is restored.
    pub fn new(is_portable: bool) -> Self {
        Self(Mutex::new(Machine { is_portable, target: None }))
    }

    fn target(&self) -> Result<&'static Target, OutOfMemory> {
        let Machine { is_portable, target } = *self.0.lock();
        let target = match target {
            Some(target) => target,
            None => Box::leak(Box::new(start(is_portable)?)),
        };
        Ok(self.0.lock().target.get_or_insert(target))
    }
}

fn start(is_portable: bool) -> Result<Target, OutOfMemory> {
    let (mut target, lists) = (Target::detect(is_portable), !vm().options.print_code.is_empty());
    target.generate_stubs(lists, |stub, code, listing| {
        let address = vm().install_stub(code)?;
        if lists {
            vm().print(format_args!("Code of the stub {stub:?}, at {address:#x}:\n{listing}"));
        }
        Ok(address)
    })?;
    Ok(target)
}

impl Compiler for Jit {
    fn adapt_to_machine(&self) -> Option<Misfit> {
        core::mem::replace(&mut *self.0.lock(), Machine { is_portable: false, target: None }).target?.misfit()
    }

    fn compile(&self, thread: &Thread, request: &Request) -> Result<Compilation, Bailout> {
        thread.reserve_stack(STACK).map_err(|thrown| give_up(thread, thrown))?;
        let target = self.target().map_err(|OutOfMemory| Bailout::OutOfMemory)?;
        match attempt(thread, request, target, 1) {
            Err(Bailout::OutOfMemory) => attempt(thread, request, target, THRIFT),
            outcome => outcome,
        }
    }
}

fn give_up(thread: &Thread, thrown: Thrown) -> Bailout {
    thread.catch(thrown);
    Bailout::OutOfMemory
}

/// Runs a step that takes up to `bytes` from Rust's allocator, in the native state.
fn with_room<T>(thread: &Thread, bytes: usize, step: impl FnOnce() -> Result<T, Bailout> + Send) -> Result<T, Bailout> {
    let earmark = thread.with_memory("no memory to compile", || Earmark::new(bytes));
    let _earmark = earmark.map_err(|thrown| give_up(thread, thrown))?;
    thread.native(step)
}

fn attempt(thread: &Thread, request: &Request, target: &Target, thrift: usize) -> Result<Compilation, Bailout> {
    let built = build::build(thread, request, target, thrift)?;
    let (mut graph, history) = (built.graph, passes::History::of(request));
    let room = graph.nodes.len() * BYTES_PER_NODE;
    let schedule = with_room(thread, room, || Ok(passes::optimize(&mut graph, &history, target.has_vectors)))?;
    if vm().options.print_ir {
        vm().print(format_args!("{:?}:\n{}", request.method, graph.listing(&schedule)));
    }
    let roots: Vec<_> = built.constants.iter().map(|constant| constant.root_address()).collect();
    let lists = vm().options.prints_code_of(format_args!("{:?}", request.method));
    let lowered = with_room(thread, room, || lower::lower(&graph, &schedule, &roots, request, target, lists))?;
    let (compilation, listing) =
        with_room(thread, lowered.memory_needed(), move || lowered.finish(&graph, request, target))?;
    if let Some(listing) = listing {
        let entry = request.loop_header.map(|index| alloc::format!(" @ {index}")).unwrap_or_default();
        vm().print(format_args!("Code of {:?}{entry}:\n{listing}", request.method));
    }
    Ok(Compilation {
        constants: built.constants,
        not_overridden: built.not_overridden,
        assumes_no_values: built.assumes_no_values,
        ..compilation
    })
}
