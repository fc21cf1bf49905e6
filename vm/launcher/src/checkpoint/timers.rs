//! `java.util.Timer`, which goes by the wall clock and would make up for all the time that a snapshot has lain.
//!
//! A task that was given a delay waits as if no time had passed, like everything that goes by `nanoTime`. A task that
//! was given a date keeps it, and at a fixed rate leaves out the turns that it has missed.

use alloc::vec::Vec;
use core::time::Duration;

use ibrik_runtime::known::{KnownClass, KnownField, KnownMethod, Reference};
use ibrik_runtime::thread::{Activation, monitor};
use ibrik_runtime::{Class, Local, Method, Result, Thread, vm};

use super::weak_set::WeakSet;
use super::{extends, jdk_name};

static QUEUE: KnownClass = KnownClass::new("java/util/TaskQueue");
static TASKS: KnownField<Reference> = KnownField::new(&QUEUE, "queue");
static REORDER: KnownMethod = KnownMethod::new(&QUEUE, "heapify", "()V");
static TASK: KnownClass = KnownClass::new("java/util/TimerTask");
static DUE: KnownField<i64> = KnownField::new(&TASK, "nextExecutionTime");
/// Positive for a fixed rate, negative for a fixed delay.
static PERIOD: KnownField<i64> = KnownField::new(&TASK, "period");

const TIMER: &[u8] = b"java/util/Timer";

static DATED: WeakSet = WeakSet::new();

pub fn watches(method: &Method) -> bool {
    jdk_name(method.class()) == TIMER && method.descriptor().starts_with(b"(Ljava/util/TimerTask;Ljava/util/Date;")
}

pub fn entering(thread: &Thread, objects: &[Local]) -> Result<()> {
    objects.get(1).map_or(Ok(()), |task| DATED.insert(thread, task))
}

/// `callee` is the frame above. The timer's own thread has no time in hand while it waits or runs a task.
pub fn is_unfinished(frame: &Activation, callee: Option<&Activation>) -> bool {
    match (jdk_name(frame.method.class()), frame.method.name()) {
        (b"java/util/TimerThread", b"mainLoop") => {
            !callee.is_some_and(|callee| matches!(callee.method.name(), b"wait" | b"run"))
        }
        (class, _) => class == TIMER,
    }
}

pub fn concerns(class: &Class) -> bool {
    extends(class, &QUEUE)
}

pub struct Timers {
    /// Each with whether it was given a date.
    tasks: Vec<(Local, bool)>,
    /// The queues with such a task.
    dated_queues: Vec<Local>,
}

impl Timers {
    /// The gate is closed.
    pub fn gather(thread: &Thread, instances: &[Local]) -> Self {
        let (mut tasks, mut dated_queues) = (Vec::new(), Vec::new());
        for queue in instances.iter().filter(|object| concerns(object.class())) {
            let (Some(array), first) = (TASKS.get(thread, queue), tasks.len()) else { continue };
            for task in (0..array.length()).filter_map(|index| array.element(thread, index)) {
                let is_dated = DATED.contains(thread, &task);
                tasks.push((task, is_dated));
            }
            dated_queues.extend(tasks[first..].iter().any(|task| task.1).then(|| queue.to_local(thread)));
        }
        Self { tasks, dated_queues }
    }

    pub fn skip(&self, gap: Duration) {
        let now = vm().platform.wall_clock().as_millis() as i64;
        for (task, is_dated) in &self.tasks {
            let (due, period) = (DUE.get(task), PERIOD.get(task));
            let delay = match is_dated {
                false => gap.as_millis() as i64,
                true if period > 0 && due < now => ((now - due) / period + 1).saturating_mul(period),
                true => 0,
            };
            DUE.set(task, due.saturating_add(delay));
        }
    }

    /// The gate is still closed.
    pub fn reorder(&self, thread: &Thread) -> Result<()> {
        self.dated_queues.iter().try_for_each(|queue| REORDER.call(thread, &[queue.into()]).map(drop))
    }

    /// A date has come nearer while its timer's wait has not. The gate is open, since this takes locks.
    pub fn wake(&self, thread: &Thread) -> Result<()> {
        let wake = |queue: &Local| monitor::synchronized(thread, queue, || monitor::notify(thread, queue, usize::MAX));
        self.dated_queues.iter().try_for_each(wake)
    }
}
