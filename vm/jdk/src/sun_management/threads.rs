//! `ThreadMXBean`: what threads are doing, which locks they hold, and which of them are deadlocked.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec;
use alloc::vec::Vec;
use core::sync::atomic::Ordering::Relaxed;

use ibrik_runtime::Allowance;
use ibrik_runtime::known::{self, KnownClass, KnownField, KnownMethod, Reference};
use ibrik_runtime::native::Native;
use ibrik_runtime::thread::{Snapshot, Stalls, Status, TOO_MANY_FRAMES};
use ibrik_runtime::{Argument, Local, Object, Result, Thread, natives, vm};

use crate::java_lang::stack_trace::new_elements;

static INFO: KnownClass = KnownClass::new("java/lang/management/ThreadInfo");
static NEW_INFO: KnownMethod = KnownMethod::new(
    &INFO,
    "<init>",
    concat!(
        "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ[Ljava/lang/StackTraceElement;",
        "[Ljava/lang/Object;[I[Ljava/lang/Object;)V"
    ),
);
static ID: KnownField<i64> = KnownField::new(&known::THREAD, "tid");
static PARK_BLOCKER: KnownField<Reference> = KnownField::new(&known::THREAD, "parkBlocker");
static IS_DAEMON: KnownMethod = KnownMethod::new(&known::THREAD, "isDaemon", "()Z");
static OWNABLE: KnownClass = KnownClass::new("java/util/concurrent/locks/AbstractOwnableSynchronizer");
static EXCLUSIVE_OWNER: KnownField<Reference> = KnownField::new(&OWNABLE, "exclusiveOwnerThread");

/// Java's value for a time that is not measured, and for the unknown frame that has locked a monitor.
const UNKNOWN: i32 = -1;

pub const NATIVES: &[Native] = natives![
    "getThreads()[Ljava/lang/Thread;" => |thread: &Thread| {
        thread.new_array_with(known::THREAD.get(), vm().threads.java_threads(thread), |other| Ok(Some(other)))
    },
    "resetPeakThreadCount0()V" => |_: &Thread| {
        vm().statistics.threads_peak.store(vm().statistics.threads_alive.load(Relaxed), Relaxed)
    },
    // With no kernel mode to tell apart, all CPU time is user time.
    "getThreadTotalCpuTime0(J)J" => cpu_time,
    "getThreadUserCpuTime0(J)J" => cpu_time,
    "getThreadTotalCpuTime1([J[J)V" => cpu_times,
    "getThreadUserCpuTime1([J[J)V" => cpu_times,
    // The clocks run on; Java hides them while they are disabled.
    "setThreadCpuTimeEnabled0(Z)V" => |_: &Thread, _: bool| (),
    "setThreadContentionMonitoringEnabled0(Z)V" => |_: &Thread, on: bool| vm().statistics.times_stalls.store(on, Relaxed),
    // Java only ever passes 0, which means all threads.
    "resetContentionTimes0(J)V" => |_: &Thread, _: i64| vm().threads.reset_stall_times(),
    "getThreadInfo1([JI[Ljava/lang/management/ThreadInfo;)V" =>
        |thread: &Thread, ids: &Object, depth: i32, infos: &Object| -> Result<()> {
            let all = Dump::take(thread, depth)?;
            for (index, id) in copy_ids(thread, ids)?.into_iter().enumerate() {
                infos.set_element(index, all.describe(id, false, &[])?.as_deref());
            }
            Ok(())
        },
    "dumpThreads0([JZZI)[Ljava/lang/management/ThreadInfo;" =>
        |thread: &Thread, ids: Option<&Object>, with_monitors: bool, with_synchronizers: bool, depth: i32| {
            let locks = if with_synchronizers { owned_synchronizers(thread) } else { Vec::new() };
            let all = Dump::take(thread, depth)?;
            let ids = ids.map_or_else(|| Ok(all.threads.keys().copied().collect()), |ids| copy_ids(thread, ids))?;
            thread.new_array_with(INFO.load(thread)?, ids, |id| all.describe(id, with_monitors, &locks))
        },
    "findMonitorDeadlockedThreads0()[Ljava/lang/Thread;" => |thread: &Thread| find_deadlocked(thread, false),
    "findDeadlockedThreads0()[Ljava/lang/Thread;" => |thread: &Thread| find_deadlocked(thread, true),
];

