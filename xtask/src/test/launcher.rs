//! The launcher against `java`: jars, main methods, modules and options, as people's tools and scripts write them.

use std::fs;
use std::io::{Cursor, Write};
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::Setting;
use super::command_line::{Check, compare, expect_message, folder_of, probe, tool, write};
use super::program::verify;
use crate::process;

pub(super) const CHECKS: [(&str, Check); 7] = [
    ("manifests", manifests),
    ("archive-formats", archive_formats),
    ("main-methods", main_methods),
    ("module-options", module_options),
    ("scripts", scripts),
    ("container-options", container_options),
    ("option-variables", option_variables),
];

const MANIFEST: &str = "META-INF/MANIFEST.MF";

/// Another run like `run`, which has no arguments of its own yet.
fn again(run: &Command) -> Command {
    let mut copy = Command::new(run.get_program());
    copy.args(run.get_args()).envs(run.get_envs().filter_map(|(key, value)| Some((key, value?))));
    copy.current_dir(folder_of(run));
    copy
}

fn compare_all(run: &Command, setting: &Setting, lines: &[&str]) -> Result<()> {
    lines.iter().try_for_each(|line| compare(again(run), setting, line))
}

/// An archive whose offsets count from the start of `prefix`.
fn archive<'a>(prefix: &[u8], entries: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Result<Vec<u8>> {
    let mut bytes = Cursor::new(Vec::new());
    bytes.write_all(prefix)?;
    let mut writer = ZipWriter::new(bytes);
    for (name, content) in entries {
        writer.start_file(name, SimpleFileOptions::default().compression_method(CompressionMethod::Stored))?;
        writer.write_all(content)?;
    }
    Ok(writer.finish()?.into_inner())
}

fn probe_class(setting: &Setting) -> Result<Vec<u8>> {
    Ok(fs::read(Path::new(&probe(setting)?).join("Probe.class"))?)
}

fn manifests(run: Command, setting: &Setting) -> Result<()> {
    let (folder, class) = (folder_of(&run), probe_class(setting)?);
    write(&folder.join("mes données/a+b#c/note.txt"), "beside the jar")?;
    for (name, end) in [("windows", "\r\n"), ("old-mac", "\r")] {
        let class_path = "Class-Path: mes%20donn%C3%A9es/a+\n b%23c/";
        let text = format!("Main-Class: Probe \n{class_path}\nAdd-Opens: java.base/java.lang\nMulti-Release: true\n");
        let manifest = text.replace('\n', end);
        let entries = [
            (MANIFEST, manifest.as_bytes()),
            ("Probe.class", &class),
            ("release.txt", b"any"),
            ("META-INF/versions/21/release.txt", b"21"),
            ("META-INF/versions/99/release.txt", b"99"),
        ];
        fs::write(folder.join(format!("{name} é!.jar")), archive(b"", entries)?)?;
    }
    let lines = ["-jar 'windows é!.jar' inspect note.txt release.txt", "-jar 'old-mac é!.jar' inspect note.txt"];
    compare_all(&run, setting, &lines)
}

/// A launch script may come first, with the offsets adjusted or not. Over 65,535 entries need zip64.
fn archive_formats(run: Command, setting: &Setting) -> Result<()> {
    let (folder, class) = (folder_of(&run), probe_class(setting)?);
    let script = b"#!/bin/sh\nexec java -jar \"$0\" \"$@\"\n";
    let nested = archive(b"", [("Probe.class", &class[..]), ("note.txt", b"in a nested jar")])?;
    let entries = [(MANIFEST, &b"Main-Class: Probe\n"[..]), ("Probe.class", &class), ("BOOT-INF/lib/a.jar", &nested)];
    let names: Vec<String> = (0..66_000).map(|number| format!("{number}.txt")).collect();
    let many = names.iter().map(|name| (name.as_str(), name.as_bytes()));
    fs::write(folder.join("joined"), [script, &archive(b"", entries)?[..]].concat())?;
    fs::write(folder.join("adjusted.war"), archive(script, entries)?)?;
    fs::write(folder.join("large.jar"), archive(script, entries.into_iter().chain(many))?)?;
    let lines = [
        "-jar joined inspect",
        "-jar adjusted.war nested BOOT-INF/lib/a.jar inspect note.txt",
        "-jar large.jar inspect 65999.txt",
    ];
    compare_all(&run, setting, &lines)
}

