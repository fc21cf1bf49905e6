//! Stores through mappings of stored files. No fault reports them, so a page counts as changed when its digest has.
//!
//! A store cannot fail, so each page that may take one has a block of the disk set aside.

use alloc::collections::BTreeMap;
use core::ops::Range;

use ibrik_disk::Changes;
use ibrik_platform::PAGE_SIZE;
use ibrik_platform::files::Result;

use super::Use;
use crate::fs::State;
use crate::fs::content::PAGE;
use crate::fs::tree::NodeId;

/// One step holds the lock for this many pages, and changes few enough to go ahead on a full disk.
const PAGES_AT_ONCE: usize = 32;

/// A page of a file, by its offset.
pub type Page = (NodeId, u64);

/// The digest of each writable page as it was last recorded, if that is known.
#[derive(Default)]
pub struct Stores(BTreeMap<Page, Option<u64>>);

pub fn pages_of(id: NodeId, range: Range<u64>) -> Range<Page> {
    (id, range.start - range.start % PAGE)..(id, range.end)
}

impl Stores {
    pub fn page_count(&self) -> u64 {
        self.0.len() as u64
    }

    /// Follows a change by a call. A store might undo it, and the old digest would hide that.
    pub fn distrust(&mut self, id: NodeId, range: Range<u64>) {
        self.0.range_mut(pages_of(id, range)).for_each(|(_, digest)| *digest = None);
    }
}

impl State {
    /// A copy, since the program may be storing to the page. Its length is what lies within the file.
    fn snapshot<'a>(&mut self, (id, offset): Page, page: &'a mut [u8; PAGE_SIZE]) -> &'a [u8] {
        let length = self.tree.content(id).expect("it is a regular file").read(page, offset);
        &page[..length]
    }

    pub(super) fn watch(&mut self, id: NodeId, range: Range<u64>) {
        for offset in range.step_by(PAGE_SIZE) {
            let digest = seahash::hash(self.snapshot((id, offset), &mut [0; PAGE_SIZE]));
            self.disk().stores.0.entry((id, offset)).or_insert(Some(digest));
        }
    }

    /// Whether stores may reach part of a file.
    pub(in crate::fs) fn is_watched(&self, id: NodeId, range: Range<u64>) -> bool {
        self.disk.as_ref().is_some_and(|disk| disk.stores.0.range(pages_of(id, range)).next().is_some())
    }

    pub(in crate::fs) fn stop_watching(&mut self, id: NodeId) {
        self.disk().stores.0.extract_if(pages_of(id, 0..u64::MAX), |_, _| true).for_each(drop);
    }

    /// Records the stores to the first few of `pages`, and moves past them.
    pub(super) fn collect_stores(&mut self, pages: &mut Range<Page>) -> Result<()> {
        let (mut copy, mut is_admitted) = ([0; PAGE_SIZE], false);
        for _ in 0..PAGES_AT_ONCE {
            let Some((&(id, offset), &old)) = self.disk().stores.0.range(pages.clone()).next() else {
                pages.start = pages.end;
                break;
            };
            let bytes = self.snapshot((id, offset), &mut copy);
            let digest = Some(seahash::hash(bytes));
            if digest != old && !bytes.is_empty() {
                // Only adjacent pages share one admission.
                if !is_admitted || pages.start != (id, offset) {
                    self.admit(id, Changes::blocks_for(PAGES_AT_ONCE * PAGE_SIZE), Use::Stays)?;
                }
                self.tree.changes.write(id.inode().expect("the file is stored"), offset, bytes);
                self.disk().stores.0.insert((id, offset), digest);
                let now = self.now();
                self.tree.edit(id).touch(now);
            }
            is_admitted = digest != old;
            pages.start = (id, offset + PAGE).min(pages.end);
        }
        Ok(())
    }
}
