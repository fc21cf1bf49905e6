//! `Module`. The runtime learns which packages a module has; it asks the `Module` itself about reads and exports.

use ibrik_runtime::known::{self, KnownField, Reference};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Loader, Object, Result, Thread, errors, natives};

static NAME: KnownField<Reference> = KnownField::new(&known::MODULE, "name");
static LOADER: KnownField<Reference> = KnownField::new(&known::MODULE, "loader");

/// Those that add an edge only check for null.
pub static MODULE: &[Native] = natives![
    "defineModule0(Ljava/lang/Module;ZLjava/lang/String;Ljava/lang/String;[Ljava/lang/Object;)V" => define,
    "addReads0(Ljava/lang/Module;Ljava/lang/Module;)V" => |_: &Thread, _: &Object, _: Option<&Object>| (),
    "addExports0(Ljava/lang/Module;Ljava/lang/String;Ljava/lang/Module;)V" =>
        |_: &Thread, _: &Object, _: &Object, _: &Object| (),
    "addExportsToAll0(Ljava/lang/Module;Ljava/lang/String;)V" => |_: &Thread, _: &Object, _: &Object| (),
    "addExportsToAllUnnamed0(Ljava/lang/Module;Ljava/lang/String;)V" => |_: &Thread, _: &Object, _: &Object| (),
];

fn define(
    thread: &Thread,
    module: &Object,
    _is_open: bool,
    version: Option<&Object>,
    location: Option<&Object>,
    packages: Option<&Object>,
) -> Result<()> {
    let refuse = |reason| thread.raise(&errors::ILLEGAL_ARGUMENT, reason);
    let name = NAME.get(thread, module).ok_or_else(|| refuse("Module name cannot be null"))?.to_text(thread);
    let loader = Loader::from_object(thread, LOADER.get(thread, module).as_deref());
    let package = |(packages, index): (&Object, usize)| {
        let package = packages.element(thread, index).filter(|package| package.class() == known::STRING.get());
        Ok(package.ok_or_else(|| refuse("Bad package name"))?.to_internal_name(thread))
    };
    let packages = packages.into_iter().flat_map(|all| (0..all.length()).map(move |index| (all, index)));
    let text = |string: Option<&Object>| string.map(|string| string.to_text(thread));
    let origin = (text(version), text(location));
    loader.define_module(thread, module, name, origin, packages.map(package).collect::<Result<_>>()?)
}
