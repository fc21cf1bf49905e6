//! Copies what class paths and module paths name to where the same words lead in the guest.

use std::collections::HashSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ibrik_volume::Builder;
use walkdir::WalkDir;

use super::{ExtraFile, WORKING_DIRECTORY, guest_path, manifest};
use crate::{folders, progress};

/// A folder beyond either limit is more likely a whole project or a home than a tree of classes.
const FOLDER_ENTRY_LIMIT: usize = 20_000;
const FOLDER_MEBIBYTE_LIMIT: u64 = 256;

pub struct Tree<'a> {
    pub volume: Builder,
    /// The host's folders and jars in which the guest looks for classes.
    pub class_sources: Vec<PathBuf>,
    extra_files: &'a [ExtraFile],
    /// Manifests may name one another in a circle.
    visited: HashSet<PathBuf>,
}

impl<'a> Tree<'a> {
    pub fn new(extra_files: &'a [ExtraFile]) -> Result<Self> {
        let mut tree = Self { volume: Builder::new(), class_sources: Vec::new(), extra_files, visited: HashSet::new() };
        tree.volume.add_folder(WORKING_DIRECTORY)?;
        for file in extra_files {
            tree.copy(&file.guest, &file.host)?;
        }
        Ok(tree)
    }

    /// Returns the class path with its wildcards expanded, as the `java` launcher does.
    pub fn add_class_path(&mut self, class_path: &str) -> Result<String> {
        let mut entries = Vec::new();
        for entry in class_path.split(':') {
            let jars = self.expand_wildcard(entry)?;
            entries.extend(if jars.is_empty() { vec![entry.to_owned()] } else { jars });
        }
        for entry in &entries {
            match fs::canonicalize(self.host_path(entry)) {
                // The class loader follows a link before it resolves the manifest's paths.
                Ok(host) => self.add_with_dependencies(guest_path(entry), host)?,
                Err(_) => progress!("warning: the class path entry {entry} matches no file or folder"),
            }
        }
        Ok(entries.join(":"))
    }

    pub fn add_main_jar(&mut self, jar: &str) -> Result<()> {
        let host = fs::canonicalize(self.host_path(jar)).with_context(|| format!("cannot open the jar {jar}"))?;
        ensure!(host.is_file(), "{jar} is not a jar; for a folder of classes use: -cp {jar} MAIN_CLASS");
        let manifest = manifest::read(&host).with_context(|| format!("{jar} is not a valid jar"))?;
        ensure!(manifest.has_main_class, "the manifest of {jar} has no Main-Class; use: -cp {jar} MAIN_CLASS");
        self.add_with_dependencies(guest_path(jar), host)
    }

    pub fn add_module_path(&mut self, module_path: &str) -> Result<()> {
        for entry in module_path.split(':') {
            match self.host_path(entry) {
                host if host.exists() => {
                    self.add(&guest_path(entry), &host)?;
                    let inside = folders::entries(&host).unwrap_or_default().into_iter();
                    let jars = inside.filter(|path| path.extension().is_some_and(|extension| extension == "jar"));
                    self.class_sources.extend(jars.chain([host]));
                }
                _ => progress!("warning: the module path entry {entry} matches no file or folder"),
            }
        }
        Ok(())
    }

    /// The host's file for a guest path that `--file` provides.
    fn provided(&self, guest: &Path) -> Option<PathBuf> {
        let guest = normalize(guest);
        self.extra_files.iter().rev().find_map(|file| {
            let mut host = file.host.clone();
            host.extend(guest.strip_prefix(normalize(&file.guest)).ok()?);
            host.exists().then_some(host)
        })
    }

    fn host_path(&self, typed: &str) -> PathBuf {
        self.provided(&guest_path(typed)).unwrap_or_else(|| if typed.is_empty() { "." } else { typed }.into())
    }

    /// The jars that `folder/*` stands for; none for any other entry.
    fn expand_wildcard(&self, entry: &str) -> Result<Vec<String>> {
        let folder = entry.strip_suffix('*').filter(|folder| folder.is_empty() || folder.ends_with('/'));
        let Some(folder) = folder.filter(|folder| self.host_path(folder).is_dir()) else { return Ok(Vec::new()) };
        let paths = folders::entries(&self.host_path(folder))?;
        let names = paths.iter().filter_map(|path| path.file_name()?.to_str());
        let jars = names.filter(|name| name.ends_with(".jar") || name.ends_with(".JAR"));
        Ok(jars.map(|name| format!("{folder}{name}")).collect())
    }

    fn add_with_dependencies(&mut self, guest: PathBuf, host: PathBuf) -> Result<()> {
        let mut pending = vec![(guest, host)];
        while let Some((guest, host)) = pending.pop() {
            self.add(&guest, &host)?;
            if !self.visited.insert(normalize(&guest)) {
                continue;
            }
            self.class_sources.push(host.clone());
            // The class loader passes over a broken jar and an absent dependency in silence.
            for dependency in manifest::read(&host).map(|manifest| manifest.class_path).unwrap_or_default() {
                let beside = |jar: &Path| normalize(&jar.with_file_name("").join(&dependency));
                let host = self.provided(&beside(&guest)).unwrap_or_else(|| beside(&host));
                if host.exists() {
                    pending.push((beside(&guest), host));
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, guest: &Path, host: &Path) -> Result<()> {
        if self.provided(guest).is_some() {
            return Ok(());
        }
        if host.is_dir() {
            check_size(host)?;
        }
        self.copy(guest, host)?;
        // What the user placed wins over what came along with a folder.
        for file in self.extra_files.iter().filter(|file| normalize(&file.guest).starts_with(normalize(guest))) {
            self.copy(&file.guest, &file.host)?;
        }
        Ok(())
    }

    fn copy(&mut self, guest: &Path, host: &Path) -> Result<()> {
        // `bin/../lib` leads anywhere only if `bin` exists.
        for step_back in guest.ancestors().filter(|path| path.ends_with("..")) {
            self.volume.add_folder(step_back.parent().unwrap_or(step_back))?;
        }
        Ok(self.volume.add_host(guest, host)?)
    }
}

/// Stops at the limit, so that a huge folder is refused as quickly as one that is barely too large.
fn check_size(folder: &Path) -> Result<()> {
    let mut bytes = 0;
    for (count, entry) in WalkDir::new(folder).follow_links(true).into_iter().enumerate() {
        bytes += entry.and_then(|entry| entry.metadata()).map_or(0, |metadata| metadata.len());
        ensure!(
            count <= FOLDER_ENTRY_LIMIT && bytes <= FOLDER_MEBIBYTE_LIMIT << 20,
            "{} is to be searched for classes, but holds over {FOLDER_ENTRY_LIMIT} files or {FOLDER_MEBIBYTE_LIMIT} MiB; \
             name just the classes' folder or jar with -cp, or add this folder with --file to copy it all",
            folder.display()
        );
    }
    Ok(())
}

/// Resolves `..` in an absolute path without looking at any file, as URLs do.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}
