//! What compiled code reads from classes: their parts, subtype tests and the targets of interface calls.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, Value, types};
use ibrik_heap::SHAPE_OFFSET;
use ibrik_runtime::class::{Answers, offsets};
use ibrik_runtime::compiled::Service;

use super::machine::scalar_type;
use super::{Lowering, WORD};
use crate::ir::{NodeId, Op};

impl Lowering<'_> {
    /// The address of a class or method, whose 32 bits are `value`.
    pub(super) fn metadata_address(&mut self, node: NodeId, value: Value) -> Value {
        match self.graph.bits(node) {
            Some(address) => self.word(address as usize),
            None => self.code.ins().uextend(WORD, value),
        }
    }

    pub(super) fn class_operation(&mut self, node: NodeId) -> Value {
        let (op, inputs, [first]) = (self.graph[node].op, &self.graph[node].inputs, self.inputs(node));
        if op == Op::ClassOf {
            return self.load(types::I32, first, SHAPE_OFFSET);
        }
        let class = self.metadata_address(inputs[0], first);
        match op {
            Op::ClassPart(offset, scalar) => {
                let part = self.load(scalar_type(scalar), class, offset as usize);
                if scalar_type(scalar) == types::I32 { part } else { self.code.ins().uextend(types::I32, part) }
            }
            Op::ArrayClassOf => self.load(types::I32, class, offsets::ARRAY_CLASS),
            Op::Mirror => {
                let root = self.load(WORD, class, offsets::MIRROR_ROOT);
                self.load(WORD, root, 0)
            }
            Op::IsSubtype if self.graph.bits(inputs[1]).is_none() => self.is_subtype_of_unknown(node, class),
            _ => self.answer(node, class),
        }
    }

    /// Looks in the display first, where the supertype says to. That settles it for most classes.
    fn is_subtype_of_unknown(&mut self, node: NodeId, class: Value) -> Value {
        let [_, supertype] = self.inputs(node);
        let address = self.code.ins().uextend(WORD, supertype);
        let offset = self.load(types::I32, address, offsets::CHECK_OFFSET);
        let offset = self.code.ins().uextend(WORD, offset);
        let place = self.code.ins().iadd(class, offset);
        let (found, unsettled, join) =
            (self.load(types::I32, place, 0), self.following_block(), self.following_block());
        let differs = self.code.ins().icmp(IntCC::NotEqual, found, supertype);
        self.leave_if(differs, unsettled);
        let yes = self.int(1);
        self.jump(join, &[yes]);
        self.code.goto_bottom(unsettled);
        let (beyond, end) = (self.following_block(), offsets::DISPLAY_END as i64);
        let has_no_place = self.code.ins().icmp_imm_s(IntCC::Equal, offset, end);
        self.leave_if(has_no_place, beyond);
        let no = self.int(0);
        self.jump(join, &[no]);
        self.code.goto_bottom(beyond);
        let answer = self.answer(node, class);
        self.jump(join, &[answer]);
        self.code.goto_bottom(join);
        self.code.func.dfg.append_block_param(join, types::I32)
    }

    /// Looks the node's second input up among the class's answers, and asks the runtime if it is not there.
    fn answer(&mut self, node: NodeId, class: Value) -> Value {
        let ([_, key], slow): (_, ir::Block) = (self.inputs(node), self.new_block(true));
        let hash = match self.graph.bits(self.graph[node].inputs[1]) {
            Some(key) => self.word(Answers::hash(key as u32) as usize),
            None => {
                let factor = self.int(Answers::HASH_FACTOR);
                let product = self.code.ins().imul(key, factor);
                let hash = self.code.ins().ushr_imm_u(product, i64::from(Answers::HASH_SHIFT));
                self.code.ins().uextend(WORD, hash)
            }
        };
        let packed = self.load(WORD, class, offsets::ANSWERS);
        let shift = self.int(Answers::ADDRESS_SHIFT);
        let (table, offset) = (self.code.ins().sshr(packed, shift), self.code.ins().band(packed, hash));
        let address = self.code.ins().iadd(table, offset);
        let entry = self.load(WORD, address, 0);
        let found = self.code.ins().ireduce(types::I32, entry);
        let is_other = self.code.ins().icmp(IntCC::NotEqual, found, key);
        self.leave_if(is_other, slow);
        let answer = self.code.ins().ushr_imm_u(entry, 32);
        let answer = self.code.ins().ireduce(types::I32, answer);
        let service = if self.graph[node].op == Op::IsSubtype { Service::IsSubtype } else { Service::Select };
        self.rejoin(node, Some(answer), slow, service, |this| this.inputs::<2>(node).into()).expect("it has a result")
    }
}
