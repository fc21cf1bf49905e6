//! A generated program's text, with the parts that it can lose and still compile and end.

use std::ops::Range;

/// Stands for the name of the program's class.
pub const CLASS: &str = "PROGRAM";

/// Whole lines that may go.
#[derive(Clone)]
pub struct Part {
    pub lines: Range<usize>,
    /// A name that they declare, which nothing else may still use.
    pub declares: Option<String>,
}

#[derive(Clone, Default)]
pub struct Source {
    /// A line that has gone is empty.
    pub lines: Vec<String>,
    pub parts: Vec<Part>,
}

impl Source {
    pub fn text(&self, class: &str) -> String {
        let (mut text, mut depth) = (String::new(), 0);
        for line in self.lines.iter().filter(|line| !line.is_empty()) {
            depth -= usize::from(line.starts_with('}'));
            text.extend([&"    ".repeat(depth), line, "\n"]);
            depth += usize::from(line.ends_with('{'));
        }
        text.replace(CLASS, class)
    }

    /// The parts that can go now, the largest first.
    pub fn removable(&self) -> Vec<&Part> {
        let is_used = |part: &Part, name: &str| {
            let others = self.lines[..part.lines.start].iter().chain(&self.lines[part.lines.end..]);
            others.flat_map(|line| line.split(|letter: char| !letter.is_alphanumeric())).any(|word| word == name)
        };
        let mut parts: Vec<_> = self.parts.iter().filter(|part| !self.lines[part.lines.start].is_empty()).collect();
        parts.retain(|part| part.declares.as_ref().is_none_or(|name| !is_used(part, name)));
        parts.sort_by_key(|part| std::cmp::Reverse(part.lines.len()));
        parts
    }

    pub fn without(&self, parts: &[&Part]) -> Self {
        let mut rest = self.clone();
        parts.iter().for_each(|part| rest.lines[part.lines.clone()].fill(String::new()));
        rest
    }
}
