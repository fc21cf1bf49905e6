//! Heap accesses. The collector's barrier set expands each one on this machine, which emits instead of acting.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{AtomicRmwOp, InstBuilder, MemFlagsData, Type, Value, types};
use ibrik_classfile::BasicType;
use ibrik_heap::{Decorators, Machine, MemoryOrder, Operation, Scalar, array_base_offset};
use ibrik_runtime::intrinsics::UnsafeOperation;
use ibrik_runtime::object::access::scalar;

use super::{Lowering, MEMORY, WORD};
use crate::ir::{Access, NodeId, Op, Place};

/// Whether the processor may reorder a load or a store with later loads, or a store with earlier accesses.
const IS_WEAKLY_ORDERED: bool = cfg!(target_arch = "aarch64");

/// A register plus a constant. Keeping them apart lets the constant end up in an addressing mode. A register that is
/// wider than the type has zeros above it.
#[derive(Clone, Copy)]
pub struct Operand {
    register: Option<Value>,
    constant: i64,
    of: Type,
}

pub fn scalar_type(scalar: Scalar) -> Type {
    match scalar {
        Scalar::I8 => types::I8,
        Scalar::I16 => types::I16,
        Scalar::I32 => types::I32,
        Scalar::I64 => types::I64,
        Scalar::F32 => types::F32,
        Scalar::F64 => types::F64,
    }
}

