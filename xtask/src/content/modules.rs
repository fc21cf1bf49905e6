//! `--modules`: a `lib/modules` with only some of the JDK's modules. It needs no `jlink`, which not every JDK can run.

use std::collections::HashSet;
use std::fs;

use anyhow::{Context, Result};
use ibrik_jimage::Image;

use crate::setup::Jdk;
use crate::{process, progress, spelling};

/// With it, the JDK finds its modules by their descriptors, and not in the list that was generated for all of them.
pub const FIND_BY_DESCRIPTORS: (&str, &str) = ("jdk.system.module.finder.disableFastPath", "true");

/// The modules that `names` require, and themselves.
fn resolve(jdk: &Jdk, names: &[String]) -> Result<Vec<String>> {
    let list = |options: &[&str]| -> Result<Vec<String>> {
        let text = process::read_tool(jdk.tool("java").args(options).arg("--list-modules"))?;
        Ok(text.lines().filter_map(|line| line.split(['@', ' ']).next()).map(str::to_owned).collect())
    };
    let known = list(&[])?;
    for name in names {
        spelling::choose("module", name, &known, String::as_str)?;
    }
    list(&["--limit-modules", &names.join(",")])
}

/// The classes that the JDK expects a start to load stay uncompressed.
pub fn subset(jdk: &Jdk, names: &[String]) -> Result<Vec<u8>> {
    let modules = resolve(jdk, names)?;
    progress!("Packing {}", modules.join(", "));
    let list = fs::read_to_string(jdk.home().join("lib/classlist")).unwrap_or_default();
    let first_classes: HashSet<&str> = list.lines().filter_map(|line| line.split(' ').next()).collect();
    let is_urgent = |path: &str| {
        path.strip_suffix(".class").is_some_and(|class| class == "module-info" || first_classes.contains(class))
    };
    let path = jdk.home().join("lib/modules");
    let whole = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(Image::parse(&whole)?.subset(&Vec::from_iter(modules.iter().map(String::as_str)), is_urgent)?)
}
