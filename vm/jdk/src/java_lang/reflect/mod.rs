//! `java.lang.reflect`.

pub mod array;
pub mod attributes;
pub mod conversion;
pub mod members;
