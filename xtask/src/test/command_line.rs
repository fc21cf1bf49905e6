//! `run` as a user meets it: mistakes, paths, streams and statuses.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};

use super::program::{repeat_line, run_command, verify};
use super::{Case, Setting, compiler, launcher, ordering};
use crate::board::{BOARDS, Board, HOSTED};
use crate::kernel::Kernel;
use crate::machine::TIMEOUT_STATUS;
use crate::{folders, process};

/// What the host refuses: a name, the arguments of `run`, the exit status and a part of the message.
const MISTAKES: [(&str, &str, i32, &str); 21] = [
    ("unknown-board", "--board qemu-vrit", 2, "Did you mean qemu-virt?"),
    ("unknown-option", "--memroy 64M", 2, "--memory"),
    ("bad-size", "--memory lots", 2, "such as 256M"),
    ("too-little-memory", "--memory 8M", 2, "the least is 16M"),
    ("too-many-cpus", "--cpus 65", 2, "from 1 to 64"),
    ("bad-timeout", "--timeout 0", 2, "positive number of seconds"),
    ("bad-variable", "--env NAME", 2, "KEY=VALUE"),
    ("missing-file", "--file absent:/x", 2, "absent does not exist"),
    ("java-line-without-dashes", "Main", 2, "-- <JAVA>"),
    ("unknown-java-option", "-- -XX:+VerifyAfterGCC Main", 1, "nearest known one is -XX:+VerifyAfterGC"),
    ("unsupported-java-option", "-- -javaagent:a.jar Main", 1, "agents cannot be loaded"),
    ("missing-jar", "-- -jar absent.jar", 1, "cannot open the jar absent.jar"),
    ("no-jar-named", "-- -jar", 1, "a jar file after it"),
    ("broken-jar", "-- -jar Broken.java", 1, "not a valid jar"),
    ("folder-as-jar", "-- -jar old-jdk", 1, "-cp old-jdk"),
    ("no-main-class", "-- -cp old-jdk", 1, "nothing to run"),
    ("missing-argument-file", "-- @absent", 1, "argument file absent"),
    ("missing-source", "-- Absent.java", 1, "cannot read Absent.java"),
    ("broken-source", "-- Broken.java", 1, "Broken.java:1: error"),
    ("huge-class-path", "-- Main", 1, "-cp"),
    ("wrong-jdk", "", 1, "is JDK 17.0.2, not 25"),
];

pub(super) type Check = fn(Command, &Setting) -> Result<()>;

/// These depend on the board's console and clock.
const ON_EACH_BOARD: [(&str, Check); 4] =
    [("example", example), ("streams", streams), ("time-out", time_out), ("small-memory", small_memory)];

const ON_HOSTED: [(&str, Check); 7] = [
    ("missing-class", missing_class),
    ("class-path", class_path),
    ("jar", jar),
    ("module", module),
    ("source-file", source_file),
    ("files-and-environment", files_and_environment),
    ("print-command", print_command),
];

pub(super) fn cases() -> Vec<Case> {
    let on_board = |board: &'static Board, (name, check): (&str, Check)| {
        Case::new(format!("command/{}/{name}", board.name), Some(Kernel::java(board)), move |setting| {
            let folder = folders::scratch()?;
            let mut run = run_command(setting.jdk, board);
            run.current_dir(&folder);
            check(run, setting)
        })
    };
    let mistakes = MISTAKES.map(|(name, line, status, message)| {
        Case::new(format!("command/{name}"), None, move |setting| mistake(setting, line, status, message))
    });
    let on_each = BOARDS.iter().flat_map(|board| {
        ON_EACH_BOARD
            .into_iter()
            .chain(compiler::ON_EACH_BOARD)
            .chain(ordering::ON_EACH_BOARD)
            .map(move |check| on_board(board, check))
    });
    let on_hosted =
        ON_HOSTED.into_iter().chain(launcher::CHECKS).chain(compiler::ON_HOSTED).map(|check| on_board(HOSTED, check));
    mistakes.into_iter().chain(on_each).chain(on_hosted).chain([compiler::encoding()]).collect()
}

/// Checks that a command fails with `status`, and that its standard error holds `message`.
pub(super) fn expect_message(run: &mut Command, setting: &Setting, status: i32, message: &str) -> Result<()> {
    let output = process::capture(run, b"", setting.limit)?;
    let is_right = output.status == Some(status) && String::from_utf8_lossy(&output.stderr).contains(message);
    ensure!(is_right, "{}: expected status {status} and '{message}'\n{}", repeat_line(run), output.summary());
    Ok(())
}

