//! Memory pools and their managers. The heap is one pool, because its generations share one limit.

use alloc::string::String;
use alloc::vec::Vec;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use ibrik_classfile::BasicType;
use ibrik_runtime::known::{KnownClass, KnownField, KnownMethod, Reference};
use ibrik_runtime::native::Native;
use ibrik_runtime::statistics::{Collections, Usage};
use ibrik_runtime::{Local, Object, Result, Thread, Value, natives, vm};

static USAGE: KnownClass = KnownClass::new("java/lang/management/MemoryUsage");
static NEW_USAGE: KnownMethod = KnownMethod::new(&USAGE, "<init>", "(JJJJ)V");

static POOL_BEAN: KnownClass = KnownClass::new("java/lang/management/MemoryPoolMXBean");
static POOL_CLASS: KnownClass = KnownClass::new("sun/management/MemoryPoolImpl");
static NEW_POOL: KnownMethod = KnownMethod::new(&POOL_CLASS, "<init>", "(Ljava/lang/String;ZJJ)V");
static POOL_NAME: KnownField<Reference> = KnownField::new(&POOL_CLASS, "name");

static MANAGER_BEAN: KnownClass = KnownClass::new("java/lang/management/MemoryManagerMXBean");
static MANAGER_CLASS: KnownClass = KnownClass::new("sun/management/MemoryManagerImpl");
static NEW_MANAGER: KnownMethod = KnownMethod::new(&MANAGER_CLASS, "<init>", "(Ljava/lang/String;)V");
static MANAGER_NAME: KnownField<Reference> = KnownField::new(&MANAGER_CLASS, "name");
static COLLECTOR_CLASS: KnownClass = KnownClass::new("com/sun/management/internal/GarbageCollectorExtImpl");
static NEW_COLLECTOR: KnownMethod = KnownMethod::new(&COLLECTOR_CLASS, "<init>", "(Ljava/lang/String;)V");

static DETAILS: KnownClass = KnownClass::new("com/sun/management/GcInfo");
static NEW_DETAILS: KnownMethod = KnownMethod::new(
    &DETAILS,
    "<init>",
    concat!(
        "(Lcom/sun/management/internal/GcInfoBuilder;JJJ[Ljava/lang/management/MemoryUsage;",
        "[Ljava/lang/management/MemoryUsage;[Ljava/lang/Object;)V"
    ),
);

/// Java's value for a size that is not defined, and for a threshold that is not supported.
const UNDEFINED: i64 = -1;

struct Pool {
    name: &'static str,
    is_heap: bool,
    usage: fn() -> Usage,
    peak: fn() -> &'static AtomicUsize,
}

/// The peaks of the pools outside the heap, as far as the program has seen them.
static PEAKS: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

static POOLS: [Pool; 3] = [
    Pool {
        name: "Heap",
        is_heap: true,
        usage: || Usage { used: vm().heap.used(), committed: vm().heap.committed() },
        peak: || &vm().statistics.heap_peak,
    },
    Pool { name: "Metaspace", is_heap: false, usage: || vm().statistics.metadata(), peak: || &PEAKS[0] },
    Pool { name: "CodeCache", is_heap: false, usage: || vm().statistics.code(), peak: || &PEAKS[1] },
];

/// A collector manages the heap, and any other manager the rest.
struct Manager {
    name: &'static str,
    collections: Option<fn() -> &'static Collections>,
}

static MANAGERS: [Manager; 3] = [
    Manager { name: "Young", collections: Some(|| &vm().statistics.young_collections) },
    Manager { name: "Full", collections: Some(|| &vm().statistics.full_collections) },
    Manager { name: "Runtime", collections: None },
];

