//! From a method's bytes to instructions: one pass decodes, and a second turns byte offsets into indices.

use alloc::boxed::Box;
use alloc::vec::Vec;

use super::subroutines::{self, Linkage};
use super::{BinaryOperation, Body, Condition, Handler, Instruction, Switch, SwitchKeys};
use crate::reader::Reader;
use crate::{BasicType, Code, Error, Kind};

/// Decodes `code` and inlines its subroutines.
pub fn decode(code: &Code) -> Result<Body, Error> {
    let (body, linkages) = decode_verbatim(code)?;
    if linkages.is_empty() { Ok(body) } else { subroutines::inline(&body, &linkages, &mut |_| Ok(())) }
}

/// Decodes `code` one instruction for one. Each `jsr` is a `Goto` and each `ret` a `Throw`, listed with its index.
pub(crate) fn decode_verbatim(code: &Code) -> Result<(Body, Vec<(u32, Linkage)>), Error> {
    let length = code.bytes.len();
    let mut decoder =
        Decoder { reader: Reader(code.bytes), bci: 0, index: 0, switches: Vec::new(), linkages: Vec::new() };
    let (mut instructions, mut bcis) = (Vec::with_capacity(length), Vec::with_capacity(length));
    while !decoder.reader.0.is_empty() {
        let bci = (length - decoder.reader.0.len()) as u16;
        (decoder.bci, decoder.index) = (bci, instructions.len() as u32);
        instructions.push(decoder.instruction().map_err(|error| match error {
            Error::Code { .. } => error,
            _ => Error::Code { bci, reason: "Instruction runs past the end of the code" },
        })?);
        bcis.push(bci);
    }
    instructions.shrink_to_fit();
    bcis.shrink_to_fit();

    let index_of = |bci: u32| Some(bcis.binary_search(&u16::try_from(bci).ok()?).ok()? as u32);
    let mut switches = decoder.switches;
    for (instruction, &bci) in instructions.iter_mut().zip(&bcis) {
        let resolve = |target: &mut u32| {
            *target = index_of(*target).ok_or(Error::Code { bci, reason: "Illegal target of jump or branch" })?;
            Ok(())
        };
        match instruction {
            Instruction::Switch(switch) => switches[*switch as usize].targets_mut().try_for_each(resolve)?,
            other => other.target_mut().map_or(Ok(()), resolve)?,
        }
    }

    let handlers = code.handlers().map(|handler| {
        let end =
            if usize::from(handler.end) == length { Some(bcis.len() as u32) } else { index_of(handler.end.into()) };
        match (index_of(handler.start.into()), end, index_of(handler.target.into())) {
            (Some(start), Some(end), Some(target)) if start < end => {
                Ok(Handler { start, end, target, catch_type: handler.catch_type })
            }
            _ => Err(Error::Format("Illegal exception table range or handler")),
        }
    });
    let handlers = handlers.collect::<Result<_, _>>()?;
    let body = Body { instructions, bcis, handlers, switches, max_stack: code.max_stack, max_locals: code.max_locals };
    Ok((body, decoder.linkages))
}

struct Decoder<'a> {
    reader: Reader<'a>,
    bci: u16,
    index: u32,
    switches: Vec<Switch>,
    linkages: Vec<(u32, Linkage)>,
}

// Opcodes come in families, whose members are in these orders.
const KINDS: [Kind; 5] = [Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Reference];
const ELEMENTS: [BasicType; 8] = {
    use BasicType::*;
    [Int, Long, Float, Double, Reference, Byte, Char, Short]
};
const NEW_ARRAY_TYPES: [BasicType; 8] = {
    use BasicType::*;
    [Boolean, Char, Float, Double, Byte, Short, Int, Long]
};
const CONDITIONS: [Condition; 6] = {
    use Condition::*;
    [Equal, NotEqual, Less, GreaterOrEqual, Greater, LessOrEqual]
};

/// The instruction for each opcode that has no operands.
static WITHOUT_OPERANDS: [Option<Instruction>; 256] = {
    let mut table = [None; 256];
    let mut opcode = 0;
    while opcode < 256 {
        table[opcode] = without_operands(opcode);
        opcode += 1;
    }
    table
};

const fn without_operands(opcode: usize) -> Option<Instruction> {
    use BinaryOperation::*;
    use Instruction::*;
    Some(match opcode {
        0 => Nop,
        1 => Null,
        2..=8 => Int(opcode as i32 - 3),
        9..=10 => Long(opcode as i32 - 9),
        11..=13 => Float(opcode as i32 - 11),
        14..=15 => Double(opcode as i32 - 14),
        26..=45 => Load(KINDS[(opcode - 26) / 4], (opcode as u16 - 26) % 4),
        46..=53 => ArrayLoad(ELEMENTS[opcode - 46]),
        59..=78 => Store(KINDS[(opcode - 59) / 4], (opcode as u16 - 59) % 4),
        79..=86 => ArrayStore(ELEMENTS[opcode - 79]),
        87..=95 => [Pop, Pop2, Dup, DupX1, DupX2, Dup2, Dup2X1, Dup2X2, Swap][opcode - 87],
        96..=115 => Binary([Add, Subtract, Multiply, Divide, Remainder][(opcode - 96) / 4], KINDS[opcode % 4]),
        116..=119 => Negate(KINDS[opcode - 116]),
        120..=131 => {
            Binary([ShiftLeft, ShiftRight, UnsignedShiftRight, And, Or, Xor][(opcode - 120) / 2], KINDS[opcode % 2])
        }
        133..=144 => {
            // Each of the four number types converts to the three others.
            let (from, other) = ((opcode - 133) / 3, (opcode - 133) % 3);
            Convert(KINDS[from], ELEMENTS[if other < from { other } else { other + 1 }])
        }
        145..=147 => Convert(Kind::Int, ELEMENTS[opcode - 140]),
        148 => Compare(Kind::Long, 0),
        149..=152 => Compare(KINDS[2 + (opcode - 149) / 2], [-1, 1][(opcode - 149) % 2]),
        172..=176 => Return(Some(KINDS[opcode - 172])),
        177 => Return(None),
        190 => ArrayLength,
        191 => Throw,
        194 => MonitorEnter,
        195 => MonitorExit,
        _ => return None,
    })
}

