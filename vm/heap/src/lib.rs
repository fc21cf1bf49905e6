//! Objects, iteration, collectors and barriers.
#![no_std]
