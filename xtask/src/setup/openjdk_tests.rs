//! OpenJDK's regression tests. They are under the GPL, so they stay in the cache and out of the checkout.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{NO_INSTALL, may_install, program};
use crate::process::{self, find_program};
use crate::{folders, progress};

const SOURCE_PACKAGE: &str = "openjdk-25";
/// The first Debian release that has the package.
const SUITE: &str = "trixie";
const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";
const FOLDERS: [&str; 2] = ["*/test/jdk/java", "*/test/hotspot/jtreg"];

/// Returns the folder that holds `test/`, fetching Debian's source package first if need be.
pub fn openjdk_tests() -> Result<PathBuf> {
    let path = folders::cache()?.join(format!("{SOURCE_PACKAGE}-tests"));
    let advice = format!("cannot fetch OpenJDK's tests; put the `test` folder of its sources in {}", path.display());
    folders::cached(path, fetch).context(advice)
}

fn fetch(destination: &Path) -> Result<()> {
    ensure!(may_install(), "{NO_INSTALL} is set");
    find_program("apt-get").context("apt-get is not on PATH")?;
    program("xz", "xz-utils")?;
    progress!("Fetching Debian's source package {SOURCE_PACKAGE} for its tests");
    let state = folders::scratch()?;
    let archive = download(state.path())?;
    fs::create_dir(destination)?;
    let mut tar = Command::new("tar");
    tar.arg("-xJf").arg(archive).arg("-C").arg(destination);
    process::run_tool(tar.args(["--strip-components=1", "--wildcards", "--no-wildcards-match-slash"]).args(FOLDERS))
}

/// Apt keeps all its lists in `state`, so it needs no rights and the system's stay as they are.
fn download(state: &Path) -> Result<PathBuf> {
    for folder in ["lists/partial", "cache/archives/partial", "parts"] {
        fs::create_dir_all(state.join(folder))?;
    }
    fs::write(state.join("sources.list"), format!("deb-src [signed-by={KEYRING}] {} {SUITE} main\n", mirror()?))?;
    let user = process::read_tool(Command::new("id").arg("-un"))?;
    let places = [
        ("Dir::Etc::SourceList", "sources.list"),
        ("Dir::Etc::SourceParts", "parts"),
        ("Dir::State::Lists", "lists"),
        ("Dir::Cache", "cache"),
    ];
    for action in [&["update"][..], &["source", "--download-only", SOURCE_PACKAGE]] {
        let mut apt = Command::new("apt-get");
        apt.current_dir(state).args(["-qq", "-o", &format!("APT::Sandbox::User={}", user.trim_end())]);
        for (setting, place) in places {
            apt.args(["-o", &format!("{setting}={}", state.join(place).display())]);
        }
        process::run_tool(apt.args(action))?;
    }
    let is_upstream = |path: &PathBuf| path.to_string_lossy().ends_with(".orig.tar.xz");
    folders::entries(state)?.into_iter().find(is_upstream).context("the package has no archive of the sources")
}

/// The Debian mirror that the system uses.
fn mirror() -> Result<String> {
    let arguments = ["indextargets", "--no-release-info", "--format", "$(REPO_URI)"];
    let sources = process::read_tool(Command::new("apt-get").args(arguments))?;
    Ok(sources.lines().find(|uri| uri.ends_with("/debian/")).context("apt knows no Debian mirror")?.to_owned())
}
