//! Which combinations of access flags are legal.

use super::{Checker, require};
use crate::{AccessFlags as F, Error};

fn has_one_visibility(flags: F) -> bool {
    (flags & (F::PUBLIC | F::PROTECTED | F::PRIVATE)).bits().count_ones() <= 1
}

impl Checker<'_> {
    /// `flags`, if they have a meaning from version `major` on and this class is that new.
    fn since(&self, major: u16, flags: F) -> F {
        if self.major >= major { flags } else { F::empty() }
    }

    pub(super) fn class_flags(&self, flags: F) -> Result<(), Error> {
        if flags.intersects(self.since(53, F::MODULE)) {
            return Err(Error::Module);
        }
        let legal = if flags.contains(F::INTERFACE) {
            flags.contains(self.since(50, F::ABSTRACT))
                && !flags.intersects(F::FINAL | self.since(49, F::SUPER | F::ENUM))
        } else {
            !flags.contains(F::ABSTRACT | F::FINAL) && !flags.intersects(self.since(49, F::ANNOTATION))
        };
        require(legal, "Illegal class modifiers")
    }

    pub(super) fn field_flags(&self, flags: F) -> Result<(), Error> {
        let legal = if self.in_interface() {
            flags.contains(F::PUBLIC | F::STATIC | F::FINAL)
                && !flags.intersects(F::VOLATILE | F::TRANSIENT | self.since(49, F::ENUM))
        } else {
            !flags.contains(F::FINAL | F::VOLATILE)
        };
        require(legal && has_one_visibility(flags), "Illegal field modifiers")
    }

    pub(super) fn method_flags(&self, flags: F, is_constructor: bool) -> Result<(), Error> {
        let strict = F::STRICT - self.since(61, F::STRICT);
        let needs_body = F::FINAL | F::NATIVE | F::STATIC | self.since(49, F::PRIVATE | F::SYNCHRONIZED | strict);
        let legal = match (self.in_interface(), is_constructor) {
            (true, true) => false,
            (true, false) if self.major >= 52 => {
                flags.contains(F::PUBLIC) != flags.contains(F::PRIVATE)
                    && !flags.intersects(F::PROTECTED | F::NATIVE | F::FINAL | F::SYNCHRONIZED)
            }
            (true, false) => flags.contains(F::PUBLIC | F::ABSTRACT) && !flags.intersects(self.since(49, F::PROTECTED)),
            (false, true) => {
                let forbidden = F::STATIC | F::FINAL | F::SYNCHRONIZED | F::NATIVE | F::ABSTRACT;
                has_one_visibility(flags) && !flags.intersects(forbidden | self.since(49, F::BRIDGE))
            }
            (false, false) => has_one_visibility(flags) && !flags.contains(F::ABSTRACT | F::PRIVATE),
        };
        require(legal && !(flags.contains(F::ABSTRACT) && flags.intersects(needs_body)), "Illegal method modifiers")
    }
}
