//! Which CPUs a PC has: from ACPI's table of interrupt controllers, or else from the older multiprocessor table.

use alloc::vec::Vec;

use ibrik_platform::Region;

use crate::machine::metal::map_device;

const ACPI_HEADER_SIZE: usize = 36;
const ENABLED: u8 = 1;

/// The local APIC ids of the CPUs that can start. `acpi_root` is the physical address of ACPI's root pointer, or zero.
pub fn apic_ids(acpi_root: usize) -> Vec<u64> {
    from_acpi(acpi_root).or_else(from_multiprocessor_table).unwrap_or_default()
}

/// The firmware's tables may lie outside the RAM that is mapped.
fn firmware(address: usize, size: usize) -> &'static [u8] {
    // SAFETY: the range is mapped now, and the pool never gets the firmware's memory.
    unsafe { core::slice::from_raw_parts(map_device(Region::new(address, size)) as *const u8, size) }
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

/// What follows the header of an ACPI table, if it has this signature.
fn acpi_table(address: usize, signature: &[u8]) -> Option<&'static [u8]> {
    let header = Some(firmware(address, ACPI_HEADER_SIZE)).filter(|header| header.starts_with(signature))?;
    let table = firmware(address, number(&header[4..8]));
    table.get(ACPI_HEADER_SIZE..).filter(|_| is_intact(table, signature))
}

fn from_acpi(root: usize) -> Option<Vec<u64>> {
    const LOCAL_APIC: u8 = 0;
    const LOCAL_X2APIC: u8 = 9;
    let root = (root != 0).then(|| firmware(root, 36)).filter(|root| is_intact(&root[..20], b"RSD PTR "))?;
    let mut tables = match root[15] {
        2.. => acpi_table(number(&root[24..32]), b"XSDT")?.chunks_exact(8),
        _ => acpi_table(number(&root[16..20]), b"RSDT")?.chunks_exact(4),
    };
    let controllers = tables.find_map(|address| acpi_table(number(address), b"APIC"))?.get(8..)?;
    let id = |entry: &[u8]| match *entry {
        [LOCAL_APIC, _, _, id, flags, ..] if flags & ENABLED != 0 => Some(id.into()),
        [LOCAL_X2APIC, _, _, _, _, _, _, _, flags, ..] if flags & ENABLED != 0 => Some(number(&entry[4..8]) as u64),
        _ => None,
    };
    let mut ids: Vec<_> = entries(controllers, |entry| Some((*entry.get(1)?).into())).filter_map(id).collect();
    // Some firmware lists a CPU in both forms.
    ids.sort_unstable();
    ids.dedup();
    Some(ids)
}

fn from_multiprocessor_table() -> Option<Vec<u64>> {
    const PROCESSOR: u8 = 0;
    const HEADER_SIZE: usize = 44;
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
