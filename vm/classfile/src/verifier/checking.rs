//! Verification by type checking: one pass, in which every jump must agree with the frame declared at its target.

use alloc::rc::Rc;
use alloc::vec::Vec;

use super::frame::Frame;
use super::types::Types;
use super::{Hierarchy, Verdict, Verifier, misfit, require};

impl<H: Hierarchy> Verifier<'_, '_, H> {
    pub(super) fn check(&mut self) -> Verdict<H> {
        self.check_local_variable_table()?;
        let declared = self.declared_frames()?;
        let mut flow = |types: &mut Types<H>, frame: &Frame, target: u32| {
            let found = declared.binary_search_by_key(&target, |&(index, _)| index);
            conforms(types, frame, &declared[found.map_err(|_| "Expecting a stackmap frame at branch target")?].1)
        };
        let mut range_starts: Vec<_> = self.body.handlers.iter().map(|handler| handler.start).collect();
        range_starts.sort_unstable();
        let mut upcoming = declared.iter().peekable();
        let (mut falls_in, mut handlers_are_stale) = (true, true);
        for (index, instruction) in (0..).zip(&self.body.instructions) {
            self.index = index;
            if let Some((_, frame)) = upcoming.next_if(|&&(at, _)| at == index) {
                if falls_in {
                    conforms(self.types, &self.frame, frame)?;
                }
                self.frame.clone_from(frame);
                handlers_are_stale = true;
            } else {
                require(falls_in, "Expecting a stack map frame")?;
            }
            handlers_are_stale |= range_starts.binary_search(&index).is_ok();
            self.step(&mut handlers_are_stale, &mut flow)?;
            falls_in = instruction.falls_through();
        }
        require(!falls_in, "Control flow falls through code end")
    }

    fn check_local_variable_table(&self) -> Verdict<H> {
        let is_border = |bci: usize| bci == self.code.bytes.len() || self.index_at(bci).is_some();
        let mut ranges =
            self.code.local_variables(&self.class.pool).map(|it| (usize::from(it.start), usize::from(it.length)));
        let is_legal = ranges.all(|(start, length)| is_border(start) && is_border(start + length));
        if is_legal { Ok(()) } else { Err(misfit(self.class, "Illegal local variable table range")) }
    }
}

fn conforms<H: Hierarchy>(types: &mut Types<H>, frame: &Frame, declared: &Frame) -> Verdict<H> {
    const INCONSISTENT: &str = "Inconsistent stackmap frames";
    require(frame.stack.len() == declared.stack.len(), INCONSISTENT)?;
    let to_compare = if Rc::ptr_eq(&frame.locals, &declared.locals) { &[][..] } else { &declared.locals };
    let locals = to_compare.iter().enumerate().map(|(slot, to)| (frame.local(slot), to));
    for (from, &to) in locals.chain(frame.stack.iter().copied().zip(&declared.stack)) {
        require(types.is_assignable(from, to)?, INCONSISTENT)?;
    }
    require(declared.this_is_uninitialized || !frame.this_is_uninitialized, INCONSISTENT)
}
