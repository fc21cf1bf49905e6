//! The boot loader's packages, and native libraries: the JDK's own are built in, and no other can be loaded.

use alloc::collections::BTreeSet;

use ibrik_runtime::known::{self, KnownClass, KnownField};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Local, Object, Result, Thread, errors, natives, vm};

static LIBRARY: KnownClass = KnownClass::new("jdk/internal/loader/NativeLibraries$NativeLibraryImpl");
static HANDLE: KnownField<i64> = KnownField::new(&LIBRARY, "handle");

const BUILT_IN: &[&str] =
    &["awt", "extnet", "jaas", "java", "jimage", "management", "management_ext", "net", "nio", "prefs", "rmi", "zip"];
/// Java takes 0 for a library that is not loaded.
const BUILT_IN_HANDLE: i64 = 1;

pub static BOOT_LOADER: &[Native] = natives![
    "setBootLoaderUnnamedModule0(Ljava/lang/Module;)V" =>
        |_: &Thread, module: &Object| vm().boot_loader().unnamed_module().bind(module),
    "getSystemPackageNames()[Ljava/lang/String;" => package_names,
    "getSystemPackageLocation(Ljava/lang/String;)Ljava/lang/String;" => package_location,
];

pub static NATIVE_LIBRARIES: &[Native] = natives![
    "findBuiltinLib(Ljava/lang/String;)Ljava/lang/String;" => find_built_in,
    "load(Ljdk/internal/loader/NativeLibraries$NativeLibraryImpl;Ljava/lang/String;ZZ)Z" => load,
    "unload(Ljava/lang/String;ZJ)V" => |_: &Thread, _: &Object, _: bool, _: i64| (),
];

/// A built-in library has no symbols.
pub static NATIVE_LIBRARY: &[Native] =
    natives!["findEntry0(JLjava/lang/String;)J" => |_: &Thread, _: i64, _: &Object| 0_i64];

pub static RAW_NATIVE_LIBRARIES: &[Native] = natives![
    "load0(Ljdk/internal/loader/RawNativeLibraries$RawNativeLibraryImpl;Ljava/lang/String;)Z" =>
        |_: &Thread, _: &Object, _: &Object| false,
];

/// The packages of which the boot loader has read a class from the image, with slashes.
fn package_names(thread: &Thread) -> Result<Local> {
    let classes = vm().boot_loader().classes().into_iter().filter(|class| class.module().location().is_some());
    let packages: BTreeSet<_> = classes.map(|class| class.package()).collect();
    thread.new_array_with(known::STRING.get(), packages, |name| thread.new_string_from_modified_utf8(name).map(Some))
}

fn package_location(thread: &Thread, name: &Object) -> Result<Option<Local>> {
    let name = name.to_modified_utf8(thread);
    let member = vm().boot_loader().classes().into_iter().find(|class| class.package() == name);
    member.and_then(|class| class.module().location()).map(|location| thread.new_string(location)).transpose()
}

fn find_built_in(thread: &Thread, file: &Object) -> Result<Option<Local>> {
    let file = file.to_text(thread);
    let name = file.strip_prefix("lib").and_then(|rest| rest.strip_suffix(".so"));
    name.filter(|name| BUILT_IN.contains(name)).map(|name| thread.new_string(name)).transpose()
}

fn load(thread: &Thread, library: &Object, name: &Object, is_built_in: bool, throws: bool) -> Result<bool> {
    if is_built_in {
        HANDLE.set(library, BUILT_IN_HANDLE);
    } else if throws {
        let message = format_args!("{}: Ibrik cannot load native libraries", name.to_text(thread));
        return Err(thread.raise(&errors::UNSATISFIED_LINK, message));
    }
    Ok(is_built_in)
}
