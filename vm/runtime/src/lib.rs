//! Classes, linking, threads and the interpreter.
#![no_std]