pub const MEMORY: &[Native] = natives![
    "getMemoryPools0()[Ljava/lang/management/MemoryPoolMXBean;" => |thread: &Thread| pool_beans(thread, |_| true),
    "getMemoryManagers0()[Ljava/lang/management/MemoryManagerMXBean;" => |thread: &Thread| {
        manager_beans(thread, |_| true)
    },
    "getMemoryUsage0(Z)Ljava/lang/management/MemoryUsage;" => |thread: &Thread, _: &Object, is_heap: bool| {
        let add = |sum: Usage, one: Usage| Usage { used: sum.used + one.used, committed: sum.committed + one.committed };
        let pools = POOLS.iter().filter(|pool| pool.is_heap == is_heap);
        new_usage(thread, is_heap, pools.map(Pool::observe).fold(Usage::default(), add))
    },
    "setVerboseGC(Z)V" => |_: &Thread, _: &Object, on: bool| vm().statistics.logs_collections.store(on, Relaxed),
];

pub const POOL: &[Native] = natives![
    "getUsage0()Ljava/lang/management/MemoryUsage;" => |thread: &Thread, this: &Object| {
        let pool = Pool::of(thread, this);
        new_usage(thread, pool.is_heap, pool.observe())
    },
    "getPeakUsage0()Ljava/lang/management/MemoryUsage;" => |thread: &Thread, this: &Object| {
        let pool = Pool::of(thread, this);
        let committed = pool.observe().committed;
        new_usage(thread, pool.is_heap, Usage { used: (pool.peak)().load(Relaxed), committed })
    },
    "resetPeakUsage0()V" => |thread: &Thread, this: &Object| {
        let pool = Pool::of(thread, this);
        (pool.peak)().store((pool.usage)().used, Relaxed)
    },
    "getCollectionUsage0()Ljava/lang/management/MemoryUsage;" => |thread: &Thread, this: &Object| {
        let usage = *vm().statistics.heap_after_collection.lock();
        Pool::of(thread, this).is_heap.then(|| new_usage(thread, true, usage)).transpose()
    },
    "getMemoryManagers0()[Ljava/lang/management/MemoryManagerMXBean;" => |thread: &Thread, this: &Object| {
        let pool = Pool::of(thread, this);
        manager_beans(thread, |manager| manager.manages(pool))
    },
];

pub const MANAGER: &[Native] = natives![
    "getMemoryPools0()[Ljava/lang/management/MemoryPoolMXBean;" => |thread: &Thread, this: &Object| {
        let manager = Manager::of(thread, this);
        pool_beans(thread, |pool| manager.manages(pool))
    },
];

pub const COLLECTOR: &[Native] = natives![
    "getCollectionCount()J" => |thread: &Thread, this: &Object| {
        Manager::of(thread, this).collections.map_or(UNDEFINED, |all| all().tally.count() as i64)
    },
    "getCollectionTime()J" => |thread: &Thread, this: &Object| {
        Manager::of(thread, this).collections.map_or(UNDEFINED, |all| all().tally.time().as_millis() as i64)
    },
    // Listeners are accepted, but collections send no notifications.
    "setNotificationEnabled(Lcom/sun/management/GarbageCollectorMXBean;Z)V" =>
        |_: &Thread, _: &Object, _: &Object, _: bool| (),
];

/// A `GcInfo` has one attribute beyond the standard ones, which is the number of threads that collect.
pub const COLLECTION_DETAILS: &[Native] = natives![
    "getNumGcExtAttributes(Ljava/lang/management/GarbageCollectorMXBean;)I" =>
        |_: &Thread, _: &Object, _: &Object| 1i32,
    "fillGcAttributeInfo(Ljava/lang/management/GarbageCollectorMXBean;I[Ljava/lang/String;[C[Ljava/lang/String;)V" =>
        |thread: &Thread, _: &Object, _: &Object, _: i32, names: &Object, types: &Object, descriptions: &Object| -> Result<()> {
            names.set_element(0, Some(&*thread.new_string("GcThreadCount")?));
            types.write_elements(0, &[u16::from(b'I')]);
            descriptions.set_element(0, Some(&*thread.new_string("The number of threads that collect")?));
            Ok(())
        },
    concat!(
        "getLastGcInfo0(Ljava/lang/management/GarbageCollectorMXBean;I[Ljava/lang/Object;[C",
        "[Ljava/lang/management/MemoryUsage;[Ljava/lang/management/MemoryUsage;)Lcom/sun/management/GcInfo;"
    ) => latest_collection,
];

