//! The optimising compiler.
#![no_std]
