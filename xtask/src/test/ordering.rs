//! The memory model in generated code. An x86 host hides weak ordering from any test that only runs, so this one reads
//! the instructions.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::Setting;
use super::command_line::Check;
use super::compiler::output_of;
use crate::board::AARCH64;
use crate::machine::runs_on_kvm;

pub(super) const ON_EACH_BOARD: [(&str, Check); 2] = [("ordering", on_two_cpus), ("no-ordering", on_one_cpu)];

const SOURCE: &str = "import java.lang.invoke.*;
public class Main {
    record Pair(int number, Object other) {}
    static final class Late { final int[] data = new int[2]; Late(Main main) { main.early = data; data[1] = 7; } }
    static final VarHandle HANDLE = MethodHandles.arrayElementVarHandle(int[].class);
    Object field, early;
    volatile int flag;
    int data;
    void orderMany(int i) { field = new Pair(i, new Pair(i, new int[1])); }
    void orderFinal() { field = new Late(this); }
    Object orderReturn() { return new Object(); }
    int orderNothing(int i) { return new Pair(i, field).number; }
    void orderOld(Object old) { field = old; }
    int orderVolatile() { flag = data; return flag + data; }
    int orderLoop(int turns) { int sum = 0; for (int i = 0; i < turns; i++) sum += flag + data; return sum; }
    int orderHandle(int[] array) { HANDLE.setRelease(array, 0, data); return (int) HANDLE.getAcquire(array, 0) + data; }
    int orderFence() { data = 1; VarHandle.fullFence(); return data; }
    int orderLock() { int before = data; synchronized (this) { return before + data; } }
    public static void main(String[] arguments) {
        Main main = new Main();
        for (int i = 0; i < 1000; i++) {
            main.orderMany(i); main.orderFinal(); main.orderOld(main.orderReturn()); main.orderNothing(i);
            main.orderVolatile(); main.orderLoop(5); main.orderHandle(new int[1]); main.orderFence(); main.orderLock();
        }
    }
}";

/// For each method, its accesses to the fields of `Main` or by offset, and the instructions that order. First on
/// aarch64, then on x86_64.
const EXPECTED: [(&str, &str, &str); 10] = [
    ("Many", "fence field", "field"),
    ("Final", "fence early fence field", "early field"),
    ("Return", "fence", ""),
    ("Nothing", "", ""),
    ("Old", "field", "field"),
    ("Volatile", "data release flag acquire flag data", "data atomic flag data"),
    ("Loop", "acquire flag data", "flag data"),
    ("Handle", "data release offset acquire offset data", "data offset data"),
    ("Fence", "data fence data", "data atomic data"),
    ("Lock", "data atomic data atomic", "data atomic data atomic"),
];

/// What an instruction does for ordering.
fn ordering(instruction: &str) -> Option<&'static str> {
    Some(match instruction.split(' ').next()? {
        "dmb" | "mfence" => "fence",

        "ldar" => "acquire",
        "stlr" => "release",
        "ldaxr" | "casal" | "lock" | "xchg" => "atomic",
        _ => return None,
    })
}

/// The orderings and the fields in a method's latest code, up to where it first returns.
fn outline<'a>(output: &'a str, method: &str) -> Result<Vec<&'a str>> {
    let code = output.rsplit("Code of ").find(|code| code.starts_with(&format!("Main::order{method}:")));
    let lines = code
        .with_context(|| format!("order{method} was not compiled:\n{output}"))?
        .lines()
        .filter_map(|line| Some(line.trim().split_once(' ')?.1.trim()));
    let mut outline = Vec::new();
    for line in lines.take_while(|line| !line.starts_with("ret")) {
        let (instruction, note) = line.split_once(';').unwrap_or((line, ""));
        let field = note.split(' ').find_map(|word| word.strip_prefix("Main.").or((word == "offset").then_some(word)));
        let touches_memory =
            instruction.contains('[') && !instruction.starts_with("lea") && !instruction.contains("sp");
        outline.extend(ordering(instruction).into_iter().chain(field.filter(|_| touches_memory)));
    }
    outline.dedup();
    Ok(outline)
}

fn code_on(cpus: &str, mut run: Command, setting: &Setting) -> Result<String> {
    run.args(["--cpus", cpus]);
    output_of(run, setting, SOURCE, &["-XX:CompileThreshold=500", "-XX:CompileCommand=print,Main::order*"])
}

fn on_two_cpus(run: Command, setting: &Setting) -> Result<()> {
    // QEMU's own ordering is too weak for a volatile store without a fence.
    let is_emulated = run.get_args().any(|word| word == "qemu-virt") && !runs_on_kvm(&AARCH64);
    let output = code_on("2", run, setting)?;
    for (method, on_aarch64, on_x86) in EXPECTED {
        let (found, expected) =
            (outline(&output, method)?.join(" "), if output.contains("rbp") { on_x86 } else { on_aarch64 });
        let expected =
            expected.replace("release flag", if is_emulated { "release flag fence" } else { "release flag" });
        ensure!(found == expected, "order{method} has '{found}' and not '{expected}':\n{output}");
    }
    Ok(())
}

fn on_one_cpu(run: Command, setting: &Setting) -> Result<()> {
    let output = code_on("1", run, setting)?;
    for (method, ..) in EXPECTED {
        let orders =
            outline(&output, method)?.iter().any(|word| ["fence", "acquire", "release", "atomic"].contains(word));
        ensure!(!orders, "order{method} orders its accesses:\n{output}");
    }
    Ok(())
}
