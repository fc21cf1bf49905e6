//! The JDK's generators other than `SecureRandom`: telling which were made without a seed, and giving those a new one.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ops::ControlFlow;

use ibrik_classfile::{AccessFlags, BasicType};
use ibrik_runtime::known::{self, KnownClass, KnownField, Reference};
use ibrik_runtime::thread::{Activation, Mutex};
use ibrik_runtime::{Class, Field, Local, Method, Object, Result, Thread, vm};

use super::jdk_name;
use super::weak_set::WeakSet;

static RANDOM: KnownClass = KnownClass::new("java/util/Random");
static SEED: KnownField<Reference> = KnownField::new(&RANDOM, "seed");
static HAS_GAUSSIAN: KnownField<bool> = KnownField::new(&RANDOM, "haveNextNextGaussian");
static THREAD_LOCAL: KnownClass = KnownClass::new("java/util/concurrent/ThreadLocalRandom");
static THREAD_SEED: KnownField<i64> = KnownField::new(&known::THREAD, "threadLocalRandomSeed");
static ATOMIC: KnownClass = KnownClass::new("java/util/concurrent/atomic/AtomicLong");
static ATOMIC_VALUE: KnownField<i64> = KnownField::new(&ATOMIC, "value");
static PROXY: KnownClass = KnownClass::new("java/util/SplittableRandom$AbstractSplittableGeneratorProxy");
static PROXIED: KnownField<Reference> = KnownField::new(&PROXY, "this$0");

/// `Random` keeps so many bits.
const RANDOM_BITS: u32 = 48;

static UNSEEDED: WeakSet = WeakSet::new();
/// For each thread that is splitting or copying a generator, whether the new one's state comes from an unseeded one.
static DERIVES_UNSEEDED: Mutex<BTreeMap<usize, bool>> = Mutex::new(BTreeMap::new());

/// Whether its state is its fields that are not final, and for the largest an array.
fn has_plain_state(class: &Class) -> bool {
    matches!(jdk_name(class), name if name == b"java/util/SplittableRandom" || name.starts_with(b"jdk/internal/random/"))
}

fn is_random(class: &Class) -> bool {
    jdk_name(class) == RANDOM.name().as_bytes()
}

fn is_default_constructor(method: &Method) -> bool {
    method.is_constructor() && method.descriptor() == b"()V"
}

fn derives(method: &Method) -> bool {
    let class = method.class();
    matches!(method.name(), b"split" | b"copy")
        && (has_plain_state(class) || jdk_name(class) == PROXY.name().as_bytes())
}

pub fn watches(method: &Method) -> bool {
    let class = method.class();
    is_random(class) && (is_default_constructor(method) || method.name() == b"setSeed")
        || has_plain_state(class) && method.is_constructor()
        || derives(method)
}

