//! Where things lie on the host, and how they get there without disturbing a concurrent run.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use tempfile::TempDir;
use twox_hash::XxHash3_128;

use crate::installation;

/// The root of the checkout. An installed command has a copy in the cache, without `tests` and `docs`.
pub fn checkout() -> &'static Path {
    let built_from = || Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the package lies in the workspace");
    installation::root().unwrap_or_else(built_from)
}

/// Cargo's target folder. An installed command shares its own with no other version or project.
pub fn target() -> Result<PathBuf> {
    match env::var_os("CARGO_TARGET_DIR").filter(|folder| !folder.is_empty() && !installation::is_installed()) {
        Some(folder) => Ok(std::path::absolute(folder)?),
        None => Ok(checkout().join("target")),
    }
}

/// A folder for what is made from the checkout, which `cargo clean` removes.
pub fn built(name: &str) -> Result<PathBuf> {
    create(target()?.join("ibrik").join(name))
}

/// The user's cache, for what all checkouts share.
pub fn cache() -> Result<PathBuf> {
    let base = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|folder| folder.is_absolute())
        .or_else(|| Some(env::home_dir()?.join(".cache")))
        .context("there is no home folder for the cache; set XDG_CACHE_HOME to an absolute path")?;
    create(base.join("ibrik"))
}

/// A folder that is removed when dropped.
pub fn scratch() -> Result<TempDir> {
    tempfile::Builder::new().prefix("ibrik-").tempdir().context("cannot make a temporary folder; check TMPDIR")
}

fn create(folder: PathBuf) -> Result<PathBuf> {
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(folder)
}

/// Waits for sole use of `path` among threads and processes, and holds it until the result is dropped.
/// It calls `before_waiting` if another holds it now.
pub fn lock(path: &Path, before_waiting: impl FnOnce()) -> Result<fs::File> {
    let path = path.with_added_extension("lock");
    let file = fs::File::create(&path).with_context(|| format!("cannot create {}", path.display()))?;
    if file.try_lock().is_err() {
        before_waiting();
        file.lock().with_context(|| format!("cannot lock {}", path.display()))?;
    }
    Ok(file)
}

/// Returns `path`, having `make` it first if it is absent. It appears whole or not at all.
pub fn cached(path: PathBuf, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    if path.exists() {
        return Ok(path);
    }
    let _lock = lock(&path, || ())?;
    if !path.exists() {
        let partial = path.with_added_extension("partial");
        if partial.is_dir() {
            fs::remove_dir_all(&partial)?;
        }
        make(&partial)?;
        fs::rename(&partial, &path).with_context(|| format!("cannot create {}", path.display()))?;
    }
    Ok(path)
}

/// Names a cache entry after everything that it is made from.
#[derive(Default)]
pub struct Key(XxHash3_128);

impl Key {
    pub fn add(&mut self, part: impl AsRef<[u8]>) {
        self.0.write(&part.as_ref().len().to_le_bytes());
        self.0.write(part.as_ref());
    }

    pub fn add_content(&mut self, file: &Path) -> Result<()> {
        self.add(fs::read(file).with_context(|| format!("cannot read {}", file.display()))?);
        Ok(())
    }

    /// Adds a file by its path, size and time, which is quicker than reading it.
    pub fn add_identity(&mut self, file: &Path) -> Result<()> {
        let metadata = fs::metadata(file).with_context(|| format!("cannot read {}", file.display()))?;
        self.add(format!("{file:?} {} {:?}", metadata.len(), metadata.modified()?));
        Ok(())
    }

    pub fn name(&self) -> String {
        format!("{:032x}", self.0.finish_128())
    }
}

/// The entries of a folder, sorted.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>();
    let mut paths = list().with_context(|| format!("cannot list {}", folder.display()))?;
    paths.sort();
    Ok(paths)
}

/// The Java sources directly in a folder, sorted.
pub fn java_sources(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = entries(folder)?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "java"));
    Ok(paths)
}

/// A path as Java sees it.
pub fn text(path: &Path) -> Result<&str> {
    path.to_str().with_context(|| format!("the name {path:?} is not UTF-8; rename it"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_entry_is_not_cached_and_a_made_one_is() {
        let folder = scratch().unwrap();
        let path = folder.path().join("entry");
        let failed = cached(path.clone(), |partial| {
            fs::create_dir(partial)?;
            anyhow::bail!("interrupted")
        });
        assert!(failed.is_err() && !path.exists());
        cached(path.clone(), |partial| Ok(fs::write(partial, "first")?)).unwrap();
        cached(path.clone(), |partial| Ok(fs::write(partial, "second")?)).unwrap();
        assert_eq!(fs::read_to_string(path).unwrap(), "first");
    }
}
