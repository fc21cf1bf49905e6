//! What the kernel's own services do around a snapshot.

use alloc::vec::Vec;
use core::time::Duration;

use ibrik_platform::{CheckpointError, CheckpointKind, Restored};
use spin::Once;

use crate::fs::FileSystem;
use crate::machine::metal::snapshot;
use crate::{data, heap, report, scheduler};

struct Arrival {
    volumes: Vec<&'static [u8]>,
    gap: Duration,
}

/// What this boot hands to the thread that it restores.
static ARRIVAL: Once<Arrival> = Once::new();

/// Goes on with the snapshot, if the last volume is one. Otherwise it gives the volumes back.
pub fn restore_or_boot(mut volumes: Vec<&'static [u8]>) -> Vec<&'static [u8]> {
    let saved = volumes.pop_if(|volume| snapshot::is_snapshot(volume));
    heap::end_boot();
    let Some(saved) = saved else { return volumes };
    // SAFETY: no thread has run, and the allocator proper has not been used.
    ARRIVAL.call_once(|| Arrival { volumes, gap: unsafe { snapshot::restore(saved) } });
    scheduler::resume()
}

pub fn checkpoint(files: &'static FileSystem, kind: CheckpointKind) -> Result<Restored, CheckpointError> {
    files.leave_disk()?;
    snapshot::load_pending();
    heap::trim();
    scheduler::suspend(snapshot::save);

    let arrival = ARRIVAL.get().expect("only a restored machine gets here");
    if kind == CheckpointKind::BootedJdk {
        files.replace_volumes(&arrival.volumes).unwrap_or_else(|error| report::refuse(error));
    }
    match (files.has_disk(), data::is_attached()) {
        (true, true) => files.rejoin_disk(),
        (false, false) => (),
        (true, false) => report::refuse("the program was saved with a disk at /data, and this machine has none"),
        (false, true) => report::refuse("the image was built without a disk at /data; build it with --data or --disk"),
    }
    Ok(Restored { gap: arrival.gap })
}
