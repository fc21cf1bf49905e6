//! The Rust tests, a case for each package.
//!
//! They use the `dev` profile. It has debug assertions, and shares its dependencies with this command. Tests must
//! unwind, so under `release` they would share nothing with a kernel and optimise Cranelift a second time.

use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, LazyLock};

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;

use super::{Case, Options, Setting};
use crate::kernel::cargo;
use crate::{folders, process};

#[derive(Deserialize)]
struct Workspace {
    packages: Vec<Package>,
    workspace_default_members: Vec<String>,
}

#[derive(Deserialize)]
struct Package {
    id: String,
    name: String,
    manifest_path: PathBuf,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    test: bool,
}

#[derive(Deserialize)]
struct Artifact {
    package_id: String,
    executable: PathBuf,
    profile: Target,
}

pub(super) fn cases(options: &Options) -> Result<Vec<Case>> {
    let metadata = process::read_tool(cargo("metadata", None)?.args(["--no-deps", "--format-version=1"]))?;
    let Workspace { mut packages, workspace_default_members: members } = serde_json::from_str(&metadata)?;
    let case_name = |package: &Package| {
        let folder = package.manifest_path.parent().and_then(|folder| folder.strip_prefix(folders::checkout()).ok());
        format!("unit/{}", folder.unwrap_or(package.name.as_ref()).display())
    };
    packages.retain(|package| members.contains(&package.id) && package.targets.iter().any(|target| target.test));
    let total = packages.len();
    packages.retain(|package| options.matches(&case_name(package)));

    // One build serves all the packages: apart, each would have its own features and its own dependencies.
    let mut selection: Vec<String> = packages.iter().map(|package| format!("--package={}", package.name)).collect();
    if packages.len() == total {
        selection.clear();
    }
    let artifacts = Arc::new(LazyLock::new(move || build(&selection)));
    let mut cases = Vec::new();
    for package in packages {
        let artifacts = artifacts.clone();
        let case = Case::new(case_name(&package), None, move |setting| {
            let artifacts = (**artifacts).as_ref().map_err(|error| anyhow!("{error:#}"))?;
            let folder = package.manifest_path.with_file_name("");
            for artifact in artifacts.iter().filter(|artifact| artifact.package_id == package.id) {
                run(
                    Command::new(&artifact.executable).current_dir(&folder).env("CARGO_MANIFEST_DIR", &folder),
                    setting,
                )?;
            }
            Ok(())
        });
        cases.push(case.slow());
    }
    let documentation = |setting: &Setting| run(cargo("test", None)?.args(["--doc", "--no-fail-fast"]), setting);
    cases.push(Case::new("unit/documentation".to_owned(), None, documentation).slow());
    Ok(cases)
}

fn build(selection: &[String]) -> Result<Vec<Artifact>> {
    let flags = ["--no-run", "--message-format=json-render-diagnostics"];
    let messages = process::read_tool(cargo("test", None)?.args(flags).args(selection))?;
    let artifacts = messages.lines().filter_map(|line| serde_json::from_str::<Artifact>(line).ok());
    Ok(artifacts.filter(|artifact| artifact.profile.test).collect())
}

fn run(command: &mut Command, setting: &Setting) -> Result<()> {
    let output = process::capture(command.arg("--quiet").env("IBRIK_JDK", setting.jdk.home()), b"", setting.limit)?;
    let report = process::excerpt(&String::from_utf8_lossy(&output.stdout));
    ensure!(output.status == Some(0), "{report}\n{}", output.summary());
    Ok(())
}
