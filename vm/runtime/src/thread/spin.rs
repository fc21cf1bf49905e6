//! The virtual machine's spin locks. A holder reaches no safepoint and is not in the native state, so it keeps its CPU,
//! and a pause finds every lock free.

use spin::RelaxStrategy;

use crate::vm;

/// Waits in the machine's own way, since on a shared host the holder's CPU may not be running.
pub struct Relax;

impl RelaxStrategy for Relax {
    #[cold]
    fn relax() {
        vm().platform.scheduler().relax();
    }
}

pub type Mutex<T> = spin::mutex::Mutex<T, Relax>;

const SHARDS: usize = 16;

#[derive(Default)]
#[repr(align(64))]
struct Shard<T>(Mutex<T>);

/// A table in parts with a lock and a cache line each, so that CPUs with different keys seldom meet.
#[derive(Default)]
pub(crate) struct Sharded<T>([Shard<T>; SHARDS]);

impl<T> Sharded<T> {
    pub fn of(&self, key: usize) -> &Mutex<T> {
        &self.0[key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - SHARDS.ilog2())].0
    }

    pub fn all(&self) -> impl Iterator<Item = &Mutex<T>> {
        self.0.iter().map(|shard| &shard.0)
    }
}
