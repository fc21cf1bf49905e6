//! What goes into the guest: the JDK's volume, and the program's, with its command and all that the command names.

mod api;
pub mod extension;
mod jdk;
mod manifest;
mod modules;
mod network;
pub mod source_file;
mod tree;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use ibrik_options::{Entry, Options};
use ibrik_platform::{Command, DATA_DIRECTORY};
use ibrik_volume::Builder;

use crate::folders;
use crate::setup::Jdk;
use tree::Tree;

/// Stands for the host's working directory, so that relative paths mean the same in the guest.
const WORKING_DIRECTORY: &str = "/app";
/// Holds the classes that were compiled on the host.
const COMPILED_CLASSES: &str = "/classes";
const EXAMPLE_FOLDER: &str = "examples/hello";
const EXAMPLE_CLASS: &str = "Hello";

#[derive(clap::Args)]
#[command(next_help_heading = "Content")]
pub struct Content {
    /// Add a file or folder, at the same path unless another is given
    #[arg(long = "file", value_name = "HOST_PATH[:GUEST_PATH]", value_parser = ExtraFile::parse)]
    files: Vec<ExtraFile>,
    /// Set an environment variable; none is inherited
    #[arg(long = "env", value_name = "KEY=VALUE", value_parser = parse_variable)]
    environment: Vec<(String, String)>,
    /// Take only these of the JDK's modules, and those that they require [default: all, read on demand]
    #[arg(long, value_name = "MODULE,...", value_delimiter = ',')]
    modules: Vec<String>,
    /// Link a `no_std` Rust crate that implements native methods into the kernel
    #[arg(long = "extension", value_name = "PATH", value_parser = |path: &str| extension::Extension::open(path))]
    pub extensions: Vec<extension::Extension>,
    /// Do not check how the program uses value types
    #[arg(long)]
    no_lint: bool,
    #[command(flatten)]
    card: network::CardSettings,
}

#[derive(Clone)]
struct ExtraFile {
    host: PathBuf,
    guest: PathBuf,
}

impl ExtraFile {
    fn parse(text: &str) -> Result<Self> {
        let (host, guest) = text.rsplit_once(':').filter(|_| !Path::new(text).exists()).unwrap_or((text, text));
        ensure!(!host.is_empty() && !guest.is_empty(), "write HOST_PATH or HOST_PATH:GUEST_PATH");
        let (host, mut path) = (PathBuf::from(host), guest_path(guest));
        let Ok(metadata) = fs::metadata(&host) else { bail!("{} does not exist", host.display()) };
        if metadata.is_file() && guest.ends_with('/') {
            path.extend(host.file_name());
        }
        Ok(Self { host, guest: path })
    }
}

