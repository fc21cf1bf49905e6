//! From [`Options`] back to arguments.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use crate::flags::{ASSERTION_FLAGS, FLAGS, Kind, SIZE_UNITS, WHOLE_SHARE, switched_off};
use crate::{Assertion, AssertionScope, Entry, Options};

impl Options {
    /// A command line that [`Options::parse`] turns into this value. It names only what differs from the default.
    pub fn to_arguments(&self) -> Vec<String> {
        let mut arguments = Vec::new();
        // The table's accessors need a value that they may change.
        let (this, default) = (&mut self.clone(), &mut Self::default());
        for &(names, kind) in FLAGS {
            let name = names[0];
            let with_value = |value: &String| match name {
                "-cp" if value.starts_with('-') => [format!("-Djava.class.path={value}")].to_vec(),
                _ if name.starts_with("--") && !value.is_empty() || value.starts_with('-') => {
                    [format!("{name}={value}")].to_vec()
                }
                _ => [name.into(), value.clone()].to_vec(),
            };
            match kind {
                Kind::Word(set) if holds_already(set, this) && !holds_already(set, default) => {
                    arguments.push(name.into());
                }
                Kind::Switch(field) if field(this) != field(default) => {
                    arguments.push(if *field(this) { name.into() } else { switched_off(name) });
                }
                Kind::Padding(field) if field(this) != field(default) => {
                    arguments.push(format!("{name}{}", field(this)));
                }
                Kind::Word(_) | Kind::Switch(_) | Kind::Padding(_) => {}
                Kind::Size(field, _) => arguments.extend(field(this).map(|size| size_argument(name, size))),
                Kind::Count(field) => arguments.extend(field(this).map(|count| format!("{name}{count}"))),
                Kind::Share(field) => {
                    let percent = field(this).map(|share| f64::from(share) / f64::from(WHOLE_SHARE / 100));
                    arguments.extend(percent.map(|percent| format!("{name}{percent}")));
                }
                Kind::Methods(field) => arguments.extend(field(this).iter().map(|pattern| format!("{name}{pattern}"))),
                Kind::Path(field) => arguments.extend(field(this).iter().map(|path| format!("{name}{path}"))),
                Kind::Moment(field) => arguments.extend(field(this).iter().map(|moment| format!("{name}{moment}"))),
                Kind::Text(field) => arguments.extend(field(this).iter().flat_map(with_value)),
                Kind::List(field) => arguments.extend(field(this).iter().flat_map(with_value)),
            }
        }
        arguments.extend(self.properties.iter().map(|(key, value)| format!("-D{key}={value}")));
        arguments.extend(self.assertions.iter().map(assertion_argument));
        match &self.entry {
            Entry::None => {}
            Entry::Class(name) | Entry::SourceFile(name) => arguments.push(name.clone()),
            Entry::Jar(path) => arguments.extend(["-jar".into(), path.clone()]),
            Entry::Module(name) => arguments.push(format!("--module={name}")),
        }
        arguments.extend_from_slice(&self.program_arguments);
        arguments
    }
}

fn holds_already(set: fn(&mut Options), options: &Options) -> bool {
    let mut changed = options.clone();
    set(&mut changed);
    changed == *options
}

fn size_argument(name: &str, size: usize) -> String {
    let power = (size.trailing_zeros() as usize / 10).min(SIZE_UNITS.len() - 1);
    format!("{name}{}{}", size >> (10 * power), SIZE_UNITS[power])
}

fn assertion_argument(assertion: &Assertion) -> String {
    let wanted = (assertion.enabled, assertion.scope == AssertionScope::System);
    let row = ASSERTION_FLAGS.into_iter().find(|&(_, enabled, system)| (enabled, system) == wanted);
    let ([name, _], ..) = row.expect("the table has all four combinations");
    match &assertion.scope {
        AssertionScope::User | AssertionScope::System => name.into(),
        AssertionScope::Package(package) => format!("{name}:{package}..."),
        AssertionScope::Class(class) => format!("{name}:{class}"),
    }
}
