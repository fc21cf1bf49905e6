//! The natives of the packages below `jdk.internal`.

mod buffers;
mod loader;
pub mod misc;
pub mod properties;
mod random;
pub mod reflect;
mod support;
mod thread_snapshot;

use ibrik_runtime::native::Native;

pub fn natives(class: &[u8]) -> Option<&'static [Native]> {
    Some(match class.strip_prefix(b"jdk/internal/")? {
        b"jimage/NativeImageBuffer" => buffers::NATIVE_IMAGE_BUFFER,
        b"loader/BootLoader" => loader::BOOT_LOADER,
        b"loader/NativeLibraries" => loader::NATIVE_LIBRARIES,
        b"loader/NativeLibrary" => loader::NATIVE_LIBRARY,
        b"loader/RawNativeLibraries" => loader::RAW_NATIVE_LIBRARIES,
        b"misc/CDS" => support::CLASS_DATA_SHARING,
        b"misc/PreviewFeatures" => support::PREVIEW_FEATURES,
        b"misc/ScopedMemoryAccess" => misc::memory::SCOPED_MEMORY_ACCESS,
        b"misc/Signal" => misc::signal::SIGNAL,
        b"misc/Unsafe" => misc::unsafe_class::UNSAFE,
        b"misc/VM" => misc::vm::VM,
        b"perf/Perf" => buffers::PERF,
        b"platform/CgroupMetrics" => support::CGROUP_METRICS,
        b"reflect/ConstantPool" => reflect::constant_pool::CONSTANT_POOL,
        b"reflect/DirectConstructorHandleAccessor$NativeAccessor" => reflect::accessors::CONSTRUCTOR_ACCESSOR,
        b"reflect/DirectMethodHandleAccessor$NativeAccessor" => reflect::accessors::METHOD_ACCESSOR,
        b"reflect/Reflection" => reflect::REFLECTION,
        b"util/SystemProps$Raw" => properties::RAW,
        b"util/random/RandomSupport" => random::RANDOM_SUPPORT,
        b"vm/Continuation" => support::CONTINUATION,
        b"vm/ContinuationSupport" | b"vm/ForeignLinkerSupport" => support::UNSUPPORTED,
        b"vm/ThreadSnapshot" => thread_snapshot::NATIVES,
        b"vm/VMSupport" => support::VM_SUPPORT,
        b"vm/vector/VectorSupport" => support::VECTOR_SUPPORT,
        _ => return None,
    })
}