pub fn count_daemons(thread: &Thread, _: &Object) -> Result<i32> {
    let count = |other: &Local| IS_DAEMON.call(thread, &[other.into()]).map(|is_daemon| is_daemon.primitive::<i32>());
    vm().threads.java_threads(thread).iter().map(count).sum()
}

pub fn park_blocker(thread: &Thread, snapshot: &Snapshot) -> Option<Local> {
    let is_parked = [Status::Parked, Status::TimedParked].iter().any(|&status| snapshot.status == status as i32);
    PARK_BLOCKER.get(thread, &snapshot.java_thread).filter(|_| is_parked)
}

fn find_deadlocked(thread: &Thread, with_synchronizers: bool) -> Result<Option<Local>> {
    let all = Dump::take(thread, 0)?;
    let stuck = all.deadlocks(with_synchronizers).concat();
    let local = |snapshot: &Snapshot| Ok(Some(snapshot.java_thread.to_local(thread)));
    (!stuck.is_empty()).then(|| thread.new_array_with(known::THREAD.get(), stuck, local)).transpose()
}

/// The locks of `java.util.concurrent` that are held, sorted by the id of the owner. Only the heap knows them.
fn owned_synchronizers(thread: &Thread) -> Vec<(i64, Local)> {
    let Some(class) = OWNABLE.loaded() else { return Vec::new() };
    let owner = |lock: &Local| EXCLUSIVE_OWNER.get(thread, lock).map(|owner| ID.get(&owner));
    let locks = thread.instances_of(class, |lock| owner(lock).is_some());
    let mut owned: Vec<_> = locks.into_iter().filter_map(|lock| Some((owner(&lock)?, lock))).collect();
    owned.sort_by_key(|lock| lock.0);
    owned
}

/// In nanoseconds. The id zero stands for the caller.
fn cpu_time(thread: &Thread, id: i64) -> Result<i64> {
    if id == 0 {
        return Ok(thread.cpu_time().as_nanos() as i64);
    }
    let other = vm().threads.java_threads(thread).into_iter().find(|other| ID.get(other) == id);
    let snapshot = other.map(|other| thread.with_memory(TOO_MANY_FRAMES, || thread.snapshot(&other, 0)));
    Ok(nanoseconds_of(snapshot.transpose()?.flatten().as_ref()))
}

fn nanoseconds_of(snapshot: Option<&Snapshot>) -> i64 {
    snapshot.map_or(UNKNOWN.into(), |snapshot| snapshot.cpu_time.as_nanos() as i64)
}

fn cpu_times(thread: &Thread, ids: &Object, times: &Object) -> Result<()> {
    let (ids, all) = (copy_ids(thread, ids)?, Dump::take(thread, 0)?);
    times.write_elements(0, &ids.into_iter().map(|id| nanoseconds_of(all.threads.get(&id))).collect::<Vec<_>>());
    Ok(())
}

fn copy_ids(thread: &Thread, ids: &Object) -> Result<Vec<i64>> {
    thread.with_memory(TOO_MANY_FRAMES, || {
        Allowance::default().take(ids.length() * size_of::<i64>()).map(|()| ids.to_vec())
    })
}

pub(super) struct Dump<'a> {
    thread: &'a Thread,
    /// By their ids.
    pub threads: BTreeMap<i64, Snapshot>,
    /// The identity hash of each monitor that is owned, with the id of its owner.
    owners: Vec<(i32, i64)>,
}

impl<'a> Dump<'a> {
    /// A negative depth means all frames.
    fn take(thread: &'a Thread, depth: i32) -> Result<Self> {
        let snapshots =
            thread.with_memory(TOO_MANY_FRAMES, || thread.snapshots(depth.try_into().unwrap_or(usize::MAX)));
        Ok(Self::of(thread, snapshots?))
    }

    pub fn of(thread: &'a Thread, snapshots: Vec<Snapshot>) -> Self {
        let snapshots = snapshots.into_iter();
        let threads: BTreeMap<_, _> = snapshots.map(|snapshot| (ID.get(&snapshot.java_thread), snapshot)).collect();
        let mut owners = Vec::new();
        for (&id, snapshot) in &threads {
            owners.extend(snapshot.monitors.iter().map(|monitor| (monitor.identity_hash(thread), id)));
        }
        owners.sort_unstable();
        Self { thread, threads, owners }
    }

