//! Running out of each resource, and going past each limit, on a small machine. The program must survive it.

use super::{Case, Program};
use crate::board::{BOARDS, Board};
use crate::folders;
use crate::kernel::Kernel;
use crate::machine::MemorySize;

/// The arguments of `tests/exhaustion/Exhaustion.java`.
const RESOURCES: &str = "heap stack stack-traces stacks threads virtual-threads waking-threads classes hidden-classes \
    code interned-strings direct-buffers native-memory deflaters descriptors file-bytes file-names folders links mappings \
    selectors pipes datagrams connections long-names";
/// What the QEMU boards run without `--full`.
const EMULATED: [(&str, &str); 2] = [("qemu-virt", "waking-threads"), ("qemu-microvm", "stacks")];

pub(super) fn cases() -> Vec<Case> {
    let case = |board: &'static Board, cpus: u32, main: &'static str, name: &'static str| {
        let case =
            Case::new(format!("exhaustion/{name}/{}/{cpus}", board.name), Some(Kernel::java(board)), move |setting| {
                let source = folders::checkout().join(format!("tests/exhaustion/{main}.java"));
                let (arguments, memory) =
                    (vec![name.to_owned()], MemorySize::from_mebibytes(if main == "Exhaustion" { 32 } else { 48 }));
                Program { arguments, memory, cpus, ..Program::new(vec![source], main) }.run_alone(
                    setting,
                    board,
                    &[],
                    0,
                )
            });
        Case {
            is_default: cpus == 1 && (board.qemu.is_none() || EMULATED.contains(&(board.name, name))),
            ..case.slow()
        }
    };
    let programs = || {
        RESOURCES.split(' ').map(|name| ("Exhaustion", name)).chain([("Excess", "limits"), ("Crowding", "crowding")])
    };
    let machines = BOARDS.iter().flat_map(|board| [(board, 1), (board, 2)]);
    machines.flat_map(|(board, cpus)| programs().map(move |(main, name)| case(board, cpus, main, name))).collect()
}
