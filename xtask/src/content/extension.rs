//! `--extension`: checks a user's crate, and lays out the workspace in which a board's kernel is linked with it.
//!
//! That workspace is the checkout's, seen through symbolic links. Cargo names its artefacts after paths within the
//! workspace, so it reuses every crate that the plain kernel has built. The one change is that the boards' launcher is
//! a generated crate, which installs the extensions first.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};

use crate::folders::{self, Key};
use crate::{installation, kernel};

const BRIDGE: &str = "ibrik-bridge";
const MANIFEST: &str = "Cargo.toml";
const LOCK_FILE: &str = "Cargo.lock";
const LAUNCHER_LINE: &str = r#"ibrik-launcher = { path = "vm/launcher" }"#;
const REPLACED_LAUNCHER_LINE: &str = r#"ibrik-launcher = { path = "extended", package = "ibrik-extended" }"#;

/// A crate that looks like an extension.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Extension {
    package: String,
    folder: PathBuf,
}

impl Extension {
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let Ok(mut folder) = fs::canonicalize(path) else { bail!("{} does not exist", path.display()) };
        if folder.ends_with(MANIFEST) {
            folder.pop();
        }
        let Ok(text) = fs::read_to_string(folder.join(MANIFEST)) else {
            bail!(
                "{} has no {MANIFEST}; name the folder of a Rust crate, as `cargo new --lib` makes it",
                path.display()
            )
        };
        let manifest: toml::Table =
            toml::from_str(&text).map_err(|error| anyhow::anyhow!("its {MANIFEST} is malformed: {error}"))?;
        let string = |table: &str, key: &str| manifest.get(table)?.get(key)?.as_str();
        let package = string("package", "name").context("it has no [package]; name one crate of the workspace")?;

        let root = string("lib", "path").unwrap_or("src/lib.rs");
        let Ok(source) = fs::read_to_string(folder.join(root)) else {
            bail!("it has no {root}; an extension is a library")
        };
        let is_no_std = source.lines().any(|line| line.trim_start().starts_with("#![") && line.contains("no_std"));
        ensure!(is_no_std, "it uses std, which a kernel lacks; start {root} with #![no_std], and use core and alloc");

        let wanted = format!(r#"{BRIDGE} = "{}.{}""#, env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"));
        let bridge = manifest.get("dependencies").and_then(|dependencies| dependencies.get(BRIDGE));
        let bridge = bridge.with_context(|| format!("it lacks a dependency; add {wanted} under [dependencies]"))?;
        ensure!(
            bridge.get("path").or(bridge.get("git")).is_none(),
            "it must use the kernel's own {BRIDGE}; write {wanted}, and put any path under [patch.crates-io]"
        );
        folders::text(&folder)?;
        Ok(Self { package: package.to_owned(), folder })
    }
}

/// The extensions of one kernel, in an order that does not depend on the command line's.
pub struct Linkage(Vec<Extension>);

impl Linkage {
    pub fn new(extensions: &[Extension]) -> Result<Self> {
        let mut extensions = extensions.to_vec();
        extensions.sort();
        extensions.dedup();
        if let Some([first, second]) =
            extensions.array_windows().find(|[first, second]| first.package == second.package)
        {
            let (name, first, second) = (&first.package, first.folder.display(), second.folder.display());
            bail!("the extensions {first} and {second} are both named {name}; rename one in its {MANIFEST}");
        }
        Ok(Self(extensions))
    }

    pub fn name(&self) -> String {
        let mut key = Key::default();
        self.0.iter().for_each(|extension| key.add(extension.folder.as_os_str().as_encoded_bytes()));
        let packages = Vec::from_iter(self.0.iter().take(3).map(|extension| &*extension.package));
        format!("{}-{}", packages.join("-"), &key.name()[..8])
    }

    /// Brings the workspace up to date, and gives its manifest. What is unchanged keeps its time, and so is not rebuilt.
    pub fn workspace(&self) -> Result<PathBuf> {
        let (checkout, root) = (folders::checkout(), folders::built(&format!("extensions/{}", self.name()))?);
        let _lock = folders::lock(&root, || ())?;
        for entry in installation::top_level(checkout)? {
            let (target, link) = (checkout.join(&entry), root.join(&entry));
            if target.is_dir() && fs::read_link(&link).ok().as_ref() != Some(&target) {
                let _ = fs::remove_file(&link);
                symlink(target, link)?;
            }
        }
        let original = fs::read_to_string(checkout.join(MANIFEST))?;
        ensure!(original.contains(LAUNCHER_LINE), "the workspace's {MANIFEST} lacks the line {LAUNCHER_LINE}");
        let patch = format!("\n[patch.crates-io.{BRIDGE}]\npath = \"vm/bridge\"\n");
        update(&root.join(MANIFEST), &(original.replace(LAUNCHER_LINE, REPLACED_LAUNCHER_LINE) + &patch))?;
        update(&root.join("extended").join(MANIFEST), &self.manifest()?)?;
        update(&root.join("extended/src/lib.rs"), &self.source())?;
        self.resolve(&root)?;
        Ok(root.join(MANIFEST))
    }

