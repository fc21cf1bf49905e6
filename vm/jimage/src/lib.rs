//! A reader for the JDK's module image.
#![no_std]