fn parse_variable(text: &str) -> Result<(String, String)> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.is_empty()).context("write KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

/// Where a path that the user typed leads in the guest.
fn guest_path(typed: impl AsRef<Path>) -> PathBuf {
    Path::new(WORKING_DIRECTORY).join(typed)
}

pub fn parse_java_line(arguments: &[String]) -> Result<Options> {
    let read = |path: &str| fs::read(path).map_err(|error| error.to_string());
    Ok(Options::parse_with_argument_files(arguments, read)?)
}

/// The host's folders and jars that a class path leads to, by way of wildcards and manifests too.
pub fn class_sources(class_path: &str) -> Result<Vec<PathBuf>> {
    let mut tree = Tree::new(&[])?;
    tree.add_class_path(class_path)?;
    Ok(tree.class_sources)
}

impl Content {
    pub fn has_all_modules(&self) -> bool {
        self.modules.is_empty()
    }

    /// The cached volume with the class library.
    pub fn jdk_volume(&self, jdk: &Jdk) -> Result<PathBuf> {
        jdk::jdk_volume(jdk, &self.modules)
    }

    /// Whether a file of the user's hides or joins those of the JDK.
    pub fn adds_to_jdk(&self) -> bool {
        let home = Path::new(ibrik_platform::JAVA_HOME);
        self.files.iter().any(|file| file.guest.starts_with(home) || home.starts_with(&file.guest))
    }

    /// A volume whose command is `arguments`, which name nothing.
    pub fn plain_volume(&self, arguments: &[String]) -> Result<Builder> {
        self.finish(Tree::new(&self.files)?, arguments.to_vec())
    }

    /// A volume that runs a `java` command line.
    pub fn java_volume(&self, arguments: &[String], jdk: &Jdk, has_disk: bool) -> Result<Builder> {
        let mut options = parse_java_line(&[&self.options_from_environment()?, arguments].concat())?;
        let mut tree = Tree::new(&self.files)?;
        if !self.has_all_modules() {
            options.properties.push(<[_; 2]>::from(modules::FIND_BY_DESCRIPTORS).map(str::to_owned).into());
        }
        if options.show_version.is_some_and(|version| version.then_exit) {
            return self.finish(tree, options.to_arguments());
        }
        for path in [&options.modules.module_path, &options.modules.upgrade_module_path].into_iter().flatten() {
            tree.add_module_path(path)?;
        }
        for patch in &options.modules.patch_module {
            tree.add_module_path(patch.split_once('=').context("write --patch-module MODULE=PATH")?.1)?;
        }
        // As under `java`, a jar is the whole class path.
        if let Entry::Jar(jar) = &options.entry {
            tree.add_main_jar(jar)?;
            options.class_path = None;
        } else if let Some(class_path) = &options.class_path {
            ensure!(options.entry != Entry::None, "nothing to run: put a main class after the class path");
            options.class_path = Some(tree.add_class_path(class_path)?);
        }
        if let Some(suffix) = &options.class_path_suffix {
            options.class_path_suffix = Some(tree.add_class_path(suffix)?);
        }
        let classes = folders::scratch()?;
        match options.entry.clone() {
            Entry::None => {
                let sources = folders::java_sources(&folders::checkout().join(EXAMPLE_FOLDER))?;
                run_compiled(&mut options, &mut tree, &jdk.compile(&sources, &[], &[])?, EXAMPLE_CLASS)?;
            }
            Entry::SourceFile(source) => {
                let main = source_file::compile(jdk, Path::new(&source), &options, classes.path())?;
                run_compiled(&mut options, &mut tree, classes.path(), &main)?;
            }
            Entry::Class(_) if options.class_path.is_none() => drop(tree.add_class_path(".")?),
            Entry::Class(_) | Entry::Jar(_) | Entry::Module(_) => {}
        }
        api::provide(jdk, &mut options, &mut tree, !self.no_lint, !self.extensions.is_empty())?;
        if has_disk {
            self.make_way_for_disk(&mut options)?;
        }
        self.finish(tree, options.to_arguments())
    }

    /// A disk hides whatever the image has at `/data`, and is the working directory. So code is named by absolute paths.
    fn make_way_for_disk(&self, options: &mut Options) -> Result<()> {
        if let Some(file) = self.files.iter().find(|file| tree::normalize(&file.guest).starts_with(DATA_DIRECTORY)) {
            bail!("the disk would hide {}; copy it there with `ibrik disk put`", file.guest.display());
        }
        let anchor = |path: &str| tree::normalize(&guest_path(path)).to_string_lossy().into_owned();
        let anchor_all = |paths: &str| Vec::from_iter(paths.split(':').map(anchor)).join(":");
        match &mut options.entry {
            Entry::Jar(jar) => *jar = anchor(jar),
            Entry::Class(_) => _ = options.class_path.get_or_insert_default(),
            _ => {}
        }
        let modules = &mut options.modules;
        let lists = [
            &mut options.class_path,
            &mut options.class_path_suffix,
            &mut modules.module_path,
            &mut modules.upgrade_module_path,
        ];
        lists.into_iter().flatten().for_each(|paths| *paths = anchor_all(paths));
        for patch in &mut modules.patch_module {
            *patch =
                patch.split_once('=').map_or(patch.clone(), |(name, paths)| format!("{name}={}", anchor_all(paths)));
        }
        Ok(())
    }

    /// What `java` would take from the variables that `--env` sets, to go before its command line.
    fn options_from_environment(&self) -> Result<Vec<String>> {
        let value = |name| self.environment.iter().rev().find(|(key, _)| key == name).map(|(_, value)| value);
        let mut options = Vec::from_iter(value("CLASSPATH").map(|path| format!("-Djava.class.path={path}")));
        for name in ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"] {
            let words = value(name).map_or(Some(Vec::new()), |text| shlex::split(text));
            options.extend(words.with_context(|| format!("a quote is left open in {name}"))?);
        }
        Ok(options)
    }

    fn finish(&self, tree: Tree, arguments: Vec<String>) -> Result<Builder> {
        let mut volume = tree.volume;
        self.card.add_to(&mut volume)?;
        let (environment, working_directory) = (self.environment.clone(), WORKING_DIRECTORY.to_owned());
        volume.set_command(Command { arguments, environment, working_directory });
        Ok(volume)
    }
}

/// Makes `main`, among freshly compiled classes, the entry point.
fn run_compiled(options: &mut Options, tree: &mut Tree, classes: &Path, main: &str) -> Result<()> {
    // They are read now, since their folder may be gone when the volume is written.
    for entry in walkdir::WalkDir::new(classes) {
        let path = entry?.into_path();
        if path.is_file() {
            tree.volume.add_bytes(Path::new(COMPILED_CLASSES).join(path.strip_prefix(classes)?), fs::read(&path)?)?;
        }
    }
    tree.class_sources.insert(0, classes.to_owned());
    let rest = options.class_path.as_ref().map_or(String::new(), |rest| format!(":{rest}"));
    options.class_path = Some(format!("{COMPILED_CLASSES}{rest}"));
    options.entry = Entry::Class(main.to_owned());
    options.source_release = None;
    Ok(())
}
