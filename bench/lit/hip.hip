// RUN: %clang --offload-arch=gfx1250 --offload-device-only --no-gpu-bundle-output \
// RUN:   -nogpulib -nogpuinc %s -o %t.in
// RUN: hotswap-rewrite %t.in amdgcn-amd-amdhsa--gfx1250 amdgcn-amd-amdhsa--gfx1250 \
// RUN:   --output %t.once | %FileCheck --check-prefix=STATUS %s
// RUN: %llvm-readelf -h %t.once | %FileCheck --check-prefix=HEADER %s
// RUN: %llvm-objdump -d %t.once | %FileCheck %s

// STATUS: RESULT: SUCCESS
// HEADER: Flags: {{.*}}gfx1250
// CHECK: s_endpgm

extern "C" __attribute__((global)) void kernel(int *p) { *p ^= 0x1234; }
