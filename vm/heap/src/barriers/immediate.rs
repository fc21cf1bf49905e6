//! The machine that acts now. With constant decorators an access inlines to the instructions a compiler would emit.

use core::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering};

use super::{Barrier, Leaf, Likelihood, Machine, MemoryOrder, Operation, Scalar, Stub, Symbol, log};

/// Its values are bits, extended to 64 with zeros.
pub struct Immediate(());

impl Immediate {
    /// # Safety
    /// Every place that the machine is given holds a value of the stated type, aligned unless its order
    /// says otherwise, and every reference that it stores is valid.
    #[inline(always)]
    pub const unsafe fn new() -> Self {
        Self(())
    }
}

/// Evaluates `$body` with `$pointer` and the two type names fitted to the scalar's width.
macro_rules! by_width {
    ($scalar:expr, $place:expr, |$pointer:ident, $bits:ident, $atomic:ident| $body:expr) => {
        match $scalar {
            Scalar::I8 => by_width!(@ u8, AtomicU8, $place, $pointer, $bits, $atomic, $body),
            Scalar::I16 => by_width!(@ u16, AtomicU16, $place, $pointer, $bits, $atomic, $body),
            Scalar::I32 | Scalar::F32 => by_width!(@ u32, AtomicU32, $place, $pointer, $bits, $atomic, $body),
            Scalar::I64 | Scalar::F64 => by_width!(@ u64, AtomicU64, $place, $pointer, $bits, $atomic, $body),
        }
    };
    (@ $integer:ty, $cell:ty, $place:expr, $pointer:ident, $bits:ident, $atomic:ident, $body:expr) => {{
        type $bits = $integer;
        type $atomic = $cell;
        let $pointer = $place.0.wrapping_add($place.1) as *mut $bits;
        // SAFETY: the promise made to `Immediate::new`.
        unsafe { $body }
    }};
}

#[inline(always)]
fn word(bits: impl Into<u64>) -> u64 {
    bits.into()
}

impl MemoryOrder {
    #[inline(always)]
    fn for_load(self) -> Ordering {
        match self {
            Self::Unaligned | Self::Plain | Self::Opaque | Self::Release => Ordering::Relaxed,
            Self::Acquire => Ordering::Acquire,
            Self::Volatile => Ordering::SeqCst,
        }
    }

    #[inline(always)]
    fn for_store(self) -> Ordering {
        match self {
            Self::Unaligned | Self::Plain | Self::Opaque | Self::Acquire => Ordering::Relaxed,
            Self::Release => Ordering::Release,
            Self::Volatile => Ordering::SeqCst,
        }
    }

    #[inline(always)]
    fn for_update(self) -> Ordering {
        if self == Self::Acquire { Ordering::Acquire } else { self.for_store() }
    }
}

impl Machine for Immediate {
    type Value = u64;

    #[inline(always)]
    fn constant(&mut self, word: u64) -> u64 {
        word
    }

    #[inline(always)]
    fn symbol(&mut self, symbol: Symbol) -> u64 {
        symbol.address as u64
    }

    #[inline(always)]
    fn current_cpu(&mut self) -> u64 {
        log::current_cpu() as u64
    }

    #[inline(always)]
    fn sum(&mut self, (base, offset): (u64, u64)) -> u64 {
        base.wrapping_add(offset)
    }

    #[inline(always)]
    fn binary(&mut self, operation: Operation, left: u64, right: u64) -> u64 {
        match operation {
            Operation::Add => left.wrapping_add(right),
            Operation::And => left & right,
            Operation::Xor => left ^ right,
            Operation::ShiftLeft => left << right,
            Operation::ShiftRight => left >> right,
            Operation::Equal => u64::from(left == right),
            Operation::NotEqual => u64::from(left != right),
        }
    }

    #[inline(always)]
    fn narrow(&mut self, word: u64, to: Scalar) -> u64 {
        match to {
            Scalar::I8 => u64::from(word as u8),
            Scalar::I16 => u64::from(word as u16),
            Scalar::I32 | Scalar::F32 => u64::from(word as u32),
            Scalar::I64 | Scalar::F64 => word,
        }
    }

    #[inline(always)]
    fn widen(&mut self, value: u64, from: Scalar) -> u64 {
        self.narrow(value, from)
    }

    #[inline(always)]
    fn load(&mut self, scalar: Scalar, order: MemoryOrder, place: (u64, u64)) -> u64 {
        by_width!(scalar, place, |pointer, Bits, Atomic| word(match order {
            MemoryOrder::Unaligned if !pointer.is_aligned() => pointer.read_unaligned(),
            _ => Atomic::from_ptr(pointer).load(order.for_load()),
        }))
    }

    #[inline(always)]
    fn store(&mut self, scalar: Scalar, order: MemoryOrder, place: (u64, u64), value: u64) {
        by_width!(scalar, place, |pointer, Bits, Atomic| match order {
            MemoryOrder::Unaligned if !pointer.is_aligned() => pointer.write_unaligned(value as Bits),
            // QEMU lets aarch64's acquiring load overtake a releasing store, but not an exchange.
            MemoryOrder::Volatile => _ = Atomic::from_ptr(pointer).swap(value as Bits, order.for_store()),
            _ => Atomic::from_ptr(pointer).store(value as Bits, order.for_store()),
        })
    }

    #[inline(always)]
    fn compare_exchange(
        &mut self,
        scalar: Scalar,
        order: MemoryOrder,
        place: (u64, u64),
        expected: u64,
        value: u64,
    ) -> u64 {
        by_width!(scalar, place, |pointer, Bits, Atomic| {
            let cell = Atomic::from_ptr(pointer);
            let (Ok(old) | Err(old)) =
                cell.compare_exchange(expected as Bits, value as Bits, order.for_update(), order.for_load());
            word(old)
        })
    }

    #[inline(always)]
    fn exchange(&mut self, scalar: Scalar, order: MemoryOrder, place: (u64, u64), value: u64) -> u64 {
        by_width!(scalar, place, |pointer, Bits, Atomic| {
            word(Atomic::from_ptr(pointer).swap(value as Bits, order.for_update()))
        })
    }

    #[inline(always)]
    fn fetch_add(&mut self, scalar: Scalar, order: MemoryOrder, place: (u64, u64), value: u64) -> u64 {
        by_width!(scalar, place, |pointer, Bits, Atomic| {
            word(Atomic::from_ptr(pointer).fetch_add(value as Bits, order.for_update()))
        })
    }

    #[inline(always)]
    fn barrier(&mut self, _: Barrier, body: impl FnOnce(&mut Self) -> Option<()>) {
        body(self);
    }

    #[inline(always)]
    fn only_if(&mut self, condition: u64, _: Likelihood) -> Option<()> {
        (condition != 0).then_some(())
    }

    #[inline(always)]
    fn call_stub(&mut self, stub: Stub, argument: u64) {
        #[cold]
        #[inline(never)]
        fn run(stub: Stub, argument: u64) {
            stub.expand(&mut Immediate(()), argument);
        }
        run(stub, argument);
    }

    #[inline(always)]
    fn call_leaf(&mut self, leaf: Leaf, argument: u64) {
        // SAFETY: only a stub has a leaf, and it passes what that takes.
        unsafe { (leaf.function)(argument) }
    }
}
