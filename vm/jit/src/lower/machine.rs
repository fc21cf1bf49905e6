//! The machine on which the collector's barrier set emits code instead of acting.

use alloc::format;

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{AtomicRmwOp, InstBuilder, MemFlagsData, Type, Value, types};
use ibrik_heap::{Barrier, Decorators, Leaf, Likelihood, Machine, MemoryOrder, Operation, Scalar, Stub, Symbol};

use super::emitter::Emitter;
use super::stubs::STUB;
use super::{MEMORY, WORD};

/// A register plus a constant. Keeping them apart lets the constant end up in an addressing mode. A register that is
/// wider than the type has zeros above it.
#[derive(Clone, Copy)]
pub struct Operand {
    register: Option<Value>,
    constant: i64,
    of: Type,
}

impl Operand {
    pub fn literal(constant: i64, of: Type) -> Self {
        Self { register: None, constant, of }
    }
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

impl Emitter<'_> {
    pub fn in_register(&self, value: Value) -> Operand {
        Operand { register: Some(value), constant: 0, of: self.func.dfg.value_type(value) }
    }

    pub fn materialize(&mut self, operand: Operand) -> Value {
        match operand.register {
            None => self.ins().iconst(operand.of, operand.constant & (u64::MAX >> (64 - operand.of.bits())) as i64),
            Some(register) if self.func.dfg.value_type(register) != operand.of => {
                self.ins().ireduce(operand.of, register)
            }
            Some(register) if operand.constant == 0 => register,
            Some(register) => self.ins().iadd_imm_s(register, operand.constant),
        }
    }

    fn addressing_mode(&mut self, (base, offset): (Operand, Operand)) -> (Value, i32) {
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
        if self.func.dfg.value_type(value) == to { value } else { self.ins().bitcast(to, MemFlagsData::new(), value) }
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
            let (base, displacement) = self.addressing_mode(place);
            let old = self.ins().load(scalar_type(scalar), MEMORY, base, displacement);
            let new = update(self, old);
            self.ins().store(MEMORY, new, base, displacement);
            old
        };
        self.in_register(old)
    }

    /// Writes a barrier or a stub, and goes on where all its ways end.
    pub fn until_end(&mut self, body: impl FnOnce(&mut Self) -> Option<()>) {
        body(self);
        if let Some(end) = self.barrier_end.take() {
            self.jump(end, &[]);
            self.goto_bottom(end);
        }
    }

    pub fn fence(&mut self, decorators: Decorators) -> Option<Value> {
        if !self.needs_ordering(decorators.order()) {
            return None;
        }
        if self.target.architecture.is_weakly_ordered {
            self.ins().fence();
        } else {
            // A locked instruction that changes nothing orders as much as `mfence` does, in less time.
            let (top, zero) = (self.ins().get_stack_pointer(WORD), self.int(0));
            let unused = self.ins().iadd_imm_s(top, -64);
            self.ins().atomic_rmw(types::I32, MEMORY, AtomicRmwOp::Add, unused, zero);
        }
        None
    }

    /// Whether an access in this order needs more than a plain instruction.
    fn needs_ordering(&self, order: MemoryOrder) -> bool {
        self.target.is_multiprocessor
            && (order == MemoryOrder::Volatile
                || self.target.architecture.is_weakly_ordered
                    && matches!(order, MemoryOrder::Acquire | MemoryOrder::Release))
    }
}

