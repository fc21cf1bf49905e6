//! The command outside a checkout.
//!
//! An installed command carries Ibrik's sources, and the one that `dist` makes carries kernels too. It unpacks them
//! into a folder of the cache that is named after their hash. That folder then stands in for the checkout, and never
//! changes: what has been built there once is up to date for good.

mod dist;
mod selection;

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};

pub use dist::{Options, dist};
pub use selection::{sources, top_level};

use crate::folders;

/// Paths and contents; none in a checkout's `cargo xtask`.
static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));
static UNPACKED: OnceLock<PathBuf> = OnceLock::new();

pub fn is_installed() -> bool {
    !FILES.is_empty() && !cfg!(test)
}

pub fn require_checkout(task: &str) -> Result<()> {
    ensure!(!is_installed(), "`{task}` needs a checkout of Ibrik; clone one, and run `cargo xtask {task}` in it");
    Ok(())
}

/// Makes `root` usable.
pub fn unpack() -> Result<()> {
    if is_installed() {
        let name = concat!("ibrik-", env!("CARGO_PKG_VERSION"), "-", env!("IBRIK_CONTENT_HASH"));
        let folder = folders::cache()?.join(name);
        let folder = folders::cached(folder.clone(), |partial| write_files(FILES.iter().copied(), partial))
            .with_context(|| format!("cannot unpack Ibrik into {}", folder.display()))?;
        UNPACKED.get_or_init(|| folder);
    }
    Ok(())
}

/// The root of the unpacked sources, if the command is installed.
pub fn root() -> Option<&'static Path> {
    is_installed().then(|| UNPACKED.get().expect("a task that uses the sources has them unpacked").as_path())
}

/// A kernel or a loader that came with the command.
pub fn prebuilt(name: &str) -> Option<PathBuf> {
    Some(root()?.join(selection::PREBUILT_FOLDER).join(name)).filter(|path| path.is_file())
}

fn write_files<'a>(files: impl Iterator<Item = (&'a str, &'a [u8])>, root: &Path) -> Result<()> {
    for (name, bytes) in files {
        let path = root.join(name);
        fs::create_dir_all(path.parent().expect("it lies below the root"))?;
        let mode = if Path::new(name).starts_with(selection::PREBUILT_FOLDER) { 0o777 } else { 0o666 };
        File::options().write(true).create_new(true).mode(mode).open(path)?.write_all(bytes)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{kernel, process};

    #[test]
    fn the_carried_sources_are_a_whole_workspace() {
        let (root, copy) = (folders::checkout(), folders::scratch().unwrap());
        let names = sources(root).unwrap();
        let contents = Vec::from_iter(names.iter().map(|name| fs::read(root.join(name)).unwrap()));
        let files = names.iter().zip(&contents).map(|(name, bytes)| (name.to_str().unwrap(), bytes.as_slice()));
        write_files(files, copy.path()).unwrap();

        let packages = |folder: &Path| {
            let mut cargo = kernel::cargo("metadata", None).unwrap();
            let text = process::read_tool(cargo.current_dir(folder).args(["--no-deps", "--format-version=1"])).unwrap();
            let metadata: serde_json::Value = serde_json::from_str(&text).unwrap();
            let packages = metadata["packages"].as_array().unwrap().iter();
            Vec::from_iter(
                packages.map(|package| (package["name"].clone(), package["targets"].as_array().unwrap().len())),
            )
        };
        assert_eq!(packages(copy.path()), packages(root));
        for needed in [".cargo/config.toml", "Cargo.lock", crate::board::X86_64.target, "examples/hello", "vm/api"] {
            assert!(copy.path().join(needed).exists(), "{needed}");
        }
    }

    #[test]
    fn builds_and_a_users_files_are_not_carried() {
        let root = folders::scratch().unwrap();
        let kept = ["Cargo.toml", "kernel/Cargo.toml", "kernel/src/entry.s", "vm/api/A.java", "vm/heap/Cargo.toml"];
        let left = ["app.img", "out/app.jar", "target/debug/ibrik", "kernel/target/CACHEDIR.TAG", "kernel/target/x"];
        write_files(kept.into_iter().chain(left).map(|name| (name, &[][..])), root.path()).unwrap();
        assert_eq!(sources(root.path()).unwrap(), kept.map(PathBuf::from));
    }
}
