//! The types of a method's locals and stack at one point.

use alloc::rc::Rc;
use alloc::vec::Vec;

use smallvec::SmallVec;

use super::types::Type;

#[derive(Clone, Debug, Default)]
pub(super) struct Frame {
    /// Shared between frames until one of them stores. The slots beyond the end are `Top`.
    pub locals: Rc<Vec<Type>>,
    pub stack: SmallVec<[Type; 4]>,
    /// Whether a constructor has yet to call another one.
    pub this_is_uninitialized: bool,
}

impl Frame {
    pub fn local(&self, slot: usize) -> Type {
        self.locals.get(slot).copied().unwrap_or(Type::Top)
    }

    pub fn store(&mut self, slot: usize, value: Type) {
        if self.local(slot) == value {
            return;
        }
        let locals = Rc::make_mut(&mut self.locals);
        locals.resize(locals.len().max(slot + value.slots().count()), Type::Top);
        if slot > 0 && locals[slot - 1].is_wide() {
            locals[slot - 1] = Type::Top;
        }
        locals[slot..].iter_mut().zip(value.slots()).for_each(|(local, value)| *local = value);
    }

    /// Replaces every `old` in the locals and on the stack.
    pub fn replace(&mut self, old: Type, new: Type) {
        let locals = if self.locals.contains(&old) { &mut Rc::make_mut(&mut self.locals)[..] } else { &mut [] };
        locals.iter_mut().chain(&mut self.stack).filter(|slot| **slot == old).for_each(|slot| *slot = new);
    }
}
