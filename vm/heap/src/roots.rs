//! What a collection needs from the runtime.

use crate::arbiter::Arbiter;
use crate::object::ObjectRef;
use crate::shape::DomainId;

/// Why a marking asks for the roots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MarkingStage {
    /// It starts now and ends in this pause.
    Whole,
    /// It starts now and goes on beside the program. Domains that are made meanwhile count as reached.
    Start,
    /// It may end in this pause.
    End,
}

/// The references that lie outside the heap. Each method may be called several times in a collection, offers each
/// slot exactly once per call, and must not call the [`crate::Heap`]. Until the collection ends, objects are not readable.
pub trait Roots {
    fn visit_strong(&mut self, visit: &mut impl FnMut(&mut Option<ObjectRef>));

    /// Gives the objects from which to mark. It may leave out the roots of domains, and give one twice.
    fn visit_for_marking(&mut self, stage: MarkingStage, reach: &mut impl FnMut(Option<ObjectRef>));

    /// Gives the objects in a domain's roots, unless this marking has had them. The program may be running.
    fn reach_domain(domain: DomainId, reach: &mut impl FnMut(Option<ObjectRef>));

    /// Drops the roots that marking was not given, or whose objects are dead all the same.
    fn end_marking(&mut self, is_alive: &impl Fn(ObjectRef) -> bool);

    /// Offers the slots that keep nothing alive. `visit` sets a dead one to `None`; it may then be dropped.
    fn sweep_weak(&mut self, visit: &mut impl FnMut(&mut Option<ObjectRef>));

    /// Who knows of references that no root and no object shows, if there can be any.
    fn arbiter(&self) -> Option<&'static dyn Arbiter> {
        None
    }
}
