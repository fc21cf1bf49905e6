//! Whole programs: the real ones of `tests/apps`, and the benchmark kernels.

use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};

use super::{Case, Program};
use crate::board::{BOARDS, Board};
use crate::kernel::Kernel;
use crate::{folders, setup};

/// The board that runs the real programs only under `--full`; it shares its compiler with qemu-microvm.
const SPARED_BOARD: &str = "qemu-q35";

/// An `app.toml`.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct App {
    /// The Debian packages that hold the class path.
    packages: Vec<String>,
    classpath: Vec<String>,
    main: String,
    #[serde(default)]
    args: Vec<String>,
}

impl App {
    fn install(&self) -> Result<()> {
        static INSTALLING: Mutex<()> = Mutex::new(());
        let _alone = INSTALLING.lock();
        let missing = || self.classpath.iter().find(|entry| !Path::new(entry).exists());
        if let Some(entry) = missing() {
            let packages: Vec<&str> = self.packages.iter().map(String::as_str).collect();
            setup::install_packages(&packages).with_context(|| format!("{entry} is missing"))?;
        }
        missing().map_or(Ok(()), |entry| bail!("none of {} holds {entry}", self.packages.join(", ")))
    }
}

pub(super) fn cases() -> Result<Vec<Case>> {
    let mut cases: Vec<Case> = BOARDS.iter().map(checksums).collect();
    for folder in folders::entries(&folders::checkout().join("tests/apps"))?.iter().filter(|path| path.is_dir()) {
        let manifest = folder.join("app.toml");
        let read = || -> Result<App> { Ok(toml::from_str(&fs::read_to_string(&manifest)?)?) };
        let app = Arc::new(read().with_context(|| manifest.display().to_string())?);
        let program = Program {
            libraries: app.classpath.clone(),
            arguments: app.args.clone(),
            ..Program::new(folders::java_sources(folder)?, &app.main)
        };
        for board in &BOARDS {
            let name = format!("app/{}/{}", folder.file_name().unwrap_or_default().display(), board.name);
            let (app, program) = (app.clone(), program.clone());
            let case = Case::new(name, Some(Kernel::java(board)), move |setting| {
                app.install()?;
                program.compare(setting, board, &[], 0, <[u8]>::to_vec)
            });
            cases.push(Case { is_default: board.name != SPARED_BOARD, ..case.slow() });
        }
    }
    Ok(cases)
}

fn checksums(board: &'static Board) -> Case {
    let without_times = |output: &[u8]| {
        let text = String::from_utf8_lossy(output);
        let lines = text.lines().map(|line| line.rsplit_once(' ').map_or(line, |(start, _)| start));
        lines.flat_map(|line| line.bytes().chain([b'\n'])).collect()
    };
    Case::new(format!("checksums/{}", board.name), Some(Kernel::java(board)), move |setting| {
        Program::kernels()?.compare(setting, board, &[], 0, without_times)
    })
    .slow()
}

/// A line of the benchmark harness.
pub struct Measurement {
    pub name: String,
    pub checksum: i64,
    pub nanoseconds: u64,
}

pub fn read_measurements(output: &[u8]) -> Result<Vec<Measurement>> {
    let read = |line: &str| {
        let [name, checksum, time] = line.split(' ').collect::<Vec<_>>()[..] else { bail!("it needs three words") };
        let measurement =
            Measurement { name: name.to_owned(), checksum: checksum.parse()?, nanoseconds: time.parse()? };
        ensure!(measurement.nanoseconds > 0, "no time passed");
        Ok(measurement)
    };
    let text = String::from_utf8_lossy(output);
    text.lines().map(|line| read(line).with_context(|| format!("'{line}' is not a measurement"))).collect()
}