    /// Starts from the checkout's versions. Cargo would ask the registry about the bridge, so it first tries without.
    fn resolve(&self, root: &Path) -> Result<()> {
        let (mut key, original, stamp) = (Key::default(), folders::checkout().join(LOCK_FILE), root.join("resolved"));
        key.add_content(&original)?;
        self.0.iter().try_for_each(|extension| key.add_content(&extension.folder.join(MANIFEST)))?;
        if fs::read_to_string(&stamp).ok() != Some(key.name()) {
            fs::write(root.join(LOCK_FILE), fs::read(original)?)?;
            let mut cargo = kernel::cargo_in(Some(&root.join(MANIFEST)), "update", None)?;
            // If this fails, the build fetches what is missing, or says what is wrong.
            cargo.args(["--workspace", "--offline"]).stdin(Stdio::null()).output()?;
            fs::write(stamp, key.name())?;
        }
        Ok(())
    }

    fn manifest(&self) -> Result<String> {
        let mut text =
            String::from("[package]\nname = \"ibrik-extended\"\nedition.workspace = true\n\n[dependencies]\n");
        for name in ["bridge", "jdk", "launcher", "platform"] {
            text += &format!("ibrik-{name} = {{ path = \"../vm/{name}\" }}\n");
        }
        for extension in &self.0 {
            // A string of JSON is one of TOML.
            let (package, path) =
                (serde_json::to_string(&extension.package)?, serde_json::to_string(&extension.folder)?);
            text += &format!("{} = {{ package = {package}, path = {path} }}\n", extension.alias());
        }
        Ok(text)
    }

    fn source(&self) -> String {
        let row = |extension: &Extension| {
            format!(
                "        &{}::EXTENSION, // The crate's root declares it with `ibrik_bridge::extension!`.\n",
                extension.alias()
            )
        };
        format!(
            "#![no_std]

pub fn run(platform: &'static dyn ibrik_platform::Platform) -> ! {{
    let extensions = [
{}    ];
    ibrik_bridge::install(platform, &extensions, |class, name, types| ibrik_jdk::find_native(class, name, types).is_some());
    ibrik_launcher::run(platform)
}}
",
            String::from_iter(self.0.iter().map(row))
        )
    }
}

impl Extension {
    /// Its name in the generated crate, whatever its library is called.
    fn alias(&self) -> String {
        format!("extension_{}", self.package.replace('-', "_"))
    }
}

fn update(path: &Path, text: &str) -> Result<()> {
    if fs::read_to_string(path).ok().as_deref() != Some(text) {
        fs::create_dir_all(path.parent().expect("it lies in the workspace"))?;
        fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mistake_is_named_with_its_fix() {
        let folder = folders::scratch().unwrap();
        let mistake = || Extension::open(folder.path()).unwrap_err().to_string();
        let write = |name: &str, text: &str| update(&folder.path().join(name), text).unwrap();
        let package = "[package]\nname = \"mine\"\n[dependencies]\n";
        assert!(Extension::open(folder.path().join("absent")).unwrap_err().to_string().contains("does not exist"));
        assert!(mistake().contains("has no Cargo.toml"));
        for (name, text, expected) in [
            (MANIFEST, "[package", "malformed"),
            (MANIFEST, "[workspace]", "no [package]"),
            (MANIFEST, package, "has no src/lib.rs"),
            ("src/lib.rs", "// #![no_std]", "start src/lib.rs with #![no_std]"),
            ("src/lib.rs", "#![cfg_attr(not(test), no_std)]", r#"add ibrik-bridge = "0.1""#),
            (MANIFEST, &format!("{package}ibrik-bridge = {{ path = \"x\" }}"), "[patch.crates-io]"),
        ] {
            write(name, text);
            assert!(mistake().contains(expected), "{}", mistake());
        }
        write(MANIFEST, &format!("{package}ibrik-bridge = \"0.1\""));
        let extension = Extension::open(folder.path().join(MANIFEST)).unwrap();
        assert_eq!(Linkage::new(&[extension.clone(), extension.clone()]).unwrap().0.len(), 1);
        let namesake = Extension { folder: "/other".into(), ..extension.clone() };
        assert!(Linkage::new(&[extension, namesake]).is_err_and(|error| error.to_string().contains("both named mine")));
    }
}
