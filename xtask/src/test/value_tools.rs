//! What the command does for value types, as a user meets it: `sdk`, `layout`, the API's jar and the identity lint.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::command_line::{expect_message, tool};
use super::program::{run_command, verify};
use super::{Case, Setting};
use crate::board::HOSTED;
use crate::kernel::Kernel;
use crate::{folders, process, sdk};

const EXAMPLE: &str = "examples/values/Particles.java";
const EXAMPLE_OUTPUT: &str = "flat: true\nat first: Vec[x=0.0, y=0.0, z=0.0]\nmoved: Vec[x=42.0, y=1.0, z=0.0]\n\
                              == compares contents: true\nnull: refused\n";

/// Each is given an empty folder to work in.
type Check = fn(&Setting, &Path) -> Result<()>;

const ON_THE_HOST: [(&str, Check); 6] = [
    ("sdk", sdk_jar),
    ("layout-picture", layout_picture),
    ("layout-example", layout_example),
    ("layout-jdk", layout_jdk),
    ("layout-mistakes", layout_mistakes),
    ("lint-errors", lint_errors),
];

const ON_HOSTED: [(&str, Check); 5] = [
    ("example", example),
    ("old-layout-warning", old_layout_warning),
    ("supplied-api", supplied_api),
    ("lint-warnings", lint_warnings),
    ("no-lint", no_lint),
];

pub(super) fn cases() -> Vec<Case> {
    let case = |prefix: &str, kernel, (name, check): (&str, Check)| {
        Case::new(format!("{prefix}/values/{name}"), kernel, move |setting| check(setting, folders::scratch()?.path()))
    };
    let on_hosted = ON_HOSTED.map(|check| case("command/hosted", Some(Kernel::java(HOSTED)), check));
    ON_THE_HOST.map(|check| case("command", None, check)).into_iter().chain(on_hosted).collect()
}

fn ibrik(setting: &Setting, folder: &Path, line: &str) -> Command {
    let mut command = match line.strip_prefix("run ") {
        Some(_) => run_command(setting.jdk, HOSTED),
        None => process::ourselves(),
    };
    command.env("IBRIK_JDK", setting.jdk.home()).current_dir(folder).args(line.trim_start_matches("run ").split(' '));
    command
}

/// The standard output and error of a command that must succeed.
fn succeed(mut command: Command, setting: &Setting) -> Result<(String, String)> {
    let output = process::capture(&mut command, b"", setting.limit)?;
    ensure!(output.status == Some(0), "`{}`: {}", process::shell_line(&command), output.summary());
    Ok((String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?))
}

fn fixture(name: &str) -> String {
    format!("tests/command/values/{name}")
}

/// Leaves the classes of a source of the checkout in `classes`, inside `folder`.
fn compile(setting: &Setting, folder: &Path, source: &str) -> Result<()> {
    let api = folders::text(&sdk::jar(setting.jdk)?)?.to_owned();
    let classes = setting.jdk.compile(&[folders::checkout().join(source)], &[api], &[])?;
    Ok(std::os::unix::fs::symlink(classes, folder.join("classes"))?)
}

fn require_parts(text: &str, parts: &[&str]) -> Result<()> {
    let missing = parts.iter().find(|part| !text.contains(**part));
    missing.map_or(Ok(()), |part| anyhow::bail!("'{part}' is missing from:\n{text}"))
}

/// The jar is reproducible, and works on HotSpot without a warning.
fn sdk_jar(setting: &Setting, folder: &Path) -> Result<()> {
    let mut afresh = ibrik(setting, folder, "sdk");
    afresh.env("CARGO_TARGET_DIR", folder);
    let [first, second] = [succeed(ibrik(setting, folder, "sdk"), setting)?.0, succeed(afresh, setting)?.0];
    let jar =
        first.strip_suffix('\n').filter(|path| path.ends_with(sdk::JAR_NAME)).context("it printed no jar's path")?;
    ensure!(first != second && fs::read(jar)? == fs::read(second.trim_end())?, "two builds of the jar differ");

    compile(setting, folder, &fixture("Shapes.java"))?;
    let main = "void main() throws Exception { IO.println(ibrik.value.Values.defaultValue(Class.forName(\"Shapes$Entry\"))); }";
    fs::write(folder.join("Main.java"), main)?;
    let mut java = setting.jdk.tool("java");
    java.current_dir(folder).args(["-cp", &format!("classes:{jar}"), "Main.java"]);
    let (output, errors) = succeed(java, setting)?;
    ensure!(
        output == "Entry[key=0, tag=Tag[label=null, rank=0], spare=null]\n" && errors.is_empty(),
        "{output}{errors}"
    );
    Ok(())
}

