//! `flash`, with files for disks.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, symlink};
use std::process::Command;

use anyhow::{Result, ensure};

use super::{Bench, expect_message, flip_byte};
use crate::disk::{Access, DiskFile};
use crate::image::Image;
use crate::{folders, process};

const DISK: &str = "clé, USB";

pub fn copies(bench: &Bench) -> Result<()> {
    bench.build("--self-test --data 16M", &[])?;
    let (image, disk) = (fs::read(bench.path())?, bench.folder.path().join(DISK));
    let flash = |options: &str, answer: &str, status, texts: &[&str]| {
        let mut command = bench.command(&format!("flash {options}"));
        let output = process::capture(command.arg(bench.path()).arg(DISK), answer.as_bytes(), bench.setting.limit)?;
        let has_texts = texts.iter().all(|text| String::from_utf8_lossy(&output.stderr).contains(text));
        let is_right = output.status == Some(status) && has_texts && output.stdout.is_empty();
        ensure!(is_right, "expected status {status} and {texts:?}\n{}", output.summary());
        Ok(())
    };

    flash("", "", 0, &["Writing: 100%", "Reading back: 100%", "verified"])?;
    ensure!(fs::read(&disk)? == image, "a new file differs from the image");
    ensure!(fs::metadata(&disk)?.blocks() * 512 < image.len() as u64, "a new file has no holes");
    flash(
        "",
        "y\n",
        0,
        &["an Ibrik image for x86_64, with the files of its /data", "partition 3: 16.8 MB, \"Ibrik data\""],
    )?;

    // A larger disk that has been used, with a copy of its partition table at the end.
    let mut used = vec![0xa5; image.len() + (1 << 20)];
    let last_sector = used.len() - 512;
    used[last_sector..][..8].copy_from_slice(b"EFI PART");
    fs::write(&disk, &used)?;
    for answer in ["", "\n", "no\n", "yesterday\n"] {
        flash("", answer, 1, &[DISK, "data, with no GPT partitions", "[y/N]", "is unchanged"])?;
    }
    ensure!(fs::read(&disk)? == used, "the disk was written without consent");
    flash("--yes", "", 0, &["destroys what is on"])?;
    used[..image.len()].copy_from_slice(&image);
    used[last_sector..].fill(0);
    ensure!(fs::read(&disk)? == used, "a used disk does not hold the image, its other bytes, and no old table");
    Ok(())
}

pub fn refusals(bench: &Bench) -> Result<()> {
    bench.build("--self-test --data 4M", &[])?;
    let at = |name: &str| bench.folder.path().join(name);
    fs::rename(bench.path(), at("good"))?;
    let good = fs::read(at("good"))?;
    fs::write(at("damaged"), &good)?;
    flip_byte(&at("damaged"), Image::open(&at("good"))?.manifest.volumes()[0].offset)?;
    fs::write(at("short"), &good[..good.len() - 512])?;
    fs::write(at("text"), "precious")?;
    fs::hard_link(at("good"), at("same"))?;
    symlink("good", at("link"))?;
    symlink("nowhere", at("dangling"))?;
    process::run_tool(Command::new("mkfifo").arg(at("pipe")))?;
    File::create(at(DISK))?.set_len(good.len() as u64)?;
    symlink(DISK, at("disk"))?;
    let source = folders::text(&at(DISK))?.replace('\\', "\\134").replace(' ', "\\040");
    fs::write(at("mounts"), format!("30 1 0:99 / /media/my\\040stick rw shared:1 - fuseblk {source} rw\n"))?;
    let entries = folders::entries(bench.folder.path())?;

    let refuse =
        |line, message| expect_message(&mut bench.command(&format!("flash --yes {line}")), bench.setting, 1, message);
    refuse("absent disk", "cannot use absent")?;
    refuse("text disk", "not an Ibrik image")?;
    refuse("disk good", "not an Ibrik image")?;
    refuse("short disk", "its end is cut off")?;
    refuse("damaged disk", "is damaged")?;
    refuse("damaged new", "is damaged")?;
    refuse("good text", "too small")?;
    refuse("good short", "too small")?;
    for itself in ["good good", "good same", "good link", "link ./good"] {
        refuse(itself, "the image itself")?;
    }
    refuse("good .", "is a folder")?;
    refuse("good pipe", "neither a disk nor an ordinary file")?;
    refuse("good dangling", "a link to nothing")?;
    refuse("good absent/new", "its folder does not exist")?;
    refuse("good disk --mount-table mounts", "mounted at /media/my stick;")?;
    for busy in ["good", "disk"] {
        let _user = DiskFile::open(&at(busy), Access::Write)?;
        refuse("good disk", "in use")?;
    }
    let is_unchanged = fs::read(at("good"))? == good
        && fs::read(at("text"))? == b"precious"
        && fs::read(at(DISK))? == vec![0; good.len()]
        && folders::entries(bench.folder.path())? == entries;
    ensure!(is_unchanged, "a refusal has changed or left a file");
    Ok(())
}
