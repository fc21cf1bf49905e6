//! The code cache: room for compiled code, finding it by address, and taking it out of use.

use alloc::collections::BTreeMap;
use alloc::sync::{Arc, Weak};
use alloc::vec::Vec;
use core::sync::atomic::{AtomicBool, Ordering};

use hashbrown::{HashMap, HashSet};
use ibrik_platform::address_space::CODE;
use ibrik_platform::{OutOfMemory, Region};
use spin::Mutex;

use super::Request;
use super::code::{Code, Compilation};
use crate::statistics::Usage;
use crate::{Method, vm};

const ALIGNMENT: usize = 64;

pub(crate) struct CodeCache(Mutex<State>);

struct State {
    /// By address. Code stays here, and so alive, until no frame runs it.
    installed: Vec<Arc<Code>>,
    retired: Vec<Region>,
    /// For the address of a method, the code that assumes it has no override.
    dependents: HashMap<u32, Vec<Weak<Code>>>,
    /// By address, with neighbours merged.
    free: BTreeMap<usize, usize>,
}

pub(super) enum InstallError {
    OutOfMemory,
    /// A class was loaded meanwhile that the code does not allow for.
    Outdated,
}

impl State {
    fn allocate(&mut self, size: usize) -> Option<Region> {
        let (&start, &end) = self.free.iter().find(|&(start, end)| end - start >= size)?;
        self.free.remove(&start);
        if start + size < end {
            self.free.insert(start + size, end);
        }
        Some(Region::new(start, size))
    }

    fn release(&mut self, region: Region) {
        let end = self.free.remove(&region.end).unwrap_or(region.end);
        let before = self.free.range(..region.start).next_back().filter(|&(_, &end)| end == region.start);
        self.free.insert(before.map_or(region.start, |(&start, _)| start), end);
    }
}

impl CodeCache {
    pub fn new() -> Self {
        Self(Mutex::new(State {
            installed: Vec::new(),
            retired: Vec::new(),
            dependents: HashMap::new(),
            free: [(CODE.start, CODE.end)].into(),
        }))
    }

    pub fn usage(&self) -> Usage {
        let state = self.0.lock();
        let free: usize = state.free.iter().map(|(start, end)| end - start).sum();
        let top = state.free.last_key_value().filter(|last| *last.1 == CODE.end).map_or(CODE.end, |last| *last.0);
        Usage { used: CODE.size() - free, committed: top - CODE.start }
    }

    /// Writes the code, and has `publish` make it callable before any class can outdate it.
    pub(super) fn install(
        &self,
        request: Request,
        mut tables: Compilation,
        publish: impl FnOnce(&Arc<Code>),
    ) -> Result<(), InstallError> {
        let mut state = self.0.lock();
        if tables.not_overridden.iter().any(|method| method.is_overridden()) {
            return Err(InstallError::Outdated);
        }
        let bytes = core::mem::take(&mut tables.code);
        let region = state.allocate(bytes.len().next_multiple_of(ALIGNMENT)).ok_or(InstallError::OutOfMemory)?;
        // SAFETY: the region was free, so nothing runs it.
        if let Err(OutOfMemory) = unsafe { vm().platform.memory().write_code(region.start, &bytes) } {
            state.release(region);
            return Err(InstallError::OutOfMemory);
        }
        let code = Arc::new(Code { request, region, tables, is_retired: AtomicBool::new(false) });
        for method in &code.tables.not_overridden {
            let dependents = state.dependents.entry(method.address()).or_default();
            if dependents.len() == dependents.capacity() {
                dependents.retain(|dependent| dependent.strong_count() > 0);
            }
            dependents.push(Arc::downgrade(&code));
        }
        publish(&code);
        let position = state.installed.partition_point(|other| other.region.start < region.start);
        state.installed.insert(position, code);
        Ok(())
    }

    /// The code around a return address.
    ///
    /// # Safety
    /// A frame returns to `address`, and the result is not used once that frame is gone and a safepoint has passed.
    pub(super) unsafe fn containing(&self, address: usize) -> &'static Code {
        let state = self.0.lock();
        let code = &state.installed[state.installed.partition_point(|code| code.region.start < address) - 1];
        // SAFETY: code is freed only when no frame runs it.
        unsafe { &*Arc::as_ptr(code) }
    }

    /// Lets no new call enter the code, and says whether that is news. Frames that are in it go on.
    pub(super) fn retire(&self, code: &Code) -> bool {
        let is_news = code.withdraw();
        if is_news {
            self.0.lock().retired.push(code.region);
        }
        is_news
    }

    /// Records that `method` has an override, and takes every frame out of the code that assumed otherwise.
    pub fn note_override(&self, method: &Method) {
        let outdated: Vec<_> = {
            let mut state = self.0.lock();
            method.is_overridden.store(true, Ordering::Relaxed);
            state.dependents.remove(&method.address()).iter().flatten().filter_map(Weak::upgrade).collect()
        };
        if outdated.is_empty() {
            return;
        }
        vm().platform.scheduler().stop_the_world(&mut || {
            for code in outdated.iter().filter(|code| self.retire(code)) {
                code.request.log(format_args!("invalidated by an override of {method:?}"));
            }
            vm().threads.for_each(|thread| {
                for frame in thread
                    .compiled_frames()
                    .filter(|frame| outdated.iter().any(|code| code.region == frame.code.region))
                {
                    frame.redirect(thread);
                }
            });
        });
    }

    /// Frees the retired code that no frame runs. The world is stopped.
    pub fn free_unused(&self) {
        if self.0.lock().retired.is_empty() {
            return;
        }
        let mut running = HashSet::new();
        vm().threads.for_each(|thread| running.extend(thread.compiled_frames().map(|frame| frame.code.region.start)));
        let state = &mut *self.0.lock();
        let unused: Vec<_> = state.retired.extract_if(.., |region| !running.contains(&region.start)).collect();
        for region in unused {
            state.installed.remove(state.installed.partition_point(|code| code.region.start < region.start));
            state.release(region);
        }
    }
}
