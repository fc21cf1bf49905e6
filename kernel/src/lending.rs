//! [`Devices`]: what extensions get of the hardware, and the threads that wait for its interrupts.

use alloc::vec::Vec;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::SeqCst;

use ibrik_platform::devices::{DeviceName, Devices};
use ibrik_platform::{Region, Scheduler, ThreadId};

use crate::lock::Lock;
use crate::platform::Kernel;
use crate::scheduler;

struct Listeners {
    threads: Vec<ThreadId>,
    interrupts: u64,
}

/// Threads go on waiting in a restored machine.
#[cfg_attr(target_os = "none", unsafe(link_section = ".data.saved"))]
static LISTENERS: Lock<Listeners> = Lock::new(Listeners { threads: Vec::new(), interrupts: 0 });
/// It spares other programs the lock. A listener sets it before it looks at its device, which takes a total order.
#[cfg_attr(target_os = "none", unsafe(link_section = ".data.saved"))]
static HAS_LISTENED: AtomicBool = AtomicBool::new(false);

/// Follows each interrupt of a device, and each restore.
pub fn wake_listeners() {
    if HAS_LISTENED.load(SeqCst) {
        let mut listeners = LISTENERS.lock();
        listeners.interrupts += 1;
        listeners.threads.drain(..).for_each(scheduler::unpark);
    }
}

impl Devices for Kernel {
    #[cfg(target_os = "none")]
    fn registers(&self, name: DeviceName, bank: usize) -> Option<Region> {
        crate::machine::metal::spare_devices::registers(name, bank)
    }

    #[cfg(not(target_os = "none"))]
    fn registers(&self, _: DeviceName, _: usize) -> Option<Region> {
        None
    }

    fn listen(&self) -> u64 {
        HAS_LISTENED.store(true, SeqCst);
        let (thread, mut listeners) = (self.current(), LISTENERS.lock());
        if !listeners.threads.contains(&thread) {
            listeners.threads.push(thread);
        }
        listeners.interrupts
    }

    fn pass_on_interrupt(&self) {
        #[cfg(target_os = "none")]
        crate::machine::metal::acknowledge_devices();
        wake_listeners();
        scheduler::announce_interrupt();
    }
}
