//! Class loaders: finding a class by name, through the JDK's module image or a `ClassLoader`, and remembering it.

use alloc::boxed::Box;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use hashbrown::HashMap;
use ibrik_classfile::{FieldType, modified_utf8};

use super::{Class, Definition, Domain, Module, package_of};
use crate::known::{self, KnownField, KnownMethod, Reference};
use crate::object::handle::Root;
use crate::thread::{Mutex, monitor};
use crate::{Object, Result, Thread, errors, vm};

static ADDRESS: KnownField<i64> = KnownField::new(&known::CLASS_LOADER, "<loader>");
static DOMAIN: KnownField<i64> = KnownField::new(&known::CLASS_LOADER, "<domain>");
static UNNAMED_MODULE: KnownField<Reference> = KnownField::new(&known::CLASS_LOADER, "unnamedModule");
static PARALLEL_LOCKS: KnownField<Reference> = KnownField::new(&known::CLASS_LOADER, "parallelLockMap");
static NAME_AND_ID: KnownField<Reference> = KnownField::new(&known::CLASS_LOADER, "nameAndId");
static LOAD_CLASS: KnownMethod =
    KnownMethod::new(&known::CLASS_LOADER, "loadClass", "(Ljava/lang/String;)Ljava/lang/Class;");

pub struct Loader {
    /// Null for the boot loader.
    object: &'static Root,
    domain: &'static Domain,
    is_trusted: bool,
    unnamed_module: &'static Module,
    /// The classes that it has defined or been asked for, without arrays.
    classes: Mutex<HashMap<&'static [u8], &'static Class>>,
    /// The packages of its named modules.
    pub(super) packages: Mutex<HashMap<Box<[u8]>, &'static Module>>,
}

