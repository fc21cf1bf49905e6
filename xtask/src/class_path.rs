//! Reads class files, on the host, out of the folders and jars of a class path.

use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ibrik_classfile::modified_utf8;
use walkdir::WalkDir;
use zip::ZipArchive;

const SUFFIX: &str = ".class";
/// Far beyond what a compiler writes; a jar may claim any size.
const CLASS_SIZE_LIMIT: u64 = 64 << 20;

/// One entry of a class path. Names are internal ones, such as `java/util/Map$Entry`.
pub enum Entry {
    Folder(PathBuf),
    Jar(ZipArchive<BufReader<File>>),
}

impl Entry {
    /// `None` for a file that is no jar, which the class loader passes over too.
    pub fn open(path: &Path) -> Option<Self> {
        if path.is_dir() {
            return Some(Self::Folder(path.to_owned()));
        }
        let file = path.is_file().then(|| File::open(path).ok())??;
        ZipArchive::new(BufReader::new(file)).ok().map(Self::Jar)
    }

    /// The names of all its classes, sorted.
    pub fn names(&self) -> Vec<String> {
        let class_name = |file: &str| file.strip_suffix(SUFFIX).map(str::to_owned);
        let mut names: Vec<String> = match self {
            Self::Folder(folder) => {
                let files = WalkDir::new(folder).follow_links(true).into_iter().flatten();
                files.filter_map(|file| class_name(file.path().strip_prefix(folder).ok()?.to_str()?)).collect()
            }
            Self::Jar(archive) => archive.file_names().filter_map(class_name).collect(),
        };
        names.sort();
        names
    }

    pub fn read(&mut self, name: &str) -> Result<Option<Vec<u8>>> {
        let file = format!("{name}{SUFFIX}");
        match self {
            Self::Folder(folder) => {
                let path = folder.join(&file);
                let read = || fs::read(&path).with_context(|| format!("cannot read {}", path.display()));
                path.is_file().then(read).transpose()
            }
            Self::Jar(archive) => {
                let Some(index) = archive.index_for_name(&file) else { return Ok(None) };
                let mut bytes = Vec::new();
                let mut read = || anyhow::Ok(archive.by_index(index)?.take(CLASS_SIZE_LIMIT).read_to_end(&mut bytes)?);
                read().with_context(|| format!("cannot read {file} from its jar"))?;
                Ok(Some(bytes))
            }
        }
    }

    /// The bytes of each class. One that cannot be read is left for the class loader to report.
    pub fn classes(&mut self) -> impl Iterator<Item = Vec<u8>> {
        self.names().into_iter().filter_map(|name| self.read(&name).ok()?)
    }
}

/// A name from a class file.
pub fn text(modified_utf8: &[u8]) -> String {
    modified_utf8::Display(modified_utf8).to_string()
}

/// A class's name as `Class.getName` gives it.
pub fn binary_name(internal_name: &[u8]) -> String {
    text(internal_name).replace('/', ".")
}
