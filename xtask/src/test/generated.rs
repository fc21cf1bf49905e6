//! Short, seeded runs of the differential tester.

use anyhow::{Context, Result};

use super::{Case, Setting};
use crate::board::{BOARDS, Board};
use crate::differential::{Subject, class_files, programs};
use crate::kernel::Kernel;

type Comparison = fn(&Subject, &mut dyn FnMut(String)) -> Result<String>;

fn case(name: &str, board: &'static Board, compare: Comparison) -> Case {
    Case::new(format!("differential/{name}/{}", board.name), Some(Kernel::java(board)), move |setting: &Setting| {
        let (subject, mut report) = (Subject { jdk: setting.jdk, board, cpus: 1, options: Vec::new() }, String::new());
        compare(&subject, &mut |news| report += &format!("{news}\n")).map(drop).context(report)
    })
}

pub(super) fn cases() -> Vec<Case> {
    let mut boards = Vec::from_iter(&BOARDS);
    boards.dedup_by_key(|board| board.package());
    let mut cases = Vec::new();
    for board in boards {
        cases.push(case("programs", board, |subject, tell| {
            let count = if subject.board.qemu.is_some() { 6 } else { 100 };
            programs::compare(subject, 0..count, &programs::Options::default(), tell)
        }));
        if board.qemu.is_none() {
            // The last has a rotated loop whose way back reloads a value that its way out needs too.
            cases.push(case("loop-exits", board, |subject, tell| {
                programs::compare(subject, 9615..9623, &programs::Options::default(), tell)
            }));
            cases.push(case("class-files", board, |subject, tell| class_files::compare(subject, 0..1000, tell)));
        }
    }
    cases
}
