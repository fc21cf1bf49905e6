//! ACPI's fixed tables. Nothing here runs AML.

use core::ptr::NonNull;

use acpi::fadt::Fadt;
use acpi::{AcpiHandler, AcpiTable, AcpiTables, PhysicalMapping};
use ibrik_platform::Region;

use super::memory;

pub type Tables = AcpiTables<Mapper>;

#[derive(Clone)]
pub struct Mapper;

impl AcpiHandler for Mapper {
    unsafe fn map_physical_region<T>(&self, address: usize, size: usize) -> PhysicalMapping<Self, T> {
        let start = NonNull::from(memory::map_firmware(Region::new(address, size))).cast();
        // SAFETY: the range is mapped there for good.
        unsafe { PhysicalMapping::new(address, start, size, size, Self) }
    }

    fn unmap_physical_region<T>(_: &PhysicalMapping<Self, T>) {}
}

/// `root` is the physical address of the root pointer, as the loader has passed it, or zero.
pub fn tables(root: usize) -> Option<Tables> {
    // SAFETY: the tables are only read, and each is checked.
    (root != 0).then(|| unsafe { AcpiTables::from_rsdp(Mapper, root) }.ok())?
}

/// Whether QEMU has made the tables.
pub fn is_qemu(tables: &Tables) -> bool {
    tables.find_table::<Fadt>().is_ok_and(|fixed| fixed.header().oem_id == *b"BOCHS ")
}