/// `objects` are the receiver and the other arguments that are objects.
pub fn entering(thread: &Thread, method: &Method, objects: &[Local]) -> Result<()> {
    let (this, key) = (&objects[0], core::ptr::from_ref(thread).addr());
    let is_within = |is_it: &dyn Fn(&Method) -> bool| {
        thread
            .walk(|frame| if is_it(frame.method) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
            .is_some()
    };
    if derives(method) {
        // A split that names a source draws only from that.
        let source = objects.last().unwrap_or(this);
        let proxied = (PROXY.loaded() == Some(source.class())).then(|| PROXIED.get(thread, source)).flatten();
        let is_unseeded = UNSEEDED.contains(thread, proxied.as_ref().unwrap_or(source));
        DERIVES_UNSEEDED.lock().insert(key, is_unseeded);
    } else if method.is_constructor() {
        let caller = thread.walk(|frame| ControlFlow::Break(frame.method));
        let inherits = caller.is_some_and(derives) && DERIVES_UNSEEDED.lock().remove(&key) == Some(true);
        if inherits || is_default_constructor(method) {
            UNSEEDED.insert(thread, this)?;
        }
    } else if !is_within(&|caller| is_random(caller.class()) && is_default_constructor(caller)) {
        // That constructor itself calls `setSeed` on an instance of a subclass.
        UNSEEDED.remove(thread, this);
    }
    Ok(())
}

/// Whether the frame may hold a generator's state, or a part of a number that it has yet to return.
pub fn is_unfinished(frame: &Activation) -> bool {
    let (class, method) = (frame.method.class(), frame.method.name());
    match jdk_name(class) {
        b"java/util/UUID" => method == b"randomUUID",
        b"java/lang/Math" | b"java/lang/StrictMath" => method == b"random",
        // A stream's loop may run for ever, and holds nothing from one number to the next.
        name if name.ends_with(b"Spliterator") => false,
        name => {
            let helpers: [&[u8]; 3] =
                [b"java/util/random/", b"jdk/internal/util/random/", THREAD_LOCAL.name().as_bytes()];
            is_random(class) || has_plain_state(class) || helpers.iter().any(|prefix| name.starts_with(prefix))
        }
    }
}

/// Readies the two classes that would otherwise take their first seed from the clocks alone.
pub fn prepare(thread: &Thread) -> Result<()> {
    RANDOM.initialize(thread).and_then(|_| THREAD_LOCAL.initialize(thread)).map(drop)
}

/// A word of state, and the object that has it.
struct Word {
    holder: Local,
    field: &'static Field,
    /// The bits that may be set, and those that must be.
    mask: i64,
    ones: i64,
}

#[derive(Default)]
pub struct Generators {
    words: Vec<Word>,
    arrays: Vec<Local>,
}

impl Generators {
    /// What gives generators their first seed.
    pub fn sources(thread: &Thread) -> Self {
        let mut all = Self::default();
        let seeds_others = |class: &&Class| is_random(class) || has_plain_state(class) || THREAD_LOCAL.get() == *class;
        for class in vm().boot_loader().classes().into_iter().filter(seeds_others) {
            let statics = class.fields().iter().filter(|field| field.is_static() && is_atomic(field));
            // `Random` multiplies its source, which must be odd never to reach zero.
            let sources = statics.filter_map(|field| field.get(thread, class.mirror()).reference());
            all.words.extend(sources.map(|holder| Word { holder, field: ATOMIC_VALUE.field(), mask: -1, ones: 1 }));
        }

        all
    }

    /// The sources, the unseeded generators and each thread's own. The gate is closed.
    pub fn gather(thread: &Thread) -> Self {
        let mut all = Self::sources(thread);
        UNSEEDED.members(thread).iter().for_each(|generator| all.add(thread, generator));
        let threads = vm().threads.java_threads(thread).into_iter();
        all.words.extend(threads.map(|holder| Word { holder, field: THREAD_SEED.field(), mask: -1, ones: 0 }));
        all
    }

    /// A generator whose constructor has yet to start lacks its parts, and needs nothing.
    fn add(&mut self, thread: &Thread, generator: &Object) {
        if !has_plain_state(generator.class()) {
            HAS_GAUSSIAN.set(generator, false);
            let word = |holder| Word { holder, field: ATOMIC_VALUE.field(), mask: (1 << RANDOM_BITS) - 1, ones: 0 };
            return self.words.extend(SEED.get(thread, generator).map(word));
        }
        let fields = || generator.class().fields().iter().filter(|field| !field.is_static());
        if let Some(array) = fields().find(|field| field.descriptor() == b"[J") {
            self.arrays.extend(array.get(thread, generator).reference());
        }
        // Beside an array, an `int` is the position in it.
        let has_longs = fields().any(|field| field.basic_type() == BasicType::Long);
        let width = if has_longs { BasicType::Long } else { BasicType::Int };
        let state = fields().filter(|field| field.basic_type() == width && !field.flags().contains(AccessFlags::FINAL));
        self.words.extend(state.map(|field| Word { holder: generator.to_local(thread), field, mask: -1, ones: 0 }));
    }

    pub fn reseed(&self) {
        let count = self.words.len() + self.arrays.iter().map(|array| array.length()).sum::<usize>();
        let mut bytes = alloc::vec![0; count * size_of::<i64>()];
        vm().platform.fill_random(&mut bytes);
        let mut numbers = bytes.as_chunks().0.iter().copied().map(i64::from_ne_bytes);
        for (word, number) in self.words.iter().zip(&mut numbers) {
            let number = number & word.mask | word.ones;
            let is_long = word.field.basic_type() == BasicType::Long;
            word.field.set(&word.holder, if is_long { number.into() } else { (number as i32).into() });
        }
        for array in &self.arrays {
            array.write_elements(0, &numbers.by_ref().take(array.length()).collect::<Vec<_>>());
        }
    }
}

fn is_atomic(field: &Field) -> bool {
    field.descriptor() == b"Ljava/util/concurrent/atomic/AtomicLong;"
}
