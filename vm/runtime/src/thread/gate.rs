//! Holding Java threads at places where their state is whole, while one thread, the keeper, goes on running Java code.
//!
//! A pause stops threads wherever they poll, and lets nobody run Java code. At the gate, a thread that is in the middle
//! of something goes on from poll to poll until it is out. A thread that is held may own a lock that the keeper
//! needs, so its patience is limited, and the keeper learns when it has run out.

use core::sync::atomic::{AtomicBool, Ordering};
use core::time::Duration;

use ibrik_platform::ThreadId;

use super::freeze::Freeze;
use super::{Activation, Mutex, Thread, WaitQueue};
use crate::{Method, vm};

const PATIENCE: Duration = Duration::from_secs(10);

/// Given a thread's running methods, innermost first, finds the one that it must finish before it may be held.
pub type Unfinished = fn(&[Activation]) -> Option<&'static Method>;

#[derive(Default)]
pub(crate) struct Gate {
    /// Whether there is any rule, or a freeze. A thread learns of one that concerns it by making it or through a pause.
    is_in_use: AtomicBool,
    state: Mutex<State>,
    changed: WaitQueue,
    pub(super) freeze: Freeze,
}

#[derive(Default)]
struct State {
    /// A rule for all threads but this one, the keeper.
    all_but: Option<(ThreadId, Unfinished)>,
    /// A rule for this thread alone.
    only: Option<(ThreadId, Unfinished)>,
    /// When both rules lapse.
    deadline: Duration,
}

impl Gate {
    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock();
        change(&mut state);
        state.deadline = vm().platform.uptime() + PATIENCE;
        drop(state);
        self.note_change();
        self.changed.wake_all();
    }

    pub(super) fn note_change(&self) {
        let state = self.state.lock();
        self.is_in_use.store(state.all_but.is_some() || state.only.is_some() || self.freeze.is_on(), Ordering::Relaxed);
    }

    /// A long pause is no sign that the keeper is stuck.
    pub fn renew_patience(&self) {
        if self.is_in_use.load(Ordering::Relaxed) {
            self.state.lock().deadline = vm().platform.uptime() + PATIENCE;
        }
    }

    /// The rule for a thread, and until when it holds.
    fn rule_for(&self, thread: ThreadId) -> Option<(Unfinished, Duration)> {
        let state = self.state.lock();
        let rule = state.all_but.filter(|rule| rule.0 != thread).or(state.only.filter(|rule| rule.0 == thread));
        rule.map(|rule| (rule.1, state.deadline))
    }
}

impl Thread {
    /// Follows everything that may have given up the CPU.
    #[inline]
    pub(super) fn pass_gate(&self) {
        if vm().threads.gate.is_in_use.load(Ordering::Relaxed) {
            self.wait_at_gate();
        }
    }

    #[cold]
    fn wait_at_gate(&self) {
        self.rest_until_thaw();
        if self.java_thread.object().is_none() || self.is_at_gate.replace(true) {
            return;
        }
        let (gate, id) = (&vm().threads.gate, self.waker().id);
        while let Some((unfinished, deadline)) = gate.rule_for(id) {
            if unfinished(&self.activations()).is_some() {
                self.ask_to_poll();
                break;
            }
            if vm().platform.uptime() >= deadline {
                gate.change(|state| *state = State::default());
            }
            gate.changed.wait_until(self, Some(deadline), || gate.rule_for(id).is_none());
        }
        self.is_at_gate.set(false);
    }

    fn ask_to_poll(&self) {
        self.stack_limit.store(usize::MAX, Ordering::Relaxed);
    }

    /// Makes this thread wait, once it has nothing unfinished, until [`Thread::release_held`].
    pub fn hold_itself(&self, unfinished: Unfinished) {
        vm().threads.gate.change(|state| state.only = Some((self.waker().id, unfinished)));
        self.ask_to_poll();
    }

    pub fn release_held(&self) {
        vm().threads.gate.change(|state| state.only = None);
    }

    /// Whether a thread that has held itself has yet to arrive at the gate.
    pub fn awaits_held(&self) -> bool {
        let held = || vm().threads.gate.state.lock().only.map(|rule| rule.0);
        self.find_other(|other| (held() == Some(other.waker().id) && !other.is_at_gate.get()).then_some(())).is_some()
    }

    /// Makes every other Java thread wait, once it has nothing unfinished, until [`Thread::open_gate`].
    pub fn close_gate(&self, unfinished: Unfinished) {
        vm().threads.while_stopped(|| {
            vm().threads.gate.change(|state| state.all_but = Some((self.waker().id, unfinished)));
            vm().threads.for_each(Self::ask_to_poll);
        });
    }

    pub fn open_gate(&self) {
        vm().threads.gate.change(|state| state.all_but = None);
    }

    /// Whether the gate has stayed closed, and no thread has lost patience.
    pub fn is_gate_closed(&self) -> bool {
        vm().threads.gate.state.lock().all_but.is_some()
    }

    /// Offers the running methods of each other Java thread, innermost first, until `find` gives something.
    pub fn find_in_other_stacks<T>(&self, find: impl Fn(&[Activation]) -> Option<T>) -> Option<T> {
        self.find_other(|other| find(&other.activations()))
    }

    fn find_other<T>(&self, find: impl Fn(&Self) -> Option<T>) -> Option<T> {
        let mut found = None;
        let look = |other: &Self| {
            if found.is_none() && !core::ptr::eq(self, other) && other.java_thread.object().is_some() {
                found = find(other);
            }
        };
        vm().threads.while_stopped(|| vm().threads.for_each(look));
        found
    }
}
