//! `layout`: where the fields, flattened values and holes of a class lie, worked out on the host.

mod classes;
mod picture;
mod plan;

use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use ibrik_jimage::Image;
use ibrik_layout::{Parameters, Policy};
use ibrik_options::Entry;

use crate::setup::Jdk;
use crate::{content, folders};
use classes::Classes;
use picture::Picture;
use plan::Planner;

const HEADER_SIZE: u32 = 8;
const EXAMPLE: [&str; 3] = ["examples/values/Particles.java", "Particles$Vec", "Particles$Particle"];
const POLICIES: [(Policy, &str); 3] = [
    (Policy::New, "default"),
    (Policy::NewWithoutEmptySlots, "-UseEmptySlotsInSupers"),
    (Policy::Old, "-UseNewFieldLayout"),
];

#[derive(clap::Args)]
pub struct Options {
    /// VM options, then `-cp PATH CLASS...`, `-jar JAR CLASS...` or `App.java [CLASS...]` [default: an example]
    #[arg(last = true)]
    java: Vec<String>,
}

pub fn layout(options: &Options) -> Result<ExitCode> {
    let mut options = content::parse_java_line(&options.java)?;
    if options.entry == Entry::None {
        ensure!(options.class_path.is_none(), "nothing to show: put the names of classes after the class path");
        options.entry = Entry::SourceFile(folders::text(&folders::checkout().join(EXAMPLE[0]))?.to_owned());
        options.program_arguments = EXAMPLE[1..].iter().map(ToString::to_string).collect();
    }
    let (jdk, compiled) = (Jdk::find()?, folders::scratch()?);
    let mut names = options.program_arguments.clone();
    let mut paths = match (&options.entry, &options.class_path) {
        (Entry::Jar(jar), _) => content::class_sources(jar)?,
        (_, Some(class_path)) => content::class_sources(class_path)?,
        (_, None) => vec![PathBuf::from(".")],
    };
    match &options.entry {
        Entry::Class(name) => names.insert(0, name.clone()),
        Entry::SourceFile(source) => {
            content::source_file::compile(&jdk, Path::new(source), &options, compiled.path())?;
            paths.insert(0, compiled.path().to_owned());
            if names.is_empty() {
                names = crate::class_path::Entry::Folder(compiled.path().to_owned()).names();
            }
        }
        Entry::Jar(_) => ensure!(!names.is_empty(), "nothing to show: put the names of classes after the jar"),
        Entry::Module(_) | Entry::None => bail!("name a module's jar or folder with -cp, and then its classes"),
    }

    let modules = fs::read(jdk.home().join("lib/modules"))?;
    let classes = Classes::new(Image::parse(&modules)?, &paths);
    let mut planners = POLICIES.map(|(policy, _)| {
        let reference_size = if options.use_compressed_oops { 4 } else { 8 };
        let contended_padding = options.contended_padding_width;
        let parameters = Parameters { header_size: HEADER_SIZE, reference_size, contended_padding, policy };
        Planner::new(&classes, parameters, options.restrict_contended)
    });
    let policy = Policy::select(options.use_new_field_layout, options.use_empty_slots_in_supers);
    let chosen = POLICIES.iter().position(|&(known, _)| known == policy).expect("the table has every policy");
    let has_colour = io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());

    let mut pictures = Vec::new();
    for name in &names {
        let name = classes.resolve(name)?;
        let plans = planners.iter_mut().map(|planner| planner.plan(&name)).collect::<Result<Vec<_>>>()?;
        let columns: Vec<_> = POLICIES.iter().zip(&plans).map(|(&(_, title), plan)| (title, &**plan)).collect();
        pictures.push(Picture { columns: &columns, chosen, has_colour }.to_string());
    }
    pictures.push(picture::LEGEND.to_owned());
    // A reader that has gone, such as `head`, is no error.
    let _ = io::stdout().write_all(pictures.join("\n").as_bytes());
    Ok(ExitCode::SUCCESS)
}
