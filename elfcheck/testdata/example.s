// The source of example.co:
//   clang -target amdgcn-amd-amdhsa -mcpu=gfx1250 -nostdlib example.s -o example.co
.text
.globl example
.p2align 8
.type example,@function
example:
  s_endpgm

.rodata
.p2align 6
.amdhsa_kernel example
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 1
.end_amdhsa_kernel
