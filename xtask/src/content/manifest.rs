//! What a jar's manifest says about starting it.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use percent_encoding::percent_decode_str;
use zip::ZipArchive;

const NAME: &str = "META-INF/MANIFEST.MF";
/// The JDK reads no longer manifest.
const SIZE_LIMIT: u64 = 16_000_000;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Manifest {
    pub has_main_class: bool,
    /// Absolute, or relative to the jar's folder.
    pub class_path: Vec<PathBuf>,
}

pub fn read(jar: &Path) -> Result<Manifest> {
    ensure!(jar.is_file(), "it is not a file");
    let mut archive = ZipArchive::new(BufReader::new(File::open(jar)?))?;
    let Some(index) = archive.file_names().position(|name| name.eq_ignore_ascii_case(NAME)) else {
        return Ok(Manifest::default());
    };
    let mut bytes = Vec::new();
    archive.by_index(index)?.take(SIZE_LIMIT).read_to_end(&mut bytes)?;
    Ok(parse(&bytes))
}

fn parse(bytes: &[u8]) -> Manifest {
    // Lines are joined before they are decoded, since a break may fall inside a character.
    let mut attributes: Vec<Vec<u8>> = Vec::new();
    let lines = bytes.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    let lines = lines.flat_map(|line| line.split(|&byte| byte == b'\r'));
    for line in lines.take_while(|line| !line.is_empty()) {
        match (line.strip_prefix(b" "), attributes.last_mut()) {
            (Some(rest), Some(attribute)) => attribute.extend_from_slice(rest),
            _ => attributes.push(line.to_vec()),
        }
    }
    let value = |wanted: &str| {
        attributes.iter().rev().find_map(|attribute| {
            let (name, value) = str::from_utf8(attribute).ok()?.split_once(": ")?;
            name.eq_ignore_ascii_case(wanted).then_some(value)
        })
    };
    let urls = value("Class-Path").unwrap_or_default().split_ascii_whitespace();
    Manifest { has_main_class: value("Main-Class").is_some(), class_path: urls.filter_map(local_path).collect() }
}

fn local_path(url: &str) -> Option<PathBuf> {
    let path = match url.split_once(':').filter(|(scheme, _)| !scheme.contains('/')) {
        Some((scheme, path)) => scheme.eq_ignore_ascii_case("file").then_some(path)?,
        None => url,
    };
    let path = path.strip_prefix("//localhost").filter(|rest| rest.starts_with('/')).unwrap_or(path);
    Some(percent_decode_str(path).decode_utf8().ok()?.into_owned().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_folded_lines_of_the_main_section() {
        let text =
            b"class-path: a%20b.jar caf\xc3\r\n \xa9.jar other:c.jar file://localhost/d/\r\n\r\nName: x\r\nMain-Class: X\r\n";
        let class_path = ["a b.jar", "café.jar", "/d"].map(PathBuf::from).to_vec();
        assert_eq!(parse(text), Manifest { has_main_class: false, class_path });
        assert!(parse(b"A: b\rMain-Class: X\r").has_main_class);
    }
}