impl Loader {
    fn new(object: Option<&Object>) -> &'static Self {
        let built_in = object.map(Object::class).filter(|class| class.loader.is_boot()).map(Class::name);
        let is_trusted = object.is_none() || built_in == Some(b"jdk/internal/loader/ClassLoaders$PlatformClassLoader");
        let domain =
            Domain::new(is_trusted || built_in == Some(b"jdk/internal/loader/ClassLoaders$AppClassLoader"), false);
        domain.keep(Self {
            object: domain.root(object),
            domain,
            is_trusted,
            unnamed_module: Module::new(domain, None),
            classes: Mutex::default(),
            packages: Mutex::default(),
        })
    }

    /// The boot loader and `java.base`.
    pub(crate) fn create_boot() -> (&'static Self, &'static Module) {
        let loader = Self::new(None);
        (loader, Module::new(loader.domain, Some("java.base".into())))
    }

    pub fn domain(&self) -> &'static Domain {
        self.domain
    }

    /// The loader of a `ClassLoader`, where null is the boot loader.
    pub fn from_object(thread: &Thread, object: Option<&Object>) -> &'static Self {
        static CREATION: Mutex<()> = Mutex::new(());
        let Some(object) = object else { return vm().boot_loader() };
        // SAFETY: the field is only set below, and a loader lives as long as its object.
        let existing = || unsafe { (ADDRESS.get_volatile(object) as *const Self).as_ref() };
        existing().unwrap_or_else(|| {
            let _creating = CREATION.lock();
            if let Some(loader) = existing() {
                return loader;
            }
            let loader = Self::new(Some(object));
            if let Some(module) = UNNAMED_MODULE.get(thread, object) {
                loader.unnamed_module.bind(&module);
            }
            DOMAIN.set(object, loader.domain.id().map_or(0, |id| id.get() as i64));
            ADDRESS.set_volatile(object, core::ptr::from_ref(loader) as i64);
            loader
        })
    }

    pub fn object(&self) -> Option<&'static Object> {
        self.object.object()
    }

    pub fn is_boot(&self) -> bool {
        self.object.word() == 0
    }

    /// Whether it is the boot or the platform loader, which define the JDK's classes.
    pub fn is_trusted(&self) -> bool {
        self.is_trusted
    }

    pub fn unnamed_module(&self) -> &'static Module {
        self.unnamed_module
    }

    /// The loader as error messages name it.
    pub fn describe(&self, thread: &Thread) -> String {
        let Some(object) = self.object() else { return "'bootstrap'".into() };
        NAME_AND_ID.get(thread, object).map_or_else(|| object.class().java_name(), |name| name.to_text(thread))
    }

    /// The module that a class of this loader in `package` belongs to.
    pub fn module_of(&self, package: &[u8]) -> &'static Module {
        let packages = self.packages.lock();
        let before_modules = self.is_boot() && packages.is_empty();
        packages.get(package).copied().unwrap_or(if before_modules { vm().java_base() } else { self.unnamed_module })
    }

    /// The classes that it has defined or been asked for.
    pub fn classes(&self) -> Vec<&'static Class> {
        self.classes.lock().values().copied().collect()
    }

    /// The class or array class of that name, if this loader knows it. It is no safepoint.
    pub fn find_loaded(&self, name: &[u8]) -> Option<&'static Class> {
        match name {
            [b'[', ..] => {
                let array = FieldType::parse(name).ok()?;
                let element = array.element();
                let class = element
                    .class_name()
                    .map_or_else(|| Some(Class::primitive(element.basic_type)), |name| self.find_loaded(name))?;
                (0..array.dimensions()).try_fold(class, |class, _| class.existing_array_class())
            }
            _ => self.classes.lock().get(name).copied(),
        }
    }

    /// Loads a class or array class by its internal name, or throws `NoClassDefFoundError`.
    pub fn load(&'static self, thread: &Thread, name: &[u8]) -> Result<&'static Class> {
        let cause = match self.find(thread, name) {
            Ok(Some(class)) => return Ok(class),
            Ok(None) => None,
            Err(thrown) if thread.is_throwing(&thrown, &errors::CLASS_NOT_FOUND) => Some(thread.catch(thrown)),
            Err(thrown) => return Err(thrown),
        };
        let name = modified_utf8::Display(name).to_string();
        Err(thread.raise_caused(&errors::NO_CLASS_DEFINITION, Some(&name), cause.as_deref()))
    }

    /// Loads the type of a descriptor, which may be primitive or void.
    pub fn load_type(&'static self, thread: &Thread, field_type: FieldType) -> Result<&'static Class> {
        field_type
            .class_name()
            .map_or_else(|| Ok(Class::primitive(field_type.basic_type)), |name| self.load(thread, name))
    }

    /// As [`Loader::load`], but gives `None` if there is no such class, and lets a `ClassNotFoundException` pass.
    pub fn find(&'static self, thread: &Thread, name: &[u8]) -> Result<Option<&'static Class>> {
        if let Some(class) = self.find_loaded(name) {
            return Ok(Some(class));
        }
        match (name, self.object()) {
            ([b'[', ..], _) => self.find_array(thread, name),
            (_, None) => self.find_in_image(thread, name),
            (_, Some(object)) => self.ask(thread, object, name),
        }
    }

    fn find_array(&'static self, thread: &Thread, name: &[u8]) -> Result<Option<&'static Class>> {
        let Ok(array) = FieldType::parse(name) else { return Ok(None) };
        let element = array.element();
        let class = match element.class_name() {
            Some(name) => self.find(thread, name)?,
            None => Some(Class::primitive(element.basic_type)),
        };
        class.map(|class| (0..array.dimensions()).try_fold(class, |class, _| class.array_class(thread))).transpose()
    }

    fn find_in_image(&'static self, thread: &Thread, name: &[u8]) -> Result<Option<&'static Class>> {
        let path = [name, b".class"].concat();
        let module = self.module_of(package_of(name)).name();
        let Some(resource) = module.and_then(|module| vm().image.find(module, &path)) else { return Ok(None) };
        let definition = Definition { name: Some(name), ..Definition::default() };
        let bytes = resource.bytes().map_err(|error| thread.raise(&errors::CLASS_FORMAT, error))?;
        self.define(thread, bytes, definition).map(Some)
    }

    fn ask(&'static self, thread: &Thread, object: &Object, name: &[u8]) -> Result<Option<&'static Class>> {
        let dotted: Vec<u8> = name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
        let dotted = thread.new_string_from_modified_utf8(&dotted)?;
        let load = || match self.find_loaded(name) {
            Some(class) => Ok(Some(class)),
            None => {
                let mirror = LOAD_CLASS.call(thread, &[object.into(), (&dotted).into()])?.reference();
                let class = mirror
                    .as_deref()
                    .map(Class::from_mirror)
                    .filter(|class| class.name == name && !class.is_primitive());
                class.map(|class| self.record(thread, class)).transpose()
            }
        };
        match PARALLEL_LOCKS.get(thread, object) {
            Some(_) => load(),
            None => monitor::synchronized(thread, object, load),
        }
    }

    /// Remembers `class` under its name, and gives the class that stands there: the first to arrive.
    fn record(&'static self, thread: &Thread, class: &'static Class) -> Result<&'static Class> {
        let insert = || *self.classes.lock().entry(class.name).or_insert(class);
        let winner = crate::link::constraints::admit(thread, self, class, insert)?;
        self.domain.need(winner);
        Ok(winner)
    }

    /// Makes a newly defined class known. Only the boot loader, which takes no lock, may lose a race quietly.
    pub(super) fn publish(&'static self, thread: &Thread, class: &'static Class) -> Result<&'static Class> {
        let winner = self.record(thread, class)?;
        if winner == class
            || self.is_boot()
                && vm().image.find(class.module.name().unwrap_or(""), &[class.name, b".class"].concat()).is_some()
        {
            return Ok(winner);
        }
        let (loader, module) = (self.describe(thread), winner.module);
        let kind = if class.is_interface() { "interface" } else { "class" };
        let message = format_args!(
            "loader {loader} attempted duplicate {kind} definition for {class}. ({class} is in {module} of loader {loader})"
        );
        Err(thread.raise(&errors::LINKAGE, message))
    }
}
