//! Writes tar archives that tell nothing of the host's users.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::time::UNIX_EPOCH;

use tar::{Builder, EntryType, Header};

pub struct Archive<W: Write> {
    builder: Builder<W>,
    /// The user and the group of every entry.
    owner: u64,
    time: u64,
}

impl<W: Write> Archive<W> {
    pub fn new(output: W, owner: u64) -> Self {
        Self { builder: Builder::new(output), owner, time: UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() }
    }

    pub fn add_folder(&mut self, name: impl AsRef<Path>) -> io::Result<()> {
        self.add(name.as_ref(), EntryType::Directory, 0o755, 0, io::empty())
    }

    pub fn add_file(&mut self, name: impl AsRef<Path>, mode: u32, mut file: &File) -> io::Result<()> {
        file.rewind()?;
        self.add(name.as_ref(), EntryType::Regular, mode, file.metadata()?.len(), file)
    }

    pub fn add_text(&mut self, name: impl AsRef<Path>, text: &str) -> io::Result<()> {
        self.add(name.as_ref(), EntryType::Regular, 0o644, text.len() as u64, text.as_bytes())
    }

    pub fn finish(self) -> io::Result<W> {
        self.builder.into_inner()
    }

    fn add(&mut self, name: &Path, kind: EntryType, mode: u32, size: u64, content: impl Read) -> io::Result<()> {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_size(size);
        header.set_uid(self.owner);
        header.set_gid(self.owner);
        header.set_mtime(self.time);
        self.builder.append_data(&mut header, name, content)
    }
}
