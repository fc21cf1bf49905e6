//! Command lines, and what they must mean.

use ibrik_options::{Entry, Error, ExecutionMode, Options};

fn parse(line: &str) -> Result<Options, Error> {
    Options::parse(line.split_whitespace())
}

fn with_file(line: &str, text: &str) -> Result<Options, Error> {
    Options::parse_with_argument_files(line.split_whitespace(), |path| match path {
        "file" => Ok(text.into()),
        _ => Err("no such file".into()),
    })
}

#[test]
fn options_end_at_the_entry_point() {
    let options =
        parse("-Xmx1G -Xss512k -Xcomp -Xint -Da=b=c -Dempty -cp x -Djava.class.path=y Main -Xmx2g @x").unwrap();
    let expected = Options {
        max_heap: Some(1 << 30),
        stack_size: Some(512 << 10),
        execution_mode: ExecutionMode::Interpreted,
        properties: vec![("a".into(), "b=c".into()), ("empty".into(), String::new())],
        class_path: Some("y".into()),
        entry: Entry::Class("Main".into()),
        program_arguments: vec!["-Xmx2g".into(), "@x".into()],
        ..Options::default()
    };
    assert_eq!(options, expected);
    assert_eq!(parse("-jar -ea app.jar -ea").unwrap().entry, Entry::Jar("app.jar".into()));
    assert_eq!(parse("App.java").unwrap().entry, Entry::SourceFile("App.java".into()));
    assert_eq!(parse("--module-path=m -m a/b.C x").unwrap().entry, Entry::Module("a/b.C".into()));
}

#[test]
fn arguments_come_back_with_the_same_meaning() {
    for line in [
        "",
        "-version",
        "-XX:MaxRAMPercentage=33.33 -XX:+ExitOnOutOfMemoryError -XX:ActiveProcessorCount=4 --patch-module a=b:c Main",
        "--show-version -Xmx1025 -Xms0 -Xss1t -XX:MaxDirectMemorySize=64M -XX:+UseSerialGC -jar a.jar -x y",
        "-XX:-UseCompressedOops -XX:+PrintIR -XX:ContendedPaddingWidth=0 -XX:StressGC=3 -Xcomp -verbose:gc Main",
        "-XX:-UseEmptySlotsInSupers -XX:-UseNewFieldLayout Main",
        "--append-class-path b.jar -jar a.jar",
        "-XX:Checkpoint=booted",
        "-XX:Checkpoint=print:a:b Main",
        "-p m --add-opens a/b=c --add-opens=d/e=f --add-modules=-x --enable-preview -m a/b.C 1",
        "-ea -da:a.b... -ea:... -enableassertions:a.C -dsa -Dk= -Djava.class.path=-odd --source 25 script",
    ] {
        let options = parse(line).unwrap();
        assert_eq!(Options::parse(options.to_arguments()), Ok(options), "{line}");
    }
    assert_eq!(parse("-server -Xmixed -Xmx65536K Main").unwrap().to_arguments(), ["-Xmx64m", "Main"]);
}

#[test]
fn start_scripts_may_tune_what_is_not_there() {
    for line in [
        "-XX:TieredStopAtLevel=1 -XX:-TieredCompilation -Xmn8m -noverify",
        "-XX:+Novel -XX:+IgnoreUnrecognizedVMOptions",
    ] {
        assert_eq!(parse(line), Ok(Options::default()), "{line}");
    }
    for line in ["-XX:TieredStopAtLevel=", "-Xmnx", "-serverx", "-XX:+IgnoreUnrecognizedVMOptions -javaagent:a.jar"] {
        assert!(parse(line).is_err(), "{line}");
    }
    let limit = |line| parse(line).unwrap().heap_limit(2_000_000);
    assert_eq!(
        ["", "-XX:MaxRAMPercentage=12.5", "-Xmx1k -XX:MaxRAMPercentage=75"].map(limit),
        [None, Some(250_000), Some(1024)]
    );
}

