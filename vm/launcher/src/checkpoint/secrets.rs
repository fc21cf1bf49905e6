//! What no two machines may share: the state of every `SecureRandom`, and what TLS keeps to resume sessions.

use alloc::vec::Vec;

use ibrik_runtime::known::{KnownClass, KnownField, KnownMethod, Reference};
use ibrik_runtime::thread::Activation;
use ibrik_runtime::{Class, Local, Method, Object, Result, Thread, vm};

use super::weak_set::WeakSet;
use super::{extends, jdk_name, statics_of};

static SECURE_RANDOM: KnownClass = KnownClass::new("java/security/SecureRandom");
static PROVIDED: KnownField<Reference> = KnownField::new(&SECURE_RANDOM, "secureRandomSpi");
static ADD_SEED: KnownMethod = KnownMethod::new(&SECURE_RANDOM, "setSeed", "([B)V");
static SHA1: KnownClass = KnownClass::new("sun/security/provider/SecureRandom");
static SHA1_STATE: KnownField<Reference> = KnownField::new(&SHA1, "state");
static SHA1_USED: KnownField<i32> = KnownField::new(&SHA1, "remCount");
static SHA1_SEEDER_HOLDER: KnownClass = KnownClass::new("sun/security/provider/SecureRandom$SeederHolder");
static SHA1_SEEDER: KnownField<Reference> = KnownField::new(&SHA1_SEEDER_HOLDER, "seeder");
static DRBG: KnownClass = KnownClass::new("sun/security/provider/AbstractDrbg");
static DEVICE: KnownClass = KnownClass::new("sun/security/provider/NativePRNG$RandomIO");
static READ_AHEAD: KnownField<i32> = KnownField::new(&DEVICE, "buffered");
static TLS: KnownClass = KnownClass::new("sun/security/ssl/SSLContextImpl");
static COOKIE_KEYS: KnownField<Reference> = KnownField::new(&TLS, "helloCookieManagerBuilder");
static SESSIONS: KnownClass = KnownClass::new("sun/security/ssl/SSLSessionContextImpl");
static TICKET_KEYS: KnownField<Reference> = KnownField::new(&SESSIONS, "keyHashMap");
static SESSION_CACHES: [KnownField<Reference>; 2] =
    [KnownField::new(&SESSIONS, "sessionCache"), KnownField::new(&SESSIONS, "sessionHostPortCache")];
static CACHE: KnownClass = KnownClass::new("sun/security/util/Cache");
static CLEAR_CACHE: KnownMethod = KnownMethod::new(&CACHE, "clear", "()V");
static MAP: KnownClass = KnownClass::new("java/util/concurrent/ConcurrentHashMap");
static CLEAR_MAP: KnownMethod = KnownMethod::new(&MAP, "clear", "()V");

/// The working state of the three mechanisms of NIST SP 800-90A, by its names.
const DRBG_STATE: [&[u8]; 3] = [b"v", b"c", b"k"];
const SEED_SIZE: usize = 32;

/// The instances of SHA1PRNG that have seeded themselves. One that gets a seed before its first use has no other.
static SELF_SEEDED: WeakSet = WeakSet::new();

pub fn watches(method: &Method) -> bool {
    jdk_name(method.class()) == SHA1.name().as_bytes() && method.name() == b"engineNextBytes"
}

pub fn entering(thread: &Thread, objects: &[Local]) -> Result<()> {
    SHA1_STATE.get(thread, &objects[0]).map_or_else(|| SELF_SEEDED.insert(thread, &objects[0]), |_| Ok(()))
}

pub fn is_unfinished(frame: &Activation) -> bool {
    let class = frame.method.class();
    let keepers = [SESSIONS.name(), "sun/security/ssl/SessionTicketExtension", "sun/security/util/MemoryCache"];
    extends(class, &SECURE_RANDOM) || keepers.iter().any(|prefix| jdk_name(class).starts_with(prefix.as_bytes()))
}

pub fn concerns(class: &Class) -> bool {
    [&SECURE_RANDOM, &DRBG, &DEVICE, &TLS, &SESSIONS].iter().any(|ancestor| extends(class, ancestor))
}

#[derive(Default)]
pub struct Secrets {
    /// Arrays of bytes.
    states: Vec<Local>,
    /// The instances of `SecureRandom` whose numbers do not come from the JDK.
    foreign: Vec<Local>,
}

impl Secrets {
    /// Also forgets what need not go into the snapshot. The gate is closed.
    pub fn gather(thread: &Thread, instances: &[Local]) -> Result<Self> {
        let mut all = Self::default();
        let seeder = statics_of(&SHA1_SEEDER_HOLDER).and_then(|statics| SHA1_SEEDER.get(thread, statics));
        for generator in SELF_SEEDED.members(thread).iter().chain(&seeder) {
            SHA1_USED.set(generator, 0);
            all.states.extend(SHA1_STATE.get(thread, generator));
        }
        for object in instances {
            let class = object.class();
            if extends(class, &SECURE_RANDOM) {
                let is_foreign = !maker(thread, object).loader().is_boot();
                all.foreign.extend(is_foreign.then(|| object.to_local(thread)));
            } else if extends(class, &DRBG) {
                let fields = DRBG_STATE.iter().filter_map(|name| class.declared_field(name, b"[B"));
                all.states.extend(fields.filter_map(|field| field.get(thread, object).reference()));
            } else if extends(class, &DEVICE) {
                READ_AHEAD.set(object, 0);
            } else if extends(class, &TLS) {
                COOKIE_KEYS.set(object, None);
            } else if extends(class, &SESSIONS) {
                forget_sessions(thread, object)?;
            }
        }
        Ok(all)
    }

    pub fn reseed(&self) {
        for state in &self.states {
            state.with_elements_mut(|bytes: &mut [u8]| vm().platform.fill_random(bytes));
        }
    }

    /// Adds a seed in the one way that every provider has. It runs Java code, with the gate still closed.
    pub fn reseed_foreign(&self, thread: &Thread) {
        for generator in &self.foreign {
            let mut seed = [0_u8; SEED_SIZE];
            vm().platform.fill_random(&mut seed);
            let added =
                thread.new_array_of(&seed).and_then(|seed| ADD_SEED.call(thread, &[generator.into(), (&seed).into()]));
            if let Err(thrown) = added {
                let (engine, exception) = (maker(thread, generator), thread.catch(thrown).class());
                vm().print_error(format_args!(
                    "Warning: {engine} has refused a new seed after the restore: {exception}\n"
                ));
            }
        }
    }
}

/// The class whose code makes the numbers of a `SecureRandom`: a subclass, or else its provider's.
fn maker(thread: &Thread, generator: &Object) -> &'static Class {
    let engine = PROVIDED.get(thread, generator).filter(|_| generator.class() == SECURE_RANDOM.get());
    engine.map_or(generator.class(), |engine| engine.class())
}

fn forget_sessions(thread: &Thread, context: &Object) -> Result<()> {
    // A client has an empty map that refuses any change.
    if let Some(keys) = TICKET_KEYS.get(thread, context).filter(|keys| extends(keys.class(), &MAP)) {
        CLEAR_MAP.call(thread, &[(&keys).into()])?;
    }
    let mut caches = SESSION_CACHES.iter().filter_map(|field| field.get(thread, context));
    caches.try_for_each(|cache| CLEAR_CACHE.call(thread, &[(&cache).into()]).map(drop))
}