impl Machine for Emitter<'_> {
    type Value = Operand;

    fn constant(&mut self, word: u64) -> Operand {
        Operand { register: None, constant: word as i64, of: WORD }
    }

    fn symbol(&mut self, symbol: Symbol) -> Operand {
        self.constant((self.target.locate)(symbol) as u64)
    }

    fn current_cpu(&mut self) -> Operand {
        if !self.target.is_multiprocessor {
            return self.constant(0);
        }
        let cpu = self.load_from_thread(WORD, self.target.cpu_word);
        self.in_register(cpu)
    }

    fn sum(&mut self, place: (Operand, Operand)) -> Operand {
        let address = self.whole_address(place);
        self.in_register(address)
    }

    fn binary(&mut self, operation: Operation, left: Operand, right: Operand) -> Operand {
        match (operation, left.register, right.register) {
            (Operation::Add, one, other) => {
                let register = one.zip(other).map(|(one, other)| self.ins().iadd(other, one)).or(one).or(other);
                return Operand { register, constant: left.constant.wrapping_add(right.constant), of: WORD };
            }
            (Operation::ShiftLeft | Operation::ShiftRight, _, None) if right.constant == 0 => return left,
            (Operation::ShiftLeft, None, None) => return self.constant((left.constant as u64) << right.constant),
            (Operation::ShiftRight, None, None) => return self.constant(left.constant as u64 >> right.constant),
            _ => (),
        }
        let (left, right) = (self.materialize(left), self.materialize(right));
        let value = match operation {
            Operation::Add => self.ins().iadd(left, right),
            Operation::And => self.ins().band(left, right),
            Operation::Xor => self.ins().bxor(left, right),
            Operation::ShiftLeft => self.ins().ishl(left, right),
            Operation::ShiftRight => self.ins().ushr(left, right),
            Operation::Equal | Operation::NotEqual => {
                let condition = if operation == Operation::Equal { IntCC::Equal } else { IntCC::NotEqual };
                let holds = self.ins().icmp(condition, left, right);
                self.ins().uextend(WORD, holds)
            }
        };
        self.in_register(value)
    }

    fn narrow(&mut self, word: Operand, to: Scalar) -> Operand {
        if word.register.is_none() {
            return Operand { of: scalar_type(to), ..word };
        }
        let word = self.materialize(word);
        let narrow = self.ins().ireduce(scalar_type(to), word);
        self.in_register(narrow)
    }

    fn widen(&mut self, value: Operand, from: Scalar) -> Operand {
        match value.register {
            None => return self.constant(value.constant as u64 & (u64::MAX >> (64 - scalar_type(from).bits()))),
            Some(register) if self.func.dfg.value_type(register) == WORD => return self.in_register(register),
            Some(_) => (),
        }
        let value = self.materialize(value);
        let wide = self.ins().uextend(WORD, value);
        self.in_register(wide)
    }

    fn load(&mut self, scalar: Scalar, order: MemoryOrder, place: (Operand, Operand)) -> Operand {
        let loaded = scalar_type(scalar);
        let value = if self.needs_ordering(order) {
            let address = self.whole_address(place);
            let bits = self.ins().atomic_load(loaded.as_int(), MEMORY, address);
            self.reinterpret(bits, loaded)
        } else {
            let (base, displacement) = self.addressing_mode(place);
            if scalar == Scalar::I32 {
                // It is loaded as a word, which it may soon be widened to; narrowing costs nothing.
                return Operand {
                    register: Some(self.ins().uload32(MEMORY, base, displacement)),
                    constant: 0,
                    of: loaded,
                };
            }
            self.ins().load(loaded, MEMORY, base, displacement)
        };
        self.in_register(value)
    }

    fn store(&mut self, scalar: Scalar, order: MemoryOrder, place: (Operand, Operand), value: Operand) {
        let value = self.materialize(value);
        if self.needs_ordering(order) {
            let (address, bits) = (self.whole_address(place), self.reinterpret(value, scalar_type(scalar).as_int()));
            if self.target.architecture.is_weakly_ordered {
                self.ins().atomic_store(MEMORY, bits, address);
                if order == MemoryOrder::Volatile && self.target.loads_overtake_releases {
                    self.ins().fence();
                }
            } else {
                // An exchange is quicker than the store and `mfence` that Cranelift would choose.
                self.ins().atomic_rmw(scalar_type(scalar).as_int(), MEMORY, AtomicRmwOp::Xchg, address, bits);
            }
        } else {
            let (base, displacement) = self.addressing_mode(place);
            self.ins().store(MEMORY, value, base, displacement);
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
            let is_expected = this.ins().icmp(IntCC::Equal, old, expected);
            this.ins().select(is_expected, value, old)
        };
        self.modify(scalar, place, |this, address| this.ins().atomic_cas(MEMORY, address, expected, value), update)
    }

    fn exchange(&mut self, scalar: Scalar, _: MemoryOrder, place: (Operand, Operand), value: Operand) -> Operand {
        let value = self.materialize(value);
        let atomically = |this: &mut Self, address| {
            this.ins().atomic_rmw(scalar_type(scalar), MEMORY, AtomicRmwOp::Xchg, address, value)
        };
        self.modify(scalar, place, atomically, |_, _| value)
    }

    fn fetch_add(&mut self, scalar: Scalar, _: MemoryOrder, place: (Operand, Operand), value: Operand) -> Operand {
        let value = self.materialize(value);
        let atomically = |this: &mut Self, address| {
            this.ins().atomic_rmw(scalar_type(scalar), MEMORY, AtomicRmwOp::Add, address, value)
        };
        self.modify(scalar, place, atomically, |this, old| this.ins().iadd(old, value))
    }

    fn barrier(&mut self, barrier: Barrier, body: impl FnOnce(&mut Self) -> Option<()>) {
        let name = match barrier {
            Barrier::Pre => "pre-barrier",
            Barrier::Post => "post-barrier",
            Barrier::KeepAlive => "keep-alive barrier",
        };
        self.marked(|_| name.into(), |this| this.until_end(body));
    }

    fn only_if(&mut self, condition: Operand, likelihood: Likelihood) -> Option<()> {
        let end = self.barrier_end.unwrap_or_else(|| self.following_block());
        let rest = if likelihood == Likelihood::Rare { self.new_block(true) } else { self.following_block() };
        let condition = self.materialize(condition);
        self.ins().brif(condition, rest, &[], end, &[]);
        self.goto_bottom(rest);
        self.barrier_end = Some(end);
        Some(())
    }

    fn call_stub(&mut self, stub: Stub, argument: Operand) {
        let argument = self.materialize(argument);
        let describe = |outer: &str| format!("{outer}{}{stub:?}", if outer.is_empty() { "" } else { ": " });
        self.marked(describe, |this| {
            this.store_to_thread(argument, this.target.stub_argument);
            let callee = this.word(this.target.stub_address(stub));
            this.call(STUB, callee, &[], None);
        });
    }

    fn call_leaf(&mut self, leaf: Leaf, argument: Operand) {
        let (argument, callee) = (self.materialize(argument), (self.target.locate)(leaf.symbol()));
        self.marked(
            |_| leaf.symbol().name.into(),
            |this| Emitter::call_leaf(this, callee as *const (), &[argument], None),
        );
    }
}
