# memcpy, memmove and memset. The compiler's own use `rep`, which is slow to start on a CPU, and which an emulator
# runs one element at a time. These cover a short range with two moves that may overlap, and loop over a long one.

.section .text.bytes, "ax"
.global memcpy, memmove, memset
.balign 16
memcpy:
memmove:
    mov rax, rdi
    cmp rdx, 16
    jb 4f
    movups xmm0, [rsi]
    movups xmm3, [rsi + rdx - 16]
    cmp rdx, 32
    jbe 3f
    # Both ends are loaded first and stored last, so the loops need not be exact.
    movups xmm1, [rsi + 16]
    movups xmm2, [rsi + rdx - 32]
    mov rcx, rdi
    sub rcx, rsi
    cmp rcx, rdx
    lea r8, [rdx - 32]
    jb 7f
    xor ecx, ecx
2:  movups xmm4, [rsi + rcx]
    movups xmm5, [rsi + rcx + 16]
    movups [rdi + rcx], xmm4
    movups [rdi + rcx + 16], xmm5
    add rcx, 32
    cmp rcx, r8
    jb 2b
    jmp 8f
7:  movups xmm4, [rsi + r8]
    movups xmm5, [rsi + r8 + 16]
    movups [rdi + r8], xmm4
    movups [rdi + r8 + 16], xmm5
    sub r8, 32
    ja 7b
8:  movups [rdi + 16], xmm1
    movups [rdi + rdx - 32], xmm2
3:  movups [rdi], xmm0
    movups [rdi + rdx - 16], xmm3
    ret
4:  cmp edx, 8
    jb 5f
    mov rcx, [rsi]
    mov rsi, [rsi + rdx - 8]
    mov [rdi], rcx
    mov [rdi + rdx - 8], rsi
    ret
5:  cmp edx, 4
    jb 6f
    mov ecx, [rsi]
    mov esi, [rsi + rdx - 4]
    mov [rdi], ecx
    mov [rdi + rdx - 4], esi
    ret
6:  test edx, edx
    jz 9f
    mov r8d, edx
    shr r8d, 1
    movzx ecx, byte ptr [rsi]
    movzx r9d, byte ptr [rsi + r8]
    movzx esi, byte ptr [rsi + rdx - 1]
    mov [rdi], cl
    mov [rdi + r8], r9b
    mov [rdi + rdx - 1], sil
9:  ret

.balign 16
memset:
    mov rax, rdi
    movzx esi, sil
    movabs rcx, 0x0101010101010101
    imul rsi, rcx
    add rdx, rdi
    movq xmm0, rsi
    punpcklqdq xmm0, xmm0
    lea rcx, [rdx - 64]
    jmp 3f
2:  .irp offset, 0, 16, 32, 48
    movups [rdi + \offset], xmm0
    .endr
    add rdi, 64
3:  cmp rdi, rcx
    jle 2b
    lea rcx, [rdx - 8]
    jmp 5f
4:  mov [rdi], rsi
    add rdi, 8
5:  cmp rdi, rcx
    jle 4b
    jmp 7f
6:  mov [rdi], sil
    inc rdi
7:  cmp rdi, rdx
    jb 6b
    ret

.text
