//! The natives of `java.util` and the packages below it.

mod preferences;
mod zip;

use ibrik_runtime::native::Native;
use ibrik_runtime::{Local, Object, Result, Thread, natives, vm};

pub fn natives(class: &[u8]) -> Option<&'static [Native]> {
    match class.strip_prefix(b"java/util/")? {
        b"TimeZone" => Some(natives![
            "getSystemTimeZoneID(Ljava/lang/String;)Ljava/lang/String;" => time_zone,
            // Java asks this about a zone that it does not know. The clock runs in UTC.
            "getSystemGMTOffsetID()Ljava/lang/String;" => |thread: &Thread| thread.new_string("GMT"),
        ]),
        b"prefs/FileSystemPreferences" => Some(preferences::NATIVES),
        other => zip::natives(other.strip_prefix(b"zip/")?),
    }
}

/// The zone that `TZ` names, in any of the C library's spellings.
fn time_zone(thread: &Thread, _java_home: Option<&Object>) -> Result<Local> {
    let variable = vm().platform.command().environment.iter().find(|(name, value)| name == "TZ" && !value.is_empty());
    let zone = variable.map_or("UTC", |(_, value)| value.trim_start_matches(':'));
    thread.new_string(zone.trim_start_matches("posix/"))
}
