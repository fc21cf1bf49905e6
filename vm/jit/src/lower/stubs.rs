//! The barrier set's slow paths, compiled once when the compiler starts.
//!
//! A stub keeps every register, so that a call of it costs the code around it nothing. It saves only those that it uses.

use alloc::vec::Vec;

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::isa::CallConv;
use ibrik_heap::Stub;
use ibrik_platform::OutOfMemory;

use super::emitter::Emitter;
use super::{Target, WORD, signature};

pub const STUB: CallConv = CallConv::PreserveAll;

impl Target {
    /// `install` puts a stub's code where it can run, and gives that address.
    pub fn generate_stubs(
        &mut self,
        mut install: impl FnMut(Stub, &[u8]) -> Result<usize, OutOfMemory>,
    ) -> Result<(), OutOfMemory> {
        for stub in self.barriers.stubs() {
            let address = install(stub, &self.compile_stub(stub))?;
            self.stubs.push((stub, address));
        }
        Ok(())
    }

    fn compile_stub(&self, stub: Stub) -> Vec<u8> {
        let mut context = Context::new();
        context.func.signature = signature(STUB, [WORD], None);
        let mut code = Emitter::new(&mut context.func, self);
        let argument = code.in_register(code.parameter(0));
        code.until_end(|code| stub.expand(code, argument));
        code.ins().return_(&[]);
        match context.compile(&*self.isa, &mut ControlPlane::default()) {
            Ok(compiled) => compiled.code_buffer().into(),
            Err(error) => panic!("cannot compile {stub:?}: {:?}\n{}", error.inner, error.func),
        }
    }

    pub(super) fn stub_address(&self, wanted: Stub) -> usize {
        self.stubs.iter().find(|(stub, _)| *stub == wanted).expect("the barrier set lists its stubs in order").1
    }
}
