//! Heap accesses. Each node names a place and an operation, which the collector's barrier set expands.

use alloc::format;
use alloc::string::String;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, InstructionData, Opcode, Value, types};
use ibrik_classfile::BasicType;
use ibrik_heap::{Decorators, Machine, Operation, Scalar, array_base_offset};
use ibrik_runtime::intrinsics::UnsafeOperation;
use ibrik_runtime::object::access::scalar;

use super::machine::Operand;
use super::{Lowering, MEMORY, WORD, type_of};
use crate::ir::{Access, NodeId, Op, Place};

/// Each takes a register.
const SHARED_INDICES: usize = 2;

/// What a listing says of an access.
fn describe(op: Op, place: Place, decorators: Decorators) -> String {
    let operation = match op {
        Op::Store(_) => "store".into(),
        Op::Update(operation, _) => format!("{operation:?}"),
        _ => "load".into(),
    };
    let place = match place {
        Place::Field(field, _) => format!("{field:?}"),
        Place::Flat(class, _) => format!("{class}[]"),
        Place::Element(element) => format!("{element:?}[]"),
        Place::Raw => "by offset".into(),
    };
    decorators.iter_names().fold(format!("{operation} {place}"), |text, (name, _)| text + " " + name)
}

impl Lowering<'_> {
    fn operand(&mut self, node: NodeId) -> Operand {
        match self.graph.integer(node) {
            Some(constant) => Operand::literal(constant, type_of(self.graph.kind(node))),
            None => {
                let value = self.value(node);
                self.in_register(value)
            }
        }
    }

    /// An index as a word. Widening a phi takes an instruction, which the accesses that follow each other share.
    fn wide_index(&mut self, node: NodeId) -> Operand {
        let index = self.operand(node);
        if self.graph[node].op != Op::Phi {
            return self.widen(index, Scalar::I32);
        }
        let narrow = self.materialize(index);
        let wide = self.wide_indices.iter().find(|known| known.0 == narrow).map(|known| known.1).unwrap_or_else(|| {
            let wide = self.code.ins().uextend(WORD, narrow);
            self.wide_indices.truncate(SHARED_INDICES - 1);
            self.wide_indices.insert(0, (narrow, wide));
            wide
        });
        self.in_register(wide)
    }

    /// An index times a stride. The accesses to one element's leaves follow each other, and share the product.
    fn scale(&mut self, node: NodeId, stride: usize) -> Operand {
        if let Some(index) = self.graph.integer(node) {
            return self.constant(u64::from(index as u32) * stride as u64);
        }
        let key = (self.current_block(), node, stride);
        let product = self.last_product.filter(|last| last.0 == key).map(|last| last.1).unwrap_or_else(|| {
            let index = self.wide_index(node);
            let index = self.materialize(index);
            match stride.is_power_of_two() {
                true => self.code.ins().ishl_imm_u(index, i64::from(stride.ilog2())),
                false => self.code.ins().imul_imm_u(index, stride as i64),
            }
        });
        self.last_product = Some((key, product));
        self.in_register(product)
    }

    /// The base and the offset that the first inputs of an access name.
    fn place(&mut self, access: Access, inputs: &[NodeId]) -> (Operand, Operand) {
        let base = self.operand(inputs[0]);
        let offset = match access.place {
            Place::Field(_, offset) => self.constant(offset.into()),
            Place::Flat(class, offset) => {
                let shape = class.existing_flat_array_class().expect("there is such an array").shape();
                let first = self.constant(shape.element_offset(0) as u64 + u64::from(offset));
                let scaled = self.scale(inputs[1], shape.element_offset(1) - shape.element_offset(0));
                self.binary(Operation::Add, scaled, first)
            }
            Place::Raw => self.operand(inputs[1]),
            Place::Element(element) => {
                let shift = |element: BasicType| {
                    element.primitive_size().map_or(self.target.barriers.reference_width().shift(), u32::ilog2)
                };
                let (first, scale) = (array_base_offset(shift(element)) as u64, shift(access.basic_type).into());
                let (first, scale, index) = (self.constant(first), self.constant(scale), self.wide_index(inputs[1]));
                let scaled = self.binary(Operation::ShiftLeft, index, scale);
                self.binary(Operation::Add, scaled, first)
            }
        };
        (base, offset)
    }

    /// The node's own decorators, and those that only the finished graph shows.
    fn decorators(&self, node: NodeId, access: Access) -> Decorators {
        let inputs = &self.graph[node].inputs;
        let mut decorators = access.decorators;
        if let (BasicType::Reference, [.., stored]) = (access.basic_type, &inputs[access.place.inputs()..]) {
            decorators |= self.newborn.decorators(inputs[0], access.place);
            decorators.set(Decorators::IS_NULL, self.graph.bits(*stored).is_some());
            if matches!(self.graph[*stored].op, Op::Object(_) | Op::New(_) | Op::NewArray(_)) {
                decorators |= Decorators::NOT_NULL;
            }
        }
        decorators
    }

    pub(super) fn access(&mut self, node: NodeId, access: Access) -> Option<Value> {
        let (op, decorators) = (self.graph[node].op, self.decorators(node, access));
        let outer = self.begin_mark(|_| describe(op, access.place, decorators));
        let result = self.expand(node, Access { decorators, ..access });
        self.end_mark(outer);
        result
    }

    fn expand(&mut self, node: NodeId, access: Access) -> Option<Value> {
        let (barriers, decorators, inputs) = (self.target.barriers, access.decorators, &self.graph[node].inputs);
        let ((base, offset), scalar) = (self.place(access, inputs), scalar(access.basic_type));
        let mut operands = inputs[access.place.inputs()..].iter();
        let mut next = |this: &mut Self| {
            let operand = this.operand(*operands.next().expect("the access has its operands"));
            match scalar {
                Some(small @ (Scalar::I8 | Scalar::I16)) => this.narrow(operand, small),
                _ => operand,
            }
        };
        let old = match (self.graph[node].op, scalar) {
            (Op::Load(_), None) => barriers.load_reference(&mut self.code, decorators, base, offset),
            (Op::Load(_), Some(scalar)) => barriers.load_primitive(&mut self.code, decorators, scalar, base, offset),
            (Op::Store(_), _) => {
                let value = next(self);
                match scalar {
                    None => barriers.store_reference(&mut self.code, decorators, base, offset, value),
                    Some(scalar) => barriers.store_primitive(&mut self.code, decorators, scalar, base, offset, value),
                }
                return None;
            }
            (Op::Update(UnsafeOperation::CompareAndExchange, _), _) => {
                let (expected, value) = (next(self), next(self));
                match scalar {
                    None => {
                        barriers.compare_exchange_reference(&mut self.code, decorators, base, offset, expected, value)
                    }
                    Some(scalar) => barriers.compare_exchange_primitive(
                        &mut self.code,
                        decorators,
                        scalar,
                        base,
                        offset,
                        (expected, value),
                    ),
                }
            }
            (op, _) => {
                let value = next(self);
                match (op, scalar) {
                    (_, None) => barriers.exchange_reference(&mut self.code, decorators, base, offset, value),
                    (Op::Update(UnsafeOperation::GetAndAdd, _), Some(scalar)) => {
                        barriers.fetch_add_primitive(&mut self.code, decorators, scalar, base, offset, value)
                    }
                    (_, Some(scalar)) => {
                        barriers.exchange_primitive(&mut self.code, decorators, scalar, base, offset, value)
                    }
                }
            }
        };
        let old = self.materialize(old);
        Some(self.extend_load(old, access.basic_type).unwrap_or_else(|| self.extend(old, access.basic_type)))
    }

    /// Cranelift seldom merges a small load with its extension, so this replaces the latest instruction by both.
    fn extend_load(&mut self, value: Value, basic_type: BasicType) -> Option<Value> {
        let (function, block) = (&self.code.func, self.current_block());
        let load =
            function.layout.last_inst(block).filter(|&last| function.dfg.value_def(value).inst() == Some(last))?;
        let InstructionData::Load { opcode: Opcode::Load, arg, offset, .. } = function.dfg.insts[load] else {
            return None;
        };
        let extended = match basic_type {
            BasicType::Boolean => self.code.ins().uload8(types::I32, MEMORY, arg, offset),
            BasicType::Byte => self.code.ins().sload8(types::I32, MEMORY, arg, offset),
            BasicType::Char => self.code.ins().uload16(types::I32, MEMORY, arg, offset),
            BasicType::Short => self.code.ins().sload16(types::I32, MEMORY, arg, offset),
            _ => return None,
        };
        self.code.func.layout.remove_inst(load);
        Some(extended)
    }

    /// The referent is in a register only until the comparison, so no safepoint can find it there.
    pub(super) fn refers_to(&mut self, node: NodeId, access: Access) -> Value {
        let ((base, offset), [_, other]) = (self.place(access, &self.graph[node].inputs), self.inputs(node));
        let referent = self.target.barriers.load_reference(&mut self.code, access.decorators, base, offset);
        let referent = self.materialize(referent);
        let is_same = self.code.ins().icmp(IntCC::Equal, referent, other);
        self.code.ins().uextend(types::I32, is_same)
    }
}
