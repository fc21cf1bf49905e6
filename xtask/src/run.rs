//! `run`: from a Java command line to the program's exit status.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use ibrik_platform::Command;
use ibrik_volume::Builder;

use crate::content::{self, Content};
use crate::kernel::{Kernel, Variant};
use crate::machine::Machine;
use crate::setup::Jdk;
use crate::snapshot::{Demand, Java};
use crate::{checkpoint, folders, process, snapshot, symbols};

#[derive(clap::Args)]
#[group(skip)]
#[command(mut_args(only_when_saving))]
pub struct Options {
    /// Use the kernel as it was last built
    #[arg(long)]
    no_build: bool,
    /// Keep the volumes and print the command that starts the machine, instead of running it
    #[arg(long, conflicts_with = "profile")]
    print_command: bool,
    /// Run the kernel's own checks instead of Java; what follows `--` goes to them
    #[arg(long)]
    self_test: bool,
    /// Use a kernel that encodes every reference in the heap, to find accesses that go past the barriers
    #[arg(long, conflicts_with = "self_test")]
    encoded_references: bool,
    /// Start the JDK from the beginning, and not from a snapshot
    #[arg(long)]
    cold: bool,
    /// Make the snapshot of the booted JDK even for options that are new
    #[arg(long, hide = true, overrides_with = "cold")]
    restored: bool,
    /// Write the machine to this file, at the program's checkpoint or else as a booted JDK
    #[arg(long, hide = true, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Go on from a file that --save has written for the same command line
    #[arg(long, hide = true, value_name = "FILE")]
    restore: Option<PathBuf>,
    /// A `java` command line, such as `-cp app.jar Main`, `-jar app.jar` or `App.java` [default: an example]
    #[arg(last = true)]
    java: Vec<String>,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    content: Content,
    #[command(flatten)]
    checkpoint: checkpoint::Arguments,
}

fn only_when_saving(argument: clap::Arg) -> clap::Arg {
    if ["checkpoint", "warmup"].contains(&argument.get_id().as_str()) {
        argument.hide(true).requires("save")
    } else {
        argument
    }
}

pub fn run(options: &Options) -> Result<ExitCode> {
    // All that the user may have got wrong comes before the build, which can take minutes.
    let mut volumes = Vec::new();
    let jdk = (!options.self_test).then(Jdk::find).transpose()?;
    let mut program = if let Some(jdk) = &jdk {
        let java = options.checkpoint.java_line(&options.java)?.unwrap_or_else(|| options.java.clone());
        let mut program = options.content.java_volume(&java, jdk, options.machine.disk.is_some())?;
        let Command { arguments, working_directory, .. } = program.command().cloned().unwrap_or_default();
        let java = content::parse_java_line(&arguments)?;
        if options.save.is_some() && java.checkpoint.is_none() {
            let shared = java.for_booted_jdk().map_err(anyhow::Error::msg)?;
            program = checkpoint::rehearsal_volume(jdk, &shared, &working_directory)?;
        }
        volumes.push(options.content.jdk_volume(jdk)?);
        program
    } else {
        options.content.plain_volume(&options.java)?
    };
    options.machine.check_host()?;
    let variant = match options {
        Options { self_test: true, .. } => Variant::SelfTest,
        Options { encoded_references: true, .. } => Variant::EncodedReferences,
        _ => Variant::Java,
    };
    let kernel =
        Kernel { board: options.machine.board, variant }.provide_with(&options.content.extensions, options.no_build)?;
    symbols::add_to(&mut program, &kernel)?;

    let mut snapshot = options.restore.clone();
    if let Some(jdk) = &jdk
        && !(options.cold || options.machine.gdb || options.save.is_some() || snapshot.is_some())
    {
        let (java, has_disk) =
            (Java { jdk, content: &options.content, program: &program }, options.machine.disk.is_some());
        let demand = if options.restored { Demand::Always } else { Demand::IfLikelyToRecur };
        snapshot = snapshot::booted_jdk(&options.machine, &kernel, &java, has_disk, demand)?.ok();
    }

    if options.print_command {
        volumes.push(write_lasting(&program)?);
        volumes.extend(snapshot);
        writeln!(io::stdout(), "{}", process::shell_line(&options.machine.command(&kernel, &volumes)?))?;
        return Ok(ExitCode::SUCCESS);
    }
    let file = write_nameless(&program)?;
    volumes.push(format!("/proc/self/fd/{}", file.as_raw_fd()).into());
    volumes.extend(snapshot);
    if let Some(path) = &options.save {
        let warmup = options.checkpoint.warmup.as_deref();
        return snapshot::make(&options.machine, &kernel, &volumes, warmup, path).map(|()| ExitCode::SUCCESS);
    }
    // Linux keeps only the low byte of any process's status.
    Ok(ExitCode::from(options.machine.run(&kernel, &volumes, None)? as u8))
}

fn write_lasting(volume: &Builder) -> Result<PathBuf> {
    let (file, path) = tempfile::Builder::new().prefix("program-").tempfile_in(folders::built("volumes")?)?.keep()?;
    volume.write(file)?;
    Ok(path)
}

/// The machine inherits the file. Having no name, it meets no other run's, and no signal can leave it behind.
fn write_nameless(volume: &Builder) -> Result<File> {
    let file = tempfile::tempfile_in(folders::built("volumes")?).context("cannot create the program's volume")?;
    volume.write(&file)?;
    process::let_children_inherit(&file)?;
    Ok(file)
}
