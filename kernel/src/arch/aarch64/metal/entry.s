// The entry, at EL1 with the MMU off and .bss zeroed. It maps the first GiB as devices and the GiB of the image as
// memory, at their own addresses and at the start of PHYSICAL, turns on FP and the MMU, and calls board_main with x0.
// Threads run on SP_EL0, which leaves SP_EL1 to exceptions.

.section .text.entry, "ax"
.global _start
_start:
    adrp x1, boot_root
    add x2, x1, #4096
    orr x3, x2, #3
    stp x3, x3, [x1]
    ldr x3, =0x0060000000000405             // never executable, accessed, attributes 1, block
    str x3, [x2]
    lsr x4, x1, #30
    mov x3, #0x701                          // accessed, inner shareable, attributes 0, block
    orr x3, x3, x4, lsl #30
    str x3, [x2, x4, lsl #3]
    bl enable_paging
    ldr x1, =boot_stack_top
    mov sp, x1
    bl board_main

// Another CPU starts here, with its index in the low bits of x0 and the kernel's root table in the rest.
.global other_cpu_entry
other_cpu_entry:
    and x1, x0, #~4095
    and x0, x0, #4095
    bl enable_paging
    ldr x1, ={first_stack_top}
    ldr x2, ={stack_slot}
    madd x1, x0, x2, x1
    mov sp, x1
    bl {other_cpu_main}

enable_paging:                              // with the root table in x1
    msr ttbr0_el1, x1
    mov x1, #0x04ff                         // attributes 0: write-back memory; 1: Device-nGnRE
    msr mair_el1, x1
    ldr x1, =0x80803510                     // no upper half; 48 bits, 4 KiB pages, cached and shared walks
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
    ret
.ltorg

.section .bss.entry, "aw", @nobits
.balign 4096
boot_root: .skip 2 * 4096
    .skip 96 * 1024
boot_stack_top:

.text
