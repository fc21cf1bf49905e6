//! Which of one CPU's threads runs next: deadlines and run queues. It knows no stack, lock or clock.

use alloc::collections::{BTreeSet, VecDeque};

/// Nanoseconds since boot.
pub type Instant = u64;
pub const NEVER: Instant = Instant::MAX;

pub struct Queues<T> {
    /// Sleepers whose time has come, and threads that a device has woken. They go before `ready`.
    due: VecDeque<T>,
    /// The first thread that the running one has woken. It goes before `ready` too, so that threads which wake each other
    /// share one slice, and do not wait out a busy thread's at every turn.
    heir: Option<T>,
    /// How many heirs there have been. It wraps.
    heir_count: u32,
    /// Whether an heir has had a turn since the last [`Queues::prevent_starvation`].
    heir_served: bool,
    /// Whether heirs have used up their slice. It lasts until `ready` has a turn.
    heirs_wait: bool,
    ready: VecDeque<T>,
    /// Whether `ready` has had a turn since the last [`Queues::prevent_starvation`].
    ready_served: bool,
    deadlines: BTreeSet<(Instant, T)>,
}

/// What other CPUs see of the queues, in one word.
#[derive(Clone, Copy)]
pub struct Load(pub u64);

impl Load {
    /// The threads that wait, but for the heir.
    pub fn queued(self) -> usize {
        (self.0 as u32 >> 1) as usize
    }

    pub fn has_heir(self) -> bool {
        self.0 & 1 != 0
    }

    pub fn waiting(self) -> usize {
        self.queued() + usize::from(self.has_heir())
    }

    /// It changes with each new heir.
    pub fn heir_count(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

impl<T: Copy + Ord> Queues<T> {
    pub const fn new() -> Self {
        Self {
            due: VecDeque::new(),
            heir: None,
            heir_count: 0,
            heir_served: false,
            heirs_wait: false,
            ready: VecDeque::new(),
            ready_served: false,
            deadlines: BTreeSet::new(),
        }
    }

    pub fn load(&self) -> Load {
        let queued = (self.due.len() + self.ready.len()) as u64;
        Load(u64::from(self.heir_count) << 32 | queued << 1 | u64::from(self.heir.is_some()))
    }

    pub fn enqueue(&mut self, thread: T) {
        self.ready.push_back(thread);
    }

    pub fn make_due(&mut self, thread: T) {
        self.due.push_back(thread);
    }

    /// Queues a thread that the running one has started or woken.
    pub fn wake(&mut self, thread: T) {
        if self.heir.is_some() || self.heirs_wait {
            self.enqueue(thread);
        } else {
            (self.heir, self.heir_count) = (Some(thread), self.heir_count.wrapping_add(1));
        }
    }

    pub fn take_next(&mut self) -> Option<T> {
        self.due.pop_front().or_else(|| self.heir.take().inspect(|_| self.heir_served = true)).or_else(|| {
            (self.ready_served, self.heirs_wait) = (true, false);
            self.ready.pop_front()
        })
    }

    /// Takes a thread for another CPU. The heir, whose data is likeliest to be in this CPU's cache, goes last.
    pub fn give_away(&mut self) -> Option<T> {
        self.due.pop_front().or_else(|| self.ready.pop_front()).or_else(|| self.heir.take())
    }

    /// Moves a ready thread among the due ones if those and heirs have taken every turn since the last call.
    pub fn prevent_starvation(&mut self) {
        let is_starved = !core::mem::take(&mut self.ready_served) && !self.ready.is_empty();
        self.heirs_wait = core::mem::take(&mut self.heir_served) && is_starved;
        if is_starved {
            self.due.extend(self.ready.pop_front());
            self.ready.extend(self.heir.take());
        }
    }

    pub fn add_deadline(&mut self, thread: T, until: Instant) {
        if until != NEVER {
            self.deadlines.insert((until, thread));
        }
    }

    pub fn remove_deadline(&mut self, thread: T, until: Instant) {
        if until != NEVER {
            self.deadlines.remove(&(until, thread));
        }
    }

    pub fn next_deadline(&self) -> Instant {
        self.deadlines.first().map_or(NEVER, |&(deadline, _)| deadline)
    }

    /// Makes the sleepers whose deadline has come due, shows each to `woken`, and tells whether there were any.
    pub fn wake_sleepers(&mut self, now: Instant, woken: impl Fn(T)) -> bool {
        let before = self.due.len();
        while self.next_deadline() <= now
            && let Some((_, thread)) = self.deadlines.pop_first()
        {
            woken(thread);
            self.make_due(thread);
        }
        self.due.len() > before
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::*;

    fn drain(queues: &mut Queues<&'static str>) -> Vec<&'static str> {
        core::iter::from_fn(|| queues.take_next()).collect()
    }

    #[test]
    fn due_sleepers_go_first_in_order_of_deadline() {
        let mut queues = Queues::new();
        queues.enqueue("ready");
        for (thread, until) in [("late", 20), ("early", 10), ("unparked", 5), ("future", 99)] {
            queues.add_deadline(thread, until);
        }
        queues.remove_deadline("unparked", 5);
        queues.wake("unparked");
        assert!(queues.wake_sleepers(20, drop));
        assert_eq!(drain(&mut queues), ["early", "late", "unparked", "ready"]);
        assert_eq!(queues.next_deadline(), 99);
    }

    #[test]
    fn threads_that_wake_each_other_share_one_slice() {
        let mut queues = Queues::new();
        queues.enqueue("busy");
        queues.enqueue("other");
        for thread in ["ping", "pong", "ping"] {
            queues.wake(thread);
            assert_eq!(queues.take_next(), Some(thread));
        }
        queues.prevent_starvation();
        queues.wake("pong");
        assert_eq!(drain(&mut queues), ["busy", "other", "pong"]);

        // The busy thread's own long slice does not count against them.
        queues.enqueue("ping");
        queues.prevent_starvation();
        queues.prevent_starvation();
        assert_eq!(queues.take_next(), Some("ping"));
        queues.enqueue("busy");
        queues.wake("pong");
        assert_eq!(drain(&mut queues), ["pong", "busy"]);
    }

    #[test]
    fn sleepers_cannot_starve_a_ready_thread() {
        let mut queues = Queues::new();
        queues.enqueue("ready");
        queues.prevent_starvation();
        queues.add_deadline("sleeper", 1);
        queues.wake_sleepers(1, drop);
        assert_eq!(drain(&mut queues), ["ready", "sleeper"]);
    }

    #[test]
    fn other_cpus_tell_heirs_apart_and_take_them_last() {
        let mut queues = Queues::new();
        queues.wake("first");
        let first = queues.load();
        queues.take_next();
        queues.wake("heir");
        queues.wake("ready");
        queues.make_due("due");
        let load = queues.load();
        assert_eq!((first.queued(), first.waiting(), load.queued(), load.waiting()), (0, 1, 2, 3));
        assert_ne!(load.heir_count(), first.heir_count());
        assert_eq!(core::iter::from_fn(|| queues.give_away()).collect::<Vec<_>>(), ["due", "ready", "heir"]);
    }
}
