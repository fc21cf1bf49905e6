//! The process's own standard streams.
//!
//! Their flags are shared with other processes and stay as they are. So that a read blocks only its own thread, a
//! watcher announces input.

use core::ffi::c_int;
use core::sync::atomic::AtomicI32;
use core::sync::atomic::Ordering::Relaxed;

use spin::Once;

use super::Errno;
use super::watcher::{Watcher, is_ready};
use crate::cpu::CriticalSection;
use crate::fs::ConsoleStream;
use crate::lock::Lock;

/// Written once, before any thread starts.
static STDERR: AtomicI32 = AtomicI32::new(libc::STDERR_FILENO);
static PROFILE: AtomicI32 = AtomicI32::new(-1);

/// Takes standard error away from Rust's standard library, which would announce a failed allocation in its own words
/// before the kernel could say what to do about it.
pub fn init() {
    // SAFETY: the calls only rearrange descriptors, which nothing else holds yet.
    unsafe {
        let (copy, null) = (libc::fcntl(2, libc::F_DUPFD, 3), libc::open(c"/dev/null".as_ptr(), libc::O_WRONLY));
        if copy >= 0 && null >= 0 {
            STDERR.store(copy, Relaxed);
            libc::dup2(null, libc::STDERR_FILENO);
            libc::close(null);
        }
    }
}

/// Output that nobody can receive is dropped, as a console drops it.
pub fn write(stream: ConsoleStream, bytes: &[u8]) {
    let descriptor = match stream {
        ConsoleStream::Output => libc::STDOUT_FILENO,
        ConsoleStream::Error => STDERR.load(Relaxed),
    };
    write_to(descriptor, bytes);
}

/// Asks for a profile, which goes to an open descriptor.
pub fn start_profile(descriptor: c_int) {
    PROFILE.store(descriptor, Relaxed);
    crate::signals::post(1 << ibrik_protocol::START_PROFILE);
}

pub fn write_profile(bytes: &[u8]) {
    write_to(PROFILE.load(Relaxed), bytes);
}

fn write_to(descriptor: c_int, mut bytes: &[u8]) {
    let _section = CriticalSection::enter();
    while !bytes.is_empty() {
        // SAFETY: it only reads `bytes`.
        match usize::try_from(unsafe { libc::write(descriptor, bytes.as_ptr().cast(), bytes.len()) }) {
            Ok(written) => bytes = &bytes[written..],
            Err(_) if matches!(Errno::last().0, libc::EAGAIN | libc::EINTR) => {
                is_ready(descriptor, libc::POLLOUT, -1);
            }
            Err(_) => return,
        }
    }
}

pub fn write_failure(bytes: &[u8]) {
    write(ConsoleStream::Error, bytes);
}

pub fn input_available() -> usize {
    let mut count: c_int = 0;
    // SAFETY: it fills the number that it is given, or fails and leaves it.
    unsafe { libc::ioctl(libc::STDIN_FILENO, libc::FIONREAD, &mut count) };
    count.max(0) as usize
}

/// Reads what input there is; zero means its end. After `None`, a device interrupt announces more.
pub fn try_read(buffer: &mut [u8]) -> Option<usize> {
    /// A CPU whose input another had taken would block in its read.
    static READER: Lock<()> = Lock::new(());
    let _reader = READER.lock();
    if is_ready(libc::STDIN_FILENO, libc::POLLIN, 0) {
        // SAFETY: it fills the buffer that it is given.
        match usize::try_from(unsafe { libc::read(libc::STDIN_FILENO, buffer.as_mut_ptr().cast(), buffer.len()) }) {
            Ok(count) => return Some(count),
            Err(_) if matches!(Errno::last().0, libc::EAGAIN | libc::EINTR) => {}
            Err(_) => return Some(0),
        }
    }
    static WATCHER: Once<&Watcher> = Once::new();
    WATCHER.call_once(|| Watcher::start(libc::STDIN_FILENO)).request();
    None
}
