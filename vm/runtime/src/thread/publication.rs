//! Safe publication: a thread that comes by a reference through a data race still sees the object's header, its zeros
//! and its final fields.
//!
//! Whoever makes an object, or ends a constructor, fences its stores before the reference can leave its hands. Rust code
//! does so wherever it gives a reference to Java code or stores one in a field. Readers need nothing, for their loads
//! depend on the reference.

use core::sync::atomic::{Ordering, compiler_fence};

use ibrik_classfile::AccessFlags;

use crate::{Field, Method, compiled, vm};

/// Whether other CPUs may see a thread's stores in another order than it made them.
#[inline(always)]
pub fn reorders_stores() -> bool {
    compiled::REORDERS_STORES && vm().is_multiprocessor()
}

/// Makes other CPUs see this thread's earlier stores before its later ones.
#[inline(always)]
pub fn order_stores() {
    if reorders_stores() {
        compiled::store_fence();
    }
    // The processor's order is of no use if Rust's compiler has changed it.
    compiler_fence(Ordering::Release);
}

/// Gives back a word that may be a new object, once that is fit for any thread to see.
#[inline(always)]
pub(crate) fn published(word: u64) -> u64 {
    order_stores();
    word
}

impl Method {
    /// Whether it is a constructor whose stores need a fence when it returns.
    pub fn needs_freeze(&self) -> bool {
        reorders_stores() && self.may_need_freeze()
    }

    /// Whether it would be with several CPUs, as a restore may bring.
    pub(crate) fn may_need_freeze(&self) -> bool {
        let is_frozen = |field: &Field| field.flags().contains(AccessFlags::FINAL) || field.is_stable();
        compiled::REORDERS_STORES
            && self.is_constructor()
            && self.class().fields().iter().any(|field| !field.is_static() && is_frozen(field))
    }
}