fn main_methods(run: Command, setting: &Setting) -> Result<()> {
    let folder = folder_of(&run);
    let source = r#"
        class Base {
            Base() { IO.println(getClass()); }
            protected void main(String[] words) { IO.println(words.length); }
            static void main() {}
        }
        class Été extends Base {}
        interface Plain { default void main() { IO.println("default"); } }
        class Implementer implements Plain {}
        class Picky { private static void main(String[] words) {} static void main() { IO.println("bare"); } }
        class Needy { Needy(int size) {} void main() {} }"#;
    write(&folder.join("Mains.java"), source)?;
    tool(setting, &folder, "javac", "Mains.java")?;
    compare_all(&run, setting, &["Été one two", "Implementer", "Picky"])?;
    expect_message(again(&run).args(["--", "Needy"]), setting, 1, "constructor")
}

fn module_options(run: Command, setting: &Setting) -> Result<()> {
    let folder = folder_of(&run);
    let main = r#"package p; public class M { void main() {
        IO.println(ModuleLayer.boot().findModule("plain.library").isPresent() + " " + M.class.getModule().getName());
        IO.println(M.class.getResource("extra.txt") != null); } }"#;
    write(&folder.join("module-info.java"), "module demo {}")?;
    write(&folder.join("M.java"), main)?;
    write(&folder.join("patch/p/extra.txt"), "")?;
    write(&folder.join("my modules/notes.txt"), "")?;
    tool(setting, &folder, "javac", "-d classes module-info.java M.java")?;
    tool(setting, &folder, "jar", "cfe 'my modules/demo.jar' p.M -C classes .")?;
    fs::write(folder.join("my modules/plain-library-1.0.jar"), archive(b"", [("note.txt", &b""[..])])?)?;
    let lines = [
        "-p 'my modules' -m demo",
        "--module-path='absent:my modules' --add-modules ALL-MODULE-PATH --patch-module demo=patch -m demo",
        "-p 'my modules' --add-modules plain.library -cp classes p.M",
    ];
    compare_all(&run, setting, &lines)?;
    let line = ["--", "--patch-module", "java.base=patch", "-cp", "classes", "p.M"];
    expect_message(again(&run).args(line), setting, 1, "cannot change java.base")
}

fn scripts(run: Command, setting: &Setting) -> Result<()> {
    let folder = folder_of(&run);
    write(&folder.join("greet"), "#!/usr/bin/java --source 25\r\nvoid main() { IO.println(\"é\"); }\r\n")?;
    let two = "public class First { void main() { IO.println(1); } } class Named { void main() { IO.println(2); } }";
    write(&folder.join("Named.java"), two)?;
    write(&folder.join("Later.java"), "class Helper {} class Later { void main() { IO.println(3); } }")?;
    compare_all(&run, setting, &["--source 25 greet", "Named.java", "Later.java"])
}

fn container_options(run: Command, setting: &Setting) -> Result<()> {
    let options = "# Réglages\r\n-XX:ActiveProcessorCount=3 -XX:+DisableExplicitGC\r\n-XX:TieredStopAtLevel=1\r\n";
    let latin: Vec<u8> = options.chars().map(|character| character as u8).collect();
    fs::write(folder_of(&run).join("options"), latin)?;
    compare(again(&run), setting, &format!("@options -cp '{}' Probe machine", probe(setting)?))?;

    let mut run = run;
    run.args(["--memory", "400M", "--", "-XX:MaxRAMPercentage=25", "-XX:+ExitOnOutOfMemoryError"]);
    let output = process::capture(run.args(["-cp", &probe(setting)?, "Probe", "exhaust"]), b"", setting.limit)?;
    verify(&output, 3, b"about 100 MiB\nTerminating due to java.lang.OutOfMemoryError: Java heap space\n")
}

fn option_variables(mut run: Command, setting: &Setting) -> Result<()> {
    fs::write(folder_of(&run).join("a.jar"), archive(b"", [("Probe.class", &probe_class(setting)?[..])])?)?;
    run.args(["--env", "CLASSPATH=a.jar", "--env", "JAVA_TOOL_OPTIONS=-Dword=first -Xss1m"]);
    run.args(["--env", "JDK_JAVA_OPTIONS=-Dword='a b'", "--", "Probe", "describe"]);
    verify(&process::capture(&mut run, b"", setting.limit)?, 0, b"a.jar\na b\ndescribe\n")
}
