//! Splits an `@file` into arguments by the rules of the `java` launcher.
//!
//! White space separates arguments and `#` starts a comment, except inside single or double quotes. Only there does a
//! backslash escape a character or join the next line. The end of a line closes an open quote.

use alloc::string::String;
use alloc::vec::Vec;

fn is_line_end(character: &char) -> bool {
    matches!(character, '\n' | '\r')
}

pub fn split(bytes: &[u8]) -> Result<Vec<String>, String> {
    // A comment may be in any encoding.
    let text = String::from_utf8_lossy(bytes);
    let mut characters = text.trim_start_matches('\u{feff}').chars().peekable();
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    while let Some(character) = characters.next() {
        match (quote, character) {
            _ if is_line_end(&character) || quote.is_none() && character.is_ascii_whitespace() => {
                quote = None;
                words.extend(word.take());
            }
            (None, '#') => {
                // Like the launcher, drop a word that runs into a comment.
                word = None;
                while characters.next_if(|next| !is_line_end(next)).is_some() {}
            }
            (None, '"' | '\'') => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            (Some(open), _) if open == character => quote = None,
            (Some(_), '\\') => match characters.next() {
                Some('\n' | '\r') => while characters.next_if(char::is_ascii_whitespace).is_some() {},
                escaped => word.get_or_insert_default().extend(escaped.map(|escaped| match escaped {
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    'f' => '\x0c',
                    other => other,
                })),
            },
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    match words.iter().any(|word| word.contains([char::REPLACEMENT_CHARACTER, '\0'])) {
        true => Err("it is not UTF-8 text".into()),
        false => Ok(words),
    }
}