impl Decoder<'_> {
    fn error(&self, reason: &'static str) -> Error {
        Error::Code { bci: self.bci, reason }
    }

    #[inline]
    fn instruction(&mut self) -> Result<Instruction, Error> {
        use Instruction::*;
        let opcode = usize::from(self.reader.u8()?);
        if let Some(instruction) = WITHOUT_OPERANDS[opcode] {
            return Ok(instruction);
        }
        Ok(match opcode {
            16 => Int((self.reader.u8()? as i8).into()),
            17 => Int((self.reader.u16()? as i16).into()),
            18 => Ldc(self.reader.u8()?.into()),
            19 | 20 => Ldc(self.reader.u16()?),
            132 => Increment(self.reader.u8()?.into(), (self.reader.u8()? as i8).into()),
            21..=25 | 54..=58 | 169 => {
                let slot = self.reader.u8()?;
                self.local_access(opcode, slot.into())?
            }
            153..=158 => If(CONDITIONS[opcode - 153], self.near_target()?),
            159..=164 => IfCompare(CONDITIONS[opcode - 159], self.near_target()?),
            165 => IfSame(self.near_target()?),
            166 => IfNotSame(self.near_target()?),
            167 => Goto(self.near_target()?),
            168 | 201 => {
                self.linkages.push((self.index, Linkage::Call));
                Goto(if opcode == 168 { self.near_target()? } else { self.far_target()? })
            }
            170 | 171 => self.switch(opcode == 170)?,
            178 => GetStatic(self.reader.u16()?),
            179 => PutStatic(self.reader.u16()?),
            180 => GetField(self.reader.u16()?),
            181 => PutField(self.reader.u16()?),
            182 => InvokeVirtual(self.reader.u16()?),
            183 => InvokeSpecial(self.reader.u16()?),
            184 => InvokeStatic(self.reader.u16()?),
            185 => InvokeInterface((self.reader.u32()? >> 16) as u16),
            186 => InvokeDynamic((self.reader.u32()? >> 16) as u16),
            187 => New(self.reader.u16()?),
            188 => match self.reader.u8()? {
                code @ 4..=11 => NewArray(NEW_ARRAY_TYPES[usize::from(code) - 4]),
                _ => return Err(self.error("Illegal primitive array type")),
            },
            189 => NewReferenceArray(self.reader.u16()?),
            192 => CheckCast(self.reader.u16()?),
            193 => InstanceOf(self.reader.u16()?),
            196 => match (self.reader.u8()?, self.reader.u16()?) {
                (132, slot) => Increment(slot, self.reader.u16()? as i16),
                (opcode, slot) => self.local_access(opcode.into(), slot)?,
            },
            197 => match (self.reader.u16()?, self.reader.u8()?) {
                (_, 0) => return Err(self.error("Illegal dimension in multianewarray instruction")),
                (class, dimensions) => NewMultiArray(class, dimensions),
            },
            198 => IfNull(self.near_target()?),
            199 => IfNotNull(self.near_target()?),
            200 => Goto(self.far_target()?),
            203 => DefaultValue(self.reader.u16()?),
            204 => WithField(self.reader.u16()?),
            _ => return Err(self.error("Bad instruction")),
        })
    }

    #[inline]
    fn local_access(&mut self, opcode: usize, slot: u16) -> Result<Instruction, Error> {
        match opcode {
            21..=25 => Ok(Instruction::Load(KINDS[opcode - 21], slot)),
            54..=58 => Ok(Instruction::Store(KINDS[opcode - 54], slot)),
            169 => {
                self.linkages.push((self.index, Linkage::Return { slot }));
                Ok(Instruction::Throw)
            }
            _ => Err(self.error("Bad wide instruction")),
        }
    }

    /// A target before the code's start wraps to an offset beyond its end.
    #[inline]
    fn near_target(&mut self) -> Result<u32, Error> {
        Ok(u32::from(self.bci).wrapping_add_signed((self.reader.u16()? as i16).into()))
    }

    fn far_target(&mut self) -> Result<u32, Error> {
        Ok(u32::from(self.bci).wrapping_add_signed(self.reader.i32()?))
    }

    fn switch(&mut self, dense: bool) -> Result<Instruction, Error> {
        self.reader.bytes(3 - usize::from(self.bci) % 4)?;
        let default = self.far_target()?;
        let (keys, targets) = if dense {
            let (low, high) = (self.reader.i32()?, self.reader.i32()?);
            if low > high {
                return Err(self.error("low must be less than or equal to high in tableswitch"));
            }
            (SwitchKeys::Dense { low }, (low..=high).map(|_| self.far_target()).collect::<Result<Box<_>, _>>()?)
        } else {
            let pairs = (0..self.reader.u32()?).map(|_| Ok((self.reader.i32()?, self.far_target()?)));
            let (keys, targets): (Vec<_>, Vec<_>) = pairs.collect::<Result<_, Error>>()?;
            if !keys.is_sorted_by(|a, b| a < b) {
                return Err(self.error("Bad lookupswitch instruction"));
            }
            (SwitchKeys::Sparse(keys.into()), targets.into())
        };
        self.switches.push(Switch { keys, targets, default });
        Ok(Instruction::Switch(self.switches.len() as u32 - 1))
    }
}
