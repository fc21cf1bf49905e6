//! The virtual machine's shared state, and the start that comes before any Java code.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use core::fmt::Arguments;
use core::sync::atomic::{AtomicBool, Ordering};

use ibrik_heap::{Algorithm, Config, Heap, Host};
use ibrik_jimage::Image;
use ibrik_options::{Collector, Options};
use ibrik_platform::files::{Descriptor, Errno, Path};
use ibrik_platform::{JAVA_HOME, OutOfMemory, Platform};
use spin::Once;

use crate::class::{self, Domains, Loader, Module};
use crate::compiled::{Broker, CodeCache, Compiler};
use crate::memory::metadata::Metadata;
use crate::memory::{Buffers, Collections};
use crate::native::Native;
use crate::object::handle::RootPool;
use crate::object::string::InternedStrings;
use crate::statistics::Statistics;
use crate::thread::monitor::Monitors;
use crate::thread::{Mutex, Threads, WaitQueue};
use crate::watch::{Watch, Watcher};
use crate::{Global, Object, Result, Thread, errors, known, throwable};

/// Finds a native method by the internal name of its class, its name and its descriptor.
pub type FindNative = fn(&[u8], &[u8], &[u8]) -> Option<&'static Native>;

/// What the runtime is built from.
pub struct Parts {
    pub platform: &'static dyn Platform,
    pub options: Options,
    pub find_native: FindNative,
    /// Without one, everything is interpreted.
    pub compiler: Option<Box<dyn Compiler>>,
    pub watcher: Option<&'static dyn Watcher>,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("cannot read the JDK's lib/modules: {0}")]
    Modules(Errno),
    #[error("the JDK's lib/modules is not usable: {0}")]
    Image(ibrik_jimage::Error),
    #[error("there is too little memory to start Java; raise --memory or -Xmx")]
    Memory(#[from] OutOfMemory),
}

pub struct Vm {
    pub platform: &'static dyn Platform,
    pub options: Options,
    /// It changes only in the pause of a restore, so it is relaxed.
    pub(crate) is_multiprocessor: AtomicBool,
    pub heap: Heap,
    pub threads: Threads,
    pub collections: Collections,
    pub statistics: Statistics,
    /// Woken when a collection has notified references.
    pub pending_references: WaitQueue,
    /// The bytes of `lib/modules`.
    pub modules_file: &'static [u8],
    pub(crate) image: Image<'static>,
    pub(crate) find_native: FindNative,
    pub(crate) globals: Mutex<RootPool>,
    pub(crate) buffers: Buffers,
    pub(crate) metadata: Metadata,
    pub(crate) domains: Domains,
    pub(crate) strings: InternedStrings,
    pub(crate) monitors: Monitors,
    pub(crate) code: CodeCache,
    pub(crate) broker: Option<Broker>,
    pub(crate) watch: Watch,
    exchange_lock: Once<Global>,
    boot: Once<(&'static Loader, &'static Module)>,
}

static VM: Once<Vm> = Once::new();

/// The virtual machine. There is one in an address space.
#[inline(always)]
pub fn vm() -> &'static Vm {
    debug_assert!(VM.is_completed());
    // SAFETY: all else in this crate runs on threads or objects that only `Vm::create` can lead to.
    unsafe { VM.get_unchecked() }
}

