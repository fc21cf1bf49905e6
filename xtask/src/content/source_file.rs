//! `App.java` as the entry point: compiled on the host, with the neighbours that it uses.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use ibrik_options::Options;

use crate::setup::Jdk;
use crate::{folders, process, sdk};

/// The program that drives the compiler, in the checkout.
pub const COMPILER_FOLDER: &str = "xtask/java";

/// Compiles into `classes` and returns the main class.
pub fn compile(jdk: &Jdk, source: &Path, options: &Options, classes: &Path) -> Result<String> {
    fs::read(source).with_context(|| format!("cannot read {}", source.display()))?;
    let compiler = jdk.compile(&folders::java_sources(&folders::checkout().join(COMPILER_FOLDER))?, &[], &[])?;
    let mut javac = jdk.tool("java");
    javac.args(["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp"]).arg(compiler).arg("CompileSourceFile");
    javac.arg(source).args(["-encoding", "UTF-8", "-proc:none", "-d"]).arg(classes);
    let class_path = options.class_path.as_deref().unwrap_or(folders::text(classes)?);
    javac.args(["-cp", &format!("{class_path}:{}", folders::text(&sdk::jar(jdk)?)?)]);
    let modules = &options.modules;
    let release = options.source_release.as_deref().or(modules.enable_preview.then_some(Jdk::VERSION));
    javac.args(release.iter().flat_map(|release| ["--source", release]));
    javac.args(modules.enable_preview.then_some("--enable-preview"));
    javac.args(modules.module_path.iter().map(|path| format!("--module-path={path}")));
    javac.args(modules.add_modules.iter().map(|names| format!("--add-modules={names}")));
    javac.args(modules.add_exports.iter().map(|export| format!("--add-exports={export}")));
    let output = process::capture(&mut javac, b"", std::time::Duration::MAX)?;
    let messages = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status == Some(0), "cannot compile {}:\n{}", source.display(), messages.trim_end());
    Ok(String::from_utf8(output.stdout)?)
}
