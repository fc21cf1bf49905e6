//! `--profile`: from the lines that a machine sends to a flame graph.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use inferno::flamegraph::color::{MultiPalette, Palette};
use inferno::flamegraph::{self, Options};

use crate::progress;

pub struct Profile {
    path: PathBuf,
    output: File,
    /// What the machine has sent.
    pub samples: File,
}

impl Profile {
    /// A path that cannot be written fails now, and not after the run.
    pub fn create(path: &Path) -> Result<Self> {
        let output = File::create(path).with_context(|| format!("cannot create {}", path.display()))?;
        Ok(Self { path: path.to_owned(), output, samples: tempfile::tempfile()? })
    }

    pub fn finish(mut self) -> Result<()> {
        let mut lines = Vec::new();
        self.samples.rewind()?;
        io::copy(&mut self.samples, &mut lines)?;
        let stacks = fold(&String::from_utf8_lossy(&lines));
        let total: usize = stacks.values().sum();
        if total == 0 {
            progress!("{} is empty: the machine has sent no samples", self.path.display());
            return Ok(());
        }
        let lines = Vec::from_iter(stacks.into_iter().map(|(stack, count)| format!("{stack} {count}")));
        let mut output = BufWriter::new(self.output);
        if self.path.extension().is_some_and(|extension| extension == "svg") {
            let mut options = Options::default();
            (options.colors, options.deterministic) = (Palette::Multi(MultiPalette::Java), true);
            options.title = "Ibrik: one sample is 2 ms of a CPU".to_owned();
            flamegraph::from_lines(&mut options, lines.iter().map(String::as_str), &mut output)?;
        } else {
            lines.iter().try_for_each(|line| writeln!(output, "{line}"))?;
        }
        output.flush().with_context(|| format!("cannot write {}", self.path.display()))?;
        progress!("Wrote {}, from {total} samples", self.path.display());
        Ok(())
    }
}

/// Counts the stacks, whose names are joined by semicolons. A machine that was killed may have cut its last line short.
fn fold(lines: &str) -> BTreeMap<String, usize> {
    let (mut names, mut counts) = (Vec::new(), BTreeMap::<&str, usize>::new());
    for line in lines.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')) {
        match line.strip_prefix('=') {
            Some(name) => names.push(name.replace(';', ",")),
            None => *counts.entry(line).or_default() += 1,
        }
    }
    let mut stacks = BTreeMap::new();
    for (line, count) in counts.into_iter().filter(|(line, _)| !line.is_empty()) {
        let name = |number: &str| {
            number.parse().ok().and_then(|number: usize| names.get(number)).map_or("[unknown]", String::as_str)
        };
        *stacks.entry(Vec::from_iter(line.split_whitespace().map(name)).join(";")).or_default() += count;
    }
    stacks
}

#[cfg(test)]
mod tests {
    #[test]
    fn equal_stacks_add_up_and_a_torn_line_is_dropped() {
        let stacks = super::fold("=main\n=[u8; 4]\n0 1 \n=main\n2 1 \n0 9 \n\n0 1");
        let expected = [("main;[u8, 4]".to_owned(), 2), ("main;[unknown]".to_owned(), 1)];
        assert_eq!(Vec::from_iter(stacks), expected);
    }
}
