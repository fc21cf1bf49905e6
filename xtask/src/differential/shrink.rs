//! Makes a failing program smaller. Starting a compiler and two virtual machines costs more than running a program, so
//! each step tries many candidates at once.

use anyhow::Result;

use super::source::Source;

/// `fail` says which of some programs still fail.
pub fn shrink(mut source: Source, mut fail: impl FnMut(&[Source]) -> Result<Vec<bool>>) -> Result<Source> {
    loop {
        let parts = source.removable();
        let singles: Vec<_> = parts.iter().map(|part| source.without(&[part])).collect();
        let needless: Vec<_> =
            parts.into_iter().zip(fail(&singles)?).filter(|pair| pair.1).map(|pair| pair.0).collect();
        let mut runs: Vec<_> = (1..=needless.len()).map(|count| source.without(&needless[..count])).collect();
        runs.dedup_by(|left, right| left.lines == right.lines);
        match fail(&runs)?.iter().rposition(|&fails| fails) {
            Some(longest) => source = runs.swap_remove(longest),
            None => return Ok(source),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::source::Part;
    use super::*;

    #[test]
    fn keeps_what_fails_and_the_declarations_that_it_uses() {
        let lines = ["int a;", "int b;", "b++;", "a++;", "a--;"].map(String::from).to_vec();
        let part =
            |line: usize| Part { lines: line..line + 1, declares: ["a", "b"].get(line).map(|name| name.to_string()) };
        let source = Source { lines, parts: (0..5).map(part).collect() };
        let fail = |sources: &[Source]| Ok(sources.iter().map(|source| source.text("").contains("a--")).collect());
        assert_eq!(shrink(source, fail).unwrap().text(""), "int a;\na--;\n");
    }
}
