// RUN: %clang -target amdgcn-amd-amdhsa -mcpu=gfx1250 -nostdlib %s -o %t.in
// RUN: hotswap-rewrite %t.in amdgcn-amd-amdhsa--gfx1250 amdgcn-amd-amdhsa--gfx1250 \
// RUN:   --output %t.once | %FileCheck --check-prefix=STATUS %s
// RUN: %llvm-objdump -d %t.once | %FileCheck %s
// RUN: hotswap-rewrite %t.once amdgcn-amd-amdhsa--gfx1250 amdgcn-amd-amdhsa--gfx1250 \
// RUN:   --output %t.twice | %FileCheck --check-prefix=STATUS %s
// RUN: cmp %t.once %t.twice

// STATUS: RESULT: SUCCESS
// CHECK:      s_movk_i32 s6, 0x1234
// CHECK-NEXT: s_nop 0
// CHECK-NEXT: s_load_b32 s4

.text
.globl kernel
.p2align 8
.type kernel,@function
kernel:
  s_movk_i32 s6, 0x1234
  s_clause 1
  s_load_b32 s4, s[0:1]
  s_load_b32 s5, s[0:1], 4
  s_endpgm
.size kernel, .-kernel

.rodata
.p2align 6
.amdhsa_kernel kernel
  .amdhsa_next_free_vgpr 8
  .amdhsa_next_free_sgpr 8
.end_amdhsa_kernel
