//! Short, seeded runs of the differential tester.

use super::Case;
use crate::board::BOARDS;
use crate::differential;
use crate::kernel::Kernel;

pub(super) fn cases() -> Vec<Case> {
    let mut boards = Vec::from_iter(&BOARDS);
    boards.dedup_by_key(|board| board.package());
    let case = |board: &'static crate::board::Board| {
        let seeds = if board.qemu.is_some() { 0..12 } else { 0..100 };
        let check = move |setting: &super::Setting| differential::check(setting.jdk, board, seeds.clone());
        Case::new(format!("differential/{}", board.name), Some(Kernel::java(board)), check)
    };
    boards.into_iter().map(case).collect()
}