impl Vm {
    /// Makes the virtual machine. Its first thread, from [`Threads::spawn`], calls [`Vm::bootstrap`].
    pub fn create(parts: Parts) -> core::result::Result<&'static Self, StartError> {
        let Parts { platform, options, find_native, compiler, watcher } = parts;
        let path = format!("{JAVA_HOME}/lib/modules");
        let (address, size) = platform.files().map_whole(Path::new(path.as_bytes())).map_err(StartError::Modules)?;
        // SAFETY: the mapping is read-only and never ends.
        let modules_file = unsafe { core::slice::from_raw_parts(address as *const u8, size) };
        let host =
            Host { memory: platform.memory(), scheduler: platform.scheduler(), uptime: || vm().platform.uptime() };
        let config = Config {
            algorithm: match options.collector_for(host.scheduler.cpu_count()) {
                Collector::Serial => Algorithm::Serial,
                Collector::G1 => Algorithm::G1 { pause_goal: options.pause_goal() },
            },
            compressed: options.use_compressed_oops,
            max_size: options.heap_limit(platform.memory().usage().total),
            initial_size: options.initial_heap.unwrap_or(0),
            verify_after_gc: options.verify_after_gc,
        };
        let vm = Self {
            platform,
            heap: Heap::new(host, config)?,
            is_multiprocessor: AtomicBool::new(platform.scheduler().cpu_count() > 1),
            threads: Threads::default(),
            collections: Collections::default(),
            statistics: Statistics::new(&options),
            pending_references: WaitQueue::new(),
            modules_file,
            image: Image::parse(modules_file).map_err(StartError::Image)?,
            find_native,
            globals: Mutex::new(RootPool::new()),
            buffers: Buffers::new(platform.scheduler().cpu_count()),
            metadata: Metadata::new(),
            domains: Domains::new(),
            strings: InternedStrings::default(),
            monitors: Monitors::default(),
            code: CodeCache::new(),
            broker: compiler.map(|compiler| Broker::new(compiler, &options)),
            options,
            watch: Watch::new(watcher),
            exchange_lock: Once::new(),
            boot: Once::new(),
        };
        let vm = VM.call_once(|| vm);
        platform.diagnosis().explain_failures(crate::diagnosis::explain);
        // SAFETY: the platform passes the word of the thread that calls.
        platform.surround_disk_waits(|word, wait| unsafe { Thread::of_poll_word(word) }.blocking(wait));
        vm.boot.call_once(Loader::create_boot);
        Ok(vm)
    }

    /// Loads the classes that the runtime itself is made of. It runs no Java code; the JDK's start-up comes next.
    pub fn bootstrap(&self, thread: &Thread) -> Result<()> {
        class::bootstrap(thread)?;
        known::STRING.load(thread)?;
        errors::STACK_OVERFLOW.load(thread).map(drop)
    }

    /// Notes that the JDK has started. Until then, running out of memory ends the program with a message.
    pub fn finish_start(&self, thread: &Thread) -> Result<()> {
        let lock = crate::Local::new(thread, thread.allocate_instance(known::OBJECT.get())?).to_global();
        self.exchange_lock.call_once(|| lock);
        throwable::preallocate(thread)
    }

    /// Whether threads run at the same time, and not only in turns that end at safepoints.
    #[inline(always)]
    pub fn is_multiprocessor(&self) -> bool {
        self.is_multiprocessor.load(Ordering::Relaxed)
    }

    /// The number of CPUs that the program is told of.
    pub fn available_processors(&self) -> i32 {
        self.options.active_processor_count.map_or(self.platform.scheduler().cpu_count() as i32, |count| count as i32)
    }

    pub fn boot_loader(&self) -> &'static Loader {
        self.boot.wait().0
    }

    /// Whose monitor makes an exchange of values atomic.
    pub(crate) fn exchange_lock(&self) -> &Object {
        self.exchange_lock.wait()
    }

    /// Whether any value type has been loaded. Until then, nothing pays for them.
    #[inline(always)]
    pub fn has_value_types(&self) -> bool {
        self.code.has_value_types()
    }

    pub fn java_base(&self) -> &'static Module {
        self.boot.wait().1
    }

    fn write(&self, stream: Descriptor, text: &str) {
        // Nobody is left to tell if the console fails.
        let _ = self.platform.files().write_all(stream, text.as_bytes());
    }

    pub fn print(&self, text: Arguments) {
        self.write(Descriptor::OUTPUT, &alloc::fmt::format(text));
    }

    pub fn print_error(&self, text: Arguments) {
        self.write(Descriptor::ERROR, &alloc::fmt::format(text));
    }

    /// Prints a line of the log that an option has asked for, on standard output as `java` does.
    pub fn log(&self, tag: &str, text: Arguments) {
        self.print(format_args!("[{:.3}s][info][{tag}] {text}\n", self.statistics.run_time().as_secs_f64()));
    }

    /// As [`Platform::shut_down`], with the end of a profile first.
    pub fn shut_down(&self, status: i32) -> ! {
        self.send_samples();
        self.platform.shut_down(status)
    }

    /// Ends the program because the virtual machine cannot go on, through no fault of its own.
    pub fn abort(&self, reason: impl Into<String>) -> ! {
        self.print_error(format_args!("Error: {}\n", reason.into()));
        self.platform.exit(1)
    }
}
