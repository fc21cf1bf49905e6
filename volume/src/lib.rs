//! The read-only disk format that carries an image's files.
#![no_std]