#[test]
fn mistakes_are_named() {
    for (line, message) in [
        ("-XX:+UseSerialGc", "unknown Java option -XX:+UseSerialGc; the nearest known one is -XX:+UseSerialGC"),
        ("--add-open=a/b=c", "unknown Java option --add-open=a/b=c; the nearest known one is --add-opens"),
        ("-xmx64m", "unknown Java option -xmx64m; the nearest known one is -Xmx"),
        ("-Xmx64mb", "the Java option -Xmx64mb needs a size such as 512k, 64m or 1g"),
        ("-cp -ea Main", "the Java option -cp needs a value after it"),
        (
            "-Xbootclasspath/a:x",
            "the Java option -Xbootclasspath/a:x is not supported: put those classes on the class path",
        ),
        (
            "-XX:MaxRAMPercentage=NaN",
            "the Java option -XX:MaxRAMPercentage=NaN needs a percentage above 0 and up to 100",
        ),
        ("-jar", "the Java option -jar needs a jar file after it"),
    ] {
        assert_eq!(parse(line).unwrap_err().to_string(), message);
    }
    for line in ["-XX:+UseZGC", "-Xmx0", "-Xmx99999999999t", "-Xms2g -Xmx1g", "-XX:ContendedPaddingWidth=4", "-D", "-"]
    {
        assert!(parse(line).is_err(), "{line}");
    }
    let message = "the Java option -m needs a module's name after it";
    assert_eq!(Options::parse(["-m", ""]).unwrap_err().to_string(), message);
}

#[test]
fn properties_carry_the_module_options() {
    let options = parse("-p m --add-opens a/b=c --add-opens=d/e=f -XX:MaxDirectMemorySize=1k -m a/b.C x").unwrap();
    let properties: Vec<_> = options.system_properties().iter().map(|(key, value)| format!("{key}={value}")).collect();
    assert_eq!(
        properties,
        [
            "java.class.path=",
            "sun.java.command=a/b.C x",
            "sun.nio.MaxDirectMemorySize=1024",
            "jdk.module.main=a",
            "jdk.module.path=m",
            "jdk.module.addopens.0=a/b=c",
            "jdk.module.addopens.1=d/e=f",
        ]
    );
}

#[test]
fn the_most_precise_assertion_switch_counts() {
    let options = parse("-ea:a.b.C -ea:a.b.c... -da:a.b... -da -ea -da:...").unwrap();
    for (class, enabled) in [("a/b/C", true), ("a.b.D", false), ("a.b.c.D", true), ("a.bc.D", true), ("Main", false)] {
        assert_eq!(options.assertions_enabled(class, false), enabled, "{class}");
    }
    assert!(!options.assertions_enabled("java.lang.String", true));
}

#[test]
fn argument_files_follow_the_launcher() {
    let text = "\u{feff}-ea # comment\r\nlost#too\r\nMain 'a #b' x\"y z\"w c:\\d \"1\\t2\\\\\" \"one \\\r\n   two\" \"\" \"open\r\n@file";
    let options = with_file("@file @file", text).unwrap();
    assert_eq!(options.entry, Entry::Class("Main".into()));
    assert_eq!(
        options.program_arguments,
        ["a #b", "xy zw", "c:\\d", "1\t2\\", "one two", "", "open", "@file", "@file"]
    );
    assert_eq!(with_file("-cp @file @@Main", "a.jar").unwrap(), parse("-cp a.jar @Main").unwrap());
    assert_eq!(with_file("@other", "").unwrap_err().to_string(), "cannot read the argument file other: no such file");
}

#[test]
fn patterns_select_the_methods_whose_code_is_printed() {
    let selects = |pattern: &str| {
        let options = Options::parse([format!("-XX:CompileCommand=print,{pattern}")]).unwrap();
        assert_eq!(Options::parse(options.to_arguments()).as_ref(), Ok(&options));
        options.prints_code_of("java.lang.String::indexOf")
    };
    for pattern in ["*", "java.lang.String::indexOf", "java/lang/String.indexOf", "*::index*", "j*.S*g*Of"] {
        assert!(selects(pattern), "{pattern}");
    }
    for pattern in ["String::indexOf", "java.lang.String", "*::index", "*Of*Of", "*String*lang*"] {
        assert!(!selects(pattern), "{pattern}");
    }
    assert!(Options::parse(["-XX:CompileCommand=print,"]).is_err() && !Options::default().prints_code_of("A::b"));
}

#[test]
fn programs_share_a_booted_jdk_unless_its_start_depends_on_them() {
    let shared = |line| parse(line).unwrap().for_booted_jdk().map(|options| options.to_arguments().join(" "));
    for line in ["-Xmx8m -Da=b -cp x Main 1", "-Da=b -Xmx8m -showversion --append-class-path y -jar x.jar"] {
        assert_eq!(shared(line).as_deref(), Ok("-Xmx8m -Da=b"), "{line}");
    }
    for line in ["-p m Main", "-m a/b", "--patch-module a=b Main", "-Djava.system.class.loader=L Main", "-verbose"] {
        assert!(shared(line).is_err(), "{line}");
    }
    for line in ["-XX:Checkpoint=", "-XX:Checkpoint=print:", "-XX:Checkpoint=soon"] {
        assert!(matches!(parse(line), Err(Error::BadValue { .. })), "{line}");
    }
}
