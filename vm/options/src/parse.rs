//! From arguments to [`Options`].

use alloc::collections::VecDeque;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use crate::flags::{
    ASSERTION_FLAGS, FLAGS, HINTS, IGNORE_UNKNOWN, Kind, SIZE_UNITS, UNSUPPORTED, WHOLE_SHARE, switched_off,
};
use crate::{Assertion, AssertionScope, Entry, Error, Options, argument_file};

type Reader<'a> = &'a mut dyn FnMut(&str) -> Result<Vec<u8>, String>;

/// The arguments still to parse. Files are expanded one by one, because an `@` after the entry point is the program's.
struct Arguments<'a> {
    given: VecDeque<String>,
    from_file: VecDeque<String>,
    reader: Option<Reader<'a>>,
}

impl Arguments<'_> {
    fn next(&mut self) -> Result<Option<String>, Error> {
        while self.from_file.is_empty() {
            let Some(argument) = self.given.pop_front() else { break };
            let (Some(read), Some(path)) = (&mut self.reader, argument.strip_prefix('@')) else {
                return Ok(Some(argument));
            };
            if path.starts_with('@') {
                return Ok(Some(path.into()));
            }
            let words = read(path).and_then(|bytes| argument_file::split(&bytes));
            self.from_file = words.map_err(|reason| Error::ArgumentFile { path: path.into(), reason })?.into();
        }
        Ok(self.from_file.pop_front())
    }

    /// The value of the option `name`, if `argument` is that option.
    fn value(&mut self, argument: &str, name: &str) -> Result<Option<String>, Error> {
        let missing = || Error::BadValue { option: name.into(), expected: "a value after it" };
        match argument.strip_prefix(name) {
            Some("") => self.next()?.filter(|value| !value.starts_with('-')).ok_or_else(missing).map(Some),
            Some("=") if name.starts_with("--") => Err(missing()),
            Some(rest) if name.starts_with("--") => Ok(rest.strip_prefix('=').map(String::from)),
            _ => Ok(None),
        }
    }
}

impl Options {
    /// Parses a command line without the program name. `@` means nothing special.
    pub fn parse(arguments: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        parse(arguments, None)
    }

    /// Like [`Options::parse`], but expands `@file` up to the entry point. `read` gives a file's bytes, or the reason
    /// why it cannot.
    pub fn parse_with_argument_files(
        arguments: impl IntoIterator<Item = impl AsRef<str>>,
        mut read: impl FnMut(&str) -> Result<Vec<u8>, String>,
    ) -> Result<Self, Error> {
        parse(arguments, Some(&mut read))
    }
}

fn parse(given: impl IntoIterator<Item = impl AsRef<str>>, reader: Option<Reader<'_>>) -> Result<Options, Error> {
    let given = given.into_iter().map(|argument| argument.as_ref().into()).collect();
    let mut arguments = Arguments { given, from_file: VecDeque::new(), reader };
    let mut options = Options::default();
    let (mut is_jar, mut ignores_unknown, mut first_refusal) = (false, false, None);
    while let Some(argument) = arguments.next()? {
        if !argument.starts_with('-') {
            options.entry = if is_jar {
                Entry::Jar(argument)
            } else if argument.ends_with(".java") || options.source_release.is_some() {
                Entry::SourceFile(argument)
            } else {
                Entry::Class(argument)
            };
            break;
        }
        if let Some(module) = arguments.value(&argument, if argument == "-m" { "-m" } else { "--module" })? {
            if module.is_empty() {
                return Err(Error::BadValue { option: argument, expected: "a module's name after it" });
            }
            options.entry = Entry::Module(module);
            break;
        }
        if argument == "-jar" {
            is_jar = true;
        } else if argument == IGNORE_UNKNOWN {
            ignores_unknown = true;
        } else if argument == "--disable-@files" {
            arguments.reader = None;
        } else if let Some(property) = argument.strip_prefix("-D") {
            match property.split_once('=').unwrap_or((property, "")) {
                ("", _) => return Err(Error::BadValue { option: argument, expected: "a name, as in -Dname=value" }),
                ("java.class.path", path) => options.class_path = Some(path.into()),
                (key, value) => options.properties.push((key.into(), value.into())),
            }
        } else if let Some(assertion) = assertion(&argument) {
            options.assertions.push(assertion);
        } else if !apply_flag(&mut options, &argument, &mut arguments)? && !is_hint(&argument) {
            if !argument.starts_with("-XX:") {
                return Err(refusal(argument));
            }
            first_refusal.get_or_insert(argument);
        }
    }
    if let Some(argument) = first_refusal.filter(|_| !ignores_unknown) {
        return Err(refusal(argument));
    }
    if is_jar && !matches!(options.entry, Entry::Jar(_)) {
        return Err(Error::BadValue { option: "-jar".into(), expected: "a jar file after it" });
    }
    if options.initial_heap.zip(options.max_heap).is_some_and(|(initial, max)| initial > max) {
        return Err(Error::InitialHeapTooLarge);
    }
    options.program_arguments = arguments.from_file.into_iter().chain(arguments.given).collect();
    Ok(options)
}

