# Two ways in, each with .bss zeroed. Both map the first 4 GiB at zero and at the start of PHYSICAL, turn on SSE and long
# mode, and call board_main: with the PVH start information and zero, or with zero and the loader's record.

.set CONTROL_0, 0x80010033                  # paging, write protection, a native FPU, protected mode
.set CONTROL_4, 0x620                       # PAE, OSFXSR, OSXMMEXCPT
.set LARGE_PAGE, 0x83                       # present, writable, large

# With the physical address of boot_root in \root. The instructions mean the same in 32-bit and 64-bit mode.
.macro fill_tables root, cursor
    lea 2 * 4096(\root), %edi
    mov $LARGE_PAGE, %eax
1:  mov %eax, (\cursor)
    add $8, %edi
    add $0x200000, %eax
    jnc 1b
    .irp n, 0, 1, 2, 3
    lea (2 + \n) * 4096 + 3(\root), %eax
    mov %eax, 4096 + 8 * \n(\root)
    .endr
    lea 4096 + 3(\root), %eax
    mov %eax, (\root)
    mov %eax, 8(\root)
.endm

.macro enable_long_mode_and_no_execute
    mov $0xc0000080, %ecx
    rdmsr
    or $0x900, %eax
    wrmsr
.endm

# From 16-bit or 32-bit mode, with the root table in eax.
.macro enable_paging
    mov %eax, %cr3
    mov $CONTROL_4, %eax
    mov %eax, %cr4
    enable_long_mode_and_no_execute
    mov $CONTROL_0, %eax
    mov %eax, %cr0
.endm

.macro clear_segments
    xor %ebp, %ebp
    .irp segment, ds, es, ss
    mov %ebp, %\segment
    .endr
    cld
.endm

.section .note.pvh, "a", @note
.balign 4
    .long 4, 8, 18                          # XEN_ELFNOTE_PHYS32_ENTRY
    .asciz "Xen"
    .quad pvh_start

.section .text.entry, "ax"

# The loader's: long mode, at physical addresses below 4 GiB that the linked ones do not overlap, and the record in rdi.
.global _start
_start:
    mov %rdi, %rsi
    lea boot_root(%rip), %rbx
    fill_tables %rbx, %rdi
    mov %rbx, %rdx
    sub $boot_root, %rdx
    mov %rdx, {image_offset}(%rip)
    mov $__text_start, %ecx                 # The image's own large pages lead to where it lies.
2:  lea LARGE_PAGE(%rcx, %rdx), %rax
    mov %ecx, %edi
    shr $21, %edi
    mov %rax, 2 * 4096(%rbx, %rdi, 8)
    add $0x200000, %ecx
    cmp $__image_end, %ecx
    jb 2b
    enable_long_mode_and_no_execute
    mov $CONTROL_4, %eax
    mov %rax, %cr4
    mov %rbx, %cr3
    mov $CONTROL_0, %eax
    mov %rax, %cr0
    mov $boot_stack_top, %esp
    lgdt boot_descriptor_pointer
    xor %ebx, %ebx
    pushq $8
    pushq $first_cpu
    lretq

# PVH's: 32-bit protected mode, paging off, at the linked addresses, and the start information in ebx.
.code32
pvh_start:
    mov $boot_root, %esi
    fill_tables %esi, %edi
    mov %esi, %eax
    enable_paging
    xor %esi, %esi
    lgdt boot_descriptor_pointer
    ljmp $8, $first_cpu

.code64
first_cpu:
    clear_segments
    mov $boot_stack_top, %esp
    mov %ebx, %edi
    mov %esi, %esi
    call board_main

# Another CPU starts in real mode, at a copy of these bytes below 1 MiB. The physical address of boot_root follows them.
.code16
.global trampoline, trampoline_end, boot_root
trampoline:
    lgdtl %cs:3f - trampoline
    mov %cs:trampoline_end - trampoline, %eax
    enable_paging
    ljmpl $8, $other_cpu
3:  .word 15
    .long boot_descriptors
trampoline_end:

.code64
other_cpu:                                  # It takes the next index, and the stack that goes with it.
    clear_segments
    mov {root_table}(%rip), %rax
    mov %rax, %cr3
    mov $1, %edi
    lock xadd %edi, next_cpu_index(%rip)
    imul ${stack_slot}, %rdi, %rax
    movabs ${first_stack_top}, %rsp
    add %rax, %rsp
    call {other_cpu_main}

.section .data.entry, "aw"
.balign 8
boot_descriptors:                           # 64-bit code
    .quad 0, 0x00af9b000000ffff
next_cpu_index:
    .long 1
boot_descriptor_pointer:
    .word 15
    .quad boot_descriptors

.section .bss.entry, "aw", @nobits
.balign 4096
boot_root:                                  # the root, a table of pointers, and four directories
    .skip 6 * 4096
    .skip 96 * 1024
boot_stack_top:

.text
