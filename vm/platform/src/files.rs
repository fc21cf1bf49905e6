//! Files, as the class library's natives and the class loader see them.
//!
//! Each call behaves like its POSIX namesake on Linux and fails with the same number, because the JDK's Java code
//! picks its exceptions by that number. The program is the only user, and owns every file.

use alloc::vec::Vec;
use core::fmt;

pub type Result<T> = core::result::Result<T, Errno>;

/// A Linux error number. It displays as `strerror` words it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Errno(pub i32);

macro_rules! error_numbers {
    ($($name:ident = $number:literal $message:literal,)*) => {
        impl Errno {
            $(pub const $name: Self = Self($number);)*

            /// The text of `strerror`, which ends up in the messages of Java exceptions.
            pub const fn message(self) -> &'static str {
                match self.0 {
                    $($number => $message,)*
                    _ => "Unknown error",
                }
            }
        }
    };
}

error_numbers! {
    EPERM = 1 "Operation not permitted",
    ENOENT = 2 "No such file or directory",
    EINTR = 4 "Interrupted system call",
    EIO = 5 "Input/output error",
    ENXIO = 6 "No such device or address",
    EBADF = 9 "Bad file descriptor",
    EAGAIN = 11 "Resource temporarily unavailable",
    ENOMEM = 12 "Cannot allocate memory",
    EACCES = 13 "Permission denied",
    EBUSY = 16 "Device or resource busy",
    EEXIST = 17 "File exists",
    EXDEV = 18 "Invalid cross-device link",
    ENODEV = 19 "No such device",
    ENOTDIR = 20 "Not a directory",
    EISDIR = 21 "Is a directory",
    EINVAL = 22 "Invalid argument",
    EMFILE = 24 "Too many open files",
    EFBIG = 27 "File too large",
    ENOSPC = 28 "No space left on device",
    ESPIPE = 29 "Illegal seek",
    EROFS = 30 "Read-only file system",
    EMLINK = 31 "Too many links",
    EPIPE = 32 "Broken pipe",
    ERANGE = 34 "Numerical result out of range",
    ENAMETOOLONG = 36 "File name too long",
    ENOSYS = 38 "Function not implemented",
    ENOTEMPTY = 39 "Directory not empty",
    ELOOP = 40 "Too many levels of symbolic links",
    ENODATA = 61 "No data available",
    ENOTSOCK = 88 "Socket operation on non-socket",
    EDESTADDRREQ = 89 "Destination address required",
    EMSGSIZE = 90 "Message too long",
    ENOPROTOOPT = 92 "Protocol not available",
    ENOTSUP = 95 "Operation not supported",
    EAFNOSUPPORT = 97 "Address family not supported by protocol",
    EADDRINUSE = 98 "Address already in use",
    EADDRNOTAVAIL = 99 "Cannot assign requested address",
    ENETUNREACH = 101 "Network is unreachable",
    ECONNRESET = 104 "Connection reset by peer",
    ENOBUFS = 105 "No buffer space available",
    EISCONN = 106 "Transport endpoint is already connected",
    ENOTCONN = 107 "Transport endpoint is not connected",
    ETIMEDOUT = 110 "Connection timed out",
    ECONNREFUSED = 111 "Connection refused",
    EHOSTUNREACH = 113 "No route to host",
    EINPROGRESS = 115 "Operation now in progress",
    ECANCELED = 125 "Operation canceled",
}

impl fmt::Display for Errno {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.message())
    }
}

impl fmt::Debug for Errno {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Errno({}, {self})", self.0)
    }
}

impl core::error::Error for Errno {}

/// The number in a `java.io.FileDescriptor`. One that is not open gives `EBADF`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Descriptor(pub i32);

impl Descriptor {
    pub const INPUT: Self = Self(0);
    pub const OUTPUT: Self = Self(1);
    pub const ERROR: Self = Self(2);
}

/// A path, and where it starts if it is relative.
#[derive(Clone, Copy, Debug)]
pub struct Path<'a> {
    /// An open directory, or `None` for the working directory.
    pub base: Option<Descriptor>,
    pub bytes: &'a [u8],
}

impl<'a> Path<'a> {
    pub fn new(path: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self { base: None, bytes: path.as_ref() }
    }

    /// A path as `openat` and its kin take it.
    pub fn at(directory: Descriptor, path: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self { base: Some(directory), bytes: path.as_ref() }
    }
}

