// The entry: at EL1 or EL2, at physical addresses, with .bss zeroed, and in x0 the loader's record or zero. It maps the
// image where it is linked, and at the start of PHYSICAL the first GiB as devices and the GiB of the image as memory. It
// turns on FP and the MMU, and calls board_main with x0. Threads run on SP_EL0, which leaves SP_EL1 to exceptions.

.set LINKED_ROOT, 0                         // The pages of boot_tables.
.set IDENTITY_ROOT, 1 * 4096
.set PHYSICAL_GIBS, 2 * 4096
.set LINKED_GIBS, 3 * 4096
.set LINKED_BLOCKS, 4 * 4096
.set MEMORY_BLOCK, 0x701                    // accessed, inner shareable, attributes 0, block
.set NO_LOWER_HALF, 1 << 7                  // The bits of TCR_EL1 that stop walks.
.set NO_UPPER_HALF, 1 << 23

.section .text.entry, "ax"
.global _start
_start:
    mov x19, x0
    bl enter_el1
    adrp x0, boot_tables
    ldr x2, =boot_tables
    sub x20, x0, x2
    adrp x2, {image_offset}
    str x20, [x2, :lo12:{image_offset}]

    add x2, x0, #PHYSICAL_GIBS
    ldr x3, =0x0060000000000405             // never executable, accessed, attributes 1, block
    str x3, [x2]
    lsr x4, x0, #30
    mov x3, #MEMORY_BLOCK
    orr x3, x3, x4, lsl #30
    str x3, [x2, x4, lsl #3]
    orr x2, x2, #3
    str x2, [x0, #IDENTITY_ROOT]
    add x5, x0, #LINKED_GIBS
    orr x3, x5, #3
    stp x3, x2, [x0, #LINKED_ROOT]

    ldr x4, =__text_start
    ldr x7, =__image_end
    and x4, x4, #~0x1fffff
    add x2, x0, #LINKED_BLOCKS
    orr x3, x2, #3
    lsr x6, x4, #30
    str x3, [x5, x6, lsl #3]
1:  add x3, x4, x20
    add x3, x3, #MEMORY_BLOCK
    ubfx x6, x4, #21, #9
    str x3, [x2, x6, lsl #3]
    add x4, x4, #0x200000
    cmp x4, x7
    b.lo 1b

    ldr x30, =2f
    b enable_paging
2:  ldr x1, =boot_stack_top
    mov sp, x1
    mov x0, x19
    bl board_main

// Another CPU starts here, with its index in the low bits of x0 and the kernel's root table in the rest.
.global other_cpu_entry
other_cpu_entry:
    bl enter_el1
    and x19, x0, #4095
    and x0, x0, #~4095
    ldr x30, =3f
    b enable_paging
3:  ldr x1, ={first_stack_top}
    ldr x2, ={stack_slot}
    madd x1, x19, x2, x1
    mov sp, x1
    mov x0, x19
    bl {other_cpu_main}

enter_el1:                                  // with the MMU off and exceptions masked
    ldr x1, =0x30d00800
    mrs x2, currentel
    cmp x2, #2 << 2
    b.eq 4f
    msr sctlr_el1, x1
    isb
    ret
4:  ldr x2, =0x30c50830                     // EL2 keeps nothing for itself: no MMU, no traps, no offsets.
    msr sctlr_el2, x2
    mov x2, #1 << 31                        // EL1 has 64 bits.
    msr hcr_el2, x2
    isb
    msr sctlr_el1, x1
    mov x2, #3
    msr cnthctl_el2, x2
    msr cntvoff_el2, xzr
    mov x2, #0x33ff
    msr cptr_el2, x2
    msr hstr_el2, xzr
    msr vttbr_el2, xzr
    mrs x2, midr_el1
    msr vpidr_el2, x2
    mrs x2, mpidr_el1
    msr vmpidr_el2, x2
    mov x2, #0xf                            // The GIC is reached through registers.
    msr icc_sre_el2, x2
    isb
    msr ich_hcr_el2, xzr
    mov x2, #0x3c5
    msr spsr_el2, x2
    msr elr_el2, x30
    eret

enable_paging:                              // with the root table in x0; it returns to a linked address
    adrp x1, boot_tables
    msr ttbr1_el1, x1
    add x1, x1, #IDENTITY_ROOT
    msr ttbr0_el1, x1
    mov x1, #0x04ff                         // attributes 0: write-back memory; 1: Device-nGnRE
    msr mair_el1, x1
    ldr x1, =0xb5903510                     // no upper half; 48 bits, 4 KiB pages, cached and shared walks
    mrs x2, id_aa64mmfr0_el1
    bfi x1, x2, #32, #3                     // as many physical address bits as there are
    msr tcr_el1, x1
    mov x1, #3 << 20                        // no FP traps
    msr cpacr_el1, x1
    tlbi vmalle1
    dsb sy
    isb
    ldr x1, =0x30d01805                     // the MMU and both caches, with no alignment checks
    msr sctlr_el1, x1
    isb
    msr spsel, #0
    mov x29, xzr

// Makes x0 the root table. The TLB must never hold entries of both roots, so the lower half is off for a moment, while
// this runs in the upper one, which shows the boot tables.
.global switch_tables
switch_tables:
    mrs x1, tcr_el1
    bic x2, x1, #NO_UPPER_HALF
    msr tcr_el1, x2
    isb
    ldr x3, =5f
    ldr x4, =6f
    orr x3, x3, #0xffff000000000000
    br x3
5:  orr x3, x2, #NO_LOWER_HALF
    msr tcr_el1, x3
    isb
    msr ttbr0_el1, x0
    tlbi vmalle1
    dsb ish
    isb
    msr tcr_el1, x2
    isb
    br x4
6:  msr tcr_el1, x1
    isb
    tlbi vmalle1
    dsb ish
    isb
    ret
.ltorg

.section .bss.entry, "aw", @nobits
.balign 4096
boot_tables: .skip 5 * 4096
    .skip 96 * 1024
boot_stack_top:

.text
