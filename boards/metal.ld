/* The image of every bare-metal board: code, constants and data, each on pages of its own, from IMAGE_START. */

ENTRY(_start)

SECTIONS
{
    . = IMAGE_START;
    __text_start = .;
    .text : { KEEP(*(.text.entry)) *(.text .text.*) }

    . = ALIGN(4K);
    __constants_start = .;
    .note : { KEEP(*(.note.pvh)) }
    .rodata : { __build_id = . + 16; KEEP(*(.note.gnu.build-id)) *(.rodata .rodata.* .data.rel.ro .data.rel.ro.*) }

    . = ALIGN(4K);
    __data_start = .;
    .got : { *(.got) }
    /* What a snapshot holds: all but the kernel's own statics, unless those ask for it. */
    .saved : {
        __saved_start = .;
        *(.data.saved)
        *(EXCLUDE_FILE(*libibrik_kernel-*) .data EXCLUDE_FILE(*libibrik_kernel-*) .data.*)
        *(EXCLUDE_FILE(*libibrik_kernel-*) .bss EXCLUDE_FILE(*libibrik_kernel-*) .bss.*)
        __saved_end = .;
    }
    .data : { *(.data .data.*) }
    .bss : { *(.bss .bss.* COMMON) }
    . = ALIGN(4K);
    __image_end = .;

    /DISCARD/ : { *(.eh_frame .eh_frame_hdr) }
}
