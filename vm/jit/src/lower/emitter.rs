//! A Cranelift function that is being written, and the shorthands that methods and stubs share.

use alloc::string::String;
use alloc::vec::Vec;
use core::ops::{Deref, DerefMut};

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self, Function, InstBuilder, Type, Value, types};
use cranelift_codegen::isa::CallConv;
use hashbrown::HashMap;

use super::{MEMORY, Target, WORD, signature};

pub struct Emitter<'a> {
    cursor: FuncCursor<'a>,
    pub target: &'a Target,
    signatures: HashMap<ir::Signature, ir::SigRef>,
    /// Where the barrier or stub that is being written ends, once it has a branch.
    pub barrier_end: Option<ir::Block>,
    /// The texts for a listing, if one is wanted, and the position of the one that new instructions get.
    pub marks: Option<Vec<String>>,
    pub mark: Option<u32>,
}

impl<'a> Deref for Emitter<'a> {
    type Target = FuncCursor<'a>;

    fn deref(&self) -> &Self::Target {
        &self.cursor
    }
}

impl DerefMut for Emitter<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.cursor
    }
}

impl<'a> Emitter<'a> {
    /// Starts in the entry block of an empty function that has its signature.
    pub fn new(function: &'a mut Function, target: &'a Target, lists: bool) -> Self {
        let mut this = Self {
            cursor: FuncCursor::new(function),
            target,
            signatures: HashMap::new(),
            barrier_end: None,
            marks: lists.then(Vec::new),
            mark: None,
        };
        let entry = this.new_block(false);
        for parameter in this.func.signature.params.clone() {
            this.func.dfg.append_block_param(entry, parameter.value_type);
        }
        this.goto_bottom(entry);
        this
    }

    pub fn parameter(&self, position: usize) -> Value {
        self.func.dfg.block_params(self.func.layout.entry_block().expect("it is made first"))[position]
    }

    pub fn word(&mut self, word: usize) -> Value {
        self.ins().iconst(WORD, word as i64)
    }

    pub fn int(&mut self, bits: u32) -> Value {
        self.ins().iconst(types::I32, i64::from(bits))
    }

    pub fn load(&mut self, loaded: Type, base: Value, offset: usize) -> Value {
        self.ins().load(loaded, MEMORY, base, offset as i32)
    }

    pub fn store(&mut self, value: Value, base: Value, offset: usize) {
        self.ins().store(MEMORY, value, base, offset as i32);
    }

    pub fn load_from_thread(&mut self, loaded: Type, offset: usize) -> Value {
        let thread = self.ins().get_pinned_reg(WORD);
        self.load(loaded, thread, offset)
    }

    pub fn store_to_thread(&mut self, value: Value, offset: usize) {
        let thread = self.ins().get_pinned_reg(WORD);
        self.store(value, thread, offset);
    }

    pub fn new_block(&mut self, is_cold: bool) -> ir::Block {
        let block = self.func.dfg.make_block();
        self.func.layout.append_block(block);
        if is_cold {
            self.func.layout.set_cold(block);
        }
        block
    }

    pub fn current_block(&self) -> ir::Block {
        self.cursor.current_block().expect("the cursor is in a block")
    }

    /// A block that goes on where the current one leaves off.
    pub fn following_block(&mut self) -> ir::Block {
        self.new_block(self.func.layout.is_cold(self.current_block()))
    }

    pub fn jump(&mut self, block: ir::Block, arguments: &[Value]) {
        let arguments: smallvec::SmallVec<[ir::BlockArg; 8]> = arguments.iter().map(|&value| value.into()).collect();
        self.ins().jump(block, &arguments);
    }

    /// Branches to `unlikely` if the condition holds, and goes on otherwise. Cranelift lays a branch's second target
    /// out next.
    pub fn leave_if(&mut self, condition: Value, unlikely: ir::Block) {
        let next = self.following_block();
        self.ins().brif(condition, unlikely, &[], next, &[]);
        self.goto_bottom(next);
    }

    pub fn call(&mut self, convention: CallConv, callee: Value, arguments: &[Value], result: Option<Type>) -> ir::Inst {
        let function = &mut *self.cursor.func;
        let wanted = signature(convention, arguments.iter().map(|&argument| function.dfg.value_type(argument)), result);
        let imported =
            *self.signatures.entry(wanted).or_insert_with_key(|wanted| function.import_signature(wanted.clone()));
        self.ins().call_indirect(imported, callee, arguments)
    }

    /// Calls a Rust function that reaches no safepoint.
    pub fn call_leaf(&mut self, function: *const (), arguments: &[Value], result: Option<Type>) -> Option<Value> {
        let callee = self.word(function as usize);
        let call = self.call(CallConv::SystemV, callee, arguments, result);
        self.func.dfg.inst_results(call).first().copied()
    }
}
