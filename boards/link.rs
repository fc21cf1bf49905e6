//! The build script of every bare-metal board.

fn main() {
    let image_start = match std::env::var("CARGO_CFG_TARGET_ARCH").as_deref() {
        // Above the large page that holds the firmware's part of memory.
        Ok("x86_64") => "0x200000",
        // Above the device tree, which QEMU puts at the start of RAM.
        _ => "0x40100000",
    };
    // It is read now and not when this script is compiled, since a kernel with extensions is built by another path.
    let script = std::env::var("CARGO_MANIFEST_DIR").expect("Cargo runs this") + "/../metal.ld";
    println!("cargo::rerun-if-changed={script}");
    // Generic code gives many functions that are alike, and each takes room in every image.
    println!("cargo::rustc-link-arg-bins=--icf=all");
    for argument in
        [&format!("--defsym=IMAGE_START={image_start}"), &format!("-T{script}"), "-Tdefmt.x", "--build-id=fast"]
    {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
}
