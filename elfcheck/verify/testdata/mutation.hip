// The mutation test lays this program out again. It has what makes that hard: loops, divergent
// branches, shared and unused functions, function pointers and data that is found from the PC.
#define FUNCTION __attribute__((device, noinline)) static
#define KERNEL extern "C" __attribute__((global))

__attribute__((device)) static const unsigned weights[8] = {3, 5, 7, 11, 13, 17, 19, 23};
__attribute__((device)) unsigned bias = 29;

FUNCTION unsigned mix(unsigned x, unsigned y) { return x & 1 ? x * weights[y & 7] : (x ^ y) + bias; }
FUNCTION unsigned twice(unsigned x) { return 2 * x + 1; }
FUNCTION unsigned fold(unsigned x) { return x ^ x >> 7; }
__attribute__((device, noinline, used)) static unsigned unused(unsigned x) { return x * x + 3; }

__attribute__((device)) static unsigned (*const steps[2])(unsigned) = {twice, fold};

KERNEL void blend(unsigned *out, const unsigned *in, unsigned n) {
  __attribute__((shared)) unsigned tile[512];
  unsigned t = __builtin_amdgcn_workitem_id_x() & 63;
  tile[t] = in[t];
  tile[t + 64] = in[t + 32] + n;
  __builtin_amdgcn_s_barrier();
  unsigned sum = 0;
#pragma nounroll
  for (unsigned i = 0; i <= (n & 3); i++) {
    sum += tile[t + i] * tile[t + i + 5];
    if (sum & 4) sum = mix(sum, i);
  }
  out[t] = sum;
}

KERNEL void choose(unsigned *out, const unsigned *in, unsigned n) {
  __attribute__((shared)) unsigned long long wide[256];
  unsigned t = __builtin_amdgcn_workitem_id_x() & 63;
  wide[t] = in[t] * 0x100000003ull;
  wide[t + 70] = in[t + 9];
  __builtin_amdgcn_s_barrier();
  unsigned long long pair = wide[t + 1] - wide[t + 8];
  unsigned x = pair ^ pair >> 32;
  if (n & 1) {
    x = steps[n >> 1 & 1](x);
  } else if (n & 4) {
    out[t + 64] = x + weights[n >> 3 & 7];
  }
  out[t] = mix(x, t);
}
