//! What can be wrong with a class file, by the Java error that reports it.

use crate::Version;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A `ClassFormatError`.
    #[error("{0}")]
    Format(&'static str),
    /// A `ClassFormatError`: the index is outside the pool, or names the wrong kind of constant.
    #[error("Invalid constant pool index {0}")]
    PoolIndex(u16),
    /// An `UnsupportedClassVersionError`.
    #[error("class file version {0} is not supported: this runtime recognizes versions 45.0 to 69.0")]
    UnsupportedVersion(Version),
    /// A `NoClassDefFoundError`.
    #[error("Not a class, because access flag ACC_MODULE is set")]
    Module,
    /// A `VerifyError`: the instruction at byte offset `bci` is malformed or inconsistent.
    #[error("{reason} at bytecode offset {bci}")]
    Code { bci: u16, reason: &'static str },
}

impl Error {
    /// The internal name of the Java error to throw.
    pub fn java_class(&self) -> &'static str {
        match self {
            Self::Format(_) | Self::PoolIndex(_) => "java/lang/ClassFormatError",
            Self::UnsupportedVersion(_) => "java/lang/UnsupportedClassVersionError",
            Self::Module => "java/lang/NoClassDefFoundError",
            Self::Code { .. } => "java/lang/VerifyError",
        }
    }
}
