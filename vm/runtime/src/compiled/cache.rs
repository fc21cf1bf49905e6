//! The code cache: room for compiled code, finding it by address, and taking it out of use.

use alloc::sync::{Arc, Weak};
use alloc::vec::Vec;
use core::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

use hashbrown::{HashMap, HashSet};
use ibrik_heap::ObjectRef;
use ibrik_platform::address_space::CODE;
use ibrik_platform::{OutOfMemory, PAGE_SIZE, Region};

use super::Request;
use super::code::{Code, Compilation};
use crate::memory::Area;
use crate::object::handle::RootPool;
use crate::statistics::Usage;
use crate::thread::{Activation, Mutex};
use crate::{Method, Vm, vm};

const ALIGNMENT: usize = 64;

/// The code that walks have found lately, by a hash of the address, so that throwing takes no lock. An entry is stored
/// with release and read with acquire. All are cleared in the pause that frees any code.
static FOUND: [AtomicPtr<Code>; 1024] = [const { AtomicPtr::new(core::ptr::null_mut()) }; 1024];

pub(crate) struct CodeCache {
    state: Mutex<State>,
    /// The roots of all code, and of what is being compiled.
    pub constants: Mutex<RootPool>,
    /// Set under the lock or in a pause, before the first value type is published, so reading it is relaxed.
    has_value_types: AtomicBool,
}

struct State {
    /// By address. Code stays here, and so alive, until no frame runs it.
    installed: Vec<Arc<Code>>,
    retired: Vec<Region>,
    /// For the address of a method, the code that assumes it has no override.
    dependents: HashMap<u32, Vec<Weak<Code>>>,
    area: Area,
}

pub(super) enum InstallError {
    OutOfMemory,
    /// A class was loaded meanwhile that the code does not allow for.
    Outdated,
}

impl State {
    fn write(&mut self, bytes: &[u8]) -> Result<Region, OutOfMemory> {
        let region = self.area.take(bytes.len().next_multiple_of(ALIGNMENT))?;
        // SAFETY: the region was free, so nothing runs it.
        unsafe { vm().platform.memory().write_code(region.start, bytes) };
        Ok(region)
    }
}

impl Vm {
    /// Gives the address of code that stays for ever. It reaches no safepoint, so no walk of a stack meets its frame.
    pub fn install_stub(&self, bytes: &[u8]) -> Result<usize, OutOfMemory> {
        self.code.state.lock().write(bytes).map(|region| region.start)
    }
}

/// Where each code starts that a frame runs. The world is stopped.
fn running_code() -> HashSet<usize> {
    let mut running = HashSet::new();
    vm().threads.for_each(|thread| running.extend(thread.compiled_frames().map(|frame| frame.code.region.start)));
    running
}

impl CodeCache {
    pub fn new() -> Self {
        let state = State {
            installed: Vec::new(),
            retired: Vec::new(),
            dependents: HashMap::new(),
            area: Area::new(CODE, PAGE_SIZE),
        };
        Self {
            state: Mutex::new(state),
            constants: Mutex::new(RootPool::new()),
            has_value_types: AtomicBool::new(false),
        }
    }

    pub fn usage(&self) -> Usage {
        self.state.lock().area.usage()
    }

    /// Writes the code, and has `publish` make it callable before any class can outdate it.
    pub(super) fn install(
        &self,
        request: Request,
        mut tables: Compilation,
        publish: impl FnOnce(&Arc<Code>),
    ) -> Result<(), InstallError> {
        let mut state = self.state.lock();
        if tables.not_overridden.iter().any(|method| method.is_overridden())
            || tables.assumes_no_values && self.has_value_types()
        {
            return Err(InstallError::Outdated);
        }
        let region =
            state.write(&core::mem::take(&mut tables.code)).map_err(|OutOfMemory| InstallError::OutOfMemory)?;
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
        let entry = &FOUND[address / ALIGNMENT % FOUND.len()];
        // SAFETY: an entry is null or installed code.
        let found = unsafe { entry.load(Ordering::Acquire).as_ref() };
        found.filter(|code| code.region.contains(address - 1)).unwrap_or_else(|| {
            let state = self.state.lock();
            let code = &state.installed[state.installed.partition_point(|code| code.region.start < address) - 1];
            entry.store(Arc::as_ptr(code).cast_mut(), Ordering::Release);
            // SAFETY: code is freed only when no frame runs it.
            unsafe { &*Arc::as_ptr(code) }
        })
    }

    /// Offers the methods that run at any address, innermost first. Only within a call are the inlined ones known.
    pub fn methods_at(&self, address: usize, mut visit: impl FnMut(Activation)) {
        let state = self.state.lock();
        let before = &state.installed[..state.installed.partition_point(|code| code.region.start <= address)];
        let Some(code) = before.last().filter(|code| code.region.contains(address)) else { return };
        let sites = &code.tables.sites;
        let Ok(site) =
            sites.binary_search_by_key(&(address + 1 - code.region.start), |site| site.return_offset as usize)
        else {
            return visit(Activation { method: code.request.method, index: Activation::SOMEWHERE });
        };
        code.tables
            .scopes_at(&sites[site])
            .for_each(|scope| visit(Activation { method: scope.method, index: scope.index }));
    }

    /// Lets no new call enter the code, and says whether that is news. Frames that are in it go on.
    pub(super) fn retire(&self, code: &Code) -> bool {
        let is_news = code.withdraw();
        if is_news {
            self.state.lock().retired.push(code.region);
        }
        is_news
    }