fn layout_picture(setting: &Setting, folder: &Path) -> Result<()> {
    compile(setting, folder, &fixture("Shapes.java"))?;
    tool(setting, folder, "jar", "cf shapes.jar -C classes .")?;
    let expected = fs::read(folders::checkout().join(fixture("Shapes.txt")))?;
    ["classes", "*"].iter().try_for_each(|path| {
        let mut layout = ibrik(setting, folder, &format!("layout -- -cp {path} Shapes.Derived Shapes$Tag"));
        verify(&process::capture(&mut layout, b"", setting.limit)?, 0, &expected)
    })
}

fn layout_example(setting: &Setting, folder: &Path) -> Result<()> {
    let (output, _) = succeed(ibrik(setting, folder, "layout"), setting)?;
    require_parts(&output, &["Particles$Vec, a value type: 32 bytes as an object, 24 bytes flat", "{position.z "])
}

fn layout_jdk(setting: &Setting, folder: &Path) -> Result<()> {
    let show = |line| anyhow::Ok(succeed(ibrik(setting, folder, line), setting)?.0);
    let narrow = show("layout -- java.util.HashMap.Node java.util.concurrent.atomic.Striped64.Cell")?;
    require_parts(&narrow, &["java.util.HashMap$Node: 24 bytes\n", "Cell: 272 bytes\n", "⋮"])?;
    let wide = show("layout -- -XX:-UseCompressedOops -XX:-UseNewFieldLayout java.util.HashMap.Node")?;
    require_parts(&wide, &["java.util.HashMap$Node: 40 bytes with -XX:-UseNewFieldLayout\n"])
}

fn layout_mistakes(setting: &Setting, folder: &Path) -> Result<()> {
    compile(setting, folder, &fixture("Wrong.java"))?;
    fs::copy(folder.join("classes/Wrong$Hen.class"), folder.join("Wrong$Hen.class"))?;
    fs::write(folder.join("Broken.class"), "not a class")?;
    [
        ("-cp classes", "nothing to show"),
        ("-cp classes a.Absent", "a.Absent is neither in the JDK nor on the class path"),
        ("-cp classes Wrong.Hen", "Wrong$Hen -> Wrong$Egg -> Wrong$Hen"),
        ("-cp classes Wrong.Holder", "Wrong$Holder.plain is flattenable, but Wrong$Plain is not a value type"),
        ("-cp classes Wrong.Open", "must be final"),
        ("Wrong.Hen", "Wrong$Egg, which Wrong$Hen needs, is not on the class path"),
        ("Broken", "Broken cannot be loaded"),
        ("java.util.List", "is an interface"),
    ]
    .iter()
    .try_for_each(|(line, message)| {
        expect_message(&mut ibrik(setting, folder, &format!("layout -- {line}")), setting, 1, message)
    })
}

fn lint_errors(setting: &Setting, folder: &Path) -> Result<()> {
    compile(setting, folder, &fixture("Wrong.java"))?;
    let output = process::capture(&mut ibrik(setting, folder, "run -- -cp classes Wrong"), b"", setting.limit)?;
    verify(&output, 1, b"")?;
    let errors = [
        "Wrong.java: error: Wrong$Open: A value type must be final",
        "Wrong$Mutable: A value type cannot have an instance field that is not final",
        "Wrong$Hen: Its flattenable fields lead to a value type that contains itself",
        "Wrong$Holder: The field plain is flattenable, but Wrong$Plain is not a value type",
        "Wrong$Holder: The field text is flattenable, but java.lang.String is not a value type",
    ];
    require_parts(&String::from_utf8(output.stderr)?, &errors)
}

