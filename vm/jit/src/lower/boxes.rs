//! What holds a primitive or a value for those who want a reference: boxes and loans.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value, types};
use ibrik_heap::{Decorators, SHAPE_OFFSET, array_base_offset};
use ibrik_runtime::Class;
use ibrik_runtime::compiled::{Service, loans};
use ibrik_runtime::thread::offsets;
use smallvec::smallvec;

use super::{Lowering, WORD};
use crate::ir::{Boxing, NodeId};

impl Lowering<'_> {
    pub(super) fn box_primitive(&mut self, node: NodeId, Boxing { field, lowest, count }: Boxing) -> Option<Value> {
        let ([value], class, barriers) = (self.inputs(node), field.class(), self.target.barriers);
        let (shared, made, slow) = (self.following_block(), self.following_block(), self.new_block(true));
        let index = self.code.ins().iadd_imm_s(value, -i64::from(lowest));
        let is_shared = self.code.ins().icmp_imm_u(IntCC::UnsignedLessThan, index, i64::from(count));
        self.leave_if(is_shared, shared);

        let size = self.word(class.shape().instance_size());
        let (object, header) = (self.bump(size, slow), self.int(class.address()));
        self.store(header, object, SHAPE_OFFSET);
        let is_narrow = field.basic_type().primitive_size() == Some(size_of::<u16>() as u32);
        let stored = if is_narrow { self.code.ins().ireduce(types::I16, value) } else { value };
        self.store(stored, object, field.offset() as usize);
        self.jump(made, &[object]);

        self.code.goto_bottom(shared);
        let (cache, shift) = (self.value(self.graph[node].inputs[1]), barriers.reference_width().shift());
        let is_word = self.code.func.dfg.value_type(index) == WORD;
        let index = if is_word { index } else { self.code.ins().uextend(WORD, index) };
        let scaled = self.code.ins().ishl_imm_u(index, i64::from(shift));
        let offset = self.code.ins().iadd_imm_u(scaled, array_base_offset(shift) as i64);
        let (cache, offset) = (self.in_register(cache), self.in_register(offset));
        let element = barriers.load_reference(&mut self.code, Decorators::IS_ARRAY, cache, offset);
        let element = self.materialize(element);
        self.jump(made, &[element]);

        self.code.goto_bottom(made);
        let boxed = self.code.func.dfg.append_block_param(made, WORD);
        self.rejoin(node, Some(boxed), slow, Service::NewBox, |this| smallvec![this.int(class.address()), value])
    }

    fn loan_area(&mut self, offset: usize) -> Value {
        let thread = self.code.ins().get_pinned_reg(WORD);
        self.code.ins().iadd_imm_u(thread, (offsets::LOANS + offset) as i64)
    }

    pub(super) fn loan(&mut self, class: &Class, offset: u32) -> Value {
        let (loan, header) = (self.loan_area(offset as usize), self.int(class.address()));
        self.store(header, loan, SHAPE_OFFSET);
        loan
    }

    pub(super) fn owned(&mut self, node: NodeId) -> Value {
        let ([reference], area, null) = (self.inputs(node), self.loan_area(0), self.word(0));
        let offset = self.code.ins().isub(reference, area);
        let is_loan = self.code.ins().icmp_imm_u(IntCC::UnsignedLessThan, offset, loans::AREA_SIZE as i64);
        self.code.ins().select(is_loan, null, reference)
    }
}
