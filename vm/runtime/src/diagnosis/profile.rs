//! The profiler. An interrupt puts a stack's raw addresses in its CPU's ring; a thread names them and sends them to the host.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::{Arguments, Write};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::time::Duration;

use hashbrown::HashMap;
use ibrik_classfile::modified_utf8;
use ibrik_platform::OutOfMemory;
use ibrik_platform::address_space::{CODE, METADATA};
use ibrik_platform::diagnosis::Trace;
use spin::Once;

use super::trace::{self, Step};
use crate::thread::Mutex;
use crate::{Method, Thread, Vm, vm};

const RING_WORDS: usize = 32 << 10;
const DEEPEST: usize = 256;
const INTERVAL: Duration = Duration::from_millis(50);
/// Words that are no addresses: the end of a stack, and what stands for the frames that are too deep.
const END: usize = 0;
const TOO_DEEP: usize = 1;
/// The Rust functions that run Java methods. What calls them is no part of a Java program's profile.
const JAVA_RUNNERS: [&str; 6] = [
    "ibrik_runtime::interpreter::execute",
    "ibrik_runtime::interpreter::calls",
    "ibrik_runtime::compiled::calls",
    "ibrik_runtime::compiled::services",
    "ibrik_call_",
    "ibrik_enter",
];

/// Each side releases its count once it is done with the words, and acquires the other's.
struct Ring {
    words: Box<[AtomicUsize]>,
    written: AtomicUsize,
    read: AtomicUsize,
    /// Samples that found no room. It guards no data.
    lost: AtomicUsize,
}

struct Profiler {
    rings: Vec<Ring>,
    sender: Mutex<Sender>,
}

static PROFILER: Once<Profiler> = Once::new();

/// A word's region says what it is: a method, a place in compiled code, or one in the kernel.
fn sample(cpu: usize, trace: Trace) {
    let Some(ring) = PROFILER.get().and_then(|profiler| profiler.rings.get(cpu)) else { return };
    let start = ring.written.load(Relaxed);
    if start + DEEPEST + 2 > ring.read.load(Acquire) + RING_WORDS {
        ring.lost.fetch_add(1, Relaxed);
        return;
    }
    let mut depth = 0;
    trace::follow(trace, &mut |step| {
        let word = match step {
            Step::Rust(address) => Some(address).filter(|&address| address > TOO_DEEP),
            Step::Compiled(address) => Some(address),
            // SAFETY: the routine is readable, and the word is only taken as a number.
            Step::Frame(frame) => Some(unsafe { (&raw const (*(*frame).routine).method).cast::<usize>().read() })
                .filter(|&method| METADATA.contains(method)),
        };
        if let Some(word) = word.filter(|_| depth <= DEEPEST) {
            ring.words[(start + depth) % RING_WORDS].store(if depth < DEEPEST { word } else { TOO_DEEP }, Relaxed);
            depth += 1;
        }
    });
    ring.words[(start + depth) % RING_WORDS].store(END, Relaxed);
    ring.written.store(start + depth + 1, Release);
}

#[derive(Default)]
struct Sender {
    text: String,
    /// The numbers of the names that the host has, by the address of a method or of a Rust name. A hidden method has none.
    numbers: HashMap<usize, Option<u32>>,
    count: u32,
    /// The count of unloaded classes that `numbers` holds for.
    unloaded: u64,
}

impl Sender {
    fn define(&mut self, name: Arguments) -> u32 {
        let _ = writeln!(self.text, "={}", alloc::fmt::format(name).replace('\n', " "));
        self.count += 1;
        self.count - 1
    }

    fn number(&mut self, key: usize, define: impl FnOnce(&mut Self) -> Option<u32>) -> Option<u32> {
        self.numbers.get(&key).copied().unwrap_or_else(|| {
            let number = define(self);
            self.numbers.insert(key, number);
            number
        })
    }

    fn plain(&mut self, name: &'static str) -> Option<u32> {
        self.number(name.as_ptr() as usize, |this| Some(this.define(format_args!("{name}"))))
    }

