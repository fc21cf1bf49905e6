//! Looks up a name that a person typed.

use anyhow::{Result, bail};

const LEAST_SIMILARITY: f64 = 0.4;

/// Finds the choice with the given name. The error suggests the nearest and lists all.
pub fn choose<'a, T>(kind: &str, typed: &str, choices: &'a [T], name: impl Fn(&T) -> &str) -> Result<&'a T> {
    if let Some(choice) = choices.iter().find(|choice| name(choice) == typed) {
        return Ok(choice);
    }
    let names: Vec<&str> = choices.iter().map(name).collect();
    let typed_lowercase = typed.to_lowercase();
    let similarity = |name: &str| {
        let is_part = !typed.is_empty() && name.contains(&typed_lowercase);
        strsim::normalized_damerau_levenshtein(&typed_lowercase, name) + f64::from(u8::from(is_part))
    };
    let nearest = names.iter().max_by(|left, right| similarity(left).total_cmp(&similarity(right)));
    let suggestion = nearest.filter(|name| similarity(name) >= LEAST_SIMILARITY);
    let suggestion = suggestion.map_or(String::new(), |name| format!(" Did you mean {name}?"));
    bail!("unknown {kind} '{typed}'.{suggestion} The {kind}s are {}", names.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_what_is_near() {
        let message = |typed| choose("board", typed, &["qemu-virt", "qemu-q35"], |name| name).unwrap_err().to_string();
        assert!(message("qemu-vrit").contains("Did you mean qemu-virt?"));
        assert!(message("Q35").contains("Did you mean qemu-q35?"));
        assert!(!message("raspberry").contains("Did you mean"));
    }
}
