//! The natives of the Java API in `ibrik.bridge`.

use core::sync::atomic::Ordering::Relaxed;

use ibrik_runtime::{Object, Result, Thread};

use crate::{destruction, java, pressure, table, verdict};

crate::extension! {
    "ibrik/bridge/Bridge" {
        "objects()J" => |_: &Thread| destruction::outstanding() as i64,
        "bytes()J" => |_: &Thread| {
            table::lock().free_orphans();
            pressure::bytes() as i64
        },
        "verdicts()J" => |_: &Thread| verdict::finished() as i64,
        "resurrections()J" => |_: &Thread| verdict::RESURRECTIONS.load(Relaxed) as i64,
        "blockedGets()J" => |_: &Thread| verdict::BLOCKED_GETS.load(Relaxed) as i64,
        "needsDelays()Z" => |_: &Thread| {
            let mut table = table::lock();
            table.is_in_use() || !(table.postponed.is_empty() && table.judged.is_empty())
        },
        "force(ZZ)V" => force,
        "settle()V" => |thread: &Thread| {
            verdict::demand(thread);
            destruction::await_all(thread, None);
        },
        "postpone(Ljava/lang/Runnable;)V" => |thread: &Thread, action: &Object| {
            verdict::postponing(thread, || java::call(thread, action, "run()V", &[]).map(drop))
        },
        "runDestructors()V" => destruction::serve,
    }
}

fn force(thread: &Thread, references: bool, finalization: bool) -> Result<()> {
    verdict::start(thread)?;
    let mut table = table::lock();
    (table.forces_references, table.forces_finalization) = (references, finalization);
    Ok(())
}
