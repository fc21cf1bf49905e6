//! Every reference that lies outside the heap.

use ibrik_heap::{DomainId, ObjectRef, Roots};

use crate::class::Domain;
use crate::vm;

pub(super) struct AllRoots {
    /// Whether a full collection may unload classes and drop compiled code for the sake of what it refers to.
    pub unloads: bool,
}

/// # Safety
/// The world is stopped, and `root` holds an object or null.
unsafe fn slot<'a>(root: *mut u64) -> &'a mut Option<ObjectRef> {
    // SAFETY: the caller's promise.
    unsafe { &mut *root.cast() }
}

fn visit_unconditional(visit: &mut impl FnMut(*mut u64)) {
    vm().globals.lock().visit(visit);
    vm().threads.for_each(|thread| thread.visit_roots(visit));
}

impl Roots for AllRoots {
    fn visit_strong(&mut self, visit: &mut impl FnMut(&mut Option<ObjectRef>)) {
        // SAFETY: only roots are offered, in a collection.
        let visit = &mut |root| visit(unsafe { slot(root) });
        visit_unconditional(visit);
        vm().code.constants.lock().visit(visit);
        vm().domains.visit_all(visit);
    }

    fn start_marking(&mut self, reach: &mut impl FnMut(Option<ObjectRef>)) {
        // SAFETY: as above.
        let visit = &mut |root| reach(*unsafe { slot(root) });
        visit_unconditional(visit);
        vm().domains.start_marking(self.unloads, visit);
        if !self.unloads {
            return vm().code.constants.lock().visit(visit);
        }
        vm().threads.for_each(|thread| thread.for_each_running_class(&mut |class| class.domain().reach(visit)));
        vm().code.visit_running_constants(visit);
    }

    fn reach_domain(domain: DomainId, reach: &mut impl FnMut(Option<ObjectRef>)) {
        // SAFETY: a live object names the domain, and the rest is as above.
        unsafe { Domain::from_id(domain).reach(&mut |root| reach(*slot(root))) }
    }

    fn end_marking(&mut self, is_alive: &impl Fn(ObjectRef) -> bool) {
        if self.unloads {
            vm().code.drop_outlived(is_alive);
            vm().domains.unload();
        }
    }

    fn sweep_weak(&mut self, visit: &mut impl FnMut(&mut Option<ObjectRef>)) {
        vm().strings.sweep(visit);
    }
}