    /// The address may be stale, so it is looked for among the classes.
    fn method(&mut self, address: usize) -> Option<u32> {
        self.number(address, |this| {
            let mut found = None;
            vm().domains.for_each_class(|class| {
                let offset = address.wrapping_sub(class.methods().as_ptr() as usize);
                found = found.or(class.methods().get(offset / size_of::<Method>()));
            });
            let method = found.filter(|method| !method.is_hidden())?;
            // Flame graphs take this ending for Java code.
            Some(this.define(format_args!("{}.{}_[j]", method.class(), modified_utf8::Display(method.name()))))
        })
    }

    /// The words are innermost first.
    fn add_stack(&mut self, words: &[usize]) {
        let is_java = |&word: &usize| METADATA.contains(word) || CODE.contains(word);
        let (mut numbers, mut is_below_java, has_java) = (Vec::new(), false, words.iter().any(is_java));
        for &word in words {
            if METADATA.contains(word) {
                numbers.extend(self.method(word));
            } else if CODE.contains(word) {
                let mut methods = Vec::new();
                vm().code.methods_at(word, |frame| methods.push(frame.method.address() as usize));
                numbers.extend(methods.into_iter().filter_map(|method| self.method(method)));
            } else if word == TOO_DEEP {
                numbers.extend(self.plain("[too deep]"));
            } else if !is_below_java {
                let name = vm().platform.diagnosis().function_at(word).unwrap_or("[unknown]");
                is_below_java = has_java && JAVA_RUNNERS.iter().any(|runner| name.starts_with(runner));
                if !is_below_java || numbers.is_empty() {
                    numbers.extend(self.plain(name));
                }
            }
        }
        self.add_line(numbers.into_iter().rev());
    }

    fn add_line(&mut self, numbers: impl IntoIterator<Item = u32>) {
        numbers.into_iter().for_each(|number| _ = write!(self.text, "{number} "));
        self.text.push('\n');
    }
}

impl Vm {
    /// Starts the profile that the host has asked for.
    pub fn start_profile(&self) -> Result<(), OutOfMemory> {
        let cpus = self.platform.scheduler().cpu_count();
        self.can_spare(cpus * RING_WORDS * size_of::<usize>())?;
        let ring = |_| {
            // Writing them now keeps page faults out of the interrupt.
            let words = (0..RING_WORDS).map(|_| AtomicUsize::new(TOO_DEEP)).collect();
            Ring { words, written: 0.into(), read: 0.into(), lost: 0.into() }
        };
        PROFILER.call_once(|| Profiler { rings: (0..cpus).map(ring).collect(), sender: Mutex::default() });
        self.threads.spawn(Thread::java_stack_size(None), |thread| {
            loop {
                thread.block(Some(vm().platform.uptime() + INTERVAL));
                vm().send_samples();
            }
        })?;
        self.platform.diagnosis().start_sampling(sample);
        Ok(())
    }

    /// It reaches no safepoint.
    pub(crate) fn send_samples(&self) {
        let Some(profiler) = PROFILER.get() else { return };
        let (sender, unloaded) = (&mut *profiler.sender.lock(), self.statistics.classes_unloaded.load(Relaxed));
        if core::mem::replace(&mut sender.unloaded, unloaded) != unloaded {
            sender.numbers.clear();
        }
        for ring in &profiler.rings {
            let (places, mut stack) = (ring.read.load(Relaxed)..ring.written.load(Acquire), Vec::new());
            for word in places.clone().map(|place| ring.words[place % RING_WORDS].load(Relaxed)) {
                if word == END { sender.add_stack(&core::mem::take(&mut stack)) } else { stack.push(word) }
            }
            ring.read.store(places.end, Release);
            for _ in 0..ring.lost.swap(0, Relaxed) {
                let name = sender.plain("[lost]");
                sender.add_line(name);
            }
        }
        self.platform.diagnosis().send_profile(&sender.text);
        sender.text.clear();
    }
}
