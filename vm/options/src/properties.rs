//! The system properties through which the JDK's Java code learns of the command line.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use crate::{Entry, Options};

impl Options {
    /// The `jdk.module.*` properties and their kin, as `ModuleBootstrap` reads them.
    pub fn module_properties(&self) -> Vec<(String, String)> {
        let modules = &self.modules;
        let main = match &self.entry {
            Entry::Module(name) => name.split('/').next().map(String::from),
            _ => None,
        };
        let single = [
            ("jdk.module.main", &main),
            ("jdk.module.path", &modules.module_path),
            ("jdk.module.upgrade.path", &modules.upgrade_module_path),
            ("jdk.module.limitmods", &modules.limit_modules),
            ("jdk.module.illegal.native.access", &modules.illegal_native_access),
            ("sun.misc.unsafe.memory.access", &modules.unsafe_memory_access),
        ];
        let numbered = [
            ("jdk.module.addmods", &modules.add_modules),
            ("jdk.module.addreads", &modules.add_reads),
            ("jdk.module.addexports", &modules.add_exports),
            ("jdk.module.addopens", &modules.add_opens),
            ("jdk.module.patch", &modules.patch_module),
            ("jdk.module.enable.native.access", &modules.enable_native_access),
        ];
        let single = single.into_iter().filter_map(|(key, value)| Some((key.into(), value.clone()?)));
        let numbered = numbered.into_iter().flat_map(|(key, values)| {
            values.iter().enumerate().map(move |(index, value)| (format!("{key}.{index}"), value.clone()))
        });
        single.chain(numbered).collect()
    }

    /// The value of `java.class.path`.
    pub fn full_class_path(&self) -> String {
        let class_path = match &self.entry {
            Entry::Jar(path) => path,
            _ => self.class_path.as_deref().unwrap_or_default(),
        };
        self.class_path_suffix.as_ref().map_or_else(|| class_path.into(), |suffix| [class_path, suffix].join(":"))
    }

    /// The properties that say what is run: the class path and `sun.java.command`.
    pub fn program_properties(&self) -> Vec<(String, String)> {
        let mut properties = Vec::from([("java.class.path".into(), self.full_class_path())]);
        if let Entry::Class(name) | Entry::Jar(name) | Entry::Module(name) | Entry::SourceFile(name) = &self.entry {
            let words: Vec<&str> = [name].into_iter().chain(&self.program_arguments).map(String::as_str).collect();
            properties.push(("sun.java.command".into(), words.join(" ")));
        }
        properties
    }

    /// Every property that the command line sets: the `-D` options, [`Options::program_properties`], the limit on direct
    /// memory and [`Options::module_properties`]. The last value of a key counts.
    pub fn system_properties(&self) -> Vec<(String, String)> {
        let mut properties = self.properties.clone();
        properties.extend(self.program_properties());
        if let Some(size) = self.max_direct_memory_size {
            properties.push(("sun.nio.MaxDirectMemorySize".into(), size.to_string()));
        }
        properties.extend(self.module_properties());
        properties
    }
}