/// `before` and `after` are to be filled, pool by pool. The pools outside the heap are shown as they are now.
#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn latest_collection(
    thread: &Thread,
    builder: &Object,
    collector: &Object,
    _attribute_count: i32,
    attributes: &Object,
    _attribute_types: Option<&Object>,
    before: &Object,
    after: &Object,
) -> Result<Option<Local>> {
    let Some(all) = Manager::of(thread, collector).collections.map(|all| all()) else { return Ok(None) };
    let (number, Some(latest)) = (all.tally.count() as i64, *all.latest.lock()) else { return Ok(None) };
    for (usages, heap) in [(before, latest.before), (after, latest.after)] {
        for (index, pool) in POOLS.iter().enumerate().take(usages.length()) {
            let usage = if pool.is_heap { heap } else { pool.observe() };
            usages.set_element(index, Some(&*new_usage(thread, pool.is_heap, usage)?));
        }
    }
    attributes.set_element(0, thread.box_value(BasicType::Int, Value::Int(1))?.as_deref());
    let [start, end] = [latest.start, latest.end].map(|time| (time.as_millis() as i64).into());
    let arguments = [builder.into(), number.into(), start, end, before.into(), after.into(), attributes.into()];
    NEW_DETAILS.construct(thread, &arguments).map(Some)
}

fn name_of(thread: &Thread, field: &KnownField<Reference>, bean: &Object) -> String {
    field.get(thread, bean).map(|name| name.to_text(thread)).unwrap_or_default()
}

impl Pool {
    fn of(thread: &Thread, bean: &Object) -> &'static Self {
        let name = name_of(thread, &POOL_NAME, bean);
        POOLS.iter().find(|pool| pool.name == name).expect("only this module makes pool beans")
    }

    fn observe(&self) -> Usage {
        let usage = (self.usage)();
        (self.peak)().fetch_max(usage.used, Relaxed);
        usage
    }
}

impl Manager {
    fn of(thread: &Thread, bean: &Object) -> &'static Self {
        let name = name_of(thread, &MANAGER_NAME, bean);
        MANAGERS.iter().find(|manager| manager.name == name).expect("only this module makes manager beans")
    }

    fn manages(&self, pool: &Pool) -> bool {
        self.collections.is_some() == pool.is_heap
    }
}

fn pool_beans(thread: &Thread, is_wanted: impl Fn(&&Pool) -> bool) -> Result<Local> {
    let pools: Vec<_> = POOLS.iter().filter(is_wanted).collect();
    thread.new_array_with(POOL_BEAN.load(thread)?, pools, |pool| {
        let name = thread.new_string(pool.name)?;
        NEW_POOL.construct(thread, &[(&name).into(), pool.is_heap.into(), UNDEFINED.into(), UNDEFINED.into()]).map(Some)
    })
}

fn manager_beans(thread: &Thread, is_wanted: impl Fn(&&Manager) -> bool) -> Result<Local> {
    let managers: Vec<_> = MANAGERS.iter().filter(is_wanted).collect();
    thread.new_array_with(MANAGER_BEAN.load(thread)?, managers, |manager| {
        let constructor = if manager.collections.is_some() { &NEW_COLLECTOR } else { &NEW_MANAGER };
        constructor.construct(thread, &[(&thread.new_string(manager.name)?).into()]).map(Some)
    })
}

/// A `MemoryUsage`, whose constructor insists that each size is at most the next.
fn new_usage(thread: &Thread, is_heap: bool, usage: Usage) -> Result<Local> {
    let committed = usage.committed.max(usage.used);
    let (initial, limit) = match is_heap {
        true => (vm().options.initial_heap.unwrap_or(0) as i64, vm().heap.max_size().max(committed) as i64),
        false => (0, UNDEFINED),
    };
    NEW_USAGE.construct(thread, &[initial, usage.used as i64, committed as i64, limit].map(Into::into))
}
