//! Finding and running the program's `main`. The JDK's `LauncherHelper` checks it, and reports the user's mistakes.

use alloc::string::String;

use ibrik_options::{Entry, Options};
use ibrik_runtime::known::{KnownClass, KnownField, KnownMethod};
use ibrik_runtime::link::members;
use ibrik_runtime::{Argument, Class, Result, Thread, errors, vm};

pub static HELPER: KnownClass = KnownClass::new("sun/launcher/LauncherHelper");
static LOAD_MAIN: KnownMethod =
    KnownMethod::new(&HELPER, "checkAndLoadMain", "(ZILjava/lang/String;)Ljava/lang/Class;");
static IS_STATIC: KnownField<bool> = KnownField::new(&HELPER, "isStaticMain");
static HAS_NO_PARAMETER: KnownField<bool> = KnownField::new(&HELPER, "noArgMain");
static VERSION: KnownClass = KnownClass::new("java/lang/VersionProps");
static PRINT_VERSION: KnownMethod = KnownMethod::new(&VERSION, "print", "(Z)V");
static SHUTDOWN: KnownClass = KnownClass::new("java/lang/Shutdown");
static RUN_HOOKS: KnownMethod = KnownMethod::new(&SHUTDOWN, "shutdown", "()V");

/// `LauncherHelper`'s numbers for the kinds of entry.
const CLASS_MODE: i32 = 1;
const JAR_MODE: i32 = 2;
const MODULE_MODE: i32 = 3;

pub fn run(thread: &Thread, options: &Options) -> Result<()> {
    if let Some(version) = options.show_version {
        PRINT_VERSION.call(thread, &[version.to_standard_error.into()])?;
        if version.then_exit {
            return Ok(());
        }
    }
    let (mode, name) = match &options.entry {
        Entry::Class(name) => (CLASS_MODE, name),
        Entry::Jar(path) => (JAR_MODE, path),
        Entry::Module(name) => (MODULE_MODE, name),
        Entry::SourceFile(path) => vm().abort(alloc::format!("{path} is a source file; compile it and name its class")),
        Entry::None => vm().abort("there is nothing to run; name a main class, -jar FILE or -m MODULE"),
    };
    let name = thread.new_string(name)?;
    let class = LOAD_MAIN.call(thread, &[true.into(), mode.into(), (&name).into()])?.reference();
    call_main(thread, Class::from_mirror(&*class.ok_or_else(|| thread.null_pointer())?), &options.program_arguments)
}

fn call_main(thread: &Thread, class: &'static Class, words: &[String]) -> Result<()> {
    let find = |name: &str, descriptor: &str| {
        let method = members::find_method(class, name.as_bytes(), descriptor.as_bytes());
        method.ok_or_else(|| thread.raise(&errors::NO_SUCH_METHOD, name))
    };
    let helper = HELPER.get().mirror();
    let (is_static, has_parameter) = (IS_STATIC.get(helper), !HAS_NO_PARAMETER.get(helper));
    let main = find("main", if has_parameter { "([Ljava/lang/String;)V" } else { "()V" })?;
    class.initialize(thread)?;
    let receiver = (!is_static).then(|| thread.construct(find("<init>", "()V")?, &[])).transpose()?;
    let parameter = has_parameter.then(|| thread.new_string_array(words)).transpose()?;
    let arguments: alloc::vec::Vec<_> = receiver.iter().chain(&parameter).map(Argument::from).collect();
    thread.call(main, &arguments).map(drop)
}

/// Runs the shutdown hooks. A program that has one has loaded the class.
pub fn shut_down(thread: &Thread) -> Result<()> {
    SHUTDOWN.loaded().map_or(Ok(()), |_| RUN_HOOKS.call(thread, &[]).map(drop))
}
