//! The natives behind the beans of `java.lang.management` and `com.sun.management`.
//!
//! What the virtual machine does not measure, such as the load, is declared unsupported or reported as -1, in the
//! ways that those interfaces provide for.

mod flags;
mod machine;
mod memory;
mod thread_dump;
mod threads;

use ibrik_runtime::native::Native;

pub use thread_dump::write_thread_dump;
pub use threads::park_blocker;

pub fn natives(class: &[u8]) -> Option<&'static [Native]> {
    let name = class.strip_prefix(b"sun/management/").or_else(|| class.strip_prefix(b"com/sun/management/internal/"));
    Some(match name? {
        b"VMManagementImpl" => machine::VIRTUAL_MACHINE,
        b"ClassLoadingImpl" => machine::CLASS_LOADING,
        b"OperatingSystemImpl" => machine::OPERATING_SYSTEM,
        b"MemoryImpl" => memory::MEMORY,
        b"MemoryPoolImpl" => memory::POOL,
        b"MemoryManagerImpl" => memory::MANAGER,
        b"GarbageCollectorImpl" | b"GarbageCollectorExtImpl" => memory::COLLECTOR,
        b"GcInfoBuilder" => memory::COLLECTION_DETAILS,
        b"ThreadImpl" => threads::NATIVES,
        b"Flag" => flags::NATIVES,
        b"HotSpotDiagnostic" => flags::DIAGNOSTIC,
        _ => return None,
    })
}
