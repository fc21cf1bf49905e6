//! The kernel as the virtual machine and the file system see it, and the start of the first thread.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::alloc::Layout;
use core::sync::atomic::AtomicUsize;
use core::time::Duration;

use ibrik_platform::devices::Devices;
use ibrik_platform::diagnosis::Word;
use ibrik_platform::{
    CheckpointError, CheckpointKind, Command, Diagnosis, Files, Memory, MemoryUse, Network, OutOfMemory, PAGE_SIZE,
    Platform, Region, Restored, Scheduler, SurroundWait, ThreadId,
};

use crate::data::{self, ProgramMemory};
use crate::fs::{ConsoleStream, FileSystem, Services};
use crate::memory::layout::{FIRST_STACK, WRITTEN_FILES};
use crate::memory::{self, Claimant, pool};
use crate::scheduler::{self, Task};
use crate::{cpu, diagnosis, entropy, heap, machine, network, report};

/// What a board runs.
pub type Program = fn(&'static dyn Platform) -> !;

/// Mounts the volumes, and runs `program` on the first thread. The caller becomes the idle thread.
///
/// # Safety
/// It is called once.
pub unsafe fn start(volumes: Vec<&'static [u8]>, program: Program) -> ! {
    let figures = [pool::total() as u64 >> 10, cpu::count() as u64].map(Word::Number);
    diagnosis::log::note("the kernel starts with {}K of memory and {} CPUs", &figures);
    #[cfg(target_os = "none")]
    // SAFETY: the first thread is yet to start.
    let volumes = unsafe { crate::checkpoint::restore_or_boot(volumes) };
    diagnosis::find_symbols_in(&volumes);
    memory::commit(FIRST_STACK, Claimant::Program).unwrap_or_else(|_| report::out_of_memory());
    let first = Box::new(move || {
        let files = FileSystem::new(&volumes, &Kernel).unwrap_or_else(|error| report::refuse(error));
        let files = Box::leak(Box::new(files));
        // SAFETY: there is one first thread.
        unsafe { data::mount(files) };
        program(Box::leak(Box::new(Mounted { files, memory: ProgramMemory(files) })))
    });
    // SAFETY: the stack is committed for good, and only this one call hands it out.
    unsafe { scheduler::run(FIRST_STACK.end, first) }
}

/// The services that exist before the file system does.
pub(crate) struct Kernel;

struct Mounted {
    files: &'static FileSystem,
    memory: ProgramMemory,
}

impl Platform for Mounted {
    fn memory(&self) -> &dyn Memory {
        &self.memory
    }

    fn scheduler(&self) -> &dyn Scheduler {
        &Kernel
    }

    fn files(&self) -> &dyn Files {
        self.files
    }

    fn surround_disk_waits(&self, surround: SurroundWait) {
        data::SURROUND_WAIT.call_once(|| surround);
    }

    fn network(&self) -> &dyn Network {
        self
    }

    fn devices(&self) -> &dyn Devices {
        &Kernel
    }

    fn diagnosis(&self) -> &dyn Diagnosis {
        &Kernel
    }

    fn command(&self) -> &Command {
        self.files.command()
    }

    fn uptime(&self) -> Duration {
        Duration::from_nanos(machine::uptime())
    }

    fn wall_clock(&self) -> Duration {
        machine::wall_clock()
    }

    fn fill_random(&self, bytes: &mut [u8]) {
        entropy::fill(bytes);
    }

    #[cfg(target_os = "none")]
    fn checkpoint(&self, kind: CheckpointKind) -> Result<Restored, CheckpointError> {
        crate::checkpoint::checkpoint(self.files, kind).inspect(|_| crate::lending::wake_listeners())
    }

    #[cfg(not(target_os = "none"))]
    fn checkpoint(&self, _: CheckpointKind) -> Result<Restored, CheckpointError> {
        Err(CheckpointError::Unsupported)
    }

    fn await_warmup(&self) {
        #[cfg(target_os = "none")]
        machine::await_warmup();
    }

    fn next_signal(&self) -> i32 {
        crate::signals::next()
    }

    fn exit(&self, status: i32) -> ! {
        network::drain();
        report::exit(status)
    }
}

impl Network for Mounted {
    fn with(&self, work: &mut dyn FnMut(&mut dyn ibrik_platform::network::Stack)) {
        network::with(self.files(), work);
    }
}

fn program_layout(size: usize) -> Result<Layout, OutOfMemory> {
    Layout::from_size_align(size, 16).map_err(|_| OutOfMemory)
}

impl Memory for Kernel {
    fn commit(&self, region: Region) -> Result<(), OutOfMemory> {
        memory::commit(region, Claimant::Program)
    }

    fn commit_urgently(&self, region: Region) {
        memory::commit(region, Claimant::Kernel).unwrap_or_else(|OutOfMemory| crate::report::out_of_memory());
    }

    unsafe fn uncommit(&self, region: Region) {
        // SAFETY: the caller's promise.
        unsafe { memory::uncommit(region) }
    }

    fn allocate(&self, size: usize) -> Result<usize, OutOfMemory> {
        heap::allocate(program_layout(size)?, Claimant::Program)
    }

    fn allocate_cache_page(&self) -> Result<usize, OutOfMemory> {
        heap::allocate_for_cache(program_layout(PAGE_SIZE)?)
    }

    unsafe fn free(&self, address: usize, size: usize) {
        // SAFETY: the caller promises that `allocate` made the block with this size.
        unsafe { heap::free(address, program_layout(size).expect("the size of an allocation")) }
    }

    unsafe fn write_code(&self, address: usize, code: &[u8]) {
        // SAFETY: the caller's promise.
        unsafe { memory::write_code(address, code) }
    }

    fn withhold(&self, size: usize) {
        pool::withhold(size);
    }

    fn usage(&self) -> MemoryUse {
        pool::usage()
    }
}

impl Scheduler for Kernel {
    unsafe fn spawn(&self, stack_top: usize, body: Task, exited: Task) -> ThreadId {
        // SAFETY: the caller's promise.
        unsafe { scheduler::spawn(stack_top, body, exited) }
    }

    fn current(&self) -> ThreadId {
        scheduler::current()
    }

    fn park(&self, deadline: Option<Duration>) {
        scheduler::park(deadline);
    }

    fn unpark(&self, thread: ThreadId) {
        scheduler::unpark(thread);
    }

    fn yield_now(&self) {
        scheduler::yield_now();
    }

    unsafe fn set_poll_word(&self, word: *const AtomicUsize) {
        // SAFETY: the caller's promise.
        unsafe { scheduler::set_poll_word(word) }
    }

    unsafe fn set_cpu_word(&self, word: *const AtomicUsize) {
        // SAFETY: the caller's promise.
        unsafe { scheduler::set_cpu_word(word) }
    }

    fn yield_if_asked(&self) {
        scheduler::yield_if_asked();
    }

    fn set_preemptible(&self, preemptible: bool) {
        scheduler::set_preemptible(preemptible);
    }

    fn stop_the_world(&self, pause: &mut dyn FnMut()) {
        scheduler::stop_the_world(pause);
    }

    fn in_parallel(&self, work: &(dyn Fn(usize) + Sync)) {
        scheduler::in_parallel(work);
    }

    fn relax(&self) {
        cpu::relax();
    }

    fn cpu_count(&self) -> usize {
        cpu::count()
    }

    fn current_cpu(&self) -> usize {
        cpu::index()
    }
}

impl Services for Kernel {
    fn read_console(&self, buffer: &mut [u8]) -> usize {
        scheduler::wait_for_device(|| machine::try_read(buffer))
    }

    fn console_available(&self) -> usize {
        machine::input_available()
    }

    fn write_console(&self, stream: ConsoleStream, bytes: &[u8]) {
        machine::write(stream, bytes);
    }

    fn fill_random(&self, bytes: &mut [u8]) {
        entropy::fill(bytes);
    }

    fn wall_clock(&self) -> Duration {
        machine::wall_clock()
    }

    fn memory(&self) -> &dyn Memory {
        self
    }

    fn mapping_region(&self) -> Region {
        WRITTEN_FILES
    }
}
