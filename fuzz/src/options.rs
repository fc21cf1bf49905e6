//! The `java` command line. An input is the arguments, a line each, then a zero byte and the text of every `@file`.

use std::hint::black_box;

use ibrik_options::Options;

use crate::Target;

pub const TARGET: Target = Target { name: "options", run, samples };

const LINES: [&str; 5] = [
    "-Xmx64m -Xms1024k -XX:MaxRAMPercentage=33.3 -XX:-UseCompressedOops -cp a:b -Dkey=value Main a @b",
    "-p m --add-opens a/b=c --add-modules=x,y --patch-module a=b -m a/b.C 1",
    "-ea -da:a.b... -ea:... -esa --source 25 script",
    "-XX:+IgnoreUnrecognizedVMOptions -XX:+Other --append-class-path b -jar a.jar",
    "@file @@Main\0-cp\t\"a\\\n\tb\"\t#comment\n'-Dx=\\t'",
];

fn samples() -> Vec<Vec<u8>> {
    // Each option in the parser's table, with each value that it takes.
    let names = include_str!("../../vm/options/src/flags.rs").split('"').filter(|word| word.starts_with('-'));
    let lines = names.flat_map(|name| ["", "8", "64m", " a", "listen"].map(|value| format!("{name}{value} Main")));
    let input = |line: &str| line.replace(' ', "\n").into_bytes();
    let accepted = lines.filter(|line| Options::parse(line.split(' ')).is_ok()).map(|line| input(&line));
    LINES.map(input).into_iter().chain(accepted).collect()
}

fn run(bytes: &[u8]) -> bool {
    let mut parts = bytes.splitn(2, |&byte| byte == 0);
    let (line, file) = (String::from_utf8_lossy(parts.next().unwrap_or_default()), parts.next());
    let read = |_: &str| file.map(Vec::from).ok_or_else(String::new);
    let parsed = Options::parse_with_argument_files(line.split('\n'), read);
    let Ok(options) = parsed.inspect_err(|error| drop(black_box(error.to_string()))) else { return false };
    let _ = black_box((options.system_properties(), options.heap_limit(usize::MAX), options.for_booted_jdk()));
    black_box((options.prints_code_of("a.b.C::d"), options.assertions_enabled("a.b.C", false)));
    // The guest gets the options in this way.
    assert_eq!(Options::parse(options.to_arguments()), Ok(options));
    true
}
