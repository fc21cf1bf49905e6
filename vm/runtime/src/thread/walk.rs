//! Walking a thread's frames, interpreted and compiled: for stack traces, and for the collector.

use alloc::vec::Vec;
use core::ops::ControlFlow::{self, Break, Continue};
use core::time::Duration;

use hashbrown::HashSet;
use ibrik_platform::OutOfMemory;

use super::Thread;
use crate::compiled::{CompiledFrame, CompiledFrames};
use crate::interpreter::{Frame, FrameKind};
use crate::memory::Allowance;
use crate::{Method, vm};

/// A Java method that is running. Inlining does not show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Activation {
    pub method: &'static Method,
    /// The index of the running instruction; 0 in a native method.
    pub index: u32,
}

impl Activation {
    /// The index in compiled code that was stopped between its calls.
    pub(crate) const SOMEWHERE: u32 = u32::MAX;

    /// The offset of the running instruction in the class file's code; `None` in a native method.
    pub fn bci(self) -> Option<u16> {
        self.method.routine()?.bci(self.index)
    }

    pub fn line_number(self) -> Option<u16> {
        if self.index == Self::SOMEWHERE {
            return None;
        }
        self.method.code().ok()??.line_number(self.method.class().pool(), self.bci().unwrap_or(0))
    }
}

impl Thread {
    fn frames(&self) -> impl Iterator<Item = *mut Frame> {
        // SAFETY: the thread is the caller or is stopped, so its chain is whole.
        core::iter::successors(Some(self.top_frame.get()), |&frame| Some(unsafe { frame.as_ref() }?.previous))
            .take_while(|frame| !frame.is_null())
    }

    pub(crate) fn compiled_frames(&self) -> impl Iterator<Item = CompiledFrame> {
        // SAFETY: as in `frames`.
        let markers = self.frames().map(|frame| unsafe { &*frame }).filter(|frame| frame.kind == FrameKind::Compiled);
        // SAFETY: a marker names a stub's frame.
        markers.flat_map(|marker| unsafe { CompiledFrames::above(self, marker.pc as usize) })
    }

    /// Makes the thread, which is stopped, read memory afresh, as compiled code need not after a poll or an allocation.
    pub(crate) fn refresh(&self) {
        // SAFETY: as in `frames`.
        if self.frames().next().is_some_and(|top| unsafe { (*top).kind } == FrameKind::Compiled) {
            self.compiled_frames().take(1).for_each(|frame| frame.redirect(self));
        }
    }

    /// Returns when every other thread reads memory afresh, and has been seen outside all methods that are `critical`.
    pub fn wait_for_others_to_leave(&self, critical: impl Fn(&Method) -> bool) {
        const PATIENCE: Duration = Duration::from_micros(50);
        let mut awaited = None::<HashSet<_>>;
        while awaited.as_ref().is_none_or(|awaited| !awaited.is_empty()) {
            if awaited.is_some() {
                self.block(Some(vm().platform.uptime() + PATIENCE));
            }
            let mut inside = HashSet::new();
            let look = |other: &Thread| {
                let id = other.waker().id;
                if core::ptr::eq(self, other) || awaited.as_ref().is_some_and(|awaited| !awaited.contains(&id)) {
                    return;
                }
                other.refresh();
                let find = |frame: Activation| if critical(frame.method) { Break(id) } else { Continue(()) };
                inside.extend(other.walk(find));
            };
            vm().threads.while_stopped(|| vm().threads.for_each(look));
            awaited = Some(inside);
        }
    }

    /// Offers the running methods, innermost first, until `visit` breaks. It must reach no safepoint.
    pub fn walk<T>(&self, mut visit: impl FnMut(Activation) -> ControlFlow<T>) -> Option<T> {
        let outcome = self.frames().try_for_each(|frame| {
            // SAFETY: as in `frames`.
            let frame = unsafe { &*frame };
            match frame.kind {
                FrameKind::Interpreted => visit(Activation { method: frame.routine().method, index: frame.index() }),
                FrameKind::Native => visit(Activation { method: frame.routine().method, index: 0 }),
                // SAFETY: a marker names a stub's frame.
                FrameKind::Compiled => unsafe { CompiledFrames::above(self, frame.pc as usize) }
                    .flat_map(CompiledFrame::activations)
                    .try_for_each(&mut visit),
                FrameKind::Arguments | FrameKind::Bottom => Continue(()),
            }
        });
        outcome.break_value()
    }

    /// All running methods, innermost first.
    pub fn activations(&self) -> Vec<Activation> {
        let mut all = Vec::new();
        self.walk(|activation| {
            all.push(activation);
            ControlFlow::<()>::Continue(())
        });
        all
    }

    /// The innermost `most` of those that `is_wanted` accepts, if there is memory for them.
    pub fn some_activations(
        &self,
        most: usize,
        allowance: &mut Allowance,
        mut is_wanted: impl FnMut(Activation) -> bool,
    ) -> Result<Vec<Activation>, OutOfMemory> {
        let mut found = Vec::new();
        let outcome = self.walk(|activation| match found.len() < most {
            true if !is_wanted(activation) => Continue(()),
            true => allowance.push(&mut found, activation).map_or_else(|error| Break(Err(error)), Continue),
            false => Break(Ok(())),
        });
        outcome.unwrap_or(Ok(())).map(|()| found)
    }

    /// Offers the class of each frame that is not compiled.
    pub(crate) fn for_each_running_class(&self, visit: &mut impl FnMut(&'static crate::Class)) {
        // SAFETY: as in `frames`.
        let frames = self.frames().map(|frame| unsafe { &*frame }).filter(|frame| !frame.routine.is_null());
        frames.for_each(|frame| visit(frame.routine().method.class()));
    }

    pub(super) fn visit_frame_roots(&self, visit: &mut impl FnMut(*mut u64)) {
        for frame in self.frames() {
            // SAFETY: the thread is stopped.
            unsafe {
                match (*frame).kind {
                    FrameKind::Interpreted | FrameKind::Native | FrameKind::Arguments => {
                        Frame::visit_roots(frame, visit)
                    }
                    FrameKind::Compiled => {
                        CompiledFrames::above(self, (*frame).pc as usize).for_each(|frame| frame.visit_roots(visit))
                    }
                    FrameKind::Bottom => (),
                }
            }
        }
    }
}
