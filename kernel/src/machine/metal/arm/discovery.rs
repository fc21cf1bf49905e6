//! What the firmware says of the machine, in a device tree or in ACPI's tables.
//!
//! The serial port and the way to turn the machine off take effect at once, since any later step may have to refuse.

use alloc::vec::Vec;

use acpi::fadt::Fadt;
use acpi::madt::{Madt, MadtEntry};
use acpi::mcfg::Mcfg;
use acpi::spcr::{Spcr, SpcrInterfaceType};
use fdt::Fdt;
use fdt::node::FdtNode;
use ibrik_image::Handover;
use ibrik_platform::{PAGE_SIZE, Region};

use super::{Conduit, Description, set_conduit, set_uart};
use crate::machine::metal::acpi::{Tables, tables};
use crate::machine::metal::{map_device, memory, spare_devices};

/// ACPI numbers the shared peripheral lines from here.
const FIRST_SHARED_LINE: u32 = 32;

/// # Safety
/// The record is the loader's.
pub unsafe fn describe(handover: &Handover) -> Description {
    // SAFETY: the loader has kept the tree, whose second word is its size.
    let tree = Some(handover.device_tree).filter(|&address| address != 0).and_then(|address| unsafe {
        let size = u32::from_be_bytes(*memory::map_firmware(Region::new(address + 4, 4)).first_chunk()?);
        Fdt::new(memory::map_firmware(Region::new(address, size as usize))).ok()
    });
    tree.into_iter().for_each(spare_devices::offer_tree);
    // SAFETY: both descriptions are the firmware's.
    unsafe {
        // Firmware with ACPI may pass a tree that holds next to nothing.
        let described = tables(handover.acpi_root).map(|tables| from_acpi(&tables));
        described.or_else(|| Some(from_tree(&tree?))).unwrap_or_default()
    }
}

/// # Safety
/// A PL011, or the part of one that is standard, lies at this physical address.
unsafe fn use_uart(address: usize, line: Option<u32>) {
    // SAFETY: the caller's promise.
    unsafe { set_uart(map_device(Region::new(address, PAGE_SIZE)), line) }
}

fn from_acpi(tables: &Tables) -> Description {
    const ENABLED: u32 = 1;
    if let Ok(port) = tables.find_table::<Spcr>()
        && let SpcrInterfaceType::ArmPL011 | SpcrInterfaceType::ArmSBSAGeneric32bit | SpcrInterfaceType::ArmSBSAGeneric =
            port.interface_type()
        && let Some(Ok(registers)) = port.base_address()
    {
        let line = port.global_system_interrupt().and_then(|number| number.checked_sub(FIRST_SHARED_LINE));
        // SAFETY: only the firmware makes such tables.
        unsafe { use_uart(registers.address as usize, line) };
    }
    if let Ok(flags) = tables.find_table::<Fadt>().map(|fixed| fixed.arm_boot_arch)
        && flags.implements_psci()
    {
        set_conduit(if flags.use_hvc_as_psci_conduit() { Conduit::Hypervisor } else { Conduit::SecureMonitor });
    }
    let mut machine = Description::default();
    for entry in tables.find_table::<Madt>().iter().flat_map(|table| table.get().entries()) {
        match entry {
            MadtEntry::Gicc(cpu) if cpu.flags & ENABLED != 0 => machine.cpus.push(cpu.mpidr),
            MadtEntry::Gicd(distributor) => machine.distributor = distributor.physical_base_address as usize,
            MadtEntry::GicRedistributor(range) => {
                let (start, size) = (range.discovery_range_base_address, range.discovery_range_length);
                machine.redistributors.get_or_insert(Region::new(start as usize, size as usize));
            }
            _ => {}
        }
    }
    if let Ok(table) = tables.find_table::<Mcfg>() {
        let first = table.entries().iter().find(|entry| entry.bus_number_start == 0);
        machine.pci = first.map(|entry| entry.base_address as usize);
    }
    machine
}

fn banks(node: FdtNode) -> Vec<Region> {
    node.reg().into_iter().flatten().map(|it| Region::new(it.starting_address as usize, it.size.unwrap_or(0))).collect()
}

fn line(node: FdtNode) -> Option<u32> {
    // The cells are the kind, which is zero for a shared line, its number and its trigger.
    match node.property("interrupts")?.value.as_chunks().0 {
        [[0, 0, 0, 0], number, ..] => Some(u32::from_be_bytes(*number)),
        _ => None,
    }
}

fn is_one_of(node: FdtNode, kinds: &[&str]) -> bool {
    node.compatible().is_some_and(|names| names.all().any(|name| kinds.contains(&name)))
        && node.property("status").is_none_or(|status| status.as_str() == Some("okay"))
}

/// The registers and the line of a device.
pub fn find_in_tree(tree: &Fdt, kind: &str, index: usize) -> Option<(Vec<Region>, Option<u32>)> {
    tree.all_nodes().filter(|&node| is_one_of(node, &[kind])).nth(index).map(|node| (banks(node), line(node)))
}

/// # Safety
/// The tree describes this machine.
unsafe fn from_tree(tree: &Fdt) -> Description {
    let registers = |node: FdtNode, index: usize| banks(node).get(index).copied();
    let all = |kinds: &'static [&str]| tree.all_nodes().filter(|&node| is_one_of(node, kinds));
    if let Some((port, line)) = all(&["arm,pl011"]).find_map(|node| Some((registers(node, 0)?, line(node)))) {
        // SAFETY: the caller's promise.
        unsafe { use_uart(port.start, line) };
    }
    match all(&["arm,psci-0.2", "arm,psci-1.0"]).find_map(|node| node.property("method")?.as_str()) {
        Some("hvc") => set_conduit(Conduit::Hypervisor),
        Some("smc") => set_conduit(Conduit::SecureMonitor),
        _ => {}
    }
    let controller = all(&["arm,gic-v3"]).next();
    Description {
        cpus: tree.cpus().map(|cpu| cpu.ids().first() as u64).collect(),
        distributor: controller.and_then(|node| registers(node, 0)).map_or(0, |region| region.start),
        redistributors: controller.and_then(|node| registers(node, 1)),
        pci: all(&["pci-host-ecam-generic"]).find_map(|node| Some(registers(node, 0)?.start)),
        virtio_slots: all(&["virtio,mmio"]).filter_map(|node| Some((registers(node, 0)?, line(node)?))).collect(),
        power_button: None,
    }
}
