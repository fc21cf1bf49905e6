//! Builds a volume on the host. It keeps only names in memory, and streams the files' bytes when it writes.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::vec::Vec;
use std::{fs, vec};

use ibrik_platform::files::Timestamp;
use ibrik_platform::{Command, PAGE_SIZE};
use zerocopy::{FromZeros, IntoBytes};

use crate::checksums::{CLUSTER_SIZE, Checksum};
use crate::format::{self, Header, Kind, MAGIC, Record, VERSION};

/// Files of a page or more start on a page, so that reading one loads no more pages than it fills.
const PAGE: u64 = PAGE_SIZE as u64;
const SMALL_FILE_ALIGNMENT: u64 = 16;

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("cannot read {}: {error}", path.display())]
    Read { path: PathBuf, error: io::Error },
    #[error("cannot write the volume: {0}")]
    Write(io::Error),
    #[error("{} changed while it was copied; try again", .0.display())]
    Changed(PathBuf),
    #[error("{} is not a file or a folder, so it cannot go into an image", .0.display())]
    Special(PathBuf),
    #[error("{} cannot be a path in the guest: its names must have 1 to 255 bytes", .0.display())]
    BadPath(PathBuf),
    #[error("{} would be both a file and a folder in the guest; give one of them another path", .0.display())]
    Conflict(PathBuf),
    #[error("an argument or an environment variable holds a zero byte")]
    ZeroByte,
    #[error("the names of the files take more than 4 GiB; add fewer files")]
    TooManyFiles,
}

enum Source {
    Folder(BTreeMap<Vec<u8>, Node>),
    Host { path: PathBuf, size: u64 },
    Bytes(Vec<u8>),
    Link(Vec<u8>),
}

struct Node {
    source: Source,
    permissions: u16,
    modified: Timestamp,
}

impl Node {
    fn new(source: Source, permissions: u16) -> Self {
        Self { source, permissions, modified: Timestamp::default() }
    }

    fn folder() -> Self {
        Self::new(Source::Folder(BTreeMap::new()), 0o755)
    }

    fn from_host(path: &Path, metadata: &Metadata) -> Option<Self> {
        let source = match metadata.file_type() {
            kind if kind.is_dir() => Source::Folder(BTreeMap::new()),
            kind if kind.is_file() => Source::Host { path: path.into(), size: metadata.len() },
            _ => return None,
        };
        let modified = Timestamp { seconds: metadata.mtime(), nanoseconds: metadata.mtime_nsec() as u32 };
        Some(Self { source, permissions: (metadata.mode() & 0o777) as u16, modified })
    }

    fn kind_and_size(&self) -> (Kind, u64) {
        match &self.source {
            Source::Folder(children) => (Kind::Folder, children.len() as u64),
            Source::Host { size, .. } => (Kind::File, *size),
            Source::Bytes(bytes) => (Kind::File, bytes.len() as u64),
            Source::Link(target) => (Kind::SymbolicLink, target.len() as u64),
        }
    }
}

/// The tree that a volume will hold. Guest paths start at the root, and missing folders on the way are made.
/// Folders at one path merge, and a later file replaces an earlier one.
pub struct Builder {
    root: Node,
    command: Option<Command>,
}

impl Default for Builder {
    fn default() -> Self {
        Self { root: Node::folder(), command: None }
    }
}

impl Builder {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn command(&self) -> Option<&Command> {
        self.command.as_ref()
    }

    pub fn set_command(&mut self, command: Command) {
        self.command = Some(command);
    }

    /// Adds a host file, or a folder with all that it holds, keeping permissions and times.
    ///
    /// Symbolic links are followed, since their targets may be absent from the guest. Inside a folder, a link that
    /// dangles or loops stays a link, and sockets, pipes and devices are left out.
    pub fn add_host(&mut self, guest: impl AsRef<Path>, host: impl AsRef<Path>) -> Result<(), WriteError> {
        let (guest, host) = (guest.as_ref(), host.as_ref());
        let unreadable = |path: &Path, error| WriteError::Read { path: path.into(), error };
        let metadata = fs::metadata(host).map_err(|error| unreadable(host, error))?;
        self.insert(guest, Node::from_host(host, &metadata).ok_or_else(|| WriteError::Special(host.into()))?)?;
        let in_guest = |path: &Path| guest.join(path.strip_prefix(host).expect("a walk stays below its root"));
        for entry in walkdir::WalkDir::new(host).follow_links(true).min_depth(1) {
            match entry.and_then(|entry| Ok((entry.metadata()?, entry))) {
                Ok((metadata, entry)) => {
                    if let Some(node) = Node::from_host(entry.path(), &metadata) {
                        self.insert(&in_guest(entry.path()), node)?;
                    }
                }
                Err(error) => {
                    let path = error.path().unwrap_or(host).to_path_buf();
                    let target = fs::read_link(&path).ok().filter(|_| path != host);
                    let cause = || error.into_io_error().unwrap_or_else(|| io::ErrorKind::Other.into());
                    self.add_symbolic_link(in_guest(&path), target.ok_or_else(|| unreadable(&path, cause()))?)?;
                }
            }
        }
        Ok(())
    }

