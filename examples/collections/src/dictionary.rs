//! A dictionary, which calls its keys' `hashCode` and `equals` in Java.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use ibrik_bridge::{Counted, Local, Object, Reference, Result, Thread, Traced, java};

use crate::{Element, from_java, to_java};

struct Entry {
    key: Reference,
    value: Element,
}

impl Entry {
    fn references(&self) -> impl Iterator<Item = &Reference> {
        [&self.key].into_iter().chain(&self.value)
    }
}

#[derive(Default)]
pub struct Dictionary {
    /// By their keys' hash.
    buckets: BTreeMap<i32, Vec<Entry>>,
    length: usize,
}

impl Traced for Dictionary {
    fn traverse(&self, visit: &mut dyn FnMut(&Reference)) {
        self.buckets.values().flatten().flat_map(Entry::references).for_each(visit);
    }

    fn clear(&mut self, _: &Thread) -> Result<()> {
        *self = Self::default();
        Ok(())
    }

    fn size(&self) -> usize {
        self.length * (size_of::<Entry>() + 2 * size_of::<(i32, Vec<Entry>)>())
    }
}

impl Dictionary {
    /// The key's hash, and its place in that bucket if it is there.
    fn find(&self, thread: &Thread, key: &Object) -> Result<(i32, Option<usize>)> {
        let hash = java::call(thread, key, "hashCode()I", &[])?.primitive();
        for (index, entry) in self.buckets.get(&hash).into_iter().flatten().enumerate() {
            let other = entry.key.to_java(thread)?;
            if java::call(thread, key, "equals(Ljava/lang/Object;)Z", &[(&other).into()])?.primitive() {
                return Ok((hash, Some(index)));
            }
        }
        Ok((hash, None))
    }

    fn take(&mut self, hash: i32, index: usize) -> Option<Entry> {
        let bucket = self.buckets.get_mut(&hash)?;
        let entry = bucket.swap_remove(index);
        if bucket.is_empty() {
            self.buckets.remove(&hash);
        }
        self.length -= 1;
        Some(entry)
    }
}

pub fn create(thread: &Thread, this: &Object) -> Result<()> {
    Counted::bind(thread, this, Dictionary::default()).map(drop)
}

pub fn size(thread: &Thread, this: Counted<Dictionary>) -> Result<i32> {
    Ok(this.lock(thread)?.length as i32)
}

pub fn put(thread: &Thread, this: Counted<Dictionary>, key: &Object, value: Option<&Object>) -> Result<()> {
    let entry = Entry { key: Reference::new(thread, key)?, value: from_java(thread, value)? };
    let mut dictionary = this.lock(thread)?;
    let (hash, index) = dictionary.find(thread, key)?;
    entry.references().try_for_each(|added| dictionary.report_added(added))?;
    let old = index.and_then(|index| dictionary.take(hash, index));
    dictionary.buckets.entry(hash).or_insert_with(|| Vec::with_capacity(1)).push(entry);
    dictionary.length += 1;
    old.iter().flat_map(Entry::references).try_for_each(|removed| dictionary.report_removed(removed))
}

pub fn get(thread: &Thread, this: Counted<Dictionary>, key: &Object) -> Result<Option<Local>> {
    let dictionary = this.lock(thread)?;
    let (hash, index) = dictionary.find(thread, key)?;
    index.map_or(Ok(None), |index| to_java(thread, &dictionary.buckets[&hash][index].value))
}

pub fn remove(thread: &Thread, this: Counted<Dictionary>, key: &Object) -> Result<bool> {
    let mut dictionary = this.lock(thread)?;
    let (hash, index) = dictionary.find(thread, key)?;
    let old = index.and_then(|index| dictionary.take(hash, index));
    old.iter().flat_map(Entry::references).try_for_each(|removed| dictionary.report_removed(removed))?;
    Ok(old.is_some())
}
