//! The native methods of the class library.
#![no_std]