    pub fn add_bytes(&mut self, guest: impl AsRef<Path>, bytes: impl Into<Vec<u8>>) -> Result<(), WriteError> {
        self.insert(guest.as_ref(), Node::new(Source::Bytes(bytes.into()), 0o644))
    }

    pub fn add_folder(&mut self, guest: impl AsRef<Path>) -> Result<(), WriteError> {
        self.insert(guest.as_ref(), Node::folder())
    }

    pub fn add_symbolic_link(&mut self, guest: impl AsRef<Path>, target: impl AsRef<Path>) -> Result<(), WriteError> {
        self.insert(guest.as_ref(), Node::new(Source::Link(target.as_ref().as_os_str().as_bytes().into()), 0o777))
    }

    fn insert(&mut self, guest: &Path, mut node: Node) -> Result<(), WriteError> {
        let mut names = Vec::new();
        for component in guest.components() {
            match component {
                Component::Normal(name) if format::is_valid_name(name.as_bytes()) => names.push(name.as_bytes()),
                Component::Normal(_) => return Err(WriteError::BadPath(guest.into())),
                Component::ParentDir => drop(names.pop()),
                _ => {}
            }
        }
        let conflict = || WriteError::Conflict(guest.into());
        let (mut place, mut is_new) = (&mut self.root, false);
        for name in names {
            let Source::Folder(children) = &mut place.source else { return Err(conflict()) };
            is_new = !children.contains_key(name);
            place = children.entry(name.into()).or_insert_with(Node::folder);
        }
        match (&mut place.source, &mut node.source) {
            (Source::Folder(old), Source::Folder(new)) => core::mem::swap(old, new),
            (Source::Folder(_), _) | (_, Source::Folder(_)) if !is_new => return Err(conflict()),
            _ => {}
        }
        *place = node;
        Ok(())
    }

    /// Writes the volume and returns its size, a whole number of pages. The same tree always gives the same bytes.
    pub fn write(&self, output: impl Write) -> Result<u64, WriteError> {
        let command = self.encoded_command()?;
        let rows = self.rows();
        let table_offset = size_of::<Header>() + command.len();
        let names: Vec<u8> = rows.iter().flat_map(|(name, _)| *name).copied().collect();
        let mut name_offset = table_offset + rows.len() * size_of::<Record>();
        let mut position = u64::from(u32::try_from(name_offset + names.len()).map_err(|_| WriteError::TooManyFiles)?);
        let (mut data_end, mut next_row) = (position, 1);

        let mut table = Vec::with_capacity(rows.len());
        for (name, node) in &rows {
            let (kind, size) = node.kind_and_size();
            let cursor = if kind == Kind::Folder {
                &mut next_row
            } else {
                data_end = data_end.next_multiple_of(if size >= PAGE { PAGE } else { SMALL_FILE_ALIGNMENT });
                &mut data_end
            };
            let mut record = Record {
                offset: (*cursor).into(),
                size: size.into(),
                modified_seconds: node.modified.seconds.into(),
                modified_nanoseconds: node.modified.nanoseconds.into(),
                name_offset: (name_offset as u32).into(),
                name_size: name.len() as u8,
                kind: kind as u8,
                permissions: node.permissions.into(),
                ..Record::new_zeroed()
            };
            record.checksum = format::checksum(&record, name).into();
            table.push(record);
            *cursor += size;
            name_offset += name.len();
        }

        let volume_size = data_end.next_multiple_of(PAGE);
        let mut header = Header {
            magic: MAGIC,
            version: VERSION.into(),
            entry_count: (rows.len() as u32).into(),
            volume_size: volume_size.into(),
            table_offset: (table_offset as u64).into(),
            command_size: (command.len() as u32).into(),
            argument_count: self.command.as_ref().map_or(0, |command| command.arguments.len() as u32).into(),
            ..Header::new_zeroed()
        };
        header.checksum = format::checksum(&header, &command).into();

        let mut output = BufWriter::new(Summing { output, cluster: Vec::new(), checksums: Vec::new() });
        let mut emit = |bytes: &[u8]| output.write_all(bytes).map_err(WriteError::Write);
        let padding = |from: u64, to: u64| &[0; PAGE_SIZE][..(to - from) as usize];
        [header.as_bytes(), &command, table.as_bytes(), &names].into_iter().try_for_each(&mut emit)?;
        let mut buffer = vec![0; 256 << 10];
        for ((_, node), record) in rows.iter().zip(&table).filter(|(_, record)| record.kind != Kind::Folder as u8) {
            emit(padding(position, record.offset.get()))?;
            match &node.source {
                Source::Host { path, size } => stream(path, *size, &mut buffer, &mut emit)?,
                Source::Bytes(bytes) | Source::Link(bytes) => emit(bytes)?,
                Source::Folder(_) => {}
            }
            position = record.offset.get() + record.size.get();
        }
        emit(padding(position, volume_size))?;
        let summing = output.into_inner().map_err(|error| WriteError::Write(error.into_error()))?;
        Ok(volume_size + summing.finish().map_err(WriteError::Write)?)
    }

