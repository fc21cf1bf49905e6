//! What the command tells a machine that is to save itself: when, and for a booted JDK what to rehearse.

use std::fs;

use anyhow::{Result, anyhow, ensure};
use ibrik_options::{Checkpoint, Entry, Options};
use ibrik_platform::Command;
use ibrik_volume::Builder;
use zip::CompressionMethod;

use crate::setup::Jdk;
use crate::{folders, sdk};

pub const REHEARSAL_SOURCES: &str = "vm/launcher/rehearsal";
const REHEARSAL_CLASS: &str = "Rehearsal";
const REHEARSAL_FOLDER: &str = "/rehearsal";

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Checkpoint")]
pub struct Arguments {
    /// Save the running program: `listen` (when it first waits for a connection), `print:TEXT` (when it prints TEXT)
    /// or `call` (when it calls ibrik.Checkpoint.here) [default: a booted JDK, and nothing of the program]
    #[arg(long, value_name = "WHEN", value_parser = parse_when)]
    checkpoint: Option<Checkpoint>,
    /// Run a shell command on the host once the program listens, and save the program when it is next idle
    #[arg(long, value_name = "COMMAND", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub warmup: Option<String>,
}

fn parse_when(text: &str) -> Result<Checkpoint> {
    let when = text.parse().ok().filter(|when| !matches!(when, Checkpoint::Booted | Checkpoint::Warmup));
    when.ok_or_else(|| anyhow!("write listen, print:TEXT or call"))
}

impl Arguments {
    /// A `java` command line that saves the running program, if these arguments ask for that.
    pub fn java_line(&self, java: &[String]) -> Result<Option<Vec<String>>> {
        let is_listen = matches!(self.checkpoint, None | Some(Checkpoint::Listen));
        ensure!(
            is_listen || self.warmup.is_none(),
            "--warmup chooses the time of the checkpoint; leave out --checkpoint"
        );
        let when = if self.warmup.is_some() { Some(&Checkpoint::Warmup) } else { self.checkpoint.as_ref() };
        Ok(when.map(|when| [&[format!("-XX:Checkpoint={when}")], java].concat()))
    }
}

pub fn rehearsal_sources() -> Result<Vec<std::path::PathBuf>> {
    folders::java_sources(&folders::checkout().join(REHEARSAL_SOURCES))
}

/// The program's volume of a machine that saves a booted JDK. `options` come from [`Options::for_booted_jdk`].
pub fn rehearsal_volume(jdk: &Jdk, options: &Options, working_directory: &str) -> Result<Builder> {
    let classes = jdk.compile(&rehearsal_sources()?, &[], &[])?;
    let mut jar = std::io::Cursor::new(Vec::new());
    sdk::pack(&classes, &format!("Main-Class: {REHEARSAL_CLASS}"), CompressionMethod::Deflated, &mut jar)?;

    // The main class is found in a folder and the others in a jar, so that both ways are rehearsed.
    let (main, jar_path) = (format!("{REHEARSAL_CLASS}.class"), format!("{REHEARSAL_FOLDER}/rehearsal.jar"));
    let mut volume = Builder::new();
    volume.add_bytes(format!("{REHEARSAL_FOLDER}/{main}"), fs::read(classes.join(main))?)?;
    volume.add_bytes(&jar_path, jar.into_inner())?;
    volume.add_folder(working_directory)?;
    let options = Options {
        checkpoint: Some(Checkpoint::Booted),
        class_path: Some(format!("{REHEARSAL_FOLDER}:{jar_path}")),
        entry: Entry::Class(REHEARSAL_CLASS.to_owned()),
        ..options.clone()
    };
    let (arguments, working_directory) = (options.to_arguments(), working_directory.to_owned());
    volume.set_command(Command { arguments, environment: Vec::new(), working_directory });
    Ok(volume)
}
