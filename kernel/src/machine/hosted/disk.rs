//! A file as the data disk.
//!
//! What Linux's cache can do at once is done on the spot. For the rest a helper thread plays the device: it makes the
//! system call that blocks, and then sends an interrupt.

use alloc::boxed::Box;
use core::ffi::{CStr, c_int, c_void};
use core::ptr::null_mut;

use ibrik_disk::{Device, Error, Result, VolatileCache};
use ibrik_platform::files;

use super::{Errno, require, signals};
use crate::cpu::CriticalSection;
use crate::{data, report, scheduler};

/// From this size on, a write starts on its way to the host's disk at once, and a later flush has less to wait for.
const STREAMED_SIZE: usize = 128 << 10;

struct File {
    descriptor: c_int,
    size: u64,
    /// The eventfd that carries the address of a [`Job`] to the helper.
    jobs: c_int,
}

/// The mutex hands the result over.
struct Job<'a> {
    call: &'a (dyn Fn() -> isize + Sync),
    outcome: spin::Mutex<Option<Result<usize>>>,
}

/// Makes a file the machine's data disk, or ends the run with a message.
///
/// With a seed, the disk gets a [`VolatileCache`], so that killing the process is like pulling a plug.
pub fn attach_disk(path: &CStr, volatile_cache: Option<u64>) {
    let name = path.to_string_lossy();
    let require = |result| require(result, format_args!("use the disk {name}"));
    // SAFETY: the calls read only what they are given, and the thread runs `serve`, which touches no kernel state.
    let file = unsafe {
        let descriptor = require(libc::open(path.as_ptr(), libc::O_RDWR) as i64) as c_int;
        // QEMU locks a few bytes of its disks in the same way, so each keeps the other out.
        let whole = libc::flock { l_type: libc::F_WRLCK as _, ..core::mem::zeroed() };
        match libc::fcntl(descriptor, libc::F_OFD_SETLK, &whole) {
            -1 if Errno::last().0 == libc::EAGAIN => report::refuse(format_args!("the disk {name} is in use")),
            other => require(other.into()),
        };
        let size = require(libc::lseek(descriptor, 0, libc::SEEK_END)) as u64;
        let jobs = require(libc::eventfd(0, 0).into()) as c_int;
        signals::start_thread(serve, jobs as usize, format_args!("use the disk {name}"));
        File { descriptor, size, jobs }
    };
    data::attach(match volatile_cache {
        Some(seed) => Box::new(VolatileCache::new(file, seed)),
        None => Box::new(file),
    });
}

/// # Safety
/// The argument is an eventfd to which only the addresses of jobs are written.
unsafe extern "C" fn serve(jobs: *mut c_void) -> *mut c_void {
    let mut address = 0;
    // SAFETY: the caller's promise. The job lives until its sender has seen the outcome.
    unsafe {
        while libc::eventfd_read(jobs as c_int, &mut address) == 0 || Errno::last().0 == libc::EINTR {
            if let Some(job) = (core::mem::take(&mut address) as *const Job).as_ref() {
                let outcome = count_of((job.call)());
                *job.outcome.lock() = Some(outcome);
                libc::kill(libc::getpid(), signals::DEVICE);
            }
        }
    }
    null_mut()
}

/// The outcome of the system call that this Linux thread has just made.
fn count_of(result: isize) -> Result<usize> {
    result.try_into().map_err(|_| Error::Device(files::Errno(Errno::last().0)))
}

fn on_the_spot(call: impl FnOnce() -> isize) -> Result<usize> {
    let _section = CriticalSection::enter();
    count_of(call())
}

impl File {
    fn in_background(&self, call: &(dyn Fn() -> isize + Sync)) -> Result<usize> {
        let job = Job { call, outcome: spin::Mutex::new(None) };
        // SAFETY: it adds to the counter of an eventfd that is ours, and which is zero between jobs.
        unsafe { libc::eventfd_write(self.jobs, &raw const job as u64) };
        scheduler::wait_for_device(|| job.outcome.lock().take())
    }
}

/// Repeats a transfer, which is told how far it has come, until `length` bytes have moved.
fn whole(length: usize, mut transfer: impl FnMut(usize) -> Result<usize>) -> Result<()> {
    let mut done = 0;
    while done < length {
        done += Some(transfer(done)?).filter(|&count| count > 0).ok_or(Error::Device(files::Errno::EIO))?;
    }
    Ok(())
}

impl Device for File {
    fn size(&self) -> u64 {
        self.size
    }

    fn read(&mut self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let (start, length) = (buffer.as_mut_ptr() as usize, buffer.len());
        whole(length, |done| {
            let read = |flags| {
                let rest = libc::iovec { iov_base: (start + done) as *mut c_void, iov_len: length - done };
                // SAFETY: it fills the rest of the buffer, which stays borrowed until the call is over.
                unsafe { libc::preadv2(self.descriptor, &rest, 1, (offset + done as u64) as i64, flags) }
            };
            let cached = on_the_spot(|| read(libc::RWF_NOWAIT)).ok().filter(|&count| count > 0);
            cached.map_or_else(|| self.in_background(&|| read(0)), Ok)
        })
    }

    fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        let descriptor = self.descriptor;
        whole(bytes.len(), |done| {
            let (rest, at) = (&bytes[done..], (offset + done as u64) as i64);
            // SAFETY: it only reads the bytes.
            let write = || unsafe { libc::pwrite(descriptor, rest.as_ptr().cast(), rest.len(), at) };
            if rest.len() < STREAMED_SIZE {
                return on_the_spot(write);
            }
            self.in_background(&|| {
                let count = write();
                if count > 0 {
                    // SAFETY: it takes no pointer. It is only a hint.
                    unsafe { libc::sync_file_range(descriptor, at, count as i64, libc::SYNC_FILE_RANGE_WRITE) };
                }
                count
            })
        })
    }

    fn flush(&mut self) -> Result<()> {
        // SAFETY: it takes no pointer.
        self.in_background(&|| unsafe { libc::fdatasync(self.descriptor) as isize }).map(drop)
    }
}
