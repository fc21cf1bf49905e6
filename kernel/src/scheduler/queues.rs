//! Which thread runs next: permits, deadlines and run queues. It knows no stack, CPU or clock.

use alloc::collections::{BTreeSet, VecDeque};
use alloc::vec::Vec;

use ibrik_platform::ThreadId;

/// Nanoseconds since boot.
pub type Instant = u64;
pub const NEVER: Instant = Instant::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Runnable,
    Parked { until: Instant },
    AwaitingDevice,
    Ended,
}

/// A thread's id is the index of its record below a count of the threads that had the record before.
struct Record {
    id: ThreadId,
    state: State,
    permit: bool,
    /// Where its registers are, while it is switched out.
    stack_pointer: usize,
}

fn index(thread: ThreadId) -> u32 {
    thread.0 as u32
}

pub struct Queues {
    records: Vec<Record>,
    unused_records: Vec<u32>,
    /// Sleepers whose time has come, and threads that a device has woken. They go before `ready`.
    due: VecDeque<u32>,
    /// The first thread that the running one has woken. It goes before `ready` too, so that threads which wake each other
    /// share one slice, and do not wait out a busy thread's at every turn.
    heir: Option<u32>,
    /// Whether an heir has had a turn since the last [`Queues::prevent_starvation`].
    heir_served: bool,
    /// Whether heirs have used up their slice. It lasts until `ready` has a turn.
    heirs_wait: bool,
    ready: VecDeque<u32>,

    /// Whether `ready` has had a turn since the last [`Queues::prevent_starvation`].
    ready_served: bool,
    deadlines: BTreeSet<(Instant, u32)>,
    awaiting_device: Vec<u32>,
}

impl Queues {
    pub const fn new() -> Self {
        Self {
            records: Vec::new(),
            unused_records: Vec::new(),
            due: VecDeque::new(),
            heir: None,
            heir_served: false,
            heirs_wait: false,
            ready: VecDeque::new(),
            ready_served: false,
            deadlines: BTreeSet::new(),
            awaiting_device: Vec::new(),
        }
    }

    fn record(&mut self, index: u32) -> &mut Record {
        &mut self.records[index as usize]
    }

    /// Adds a thread that is in no queue.
    pub fn add(&mut self, stack_pointer: usize) -> ThreadId {
        let record = |id| Record { id: ThreadId(id), state: State::Runnable, permit: false, stack_pointer };
        let Some(index) = self.unused_records.pop() else {
            self.records.push(record(self.records.len() as u64));
            return ThreadId(self.records.len() as u64 - 1);
        };
        let unused = self.record(index);
        *unused = record(unused.id.0 + (1 << 32));
        unused.id
    }

    /// Forgets a thread that is in no queue.
    pub fn remove(&mut self, thread: ThreadId) {
        self.record(index(thread)).state = State::Ended;
        if thread.0 >> 32 < u64::from(u32::MAX) {
            self.unused_records.push(index(thread));
        }
    }

    pub fn stack_pointer(&mut self, thread: ThreadId) -> &mut usize {
        &mut self.record(index(thread)).stack_pointer
    }

    pub fn enqueue(&mut self, thread: ThreadId) {
        self.ready.push_back(index(thread));
    }

    /// Queues a thread that the running one has started or woken.
    pub fn wake(&mut self, thread: ThreadId) {
        if self.heir.is_some() || self.heirs_wait {
            self.enqueue(thread);
        } else {
            self.heir = Some(index(thread));
        }
    }

    pub fn has_runnable(&self) -> bool {
        !(self.due.is_empty() && self.heir.is_none() && self.ready.is_empty())
    }

    pub fn take_next(&mut self) -> Option<ThreadId> {
        let index =
            self.due.pop_front().or_else(|| self.heir.take().inspect(|_| self.heir_served = true)).or_else(|| {
                (self.ready_served, self.heirs_wait) = (true, false);
                self.ready.pop_front()
            })?;
        Some(self.record(index).id)
    }

    /// Moves a ready thread among the due ones if those and heirs have taken every turn since the last call.
    pub fn prevent_starvation(&mut self) {
        let is_starved = !core::mem::take(&mut self.ready_served);
        self.heirs_wait = core::mem::take(&mut self.heir_served) && is_starved;
        if is_starved {
            self.due.extend(self.ready.pop_front());
            self.ready.extend(self.heir.take());
        }
    }

