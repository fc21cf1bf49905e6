//! `disk` and `--disk` as a user meets them, with bad input too.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt, symlink};
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::{Bench, FILE_NAME, program};
use crate::test::Setting;
use crate::test::command_line::expect_message;
use crate::{folders, process};

fn disk(folder: &Path, line: &str) -> Command {
    let mut command = process::ourselves();
    let (task, rest) = line.split_once(' ').unwrap_or((line, ""));
    command.current_dir(folder).args(["disk", task, FILE_NAME]).args(shlex::split(rest).expect("the quotes match"));
    command
}

pub(super) fn copies(setting: &Setting) -> Result<()> {
    let scratch = folders::scratch()?;
    let (folder, at) = (scratch.path(), |path: &str| scratch.path().join(path));
    let expect = |line: &str, status, message| expect_message(&mut disk(folder, line), setting, status, message);
    let output = |line: &str| process::read_tool(&mut disk(folder, line));
    let large = Vec::from_iter((0..700_000_u32).flat_map(u32::to_le_bytes));
    fs::create_dir_all(at("tree/crème, brûlée/empty"))?;
    fs::write(at("tree/crème, brûlée/large"), &large)?;
    fs::write(at("tree/two\nlines"), "")?;
    symlink("nowhere", at("tree/link"))?;
    File::create(at("tree/sparse"))?.write_all_at(b"end", 40 << 20)?;
    fs::write(at("note"), "first")?;
    fs::write(at("huge"), large.repeat(8))?;

    expect("ls", 1, "make it with: ibrik disk create")?;
    expect("create --size 100", 2, "at least 4M")?;
    expect("create --size 16m", 0, "")?;
    expect("create", 1, "never overwritten")?;
    expect("put tree", 0, "")?;
    expect("put note /data/deep/er/", 0, "")?;
    expect("put absent", 1, "cannot read absent")?;
    expect("put note ../note", 1, "`..`")?;
    expect(&format!("put note {}", "x".repeat(253)), 1, "at most 252 bytes")?;
    expect("put note deep/er/note/below", 1, "not a folder")?;
    expect("put huge deep/er/note", 1, "--force")?;
    expect("put huge deep/er/note --force", 1, "the disk is full")?;
    ensure!(output("get deep/er/note -")? == "first", "a failed put has changed the file");
    fs::write(at("note"), "second")?;
    expect("put note deep/er --force", 0, "")?;
    ensure!(output("get /data/deep/er/note -")? == "second", "the file was not replaced");
    expect("ls", 0, "10M of 14M free")?;
    let listing = output("ls tree")?;
    let names = Vec::from_iter(listing.lines().filter_map(|line| line.split_once("Z ").map(|(_, name)| name)));
    ensure!(names == ["crème, brûlée/", "link -> nowhere", "sparse", "two\\nlines"], "the listing is\n{listing}");

    let before = fs::read(at(FILE_NAME))?;
    expect("get absent", 1, "the disk has no absent")?;
    expect("get deep/er/note", 1, "--force")?;
    expect("get tree copy", 0, "")?;
    process::run_tool(Command::new("diff").current_dir(folder).args(["-r", "--no-dereference", "tree", "copy"]))?;
    let (sparse, copy) = (fs::metadata(at("tree/sparse"))?, fs::metadata(at("copy/sparse"))?);
    ensure!(copy.modified()? == sparse.modified()? && copy.blocks() < 4096, "the time or the holes are lost");
    ensure!(fs::read(at(FILE_NAME))? == before, "reading has changed the disk");

    let position = memchr::memmem::find(&before, &large[1 << 20..][..4096]).expect("the disk holds the file");
    File::options().write(true).open(at(FILE_NAME))?.write_all_at(b"!", position as u64 + 3)?;
    expect("get tree damaged", 1, "wrong checksum")?;
    ensure!(at("damaged/sparse").exists() && !at("damaged/crème, brûlée/large").exists(), "damage has spread");
    Ok(())
}

/// A disk that is in use, damaged or unknown does not boot, and stays as it was.
pub(super) fn refusals(bench: &Bench) -> Result<()> {
    let patience = program("Patience");
    // The machine has to take the lock itself, since it may be started by hand.
    let by_hand = process::read_tool(&mut bench.command(&patience, &["--print-command"])?)?;
    let machine = bench.start_waiting(&[], &[])?;
    bench.expect_refusal(&patience, "in use")?;
    expect_message(&mut disk(bench.folder, "ls"), bench.setting, 1, "in use")?;
    let message = if bench.board.qemu.is_some() { "lock" } else { "in use" };
    expect_message(Command::new("sh").args(["-c", &format!("exec {by_hand}")]), bench.setting, 1, message)?;
    drop(machine);

    let folder = folders::scratch()?;
    let bench = Bench::new(bench.setting, bench.board, folder.path())?;
    let file = File::options().write(true).open(bench.disk())?;
    for (offset, bytes, message) in
        [(4096, &[7; 8192][..], "damaged"), (12, &[2], "version 2"), (0, b"PK", "not an Ibrik")]
    {
        file.write_all_at(bytes, offset)?;
        let before = file.metadata()?.modified()?;
        bench.expect_refusal(&patience, message)?;
        ensure!(file.metadata()?.modified()? == before, "a disk that is {message} was written");
    }
    let hidden = ["--file", &format!("{}:/data/x", folders::text(&patience.sources[0])?)];
    let folder = folders::scratch()?;
    let bench = Bench::new(bench.setting, bench.board, folder.path())?;
    expect_message(&mut bench.command(&patience, &hidden)?, bench.setting, 1, "disk put")
}
