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
        // SAFETY: the caller names a table of the firmware's, which is then mapped for good.
        unsafe {
            let start = NonNull::from(memory::map_firmware(Region::new(address, size))).cast();
            PhysicalMapping::new(address, start, size, size, Self)
        }
    }

    fn unmap_physical_region<T>(_: &PhysicalMapping<Self, T>) {}
}

/// # Safety
/// `root` is the physical address of the root pointer, as the loader has passed it, or zero.
pub unsafe fn tables(root: usize) -> Option<Tables> {
    // SAFETY: the caller's promise.
    (root != 0).then(|| unsafe { AcpiTables::from_rsdp(Mapper, root) }.ok())?
}

/// Whether QEMU has made the tables.
pub fn is_qemu(tables: &Tables) -> bool {
    tables.find_table::<Fadt>().is_ok_and(|fixed| fixed.header().oem_id == *b"BOCHS ")
}
