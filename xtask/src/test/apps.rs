//! Whole programs: the real ones of `tests/apps`, and the benchmark kernels.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::modes::{MATRIX, MODES};
use super::{Case, Program};
use crate::board::{BOARDS, Board};
use crate::kernel::Kernel;
use crate::{folders, setup};

/// The board that runs no real program: it differs from qemu-microvm only in its devices.
const SPARED_BOARD: &str = "qemu-q35";
/// These programs keep far more alive than a Java test does, so each check of the heap takes longer.
const STRESS_INTERVAL: u32 = 200_000;

/// An `app.toml`.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct App {
    /// The Debian packages that hold the class path.
    packages: Vec<String>,
    classpath: Vec<String>,
    /// Sources in the folder above, which other drivers use too.
    #[serde(default)]
    shared: Vec<PathBuf>,
    main: String,
    #[serde(default)]
    args: Vec<String>,
    /// Options for both virtual machines.
    #[serde(default)]
    options: Vec<String>,
    #[serde(default)]
    properties: BTreeMap<String, String>,
    memory: Option<String>,
    /// The boards that run it without `--full`.
    #[serde(default)]
    default_boards: Vec<String>,
    /// Whether `bench` times it. Its one argument then scales its work.
    #[serde(default)]
    benchmark: bool,
}

impl App {
    fn read(folder: &Path) -> Result<(Self, Program)> {
        let app: Self = toml::from_str(&fs::read_to_string(folder.join("app.toml"))?)?;
        app.default_boards.iter().try_for_each(|name| Board::named(name).map(drop))?;
        let properties = app.properties.iter().map(|(key, value)| format!("-D{key}={value}"));
        let mut sources = folders::java_sources(folder)?;
        sources.extend(app.shared.iter().map(|name| folder.with_file_name(name)));
        let mut program = Program {
            libraries: app.classpath.clone(),
            options: app.options.iter().cloned().chain(properties).collect(),
            arguments: app.args.clone(),
            ..Program::new(sources, &app.main)
        };
        if let Some(memory) = &app.memory {
            program.memory = memory.parse()?;
        }
        Ok((app, program))
    }

    fn install(&self) -> Result<()> {
        setup::files(&self.classpath, &Vec::from_iter(self.packages.iter().map(String::as_str)))
    }
}

/// Each program with its name.
fn apps() -> Result<Vec<(String, (App, Program))>> {
    let folders = folders::entries(&folders::checkout().join("tests/apps"))?;
    let read = |folder: &PathBuf| {
        let app = App::read(folder).with_context(|| folder.join("app.toml").display().to_string())?;
        Ok((folder.file_name().unwrap_or_default().display().to_string(), app))
    };
    folders.iter().filter(|path| path.is_dir()).map(read).collect()
}

/// The programs that `bench` times, with their names, ready to run.
pub fn scalable_programs() -> Result<Vec<(String, Program)>> {
    let wanted = apps()?.into_iter().filter(|(_, (app, _))| app.benchmark);
    wanted.map(|(name, (app, program))| app.install().map(|()| (name, program))).collect()
}

pub(super) fn cases() -> Result<Vec<Case>> {
    let mut cases: Vec<Case> = BOARDS.iter().map(checksums).collect();
    // Where a program runs by default, it also runs in the next mode of the matrix; only the first does under emulation.
    let (mut turns, mut sampled) = (MATRIX.iter().cycle(), Vec::new());
    for (name, app) in apps()? {
        let app = Arc::new(app);
        for board in BOARDS.iter().filter(|board| board.name != SPARED_BOARD) {
            let is_usual = app.0.default_boards.iter().any(|name| name == board.name);
            let turn =
                (is_usual && (board.qemu.is_none() || !sampled.contains(&board))).then(|| turns.next()).flatten();
            sampled.extend(turn.map(|_| board));
            let restored = board.qemu.is_some().then_some(&super::modes::RESTORED);
            for mode in MODES.iter().chain(restored).chain(&MATRIX).filter(|mode| mode.suits(&app.1)) {
                let name = format!("app/{name}/{}/{}", board.name, mode.name);
                let is_default = is_usual && mode.is_plain() || turn == Some(mode);
                let app = app.clone();
                let case = Case::new(name, Some(Kernel { board, variant: mode.variant }), move |setting| {
                    let (app, program) = (&app.0, mode.adapt(&app.1));
                    app.install()?;
                    program.compare(setting, board, &mode.options(STRESS_INTERVAL), 0, <[u8]>::to_vec)
                });
                cases.push(Case { is_default, ..case.slow() });
            }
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
        super::KERNEL_SUITES
            .iter()
            .try_for_each(|suite| Program::kernels(suite)?.compare(setting, board, &[], 0, without_times))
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
