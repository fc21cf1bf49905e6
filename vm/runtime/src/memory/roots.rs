//! Every reference that lies outside the heap.

use core::sync::atomic::{AtomicU64, Ordering};

use ibrik_heap::{Arbiter, DomainId, MarkingStage, ObjectRef, Roots};

use crate::class::Domain;
use crate::{extensions, vm};

pub(super) struct AllRoots {
    /// Whether a marking that ends now may unload classes and drop compiled code for the sake of what it refers to.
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

    fn visit_for_marking(&mut self, stage: MarkingStage, reach: &mut impl FnMut(Option<ObjectRef>)) {
        // SAFETY: as above.
        let visit = &mut |root| reach(*unsafe { slot(root) });
        if stage != MarkingStage::End {
            vm().domains.forget_reached();
        }
        let keeps_all = !self.unloads && stage != MarkingStage::Start;
        visit_unconditional(visit);
        vm().domains.reach_unconditional(keeps_all, visit);
        if keeps_all {
            return vm().code.constants.lock().visit(visit);
        }
        // Code that is entered during a concurrent marking may hold a dead constant, which it only compares.
        vm().threads.for_each(|thread| thread.for_each_running_class(&mut |class| class.domain().reach(visit)));
        vm().code.visit_running_constants(visit);
    }

    fn reach_domain(domain: DomainId, reach: &mut impl FnMut(Option<ObjectRef>)) {
        // SAFETY: a live object names the domain. A root holds an object or null, whenever it is read.
        unsafe {
            let read = |root| ObjectRef::from_address(AtomicU64::from_ptr(root).load(Ordering::Relaxed) as usize);
            Domain::from_id(domain).reach(&mut |root| reach(read(root)));
        }
    }

    fn end_marking(&mut self, is_alive: &impl Fn(ObjectRef) -> bool) {
        if self.unloads {
            vm().code.drop_outlived(is_alive);
            vm().domains.unload();
        }
    }

    fn sweep_weak(&mut self, visit: &mut impl FnMut(&mut Option<ObjectRef>)) {
        vm().strings.sweep(visit);
        extensions::installed().inspect(|extensions| extensions.sweep(visit));
    }

    fn arbiter(&self) -> Option<&'static dyn Arbiter> {
        Some(extensions::installed()?)
    }
}
