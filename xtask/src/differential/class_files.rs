//! Compares the verdicts on class files with one bit changed, which `tests/differential/Damaged.java` makes and links.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Result, ensure};

use super::oracle::Subject;
use crate::folders;
use crate::test::Program;

const BATCH: u64 = 2000;
const ACCEPTED: &str = "accepted";
/// Only Ibrik gives some flags a meaning, and a class with two faults may be refused for either.
const LEAST_AGREEMENT: f64 = 0.995;

/// The first word of the verdict on a line.
fn outcome(line: &str) -> &str {
    line.split('\t').nth(2).and_then(|verdict| verdict.split(' ').next()).unwrap_or_default()
}

/// Gives a summary, unless Ibrik crashes, accepts what HotSpot refuses, or differs too often.
pub fn compare(subject: &Subject, seeds: Range<u64>, mut tell: impl FnMut(String)) -> Result<String> {
    let (mut agreed, mut wrongly_accepted) = (BTreeMap::<String, u64>::new(), 0);
    for seeds in super::batches(seeds.clone(), BATCH) {
        let mut program = Program::new(vec![folders::checkout().join("tests/differential/Damaged.java")], "Damaged");
        program.arguments = vec![seeds.start.to_string(), seeds.end.to_string()];
        let expected = program.expected(subject.jdk)?;
        ensure!(expected.status == 0, "HotSpot did not finish the seeds {seeds:?}");
        let output = subject.run(&program)?;
        let [expected, actual] = [&expected.stdout, &output.stdout].map(|bytes| String::from_utf8_lossy(bytes));
        let reached = seeds.start + actual.lines().count() as u64;
        ensure!(output.status == Some(0) && reached == seeds.end, "at seed {reached}: {}", output.summary());
        for (expected, actual) in expected.lines().zip(actual.lines()) {
            if outcome(expected) == outcome(actual) {
                *agreed.entry(outcome(actual).to_owned()).or_default() += 1;
            } else {
                wrongly_accepted += usize::from(outcome(actual) == ACCEPTED);
                tell(format!("seed {actual}\n    HotSpot: {}", expected.splitn(3, '\t').last().unwrap_or_default()));
            }
        }
        tell(format!("seeds {seeds:?} have run"));
    }
    let (count, agreements) = (seeds.end - seeds.start, agreed.values().sum::<u64>());
    let summary = format!("{agreements} of {count} verdicts agree: {agreed:?}");
    ensure!(wrongly_accepted == 0, "only Ibrik accepts {wrongly_accepted} of the classes; {summary}");
    ensure!(agreements as f64 >= count as f64 * LEAST_AGREEMENT, "only {summary}");
    Ok(summary)
}
