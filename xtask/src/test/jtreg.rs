//! OpenJDK's regression tests, as the lists in `tests/jtreg` name them. Each is one file that passes by exiting with 0.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};

use super::modes::Mode;
use super::program::{repeat_line, run_command};
use super::{Case, KnownFailure, Setting};
use crate::board::{BOARDS, Board};
use crate::kernel::Kernel;
use crate::setup::{self, Jdk};
use crate::{folders, process, progress};

const KNOWN_FAILURES: &str = "known-failures.txt";
/// The list that runs under QEMU, and not on `hosted`, which has its tests from the other lists.
const EMULATED_LIST: &str = "emulated";
const EMULATED_BOARDS: [&str; 2] = ["qemu-virt", "qemu-microvm"];
/// These test a compiler, so they run in `eager` mode as well.
const COMPILER_TESTS: &str = "test/hotspot/jtreg/compiler/";
/// These test threads, so they run on several CPUs as well.
const CONCURRENT_TESTS: [&str; 2] = ["test/jdk/java/util/concurrent/", "test/jdk/java/lang/Thread"];
const MEMORY: &str = "1G";

/// The tests of one list, which are compiled together when the first of them runs.
struct List {
    paths: Vec<String>,
    is_compiled: Mutex<bool>,
}

impl List {
    fn classes(&self, jdk: &Jdk, source: &Path) -> Result<PathBuf> {
        let mut is_compiled = self.is_compiled.lock().expect("no holder panics");
        if !*is_compiled {
            self.compile(jdk)?;
            *is_compiled = true;
        }
        let classes = class_folder(jdk, source)?;
        match fs::read_to_string(classes.join("errors")) {
            Ok(errors) => bail!("it does not compile:\n{}", process::excerpt(&errors)),
            Err(_) => Ok(classes),
        }
    }

    fn compile(&self, jdk: &Jdk) -> Result<()> {
        let tree = setup::openjdk_tests()?;
        let _alone = folders::lock(&folders::built("jtreg")?, || ())?;
        let (mut arguments, mut folders) = (Vec::new(), BTreeSet::new());
        // A test that the tree lacks fails by itself.
        for source in self.paths.iter().map(|path| tree.join(path)).filter(|source| source.is_file()) {
            let classes = class_folder(jdk, &source)?;
            if !classes.exists() && folders.insert(classes.clone()) {
                arguments.extend([source, classes]);
            }
        }
        if arguments.is_empty() {
            return Ok(());
        }
        progress!("Compiling {} of OpenJDK's tests", folders.len());
        let mut java = jdk.tool("java");
        java.args(["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]).arg(list_folder().join("CompileEach.java"));
        process::run_tool(java.args(arguments))
    }
}

fn list_folder() -> PathBuf {
    folders::checkout().join("tests/jtreg")
}

fn class_folder(jdk: &Jdk, source: &Path) -> Result<PathBuf> {
    let mut key = jdk.key();
    key.add_content(source)?;
    Ok(folders::built("jtreg")?.join(key.name()))
}

/// The binary name of the class that is named after the source.
fn main_class(classes: &Path, source: &Path) -> Result<String> {
    let file = Path::new(source.file_name().unwrap_or_default()).with_extension("class");
    let found = walkdir::WalkDir::new(classes).into_iter().flatten().find(|entry| entry.file_name() == file);
    let path = found.context("no class is named after its file")?.into_path().with_extension("");
    Ok(folders::text(path.strip_prefix(classes)?)?.replace('/', "."))
}

fn run(setting: &Setting, list: &List, path: &str, board: &Board, mode: &Mode, cause: Option<&str>) -> Result<()> {
    let source = setup::openjdk_tests()?.join(path);
    let classes = list.classes(setting.jdk, &source)?;
    let mut command = run_command(setting.jdk, board);
    command.args(["--memory", MEMORY, "--cpus", &mode.cpus(1).to_string(), "--"]);
    command.args(mode.options(0)).args(["-ea", "-cp"]).arg(&classes);
    let output = process::capture(command.arg(main_class(&classes, &source)?), b"", setting.limit)?;
    match cause {
        None => ensure!(output.status == Some(0), "{}: {}", repeat_line(&command), output.summary()),
        Some(_) if output.status == Some(0) => bail!("it passes now; take it out of tests/jtreg/{KNOWN_FAILURES}"),
        Some(cause) => bail!(KnownFailure(cause.to_owned())),
    }
    Ok(())
}

/// Maps each path to the comment above it.
fn causes(text: &str) -> Result<HashMap<&str, &str>> {
    let (mut causes, mut cause) = (HashMap::new(), None);
    for line in text.lines().filter(|line| !line.is_empty()) {
        match line.strip_prefix("# ") {
            Some(comment) => cause = Some(comment),
            None => drop(causes.insert(line, cause.with_context(|| format!("give the cause above {line}"))?)),
        }
    }
    Ok(causes)
}

pub(super) fn cases() -> Result<Vec<Case>> {
    let read = |path: &Path| fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()));
    let known_failures = read(&list_folder().join(KNOWN_FAILURES))?;
    let causes = causes(&known_failures).context(KNOWN_FAILURES)?;
    let is_list = |file: &PathBuf| file.extension().is_some_and(|end| end == "txt") && !file.ends_with(KNOWN_FAILURES);
    let mut cases = Vec::new();
    for file in folders::entries(&list_folder())?.into_iter().filter(is_list) {
        let list_name = file.file_stem().unwrap_or_default().to_string_lossy();
        let paths = read(&file)?.lines().map(str::to_owned).collect();
        let list = Arc::new(List { paths, is_compiled: Mutex::new(false) });
        let is_wanted = |board: &&Board| match list_name == EMULATED_LIST {
            true => EMULATED_BOARDS.contains(&board.name),
            false => board.qemu.is_none(),
        };
        for (board, path) in
            BOARDS.iter().filter(is_wanted).flat_map(|board| list.paths.iter().map(move |path| (board, path)))
        {
            let is_concurrent = CONCURRENT_TESTS.iter().any(|folder| path.starts_with(folder));
            let modes = match path {
                _ if path.starts_with(COMPILER_TESTS) => &["mixed", "eager"][..],
                _ if is_concurrent && !causes.contains_key(path.as_str()) => {
                    &["mixed", "g1-2", "g1-4", "serial-2", "serial-4"]
                }
                _ => &["mixed"],
            };
            let test = path.trim_start_matches("test/jdk/").trim_start_matches("test/hotspot/jtreg/");
            for mode in modes {
                let name = format!("jtreg/{list_name}/{}/{}/{mode}", test.trim_end_matches(".java"), board.name);
                let cause = causes.get(path.as_str()).map(ToString::to_string);
                let (list, path, mode) = (list.clone(), path.clone(), Mode::named(mode)?);
                let check = move |setting: &Setting| run(setting, &list, &path, board, mode, cause.as_deref());
                cases.push(Case { is_default: false, ..Case::new(name, Some(Kernel::java(board)), check) });
            }
        }
    }
    Ok(cases)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_known_failure_has_the_cause_above_it() {
        let found = causes("# One\na\nb\n\n# Two\nc\n").unwrap();
        assert_eq!(found, HashMap::from([("a", "One"), ("b", "One"), ("c", "Two")]));
        assert!(causes("a\n# Late\n").is_err());
    }
}
