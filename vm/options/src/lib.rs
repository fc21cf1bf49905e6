//! The java command line.
#![no_std]
