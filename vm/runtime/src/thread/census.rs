//! Finding all instances of a class, which costs a young collection and a pass over the heap.

use alloc::vec::Vec;

use ibrik_heap::Request;

use super::Thread;
use crate::{Class, Local, vm};

impl Thread {
    /// The instances of `class` that `is_wanted` accepts, with some that are dead. `is_wanted` reaches no safepoint.
    pub fn instances_of(&self, class: &Class, is_wanted: impl Fn(&Local) -> bool) -> Vec<Local> {
        let mut found = None;
        while found.is_none() {
            self.collect(Request::Young, "Heap Inspection");
            vm().platform.scheduler().stop_the_world(&mut || {
                let mut instances = Vec::new();
                let is_done = vm().heap.visit_objects(&mut |object| {
                    if Class::of(object).is_subtype_of(class) {
                        instances.extend(Some(Local::new(self, object)).filter(&is_wanted));
                    }
                });
                found = is_done.then_some(instances);
            });
        }
        found.unwrap_or_default()
    }
}
