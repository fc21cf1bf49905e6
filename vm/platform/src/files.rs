//! Files, as the class library's natives and the class loader see them.

/// The file system and its descriptors.
pub trait Files: Sync {}
