// As much of comgr's hotswap-rewrite driver as the benchmark's tests use:
//   hotswap-rewrite IN SOURCE TARGET --output OUT [--calls N]
// --calls is ours. It repeats the rewrite, to time the library with nothing around it.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct { uint64_t handle; } data_t;

int amd_comgr_create_data(int kind, data_t *out);
int amd_comgr_set_data(data_t d, size_t size, const char *bytes);
int amd_comgr_get_data(data_t d, size_t *size, char *bytes);
int amd_comgr_hotswap_rewrite(data_t in, const char *source, const char *target, data_t *out);

enum { KIND_EXECUTABLE = 0x8, MAX_OBJECT = 1 << 20 };

static int fail(const char *why) {
  printf("FAILED: %s\n", why);
  return 1;
}

int main(int argc, char **argv) {
  static char object[MAX_OBJECT];
  if (argc != 6 && argc != 8)
    return fail("usage");
  FILE *in = fopen(argv[1], "rb"), *out = fopen(argv[5], "wb");
  if (!in || !out)
    return fail("fopen");
  data_t input, output;
  amd_comgr_create_data(KIND_EXECUTABLE, &input);
  amd_comgr_set_data(input, fread(object, 1, sizeof object, in), object);
  for (int calls = argc == 8 ? atoi(argv[7]) : 1; calls > 0; calls--)
    if (amd_comgr_hotswap_rewrite(input, argv[2], argv[3], &output) != 0)
      return fail("unexpected error status ERROR");
  size_t size;
  amd_comgr_get_data(output, &size, NULL);
  amd_comgr_get_data(output, &size, object);
  fwrite(object, 1, size, out);
  puts("RESULT: SUCCESS");
  return 0;
}
