//! The barrier set's slow paths, compiled once when the compiler starts.
//!
//! A stub keeps every register, and saves only those that it uses. Its argument comes in a word of the thread, since a
//! fixed register would make the code around the call move its values even when the call is not made.

use alloc::string::String;
use alloc::vec::Vec;

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{InstBuilder, Signature};
use cranelift_codegen::isa::CallConv;
use ibrik_heap::Stub;
use ibrik_platform::OutOfMemory;

use super::emitter::Emitter;
use super::listing::listing;
use super::{Target, WORD, signature};

pub const STUB: CallConv = CallConv::PreserveAll;

impl Target {
    /// `install` puts a stub's code where it can run, and gives that address. With `lists` it also gets its text.
    pub fn generate_stubs(
        &mut self,
        lists: bool,
        mut install: impl FnMut(Stub, &[u8], &str) -> Result<usize, OutOfMemory>,
    ) -> Result<(), OutOfMemory> {
        for stub in self.barriers.stubs() {
            let (bytes, text) = self.compile_routine(signature(STUB, [], None), lists, |code| {
                let argument = code.load_from_thread(WORD, self.stub_argument);
                let argument = code.in_register(argument);
                code.until_end(|code| stub.expand(code, argument));
                code.ins().return_(&[]);
            });
            self.stubs.push((stub, install(stub, &bytes, &text)?));
        }
        Ok(())
    }

    /// Gives the code of something small that is no method, and with `lists` its text.
    pub(super) fn compile_routine(
        &self,
        signature: Signature,
        lists: bool,
        body: impl FnOnce(&mut Emitter),
    ) -> (Vec<u8>, String) {
        let mut context = Context::new();
        context.func.signature = signature;
        let mut code = Emitter::new(&mut context.func, self, lists);
        body(&mut code);
        let marks = code.marks;
        match context.compile(&*self.isa, &mut ControlPlane::default()) {
            Ok(code) => (code.code_buffer().into(), marks.map(|marks| listing(code, &marks, self)).unwrap_or_default()),
            Err(error) => panic!("cannot compile a stub: {:?}\n{}", error.inner, error.func),
        }
    }

    pub(super) fn stub_address(&self, wanted: Stub) -> usize {
        self.stubs.iter().find(|(stub, _)| *stub == wanted).expect("the barrier set lists its stubs in order").1
    }
}
