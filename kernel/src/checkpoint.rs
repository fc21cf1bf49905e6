//! What the kernel's own services do around a snapshot.

use alloc::vec::Vec;
use core::time::Duration;

use ibrik_platform::{CheckpointError, CheckpointKind, Restored};
use spin::Once;

use crate::fs::FileSystem;
use crate::machine::metal::snapshot::{self, Setting};
use crate::{data, diagnosis, heap, network, report, scheduler, signals};

struct Arrival {
    volumes: Vec<&'static [u8]>,
    gap: Duration,
}

/// What this boot hands to the thread that it restores.
static ARRIVAL: Once<Arrival> = Once::new();

/// Goes on with the snapshot, if the last volume is one that suits this machine. Otherwise it gives the other volumes.
///
/// # Safety
/// No thread has run.
pub unsafe fn restore_or_boot(mut volumes: Vec<&'static [u8]>) -> Vec<&'static [u8]> {
    let saved = volumes.pop_if(|volume| snapshot::is_snapshot(volume));
    heap::end_boot();
    // SAFETY: the caller's promise, and the allocator proper has only just taken over.
    let Some(gap) = saved.and_then(|saved| unsafe { snapshot::restore(saved, data::is_attached()) }) else {
        return volumes;
    };
    diagnosis::find_symbols_in(&volumes);
    ARRIVAL.call_once(|| Arrival { volumes, gap });
    scheduler::resume()
}

pub fn checkpoint(files: &'static FileSystem, kind: CheckpointKind) -> Result<Restored, CheckpointError> {
    files.leave_disk()?;
    network::leave();
    snapshot::load_pending();
    heap::trim();
    let setting =
        Setting { is_optional: (kind == CheckpointKind::BootedJdk).into(), has_disk: files.has_disk().into() };
    // SAFETY: `suspend` has stopped all else, and calls it on the idle loop's stack.
    scheduler::suspend(&|| unsafe { snapshot::save(setting) });

    cpufeatures::forget();
    let arrival = ARRIVAL.get().expect("only a restored machine gets here");
    if kind == CheckpointKind::BootedJdk {
        files.replace_volumes(&arrival.volumes).unwrap_or_else(|error| report::refuse(error));
    }
    if files.has_disk() {
        files.rejoin_disk();
    }
    network::rejoin(files);
    diagnosis::log::note("a snapshot is restored", &[]);
    signals::resume();
    Ok(Restored { gap: arrival.gap })
}
