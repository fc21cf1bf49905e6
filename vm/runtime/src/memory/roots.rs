//! Every reference that lies outside the heap.

use ibrik_heap::{ObjectRef, Roots};

use crate::vm;

pub(super) struct AllRoots;

impl Roots for AllRoots {
    fn visit_strong(&mut self, visit: &mut impl FnMut(&mut Option<ObjectRef>)) {
        // SAFETY: a root is a word that holds an object or null, and the world is stopped.
        let mut visit = |root: *mut u64| visit(unsafe { &mut *root.cast() });
        vm().globals.lock().visit(&mut visit);
        vm().threads.for_each(|thread| thread.visit_roots(&mut visit));
    }

    fn sweep_weak(&mut self, visit: &mut impl FnMut(&mut Option<ObjectRef>)) {
        vm().strings.sweep(visit);
    }
}
