//! `UnixSystem`, from which JAAS's login module learns who runs the program.

use ibrik_runtime::native::Native;
use ibrik_runtime::{Object, Result, Thread, errors, natives};

use crate::jdk_internal::properties::USER_NAME;

const SYSTEM: &[u8] = b"com/sun/security/auth/module/UnixSystem";

static NATIVES: &[Native] = natives!["getUnixInfo()V" => describe];

pub fn natives(class: &[u8]) -> Option<&'static [Native]> {
    (class == SYSTEM).then_some(NATIVES)
}

/// The ids of the user and the group stay 0, which are root's. The class is not the boot loader's, so it cannot be
/// a `KnownClass`.
fn describe(thread: &Thread, this: &Object) -> Result<()> {
    let class = this.class().ancestry().find(|class| class.name() == SYSTEM);
    let values = [
        ("username", "Ljava/lang/String;", thread.new_string(USER_NAME)?),
        ("groups", "[J", thread.new_array_of(&[0_i64])?),
    ];
    for (name, descriptor, value) in values {
        let field = class.and_then(|class| class.declared_field(name.as_bytes(), descriptor.as_bytes()));
        field.ok_or_else(|| thread.raise(&errors::NO_SUCH_FIELD, name))?.set(this, (&value).into());
    }
    Ok(())
}
