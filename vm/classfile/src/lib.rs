//! Class files: a zero-copy parser, the decoded form of bytecode that every tier shares, and its dataflow analysis.
//!
//! [`ClassFile::parse`] checks only the outline of the file. Everything else is decoded, and checked, when it is asked
//! for, so no bytes can cause a panic. Names and descriptors are the modified UTF-8 bytes of the file.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

pub mod annotations;
pub mod attributes;
pub mod bytecode;
mod class;
mod code;
pub mod descriptor;
mod error;
mod flags;
mod format;
pub mod frames;
pub mod injected;
pub mod modified_utf8;
mod pool;
mod reader;
pub mod values;
mod verifier;

pub use attributes::{Attribute, Attributes, BootstrapMethod, BootstrapMethods};
pub use class::{ClassFile, Member, Members, Version};
pub use code::{Code, ExceptionHandler, LocalVariable};
pub use descriptor::{BasicType, FieldType, Kind, MethodDescriptor};
pub use error::Error;
pub use flags::AccessFlags;
pub use format::check_format;
pub use pool::{Constant, ConstantPool, Dynamic, MemberKind, MemberRef, MethodHandle, NameAndType, ReferenceKind};
pub use reader::Table;
pub use verifier::{Hierarchy, VerifyError, verify};
