//! The few operations that barriers are written in. One implementation acts now; the compiler's emits code.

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
    /// The only mode in which an address may be unaligned.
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
    NotEqual,
}

/// Something that performs or emits straight-line code without a safepoint.
///
/// A place is a base and an offset, whose sum is the address. Memory operations take and give values of their
/// [`Scalar`] type; the read-modify-write ones are atomic in every order, take integers only, and give the old value.
pub trait Machine {
    type Value: Copy;

    fn constant(&mut self, word: u64) -> Self::Value;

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

    /// Runs `body` if the word `condition` is not zero. No value made in the body is used after it.
    fn when(&mut self, condition: Self::Value, body: impl FnOnce(&mut Self));

    /// Calls a barrier's slow path, which neither blocks nor collects, with a word.
    fn call_leaf(&mut self, function: extern "C" fn(u64), argument: Self::Value);
}
