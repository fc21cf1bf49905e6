//! Which files an installed command carries. The build script shares this, so it uses only the standard library.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// Names a folder of kernels and loaders for the build script to add.
pub const PREBUILT_VARIABLE: &str = "IBRIK_PREBUILT";
/// Where they lie among the sources.
pub const PREBUILT_FOLDER: &str = "prebuilt";

/// What is needed besides the crates.
const OTHERS: [&str; 4] = [".cargo", "Cargo.lock", "Cargo.toml", "examples"];

/// All that kernels, the API and the examples are built from, by paths from `root`.
pub fn sources(root: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut pending, mut files) = (top_level(root)?, Vec::new());
    while let Some(name) = pending.pop() {
        let path = root.join(&name);
        if path.is_file() {
            files.push(name);
        } else if path.is_dir() && !path.join("CACHEDIR.TAG").exists() {
            pending.extend(names(&path)?.into_iter().map(|child| name.join(child)));
        }
    }
    files.sort();
    Ok(files)
}

/// The entries of `root` that hold the sources. Whatever else a user keeps in a checkout stays out.
pub fn top_level(root: &Path) -> io::Result<Vec<PathBuf>> {
    let is_crate = |folder: PathBuf| folder.join("Cargo.toml").is_file();
    let has_crates = |folder: PathBuf| names(&folder).into_iter().flatten().any(|name| is_crate(folder.join(name)));
    let mut entries = names(root)?;
    entries.retain(|name| {
        OTHERS.iter().any(|other| name == *other) || is_crate(root.join(name)) || has_crates(root.join(name))
    });
    Ok(entries)
}

/// The names in a folder, sorted.
pub fn names(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().into())).collect::<io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}
