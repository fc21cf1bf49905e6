//! The system properties that describe the virtual machine and the platform.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use ibrik_options::ExecutionMode;
use ibrik_platform::JAVA_HOME;
use ibrik_runtime::known::{self, KnownClass};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Local, Result, Thread, errors, natives, vm};

static RAW_CLASS: KnownClass = KnownClass::new("jdk/internal/util/SystemProps$Raw");

pub const USER_NAME: &str = "root";
pub const TEMPORARY_DIRECTORY: &str = "/tmp";
const ARCHITECTURE: &str = if cfg!(target_arch = "aarch64") { "aarch64" } else { "amd64" };
/// Libraries compare it with the versions that brought features of Linux.
const LINUX_VERSION: &str = "6.1.0";

pub static RAW: &[Native] = natives![
    "vmProperties()[Ljava/lang/String;" => of_virtual_machine,
    "platformProperties()[Ljava/lang/String;" => of_platform,
];

/// Keys and values, in turn. The command line's come last, and so override.
fn of_virtual_machine(thread: &Thread) -> Result<Local> {
    let libraries = format!("{JAVA_HOME}/lib");
    let mode = match vm().options.execution_mode {
        ExecutionMode::Mixed => "mixed mode",
        ExecutionMode::Interpreted => "interpreted mode",
        ExecutionMode::Compiled => "compiled mode",
    };
    let own = [
        ("java.home", JAVA_HOME),
        ("java.library.path", "/usr/lib"),
        ("java.vm.info", mode),
        ("java.vm.name", "Ibrik"),
        ("java.vm.specification.name", "Java Virtual Machine Specification"),
        ("java.vm.specification.vendor", "Oracle Corporation"),
        ("java.vm.specification.version", "25"),
        ("java.vm.vendor", "Ibrik"),
        ("java.vm.version", env!("CARGO_PKG_VERSION")),
        ("jdk.debug", "release"),
        ("sun.boot.library.path", &libraries),
        ("sun.java.launcher", "SUN_STANDARD"),
    ];
    // Without it there is no compilation bean.
    let compiler =
        (vm().options.execution_mode != ExecutionMode::Interpreted).then_some(("sun.management.compiler", "Ibrik"));
    let given = vm().options.system_properties();
    let all = own.into_iter().chain(compiler).chain(given.iter().map(|(key, value)| (key.as_str(), value.as_str())));
    thread.new_string_array(all.flat_map(<[&str; 2]>::from).collect::<Vec<_>>())
}

/// Each value lies at the index that a constant of the class gives.
fn of_platform(thread: &Thread) -> Result<Local> {
    let directory = vm().platform.files().working_directory().unwrap_or_else(|_| b"/".into());
    let directory = String::from_utf8_lossy(&directory);
    let values = [
        ("display_language", "en"),
        ("file_separator", "/"),
        ("format_language", "en"),
        ("java_io_tmpdir", TEMPORARY_DIRECTORY),
        ("line_separator", "\n"),
        ("native_encoding", "UTF-8"),
        ("os_arch", ARCHITECTURE),
        ("os_name", "Linux"),
        ("os_version", LINUX_VERSION),
        ("path_separator", ":"),
        ("sun_arch_data_model", "64"),
        ("sun_cpu_endian", "little"),
        ("sun_io_unicode_encoding", "UnicodeLittle"),
        ("sun_jnu_encoding", "UTF-8"),
        ("user_dir", &directory),
        ("user_home", "/root"),
        ("user_name", USER_NAME),
    ];
    let class = RAW_CLASS.get();
    let constant = |name: &str| {
        let field = class.declared_field(name.as_bytes(), b"I");
        let field = field.ok_or_else(|| thread.raise(&errors::NO_SUCH_FIELD, name))?;
        Ok(field.get(thread, class.mirror()).primitive::<i32>())
    };
    let array = thread.new_array(known::STRING.get(), constant("FIXED_LENGTH")?)?;
    for (name, value) in values {
        array.set_element(constant(&format!("_{name}_NDX"))? as usize, Some(&*thread.new_string(value)?));
    }
    Ok(array)
}
