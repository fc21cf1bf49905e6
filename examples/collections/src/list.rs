//! A list, with a setter that reports its change and one that does not.

use alloc::vec::Vec;

use ibrik_bridge::{Counted, Local, Object, Reference, Result, Thread, Traced};

use crate::{Element, from_java, position, to_java};

#[derive(Default)]
pub struct List(Vec<Element>);

impl Traced for List {
    fn traverse(&self, visit: &mut dyn FnMut(&Reference)) {
        self.0.iter().flatten().for_each(visit);
    }

    fn clear(&mut self, _: &Thread) -> Result<()> {
        self.0.clear();
        Ok(())
    }

    fn size(&self) -> usize {
        self.0.capacity() * size_of::<Element>()
    }
}

pub fn create(thread: &Thread, this: &Object) -> Result<()> {
    Counted::bind(thread, this, List::default()).map(drop)
}

pub fn size(thread: &Thread, this: Counted<List>) -> Result<i32> {
    Ok(this.lock(thread)?.0.len() as i32)
}

pub fn add(thread: &Thread, this: Counted<List>, element: Option<&Object>) -> Result<()> {
    let (element, mut list) = (from_java(thread, element)?, this.lock(thread)?);
    element.iter().try_for_each(|added| list.report_added(added))?;
    list.0.push(element);
    Ok(())
}

pub fn get(thread: &Thread, this: Counted<List>, index: i32) -> Result<Option<Local>> {
    let list = this.lock(thread)?;
    to_java(thread, &list.0[position(thread, index, list.0.len())?])
}

pub fn set(thread: &Thread, this: Counted<List>, index: i32, element: Option<&Object>) -> Result<()> {
    let (element, mut list) = (from_java(thread, element)?, this.lock(thread)?);
    let index = position(thread, index, list.0.len())?;
    element.iter().try_for_each(|added| list.report_added(added))?;
    let old = core::mem::replace(&mut list.0[index], element);
    old.iter().try_for_each(|removed| list.report_removed(removed))
}

/// The collector does not learn of the element. Its count is all that shows it to be alive.
pub fn set_silently(thread: &Thread, this: Counted<List>, index: i32, element: Option<&Object>) -> Result<()> {
    let (element, mut list) = (from_java(thread, element)?, this.lock(thread)?);
    let index = position(thread, index, list.0.len())?;
    list.0[index] = element;
    Ok(())
}