    /// Records that `method` has an override, and takes every frame out of the code that assumed otherwise.
    pub fn note_override(&self, method: &Method) {
        let dependents = |state: &State| {
            let dependents = state.dependents.get(&method.address()).into_iter().flatten();
            dependents.filter_map(Weak::upgrade).collect()
        };
        self.invalidate(&method.is_overridden, dependents, format_args!("an override of {method:?}"));
        self.state.lock().dependents.remove(&method.address());
    }

    #[inline(always)]
    pub fn has_value_types(&self) -> bool {
        self.has_value_types.load(Ordering::Relaxed)
    }

    /// Takes every frame out of the code that has assumed that there are no value types.
    pub fn note_value_types(&self) {
        let dependents =
            |state: &State| state.installed.iter().filter(|code| code.tables.assumes_no_values).cloned().collect();
        self.invalidate(&self.has_value_types, dependents, format_args!("the first value type"));
    }

    /// Sets the flag that ends an assumption. If any code has made it, that happens within the pause that drops the code:
    /// a thread that finds the flag set goes on at once to do what the code does not allow for. It is a safepoint.
    fn invalidate(
        &self,
        flag: &AtomicBool,
        dependents: impl Fn(&State) -> Vec<Arc<Code>>,
        cause: core::fmt::Arguments,
    ) {
        let state = self.state.lock();
        if flag.load(Ordering::Relaxed) || dependents(&state).is_empty() {
            return flag.store(true, Ordering::Relaxed);
        }
        drop(state);
        vm().threads.while_stopped(|| {
            flag.store(true, Ordering::Relaxed);
            let outdated = dependents(&self.state.lock());
            self.abandon(&outdated, cause);
        });
    }

    /// Takes every frame out of compiled code, and retires it all. The world is stopped.
    pub fn drop_all(&self, cause: core::fmt::Arguments) {
        let all = self.state.lock().installed.clone();
        self.abandon(&all, cause);
    }

    /// The world is stopped.
    fn abandon(&self, outdated: &[Arc<Code>], cause: core::fmt::Arguments) {
        let starts: HashSet<_> = outdated.iter().map(|code| code.region.start).collect();
        for code in outdated.iter().filter(|code| self.retire(code)) {
            code.request.log(format_args!("invalidated by {cause}"));
        }
        vm().threads.for_each(|thread| {
            thread
                .compiled_frames()
                .filter(|frame| starts.contains(&frame.code.region.start))
                .for_each(|frame| frame.redirect(thread));
        });
    }

    /// Offers the constants of the code that frames are running. The world is stopped.
    pub fn visit_running_constants(&self, visit: &mut impl FnMut(*mut u64)) {
        let mut seen = HashSet::new();
        vm().threads.for_each(|thread| {
            let codes = thread.compiled_frames().map(|frame| frame.code).filter(|code| seen.insert(code.region.start));
            codes
                .flat_map(|code| &code.tables.constants)
                .for_each(|constant| visit(constant.root_address() as *mut u64));
        });
    }

    /// Frees the code that has a dead constant. No frame runs it, and the world is stopped.
    pub fn drop_outlived(&self, is_alive: impl Fn(ObjectRef) -> bool) {
        let is_outlived = |code: &&Arc<Code>| !code.tables.constants.iter().all(|constant| is_alive(constant.raw()));
        let outlived: Vec<_> = self.state.lock().installed.iter().filter(is_outlived).cloned().collect();
        for code in outlived.into_iter().filter(|code| self.retire(code)) {
            code.request.log(format_args!("dropped, since an object that it names is dead"));
        }
        self.free_unused();
    }

    /// Frees the code that no frame runs if that takes over `tolerated` bytes, and says whether it has. It is a safepoint.
    pub fn shed_beyond(&self, tolerated: usize) -> bool {
        let is_much = |codes: &[Arc<Code>]| codes.iter().map(|code| code.footprint()).sum::<usize>() > tolerated;
        is_much(&self.state.lock().installed)
            && vm().threads.while_stopped(|| {
                let (running, mut idle) = (running_code(), self.state.lock().installed.clone());
                idle.retain(|code| !running.contains(&code.region.start));
                let sheds = is_much(&idle);
                for code in idle.into_iter().filter(|code| sheds && self.retire(code)) {
                    code.request.log(format_args!("dropped, since memory is short"));
                }
                self.free_unused();
                sheds
            })
    }

    /// Forgets what was assumed of methods that are being unloaded.
    pub fn forget_methods(&self, is_dead: impl Fn(u32) -> bool) {
        self.state.lock().dependents.retain(|&method, _| !is_dead(method));
    }

    /// Frees the retired code that no frame runs. The world is stopped.
    pub fn free_unused(&self) {
        if self.state.lock().retired.is_empty() {
            return;
        }
        let (running, state) = (running_code(), &mut *self.state.lock());
        let mut unused = HashSet::new();
        for region in state.retired.extract_if(.., |region| !running.contains(&region.start)) {
            unused.insert(region.start);
            // SAFETY: no frame runs it, and no call can enter it.
            unsafe { state.area.give_back(region) };
        }
        FOUND.iter().for_each(|entry| entry.store(core::ptr::null_mut(), Ordering::Relaxed));
        state.installed.retain(|code| !unused.contains(&code.region.start));
    }
}
