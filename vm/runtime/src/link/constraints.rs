//! Loader constraints: two classes that share a member's descriptor must mean the same classes by its names.

use alloc::vec::Vec;

use hashbrown::HashMap;
use ibrik_classfile::AccessFlags;
use spin::Once;

use crate::class::Dotted;
use crate::thread::Mutex;
use crate::{Class, Loader, Result, Thread, errors};

/// Loaders that must agree on one name.
type Group = Vec<&'static Loader>;

fn groups() -> &'static Mutex<HashMap<Vec<u8>, Vec<Group>>> {
    static GROUPS: Once<Mutex<HashMap<Vec<u8>, Vec<Group>>>> = Once::new();
    GROUPS.call_once(Mutex::default)
}

fn has(group: &Group, loader: &Loader) -> bool {
    group.iter().any(|&member| core::ptr::eq(member, loader))
}

/// Ties two loaders together for `name`, and says whether that is possible.
fn tie(name: &[u8], pair: [&'static Loader; 2]) -> bool {
    // A loader never changes its mind, so two that already agree need no record.
    if let [Some(first), Some(second)] = pair.map(|loader| loader.find_loaded(name)) {
        return first == second;
    }
    let mut groups = groups().lock();
    let groups = groups.entry_ref(name).or_default();
    let is_affected = |group: &Group| pair.iter().any(|loader| has(group, loader));
    let mut merged: Group = groups.iter().filter(|group| is_affected(group)).flatten().copied().collect();
    for loader in pair {
        if !has(&merged, loader) {
            merged.push(loader);
        }
    }
    let mut loaded = merged.iter().filter_map(|loader| loader.find_loaded(name));
    let agree = loaded.next().is_none_or(|first| loaded.all(|other| other == first));
    if agree {
        groups.retain(|group| !is_affected(group));
        groups.push(merged);
    }
    agree
}

/// Requires the loaders of two classes to agree on every class in a field's or method's descriptor.
pub(super) fn require_same(thread: &Thread, first: &Class, second: &Class, descriptor: &[u8]) -> Result<()> {
    let pair = [first.loader(), second.loader()];
    if core::ptr::eq(pair[0], pair[1]) || pair.iter().all(|loader| loader.is_trusted()) {
        return Ok(());
    }
    // Only the JDK defines the packages under `java`, and each of their classes once.
    match super::beliefs::classes_in(descriptor)
        .filter(|name| !name.starts_with(b"java/"))
        .find(|name| !tie(name, pair))
    {
        None => Ok(()),
        Some(name) => {
            let (name, [own, other]) = (Dotted(name), pair.map(|loader| loader.describe(thread)));
            let loaders = format_args!("the class loader {own} of {first} and the class loader {other} of {second}");
            let message =
                format_args!("loader constraint violation: {loaders} have different Class objects for the type {name}");
            Err(thread.raise(&errors::LINKAGE, message))
        }
    }
}

/// Drops the loaders that are being unloaded. Those that they have tied together stay so.
pub(crate) fn forget_dead_loaders() {
    groups().lock().retain(|_, groups| {
        groups.retain_mut(|group| {
            group.retain(|loader| loader.domain().survives());
            group.len() > 1
        });
        !groups.is_empty()
    });
}

/// Runs `record` if `loader` may come to know `class`. No constraint is added between the check and that.
pub(crate) fn admit<T>(thread: &Thread, loader: &Loader, class: &Class, record: impl FnOnce() -> T) -> Result<T> {
    let groups = groups().lock();
    let rival = groups.get(class.name()).and_then(|groups| {
        let others =
            groups.iter().find(|group| has(group, loader))?.iter().filter(|&&other| !core::ptr::eq(other, loader));
        others.filter_map(|other| other.find_loaded(class.name())).find(|&other| other != class)
    });
    let Some(rival) = rival else { return Ok(record()) };
    drop(groups);
    let (own, other) = (loader.describe(thread), rival.loader().describe(thread));
    let conflict = format_args!("A different class with the same name was previously loaded by {other}.");
    Err(thread.raise(
        &errors::LINKAGE,
        format_args!("loader constraint violation: loader {own} wants to load class {class}. {conflict}"),
    ))
}

/// Requires each method that an instance of `class` runs to agree with the methods that it overrides.
pub(crate) fn check_overrides(thread: &Thread, class: &'static Class) -> Result<()> {
    let supertypes = class.ancestry().skip(1).chain(class.all_interfaces().iter().copied());
    let is_uniform =
        class.ancestry().all(|ancestor| core::ptr::eq(ancestor.loader(), class.loader()) || ancestor.is_trusted());
    let may_differ = |supertype: &&Class| {
        !(supertype.name().starts_with(b"java/") || is_uniform && core::ptr::eq(supertype.loader(), class.loader()))
    };
    for method in supertypes.filter(may_differ).flat_map(Class::methods).filter(|_| !class.is_interface()) {
        if !method.flags().intersects(AccessFlags::STATIC | AccessFlags::PRIVATE)
            && let Some(target) = class.try_select(method)
        {
            require_same(thread, target.class(), method.class(), method.descriptor())?;
        }
    }
    Ok(())
}
