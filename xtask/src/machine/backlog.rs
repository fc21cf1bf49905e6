//! QEMU listens on forwarded ports with a backlog of 1, so all but two of a burst of connections stall for a second.
//! It has no option for that, but a parent may borrow its child's socket and listen on it again.

use std::fs;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::thread;
use std::time::{Duration, Instant};

/// How long QEMU may take to open its ports.
const PATIENCE: Duration = Duration::from_secs(10);

/// Takes the result of a system call that makes a descriptor.
///
/// # Safety
/// Nothing else owns it.
unsafe fn own(result: libc::c_long) -> Option<OwnedFd> {
    // SAFETY: the caller's promise.
    (result >= 0).then(|| unsafe { OwnedFd::from_raw_fd(result as i32) })
}

/// Gives the number of listening sockets, or `None` if the process has ended or Linux does not lend its descriptors.
fn widen_now(process: &OwnedFd, id: u32) -> Option<usize> {
    let mut count = 0;
    for entry in fs::read_dir(format!("/proc/{id}/fd")).ok()?.flatten() {
        if !fs::read_link(entry.path()).is_ok_and(|target| target.to_string_lossy().starts_with("socket:")) {
            continue;
        }
        let number: libc::c_int = entry.file_name().to_str()?.parse().ok()?;
        let (mut is_listening, mut size): (libc::c_int, _) = (0, size_of::<libc::c_int>() as libc::socklen_t);
        // SAFETY: the descriptor is new, and the option fills the number that it is given.
        unsafe {
            let Some(socket) = own(libc::syscall(libc::SYS_pidfd_getfd, process.as_raw_fd(), number, 0)) else {
                continue;
            };
            let value = (&raw mut is_listening).cast();
            libc::getsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, libc::SO_ACCEPTCONN, value, &mut size);
            count += usize::from(is_listening != 0 && libc::listen(socket.as_raw_fd(), libc::SOMAXCONN) == 0);
        }
    }
    Some(count)
}

/// Gives a QEMU that we have started the system's largest backlog, as it opens its `ports` forwarded ports. Where
/// Linux does not allow that, they stay as they are.
pub fn widen(id: u32, ports: usize) {
    // SAFETY: the descriptor is new.
    let Some(process) = (ports > 0).then(|| unsafe { own(libc::syscall(libc::SYS_pidfd_open, id, 0)) }).flatten()
    else {
        return;
    };
    thread::spawn(move || {
        let start = Instant::now();
        while widen_now(&process, id).is_some_and(|count| count < ports) && start.elapsed() < PATIENCE {
            thread::sleep((start.elapsed() / 4).max(Duration::from_millis(5)));
        }
    });
}

#[cfg(test)]
mod tests {
    use std::net::{Ipv4Addr, TcpListener, TcpStream};

    use super::*;

    #[test]
    fn a_burst_gets_in_where_linux_lends_descriptors() {
        let (listener, id) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap(), std::process::id());
        // SAFETY: the calls take no pointer, and the descriptor is new.
        let process = unsafe {
            libc::listen(listener.as_raw_fd(), 1);
            own(libc::syscall(libc::SYS_pidfd_open, id, 0))
        };
        let is_widened = process.and_then(|process| widen_now(&process, id)).is_some_and(|count| count > 0);
        let connect = |_| TcpStream::connect_timeout(&listener.local_addr().unwrap(), Duration::from_secs(5)).ok();
        assert_eq!((0..16).map(connect).collect::<Option<Vec<_>>>().is_some(), is_widened);
    }
}
