//! A helper thread that plays a device's interrupt line: on request it waits for a descriptor, and sends one interrupt.

use alloc::boxed::Box;
use core::ffi::{c_int, c_void};

use super::{require, signals};

/// Waits until a descriptor is ready, for at most `timeout` milliseconds; -1 is for ever.
pub fn is_ready(descriptor: c_int, events: i16, timeout: c_int) -> bool {
    // SAFETY: it fills the one structure that it is given.
    unsafe { libc::poll(&mut libc::pollfd { fd: descriptor, events, revents: 0 }, 1, timeout) > 0 }
}

pub struct Watcher {
    watched: c_int,
    /// An eventfd.
    requests: c_int,
}

impl Watcher {
    pub fn start(watched: c_int) -> &'static Self {
        /// # Safety
        /// The argument is a watcher that is never freed.
        unsafe extern "C" fn watch(watcher: *mut c_void) -> *mut c_void {
            // SAFETY: the caller's promise. The calls read an eventfd, and signal this process, in which only
            // the CPUs listen.
            unsafe {
                let Watcher { watched, requests } = *watcher.cast();
                loop {
                    libc::eventfd_read(requests, &mut 0);
                    is_ready(watched, libc::POLLIN, -1);
                    libc::kill(libc::getpid(), signals::DEVICE);
                }
            }
        }
        const ACTION: &str = "watch for input";
        // SAFETY: the call takes no pointer.
        let requests = require(unsafe { libc::eventfd(0, 0) }, ACTION);
        let watcher = &*Box::leak(Box::new(Self { watched, requests }));
        // SAFETY: `watch` gets a watcher that is never freed, and touches no kernel state.
        unsafe { signals::start_thread(watch, core::ptr::from_ref(watcher) as usize, ACTION) };
        watcher
    }

    /// Asks for an interrupt when the descriptor can be read.
    pub fn request(&self) {
        // SAFETY: it adds to the counter of an eventfd that is ours.
        unsafe { libc::eventfd_write(self.requests, 1) };
    }
}

/// A card's interrupt line, for a descriptor that is readable while frames wait.
pub struct Line {
    watcher: &'static Watcher,
    pub is_on: bool,
    is_requested: bool,
}

impl Line {
    pub fn new(watched: c_int) -> Self {
        Self { watcher: Watcher::start(watched), is_on: false, is_requested: false }
    }

    pub fn acknowledge(&mut self) {
        self.is_requested = false;
    }

    /// It is called once the waiting frames have been taken.
    pub fn rearm(&mut self) {
        if self.is_on && !core::mem::replace(&mut self.is_requested, true) {
            self.watcher.request();
        }
    }
}