fn assertion(argument: &str) -> Option<Assertion> {
    let (name, subject) = argument.split_once(':').unwrap_or((argument, ""));
    let (_, enabled, system) = ASSERTION_FLAGS.into_iter().find(|(names, ..)| names.contains(&name))?;
    let scope = match (system, subject, subject.strip_suffix("...")) {
        (true, "", _) => AssertionScope::System,
        (true, ..) => return None,
        (false, "", _) => AssertionScope::User,
        (false, _, Some(package)) => AssertionScope::Package(package.into()),
        (false, class, None) => AssertionScope::Class(class.into()),
    };
    Some(Assertion { scope, enabled })
}

fn spellings() -> impl Iterator<Item = (&'static str, Kind)> {
    FLAGS.iter().flat_map(|&(names, kind)| names.iter().map(move |&name| (name, kind)))
}

/// Says whether `argument` is in the table.
fn apply_flag(options: &mut Options, argument: &str, arguments: &mut Arguments<'_>) -> Result<bool, Error> {
    let bad = |expected| Error::BadValue { option: argument.into(), expected };
    for (name, kind) in spellings() {
        match (kind, argument.strip_prefix(name)) {
            (Kind::Word(set), Some("")) => set(options),
            (Kind::Switch(field), Some("")) => *field(options) = true,
            (Kind::Switch(field), _) if argument == switched_off(name) => *field(options) = false,
            (Kind::Size(field, least), Some(text)) => {
                let size = parse_size(text).filter(|&size| size >= least);
                *field(options) = Some(size.ok_or_else(|| bad("a size such as 512k, 64m or 1g"))?);
            }
            (Kind::Count(field), Some(text)) => {
                let count = text.parse().map_err(|_| bad("a whole number below 2^32"))?;
                *field(options) = Some(count).filter(|&count| count != 0);
            }
            (Kind::Share(field), Some(text)) => {
                let percent = text.parse::<f64>().ok().filter(|percent| (0.01..=100.0).contains(percent));
                let percent = percent.ok_or_else(|| bad("a percentage above 0 and up to 100"))?;
                *field(options) = Some((percent * f64::from(WHOLE_SHARE / 100) + 0.5) as u32);
            }
            (Kind::Padding(field), Some(text)) => {
                let width = text.parse().ok().filter(|width| width % 8 == 0 && *width <= 8192);
                *field(options) = width.ok_or_else(|| bad("a multiple of 8 up to 8192"))?;
            }
            (Kind::Moment(field), Some(text)) => *field(options) = Some(text.parse().map_err(bad)?),
            (Kind::Path(field), Some(path)) => *field(options) = (!path.is_empty()).then(|| path.into()),
            (Kind::Methods(_), Some("")) => return Err(bad("a pattern such as java.lang.String::index*")),
            (Kind::Methods(field), Some(pattern)) => field(options).push(pattern.into()),
            (Kind::Text(field), _) if let Some(value) = arguments.value(argument, name)? => {
                *field(options) = Some(value);
            }
            (Kind::List(field), _) if let Some(value) = arguments.value(argument, name)? => field(options).push(value),
            _ => continue,
        }
        return Ok(true);
    }
    Ok(false)
}

fn is_hint(argument: &str) -> bool {
    HINTS.iter().any(|&name| match argument.strip_prefix(name) {
        Some(value) if name == "-Xmn" => parse_size(value).is_some(),
        Some(value) => value.is_empty() != name.ends_with('='),
        None => argument == switched_off(name),
    })
}

fn refusal(option: String) -> Error {
    match UNSUPPORTED.into_iter().find(|(starts, _)| starts.iter().any(|start| option.starts_with(start))) {
        Some((_, advice)) => Error::Unsupported { option, advice },
        None => Error::Unknown { nearest: nearest(&option), option },
    }
}

fn parse_size(text: &str) -> Option<usize> {
    let (digits, unit) = text.split_at(text.find(|digit: char| !digit.is_ascii_digit()).unwrap_or(text.len()));
    let power = SIZE_UNITS.iter().position(|known| known.eq_ignore_ascii_case(unit))?;
    digits.parse::<usize>().ok()?.checked_mul(1 << (10 * power))
}

fn nearest(argument: &str) -> String {
    // A value says nothing about which option was meant.
    let name = argument.split('=').next().unwrap_or(argument);
    let name = if name.starts_with("-XX:") { name } else { name.split(char::is_numeric).next().unwrap_or(name) };
    let name = name.to_ascii_lowercase();
    let turned_off =
        spellings().filter(|(_, kind)| matches!(kind, Kind::Switch(_))).map(|(name, _)| switched_off(name));
    let others = ASSERTION_FLAGS.into_iter().flat_map(|(names, ..)| names).chain(["-jar", "--module", "-m"]);
    let known = spellings()
        .map(|(name, _)| name)
        .chain(others)
        .chain(HINTS.iter().copied())
        .map(ToString::to_string)
        .chain(turned_off);
    let distance = |known: &String| textdistance::str::levenshtein(&name, &known.trim_end_matches('=').to_lowercase());
    known.min_by_key(distance).unwrap_or_default()
}
