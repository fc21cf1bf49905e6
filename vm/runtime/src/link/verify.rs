//! Checking the class files that are not the JDK's.

use ibrik_classfile::{ClassFile, bytecode, frames};

use crate::{Class, Result, Thread};

pub(crate) fn check_format(thread: &Thread, file: &ClassFile, name: &[u8]) -> Result<()> {
    let mut entries = file.pool.indices().map(|index| file.pool.get(index));
    entries.try_for_each(|entry| entry.map(drop)).map_err(|error| thread.bad_class_file(error, name))
}

pub(crate) fn verify(thread: &Thread, class: &'static Class) -> Result<()> {
    for method in class.methods() {
        let check = || match method.code()? {
            Some(code) => {
                frames::analyze(&bytecode::decode(&code)?, class.pool(), method.descriptor(), method.is_static())
                    .map(drop)
            }
            None => Ok(()),
        };
        check().map_err(class.malformed(thread))?;
    }
    Ok(())
}