    fn owner_of(&self, monitor: &Object) -> Option<i64> {
        let hash = monitor.identity_hash(self.thread);
        let from_hash = &self.owners[self.owners.partition_point(|owner| owner.0 < hash)..];
        let mut candidates = from_hash.iter().take_while(|owner| owner.0 == hash).map(|owner| owner.1);
        candidates.find(|id| self.threads[id].monitors.iter().any(|held| held.is(monitor)))
    }

    /// The cycles of threads in which each waits for a lock that the next one owns.
    pub fn deadlocks(&self, with_synchronizers: bool) -> Vec<Vec<&Snapshot>> {
        let awaited = |id: i64| {
            let snapshot = &self.threads[&id];
            let counts =
                snapshot.status == Status::Blocked as i32 || with_synchronizers && snapshot.blocked_on.is_none();
            let owner = counts.then(|| self.lock_and_owner(snapshot).1)??;
            Some(ID.get(&owner)).filter(|owner| self.threads.contains_key(owner))
        };
        let (mut seen, mut stuck) = (BTreeSet::new(), Vec::new());
        for &start in self.threads.keys() {
            let mut path = Vec::new();
            let mut next = Some(start);
            while let Some(id) = next.filter(|&id| seen.insert(id)) {
                path.push(id);
                next = awaited(id);
            }
            let cycle = Vec::from_iter(path.iter().skip_while(|&&id| Some(id) != next).map(|id| &self.threads[id]));
            stuck.extend((!cycle.is_empty()).then_some(cycle));
        }
        stuck
    }

    /// What a thread waits for, and the thread that has it.
    pub fn lock_and_owner(&self, snapshot: &Snapshot) -> (Option<Local>, Option<Local>) {
        let thread = self.thread;
        if let Some(monitor) = &snapshot.blocked_on {
            let owner = self.owner_of(monitor).map(|id| self.threads[&id].java_thread.to_local(thread));
            return (Some(monitor.to_local(thread)), owner);
        }
        let blocker = park_blocker(thread, snapshot);
        let ownable = blocker.as_ref().filter(|lock| OWNABLE.loaded().is_some_and(|class| lock.is_instance_of(class)));
        let owner = ownable.and_then(|lock| EXCLUSIVE_OWNER.get(thread, lock));
        (blocker, owner)
    }

    /// The `ThreadInfo` of a thread that was alive.
    fn describe(&self, id: i64, with_monitors: bool, synchronizers: &[(i64, Local)]) -> Result<Option<Local>> {
        let (thread, Some(snapshot)) = (self.thread, self.threads.get(&id)) else { return Ok(None) };
        let (lock, owner) = self.lock_and_owner(snapshot);
        let trace = new_elements(thread, snapshot.activations.iter().copied())?;
        let held = if with_monitors { &snapshot.monitors[..] } else { &[] };
        let monitors = thread.new_array_with(known::OBJECT.get(), held, |held| Ok(Some(held.to_local(thread))))?;
        let frames = thread.new_array_of(&vec![UNKNOWN; held.len()])?;
        let own = &synchronizers[synchronizers.partition_point(|lock| lock.0 < id)..];
        let own = &own[..own.partition_point(|lock| lock.0 == id)];
        let own = thread.new_array_with(known::OBJECT.get(), own, |lock| Ok(Some(lock.1.to_local(thread))))?;
        let ([blocked, waited], is_timed) = (snapshot.stalls, vm().statistics.times_stalls.load(Relaxed));
        let time =
            |stalls: Stalls| Argument::Long(if is_timed { stalls.time.as_millis() as i64 } else { UNKNOWN.into() });
        let arguments = [
            (&snapshot.java_thread).into(),
            snapshot.status.into(),
            lock.as_deref().into(),
            owner.as_deref().into(),
            Argument::Long(blocked.count as i64),
            time(blocked),
            Argument::Long(waited.count as i64),
            time(waited),
            (&trace).into(),
            (&monitors).into(),
            (&frames).into(),
            (&own).into(),
        ];
        NEW_INFO.construct(thread, &arguments).map(Some)
    }
}