impl Lowering<'_> {
    pub(super) fn in_register(&self, value: Value) -> Operand {
        Operand { register: Some(value), constant: 0, of: self.code.func.dfg.value_type(value) }
    }

    fn operand(&mut self, node: NodeId) -> Operand {
        match self.graph.integer(node) {
            Some(constant) => Operand { register: None, constant, of: super::type_of(self.graph.kind(node)) },
            None => {
                let value = self.value(node);
                self.in_register(value)
            }
        }
    }

    pub(super) fn materialize(&mut self, operand: Operand) -> Value {
        match operand.register {
            None => {
                self.code.ins().iconst(operand.of, operand.constant & (u64::MAX >> (64 - operand.of.bits())) as i64)
            }
            Some(register) if self.code.func.dfg.value_type(register) != operand.of => {
                self.code.ins().ireduce(operand.of, register)
            }
            Some(register) if operand.constant == 0 => register,
            Some(register) => self.code.ins().iadd_imm_s(register, operand.constant),
        }
    }

    fn address(&mut self, (base, offset): (Operand, Operand)) -> (Value, i32) {
        let sum = self.binary(Operation::Add, base, offset);
        match (sum.register, i32::try_from(sum.constant)) {
            (Some(register), Ok(displacement)) => (register, displacement),
            _ => (self.materialize(sum), 0),
        }
    }

    fn whole_address(&mut self, (base, offset): (Operand, Operand)) -> Value {
        let sum = self.binary(Operation::Add, base, offset);
        self.materialize(sum)
    }

    fn reinterpret(&mut self, value: Value, to: Type) -> Value {
        if self.code.func.dfg.value_type(value) == to {
            value
        } else {
            self.code.ins().bitcast(to, MemFlagsData::new(), value)
        }
    }

    /// A read-modify-write, whose new value without other CPUs is what `update` makes of the old.
    fn modify(
        &mut self,
        scalar: Scalar,
        place: (Operand, Operand),
        atomically: impl FnOnce(&mut Self, Value) -> Value,
        update: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Operand {
        let old = if self.target.is_multiprocessor {
            let address = self.whole_address(place);
            atomically(self, address)
        } else {
            let (base, displacement) = self.address(place);
            let old = self.code.ins().load(scalar_type(scalar), MEMORY, base, displacement);
            let new = update(self, old);
            self.code.ins().store(MEMORY, new, base, displacement);
            old
        };
        self.in_register(old)
    }

    /// An index times a stride. The accesses to one element's leaves follow each other, and share the product.
    fn scale(&mut self, node: NodeId, index: Operand, stride: usize) -> Operand {
        let Some(register) = index.register else { return self.constant(index.constant as u64 * stride as u64) };
        let key = (self.current_block(), node, stride);
        let product = match self.last_product.filter(|last| last.0 == key) {
            Some((_, product)) => product,
            None if stride.is_power_of_two() => self.code.ins().ishl_imm_u(register, i64::from(stride.ilog2())),
            None => self.code.ins().imul_imm_u(register, stride as i64),
        };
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
                let (index, first) =
                    (self.operand(inputs[1]), self.constant(shape.element_offset(0) as u64 + u64::from(offset)));
                let (index, stride) =
                    (self.widen(index, Scalar::I32), shape.element_offset(1) - shape.element_offset(0));
                let scaled = self.scale(inputs[1], index, stride);
                self.binary(Operation::Add, scaled, first)
            }
            Place::Raw => self.operand(inputs[1]),
            Place::Element(element) => {
                let shift = |element: BasicType| {
                    element.primitive_size().map_or(self.target.barriers.reference_width().shift(), u32::ilog2)
                };
                let (first, scale) = (array_base_offset(shift(element)) as u64, shift(access.basic_type).into());
                let (first, scale, index) = (self.constant(first), self.constant(scale), self.operand(inputs[1]));
                let index = self.widen(index, Scalar::I32);
                let scaled = self.binary(Operation::ShiftLeft, index, scale);
                self.binary(Operation::Add, scaled, first)
            }
        };
        (base, offset)
    }

    pub(super) fn access(&mut self, node: NodeId, access: Access) -> Option<Value> {
        let (barriers, inputs) = (self.target.barriers, &self.graph[node].inputs);
        let ((base, offset), scalar) = (self.place(access, inputs), scalar(access.basic_type));
        let mut decorators = access.decorators;
        decorators.set(Decorators::FRESH_OBJECT, self.fresh == Some(inputs[0]));
        let mut operands = inputs[access.place.inputs()..].iter();
        let mut next = |this: &mut Self| {
            let operand = this.operand(*operands.next().expect("the access has its operands"));
            match scalar {
                Some(small @ (Scalar::I8 | Scalar::I16)) => this.narrow(operand, small),
                _ => operand,
            }
        };
        let old = match (self.graph[node].op, scalar) {
            (Op::Load(_), None) => barriers.load_reference(self, decorators, base, offset),
            (Op::Load(_), Some(scalar)) => barriers.load_primitive(self, decorators, scalar, base, offset),
            (Op::Store(_), _) => {
                let value = next(self);
                match scalar {
                    None => barriers.store_reference(self, decorators, base, offset, value),
                    Some(scalar) => barriers.store_primitive(self, decorators, scalar, base, offset, value),
                }
                return None;
            }
            (Op::Update(UnsafeOperation::CompareAndExchange, _), _) => {
                let (expected, value) = (next(self), next(self));
                match scalar {
                    None => barriers.compare_exchange_reference(self, decorators, base, offset, expected, value),
                    Some(scalar) => {
                        barriers.compare_exchange_primitive(self, decorators, scalar, base, offset, (expected, value))
                    }
                }
            }
            (op, _) => {
                let value = next(self);
                match (op, scalar) {
                    (_, None) => barriers.exchange_reference(self, decorators, base, offset, value),
                    (Op::Update(UnsafeOperation::GetAndAdd, _), Some(scalar)) => {
                        barriers.fetch_add_primitive(self, decorators, scalar, base, offset, value)
                    }
                    (_, Some(scalar)) => barriers.exchange_primitive(self, decorators, scalar, base, offset, value),
                }
            }
        };
        let old = self.materialize(old);
        Some(self.extend(old, access.basic_type))
    }

    pub(super) fn fence(&mut self, decorators: Decorators) -> Option<Value> {
        if self.target.is_multiprocessor && (IS_WEAKLY_ORDERED || decorators.contains(Decorators::VOLATILE)) {
            self.code.ins().fence();
        }
        None
    }

    /// Whether an access in this order needs more than a plain instruction.
    fn needs_ordering(&self, order: MemoryOrder) -> bool {
        self.target.is_multiprocessor
            && (order == MemoryOrder::Volatile
                || IS_WEAKLY_ORDERED && matches!(order, MemoryOrder::Acquire | MemoryOrder::Release))
    }
}

