# The PVH entry: 32-bit protected mode, paging off, the start information's address in ebx, and .bss zeroed.
# It maps the first 4 GiB at zero and at the start of PHYSICAL, turns on SSE and long mode, and calls board_main.

.section .note.pvh, "a", @note
.balign 4
    .long 4, 8, 18                          # XEN_ELFNOTE_PHYS32_ENTRY
    .asciz "Xen"
    .quad _start

.section .text.entry, "ax"
.code32
.global _start
_start:
    mov $0x83, %eax                         # present, writable, large
    mov $boot_directories, %edi
1:  mov %eax, (%edi)
    add $8, %edi
    add $0x200000, %eax
    jnc 1b
    .irp n, 0, 1, 2, 3
    movl $boot_directories + 4096 * \n + 3, boot_pointers + 8 * \n
    .endr
    movl $boot_pointers + 3, boot_root
    movl $boot_pointers + 3, boot_root + 8
    mov $first_cpu, %esi

enter_long_mode:                            # It goes on at esi.
    mov $boot_root, %eax
    mov %eax, %cr3
    mov $0x620, %eax                        # PAE, OSFXSR, OSXMMEXCPT
    mov %eax, %cr4
    mov $0xc0000080, %ecx
    rdmsr
    or $0x900, %eax                         # EFER: long mode, no-execute
    wrmsr
    mov $0x80010033, %eax                   # paging, write protection, a native FPU, protected mode
    mov %eax, %cr0
    lgdt boot_descriptor_pointer
    ljmp $8, $2f

.code64
2:  xor %ebp, %ebp
    .irp segment, ds, es, ss
    mov %ebp, %\segment
    .endr
    cld
    mov %esi, %esi
    jmp *%rsi

first_cpu:
    mov $boot_stack_top, %esp
    mov %ebx, %edi
    call board_main

# Another CPU starts in real mode, at a copy of these bytes below 1 MiB.
.code16
.global trampoline, trampoline_end
trampoline:
    lgdtl %cs:3f - trampoline
    mov $0x11, %eax                         # protected mode, with caches
    mov %eax, %cr0
    ljmpl $16, $4f
3:  .word 31
    .long boot_descriptors
trampoline_end:

.code32
4:  mov $24, %eax
    mov %eax, %ds
    mov $other_cpu, %esi
    jmp enter_long_mode

.code64
other_cpu:                                  # It takes the next index, and the stack that goes with it.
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
boot_descriptors:                           # 64-bit code, 32-bit code, data
    .quad 0, 0x00af9b000000ffff, 0x00cf9b000000ffff, 0x00cf93000000ffff
next_cpu_index:
    .long 1
boot_descriptor_pointer:
    .word 31
    .long boot_descriptors

.section .bss.entry, "aw", @nobits
.balign 4096
boot_root: .skip 4096
boot_pointers: .skip 4096
boot_directories: .skip 4 * 4096
    .skip 96 * 1024
boot_stack_top:

.text
