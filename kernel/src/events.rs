//! What follows an interrupt: each of a CPU's [`Events`] goes to the part of the kernel that it concerns.

use crate::cpu::{CriticalSection, Events};
use crate::{heap, lending, scheduler, signals};

/// The CPU holds no lock. The scheduler comes last, since it may switch threads.
pub fn serve(events: Events, section: &CriticalSection) {
    if events.contains(Events::LOW_MEMORY) {
        heap::empty_caches();
    }
    if events.contains(Events::SIGNAL) {
        signals::serve();
    }
    if events.contains(Events::DEVICE) {
        lending::wake_listeners();
    }
    scheduler::serve(events, section);
}
