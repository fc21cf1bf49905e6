//! A set of objects, by identity, that keeps none of them alive.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use ibrik_runtime::known::{KnownClass, KnownMethod};
use ibrik_runtime::thread::Mutex;
use ibrik_runtime::{Global, Local, Object, Result, Thread};

static WEAK: KnownClass = KnownClass::new("java/lang/ref/WeakReference");
static NEW_WEAK: KnownMethod = KnownMethod::new(&WEAK, "<init>", "(Ljava/lang/Object;)V");

const FIRST_SWEEP: usize = 1024;

pub struct WeakSet(Mutex<Members>);

struct Members {
    /// `WeakReference`s, by the identity hash of the referent.
    references: BTreeMap<i32, Vec<Global>>,
    /// The number of hashes at which the dead are next removed.
    next_sweep: usize,
}

impl WeakSet {
    pub const fn new() -> Self {
        Self(Mutex::new(Members { references: BTreeMap::new(), next_sweep: FIRST_SWEEP }))
    }

    pub fn insert(&self, thread: &Thread, object: &Object) -> Result<()> {
        let (hash, reference) = (object.identity_hash(thread), NEW_WEAK.construct(thread, &[object.into()])?);
        let mut members = self.0.lock();
        members.references.entry(hash).or_default().push(reference.to_global());
        if members.references.len() >= members.next_sweep {
            members.references.retain(|_, references| {
                references.retain(|reference| reference.referent(thread).is_some());
                !references.is_empty()
            });
            members.next_sweep = FIRST_SWEEP.max(2 * members.references.len());
        }
        Ok(())
    }

    pub fn remove(&self, thread: &Thread, object: &Object) {
        let hash = object.identity_hash(thread);
        if let Some(references) = self.0.lock().references.get_mut(&hash) {
            references.retain(|reference| !refers_to(thread, reference, object));
        }
    }

    pub fn contains(&self, thread: &Thread, object: &Object) -> bool {
        let hash = object.identity_hash(thread);
        self.0.lock().references.get(&hash).into_iter().flatten().any(|reference| refers_to(thread, reference, object))
    }

    pub fn members(&self, thread: &Thread) -> Vec<Local> {
        self.0.lock().references.values().flatten().filter_map(|reference| reference.referent(thread)).collect()
    }
}

fn refers_to(thread: &Thread, reference: &Object, object: &Object) -> bool {
    reference.referent(thread).is_some_and(|referent| referent.is(object))
}
