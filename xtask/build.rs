//! Puts Ibrik's sources into the command, unless it is built to be a checkout's `cargo xtask`.

#[path = "src/installation/selection.rs"]
mod selection;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Set by `.cargo/config.toml`, which `cargo install --git` does not read.
const IN_CHECKOUT: &str = "IBRIK_IN_CHECKOUT";

fn main() -> io::Result<()> {
    for variable in [IN_CHECKOUT, selection::PREBUILT_VARIABLE] {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    let variable = |name| env::var_os(name).map(PathBuf::from);
    let package = variable("CARGO_MANIFEST_DIR").expect("Cargo runs this");
    let root = package.parent().expect("the package lies in the workspace");

    // `cargo install --path` does read that file, and is told by its profile.
    let is_xtask = variable(IN_CHECKOUT).is_some() && env::var("PROFILE").is_ok_and(|profile| profile == "debug");
    let mut files = Vec::new();
    let prebuilt = variable(selection::PREBUILT_VARIABLE);
    if !is_xtask || prebuilt.is_some() {
        for entry in selection::top_level(root)? {
            watch(&root.join(entry));
        }
        files.extend(selection::sources(root)?.into_iter().map(|name| (root.join(&name), name)));
        if let Some(folder) = prebuilt {
            watch(&folder);
            let names = selection::names(&folder)?.into_iter();
            files.extend(names.map(|name| (folder.join(&name), Path::new(selection::PREBUILT_FOLDER).join(name))));
        }
    }

    let (mut table, mut hash) = (String::new(), DefaultHasher::new());
    for (path, name) in &files {
        (name, fs::read(path)?).hash(&mut hash);
        table += &format!("({:?}, include_bytes!({:?})),\n", text(name)?, text(path)?);
    }
    println!("cargo::rustc-env=IBRIK_CONTENT_HASH={:016x}", hash.finish());
    fs::write(variable("OUT_DIR").expect("Cargo runs this").join("files.rs"), format!("&[{table}]"))
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}

fn text(path: &Path) -> io::Result<&str> {
    path.to_str().ok_or_else(|| io::Error::other(format!("the name {path:?} is not UTF-8; rename it")))
}
