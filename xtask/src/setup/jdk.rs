//! The JDK whose class library Ibrik runs, and whose compiler and HotSpot the tests use.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

use super::{install_from_conda_forge, install_packages};
use crate::folders::{self, Key};
use crate::{process, progress};

const DEBIAN_PACKAGE: &str = "openjdk-25-jdk-headless";
const CACHE_NAME: &str = "jdk-25";

/// A JDK of the right version.
pub struct Jdk {
    home: PathBuf,
    release: String,
}

impl Jdk {
    pub const VERSION: &str = "25";

    /// `IBRIK_JDK` is an order. `JAVA_HOME` serves other tools too, so it is only the first place to look.
    pub fn find() -> Result<Self> {
        let variable = |name| env::var_os(name).filter(|home| !home.is_empty()).map(PathBuf::from);
        if let Some(home) = variable("IBRIK_JDK") {
            return Self::open(&home).context("IBRIK_JDK must name a JDK 25, or be unset");
        }
        let refusal = match variable("JAVA_HOME").map(|home| Self::open(&home)) {
            Some(Ok(jdk)) => return Ok(jdk),
            Some(Err(refusal)) => Some(refusal),
            None => None,
        };
        let jdk = Self::installed().map_or_else(Self::install, Ok);
        match (jdk, refusal) {
            (Err(error), Some(refusal)) => bail!("JAVA_HOME: {refusal}; {error:#}"),
            (Ok(jdk), Some(refusal)) => {
                progress!("JAVA_HOME: {refusal}; using {}", jdk.home.display());
                Ok(jdk)
            }
            (jdk, None) => jdk,
        }
    }

    fn installed() -> Option<Self> {
        let system = folders::entries(Path::new("/usr/lib/jvm")).unwrap_or_default();
        let ours = folders::cache().ok().map(|cache| cache.join(CACHE_NAME).join("lib/jvm"));
        system.into_iter().chain(ours).find_map(|home| Self::open(&home).ok())
    }

    fn install() -> Result<Self> {
        if let Err(error) = install_packages(&[DEBIAN_PACKAGE]) {
            install_from_conda_forge(CACHE_NAME, &[&format!("openjdk={}", Self::VERSION)])
                .with_context(|| format!("no JDK 25 was found; point JAVA_HOME at one, or {error}"))?;
        }
        Self::installed().context("the installed JDK cannot be found; point JAVA_HOME at it")
    }

    fn open(home: &Path) -> Result<Self> {
        let name = home.display();
        let Ok(release) = fs::read_to_string(home.join("release")) else { bail!("{name} is not a JDK") };
        let value = |key| release.lines().find_map(|line| Some(line.strip_prefix(key)?.trim_matches(['=', '"'])));
        let version = value("JAVA_VERSION=").with_context(|| format!("{name} is a JDK of unknown version"))?;
        ensure!(version.split(['.', '-', '+']).next() == Some(Self::VERSION), "{name} is JDK {version}, not 25");
        let system = value("OS_NAME=").unwrap_or("Linux");
        ensure!(system == "Linux", "{name} is a JDK for {system}, not Linux");
        for part in ["lib/modules", "bin/javac"] {
            ensure!(home.join(part).is_file(), "{name} is not a whole JDK: it has no {part}");
        }
        Ok(Self { home: fs::canonicalize(home)?, release })
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    /// A cache key that differs between builds of the JDK.
    pub fn key(&self) -> Key {
        let mut key = Key::default();
        key.add(&self.release);
        key
    }

    /// One of the JDK's programs, with nothing of the user's environment.
    pub fn tool(&self, name: &str) -> Command {
        let mut command = Command::new(self.home.join("bin").join(name));
        command.env_clear().env("LC_ALL", "C.UTF-8");
        command
    }

    /// `javac`, tuned for a short run.
    pub fn javac(&self) -> Command {
        let mut command = self.tool("javac");
        command.args(["-J-XX:+UseSerialGC", "-J-XX:TieredStopAtLevel=1", "-encoding", "UTF-8", "-proc:none"]);
        command
    }

    /// Compiles sources, unless the same ones were compiled before, and returns the folder of their classes.
    pub fn compile(&self, sources: &[PathBuf], class_path: &[String], options: &[String]) -> Result<PathBuf> {
        let mut key = self.key();
        for source in sources {
            key.add(source.file_name().unwrap_or_default().as_encoded_bytes());
            key.add_content(source)?;
        }
        options.iter().for_each(|option| key.add(option));
        for entry in class_path {
            key.add_identity(Path::new(entry))?;
        }
        folders::cached(folders::built("classes")?.join(key.name()), |classes| {
            fs::create_dir(classes)?;
            let class_path = [class_path, &[folders::text(classes)?.to_owned()]].concat().join(":");
            process::run_tool(self.javac().args(["-cp", &class_path, "-d"]).arg(classes).args(options).args(sources))
        })
    }
}
