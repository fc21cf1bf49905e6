//! A snapshot holds nothing of the disk, which may have changed by the time that it is restored.

use alloc::string::String;

use ibrik_platform::{CheckpointError, DATA_DIRECTORY};

use super::Request;
use crate::fs::FileSystem;

impl FileSystem {
    pub fn has_disk(&self) -> bool {
        self.state.lock().disk.is_some()
    }

    /// Forgets all that is cached of the disk, if nothing is open and all is written. The world is stopped.
    pub fn leave_disk(&self) -> Result<(), CheckpointError> {
        let state = &mut *self.state.lock();
        let Some(disk) = &state.disk else { return Ok(()) };
        if let Some(path) = state.tree.held_stored_path() {
            let name = path.map(|path| String::from_utf8_lossy(&path).into_owned());
            return Err(CheckpointError::OpenFile(
                name.unwrap_or_else(|| alloc::format!("a file on {DATA_DIRECTORY}")),
            ));
        }
        if disk.has_pending || !(disk.tickets.is_empty() && disk.waiting.is_empty() && state.tree.changes.is_empty()) {
            return Err(CheckpointError::Busy);
        }
        while let unused = state.tree.sweep(u64::MAX)
            && !unused.is_empty()
        {
            unused.into_iter().for_each(|id| state.drop_node(id));
        }
        Ok(())
    }

    /// Has the server open the disk of this boot. Until it has, every call misses, and so waits behind that request.
    pub fn rejoin_disk(&self) {
        let mut state = self.state.lock();
        state.post(Request::Reopen);
        let disk = state.disk();
        (disk.room, disk.has_pending, disk.has_failed) = (0, true, false);
        disk.inodes.clear();
        disk.threads.unpark(disk.server);
    }
}
