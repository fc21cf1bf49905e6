//! The ways in which the virtual machine runs a test, and which of them emulated boards run by default.

use anyhow::Result;

use super::Program;
use crate::board::Board;
use crate::kernel::Variant;
use crate::spelling;

#[derive(Debug, PartialEq, Eq)]
pub struct Mode {
    pub name: &'static str,
    options: &'static [&'static str],
    /// Whether it collects garbage every so many allocations.
    stresses_collector: bool,
    /// Whether it takes so long under emulation that by default each board runs just one test in it.
    pub is_slow: bool,
    /// What the name of a Java test must start with for it to run in this mode unasked.
    test_prefix: &'static str,
    /// The kernel that it needs. Only `hosted` builds a second one by default.
    pub variant: Variant,
    /// The number of CPUs, unless that is the test's own choice.
    cpus: Option<u32>,
}

const MIXED: Mode = Mode {
    name: "mixed",
    options: &[],
    stresses_collector: false,
    is_slow: false,
    test_prefix: "",
    variant: Variant::Java,
    cpus: None,
};

pub static MODES: [Mode; 11] = [
    Mode { name: "interpreted", options: &["-Xint"], is_slow: true, ..MIXED },
    MIXED,
    Mode { name: "eager", options: &["-XX:CompileThreshold=20"], ..MIXED },
    Mode { name: "compiled", options: &["-Xcomp"], is_slow: true, ..MIXED },
    Mode { name: "stress-serial", options: SERIAL, stresses_collector: true, ..MIXED },
    Mode { name: "stress-g1", options: G1, stresses_collector: true, ..MIXED },
    Mode { name: "wide-references", options: &["-XX:-UseCompressedOops"], ..MIXED },
    Mode { name: "deoptimize", options: &["-XX:+DeoptimizeALot"], ..MIXED },
    Mode { name: "encoded", options: &["-XX:CompileThreshold=200"], variant: Variant::EncodedReferences, ..MIXED },
    Mode { name: "no-empty-slots", options: &["-XX:-UseEmptySlotsInSupers"], test_prefix: "Value", ..MIXED },
    Mode { name: "old-layout", options: &["-XX:-UseNewFieldLayout"], test_prefix: "Value", ..MIXED },
];

/// Emulated boards run in this mode whatever runs in `mixed`. All other modes boot cold.
pub static RESTORED: Mode = Mode { name: "restored", ..MIXED };

const SERIAL: &[&str] = &["-XX:+UseSerialGC", "-XX:+VerifyAfterGC"];
const SERIAL_WIDE: &[&str] = &["-XX:+UseSerialGC", "-XX:+VerifyAfterGC", "-XX:-UseCompressedOops"];
const G1: &[&str] = &["-XX:+UseG1GC", "-XX:+VerifyAfterGC"];
const G1_WIDE: &[&str] = &["-XX:+UseG1GC", "-XX:+VerifyAfterGC", "-XX:-UseCompressedOops"];

const fn cell(name: &'static str, options: &'static [&'static str], cpus: u32) -> Mode {
    Mode { name, options, cpus: Some(cpus), ..MIXED }
}

/// Each collector with each width of references and each number of CPUs. Neighbours differ in as much as they can, so
/// that tests which take turns are well spread.
pub static MATRIX: [Mode; 12] = [
    cell("g1-2", G1, 2),
    cell("serial-wide-4", SERIAL_WIDE, 4),
    cell("g1-wide-1", G1_WIDE, 1),
    cell("serial-2", SERIAL, 2),
    cell("g1-4", G1, 4),
    cell("serial-wide-1", SERIAL_WIDE, 1),
    cell("g1-wide-2", G1_WIDE, 2),
    cell("serial-4", SERIAL, 4),
    cell("g1-1", G1, 1),
    cell("serial-wide-2", SERIAL_WIDE, 2),
    cell("g1-wide-4", G1_WIDE, 4),
    cell("serial-1", SERIAL, 1),
];

/// The collector that these options choose, if they do.
fn collector<'a>(options: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    options.into_iter().find(|option| option.starts_with("-XX:+Use") && option.ends_with("GC"))
}

impl Mode {
    /// The modes of a Java test that names none.
    pub fn usual_for(test: &str) -> Vec<&'static Self> {
        MODES.iter().filter(|mode| test.starts_with(mode.test_prefix)).collect()
    }

    pub fn named(name: &str) -> Result<&'static Self> {
        let all: Vec<_> = MODES.iter().chain(&MATRIX).collect();
        spelling::choose("mode", name, &all, |mode| mode.name).copied()
    }

    /// A program may insist on its collector.
    pub fn suits(&self, program: &Program) -> bool {
        let own = collector(program.options.iter().map(String::as_str));
        own.zip(collector(self.options.iter().copied())).is_none_or(|(own, ours)| own == ours)
    }

    pub fn is_in_matrix(&self) -> bool {
        self.cpus.is_some()
    }

    pub fn cpus(&self, usual: u32) -> u32 {
        self.cpus.unwrap_or(usual)
    }

    /// The program as this mode runs it.
    pub fn adapt(&self, program: &Program) -> Program {
        Program {
            cpus: self.cpus(program.cpus),
            variant: self.variant,
            is_restored: *self == RESTORED,
            ..program.clone()
        }
    }

    /// Whether it is how users run their programs.
    pub fn is_plain(&self) -> bool {
        *self == MIXED
    }

    pub fn options(&self, stress_interval: u32) -> Vec<String> {
        let stress = self.stresses_collector.then(|| format!("-XX:StressGC={stress_interval}"));
        self.options.iter().map(ToString::to_string).chain(stress).collect()
    }
}

/// One test on one board in one mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub test: usize,
    pub board: &'static Board,
    pub mode: &'static Mode,
}

/// Picks from `runs` a few that hold each test once and each mode on each board. Tests take turns on the
/// architectures, boards and quick modes. A mode that a board still lacks goes to the first test that can take it.
pub fn spread(runs: &[Run]) -> Vec<Run> {
    let mut picked: Vec<Run> = Vec::new();
    for runs_of_test in runs.chunk_by(|left, right| left.test == right.test) {
        let load = |run: &&Run| {
            let count = |is_like: &dyn Fn(&Run) -> bool| picked.iter().filter(|other| is_like(other)).count();
            (
                run.mode.is_slow,
                count(&|other| other.board.architecture() == run.board.architecture()),
                count(&|other| other.board == run.board),
                count(&|other| other.board == run.board && other.mode == run.mode),
            )
        };
        let least_loaded = runs_of_test.iter().min_by_key(load).copied();
        picked.extend(least_loaded);
    }
    for run in runs {
        if !picked.iter().any(|other| other.board == run.board && other.mode == run.mode) {
            picked.push(*run);
        }
    }
    picked
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::board::BOARDS;

    #[test]
    fn the_spread_is_small_and_has_every_test_and_every_mode_on_each_board() {
        let pairs = || BOARDS[1..].iter().flat_map(|board| MODES.iter().chain(&MATRIX).map(move |mode| (board, mode)));
        for tests in [1, 5, 40] {
            let runs = (0..tests).flat_map(|test| pairs().map(move |(board, mode)| Run { test, board, mode }));
            let picked = spread(&runs.collect::<Vec<_>>());
            assert!((0..tests).all(|test| picked.iter().any(|run| run.test == test)));
            assert!(pairs().all(|pair| picked.iter().any(|run| (run.board, run.mode) == pair)));
            assert_eq!(picked.iter().filter(|run| run.mode.is_slow).count(), 6);
            assert!(picked.len() <= (tests + 6).max(pairs().count()));
        }
    }
}
