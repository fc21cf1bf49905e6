//! What the host does for a program that uses value types: it notices that, and lints the program's use of identity.

mod lint;
mod static_types;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use ibrik_classfile::{ClassFile, values};
use memchr::memmem;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::class_path::Entry;
use crate::folders::{self, Key};
use crate::progress;

const API_CLASS: &str = "ibrik/value/Values";

/// How the classes of some folders and jars stand to value types.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Usage {
    pub uses_values: bool,
    /// Whether they name any class of the API.
    pub uses_api: bool,
    pub brings_api: bool,
}

impl Usage {
    /// A jar is searched once, and again only when its size or time changes.
    pub fn of(paths: &[PathBuf]) -> Result<Self> {
        paths.iter().try_fold(Self::default(), |all, path| {
            let one = if path.is_file() {
                let mut key = Key::default();
                key.add_identity(path)?;
                remembered("api-usage", &key, || Self::search(path))?
            } else {
                Self::search(path)
            };
            Ok(Self {
                uses_values: all.uses_values || one.uses_values,
                uses_api: all.uses_api || one.uses_api,
                brings_api: all.brings_api || one.brings_api,
            })
        })
    }

    fn search(path: &Path) -> Self {
        let Some(mut entry) = Entry::open(path) else { return Self::default() };
        let (api, attribute) = (memmem::Finder::new("ibrik/value/"), memmem::Finder::new("ValueTypes"));
        let states_beliefs =
            |bytes: &[u8]| ClassFile::parse(bytes).is_ok_and(|class| values::beliefs(&class).is_some());
        let (others, mut uses_api) = (["ibrik/Checkpoint", "ibrik/bridge/"].map(memmem::Finder::new), false);
        let uses_values = entry.classes().any(|bytes| {
            uses_api |= others.iter().any(|other| other.find(&bytes).is_some());
            api.find(&bytes).is_some() || attribute.find(&bytes).is_some() && states_beliefs(&bytes)
        });
        uses_api |= uses_values;
        // Under a module path's folder it lies one level down.
        let brings_api = uses_api && entry.names().iter().any(|name| name.ends_with(API_CLASS));
        Self { uses_values, uses_api, brings_api }
    }
}

/// Prints what the lint finds in the classes of `paths`, and fails if any of it is an error.
pub fn check(paths: &[PathBuf]) -> Result<()> {
    let mut key = Key::default();
    // A new build of this command may find more.
    key.add_identity(Path::new("/proc/self/exe"))?;
    for path in paths {
        match path.is_dir().then(|| Entry::Folder(path.clone())) {
            Some(mut folder) => folder.classes().for_each(|bytes| key.add(bytes)),
            None => key.add_identity(path)?,
        }
    }
    let findings = remembered("lint", &key, || {
        let mut entries: Vec<Entry> = paths.iter().filter_map(|path| Entry::open(path)).collect();
        lint::examine(&entries.iter_mut().flat_map(Entry::classes).collect::<Vec<_>>())
    })?;
    findings.iter().for_each(|finding| progress!("{finding}"));
    ensure!(
        !findings.iter().any(|finding| finding.is_error),
        "the virtual machine would refuse to load these classes; correct them, or run all the same with --no-lint"
    );
    Ok(())
}

fn remembered<T: Serialize + DeserializeOwned>(kind: &str, key: &Key, compute: impl FnOnce() -> T) -> Result<T> {
    let path = folders::built("values")?.join(format!("{kind}-{}", key.name()));
    let path = folders::cached(path, |path| Ok(fs::write(path, serde_json::to_vec(&compute())?)?))?;
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}