/// An empty `line` stands for the one mistake that is not on the command line: a wrong JDK.
fn mistake(setting: &Setting, line: &str, status: i32, message: &str) -> Result<()> {
    let folder = folders::scratch()?;
    let old_jdk = folder.path().join("old-jdk");
    write(&old_jdk.join("release"), "JAVA_VERSION=\"17.0.2\"\n")?;
    write(&folder.path().join("Broken.java"), "class Broken {")?;
    fs::File::create(folder.path().join("sparse"))?.set_len(1 << 30)?;
    let mut run = process::ourselves();
    run.env("IBRIK_JDK", if line.is_empty() { &old_jdk } else { setting.jdk.home() });
    run.current_dir(&folder).args(["run", "--no-build"]).args(line.split_whitespace());
    expect_message(&mut run, setting, status, message)
}

pub(super) fn write(path: &Path, text: &str) -> Result<()> {
    fs::create_dir_all(path.with_file_name(""))?;
    Ok(fs::write(path, text)?)
}

pub(super) fn folder_of(run: &Command) -> std::path::PathBuf {
    run.get_current_dir().expect("each check has a folder").to_owned()
}

/// The folder with the classes of `tests/command/Probe.java`.
pub(super) fn probe(setting: &Setting) -> Result<String> {
    let classes = setting.jdk.compile(&[folders::checkout().join("tests/command/Probe.java")], &[], &[])?;
    Ok(folders::text(&classes)?.to_owned())
}

/// Runs one of the JDK's tools in a check's folder. The arguments are quoted as in a shell.
pub(super) fn tool(setting: &Setting, folder: &Path, name: &str, arguments: &str) -> Result<Vec<u8>> {
    let arguments = shlex::split(arguments).context("a quote is open")?;
    let output = process::capture(setting.jdk.tool(name).current_dir(folder).args(arguments), b"", setting.limit)?;
    ensure!(output.status == Some(0), "{name}: {}", output.summary());
    Ok(output.stdout)
}

/// Checks that a `java` command line gives the same output on HotSpot and on Ibrik.
pub(super) fn compare(mut run: Command, setting: &Setting, java: &str) -> Result<()> {
    let expected = tool(setting, &folder_of(&run), "java", java)?;
    run.arg("--").args(shlex::split(java).unwrap_or_default());
    verify(&process::capture(&mut run, b"", setting.limit)?, 0, &expected).context(java.to_owned())
}

fn example(mut run: Command, setting: &Setting) -> Result<()> {
    let output = process::capture(&mut run, b"", setting.limit)?;
    let text = String::from_utf8_lossy(&output.stdout);
    ensure!(output.status == Some(0) && text.starts_with("Hello from"), "{text}\n{}", output.summary());
    Ok(())
}

fn streams(mut run: Command, setting: &Setting) -> Result<()> {
    let input: Vec<u8> = (0..200_000u32).map(|index| (index ^ (index >> 8)) as u8).collect();
    let output = process::capture(run.args(["--", "-cp", &probe(setting)?, "Probe", "echo"]), &input, setting.limit)?;
    ensure!(output.status == Some(213), "expected status 213\n{}", output.summary());
    ensure!(output.stdout == input, "standard output differs from the input");
    // The command's own progress may come first.
    let reversed: Vec<u8> = input.into_iter().rev().collect();
    ensure!(output.stderr.ends_with(&reversed), "standard error differs from the reversed input");
    Ok(())
}

fn time_out(mut run: Command, setting: &Setting) -> Result<()> {
    run.args(["--timeout", "1.5", "--", "-cp", &probe(setting)?, "Probe", "spin"]);
    expect_message(&mut run, setting, TIMEOUT_STATUS, "timed out")
}

/// In the least memory that the host accepts, a program either runs or is told why not.
fn small_memory(mut run: Command, setting: &Setting) -> Result<()> {
    run.args(["--memory", "16M", "--", "-cp", &probe(setting)?, "Probe", "describe"]);
    let output = process::capture(&mut run, b"", setting.limit)?;
    let errors = String::from_utf8_lossy(&output.stderr);
    let is_told = output.status == Some(1) && (errors.contains("--memory") || errors.contains("OutOfMemoryError"));
    ensure!(is_told || output.status == Some(0) && !output.stdout.is_empty(), "{}", output.summary());
    Ok(())
}

