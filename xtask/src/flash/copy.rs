//! Copies an image so that a disk is either whole or plainly no image, and reads the copy back.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;

use anyhow::{Result, bail};
use ibrik_image::{MANIFEST_OFFSET, SECTOR_SIZE};

use super::meter::Meter;

const CHUNK_SIZE: u64 = 1 << 20;
/// The partition table, the loader and the manifest lie below this, and nothing boots without them.
const HEAD_SIZE: u64 = MANIFEST_OFFSET + CHUNK_SIZE;
/// Waiting for the disk this often makes the progress the disk's, and not the cache's.
const FLUSH_INTERVAL: u64 = 32 << 20;

fn chunks(range: Range<u64>) -> impl Iterator<Item = (u64, usize)> {
    range.clone().step_by(CHUNK_SIZE as usize).map(move |at| (at, (range.end - at).min(CHUNK_SIZE) as usize))
}

/// Clears the target's head first and fills it last.
pub fn write(image: &File, target: &File, size: u64) -> Result<()> {
    let mut meter = Meter::new("Writing", size);
    meter.show(0);
    let mut writer = Writer::new(target, size)?;
    let (head_size, mut buffer, mut done) = (HEAD_SIZE.min(size), vec![0; CHUNK_SIZE as usize], 0);
    chunks(0..head_size).try_for_each(|(offset, length)| writer.put(&buffer[..length], offset))?;
    writer.erase_backup_table()?;
    for range in [head_size..size, 0..head_size] {
        writer.flush()?;
        for (offset, length) in chunks(range) {
            meter.show(done);
            image.read_exact_at(&mut buffer[..length], offset)?;
            writer.put(&buffer[..length], offset)?;
            done += length as u64;
        }
    }
    writer.flush()?;
    meter.show(size);
    Ok(())
}

struct Writer<'a> {
    target: &'a File,
    capacity: u64,
    unflushed: u64,
    zeros: Vec<u8>,
    old: Vec<u8>,
}

impl<'a> Writer<'a> {
    fn new(mut target: &'a File, size: u64) -> io::Result<Self> {
        let capacity = target.seek(SeekFrom::End(0))?;
        if capacity == 0 {
            target.set_len(size)?;
        }
        let zeros = vec![0; CHUNK_SIZE as usize];
        Ok(Self { target, capacity: capacity.max(size), unflushed: 0, old: zeros.clone(), zeros })
    }

    /// Zeros that are there already are not written, which keeps a file's holes and spares flash memory.
    fn put(&mut self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let old = &mut self.old[..bytes.len()];
        if self.zeros.starts_with(bytes) && self.target.read_exact_at(old, offset).is_ok() && old == bytes {
            return Ok(());
        }
        self.target.write_all_at(bytes, offset)?;
        self.unflushed += bytes.len() as u64;
        if self.unflushed >= FLUSH_INTERVAL { self.flush() } else { Ok(()) }
    }

    /// Firmware would repair the cleared table from an old copy in the disk's last sector, and tools would prefer it.
    fn erase_backup_table(&mut self) -> io::Result<()> {
        let (offset, mut signature) = ((self.capacity / SECTOR_SIZE - 1) * SECTOR_SIZE, [0; 8]);
        self.target.read_exact_at(&mut signature, offset)?;
        if &signature == b"EFI PART" { self.put(&[0; SECTOR_SIZE as usize], offset) } else { Ok(()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.unflushed = 0;
        self.target.sync_data()
    }
}

pub fn verify(image: &File, target: &File, size: u64) -> Result<()> {
    // Otherwise Linux answers from its cache. It drops only pages that have been flushed.
    // SAFETY: the descriptor is open, and the call takes no pointer.
    match unsafe { libc::posix_fadvise(target.as_raw_fd(), 0, 0, libc::POSIX_FADV_DONTNEED) } {
        0 => {}
        error => return Err(io::Error::from_raw_os_error(error).into()),
    }
    let mut meter = Meter::new("Reading back", size);
    let [mut expected, mut found] = [(); 2].map(|()| vec![0; CHUNK_SIZE as usize]);
    for (offset, length) in chunks(0..size) {
        meter.show(offset);
        let (expected, found) = (&mut expected[..length], &mut found[..length]);
        image.read_exact_at(expected, offset)?;
        target.read_exact_at(found, offset)?;
        if expected != found {
            let same = expected.iter().zip(found).take_while(|(expected, found)| *expected == *found).count();
            bail!(
                "byte {} reads back wrong; the disk may be worn out, or smaller than it claims",
                offset + same as u64
            );
        }
    }
    meter.show(size);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: u64 = HEAD_SIZE + 2 * CHUNK_SIZE + SECTOR_SIZE;

    fn filled(byte: u8, size: u64) -> File {
        let file = tempfile::tempfile().unwrap();
        file.write_all_at(&vec![byte; size as usize], 0).unwrap();
        file
    }

    #[test]
    fn reading_back_names_the_first_wrong_byte() {
        let (image, target) = (filled(1, SIZE), filled(2, SIZE));
        write(&image, &target, SIZE).unwrap();
        verify(&image, &target, SIZE).unwrap();
        for offset in [SIZE - 1, CHUNK_SIZE, 0] {
            target.write_all_at(b"!", offset).unwrap();
            assert!(verify(&image, &target, SIZE).unwrap_err().to_string().starts_with(&format!("byte {offset} ")));
        }
    }

    #[test]
    fn a_copy_that_breaks_off_leaves_nothing_to_boot() {
        let (short_image, target) = (filled(1, SIZE - CHUNK_SIZE), filled(2, SIZE));
        write(&short_image, &target, SIZE).unwrap_err();
        let mut start = vec![9; HEAD_SIZE as usize + 1];
        target.read_exact_at(&mut start, 0).unwrap();
        assert!(start.pop() == Some(1) && start == vec![0; HEAD_SIZE as usize]);
    }
}
