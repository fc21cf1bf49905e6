//! What the JDK has noted about the machine: its CPUs, its memory and its addresses.

use alloc::vec::Vec;

use ibrik_runtime::known::{KnownClass, KnownField, KnownMethod, Reference};
use ibrik_runtime::{Local, Result, Thread, vm};

use super::statics_of;

static MAP: KnownClass = KnownClass::new("java/util/concurrent/ConcurrentHashMap");
static COUNTERS: KnownClass = KnownClass::new("java/util/concurrent/atomic/Striped64");
static CPU_COUNTS: [KnownField<i32>; 2] = [KnownField::new(&MAP, "NCPU"), KnownField::new(&COUNTERS, "NCPU")];
static POOL: KnownClass = KnownClass::new("java/util/concurrent/ForkJoinPool");
static COMMON_POOL: KnownField<Reference> = KnownField::new(&POOL, "common");
static PARALLELISM: KnownField<i32> = KnownField::new(&POOL, "parallelism");
static CONFIGURATION: KnownField<i64> = KnownField::new(&POOL, "config");
static SET_BY_PROPERTY: KnownField<i32> = KnownField::new(&POOL, "PRESET_SIZE");
static STREAM_TASK: KnownClass = KnownClass::new("java/util/stream/AbstractTask");
static STREAM_PARTS: KnownField<i32> = KnownField::new(&STREAM_TASK, "LEAF_TARGET");
static VM: KnownClass = KnownClass::new("jdk/internal/misc/VM");
static BUFFERS: KnownClass = KnownClass::new("java/nio/Bits");
static DIRECT_LIMITS: [KnownField<i64>; 2] =
    [KnownField::new(&VM, "directMemory"), KnownField::new(&BUFFERS, "MAX_MEMORY")];
static ADDRESS: KnownClass = KnownClass::new("java/net/InetAddress");
static LOCAL_HOST: KnownField<Reference> = KnownField::new(&ADDRESS, "cachedLocalHost");
static ANSWERS: KnownField<Reference> = KnownField::new(&ADDRESS, "cache");
static CLEAR: KnownMethod = KnownMethod::new(&MAP, "clear", "()V");

const PARTS_PER_WORKER: i32 = 4;

fn workers_for(cpus: i32) -> i32 {
    (cpus - 1).max(1)
}

/// The fields that follow from the machine, each with its holder. Code that has folded one of the final ones only
/// divides its work less well.
pub struct Figures {
    cpus: i32,
    cpu_counts: Vec<(&'static KnownField<i32>, Local)>,
    /// The common pool, unless the program has chosen its size.
    pool: Option<Local>,
    direct_limits: Vec<(&'static KnownField<i64>, Local)>,
}

impl Figures {
    pub fn gather(thread: &Thread) -> Self {
        fn in_use<T>(thread: &Thread, fields: &'static [KnownField<T>]) -> Vec<(&'static KnownField<T>, Local)> {
            fields.iter().filter_map(|field| Some((field, statics_of(field.class())?.to_local(thread)))).collect()
        }
        let (cpus, options) = (vm().available_processors(), &vm().options);
        let pool = statics_of(&POOL).and_then(|statics| {
            let is_default = |pool: &Local| {
                CONFIGURATION.get(pool) as i32 & SET_BY_PROPERTY.get(statics) == 0
                    && PARALLELISM.get(pool) == workers_for(cpus)
            };
            COMMON_POOL.get(thread, statics).filter(is_default)
        });
        let has_limit = options.system_properties().iter().any(|(key, _)| key == "sun.nio.MaxDirectMemorySize");
        let direct_limits = in_use(thread, if has_limit { &[] } else { &DIRECT_LIMITS });
        Self { cpus, cpu_counts: in_use(thread, &CPU_COUNTS), pool, direct_limits }
    }

    pub fn refresh(&self) {
        self.direct_limits.iter().for_each(|(field, holder)| field.set(holder, vm().heap.max_size() as i64));
        let cpus = vm().available_processors();
        if cpus == self.cpus {
            return;
        }
        self.cpu_counts.iter().for_each(|(field, holder)| field.set(holder, cpus));
        if let Some(pool) = &self.pool {
            PARALLELISM.set(pool, workers_for(cpus));
            statics_of(&STREAM_TASK).inspect(|statics| STREAM_PARTS.set(statics, workers_for(cpus) * PARTS_PER_WORKER));
        }
    }
}

/// Forgets the name service's answers. Their list by age may stay, since it only takes them out of the cache.
pub fn forget_addresses(thread: &Thread) -> Result<()> {
    let Some(statics) = statics_of(&ADDRESS) else { return Ok(()) };
    LOCAL_HOST.set(statics, None);
    ANSWERS.get(thread, statics).map_or(Ok(()), |answers| CLEAR.call(thread, &[(&answers).into()]).map(drop))
}
