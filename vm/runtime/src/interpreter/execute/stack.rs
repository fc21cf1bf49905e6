//! Constants, locals and the operand stack; and the instruction that is yet to be resolved.

use ibrik_classfile::bytecode::Instruction;

use super::State;
use crate::interpreter::op::{Code, Symbolic};
use crate::interpreter::quicken::quicken;
use crate::object::handle::Root;

macro_rules! shuffle {
    ($it:ident, $instruction:ident) => {{
        const SHUFFLE: (usize, &[usize]) = Instruction::$instruction.shuffle().unwrap();
        let it = $it.pop(SHUFFLE.0);
        let old = it.sp.cast::<[u64; SHUFFLE.0]>().read();
        SHUFFLE.1.iter().fold(it, |it, &source| it.push(1, old[source])).next()
    }};
}

instructions! { |it|
    Unresolved => {
        // A test of null loads no class.
        if matches!(it.op.x_as(), Symbolic::CheckCast | Symbolic::InstanceOf) && it.top(1) == 0 {
            it.type_site().record_null();
            return it.next();
        }
        it.aside(
            |thread, _, op| {
                let frame = &*thread.top_frame.get();
                quicken(thread, frame.routine(), frame.index(), op)
            },
            |op| it.run(op),
        )
    },
    Nop => it.next(),
    Constant => it.constant().next(),
    LongConstant => it.replace(0, 2, it.op.b() as i32 as u64),
    DoubleConstant => it.replace(0, 2, f64::from(f32::from_bits(it.op.b())).to_bits()),
    LoadRoot => it.replace(0, 1, it.op.payload::<Root>().word()),
    LoadRoot2 => it.replace(0, 2, it.op.payload::<Root>().word()),
    Load => it.load(1).next(),
    Load2 => it.load(2).next(),
    Store => it.store(1).next(),
    Store2 => it.store(2).next(),
    Increment => it.increment().next(),
    Pop => it.pop(1).next(),
    Pop2 => it.pop(2).next(),
    Dup => it.push(1, it.top(1)).next(),
    DupX1 => shuffle!(it, DupX1),
    DupX2 => shuffle!(it, DupX2),
    Dup2 => shuffle!(it, Dup2),
    Dup2X1 => shuffle!(it, Dup2X1),
    Dup2X2 => shuffle!(it, Dup2X2),
    Swap => shuffle!(it, Swap),
}

impl State<'_> {
    #[inline(always)]
    fn local(self) -> *mut u64 {
        self.locals.wrapping_add(self.op.b() as usize)
    }

    #[inline(always)]
    pub(super) unsafe fn constant(self) -> Self {
        // SAFETY: the type's promise.
        unsafe { self.push(1, self.op.b().into()) }
    }

    #[inline(always)]
    pub(super) unsafe fn load(self, slots: usize) -> Self {
        // SAFETY: the type's promise.
        unsafe { self.push(slots, *self.local()) }
    }

    #[inline(always)]
    pub(super) unsafe fn store(self, slots: usize) -> Self {
        // SAFETY: the type's promise.
        unsafe { *self.local() = self.top(slots) };
        self.pop(slots)
    }

    #[inline(always)]
    pub(super) unsafe fn increment(self) -> Self {
        // SAFETY: the type's promise.
        unsafe { *self.local() = (*self.local()).wrapping_add(self.op.a() as i16 as u64) };
        self
    }
}