/// The file whose attributes a call reads or changes: `stat`, `lstat` or `fstat`, and likewise for the others.
#[derive(Clone, Copy, Debug)]
pub enum Target<'a> {
    /// What the path leads to, through a final symbolic link.
    Follow(Path<'a>),
    /// What the path names, even if that is a symbolic link.
    NoFollow(Path<'a>),
    Open(Descriptor),
}

bitflags::bitflags! {
    /// The bits are not Linux's, which differ between architectures.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct OpenFlags: u32 {
        const READ = 1;
        const WRITE = 1 << 1;
        const APPEND = 1 << 2;
        const CREATE = 1 << 3;
        const EXCLUSIVE = 1 << 4;
        const TRUNCATE = 1 << 5;
        const NO_FOLLOW = 1 << 6;
        const DIRECTORY = 1 << 7;
        /// `O_SYNC` and `O_DSYNC`.
        const SYNC = 1 << 8;
    }

    /// `R_OK`, `W_OK` and `X_OK`, with their values. The empty set asks whether the file exists.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Access: u32 {
        const EXECUTE = 1;
        const WRITE = 2;
        const READ = 4;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SeekFrom {
    Start(u64),
    Current(i64),
    End(i64),
}

/// The values are the `S_IFMT` bits of `st_mode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum FileKind {
    Pipe = 0o010_000,
    CharacterDevice = 0o020_000,
    Directory = 0o040_000,
    Regular = 0o100_000,
    SymbolicLink = 0o120_000,
    Socket = 0o140_000,
}

/// Time since 1970-01-01 UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timestamp {
    pub seconds: i64,
    /// Below one second, and added to `seconds` even when that is negative.
    pub nanoseconds: u32,
}

impl From<core::time::Duration> for Timestamp {
    fn from(time: core::time::Duration) -> Self {
        Self { seconds: i64::try_from(time.as_secs()).unwrap_or(i64::MAX), nanoseconds: time.subsec_nanos() }
    }
}

/// `struct stat`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    pub kind: FileKind,
    /// The low twelve bits of `st_mode`.
    pub permissions: u32,
    pub device: u64,
    pub inode: u64,
    pub links: u32,
    pub user: u32,
    pub group: u32,
    pub size: u64,
    pub accessed: Timestamp,
    pub modified: Timestamp,
    pub changed: Timestamp,
    pub created: Timestamp,
}

impl Status {
    /// `st_mode`.
    pub const fn mode(&self) -> u32 {
        self.kind as u32 | self.permissions
    }
}

/// `struct statvfs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Space {
    pub block_size: u64,
    pub total_blocks: u64,
    pub free_blocks: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapMode {
    ReadOnly,
    /// Stores change the file.
    Shared,
    /// Stores change only the mapping.
    Private,
}

/// Descriptors are below this number.
pub const MAX_DESCRIPTORS: usize = 1 << 16;
/// The longest name of one file, in bytes.
pub const NAME_MAX: usize = 255;
/// A path is shorter than this many bytes.
pub const PATH_MAX: usize = 4096;

