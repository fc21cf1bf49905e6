//! The few operations that barriers are written in. One implementation acts now; the compiler's emits code.

use super::Stub;

/// The type of a value in memory. A *word* is an `I64`; references, addresses and offsets are words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

/// Java's access modes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryOrder {
    /// Plain, at an address that may be unaligned. Another CPU may then see part of a store.
    Unaligned,
    Plain,
    Opaque,
    Acquire,
    Release,
    Volatile,
}

/// Takes two words and gives a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Add,
    And,
    Xor,
    ShiftLeft,
    /// Fills with zeros.
    ShiftRight,
    /// Gives 1 or 0.
    Equal,
    NotEqual,
}

/// The parts that a collector adds to an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Barrier {
    /// Sees the reference that a store overwrites.
    Pre,
    /// Sees the reference that a store has written.
    Post,
    /// Sees the reference that was loaded from a weak slot.
    KeepAlive,
}

/// Whether the rest of a barrier belongs in line with the code around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likelihood {
    Usual,
    Rare,
}

/// Something of the barrier set's own that emitted code names by its address.
#[derive(Clone, Copy, Debug)]
pub struct Symbol {
    pub name: &'static str,
    pub address: usize,
}

impl Symbol {
    #[inline(always)]
    pub(super) fn new<T>(name: &'static str, variable: &'static T) -> Self {
        Self { name, address: core::ptr::from_ref(variable) as usize }
    }
}

/// A function that a stub calls with a word. It neither blocks nor collects.
#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    pub(super) name: &'static str,
    pub(super) function: unsafe extern "C" fn(u64),
}

impl Leaf {
    pub fn symbol(self) -> Symbol {
        Symbol { name: self.name, address: self.function as usize }
    }
}

/// Something that performs or emits code without a loop or a safepoint.
///
/// A place is a base and an offset, whose sum is the address. Memory operations take and give values of their
/// [`Scalar`] type; the read-modify-write ones are atomic in every order, take integers only, and give the old value.
pub trait Machine {
    type Value: Copy;

    fn constant(&mut self, word: u64) -> Self::Value;

    fn symbol(&mut self, symbol: Symbol) -> Self::Value;

    /// The index of the CPU that runs the code.
    fn current_cpu(&mut self) -> Self::Value;

    /// Adds two words once for several uses, where [`Operation::Add`] may be folded into each.
    fn sum(&mut self, place: (Self::Value, Self::Value)) -> Self::Value;

    fn binary(&mut self, operation: Operation, left: Self::Value, right: Self::Value) -> Self::Value;

    /// Truncates a word to a smaller integer.
    fn narrow(&mut self, word: Self::Value, to: Scalar) -> Self::Value;

    /// Extends a smaller integer to a word with zeros.
    fn widen(&mut self, value: Self::Value, from: Scalar) -> Self::Value;

    fn load(&mut self, scalar: Scalar, order: MemoryOrder, place: (Self::Value, Self::Value)) -> Self::Value;

    fn store(&mut self, scalar: Scalar, order: MemoryOrder, place: (Self::Value, Self::Value), value: Self::Value);

    fn compare_exchange(
        &mut self,
        scalar: Scalar,
        order: MemoryOrder,
        place: (Self::Value, Self::Value),
        expected: Self::Value,
        value: Self::Value,
    ) -> Self::Value;

    fn exchange(
        &mut self,
        scalar: Scalar,
        order: MemoryOrder,
        place: (Self::Value, Self::Value),
        value: Self::Value,
    ) -> Self::Value;

    fn fetch_add(
        &mut self,
        scalar: Scalar,
        order: MemoryOrder,
        place: (Self::Value, Self::Value),
        value: Self::Value,
    ) -> Self::Value;

    /// Runs `body`, which may end early through [`Machine::only_if`]. No value made in it is used after it.
    fn barrier(&mut self, barrier: Barrier, body: impl FnOnce(&mut Self) -> Option<()>);

    /// Ends the barrier or the stub if the integer `condition` is zero; the caller passes `None` on.
    #[must_use]
    fn only_if(&mut self, condition: Self::Value, likelihood: Likelihood) -> Option<()>;

    fn call_stub(&mut self, stub: Stub, argument: Self::Value);

    fn call_leaf(&mut self, leaf: Leaf, argument: Self::Value);

    #[inline(always)]
    fn with_constant(&mut self, operation: Operation, left: Self::Value, right: u64) -> Self::Value {
        let right = self.constant(right);
        self.binary(operation, left, right)
    }

    /// Loads an aligned, unsigned integer as a word.
    #[inline(always)]
    fn field(&mut self, scalar: Scalar, base: Self::Value, offset: usize) -> Self::Value {
        let offset = self.constant(offset as u64);
        let value = self.load(scalar, MemoryOrder::Plain, (base, offset));
        self.widen(value, scalar)
    }
}
