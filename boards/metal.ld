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
    .rodata : { *(.rodata .rodata.* .data.rel.ro .data.rel.ro.*) }

    . = ALIGN(4K);
    __data_start = .;
    .got : { *(.got) }
    .data : { *(.data .data.*) }
    .bss : { *(.bss .bss.* COMMON) }
    . = ALIGN(4K);
    __image_end = .;

    /DISCARD/ : { *(.eh_frame .eh_frame_hdr) }
}
