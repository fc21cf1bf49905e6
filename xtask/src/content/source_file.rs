//! `App.java` as the entry point: compiled on the host, with the neighbours that it uses.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use ibrik_options::Options;

use crate::setup::Jdk;
use crate::{folders, process, sdk};

/// Compiles into `classes` and returns the main class: the one named after the file, or else the file's first.
pub fn compile(jdk: &Jdk, source: &Path, options: &Options, classes: &Path) -> Result<String> {
    let text = fs::read(source).with_context(|| format!("cannot read {}", source.display()))?;
    let package = package(&String::from_utf8_lossy(&text));
    let source_path = fs::canonicalize(source)?;
    let root = source_path.ancestors().nth(1 + package.matches('.').count()).unwrap_or(Path::new("/"));

    let mut javac = jdk.javac();
    javac.arg("-d").arg(classes).arg("--source-path").arg(root);
    let class_path = options.class_path.as_deref().unwrap_or(folders::text(classes)?);
    javac.args(["-cp", &format!("{class_path}:{}", folders::text(&sdk::jar(jdk)?)?)]);
    let modules = &options.modules;
    let release = options.source_release.as_deref().or(modules.enable_preview.then_some(Jdk::VERSION));
    javac.args(release.iter().flat_map(|release| ["--source", release]));
    javac.args(modules.enable_preview.then_some("--enable-preview"));
    javac.args(modules.module_path.iter().map(|path| format!("--module-path={path}")));
    javac.args(modules.add_modules.iter().map(|names| format!("--add-modules={names}")));
    javac.args(modules.add_exports.iter().map(|export| format!("--add-exports={export}")));
    // The verbose lines, all in brackets, name the top-level classes in order.
    let output = process::capture(javac.arg("-verbose").arg(source), b"", std::time::Duration::MAX)?;
    let report = String::from_utf8_lossy(&output.stderr);
    let messages: Vec<&str> = report.lines().filter(|line| !line.starts_with('[')).collect();
    ensure!(output.status == Some(0), "cannot compile {}:\n{}", source.display(), messages.join("\n"));

    let named = package + &source.file_stem().unwrap_or_default().to_string_lossy();
    let mut declared = report.lines().filter_map(|line| line.strip_prefix("[checking ")?.strip_suffix(']'));
    let main = declared.clone().find(|class| *class == named).or_else(|| declared.next());
    Ok(main.with_context(|| format!("{} declares no class", source.display()))?.to_owned())
}

/// What the names of a source's classes start with: its package and a dot, or nothing.
fn package(source: &str) -> String {
    let mut rest = source.trim_start();
    while let Some(end) =
        [("//", "\n"), ("/*", "*/")].iter().find_map(|(start, end)| rest.starts_with(start).then_some(end))
    {
        rest = rest[2..].split_once(end).map_or("", |(_, after)| after.trim_start());
    }
    let name = rest.strip_prefix("package").filter(|rest| rest.starts_with(char::is_whitespace));
    name.and_then(|name| name.split_once(';')).map_or(String::new(), |(name, _)| format!("{}.", name.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_package_after_comments() {
        assert_eq!(package("// package x;\n/*\npackage y; */ package a.b ;\nclass C {}"), "a.b.");
        assert_eq!(package("class C { String s = \"package z;\"; }"), "");
        assert_eq!(package("/* open"), "");
    }
}
