//! One thread's entry in the dump of `HotSpotDiagnosticMXBean.dumpThreads`. It lists monitors under the frames that
//! have locked them, which the runtime does not know, so it lists none.

use ibrik_runtime::known::{KnownClass, KnownField, Reference, THREAD_NAME};
use ibrik_runtime::native::Native;
use ibrik_runtime::thread::{Status, TOO_MANY_FRAMES};
use ibrik_runtime::{Local, Object, Result, Thread, natives};

use crate::java_lang::stack_trace::new_elements;
use crate::sun_management::park_blocker;

static SNAPSHOT: KnownClass = KnownClass::new("jdk/internal/vm/ThreadSnapshot");
static NAME: KnownField<Reference> = KnownField::new(&SNAPSHOT, "name");
static STATUS: KnownField<i32> = KnownField::new(&SNAPSHOT, "threadStatus");
static TRACE: KnownField<Reference> = KnownField::new(&SNAPSHOT, "stackTrace");
static BLOCKER: KnownField<Reference> = KnownField::new(&SNAPSHOT, "blockerObject");
static BLOCKER_KIND: KnownField<i32> = KnownField::new(&SNAPSHOT, "blockerTypeOrdinal");

/// The ordinals of `BlockerLockType`.
const PARKED: i32 = 0;
const ENTERING: i32 = 1;
const WAITING: i32 = 2;

pub static NATIVES: &[Native] = natives!["create(Ljava/lang/Thread;)Ljdk/internal/vm/ThreadSnapshot;" => create];

fn create(thread: &Thread, other: &Object) -> Result<Option<Local>> {
    let snapshot = thread.with_memory(TOO_MANY_FRAMES, || thread.snapshot(other, usize::MAX))?;
    let Some(mut snapshot) = snapshot else { return Ok(None) };
    let (kind, blocker) = match snapshot.blocked_on.take() {
        None => (PARKED, park_blocker(thread, &snapshot)),
        monitor if snapshot.status == Status::Blocked as i32 => (ENTERING, monitor),
        monitor => (WAITING, monitor),
    };
    let entry = SNAPSHOT.allocate(thread)?;
    NAME.set(&entry, THREAD_NAME.get(thread, other).as_deref());
    STATUS.set(&entry, snapshot.status);
    TRACE.set(&entry, Some(&*new_elements(thread, snapshot.activations)?));
    BLOCKER.set(&entry, blocker.as_deref());
    BLOCKER_KIND.set(&entry, kind);
    Ok(Some(entry))
}
