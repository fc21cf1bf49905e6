//! Which CPUs a PC has: from ACPI's table of interrupt controllers, or else from the older multiprocessor table.

use alloc::vec::Vec;

use acpi::madt::{Madt, MadtEntry};
use ibrik_platform::Region;

use crate::machine::metal::acpi::Tables;
use crate::machine::metal::memory;

const ENABLED: u8 = 1;

/// The local APIC ids of the CPUs that can start.
pub fn apic_ids(tables: Option<&Tables>) -> Vec<u64> {
    tables.and_then(from_acpi).or_else(from_multiprocessor_table).unwrap_or_default()
}

fn number(bytes: &[u8]) -> usize {
    bytes.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte))
}

fn is_intact(table: &[u8], signature: &[u8]) -> bool {
    table.starts_with(signature) && table.iter().fold(0_u8, |sum, &byte| sum.wrapping_add(byte)) == 0
}

/// Divides a table's body into entries, whose first bytes give their length.
fn entries(mut rest: &[u8], length: fn(&[u8]) -> Option<usize>) -> impl Iterator<Item = &[u8]> {
    core::iter::from_fn(move || rest.split_off(..length(rest).filter(|&length| length > 0)?))
}

fn from_acpi(tables: &Tables) -> Option<Vec<u64>> {
    let id = |entry| match entry {
        MadtEntry::LocalApic(cpu) if cpu.flags & u32::from(ENABLED) != 0 => Some(cpu.apic_id.into()),
        MadtEntry::LocalX2Apic(cpu) if cpu.flags & u32::from(ENABLED) != 0 => Some(cpu.x2apic_id.into()),
        _ => None,
    };
    let table = tables.find_table::<Madt>().ok()?;
    let mut ids: Vec<_> = table.get().entries().filter_map(id).collect();
    // Some firmware lists a CPU in both forms.
    ids.sort_unstable();
    ids.dedup();
    Some(ids)
}

fn from_multiprocessor_table() -> Option<Vec<u64>> {
    const PROCESSOR: u8 = 0;
    const HEADER_SIZE: usize = 44;
    // SAFETY: it is given only the BIOS's own areas, and the table that an intact pointer there names.
    let firmware = |address, size| unsafe { memory::map_firmware(Region::new(address, size)) };
    // The last kilobyte of base memory, and the BIOS.
    let mut places = [(0x9_fc00, 0x400), (0xf_0000, 0x1_0000)].into_iter().map(|(start, size)| firmware(start, size));
    let pointer = places.find_map(|place| place.chunks_exact(16).find(|pointer| is_intact(pointer, b"_MP_")))?;
    let address = Some(number(&pointer[4..8])).filter(|&address| address != 0)?;
    let table = firmware(address, number(&firmware(address, HEADER_SIZE)[4..6]));
    let body = table.get(HEADER_SIZE..).filter(|_| is_intact(table, b"PCMP"))?;
    let id = |entry: &[u8]| match *entry {
        [PROCESSOR, id, _, flags, ..] if flags & ENABLED != 0 => Some(id.into()),
        _ => None,
    };
    Some(entries(body, |entry| Some(if *entry.first()? == PROCESSOR { 20 } else { 8 })).filter_map(id).collect())
}
