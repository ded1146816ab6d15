// Compiled code with rocjitsu's triggers among the waits and nops that LLVM gives them.
#define KERNEL extern "C" __attribute__((global))
typedef float f8 __attribute__((ext_vector_type(8)));
typedef float f16 __attribute__((ext_vector_type(16)));
typedef int i8 __attribute__((ext_vector_type(8)));
typedef int i16 __attribute__((ext_vector_type(16)));

__attribute__((device, noinline)) static void fill(int *to, int n) { to[n & 3] = n; }
__attribute__((device, noinline, used)) static int unused(int x) { return x * x + 3; }

#define ACCUMULATE(name, Sum, A, B, product)             \
  KERNEL void name(Sum *c, const A *as, const B *bs, int n) { \
    int t = __builtin_amdgcn_workitem_id_x();            \
    Sum sum = c[t];                                      \
    _Pragma("nounroll") for (int k = 0; k < n; k++) {    \
      A a = as[t + k];                                   \
      B b = bs[t + k];                                   \
      sum = product;                                     \
      sum = product;                                     \
    }                                                    \
    c[t] = sum + sum;                                    \
  }

ACCUMULATE(wide, f8, i16, i16, __builtin_amdgcn_wmma_f32_16x16x128_fp8_bf8(a, b, 0, sum, false, false))
ACCUMULATE(narrow, f8, i8, i8, __builtin_amdgcn_wmma_f32_16x16x64_fp8_fp8(a, b, 0, sum, false, false))
ACCUMULATE(unscaled, f8, i16, i16, __builtin_amdgcn_wmma_f32_16x16x128_f8f6f4(0, a, 1, b, 0, sum))
ACCUMULATE(tall, f16, i16, i8, __builtin_amdgcn_wmma_f32_32x16x128_f4(a, b, 0, sum))
ACCUMULATE(whole, i8, i8, i8, __builtin_amdgcn_wmma_i32_16x16x64_iu8(0, a, 0, b, sum, false, false))

KERNEL void onStack(int *out, int n) {
  __attribute__((shared)) int tile[256];
  int t = __builtin_amdgcn_workitem_id_x() & 63, local[4] = {};
  fill(local, n);
  tile[t] = local[0];
  tile[t + 64] = local[1];
  __builtin_amdgcn_s_barrier();
  out[t] = tile[t + 1] + tile[t + 9];
}