    /// Every node in breadth-first order, which keeps the entries of a folder together.
    fn rows(&self) -> Vec<(&[u8], &Node)> {
        let mut rows = vec![(&[][..], &self.root)];
        let mut next = 0;
        while let Some(&(_, node)) = rows.get(next) {
            if let Source::Folder(children) = &node.source {
                rows.extend(children.iter().map(|(name, child)| (name.as_slice(), child)));
            }
            next += 1;
        }
        rows
    }

    fn encoded_command(&self) -> Result<Vec<u8>, WriteError> {
        let mut bytes = Vec::new();
        let Some(command) = &self.command else { return Ok(bytes) };
        let environment = command.environment.iter().flat_map(|(key, value)| [key, value]);
        for string in [&command.working_directory].into_iter().chain(&command.arguments).chain(environment) {
            if string.contains('\0') {
                return Err(WriteError::ZeroByte);
            }
            bytes.extend(string.bytes().chain([0]));
        }
        Ok(bytes)
    }
}

fn stream(
    path: &Path,
    size: u64,
    buffer: &mut [u8],
    mut emit: impl FnMut(&[u8]) -> Result<(), WriteError>,
) -> Result<(), WriteError> {
    let unreadable = |error| WriteError::Read { path: path.into(), error };
    let mut file = File::open(path).map_err(unreadable)?;
    let mut remaining = size;
    loop {
        match file.read(buffer).map_err(unreadable)? {
            0 if remaining == 0 => return Ok(()),
            count if count == 0 || count as u64 > remaining => return Err(WriteError::Changed(path.into())),
            count => {
                emit(&buffer[..count])?;
                remaining -= count as u64;
            }
        }
    }
}

/// Passes a volume on, and then its checksums.
struct Summing<W> {
    output: W,
    cluster: Vec<u8>,
    checksums: Vec<u8>,
}

impl<W: Write> Summing<W> {
    fn end_cluster(&mut self) {
        let mut checksum = Checksum::default();
        checksum.add(&self.cluster);
        self.checksums.extend(checksum.value().to_le_bytes());
        self.cluster.clear();
    }

    /// Gives the number of bytes that it adds.
    fn finish(mut self) -> io::Result<u64> {
        if !self.cluster.is_empty() {
            self.end_cluster();
        }
        self.checksums.resize(self.checksums.len().next_multiple_of(PAGE_SIZE), 0);
        self.output.write_all(&self.checksums)?;
        self.output.flush().map(|()| self.checksums.len() as u64)
    }
}

impl<W: Write> Write for Summing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.output.write(&bytes[..bytes.len().min(CLUSTER_SIZE - self.cluster.len())])?;
        self.cluster.extend_from_slice(&bytes[..count]);
        if self.cluster.len() == CLUSTER_SIZE {
            self.end_cluster();
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
