//! The JDK's questions about which optional features the virtual machine has.

use ibrik_runtime::native::Native;
use ibrik_runtime::{Object, Thread, natives, vm};

use super::properties::TEMPORARY_DIRECTORY;

/// There is no archive of classes or objects.
pub static CLASS_DATA_SHARING: &[Native] = natives![
    "getCDSConfigStatus()I" => |_: &Thread| 0,
    "getRandomSeedForDumping()J" => |_: &Thread| 0_i64,
    "initializeFromArchive(Ljava/lang/Class;)V" => |_: &Thread, _: Option<&Object>| (),
    "needsClassInitBarrier0(Ljava/lang/Class;)Z" => |_: &Thread, _: Option<&Object>| false,
];

pub static PREVIEW_FEATURES: &[Native] =
    natives!["isPreviewEnabled()Z" => |_: &Thread| vm().options.modules.enable_preview];

/// Continuations, and calls of foreign functions.
pub static UNSUPPORTED: &[Native] = natives!["isSupported0()Z" => |_: &Thread| false];

/// No continuation is ever mounted, so there is nothing to pin.
pub static CONTINUATION: &[Native] =
    natives!["registerNatives()V" => |_: &Thread| (), "pin()V" => |_: &Thread| (), "unpin()V" => |_: &Thread| ()];

pub static CGROUP_METRICS: &[Native] =
    natives!["isUseContainerSupport()Z" => |_: &Thread| false, "isContainerized0()Z" => |_: &Thread| false];

pub static VM_SUPPORT: &[Native] =
    natives!["getVMTemporaryDirectory()Ljava/lang/String;" => |thread: &Thread| thread.new_string(TEMPORARY_DIRECTORY)];

/// The Vector API runs on its Java implementation.
pub static VECTOR_SUPPORT: &[Native] = natives![
    "registerNatives()I" => |_: &Thread| 0,
    "getMaxLaneCount(Ljava/lang/Class;)I" => |_: &Thread, _: Option<&Object>| -1,
    "getCPUFeatures()Ljava/lang/String;" => |thread: &Thread| thread.new_string(""),
];
