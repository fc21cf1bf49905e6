//! Reads a volume in place. Each record is checked when it is reached, so untouched pages stay on the disk.

use alloc::string::String;
use alloc::vec::Vec;
use core::cmp::Ordering;
use core::ops::Range;

use ibrik_platform::files::Timestamp;
use ibrik_platform::{Command, PAGE_SIZE};
use zerocopy::FromBytes;

use crate::format::{self, Header, Kind, MAGIC, Record, VERSION};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the disk is not an Ibrik volume")]
    NotAVolume,
    #[error("the volume has format version {0}, but this kernel reads version {VERSION}; build the image again")]
    Version(u32),
    #[error("the volume is cut short: it has {actual} of its {expected} bytes; build the image again")]
    Truncated { expected: u64, actual: u64 },
    #[error("the volume's header is damaged; build the image again")]
    DamagedHeader,
    #[error("entry {0} of the volume is damaged; build the image again")]
    DamagedEntry(usize),
}

#[derive(Clone, Copy)]
pub struct Volume<'a> {
    bytes: &'a [u8],
    table: &'a [Record],
    command: &'a [u8],
    argument_count: usize,
}

/// A file, folder or symbolic link.
#[derive(Clone, Debug)]
pub struct Entry<'a> {
    pub name: &'a [u8],
    pub kind: Kind,
    pub permissions: u32,
    pub modified: Timestamp,
    /// The bytes of a file or the target of a link.
    pub data: &'a [u8],
    children: Range<usize>,
}

fn slice(bytes: &[u8], offset: u64, size: u64) -> Option<&[u8]> {
    bytes.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(size).ok()?)
}

impl<'a> Volume<'a> {
    /// How many bytes the checksums cover, if these are the first of a volume in this format.
    pub fn checked_size(start: &[u8]) -> Option<usize> {
        let (header, _) = Header::ref_from_prefix(start).ok()?;
        let size = usize::try_from(header.volume_size.get()).ok()?;
        (header.magic == MAGIC && header.version == VERSION && size.is_multiple_of(PAGE_SIZE)).then_some(size)
    }

    /// `bytes` may run on past the end of the volume.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let (header, rest) = Header::ref_from_prefix(bytes).map_err(|_| Error::NotAVolume)?;
        if header.magic != MAGIC {
            return Err(Error::NotAVolume);
        }
        if header.version != VERSION {
            return Err(Error::Version(header.version.get()));
        }
        let command = slice(rest, 0, header.command_size.get().into())
            .filter(|command| header.checksum == format::checksum(header, command))
            .ok_or(Error::DamagedHeader)?;
        let expected = header.volume_size.get();
        let bytes = slice(bytes, 0, expected).ok_or(Error::Truncated { expected, actual: bytes.len() as u64 })?;
        let table_size = u64::from(header.entry_count.get()) * size_of::<Record>() as u64;
        let table = slice(bytes, header.table_offset.get(), table_size)
            .and_then(|table| <[Record]>::ref_from_bytes(table).ok())
            .ok_or(Error::DamagedHeader)?;
        Ok(Self { bytes, table, command, argument_count: header.argument_count.get() as usize })
    }

    pub fn command(&self) -> Result<Option<Command>, Error> {
        if self.command.is_empty() {
            return Ok(None);
        }
        let text = str::from_utf8(self.command).map_err(|_| Error::DamagedHeader)?;
        let mut strings = text.split_terminator('\0').map(String::from);
        let working_directory = strings.next().ok_or(Error::DamagedHeader)?;
        let arguments = strings.by_ref().take(self.argument_count).collect();
        let mut environment = Vec::new();
        while let Some(key) = strings.next() {
            environment.push((key, strings.next().ok_or(Error::DamagedHeader)?));
        }
        Ok(Some(Command { arguments, environment, working_directory }))
    }

    pub fn root(&self) -> Result<Entry<'a>, Error> {
        self.entry(0)
    }

    /// The entries of a folder, sorted by name.
    pub fn children(&self, folder: &Entry<'a>) -> impl Iterator<Item = Result<Entry<'a>, Error>> + use<'a> {
        let volume = *self;
        folder.children.clone().map(move |row| volume.entry(row))
    }

    pub fn child(&self, folder: &Entry<'a>, name: &[u8]) -> Result<Option<Entry<'a>>, Error> {
        let mut rows = folder.children.clone();
        while !rows.is_empty() {
            let middle = rows.start.midpoint(rows.end);
            let entry = self.entry(middle)?;
            match entry.name.cmp(name) {
                Ordering::Less => rows.start = middle + 1,
                Ordering::Equal => return Ok(Some(entry)),
                Ordering::Greater => rows.end = middle,
            }
        }
        Ok(None)
    }

    /// Looks a path up from the root. It follows no link.
    pub fn find(&self, path: &[u8]) -> Result<Option<Entry<'a>>, Error> {
        let mut entry = self.root()?;
        for name in path.split(|&byte| byte == b'/').filter(|name| !name.is_empty()) {
            let Some(child) = self.child(&entry, name)? else { return Ok(None) };
            entry = child;
        }
        Ok(Some(entry))
    }

    fn entry(&self, row: usize) -> Result<Entry<'a>, Error> {
        self.checked_entry(row).ok_or(Error::DamagedEntry(row))
    }

    fn checked_entry(&self, row: usize) -> Option<Entry<'a>> {
        let record = self.table.get(row)?;
        let name = slice(self.bytes, record.name_offset.get().into(), record.name_size.into())?;
        let kind =
            [Kind::File, Kind::Folder, Kind::SymbolicLink].into_iter().find(|&kind| kind as u8 == record.kind)?;
        let well_formed = if row == 0 { kind == Kind::Folder } else { format::is_valid_name(name) };
        if !well_formed || record.checksum != format::checksum(record, name) {
            return None;
        }
        let (offset, size) = (record.offset.get(), record.size.get());
        let (data, children) = if kind == Kind::Folder {
            // Rows only lead forwards, so folders cannot form a cycle.
            let end = offset.checked_add(size).filter(|&end| offset > row as u64 && end <= self.table.len() as u64)?;
            (&[][..], offset as usize..end as usize)
        } else {
            (slice(self.bytes, offset, size)?, 0..0)
        };
        let modified =
            Timestamp { seconds: record.modified_seconds.get(), nanoseconds: record.modified_nanoseconds.get() };
        Some(Entry { name, kind, permissions: record.permissions.get().into(), modified, data, children })
    }
}