/// The file system and its descriptors.
///
/// Any call but [`Files::try_read`] and [`Files::try_write`] may wait for the disk, which it does inside the function
/// given to [`Platform::surround_disk_waits`](crate::Platform::surround_disk_waits). [`Files::read`] may also block on
/// the console.
pub trait Files: Sync {
    /// `permissions` are those of a new file, before the mask 022. A directory opens for reading.
    fn open(&self, path: Path<'_>, flags: OpenFlags, permissions: u32) -> Result<Descriptor>;

    fn close(&self, file: Descriptor) -> Result<()>;

    /// `dup`: the lowest free descriptor, sharing the position of `file`.
    fn duplicate(&self, file: Descriptor) -> Result<Descriptor>;

    /// `dup2`.
    fn duplicate_to(&self, file: Descriptor, target: Descriptor) -> Result<()>;

    /// The flags that `file` was opened with.
    fn flags(&self, file: Descriptor) -> Result<OpenFlags>;

    /// Returns 0 at the end of the file.
    fn read(&self, file: Descriptor, buffer: &mut [u8]) -> Result<usize>;

    /// Writes less than all only when space runs out; the next call then fails.
    fn write(&self, file: Descriptor, bytes: &[u8]) -> Result<usize>;

    /// `pread`.
    fn read_at(&self, file: Descriptor, buffer: &mut [u8], offset: u64) -> Result<usize>;

    /// `pwrite`. As on Linux, a file opened with [`OpenFlags::APPEND`] ignores the offset.
    fn write_at(&self, file: Descriptor, bytes: &[u8], offset: u64) -> Result<usize>;

    /// Reads as much of a regular file as needs no wait. It gives `EAGAIN` if that is nothing, and for other files.
    fn try_read(&self, file: Descriptor, buffer: &mut [u8]) -> Result<usize>;

    /// Writes as much as needs no wait, or gives `EAGAIN`.
    fn try_write(&self, file: Descriptor, bytes: &[u8]) -> Result<usize>;

    /// Returns the new position. The console gives `ESPIPE`.
    fn seek(&self, file: Descriptor, position: SeekFrom) -> Result<u64>;

    /// How many bytes [`Files::read`] is known to give without blocking.
    fn available(&self, file: Descriptor) -> Result<u64>;

    /// `ftruncate`.
    fn truncate(&self, file: Descriptor, size: u64) -> Result<()>;

    /// `fsync`.
    fn sync(&self, file: Descriptor) -> Result<()>;

    /// `msync`, for part of a mapping.
    fn sync_mapping(&self, address: usize, length: usize) -> Result<()>;

    /// Makes all that has been written to the disk, or stored through a mapping, durable.
    fn sync_all(&self) -> Result<()>;

    fn status(&self, target: Target<'_>) -> Result<Status>;

    fn access(&self, path: Path<'_>, access: Access) -> Result<()>;

    /// `chmod`.
    fn set_permissions(&self, target: Target<'_>, permissions: u32) -> Result<()>;

    /// `chown`. `None` leaves an id as it is.
    fn set_owner(&self, target: Target<'_>, user: Option<u32>, group: Option<u32>) -> Result<()>;

    /// `utimensat`. `None` leaves a time as it is.
    fn set_times(&self, target: Target<'_>, accessed: Option<Timestamp>, modified: Option<Timestamp>) -> Result<()>;

    /// `mkdir`.
    fn create_directory(&self, path: Path<'_>, permissions: u32) -> Result<()>;

    /// `rmdir`.
    fn remove_directory(&self, path: Path<'_>) -> Result<()>;

    fn unlink(&self, path: Path<'_>) -> Result<()>;

    fn rename(&self, from: Path<'_>, to: Path<'_>) -> Result<()>;

    /// Makes a hard link. It does not follow a final symbolic link in `existing`.
    fn link(&self, existing: Path<'_>, new: Path<'_>) -> Result<()>;

    /// `symlink`.
    fn symbolic_link(&self, target: &[u8], link: Path<'_>) -> Result<()>;

    fn read_link(&self, path: Path<'_>) -> Result<Vec<u8>>;

    /// `realpath`.
    fn real_path(&self, path: Path<'_>) -> Result<Vec<u8>>;

    /// The names that an open directory holds now, sorted, without `.` and `..`.
    fn list(&self, directory: Descriptor) -> Result<Vec<Vec<u8>>>;

    /// `statvfs`.
    fn space(&self, path: Path<'_>) -> Result<Space>;

    /// `getcwd`.
    fn working_directory(&self) -> Result<Vec<u8>>;

    /// Maps `length` bytes from a page-aligned `offset`, and returns their address, which is a multiple of 16.
    ///
    /// The range lies within the file. The mapping outlives the descriptor and the file's name. A read-only mapping
    /// of one of the image's files copies nothing.
    fn map(&self, file: Descriptor, offset: u64, length: usize, mode: MapMode) -> Result<usize>;

    /// Ends a mapping.
    ///
    /// # Safety
    /// `address` and `length` are those of one call to [`Files::map`], whose memory nothing uses afterwards.
    unsafe fn unmap(&self, address: usize, length: usize) -> Result<()>;

    /// Writes all of `bytes`, or fails.
    fn write_all(&self, file: Descriptor, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            bytes = &bytes[self.write(file, bytes)?..];
        }
        Ok(())
    }

    /// Reads a whole regular file.
    fn read_to_end(&self, path: Path<'_>) -> Result<Vec<u8>> {
        with_whole_file(self, path, |file, size| {
            let mut bytes = Vec::new();
            bytes.try_reserve_exact(size).map_err(|_| Errno::ENOMEM)?;
            bytes.resize(size, 0);
            let count = self.read(file, &mut bytes)?;
            bytes.truncate(count);
            Ok(bytes)
        })
    }

    /// Maps a whole file read-only, for good, and returns its address and size.
    fn map_whole(&self, path: Path<'_>) -> Result<(usize, usize)> {
        with_whole_file(self, path, |file, size| Ok((self.map(file, 0, size, MapMode::ReadOnly)?, size)))
    }
}

fn with_whole_file<T>(
    files: &(impl Files + ?Sized),
    path: Path<'_>,
    action: impl FnOnce(Descriptor, usize) -> Result<T>,
) -> Result<T> {
    let file = files.open(path, OpenFlags::READ, 0)?;
    let result = files.status(Target::Open(file)).and_then(|status| action(file, status.size as usize));
    files.close(file)?;
    result
}
