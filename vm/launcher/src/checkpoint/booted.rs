//! The snapshot of a booted JDK, which any program with the same options can go on from.
//!
//! The command that makes it names a rehearsal: a program that uses what most programs use. It is launched as any other,
//! but by a loader of its own and with its output dropped. Its classes are then unloaded, and what stays is the JDK's
//! side: classes loaded, methods translated or compiled, and the forms of method handles.

use alloc::vec::Vec;
use core::time::Duration;

use ibrik_heap::Request;
use ibrik_options::{Checkpoint, Entry, Options};
use ibrik_platform::CheckpointKind;
use ibrik_runtime::known::{
    self, KnownClass, KnownField, KnownMethod, METHOD_TYPE, PARAMETER_TYPES, RESULT_TYPE, Reference,
};
use ibrik_runtime::{Class, Local, Result, Thread, vm};

use super::figures::Figures;
use super::generators::{self, Generators};
use super::{descriptors, save};
use crate::program;

static SYSTEM: KnownClass = KnownClass::new("java/lang/System");
static SET_PROPERTY: KnownMethod =
    KnownMethod::new(&SYSTEM, "setProperty", "(Ljava/lang/String;Ljava/lang/String;)Ljava/lang/String;");
static SYSTEM_LOADER: KnownField<Reference> = KnownField::new(&known::CLASS_LOADER, "scl");
static PARENT: KnownField<Reference> = KnownField::new(&known::CLASS_LOADER, "parent");
static BUILT_IN: KnownClass = KnownClass::new("jdk/internal/loader/BuiltinClassLoader");
static CLASS_PATH: KnownField<Reference> = KnownField::new(&BUILT_IN, "ucp");
static APPLICATION: KnownClass = KnownClass::new("jdk/internal/loader/ClassLoaders$AppClassLoader");
static NEW_LOADER: KnownMethod = KnownMethod::new(
    &APPLICATION,
    "<init>",
    "(Ljdk/internal/loader/BuiltinClassLoader;Ljdk/internal/loader/URLClassPath;)V",
);
static PATH: KnownClass = KnownClass::new("jdk/internal/loader/URLClassPath");
static NEW_PATH: KnownMethod = KnownMethod::new(&PATH, "<init>", "(Ljava/lang/String;Z)V");
static CLOSE_PATH: KnownMethod = KnownMethod::new(&PATH, "closeLoaders", "()Ljava/util/List;");
static MAIN_CLASS: KnownField<Reference> = KnownField::new(&program::HELPER, "appClass");

/// Time for the JDK's threads to deal with the references that a collection has cleared.
const CLEANING: Duration = Duration::from_millis(10);
const CLEANING_ROUNDS: usize = 3;

/// Saves the machine and ends it. It returns in each one that is restored, ready for the options that it gives.
pub fn take(thread: &Thread, rehearsal: &Options) -> Result<Options> {
    generators::prepare(thread)?;
    if rehearsal.entry != Entry::None {
        descriptors::without_output(thread, || rehearse(thread, rehearsal))?;
    }
    for _ in 0..CLEANING_ROUNDS {
        thread.collect(Request::Full, "Checkpoint");
        thread.block_until(Some(vm().platform.uptime() + CLEANING), || false);
    }
    let (generators, figures) = (Generators::sources(thread), Figures::gather(thread));
    let restored = |_| {
        generators.reseed();
        figures.refresh();
    };
    while !save(thread, CheckpointKind::BootedJdk, || true, restored) {}

    let options = crate::parse_command(vm().platform);
    let is_watched = options.checkpoint.as_ref().is_some_and(|when| *when != Checkpoint::Booted);
    if is_watched || options.without_program() != rehearsal.without_program() {
        vm().abort("the snapshot of the JDK was made with other Java options than this program's");
    }
    bind(thread, &options).map(|_| options)
}

/// Gives the system loader and the properties the program's class path, which it returns.
fn bind(thread: &Thread, options: &Options) -> Result<Local> {
    for (key, value) in options.program_properties() {
        SET_PROPERTY.call(thread, &[(&thread.new_string(&key)?).into(), (&thread.new_string(&value)?).into()])?;
    }
    let path = NEW_PATH.construct(thread, &[(&thread.new_string(&options.full_class_path())?).into(), false.into()])?;
    CLASS_PATH.set(&system_loader(thread), Some(&path));
    Ok(path)
}

fn system_loader(thread: &Thread) -> Local {
    SYSTEM_LOADER.get(thread, known::CLASS_LOADER.get().mirror()).expect("the JDK has started")
}

/// Launches the rehearsal from its class path, and again from the jar that ends it.
fn rehearse(thread: &Thread, options: &Options) -> Result<()> {
    let (real, loaders) = (system_loader(thread), known::CLASS_LOADER.get().mirror());
    let jar = options.full_class_path().rsplit(':').next().filter(|last| last.ends_with(".jar")).map(Into::into);
    let from_jar = jar.map(|jar| Options { entry: Entry::Jar(jar), ..options.clone() });
    for launch in [options].into_iter().chain(&from_jar) {
        let loader = NEW_LOADER.construct(thread, &[PARENT.get(thread, &real).as_deref().into(), None.into()])?;
        SYSTEM_LOADER.set(loaders, Some(&loader));
        let path = bind(thread, launch)?;
        program::run(thread, launch)?;
        CLOSE_PATH.call(thread, &[(&path).into()])?;
        keep_method_types(thread);
    }

    SYSTEM_LOADER.set(loaders, Some(&real));
    MAIN_CLASS.set(program::HELPER.get().mirror(), None);
    Ok(())
}

/// The JDK keeps the forms of method handles by their types, and those only weakly.
fn keep_method_types(thread: &Thread) {
    let is_the_jdks = |method_type: &Local| {
        let parameters = PARAMETER_TYPES.get(thread, method_type);
        let parameters =
            parameters.iter().flat_map(|array| (0..array.length()).map(|index| array.element(thread, index)));
        let mut mirrors = parameters.chain([RESULT_TYPE.get(thread, method_type)]).flatten();
        mirrors.all(|mirror| Class::from_mirror(&mirror).loader().is_boot())
    };
    let all = thread.find_instances(|class| METHOD_TYPE.loaded() == Some(class));
    all.into_iter().filter(is_the_jdks).map(|method_type| method_type.to_global()).collect::<Vec<_>>().leak();
}
