//! Verification by type inference: frames are merged at the start of each block until none changes.
//!
//! Subroutines have been inlined, so each call has its own frames and needs no rules beyond its return address.

use alloc::collections::BTreeSet;
use alloc::rc::Rc;
use alloc::vec;
use alloc::vec::Vec;

use super::frame::Frame;
use super::types::{Type, Types};
use super::{Hierarchy, SavedSlots, Verdict, Verifier, require};
use crate::frames::blocks::Blocks;

/// What is known at the start of each block.
struct Entries {
    frames: Vec<Option<Frame>>,
    /// The blocks whose frames have changed since they were last executed.
    changed: BTreeSet<usize>,
    saved_slots: SavedSlots,
}

impl<H: Hierarchy> Verifier<'_, '_, H> {
    pub(super) fn infer(&mut self) -> Verdict<H> {
        let blocks = Blocks::new(self.body)?;
        let mut entries = Entries {
            frames: vec![None; blocks.starts().len()],
            changed: BTreeSet::new(),
            saved_slots: SavedSlots::default(),
        };
        entries.merge(self.types, &self.frame, 0)?;
        let mut block = 0;
        while let Some(&next) = entries.changed.range(block..).next().or(entries.changed.first()) {
            block = next;
            entries.changed.remove(&block);
            self.frame = entries.frames[block].clone().unwrap_or_default();
            let mut flow =
                |types: &mut Types<H>, frame: &Frame, to: u32| entries.merge(types, frame, blocks.containing(to));
            let mut handlers_are_stale = true;
            for index in blocks.range(block) {
                self.index = index;
                self.step(&mut handlers_are_stale, &mut flow)?;
            }
            if self.body.instructions[self.index as usize].falls_through() {
                require(block + 1 < entries.frames.len(), "Falling off the end of the code")?;
                entries.merge(self.types, &self.frame, block + 1)?;
            }
        }
        Ok(())
    }
}

impl Entries {
    fn merge<H: Hierarchy>(&mut self, types: &mut Types<H>, arriving: &Frame, block: usize) -> Verdict<H> {
        let Some(known) = &mut self.frames[block] else {
            self.frames[block] = Some(arriving.clone());
            self.changed.insert(block);
            return self.saved_slots.add(types, arriving.locals.len() + arriving.stack.len());
        };
        require(known.stack.len() == arriving.stack.len(), "Inconsistent stack height")?;
        let mut changed = arriving.this_is_uninitialized && !known.this_is_uninitialized;
        known.this_is_uninitialized |= changed;
        for (slot, &other) in known.stack.iter_mut().zip(&arriving.stack).filter(|(slot, other)| **slot != **other) {
            let merged = types.merge(*slot, other)?;
            require(merged != Type::Top, "Mismatched stack types")?;
            changed |= core::mem::replace(slot, merged) != merged;
        }
        for slot in 0..if Rc::ptr_eq(&known.locals, &arriving.locals) { 0 } else { known.locals.len() } {
            let merged = types.merge(known.locals[slot], arriving.local(slot))?;
            if merged != known.locals[slot] {
                Rc::make_mut(&mut known.locals)[slot] = merged;
                changed = true;
            }
        }
        if changed {
            self.changed.insert(block);
        }
        Ok(())
    }
}
