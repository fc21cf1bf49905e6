//! Field layout as a pure function.
#![no_std]