impl Machine for Lowering<'_> {
    type Value = Operand;

    fn constant(&mut self, word: u64) -> Operand {
        Operand { register: None, constant: word as i64, of: WORD }
    }

    fn binary(&mut self, operation: Operation, left: Operand, right: Operand) -> Operand {
        match (operation, left.register, right.register) {
            (Operation::Add, one, other) => {
                let register = one.zip(other).map(|(one, other)| self.code.ins().iadd(other, one)).or(one).or(other);
                return Operand { register, constant: left.constant.wrapping_add(right.constant), of: WORD };
            }
            (Operation::ShiftLeft | Operation::ShiftRight, _, None) if right.constant == 0 => return left,
            (Operation::ShiftLeft, None, None) => return self.constant((left.constant as u64) << right.constant),
            (Operation::ShiftRight, None, None) => return self.constant(left.constant as u64 >> right.constant),
            _ => (),
        }
        let (left, right) = (self.materialize(left), self.materialize(right));
        let value = match operation {
            Operation::Add => self.code.ins().iadd(left, right),
            Operation::And => self.code.ins().band(left, right),
            Operation::Xor => self.code.ins().bxor(left, right),
            Operation::ShiftLeft => self.code.ins().ishl(left, right),
            Operation::ShiftRight => self.code.ins().ushr(left, right),
            Operation::NotEqual => {
                let differ = self.code.ins().icmp(IntCC::NotEqual, left, right);
                self.code.ins().uextend(WORD, differ)
            }
        };
        self.in_register(value)
    }

    fn narrow(&mut self, word: Operand, to: Scalar) -> Operand {
        if word.register.is_none() {
            return Operand { of: scalar_type(to), ..word };
        }
        let word = self.materialize(word);
        let narrow = self.code.ins().ireduce(scalar_type(to), word);
        self.in_register(narrow)
    }

    fn widen(&mut self, value: Operand, from: Scalar) -> Operand {
        match value.register {
            None => return self.constant(value.constant as u64 & (u64::MAX >> (64 - scalar_type(from).bits()))),
            Some(register) if self.code.func.dfg.value_type(register) == WORD => return self.in_register(register),
            Some(_) => (),
        }
        let value = self.materialize(value);
        let wide = self.code.ins().uextend(WORD, value);
        self.in_register(wide)
    }

    fn load(&mut self, scalar: Scalar, order: MemoryOrder, place: (Operand, Operand)) -> Operand {
        let loaded = scalar_type(scalar);
        let value = if self.needs_ordering(order) {
            let address = self.whole_address(place);
            let bits = self.code.ins().atomic_load(loaded.as_int(), MEMORY, address);
            self.reinterpret(bits, loaded)
        } else {
            let (base, displacement) = self.address(place);
            if scalar == Scalar::I32 {
                // It is loaded as a word, which it may soon be widened to; narrowing costs nothing.
                return Operand {
                    register: Some(self.code.ins().uload32(MEMORY, base, displacement)),
                    constant: 0,
                    of: loaded,
                };
            }
            self.code.ins().load(loaded, MEMORY, base, displacement)
        };
        self.in_register(value)
    }

    fn store(&mut self, scalar: Scalar, order: MemoryOrder, place: (Operand, Operand), value: Operand) {
        let value = self.materialize(value);
        if self.needs_ordering(order) {
            let (address, bits) = (self.whole_address(place), self.reinterpret(value, scalar_type(scalar).as_int()));
            self.code.ins().atomic_store(MEMORY, bits, address);
        } else {
            let (base, displacement) = self.address(place);
            self.code.ins().store(MEMORY, value, base, displacement);
        }
    }

    fn compare_exchange(
        &mut self,
        scalar: Scalar,
        _: MemoryOrder,
        place: (Operand, Operand),
        expected: Operand,
        value: Operand,
    ) -> Operand {
        let (expected, value) = (self.materialize(expected), self.materialize(value));
        let update = |this: &mut Self, old| {
            let is_expected = this.code.ins().icmp(IntCC::Equal, old, expected);
            this.code.ins().select(is_expected, value, old)
        };
        self.modify(scalar, place, |this, address| this.code.ins().atomic_cas(MEMORY, address, expected, value), update)
    }

    fn exchange(&mut self, scalar: Scalar, _: MemoryOrder, place: (Operand, Operand), value: Operand) -> Operand {
        let value = self.materialize(value);
        let atomically = |this: &mut Self, address| {
            this.code.ins().atomic_rmw(scalar_type(scalar), MEMORY, AtomicRmwOp::Xchg, address, value)
        };
        self.modify(scalar, place, atomically, |_, _| value)
    }

    fn fetch_add(&mut self, scalar: Scalar, _: MemoryOrder, place: (Operand, Operand), value: Operand) -> Operand {
        let value = self.materialize(value);
        let atomically = |this: &mut Self, address| {
            this.code.ins().atomic_rmw(scalar_type(scalar), MEMORY, AtomicRmwOp::Add, address, value)
        };
        self.modify(scalar, place, atomically, |this, old| this.code.ins().iadd(old, value))
    }

    fn when(&mut self, condition: Operand, body: impl FnOnce(&mut Self)) {
        let (condition, rare) = (self.materialize(condition), self.new_block(true));
        self.leave_if(condition, rare);
        let after = self.current_block();
        self.code.goto_bottom(rare);
        body(self);
        self.jump(after, &[]);
        self.code.goto_bottom(after);
    }

    fn call_leaf(&mut self, function: extern "C" fn(u64), argument: Operand) {
        let argument = self.materialize(argument);
        Lowering::call_leaf(self, function as *const (), &[argument], None);
    }
}
