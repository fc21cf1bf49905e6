//! The quick ways to allocate, lock and hash an object. Each has a slow way through the runtime.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, Value, types};
use ibrik_heap::{ARRAY_LENGTH_OFFSET, MARK_OFFSET, OBJECT_ALIGNMENT, SHAPE_OFFSET, Shape, array_base_offset, mark};
use ibrik_runtime::Class;
use ibrik_runtime::compiled::{Service, leaves};
use ibrik_runtime::thread::monitor::{CONTENDED, LOCKED, RECURSIVE};
use ibrik_runtime::thread::offsets;
use smallvec::{SmallVec, smallvec};

use super::safepoints::Cause;
use super::{Lowering, MEMORY, WORD};
use crate::ir::{NodeId, Op};

const ENTRY_SIZE: i64 = size_of::<u64>() as i64;

impl Lowering<'_> {
    pub(super) fn object_operation(&mut self, node: NodeId) -> Option<Value> {
        match self.graph[node].op {
            Op::ArrayLength => {
                let [array] = self.inputs(node);
                Some(self.load(types::I32, array, ARRAY_LENGTH_OFFSET))
            }
            Op::TryArrayCopy(shift) => {
                let arguments = self.inputs::<5>(node);
                let function = match shift {
                    None if self.newborn.fresh == Some(self.graph[node].inputs[2]) => leaves::try_array_copy::<true>,
                    None => leaves::try_array_copy::<false>,
                    Some(0) => leaves::try_primitive_copy::<0>,
                    Some(1) => leaves::try_primitive_copy::<1>,
                    Some(2) => leaves::try_primitive_copy::<2>,
                    Some(_) => leaves::try_primitive_copy::<3>,
                };
                self.call_leaf(function as *const (), &arguments, Some(types::I32))
            }
            Op::Bulk(bulk) => {
                let mut arguments: SmallVec<[_; 7]> = smallvec![self.code.ins().get_pinned_reg(WORD)];
                arguments.extend(self.graph[node].inputs.iter().map(|&input| self.value(input)));
                self.call_leaf(bulk.address as *const (), &arguments, Some(WORD))
            }
            Op::AreSubstitutable => {
                let arguments = self.inputs::<2>(node);
                self.call_leaf(leaves::are_substitutable as *const (), &arguments, Some(types::I32))
            }
            Op::IdentityHash => {
                let ([object], slow) = (self.inputs(node), self.new_block(true));
                let word = self.load(types::I32, object, MARK_OFFSET);
                let hash = self.code.ins().ushr_imm_u(word, i64::from(mark::HASH_SHIFT));
                let is_missing = self.code.ins().icmp_imm_u(IntCC::Equal, hash, 0);
                self.leave_if(is_missing, slow);
                self.rejoin(node, Some(hash), slow, Service::IdentityHash, |_| smallvec![object])
            }
            Op::New(class) => {
                let (slow, size) = (self.new_block(true), self.word(class.shape().instance_size()));
                let (object, header) = (self.bump(size, slow), self.int(class.address()));
                self.store(header, object, SHAPE_OFFSET);
                self.rejoin(node, Some(object), slow, Service::New, |this| smallvec![this.int(class.address())])
            }
            Op::NewArray(shift) => self.new_array(node, shift),
            Op::MonitorEnter => self.monitor_enter(node),
            Op::MonitorExit => self.monitor_exit(node),
            op => unreachable!("{op:?} is not about an object"),
        }
    }

    /// Takes zeroed memory from the thread's buffer.
    pub(super) fn bump(&mut self, size: Value, slow: ir::Block) -> Value {
        let thread = self.code.ins().get_pinned_reg(WORD);
        let object = self.load(WORD, thread, offsets::BUFFER_TOP);
        let (top, end) = (self.code.ins().iadd(object, size), self.load(WORD, thread, offsets::BUFFER_END));
        let is_full = self.code.ins().icmp(IntCC::UnsignedGreaterThan, top, end);
        self.leave_if(is_full, slow);
        self.store(top, thread, offsets::BUFFER_TOP);
        object
    }

    fn new_array(&mut self, node: NodeId, shift: Option<u32>) -> Option<Value> {
        let (inputs, [class, length], slow) = (&self.graph[node].inputs, self.inputs(node), self.new_block(true));
        let shape = self.graph.class_constant(inputs[0]).map(Class::shape);
        let size = match (shape, self.graph.bits(inputs[1])) {
            (Some(shape), Some(length)) => self.word(shape.array_size(length as usize)),
            _ => {
                let count = self.code.ins().uextend(WORD, length);
                let (bytes, first) = match shape.map(Shape::kind) {
                    Some(&ibrik_heap::Kind::FlatArray(stride)) => {
                        (self.code.ins().imul_imm_u(count, i64::from(stride)), array_base_offset(3))
                    }
                    _ => {
                        let shift = shift.map(|shift| self.int(shift)).unwrap_or_else(|| {
                            let shape = self.code.ins().uextend(WORD, class);
                            self.load(types::I8, shape, Shape::ELEMENT_SHIFT_OFFSET)
                        });
                        // Rounding moves 8-byte elements to where they belong.
                        (self.code.ins().ishl(count, shift), array_base_offset(0))
                    }
                };
                let padded = self.code.ins().iadd_imm_u(bytes, (first + OBJECT_ALIGNMENT - 1) as i64);
                self.code.ins().band_imm_s(padded, -(OBJECT_ALIGNMENT as i64))
            }
        };
        let array = self.bump(size, slow);
        self.store(class, array, SHAPE_OFFSET);
        self.store(length, array, ARRAY_LENGTH_OFFSET);
        self.rejoin(node, Some(array), slow, Service::NewArray, |this| this.inputs::<2>(node).into())
    }

    /// Flips the lock bit of an object's mark word, unless one of the bits `obstacles` is set.
    fn flip_lock(&mut self, object: Value, obstacles: u32, slow: ir::Block) {
        let old = self.load(types::I32, object, MARK_OFFSET);
        let found = self.code.ins().band_imm_u(old, i64::from(obstacles));
        self.leave_if(found, slow);
        let new = self.code.ins().bxor_imm_u(old, i64::from(LOCKED));
        if self.target.is_multiprocessor {
            let address = self.code.ins().iadd_imm_u(object, MARK_OFFSET as i64);
            let found = self.code.ins().atomic_cas(MEMORY, address, old, new);
            let has_changed = self.code.ins().icmp(IntCC::NotEqual, found, old);
            self.leave_if(has_changed, slow);
        } else {
            self.store(new, object, MARK_OFFSET);
        }
    }

    fn recursive_entry(&mut self, object: Value) -> Value {
        self.code.ins().bor_imm_u(object, RECURSIVE as i64)
    }

    fn monitor_enter(&mut self, node: NodeId) -> Option<Value> {
        let ([object], slow, thread) = (self.inputs(node), self.new_block(true), self.code.ins().get_pinned_reg(WORD));
        let (top, end) = (self.load(WORD, thread, offsets::LOCKS_TOP), self.load(WORD, thread, offsets::LOCKS_END));
        let is_full = self.code.ins().icmp(IntCC::Equal, top, end);
        self.leave_if(is_full, slow);
        let (is_taken, push) = (self.new_block(true), self.following_block());
        self.flip_lock(object, LOCKED, is_taken);
        self.jump(push, &[object]);

        // A synchronized method often calls another of the same object.
        self.code.goto_bottom(is_taken);
        let (below, again) = (self.code.ins().iadd_imm_s(top, -ENTRY_SIZE), self.recursive_entry(object));
        let innermost = self.load(WORD, below, 0);
        let innermost = self.recursive_entry(innermost);
        let is_other = self.code.ins().icmp(IntCC::NotEqual, innermost, again);
        self.leave_if(is_other, slow);
        self.jump(push, &[again]);

        self.code.goto_bottom(push);
        let entry = self.code.func.dfg.append_block_param(push, WORD);
        self.store(entry, top, 0);
        let top = self.code.ins().iadd_imm_s(top, ENTRY_SIZE);
        self.store(top, thread, offsets::LOCKS_TOP);
        self.rejoin(node, None, slow, Service::MonitorEnter, |_| smallvec![object])
    }

    fn monitor_exit(&mut self, node: NodeId) -> Option<Value> {
        let ([object], slow, thread) = (self.inputs(node), self.new_block(true), self.code.ins().get_pinned_reg(WORD));
        let top = self.load(WORD, thread, offsets::LOCKS_TOP);
        let top = self.code.ins().iadd_imm_s(top, -ENTRY_SIZE);
        let innermost = self.load(WORD, top, 0);
        let (is_other, other) = (self.code.ins().icmp(IntCC::NotEqual, innermost, object), self.new_block(true));
        self.leave_if(is_other, other);
        self.flip_lock(object, CONTENDED, slow);
        self.store(top, thread, offsets::LOCKS_TOP);
        let join = self.following_block();
        self.jump(join, &[]);

        self.code.goto_bottom(other);
        let again = self.recursive_entry(object);
        let is_unknown = self.code.ins().icmp(IntCC::NotEqual, innermost, again);
        self.leave_if(is_unknown, slow);
        self.store(top, thread, offsets::LOCKS_TOP);
        self.jump(join, &[]);

        self.code.goto_bottom(slow);
        self.call_preserving(Service::MonitorExit, &[object]);
        if self.graph[node].state.is_some() {
            let was_held = self.load_from_thread(types::I32, offsets::SERVICE_RESULT);
            let (exit, was_not_held) =
                (self.exit_block(node, Cause::Guard), self.code.ins().icmp_imm_u(IntCC::Equal, was_held, 0));
            self.leave_if(was_not_held, exit);
        }
        self.jump(join, &[]);
        self.code.goto_bottom(join);
        None
    }
}
