//! Reads the frames that a `StackMapTable` declares.

use alloc::rc::Rc;
use alloc::vec::Vec;
use core::ops::Deref;

use super::frame::Frame;
use super::types::Type;
use super::{Hierarchy, SavedSlots, Verdict, Verifier, misfit};
use crate::Error;
use crate::bytecode::{Body, Instruction};
use crate::reader::Reader;

impl<H: Hierarchy> Verifier<'_, '_, H> {
    /// Each declared frame with its instruction's index, in increasing order. The current frame must be the first one.
    pub(super) fn declared_frames(&mut self) -> Verdict<H, Vec<(u32, Frame)>> {
        let mut frames = Vec::new();
        let Some(bytes @ [_, ..]) = self.code.attributes.named(&self.class.pool, b"StackMapTable") else {
            return Ok(frames);
        };
        let reader = &mut Reader(bytes);
        let (mut previous, mut next_bci, mut saved_slots) = (self.frame.clone(), 0, SavedSlots::default());
        for _ in 0..reader.u16()? {
            let (delta, frame) = self.next_frame(reader, &previous)?;
            let new_locals = if Rc::ptr_eq(&frame.locals, &previous.locals) { 0 } else { frame.locals.len() };
            saved_slots.add(self.types, new_locals + frame.stack.len())?;
            let bci = next_bci + usize::from(delta);
            frames.push((self.index_at(bci).ok_or("StackMapTable error: bad offset")?, frame.clone()));
            (previous, next_bci) = (frame, bci + 1);
        }
        if reader.0.is_empty() { Ok(frames) } else { Err(Error::Format("StackMapTable has the wrong size").into()) }
    }

    pub(super) fn index_at(&self, bci: usize) -> Option<u32> {
        self.body.bcis.binary_search(&bci.try_into().ok()?).ok().map(|index| index as u32)
    }

    /// One frame, and its distance from the one before.
    fn next_frame(&mut self, reader: &mut Reader, previous: &Frame) -> Verdict<H, (u16, Frame)> {
        let Body { max_locals, max_stack, .. } = *self.body;
        let form = reader.u8()?;
        let delta = match form {
            ..128 => u16::from(form % 64),
            128..247 => return Err(Error::Format("StackMapTable format error: reserved frame type").into()),
            247.. => reader.u16()?,
        };
        let mut frame = Frame { locals: previous.locals.clone(), ..Frame::default() };
        match form {
            64..128 | 247 => self.read_types(reader, 1, &mut frame.stack, max_stack)?,
            248..=250 => {
                let locals = Rc::make_mut(&mut frame.locals);
                for _ in form..251 {
                    locals.pop().ok_or_else(|| misfit(self.class, "StackMapTable format error: bad chop"))?;
                    locals.pop_if(|first_half| first_half.is_wide());
                }
            }
            252..=254 => self.read_types(reader, u16::from(form) - 251, Rc::make_mut(&mut frame.locals), max_locals)?,
            255 => {
                frame.locals = Rc::default();
                let count = reader.u16()?;
                self.read_types(reader, count, Rc::make_mut(&mut frame.locals), max_locals)?;
                let count = reader.u16()?;
                self.read_types(reader, count, &mut frame.stack, max_stack)?;
            }
            _ => {}
        }
        frame.this_is_uninitialized = frame.locals.iter().chain(&frame.stack).any(|&it| it == Type::UninitializedThis);
        Ok((delta, frame))
    }

    fn read_types(
        &mut self,
        reader: &mut Reader,
        count: u16,
        slots: &mut (impl Extend<Type> + Deref<Target = [Type]>),
        limit: u16,
    ) -> Verdict<H> {
        use Type::*;
        const BAD_TYPE: Error = Error::Format("StackMapTable format error: bad verification type");
        // A misfit waits for the end of the list: a malformed type after it refuses the class even in version 50.
        let mut bad_offset = None;
        for _ in 0..count {
            let declared = match reader.u8()? {
                tag @ ..7 => [Top, Int, Float, Double, Long, Null, UninitializedThis][usize::from(tag)],
                7 => self.types.of_class(reader.u16()?).map_err(|_| BAD_TYPE)?,
                8 => match self.index_at(reader.u16()?.into()) {
                    Some(index) if matches!(self.body.instructions[index as usize], Instruction::New(_)) => {
                        Uninitialized(index)
                    }
                    _ => {
                        bad_offset = Some("StackMapTable format error: bad offset for Uninitialized");
                        Top
                    }
                },
                _ => return Err(BAD_TYPE.into()),
            };
            slots.extend(declared.slots());
        }
        let excess = (slots.len() > limit.into()).then_some("StackMapTable format error: bad type array size");
        bad_offset.or(excess).map_or(Ok(()), |reason| Err(misfit(self.class, reason)))
    }
}
