/** The access flags of classes, fields and methods. */
interface Flags {
    int PUBLIC = 1, STATIC = 8, FINAL = 0x10, SUPER = 0x20, SYNCHRONIZED = 0x20, VOLATILE = 0x40, VALUE = 0x100,
        FLATTENABLE = 0x100, INTERFACE = 0x200, ABSTRACT = 0x400, ENUM = 0x4000;
}
