//! A tuple, which native code makes together with its head. There is only one empty one.

use alloc::boxed::Box;

use ibrik_bridge::{Counted, Local, Object, Reference, Result, Singleton, Thread, Traced};

use crate::{Element, from_java, position, to_java};

#[derive(Default)]
pub struct Tuple(Box<[Element]>);

static EMPTY: Singleton<Tuple> = Singleton::new();

impl Traced for Tuple {
    const CLASS: &str = "collections/NativeTuple";

    fn traverse(&self, visit: &mut dyn FnMut(&Reference)) {
        self.0.iter().flatten().for_each(visit);
    }

    fn size(&self) -> usize {
        size_of_val(&*self.0)
    }
}

pub fn of(thread: &Thread, elements: &Object) -> Result<Local> {
    if elements.length() == 0 {
        return EMPTY.get(thread, Tuple::default)?.to_java(thread);
    }
    let element = |index| from_java(thread, elements.load_element(thread, index)?.as_deref());
    let tuple = Tuple((0..elements.length()).map(element).collect::<Result<_>>()?);
    Counted::new(thread, tuple)?.to_java(thread)
}

pub fn size(thread: &Thread, this: Counted<Tuple>) -> Result<i32> {
    Ok(this.lock(thread)?.0.len() as i32)
}

pub fn get(thread: &Thread, this: Counted<Tuple>, index: i32) -> Result<Option<Local>> {
    let tuple = this.lock(thread)?;
    to_java(thread, &tuple.0[position(thread, index, tuple.0.len())?])
}