fn no_lint(setting: &Setting, folder: &Path) -> Result<()> {
    compile(setting, folder, &fixture("Wrong.java"))?;
    verify(
        &process::capture(&mut ibrik(setting, folder, "run --no-lint -- -cp classes Wrong"), b"", setting.limit)?,
        0,
        b"ran\n",
    )
}

fn lint_warnings(setting: &Setting, folder: &Path) -> Result<()> {
    let source = fixture("Careless.java");
    compile(setting, folder, &source)?;
    tool(setting, folder, "jar", "cf app.jar -C classes .")?;
    let text = fs::read_to_string(folders::checkout().join(source))?;
    let marked = (1..).zip(text.lines()).filter_map(|(number, line)| Some((number, line.split_once(" // ")?.1)));
    let start = |(line, action)| {
        format!("ibrik: demo/Careless.java:{line}: warning: {action} the value type demo.Careless$Point")
    };
    let expected: Vec<String> = marked.map(start).collect();
    // The last finds its result in the cache.
    for path in ["classes", "app.jar", "app.jar"] {
        let (output, errors) = succeed(ibrik(setting, folder, &format!("run -- -cp {path} demo.Careless")), setting)?;
        let warnings = errors.lines().filter_map(|line| Some(line.split_once(" throws ")?.0));
        ensure!(
            output == "Point[x=0]\n" && warnings.eq(&expected),
            "{output}{errors}\nexpected:\n{}",
            expected.join("\n")
        );
    }
    Ok(())
}

fn example(setting: &Setting, _: &Path) -> Result<()> {
    let mut run = ibrik(setting, folders::checkout(), &format!("run -- {EXAMPLE}"));
    verify(&process::capture(&mut run, b"", setting.limit)?, 0, EXAMPLE_OUTPUT.as_bytes())
}

fn old_layout_warning(setting: &Setting, _: &Path) -> Result<()> {
    let line = format!("run -- -XX:-UseNewFieldLayout {EXAMPLE}");
    let (output, errors) = succeed(ibrik(setting, folders::checkout(), &line), setting)?;
    ensure!(output == EXAMPLE_OUTPUT, "{output}");
    require_parts(&errors, &["-XX:-UseNewFieldLayout is deprecated"])
}

/// The jar joins the path of a program that needs it and lacks it, however the program is started, and of no other.
fn supplied_api(setting: &Setting, folder: &Path) -> Result<()> {
    let paths = "System.getProperty(\"java.class.path\") + System.getProperty(\"jdk.module.path\", \"\")";
    fs::write(folder.join("Plain.java"), format!("void main() {{ IO.println({paths}); }}"))?;
    let main =
        format!("package p; class M {{ void main() {{ ibrik.value.Values.isFlat(this); IO.println({paths}); }} }}");
    fs::create_dir(folder.join("demo"))?;
    fs::write(folder.join("demo/M.java"), main)?;
    fs::write(folder.join("demo/module-info.java"), "module demo { requires ibrik.api; }")?;
    fs::copy(sdk::jar(setting.jdk)?, folder.join("own.jar"))?;
    tool(setting, folder, "javac", "-p own.jar -d classes demo/module-info.java demo/M.java")?;
    tool(setting, folder, "jar", "cfe app.jar p.M -C classes .")?;
    [
        ("Plain.java", "/classes\n"),
        ("-cp classes p.M", "classes:/sdk/ibrik-api.jar\n"),
        ("-cp classes:own.jar p.M", "classes:own.jar\n"),
        ("-p app.jar -m demo/p.M", "app.jar:/sdk/ibrik-api.jar\n"),
        ("-jar app.jar", "app.jar:/sdk/ibrik-api.jar\n"),
    ]
    .iter()
    .try_for_each(|(line, path)| {
        let output = process::capture(&mut ibrik(setting, folder, &format!("run -- {line}")), b"", setting.limit)?;
        verify(&output, 0, path.as_bytes()).context(*line)
    })
}
