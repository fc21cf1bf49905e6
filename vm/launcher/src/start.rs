//! The JDK's start-up. Its first classes depend on each other, so the order is fixed.

use ibrik_platform::PAGE_SIZE;
use ibrik_runtime::known::{self, KnownClass, KnownField, KnownMethod};
use ibrik_runtime::link::handles;
use ibrik_runtime::thread::Status;
use ibrik_runtime::{Argument, Local, Object, Result, Thread, vm};

static COMPACT_STRINGS: KnownField<bool> = KnownField::new(&known::STRING, "COMPACT_STRINGS");
static SYSTEM: KnownClass = KnownClass::new("java/lang/System");
static PHASE_1: KnownMethod = KnownMethod::new(&SYSTEM, "initPhase1", "()V");
static PHASE_2: KnownMethod = KnownMethod::new(&SYSTEM, "initPhase2", "(ZZ)I");
static PHASE_3: KnownMethod = KnownMethod::new(&SYSTEM, "initPhase3", "()V");
static GROUP: KnownClass = KnownClass::new("java/lang/ThreadGroup");
static NEW_SYSTEM_GROUP: KnownMethod = KnownMethod::new(&GROUP, "<init>", "()V");
static NEW_GROUP: KnownMethod = KnownMethod::new(&GROUP, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;IZ)V");
static NEW_THREAD: KnownMethod =
    KnownMethod::new(&known::THREAD, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V");
static CONSTANTS: KnownClass = KnownClass::new("jdk/internal/misc/UnsafeConstants");
static ADDRESS_SIZE: KnownField<i32> = KnownField::new(&CONSTANTS, "ADDRESS_SIZE0");
static PAGE: KnownField<i32> = KnownField::new(&CONSTANTS, "PAGE_SIZE");
static UNALIGNED_ACCESS: KnownField<bool> = KnownField::new(&CONSTANTS, "UNALIGNED_ACCESS");
static METHOD: KnownClass = KnownClass::new("java/lang/reflect/Method");
static FINALIZER: KnownClass = KnownClass::new("java/lang/ref/Finalizer");

const MAX_PRIORITY: i32 = 10;

/// Brings the JDK up to where it can load the program, and gives the main thread group.
pub fn start_jdk(thread: &Thread) -> Result<Local> {
    let initialize = |classes: &[&KnownClass]| classes.iter().try_for_each(|class| class.initialize(thread).map(drop));
    vm().bootstrap(thread)?;
    COMPACT_STRINGS.set(known::STRING.initialize(thread)?.mirror(), true);
    initialize(&[&SYSTEM, &known::CLASS])?;
    let group = main_group(thread)?;
    attach(thread, &group, "main")?;
    initialize(&[&known::MODULE])?;
    describe_machine(thread)?;
    initialize(&[&METHOD, &FINALIZER])?;
    PHASE_1.call(thread, &[])?;
    initialize(&[&known::METHOD_HANDLE, &known::MEMBER_NAME, &handles::NATIVES])?;
    // The second phase reports its own failure, here on standard error and without a stack trace.
    if PHASE_2.call(thread, &[true.into(), false.into()])?.primitive::<i32>() != 0 {
        vm().platform.exit(crate::FAILURE);
    }
    PHASE_3.call(thread, &[])?;
    vm().finish_start(thread).map(|()| group)
}

fn main_group(thread: &Thread) -> Result<Local> {
    let (system, name) = (NEW_SYSTEM_GROUP.construct(thread, &[])?, thread.new_string("main")?);
    NEW_GROUP.construct(thread, &[(&system).into(), (&name).into(), MAX_PRIORITY.into(), false.into()])
}

/// Gives this thread a `java.lang.Thread`, whose constructor expects it to be the current one already.
pub fn attach(thread: &Thread, group: &Object, name: &str) -> Result<()> {
    let (java_thread, name) = (known::THREAD.allocate(thread)?, thread.new_string(name)?);
    thread.attach(&java_thread);
    let arguments: [Argument; 3] = [(&java_thread).into(), group.into(), (&name).into()];
    thread.call_exactly(NEW_THREAD.load(thread)?, &arguments)?;
    thread.set_status(Status::Runnable);
    Ok(())
}

/// The constants that stay zero say that the machine is little-endian and has no persistent memory.
fn describe_machine(thread: &Thread) -> Result<()> {
    let holder = CONSTANTS.initialize(thread)?.mirror();
    ADDRESS_SIZE.set(holder, size_of::<usize>() as i32);
    PAGE.set(holder, PAGE_SIZE as i32);
    UNALIGNED_ACCESS.set(holder, true);
    Ok(())
}
