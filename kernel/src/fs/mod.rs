//! The file system: one writable tree in memory, laid over the image's read-only volumes, with a disk at `/data`.
//!
//! A volume's file gets a node when it is first named, and a page of its own when that page is first written, so
//! start-up does not depend on what the volumes hold. One lock guards everything; the console is used outside it.

mod calls;
mod content;
mod descriptors;
mod disk;
mod mapping;
mod names;
mod resolve;
#[cfg(test)]
mod tests;
mod tree;

use alloc::boxed::Box;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::sync::atomic::AtomicUsize;
use core::time::Duration;

use ibrik_platform::files::{Errno, OpenFlags, Path, Target};
use ibrik_platform::{Command, Files, Memory, Region};
use ibrik_volume::Volume;
use spin::mutex::{SpinMutex, SpinMutexGuard};

use crate::lock::Relax;

use descriptors::Descriptors;
pub use disk::{Server, Threads, refuse_disk};
use mapping::Windows;
use tree::{Body, Device, Layers, NodeId, Tree};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConsoleStream {
    Output,
    Error,
}

/// What the file system needs from the rest of the kernel.
pub trait Services: Sync {
    /// Blocks until there is input, and returns 0 at its end. `buffer` is not empty, and no lock is held.
    fn read_console(&self, buffer: &mut [u8]) -> usize;

    /// How many bytes of input wait.
    fn console_available(&self) -> usize;

    /// Writes all of `bytes`. No lock is held.
    fn write_console(&self, stream: ConsoleStream, bytes: &[u8]);

    fn fill_random(&self, bytes: &mut [u8]);

    /// Time since 1970-01-01 UTC.
    fn wall_clock(&self) -> Duration;

    fn memory(&self) -> &dyn Memory;

    /// The most that files in memory leave of the pool, so that the program's heap has room to handle their refusal.
    fn margin(&self) -> usize {
        let total = self.memory().usage().total;
        (total / 40).min(16 << 20) + (total / 8).min(6 << 20)
    }

    /// Addresses that nothing else uses, where [`Memory::commit`] works. Written files move here when they are mapped.
    ///
    /// Each gets a 1024th of the region, and can be mapped up to that offset: 16 TiB allows 16 GiB.
    fn mapping_region(&self) -> Region;
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MountError {
    #[error("disk {index}: {error}")]
    Volume { index: usize, error: ibrik_volume::Error },
    #[error("cannot make {path} in the guest: {error}")]
    Path { path: String, error: Errno },
}

const DEVICES: [(&str, Device); 7] = [
    ("/dev/stdin", Device::Console(ConsoleStream::Output)),
    ("/dev/stdout", Device::Console(ConsoleStream::Output)),
    ("/dev/stderr", Device::Console(ConsoleStream::Error)),
    ("/dev/null", Device::Null),
    ("/dev/zero", Device::Zero),
    ("/dev/random", Device::Random),
    ("/dev/urandom", Device::Random),
];

pub struct FileSystem {
    services: &'static dyn Services,
    /// It is replaced with the volumes, and an old one stays valid.
    command: SpinMutex<&'static Command, Relax>,
    /// Only threads that cannot be pre-empted take it.
    state: SpinMutex<State, Relax>,
    /// The bytes in the disk's cache, for those who do not hold the lock.
    cache_size: Arc<AtomicUsize>,
}

type Locked<'a> = SpinMutexGuard<'a, State, Relax>;

struct State {
    services: &'static dyn Services,
    volumes: Vec<&'static [u8]>,
    tree: Tree,
    descriptors: Descriptors,
    windows: Windows,
    working_directory: NodeId,
    disk: Option<disk::Disk>,
    /// About how many pages the files in memory hold.
    written_pages: usize,
}

/// Their roots, the last volume's first, and the last command.
fn open_volumes(volumes: &[&'static [u8]]) -> Result<(Layers, &'static Command), MountError> {
    let (mut roots, mut command) = (Layers::new(), Command::default());
    for (index, bytes) in volumes.iter().enumerate() {
        let damaged = |error| MountError::Volume { index, error };
        let volume = Volume::parse(bytes).map_err(damaged)?;
        command = volume.command().map_err(damaged)?.unwrap_or(command);
        roots.insert(0, (volume, volume.root().map_err(damaged)?));
    }
    Ok((roots, Box::leak(Box::new(command))))
}

impl FileSystem {
    /// Overlays `volumes`: folders merge, and otherwise a later volume hides an earlier one.
    pub fn new(volumes: &[&'static [u8]], services: &'static dyn Services) -> Result<Self, MountError> {
        let (roots, command) = open_volumes(volumes)?;
        let state = State {
            services,
            volumes: volumes.into(),
            tree: Tree::new(roots, services.wall_clock().into()),
            descriptors: Descriptors::default(),
            windows: Windows::new(services.mapping_region()),
            working_directory: NodeId::ROOT,
            disk: None,
            written_pages: 0,
        };
        let files = Self {
            services,
            command: SpinMutex::new(command),
            state: SpinMutex::new(state),
            cache_size: Arc::default(),
        };
        files.populate()?;
        Ok(files)
    }

    /// The command of the last volume that has one; an empty command if none has.
    pub fn command(&self) -> &Command {
        *self.command.lock()
    }

    /// Lays the tree over other volumes. No file has been written, and those that are in use lie in the first, which
    /// stays the same.
    pub fn replace_volumes(&self, volumes: &[&'static [u8]]) -> Result<(), MountError> {
        let (roots, command) = open_volumes(volumes)?;
        *self.command.lock() = command;
        let mut state = self.state.lock();
        state.volumes = volumes.into();
        state.tree.replace_layers(NodeId::ROOT, roots).map_err(|error| MountError::Path { path: "/".into(), error })
    }

    fn populate(&self) -> Result<(), MountError> {
        let at = |path: &str| {
            let path = path.into();
            |error| MountError::Path { path, error }
        };
        self.create_directories("/dev").map_err(at("/dev"))?;
        for (path, device) in DEVICES {
            self.state.lock().create(Path::new(path), Body::Device(device), 0o666).map_err(at(path))?;
        }
        // These become descriptors 0, 1 and 2.
        for ((path, _), flags) in DEVICES.into_iter().zip([OpenFlags::READ, OpenFlags::WRITE, OpenFlags::WRITE]) {
            self.open(Path::new(path), flags, 0).map_err(at(path))?;
        }
        self.create_directories("/tmp").map_err(at("/tmp"))?;
        self.set_permissions(Target::Follow(Path::new("/tmp")), 0o1777).map_err(at("/tmp"))?;

        let path = &self.command().working_directory;
        let directory = self.create_directories(path).map_err(at(path))?;
        let mut state = self.state.lock();
        state.tree.node(directory).holds += 1;
        state.working_directory = directory;
        Ok(())
    }

    /// Like `mkdir -p`, from the root.
    fn create_directories(&self, path: &str) -> Result<NodeId, Errno> {
        let mut prefix = String::from("/");
        for name in path.split('/').filter(|name| !name.is_empty()) {
            prefix.extend([name, "/"]);
            match self.create_directory(Path::new(&prefix), 0o755) {
                Ok(()) | Err(Errno::EEXIST) => {}
                Err(error) => return Err(error),
            }
        }
        self.state.lock().find(Target::Follow(Path::new(&prefix)))
    }
}
