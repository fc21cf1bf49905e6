//! Compiled frames on the machine's stack. A frame pointer points at the caller's, under the return address.

use super::calls::{enter_return, redirected_return};
use super::code::{Code, OnThrow, Scope, Site};
use crate::thread::Activation;
use crate::{Result, Thread, vm};

#[derive(Clone, Copy)]
pub(crate) struct CompiledFrame {
    pub(super) pointer: usize,
    /// The frame pointer of what it is calling.
    callee: usize,
    pub(super) code: &'static Code,
    site: &'static Site,
}

fn return_slot(frame: usize) -> *mut usize {
    (frame as *mut usize).wrapping_add(1)
}

impl CompiledFrame {
    /// The scopes at its site, innermost first.
    pub(super) fn scopes(self) -> impl Iterator<Item = &'static Scope> {
        self.code.tables.scopes_at(self.site)
    }

    pub fn activations(self) -> impl Iterator<Item = Activation> {
        self.scopes().map(|scope| Activation { method: scope.method, index: scope.index })
    }

    pub(super) fn slot(self, offset: i16) -> *mut u64 {
        self.pointer.wrapping_add_signed(offset.into()) as *mut u64
    }

    fn references(self) -> impl Iterator<Item = *mut u64> + Clone {
        let (range, all) = (&self.site.references, &self.code.tables.references);
        all[range.start as usize..range.end as usize].iter().map(move |&offset| self.slot(offset))
    }

    pub fn visit_roots(self, visit: &mut impl FnMut(*mut u64)) {
        self.references().for_each(visit);
    }

    /// Moves to the heap the loans that the frame has received but not yet read.
    ///
    /// # Safety
    /// It is the thread's top frame, and no safepoint has passed since it ran.
    pub(super) unsafe fn settle_loans(self, thread: &Thread) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { super::loans::settle(thread, self.references()) }
    }

    fn is_redirected(self) -> bool {
        // SAFETY: the callee's frame is live.
        unsafe { *return_slot(self.callee) == redirected_return() }
    }

    /// Makes the frame go on in the interpreter when its callee returns. Its thread is stopped, or is the caller.
    pub fn redirect(self, thread: &Thread) {
        if !self.is_redirected() {
            // SAFETY: the callee's frame is live, and does not run meanwhile.
            let original = unsafe { return_slot(self.callee).replace(redirected_return()) };
            thread.redirected.borrow_mut().insert(self.pointer, original);
        }
    }
}

/// The compiled frames from one call into Rust back to the call from Rust that led to them.
pub(crate) struct CompiledFrames<'a> {
    thread: &'a Thread,
    callee: usize,
}

impl<'a> CompiledFrames<'a> {
    /// # Safety
    /// `callee` is a live frame of the thread that compiled code or the entry stub has called, and the thread is the
    /// caller or stays stopped.
    pub unsafe fn above(thread: &'a Thread, callee: usize) -> Self {
        Self { thread, callee }
    }

    /// Finds where an exception stops, and gives the frame to return from so as to get there.
    pub(super) fn unwind(mut self) -> usize {
        while let Some(frame) = self.next() {
            if frame.site.on_throw == OnThrow::Deoptimize {
                frame.code.fail("an exception", frame.scopes().next().expect("a site has a scope"));
                frame.redirect(self.thread);
            }
            if frame.site.on_throw == OnThrow::Catch || frame.is_redirected() {
                return frame.callee;
            }
        }
        self.callee
    }
}

impl Iterator for CompiledFrames<'_> {
    type Item = CompiledFrame;

    fn next(&mut self) -> Option<CompiledFrame> {
        let callee = self.callee;
        // SAFETY: the promise made to `above`, which holds for each caller in turn.
        let (pointer, mut address) = unsafe { (*(callee as *const usize), *return_slot(callee)) };
        if address == enter_return() {
            return None;
        }
        if address == redirected_return() {
            address = self.thread.redirected.borrow()[&pointer];
        }
        // SAFETY: a frame returns there.
        let code = unsafe { vm().code.containing(address) };
        let sites = &code.tables.sites;
        let site = sites.binary_search_by_key(&((address - code.region.start) as u32), |site| site.return_offset);
        self.callee = pointer;
        Some(CompiledFrame { pointer, callee, code, site: &sites[site.expect("each call has its site")] })
    }
}
