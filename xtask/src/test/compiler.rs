//! What the compiler's diagnostics show: barriers in its code, and how often it compiles a method anew.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::command_line::Check;
use super::program::{repeat_line, run_command};
use super::{Case, Setting};
use crate::board::HOSTED;
use crate::kernel::{Kernel, Variant};
use crate::{folders, process};

pub(super) const ON_EACH_BOARD: [(&str, Check); 1] = [("print-code", print_code)];
pub(super) const ON_HOSTED: [(&str, Check); 1] = [("unloaded-classes", unloaded_classes)];

/// The mode `encoded` proves something only if its kernel's loads do decode.
pub(super) fn encoding() -> Case {
    let kernel = Kernel { board: HOSTED, variant: Variant::EncodedReferences };
    Case::new("command/hosted/encoded-loads".to_owned(), Some(kernel), |setting| {
        let (folder, mut run) = (folders::scratch()?, run_command(setting.jdk, HOSTED));
        run.current_dir(&folder).arg("--encoded-references");
        let source = "public class Main {
            static Object first(Object[] array) { return array[0]; }
            public static void main(String[] arguments) { for (int i = 0; i < 1000; i++) first(new Object[1]); }
        }";
        let options = ["-XX:CompileThreshold=500", "-XX:CompileCommand=print,Main::first"];
        let output = output_of(run, setting, source, &options)?;
        let decodes = |line: &str| line.contains("; load") && [" xor ", " eor "].iter().any(|name| line.contains(name));
        ensure!(output.lines().any(decodes), "{output}");
        Ok(())
    })
}

/// Runs the class `Main` of a source, without the class `Missing`, and gives its output.
pub(super) fn output_of(mut run: Command, setting: &Setting, source: &str, options: &[&str]) -> Result<String> {
    let folder = run.get_current_dir().context("the test has a folder")?.to_owned();
    fs::write(folder.join("Main.java"), format!("{source}\nclass Missing {{ static Object field; }}"))?;
    process::read_tool(setting.jdk.javac().current_dir(&folder).args(["-d", "classes", "Main.java"]))?;
    fs::remove_file(folder.join("classes/Missing.class"))?;
    let output = process::capture(run.arg("--").args(options).args(["-cp", "classes", "Main"]), b"", setting.limit)?;
    ensure!(output.status == Some(0), "{}: {}", repeat_line(&run), output.summary());
    Ok(String::from_utf8(output.stdout)?)
}

fn print_code(run: Command, setting: &Setting) -> Result<()> {
    let source = "import java.lang.ref.*; import java.util.concurrent.atomic.*;
    public class Main {
        Object field;
        static Main shared;
        static void useOld(Main into, Object value) { into.field = value; }
        static void useNull(Main into) { into.field = null; }
        static Main useFresh(Object value) { Main made = new Main(); made.field = value; return made; }
        static Main usePrivate() { Main made = new Main(); made.field = new Object(); return made; }
        static Main useLocked(Object lock) { Main made = new Main(); synchronized (lock) { made.field = lock; } return made; }
        static Main useWritten(Object value) { Main made = useFresh(value); made.field = new Object(); return made; }
        static void useShared() { Main made = shared = new Main(); made.field = new Object(); }
        static Object useReferent(Reference<Main> weak) { return weak.get(); }
        static boolean useRefersTo(Reference<Main> weak, Main other) { return weak.refersTo(other); }
        static Object useElement(AtomicReferenceArray<Main> array) { return array.get(0); }
        static void other(Main into) { into.field = into; }
        public static void main(String[] arguments) {
            for (int i = 0; i < 1000; i++) {
                Main made = useFresh(arguments);
                useOld(made, made); useNull(made); usePrivate(); useWritten(made); useLocked(made); useShared(); other(made);
                var weak = new WeakReference<>(made);
                useReferent(weak); useRefersTo(weak, made); useElement(new AtomicReferenceArray<>(1));
            }
        }
    }";
    let options = ["-XX:+UseG1GC", "-XX:CompileThreshold=500", "-XX:CompileCommand=print,Main::use*"];
    let output = output_of(run, setting, source, &options)?;
    let code_of = |method: &str| output.split("Code of ").find(|code| code.starts_with(&format!("Main::{method}:")));
    // The calls of the two logging stubs, and whether there is a post-barrier.
    for (method, expected) in [
        ("useOld", (1, 0, true)),
        ("useNull", (1, 0, false)),
        ("useFresh", (0, 0, false)),
        ("usePrivate", (0, 0, false)),
        ("useLocked", (0, 0, true)),
        ("useWritten", (1, 0, false)),
        ("useShared", (2, 0, true)),
        ("useReferent", (0, 1, false)),
        ("useRefersTo", (0, 0, false)),
        ("useElement", (0, 0, false)),
    ] {
        let code = code_of(method).with_context(|| format!("{method} is missing from\n{output}"))?;
        let is_call = |line: &&str| line.contains(" call ") || line.contains(" blr ");
        let calls = |mark| code.lines().filter(is_call).filter(|line| line.contains(mark)).count();
        let found = (calls("; pre-barrier"), calls("; keep-alive barrier"), code.contains("; post-barrier"));
        ensure!(found == expected, "expected the barriers {expected:?}, and found {found:?} in {code}");
    }
    ensure!(output.contains("; store Main.field") && code_of("other").is_none(), "{output}");
    Ok(())
}

/// Under `-Xcomp`, a field whose class is loaded late costs one compilation, however many such fields came before it.
/// One that can never be resolved costs a few.
fn unloaded_classes(run: Command, setting: &Setting) -> Result<()> {
    const CLASSES: usize = 120;
    let each = |text: fn(usize) -> String| (0..CLASSES).map(text).collect::<String>();
    let classes = each(|number| format!("class Late{number} {{ static Object field; }}\n"));
    let cases = each(|number| format!("case {number}: Late{number}.field = value; return Late{number}.field;\n"));
    let source = format!(
        "{classes} public class Main {{
            static Object late(int which, Object value) {{ switch (which) {{ {cases} default: return null; }} }}
            static Object never() {{ try {{ return Missing.field; }} catch (LinkageError error) {{ return null; }} }}
            public static void main(String[] arguments) throws Exception {{
                // Reflection keeps the two from being inlined.
                var late = Main.class.getDeclaredMethod(\"late\", int.class, Object.class);
                var never = Main.class.getDeclaredMethod(\"never\");
                for (int i = 0; i < {CLASSES} * 9000; i++) {{
                    if (late.invoke(null, i / 9000, arguments) != arguments) System.exit(1);
                }}
                for (int i = 0; i < 150_000; i++) never.invoke(null);
                System.out.println(\"Halfway\");
                for (int i = 0; i < 20_000; i++) never.invoke(null);
            }}
        }}"
    );
    let output = output_of(run, setting, &source, &["-Xcomp", "-XX:+PrintCompilation"])?;
    let (_, second_half) = output.split_once("Halfway").context("the program did not finish")?;
    let compilations = |text: &str, method| text.matches(&format!(" Main::{method} compiled")).count();
    let (late, never) = (compilations(&output, "late"), compilations(&output, "never"));
    ensure!((CLASSES + 1..CLASSES + 20).contains(&late), "{late} compilations for {CLASSES} classes");
    ensure!(never > 0 && compilations(second_half, "never") == 0, "{never} compilations for a missing class, and on");
    Ok(())
}
