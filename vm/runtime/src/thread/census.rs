//! Finding all instances of a class, which costs a young collection and a pass over the heap.

use alloc::vec::Vec;

use ibrik_heap::Request;

use super::Thread;
use crate::{Class, Local, vm};

impl Thread {
    /// The instances of `class` that `is_wanted` accepts, with some that are dead. `is_wanted` reaches no safepoint.
    pub fn instances_of(&self, class: &Class, is_wanted: impl Fn(&Local) -> bool) -> Vec<Local> {
        let mut found = Vec::new();
        let mut visit = |object| {
            if Class::of(object).is_subtype_of(class) {
                let wanted = Some(Local::new(self, object)).filter(&is_wanted);
                // A marking that the collection has left running may not know of it.
                found.extend(wanted.inspect(|_| vm().heap.barriers().keep_alive(object)));
            }
        };
        // One pause holds both steps, since any allocation between them leaves gaps in the heap.
        vm().threads.while_stopped(|| {
            self.collect(Request::Young, "Heap Inspection");
            vm().heap.visit_objects(&mut visit)
        });

        found
    }
}