    pub fn take_permit(&mut self, thread: ThreadId) -> bool {
        core::mem::take(&mut self.record(index(thread)).permit)
    }

    pub fn park(&mut self, thread: ThreadId, until: Instant) {
        self.record(index(thread)).state = State::Parked { until };
        if until != NEVER {
            self.deadlines.insert((until, index(thread)));
        }
    }

    pub fn unpark(&mut self, thread: ThreadId) {
        let index = index(thread);
        let Some(record) = self.records.get_mut(index as usize).filter(|record| record.id == thread) else { return };
        let State::Parked { until } = record.state else {
            record.permit = true;
            return;
        };
        record.state = State::Runnable;
        self.wake(thread);
        if until != NEVER {
            self.deadlines.remove(&(until, index));
        }
    }

    pub fn next_deadline(&self) -> Instant {
        self.deadlines.first().map_or(NEVER, |&(deadline, _)| deadline)
    }

    /// Wakes the sleepers whose deadline has come, and tells whether there were any.
    pub fn wake_sleepers(&mut self, now: Instant) -> bool {
        let before = self.due.len();
        while self.next_deadline() <= now
            && let Some((_, index)) = self.deadlines.pop_first()
        {
            self.make_due(index);
        }
        self.due.len() > before
    }

    /// Blocks a thread until [`Queues::wake_device_waiters`]. It leaves the thread's permit alone.
    pub fn await_device(&mut self, thread: ThreadId) {
        self.record(index(thread)).state = State::AwaitingDevice;
        self.awaiting_device.push(index(thread));
    }

    /// Tells whether there were any.
    pub fn wake_device_waiters(&mut self) -> bool {
        let waiters = core::mem::take(&mut self.awaiting_device);
        waiters.iter().for_each(|&index| self.make_due(index));
        !waiters.is_empty()
    }

    fn make_due(&mut self, index: u32) {
        self.record(index).state = State::Runnable;
        self.due.push_back(index);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drain(queues: &mut Queues) -> Vec<ThreadId> {
        core::iter::from_fn(|| queues.take_next()).collect()
    }

    #[test]
    fn due_sleepers_go_first_in_order_of_deadline() {
        let mut queues = Queues::new();
        let [ready, late, early, unparked, future] = [(); 5].map(|()| queues.add(0));
        queues.enqueue(ready);
        for (thread, until) in [(late, 20), (early, 10), (unparked, 5), (future, 99)] {
            queues.park(thread, until);
        }
        queues.unpark(unparked);
        assert!(queues.wake_sleepers(20));
        assert_eq!(drain(&mut queues), [early, late, unparked, ready]);
        assert_eq!(queues.next_deadline(), 99);
    }

    #[test]
    fn threads_that_wake_each_other_share_one_slice() {
        let mut queues = Queues::new();
        let [busy, other, ping, pong] = [(); 4].map(|()| queues.add(0));
        queues.enqueue(busy);
        queues.enqueue(other);
        for thread in [ping, pong, ping] {
            queues.wake(thread);
            assert_eq!(queues.take_next(), Some(thread));
        }
        queues.prevent_starvation();
        queues.wake(pong);
        assert_eq!(drain(&mut queues), [busy, other, pong]);

        // The busy thread's own long slice does not count against them.
        queues.enqueue(ping);
        queues.prevent_starvation();
        queues.prevent_starvation();
        assert_eq!(queues.take_next(), Some(ping));
        queues.enqueue(busy);
        queues.wake(pong);
        assert_eq!(drain(&mut queues), [pong, busy]);
    }

    #[test]
    fn an_ended_threads_id_reaches_no_other_thread() {
        let mut queues = Queues::new();
        let ended = queues.add(0);
        queues.remove(ended);
        let successor = queues.add(0);
        queues.unpark(ended);
        assert_ne!(ended, successor);
        assert!(!queues.take_permit(successor));
    }

    #[test]
    fn sleepers_cannot_starve_a_ready_thread() {
        let mut queues = Queues::new();
        let [ready, sleeper] = [(); 2].map(|()| queues.add(0));
        queues.enqueue(ready);
        queues.prevent_starvation();
        queues.park(sleeper, 1);
        queues.wake_sleepers(1);
        assert_eq!(drain(&mut queues), [ready, sleeper]);
    }
}
