//! A counted object with numbered slots, which tells Java of its death.

use alloc::vec;
use alloc::vec::Vec;

use ibrik_bridge::{Counted, Local, Object, Reference, Result, Singleton, Thread, Traced, Weak, java};

pub struct Cell {
    id: i32,
    slots: Vec<Option<Reference>>,
    ballast: Vec<u8>,
    watched: Option<Weak>,
}

impl Cell {
    fn new(id: i32, slots: i32, ballast: i32) -> Self {
        Self { id, slots: vec![None; slots as usize], ballast: vec![1; ballast as usize], watched: None }
    }
}

impl Traced for Cell {
    const CLASS: &str = "Cell";

    fn traverse(&self, visit: &mut dyn FnMut(&Reference)) {
        self.slots.iter().flatten().for_each(visit);
    }

    fn clear(&mut self, thread: &Thread) -> Result<()> {
        java::call_static(thread, "Cell", "destroyed(I)V", &[self.id.into()]).map(drop)
    }

    fn size(&self) -> usize {
        size_of_val(&*self.slots) + self.ballast.len()
    }
}

/// It hides its reference, so no mirror ever shows that.
#[derive(Default)]
struct Pin(Option<Reference>);

impl Traced for Pin {
    fn traverse(&self, _: &mut dyn FnMut(&Reference)) {}
}

static PIN: Singleton<Pin> = Singleton::new();

fn store(thread: &Thread, cell: &Counted<Cell>, slot: i32, target: Option<Reference>, reports: bool) -> Result<()> {
    let mut cell = cell.lock(thread)?;
    target.iter().filter(|_| reports).try_for_each(|added| cell.report_added(added))?;
    let old = core::mem::replace(&mut cell.slots[slot as usize], target);
    old.iter().filter(|_| reports).try_for_each(|removed| cell.report_removed(removed))
}

pub fn create(thread: &Thread, this: &Object, id: i32, slots: i32, ballast: i32) -> Result<()> {
    Counted::bind(thread, this, Cell::new(id, slots, ballast)).map(drop)
}

pub fn ring(thread: &Thread, first_id: i32, length: i32) -> Result<()> {
    let first = Counted::new(thread, Cell::new(first_id, 1, 0))?;
    let mut last = Reference::from(first.clone());
    for id in first_id + 1..first_id + length {
        last = Counted::new(thread, Cell { slots: vec![Some(last)], ..Cell::new(id, 0, 0) })?.into();
    }
    store(thread, &first, 0, Some(last), false)
}

pub fn id(thread: &Thread, this: Counted<Cell>) -> Result<i32> {
    Ok(this.lock(thread)?.id)
}

pub fn get(thread: &Thread, this: Counted<Cell>, slot: i32) -> Result<Option<Local>> {
    this.lock(thread)?.slots[slot as usize].as_ref().map(|target| target.to_java(thread)).transpose()
}

pub fn set(thread: &Thread, this: Counted<Cell>, slot: i32, target: Option<&Object>, reports: bool) -> Result<()> {
    store(thread, &this, slot, target.map(|target| Reference::new(thread, target)).transpose()?, reports)
}

pub fn hoist(thread: &Thread, this: Counted<Cell>, to: i32, through: i32, from: i32, moves: bool) -> Result<()> {
    let child = this.lock(thread)?.slots[through as usize].as_ref().and_then(Reference::downcast::<Cell>);
    let child = child.ok_or_else(|| java::throw(thread, "java/lang/IllegalArgumentException", "no cell is there"))?;
    let target = match &mut child.lock(thread)?.slots[from as usize] {
        slot if moves => slot.take(),
        slot => slot.clone(),
    };
    store(thread, &this, to, target, false)
}

pub fn while_locked(thread: &Thread, this: Counted<Cell>, action: &Object) -> Result<()> {
    let _guard = this.lock(thread)?;
    java::call(thread, action, "run()V", &[]).map(drop)
}

pub fn watch(thread: &Thread, this: Counted<Cell>, slot: i32) -> Result<()> {
    let mut cell = this.lock(thread)?;
    cell.watched = cell.slots[slot as usize].as_ref().map(|target| target.downgrade(thread)).transpose()?;
    Ok(())
}

pub fn watched(thread: &Thread, this: Counted<Cell>) -> Result<Option<Local>> {
    Ok(this.lock(thread)?.watched.as_ref().and_then(|weak| weak.to_java(thread)))
}

pub fn watched_id(thread: &Thread, this: Counted<Cell>) -> Result<i32> {
    let target = this.lock(thread)?.watched.as_ref().map_or(Ok(None), |weak| weak.upgrade(thread))?;
    target.and_then(|target| target.downcast()).map_or(Ok(-1), |cell| id(thread, cell))
}

pub fn pin(thread: &Thread, target: Option<&Object>) -> Result<()> {
    let target = target.map(|target| Reference::new(thread, target)).transpose()?;
    PIN.get(thread, Pin::default)?.lock(thread)?.0 = target;
    Ok(())
}

pub fn pinned(thread: &Thread) -> Result<Option<Local>> {
    PIN.get(thread, Pin::default)?.lock(thread)?.0.as_ref().map(|target| target.to_java(thread)).transpose()
}
