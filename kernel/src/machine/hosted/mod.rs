//! A Linux process as a machine: mappings are its memory, threads its CPUs, signals its interrupts and descriptors its console.

mod clock;
mod console;
mod cpus;
mod disk;
mod memory;
mod relay;
mod signals;
mod tap;
mod watcher;

use core::ffi::{CStr, c_int};
use core::fmt::{self, Display};

pub use console::start_profile;
pub use cpus::start_cpus;
pub use disk::attach_disk;
pub use relay::{Forward, attach_relay};
pub use tap::attach_tap;

use crate::memory::pool;
use crate::report;

pub(crate) mod interface {
    pub use super::clock::{nap, set_timer, uptime, wall_clock};
    pub use super::console::{input_available, try_read, write, write_failure, write_profile};
    pub use super::cpus::{catch_up, interrupt_cpu, sleep_while_zero, wake_cpu};
    pub use super::memory::{evict_file_pages, file_cache_size, is_mapped, map, most_table_bytes, unmap, write_code};

    pub use super::signals::take_signals;

    pub fn seed() -> [u8; 32] {
        let mut seed = [0; 32];
        // SAFETY: it fills the buffer that it is given.
        super::require(unsafe { libc::getentropy(seed.as_mut_ptr().cast(), seed.len()) }, "read entropy");
        seed
    }

    pub fn exit(status: i32) -> ! {
        // SAFETY: nothing is buffered, so the process may end at any moment.
        unsafe { libc::_exit(status) }
    }
}

/// Turns this process into a machine with `memory` bytes.
///
/// # Safety
/// It is called once, before anything allocates.
pub unsafe fn init(memory: usize) {
    static mut FAULT_STACK: signals::FaultStack = [0; _];
    memory::reserve_address_space();
    pool::init(memory);
    console::init();
    signals::install();
    clock::init();
    // SAFETY: the caller's promise makes this the first CPU, and the only use of the stack.
    unsafe { cpus::join(0, &raw mut FAULT_STACK) };
}

/// Maps a file for the rest of the run, or ends the run with a message.
pub fn map_volume(path: &CStr) -> &'static [u8] {
    let require = |result| require(result, format_args!("read the volume {}", path.to_string_lossy()));
    // SAFETY: the mapping is new and read-only, and is never unmapped.
    unsafe {
        let file = require(libc::open(path.as_ptr(), libc::O_RDONLY) as isize) as c_int;
        let size = require(libc::lseek(file, 0, libc::SEEK_END) as isize) as usize;
        let address = libc::mmap(core::ptr::null_mut(), size.max(1), libc::PROT_READ, libc::MAP_PRIVATE, file, 0);
        require(address as isize);
        libc::close(file);
        core::slice::from_raw_parts(address.cast(), size)
    }
}

/// Passes on the result of a system call, unless it is a failure, which ends the run.
fn require<T: PartialEq + From<i8>>(result: T, action: impl Display) -> T {
    if result == T::from(-1) {
        report::refuse(format_args!("cannot {action}: {}", Errno::last()));
    }
    result
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Errno(c_int);

impl Errno {
    /// A thread that may be pre-empted makes the system call and this one in a critical section, to stay on its CPU.
    fn last() -> Self {
        // SAFETY: the location is this thread's own.
        Self(unsafe { *libc::__errno_location() })
    }

    fn restore(self) {
        // SAFETY: the location is this thread's own.
        unsafe { *libc::__errno_location() = self.0 };
    }
}

impl Display for Errno {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        // SAFETY: `strerror` returns a C string for any number.
        out.write_str(unsafe { CStr::from_ptr(libc::strerror(self.0)) }.to_str().unwrap_or("unknown error"))
    }
}
