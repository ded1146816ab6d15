// RUN: %clang -target amdgcn-amd-amdhsa -mcpu=gfx1250 -nostdlib %s -o %t.in
// RUN: hotswap-rewrite %t.in amdgcn-amd-amdhsa--gfx1250 amdgcn-amd-amdhsa--gfx1250 \
// RUN:   --output %t.once | %FileCheck --check-prefix=STATUS %s
// RUN: %llvm-objdump -d %t.once | %FileCheck %s
// RUN: hotswap-rewrite %t.once amdgcn-amd-amdhsa--gfx1250 amdgcn-amd-amdhsa--gfx1250 \
// RUN:   --output %t.twice | %FileCheck --check-prefix=STATUS %s
// RUN: cmp %t.once %t.twice

// STATUS: RESULT: SUCCESS
// CHECK:      ds_load_b32 v0, v2 offset:512
// CHECK-NEXT: ds_load_b32 v1, v2 offset:1280
// CHECK-NEXT: s_wait_dscnt 0x0

.text
.globl kernel
.p2align 8
.type kernel,@function
kernel:
  s_movk_i32 s6, 0x1234
  ds_load_2addr_stride64_b32 v[0:1], v2 offset0:2 offset1:5
  s_endpgm
  .fill 8, 4, 0xbf800000 // a sled of s_nop
.size kernel, .-kernel

.rodata
.p2align 6
.amdhsa_kernel kernel
  .amdhsa_next_free_vgpr 8
  .amdhsa_next_free_sgpr 8
.end_amdhsa_kernel
