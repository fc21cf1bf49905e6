//! Whether one type is a subtype of another: by the display of a class's first ancestors, or else by a search whose
//! answer the class remembers.

use super::{Class, offsets};

impl Class {
    /// Where a subtype holds this class's address, and whether finding another there settles the question.
    pub fn display_check(&self) -> (usize, bool) {
        let offset = self.check_offset as usize;
        (offset, offset < offsets::DISPLAY_END)
    }

    /// Whether a value of this type may be assigned to `other`. It reaches no safepoint.
    #[inline(always)]
    pub fn is_subtype_of(&self, other: &Self) -> bool {
        let (offset, decisive) = other.display_check();
        // SAFETY: the offset lies within the display.
        let found = unsafe { core::ptr::from_ref(self).byte_add(offset).cast::<u32>().read() };
        found == other.address()
            || !decisive
                && self.answers.get(other.address()).map_or_else(|| self.search_supertypes(other), |answer| answer != 0)
    }

    #[inline(never)]
    pub(crate) fn search_supertypes(&self, other: &Self) -> bool {
        let answer = match (self.component(), other.component()) {
            (Some(own), Some(wanted)) => own.is_subtype_of(wanted),
            _ if other.is_interface() => self.interfaces.contains(&other),
            _ => self.superclass.is_some_and(|parent| parent.ancestry().any(|class| class == other)),
        } || self == other;
        self.answers.put(other.address(), answer.into());
        answer
    }
}