fn missing_class(mut run: Command, setting: &Setting) -> Result<()> {
    expect_message(run.args(["--", "-cp", &probe(setting)?, "Absent"]), setting, 1, "main class Absent")
}

fn class_path(run: Command, setting: &Setting) -> Result<()> {
    let folder = folder_of(&run);
    write(&folder.join("mes données/é.txt"), "in a folder")?;
    fs::File::open(folder.join("mes données/é.txt"))?
        .set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1 << 30))?;
    write(&folder.join("lib/notes.txt"), "not a jar")?;
    tool(setting, &folder, "jar", &format!("cf real.jar -C '{}' .", probe(setting)?))?;
    symlink("../real.jar", folder.join("lib/link.jar"))?;
    write(&folder.join("options"), "-cp \"absent.jar:lib/../mes données:lib/link.jar\" -Dword=\"a b\"")?;
    let mut second = run_command(setting.jdk, HOSTED);
    second.current_dir(&folder);
    compare(run, setting, "@options Probe describe é.txt '' @options")?;
    compare(second, setting, "-cp 'lib/*' Probe describe")
}

fn jar(run: Command, setting: &Setting) -> Result<()> {
    let folder = folder_of(&run);
    write(&folder.join("first"), "Main-Class: Probe\nClass-Path: absent.jar lib/two%20words.jar\n")?;
    write(&folder.join("second"), "Class-Path: ../app.jar ../data/\n")?;
    write(&folder.join("real/data/note.txt"), "reached through two manifests")?;
    fs::create_dir(folder.join("real/lib"))?;
    tool(setting, &folder, "jar", "cfm real/app.jar first")?;
    tool(setting, &folder, "jar", &format!("cfm 'real/lib/two words.jar' second -C '{}' .", probe(setting)?))?;
    symlink("real/app.jar", folder.join("link.jar"))?;
    compare(run, setting, "-jar link.jar describe note.txt")
}

fn module(run: Command, setting: &Setting) -> Result<()> {
    let folder = folder_of(&run);
    write(&folder.join("module-info.java"), "module demo {}")?;
    let main = "package p; public class M { void main() { IO.println(M.class.getModule()); } }";
    write(&folder.join("M.java"), main)?;
    tool(setting, &folder, "javac", "-d modules/demo module-info.java M.java")?;
    compare(run, setting, "-p modules -m demo/p.M")
}

fn source_file(run: Command, setting: &Setting) -> Result<()> {
    let folder = folder_of(&run);
    let main = "package a; class Start { public static void main(String[] words) { b.Other.say(words[0]); } }";
    write(&folder.join("src/a/App.java"), main)?;
    let other = "package b; public class Other { public static void say(String word) { IO.println(word); } }";
    write(&folder.join("src/b/Other.java"), other)?;
    compare(run, setting, "src/a/App.java greetings")
}

/// The class path is the default one, the working directory.
fn files_and_environment(mut run: Command, setting: &Setting) -> Result<()> {
    let folder = folder_of(&run);
    fs::copy(Path::new(&probe(setting)?).join("Probe.class"), folder.join("Probe.class"))?;
    write(&folder.join("one"), "1")?;
    write(&folder.join("tree/two"), "2")?;
    run.args(["--file", "one:/etc/", "--file", "tree:moved", "--env", "A=b=c", "--env", "EMPTY="]);
    run.args(["--", "Probe", "read", "/etc/one", "moved/two"]);
    verify(&process::capture(&mut run, b"", setting.limit)?, 0, b"{A=b=c, EMPTY=}\n1\n2\n")
}

fn print_command(mut run: Command, setting: &Setting) -> Result<()> {
    run.args(["--print-command", "--", "-cp", &probe(setting)?, "Probe", "read"]);
    let line = String::from_utf8(process::capture(&mut run, b"", setting.limit)?.stdout)?;
    let words = shlex::split(&line).unwrap_or_default();
    let [program, arguments @ .., volume] = &words[..] else { anyhow::bail!("'{line}' is no command") };
    let output = process::capture(Command::new(program).args(arguments).arg(volume), b"", setting.limit);
    fs::remove_file(volume)?;
    verify(&output?, 0, b"{}\n")
}
