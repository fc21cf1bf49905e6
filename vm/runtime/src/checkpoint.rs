//! The runtime's part in a snapshot: coming to rest before the machine is saved, and fitting the one that restores it.

use alloc::vec::Vec;
use core::sync::atomic::Ordering;
use core::time::Duration;

use ibrik_heap::Request;
use ibrik_platform::{CheckpointError, CheckpointKind, Restored};

use crate::compiled::Misfit;
use crate::interpreter::Routine;
use crate::known::KnownClass;
use crate::{Method, Thread, Vm, vm};

static SOFT: KnownClass = KnownClass::new("java/lang/ref/SoftReference");

const CAUSE: &str = "Checkpoint";
/// How long the compiler may work off its queue.
const LONGEST_DRAIN: Duration = Duration::from_secs(5);
const GLANCE: Duration = Duration::from_millis(5);

impl Thread {
    /// Saves the machine and ends it. In each machine that is restored, `restored` runs within the same pause, before any
    /// other thread. Nothing is saved, and the result is `None`, unless `is_ready` holds in that pause.
    pub fn checkpoint<T>(
        &self,
        kind: CheckpointKind,
        is_ready: impl Fn() -> bool,
        restored: impl FnOnce(Restored) -> T,
    ) -> Result<Option<T>, CheckpointError> {
        let vm = vm();
        // A disk that has failed holds nothing more to wait for.
        let _ = vm.platform.files().sync_all();
        let deadline = vm.platform.uptime() + LONGEST_DRAIN;
        while !vm.is_compiler_idle() && vm.platform.uptime() < deadline {
            self.block(Some(vm.platform.uptime() + GLANCE));
        }
        self.wait_for_compiler();
        vm.threads.while_stopped(|| {
            if !vm.is_compiler_idle() || !is_ready() {
                return Ok(None);
            }
            // `restored` may change fields that a frame has loaded already.
            vm.threads.for_each(Thread::refresh);
            // Some method is always about to be hot, and the first compilation would double the time of a short run.
            vm.domains
                .for_each_class(|class| class.methods().iter().filter_map(Method::routine).for_each(Routine::cool));
            // Soft references hold much of what makes a program warm, and this collection would clear them.
            let soft = self.find_instances(|class| SOFT.loaded().is_some_and(|soft| class.is_subtype_of(soft)));
            let kept: Vec<_> = soft.iter().filter_map(|reference| reference.referent(self)).collect();
            // It also ends any marking, and takes back every allocation buffer.
            self.collect(Request::FullShrinking, CAUSE);
            drop((soft, kept));
            vm.threads.trim_stacks();
            vm.heap.release_free_memory();
            let outcome = match vm.platform.checkpoint(kind) {
                Err(CheckpointError::Busy) => return Ok(None),
                outcome => outcome?,
            };
            vm.adapt_to_machine();
            if kind == CheckpointKind::BootedJdk {
                vm.statistics.note_start();
            }
            Ok(Some(restored(outcome)))
        })
    }
}

impl Vm {
    pub fn is_compiler_idle(&self) -> bool {
        self.broker.as_ref().is_none_or(|broker| broker.is_idle())
    }

    /// The world has been stopped since a full collection, and the compiler is idle.
    fn adapt_to_machine(&self) {
        let cpus = self.platform.scheduler().cpu_count();
        self.is_multiprocessor.store(cpus > 1, Ordering::Relaxed);
        // SAFETY: the world is stopped.
        unsafe { self.buffers.extend_to(cpus) };
        self.heap.adapt_to_machine(self.options.heap_limit(self.platform.memory().usage().total));
        self.watch.end();
        self.threads.gate.renew_patience();
        let Some(misfit) = self.broker.as_ref().and_then(|broker| broker.compiler.adapt_to_machine()) else { return };
        if let Misfit::MissingFeature(feature) = misfit {
            self.print_error(format_args!(
                "Warning: this CPU lacks {feature}, which the snapshot's compiled code needs; it is compiled anew\n"
            ));
        }
        self.code.drop_all(format_args!("a restore on other CPUs"));
    }
}
