//! The commands as users type them, on an ordinary input and on one ten times as large.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use zip::CompressionMethod;

use super::{GRACE, machines};
use crate::kernel::cargo;
use crate::setup::Jdk;
use crate::{folders, process, report, sdk};

pub const SUITE: &str = "Commands";
const SCALES: [usize; 2] = [1, 10];
const CLASSES: usize = 1500;
const DATA_BYTES: usize = 20 << 20;

/// `@` is the folder of the inputs, and `#` the number of the try. A line may use what an earlier one has made.
const LINES: [&str; 15] = [
    "run -- -jar @/app.jar",
    "run -- -cp @/classes Hello",
    "run -- -cp @/app.jar @/Hello.java",
    "run --file @/data -- -jar @/app.jar",
    "image --file @/data -o @/app.img -- -jar @/app.jar",
    "image --modules java.base -o @/small.img -- -jar @/app.jar",
    "boot @/app.img",
    "flash @/app.img @/copy#.img",
    "disk create @/disk# --size 1G",
    "disk put @/disk# @/classes",
    "disk put @/disk# @/data",
    "disk ls @/disk# classes/p0",
    "disk get @/disk# /data @/out#",
    "layout -- -cp @/app.jar Hello",
    "sdk",
];

pub fn print(jdk: &Jdk) -> Result<()> {
    let folders = SCALES.iter().map(|&scale| write_inputs(jdk, scale)).collect::<Result<Vec<_>>>()?;
    // What is made once for all programs, such as the kernel and the booted JDK, does not count.
    for line in ["run", "image -o @/example.img", "image --modules java.base -o @/example.img", "sdk"] {
        time(line, folders[0].path(), 0)?;
    }
    report!("Seconds for the first try and the second, with {CLASSES} classes and {} MB of data.", DATA_BYTES >> 20);
    report!("{:<60} {:>13} {:>13}", "cargo xtask", "As it is", "Ten times");
    for line in LINES {
        let mut row = format!("{:<60}", line.replace("@/", "").replace('#', ""));
        for (folder, attempt) in folders.iter().flat_map(|folder| [(folder, 0), (folder, 1)]) {
            row += &format!(" {:>6.2}", time(line, folder.path(), attempt)?.as_secs_f64());
        }
        report!("{row}");
    }
    let mut printer = cargo("xtask", None)?;
    printer.args(["run", "--print-command", "--", "-jar"]).arg(folders[0].path().join("app.jar"));
    let (alone, _) = machines::finish(&mut machines::printed_command(&mut printer)?, true)?;
    report!("{:<60} {:>6.2}", "QEMU alone, for the first line", alone.as_secs_f64());
    Ok(())
}

/// A program with many real classes that it never loads, as a folder and as a jar, and a file that cannot be compressed.
fn write_inputs(jdk: &Jdk, scale: usize) -> Result<tempfile::TempDir> {
    let (scratch, source) = (folders::scratch()?, folders::checkout().join("tests/peer/Hello.java"));
    let (folder, classes) = (scratch.path(), scratch.path().join("classes"));
    let models = folders::java_sources(&folders::checkout().join("tests/disk"))?;
    let models = folders::entries(&jdk.compile(&models, &[], &[])?)?;
    for (number, model) in models.iter().cycle().take(CLASSES * scale).enumerate() {
        let package = classes.join(format!("p{}", number % 50));
        fs::create_dir_all(&package)?;
        fs::copy(model, package.join(format!("C{number}.class")))?;
    }
    fs::copy(&source, folder.join("Hello.java"))?;
    fs::copy(jdk.compile(&[source], &[], &[])?.join("Hello.class"), classes.join("Hello.class"))?;
    sdk::pack(&classes, "Main-Class: Hello", CompressionMethod::Deflated, File::create(folder.join("app.jar"))?)?;
    let mut data = vec![0; DATA_BYTES * scale];
    fastrand::Rng::with_seed(0).fill(&mut data);
    fs::write(folder.join("data"), data)?;
    Ok(scratch)
}

fn time(line: &str, folder: &Path, attempt: u32) -> Result<Duration> {
    let (mut command, folder) = (cargo("xtask", None)?, folders::text(folder)?);
    command.args(line.split(' ').map(|word| word.replace('#', &attempt.to_string()).replace('@', folder)));
    let start = Instant::now();
    let output = process::capture(&mut command, b"", GRACE)?;
    ensure!(output.status == Some(0), "`{}`: {}", process::shell_line(&command), output.summary());
    Ok(start.elapsed())
}
