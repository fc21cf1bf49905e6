//! The volume that holds the class library.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;
use ibrik_platform::JAVA_HOME;
use ibrik_volume::Builder;
use walkdir::WalkDir;

use super::modules;
use crate::setup::Jdk;
use crate::{folders, progress};

const MODULES_FILE: &str = "lib/modules";

/// What the JDK keeps in `lib/` for its tools and for HotSpot.
const LEFT_OUT: [&str; 9] =
    ["classlist", "ct.sym", "jexec", "jfr", "jspawnhelper", "jvm.cfg", "src.zip", "client", "server"];

/// Returns the cached volume of this JDK, writing it first if need be. With no `modules` it has them all.
pub fn jdk_volume(jdk: &Jdk, modules: &[String]) -> Result<PathBuf> {
    let mut key = jdk.key();
    modules.iter().for_each(|module| key.add(module));
    // An empty volume is a header alone, which changes when the format does.
    let mut format = Vec::new();
    Builder::new().write(&mut format)?;
    key.add(format);

    let mut volume = Builder::new();
    for path in files(jdk.home()) {
        let guest = Path::new(JAVA_HOME).join(path.strip_prefix(jdk.home())?);
        key.add_identity(&path)?;
        // The natives are Ibrik's own, but the JDK tests that a library exists before it asks to load it.
        if path.extension().is_some_and(|extension| extension == "so") {
            volume.add_bytes(guest, [])?;
        } else if modules.is_empty() || !path.ends_with(MODULES_FILE) {
            volume.add_host(guest, path)?;
        }
    }
    folders::cached(folders::cache()?.join(format!("jdk-{}.volume", key.name())), |partial| {
        if !modules.is_empty() {
            volume.add_bytes(Path::new(JAVA_HOME).join(MODULES_FILE), modules::subset(jdk, modules)?)?;
        }
        progress!("Copying the class library and trusted certificates of {} into the cache", jdk.home().display());
        let file = File::create(partial)?;
        volume.write(&file)?;
        Ok(file.sync_all()?)
    })
}

/// Links are followed. One that dangles is left out, as Debian's to packages that are not installed must be.
fn files(home: &Path) -> impl Iterator<Item = PathBuf> {
    let walk = |part| {
        let is_wanted = |entry: &walkdir::DirEntry| !LEFT_OUT.iter().any(|name| entry.file_name() == *name);
        WalkDir::new(home.join(part)).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_wanted)
    };
    let entries = ["release", "conf", "lib", "legal/java.base"].into_iter().flat_map(walk).flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
}
