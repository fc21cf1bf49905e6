//! Links at a fixed address, like the other boards, so that a backtrace's addresses are those of the file.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-bins=-no-pie");
}
