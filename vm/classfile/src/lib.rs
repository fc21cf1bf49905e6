//! Class files: parsing, bytecode and its analysis.
#![no_std]
