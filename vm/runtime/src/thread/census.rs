//! Finding all instances of some classes, which costs a collection and a pass over the heap.

use alloc::vec::Vec;

use ibrik_heap::{ObjectRef, Request};

use super::Thread;
use crate::{Class, Local, vm};

impl Thread {
    /// The live objects whose class is `wanted`, for a checkpoint. It collects the whole heap.
    pub fn find_instances(&self, wanted: impl Fn(&'static Class) -> bool) -> Vec<Local> {
        self.census(Request::Full, "Checkpoint", |object| wanted(Class::of(object)))
    }

    /// The instances of `class` that `is_wanted` accepts, with some that are dead, since it collects only the young.
    /// `is_wanted` reaches no safepoint.
    pub fn instances_of(&self, class: &Class, is_wanted: impl Fn(&Local) -> bool) -> Vec<Local> {
        let accepts = |object| Class::of(object).is_subtype_of(class) && is_wanted(&Local::new(self, object));
        self.census(Request::Young, "Heap Inspection", accepts)
    }

    /// One pause holds both steps, since any allocation between them leaves gaps in the heap.
    fn census(&self, request: Request, cause: &str, is_wanted: impl Fn(ObjectRef) -> bool) -> Vec<Local> {
        let mut found = Vec::new();
        vm().threads.while_stopped(|| {
            self.collect(request, cause);
            vm().heap.visit_objects(&mut |object| {
                if is_wanted(object) {
                    // A marking that the collection has left running may not know of it.
                    vm().heap.barriers().keep_alive(object);
                    found.push(Local::new(self, object));
                }
            });
        });
        found
    }
}
