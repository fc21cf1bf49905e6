//! Finds a class where the application's class loader would: in the JDK, and else on the class path.

use std::cell::RefCell;
use std::path::PathBuf;

use anyhow::{Result, bail};
use ibrik_jimage::Image;

use crate::class_path::Entry;

pub struct Classes<'a> {
    jdk: Image<'a>,
    class_path: RefCell<Vec<Entry>>,
}

pub struct Found {
    pub bytes: Vec<u8>,
    pub is_in_jdk: bool,
}

impl<'a> Classes<'a> {
    pub fn new(jdk: Image<'a>, paths: &[PathBuf]) -> Self {
        Self { jdk, class_path: RefCell::new(paths.iter().filter_map(|path| Entry::open(path)).collect()) }
    }

    /// Looks up an internal name.
    pub fn find(&self, name: &str) -> Result<Option<Found>> {
        let module = name.rsplit_once('/').and_then(|(package, _)| self.jdk.module_of_package(package.as_bytes()));
        if let Some(resource) = module.and_then(|module| self.jdk.find(module, format!("{name}.class").as_bytes())) {
            return Ok(Some(Found { bytes: resource.bytes()?.into_owned(), is_in_jdk: true }));
        }
        let bytes = self.class_path.borrow_mut().iter_mut().find_map(|entry| entry.read(name).transpose());
        Ok(bytes.transpose()?.map(|bytes| Found { bytes, is_in_jdk: false }))
    }

    /// The internal name of what the user typed, in which a dot may stand for the `$` of a nested class.
    pub fn resolve(&self, typed: &str) -> Result<String> {
        let mut name = typed.replace('.', "/");
        while self.find(&name)?.is_none() {
            let Some(slash) = name.rfind('/') else {
                bail!(
                    "the class {typed} is neither in the JDK nor on the class path; give its full name, and its folder or jar with -cp"
                )
            };
            name.replace_range(slash..=slash, "$");
        }
        Ok(name)
    }
}
