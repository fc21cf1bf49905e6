//! Modules. The runtime keeps which package belongs to which; `java.lang.Module` knows who reads and exports what.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::sync::atomic::{AtomicU64, Ordering};

use hashbrown::{HashMap, HashSet};
use spin::Once;

use super::{Class, Domain, Dotted, Loader};
use crate::known::{self, KnownField};
use crate::object::handle::Root;
use crate::thread::Mutex;
use crate::{Object, Result, Thread, errors, vm};

static ADDRESS: KnownField<i64> = KnownField::new(&known::MODULE, "<module>");

pub struct Module {
    /// Unlike its address, never that of another module.
    id: u64,
    /// Null for the boot loader's two first modules, until the JDK makes their objects.
    object: &'static Root,
    name: Option<String>,
    origin: Once<(Option<String>, Option<String>)>,
    /// By the id of their module, the packages that this one is known to have access to.
    accessible: Mutex<HashMap<u64, HashSet<Box<[u8]>>>>,
}

impl Module {
    pub(super) fn new(domain: &'static Domain, name: Option<String>) -> &'static Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        domain.keep(Self { id, object: domain.root(None), name, origin: Once::new(), accessible: Mutex::default() })
    }

    /// Whether the module is known to have access to the package of `class`.
    pub(crate) fn is_known_to_access(&self, class: &Class) -> bool {
        self.accessible.lock().get(&class.module.id).is_some_and(|packages| packages.contains(class.package()))
    }

    pub(crate) fn note_access(&self, class: &Class) {
        self.accessible.lock().entry(class.module.id).or_default().insert(class.package().into());
    }

    /// Ties the module to its `java.lang.Module`.
    pub fn bind(&'static self, object: &Object) {
        self.object.set(Object::word(Some(object)));
        ADDRESS.set(object, core::ptr::from_ref(self) as i64);
    }

    /// The module of a `java.lang.Module`, if the runtime knows it.
    pub fn from_object(object: &Object) -> Option<&'static Self> {
        // SAFETY: only `bind` sets the field, and a module lives as long as its loader.
        unsafe { (ADDRESS.get(object) as *const Self).as_ref() }
    }

    pub fn object(&self) -> Option<&'static Object> {
        self.object.object()
    }

    /// `None` for an unnamed module.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    pub fn version(&self) -> Option<&str> {
        self.origin.get()?.0.as_deref()
    }

    pub fn location(&self) -> Option<&str> {
        self.origin.get()?.1.as_deref()
    }
}

impl fmt::Display for Module {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(formatter, "module {name}"),
            None => formatter.write_str("unnamed module"),
        }
    }
}

impl Loader {
    /// `Module.defineModule0`. `origin` is the version and the location, and `packages` have internal names.
    pub fn define_module(
        &self,
        thread: &Thread,
        object: &Object,
        name: String,
        origin: (Option<String>, Option<String>),
        packages: Vec<Vec<u8>>,
    ) -> Result<()> {
        // This loader reads nothing but the JDK's image, so a patch would be passed over in silence.
        let is_patch = |patch: &String| patch.split_once('=').is_some_and(|(module, _)| module == name);
        if self.is_boot() && vm().options.modules.patch_module.iter().any(is_patch) {
            vm().abort(alloc::format!("--patch-module cannot change {name}, which belongs to the boot loader"));
        }
        let mut known = self.packages.lock();
        if let Some((package, other)) = packages.iter().find_map(|package| Some((package, *known.get(&package[..])?))) {
            drop(known);
            let package = Dotted(package);
            let message =
                format_args!("Package {package} for module {name} is already in {other}, defined to the class loader");
            return Err(thread.raise(&errors::ILLEGAL_STATE, message));
        }
        let is_base = self.is_boot() && name == "java.base";
        let module = if is_base { vm().java_base() } else { Module::new(self.domain(), Some(name)) };
        module.origin.call_once(|| origin);
        module.bind(object);
        known.extend(packages.into_iter().map(|package| (package.into(), module)));
        drop(known);
        if is_base {
            self.classes().into_iter().chain(Class::primitives()).for_each(Class::show_module);
        }
        Ok(())
    }
}
