//! Lints a program that uses value types, and supplies the API's jar if the program does not bring it.

use std::path::Path;

use anyhow::Result;
use ibrik_options::{Entry, Options};

use super::tree::Tree;
use crate::sdk;
use crate::setup::Jdk;
use crate::values::{self, Usage};

const GUEST_FOLDER: &str = "/sdk";

pub(super) fn provide(
    jdk: &Jdk,
    options: &mut Options,
    tree: &mut Tree,
    lints: bool,
    has_extensions: bool,
) -> Result<()> {
    let usage = Usage::of(&tree.class_sources)?;
    if usage.uses_values && lints {
        values::check(&tree.class_sources)?;
    }
    if !(usage.uses_api || has_extensions) || usage.brings_api {
        return Ok(());
    }
    let guest = Path::new(GUEST_FOLDER).join(sdk::JAR_NAME);
    tree.volume.add_host(&guest, &sdk::jar(jdk)?)?;
    let (path, default) = match options.entry {
        Entry::Module(_) => (&mut options.modules.module_path, None),
        Entry::Jar(_) => (&mut options.class_path_suffix, None),
        _ => (&mut options.class_path, Some(".")),
    };
    let start = path.as_deref().or(default).map_or(String::new(), |start| format!("{start}:"));
    *path = Some(format!("{start}{}", guest.display()));
    Ok(())
}
