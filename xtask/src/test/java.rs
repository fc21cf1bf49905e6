//! The tests of `tests/java`: one file each, with directives in its leading comment.

use std::fs;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::modes::{self, Mode, Run};
use super::{Case, Program};
use crate::board::{BOARDS, Board};
use crate::folders;
use crate::kernel::{Kernel, Variant};

const DEFAULT_STRESS_INTERVAL: u32 = 5000;

struct JavaTest {
    program: Program,
    source_length: usize,
    boards: Vec<&'static Board>,
    modes: Vec<&'static Mode>,
    stress_interval: u32,
    status: i32,
    /// Whether it checks itself, because HotSpot behaves differently.
    is_ibrik_only: bool,
}

impl JavaTest {
    fn parse(path: PathBuf, source: &str) -> Result<Self> {
        let main = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let mut test = Self {
            program: Program::new(vec![path], &main),
            source_length: source.len(),
            boards: BOARDS.iter().collect(),
            modes: Mode::usual_for(&main),
            stress_interval: DEFAULT_STRESS_INTERVAL,
            status: 0,
            is_ibrik_only: false,
        };
        let comment = source.lines().map_while(|line| line.strip_prefix("//"));
        for directive in comment.filter_map(|line| line.trim_start().strip_prefix('@')) {
            let (name, value) = directive.split_once(' ').unwrap_or((directive, ""));
            test.apply(name, value).with_context(|| format!("@{name}"))?;
        }
        if test.modes.iter().any(|mode| mode.is_plain()) {
            let matrix = modes::MATRIX.iter().filter(|mode| !test.modes.contains(mode));
            test.modes.extend(matrix.collect::<Vec<_>>());
        }
        test.modes.retain(|mode| mode.suits(&test.program));
        Ok(test)
    }

    fn apply(&mut self, name: &str, value: &str) -> Result<()> {
        let words =
            || shlex::split(value).filter(|words| !words.is_empty()).context("give words, quoted as in a shell");
        match name {
            "memory" => self.program.memory = value.trim().parse()?,
            "cpus" => self.program.cpus = value.trim().parse::<NonZeroU32>()?.get(),
            "options" => self.program.options.extend(words()?),
            "javac" => self.program.javac_options.extend(words()?),
            "sources" => {
                let folder = self.program.sources[0].with_file_name(value.trim());
                self.program.sources.extend(folders::java_sources(&folder)?);
            }
            "arguments" => self.program.arguments.extend(words()?),
            "stdin" => self.program.input += &format!("{value}\n"),
            "status" => self.status = value.trim().parse()?,
            "ibrik-only" => self.is_ibrik_only = true,
            "stress" => self.stress_interval = value.trim().parse()?,
            "boards" => self.boards = words()?.iter().map(|name| Board::named(name)).collect::<Result<_>>()?,
            "modes" => self.modes = words()?.iter().map(|name| Mode::named(name)).collect::<Result<_>>()?,
            _ => bail!(
                "the directives are memory, cpus, options, javac, sources, arguments, stdin, status, stress, boards, \
                 modes and ibrik-only"
            ),
        }
        Ok(())
    }
}

/// The program of one test, as its directives have it.
pub(super) fn program(name: &str) -> Result<Program> {
    let path = folders::checkout().join(format!("tests/java/{name}.java"));
    Ok(JavaTest::parse(path.clone(), &fs::read_to_string(path)?)?.program)
}

/// The whole matrix. With `only_board`, the default spread lies on that board alone.
pub(super) fn cases(only_board: Option<&'static Board>) -> Result<Vec<Case>> {
    let mut tests = Vec::new();
    for path in folders::java_sources(&folders::checkout().join("tests/java"))? {
        let parse = || JavaTest::parse(path.clone(), &fs::read_to_string(&path)?);
        tests.push(Arc::new(parse().with_context(|| path.display().to_string())?));
    }
    let mut runs = Vec::new();
    for (index, test) in tests.iter().enumerate() {
        for &board in test.boards.iter().filter(|&&board| only_board.is_none_or(|only| only == board)) {
            let restored =
                (board.qemu.is_some() && test.modes.iter().any(|mode| mode.is_plain())).then_some(&modes::RESTORED);
            runs.extend(test.modes.iter().copied().chain(restored).map(|mode| Run { test: index, board, mode }));
        }
    }
    let (mut emulated, hosted): (Vec<Run>, Vec<Run>) = runs.into_iter().partition(|run| run.board.qemu.is_some());
    // The first test gets the slow modes, so it should be a short one.
    emulated.sort_by_key(|run| (tests[run.test].source_length, run.test));
    // Each set of options needs a snapshot of its own.
    let is_plain = |program: &Program| program.options.is_empty() && program.cpus == 1;
    let is_usual = |run: &Run| {
        run.mode.variant == Variant::Java && (*run.mode != modes::RESTORED || is_plain(&tests[run.test].program))
    };
    let mut sample = modes::spread(&emulated.iter().copied().filter(is_usual).collect::<Vec<_>>());
    // On `hosted` the tests take turns at the modes of the matrix, and run all the others.
    let (matrix, others): (Vec<Run>, Vec<Run>) = hosted.iter().partition(|run| run.mode.is_in_matrix());
    sample.extend(modes::spread(&matrix).into_iter().chain(others));

    let case = |run: Run| {
        let test = tests[run.test].clone();
        let name = format!("java/{}/{}/{}", test.program.main, run.board.name, run.mode.name);
        let options = run.mode.options(test.stress_interval);
        let program = run.mode.adapt(&test.program);
        let case = Case::new(name, Some(Kernel { board: run.board, variant: run.mode.variant }), move |setting| {
            if test.is_ibrik_only {
                return program.run_alone(setting, run.board, &options, test.status);
            }
            program.compare(setting, run.board, &options, test.status, <[u8]>::to_vec)
        });
        let is_default = sample.contains(&run);
        Case { is_default, ..if run.mode.is_slow { case.slow() } else { case } }
    };
    Ok(emulated.into_iter().chain(hosted).map(case).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_matrix_overrules_a_test_s_cpus_and_it_keeps_to_the_test_s_collector() {
        let test =
            JavaTest::parse("A.java".into(), "// @cpus 3\n// @options -XX:+UseSerialGC\n// @modes mixed").unwrap();
        let mut cpus: Vec<_> = test.modes.iter().map(|mode| mode.adapt(&test.program).cpus).collect();
        cpus.sort_unstable();
        assert_eq!(cpus, [1, 1, 2, 2, 3, 4, 4]);
    }

    #[test]
    fn directives_count_only_in_the_leading_comment() {
        let source = "// About.\n// @memory 64M\n// @stdin a b\n// @stdin\n// @modes mixed\nclass A {}\n// @status 3\n";
        let test = JavaTest::parse("A.java".into(), source).unwrap();
        assert_eq!((test.program.memory.to_string().as_str(), test.program.input.as_str()), ("64M", "a b\n\n"));
        assert_eq!((test.modes.len(), test.status), (1 + modes::MATRIX.len(), 0));
        for wrong in ["// @memroy 64M", "// @modes mixd", "// @boards", "// @stress often", "// @cpus 0"] {
            assert!(JavaTest::parse("A.java".into(), wrong).is_err(), "{wrong}");
        }
    }
}
