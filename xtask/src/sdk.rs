//! `sdk`: the jar of Ibrik's Java API, built from `vm/api`.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use walkdir::WalkDir;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

use crate::folders;
use crate::setup::Jdk;

pub const JAR_NAME: &str = "ibrik-api.jar";
/// A folder for each package.
pub const SOURCES: [&str; 3] = ["vm/api/ibrik", "vm/api/ibrik/value", "vm/api/ibrik/bridge"];
/// The oldest Java that the jar runs on.
const RELEASE: &str = "--release=17";
const MANIFEST: &str = "Automatic-Module-Name: ibrik.api";

pub fn sdk() -> Result<ExitCode> {
    writeln!(io::stdout(), "{}", jar(&Jdk::find()?)?.display())?;
    Ok(ExitCode::SUCCESS)
}

/// Builds the jar unless it is cached. The same sources and JDK give the same bytes.
pub fn jar(jdk: &Jdk) -> Result<PathBuf> {
    let sources = SOURCES.map(|folder| folders::java_sources(&folders::checkout().join(folder)));
    let sources = sources.into_iter().collect::<Result<Vec<_>>>()?.concat();
    let classes = jdk.compile(&sources, &[], &[RELEASE.to_owned()])?;
    let mut key = folders::Key::default();
    key.add(classes.as_os_str().as_encoded_bytes());
    key.add(MANIFEST);
    let folder = folders::cached(folders::built("sdk")?.join(key.name()), |folder| {
        fs::create_dir(folder)?;
        // Stored entries spare the guest from setting up an inflater.
        pack(&classes, MANIFEST, CompressionMethod::Stored, File::create(folder.join(JAR_NAME))?)
    })?;
    Ok(folder.join(JAR_NAME))
}

/// Writes a jar whose manifest has the one `attribute`.
pub fn pack(classes: &Path, attribute: &str, method: CompressionMethod, jar: impl Write + Seek) -> Result<()> {
    let options = SimpleFileOptions::default().compression_method(method).last_modified_time(DateTime::default());
    let mut archive = ZipWriter::new(jar);
    archive.start_file("META-INF/MANIFEST.MF", options)?;
    write!(archive, "Manifest-Version: 1.0\r\n{attribute}\r\n\r\n")?;
    for entry in WalkDir::new(classes).sort_by_file_name() {
        let path = entry?.into_path();
        if path.is_file() {
            archive.start_file(folders::text(path.strip_prefix(classes)?)?, options)?;
            archive.write_all(&fs::read(&path)?)?;
        }
    }
    archive.finish()?;
    Ok(())
}
