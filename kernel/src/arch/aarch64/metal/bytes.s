// memcpy, memmove and memset. The compiler's own assume that unaligned accesses trap, and move a word at a time.
// These cover a short range with two moves that may overlap, and loop over a long one.

.section .text.bytes, "ax"
.global memcpy, memmove, memset
.balign 16
memcpy:
memmove:
    add x3, x1, x2
    add x4, x0, x2
    cmp x2, #16
    b.lo 4f
    cmp x2, #32
    b.hi 1f
    ldr q0, [x1]
    ldur q1, [x3, #-16]
    str q0, [x0]
    stur q1, [x4, #-16]
    ret
    // The end that a loop reaches last is loaded before it and stored after it, so the loop need not be exact.
1:  sub x5, x0, x1
    cmp x5, x2
    sub x2, x2, #32
    b.lo 3f
    ldp q2, q3, [x3, #-32]
    mov x5, x0
2:  ldp q0, q1, [x1], #32
    stp q0, q1, [x5], #32
    subs x2, x2, #32
    b.hi 2b
    stp q2, q3, [x4, #-32]
    ret
3:  ldp q2, q3, [x1]
7:  ldp q0, q1, [x3, #-32]!
    stp q0, q1, [x4, #-32]!
    subs x2, x2, #32
    b.hi 7b
    stp q2, q3, [x0]
    ret
4:  tbz x2, #3, 5f
    ldr x5, [x1]
    ldur x6, [x3, #-8]
    str x5, [x0]
    stur x6, [x4, #-8]
    ret
5:  tbz x2, #2, 6f
    ldr w5, [x1]
    ldur w6, [x3, #-4]
    str w5, [x0]
    stur w6, [x4, #-4]
    ret
6:  cbz x2, 9f
    lsr x2, x2, #1
    ldrb w5, [x1]
    ldrb w6, [x1, x2]
    ldurb w7, [x3, #-1]
    strb w5, [x0]
    strb w6, [x0, x2]
    sturb w7, [x4, #-1]
9:  ret

.balign 16
memset:
    dup v0.16b, w1
    mov x3, x0
    b 2f
1:  stp q0, q0, [x3, #32]
    stp q0, q0, [x3], #64
2:  subs x2, x2, #64
    b.hs 1b
    // The low six bits of the count are what remains.
    tbz x2, #5, 3f
    stp q0, q0, [x3], #32
3:  tbz x2, #4, 4f
    str q0, [x3], #16
4:  tbz x2, #3, 5f
    str d0, [x3], #8
5:  tbz x2, #2, 6f
    str s0, [x3], #4
6:  tbz x2, #1, 7f
    str h0, [x3], #2
7:  tbz x2, #0, 8f
    strb w1, [x3]
8:  ret

.text
