// As much of comgr's hotswap-rewrite driver as the benchmark's tests use:
//   hotswap-rewrite IN SOURCE TARGET --output OUT [--calls N]
// --calls is ours. It does the work of N drivers with one load of the library, and writes OUT.0, OUT.1 and so on.
#include <limits.h>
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

static int rewrite(const char *from, const char *source, const char *target, const char *to) {
  static char object[MAX_OBJECT];
  FILE *in = fopen(from, "rb"), *out = fopen(to, "wb");
  if (!in || !out)
    return fail("fopen");
  data_t input, output;
  amd_comgr_create_data(KIND_EXECUTABLE, &input);
  amd_comgr_set_data(input, fread(object, 1, sizeof object, in), object);
  fclose(in);
  if (amd_comgr_hotswap_rewrite(input, source, target, &output) != 0)
    return fail("unexpected error status ERROR");
  size_t size;
  amd_comgr_get_data(output, &size, NULL);
  amd_comgr_get_data(output, &size, object);
  fwrite(object, 1, size, out);
  fclose(out);
  puts("RESULT: SUCCESS");
  return 0;
}

int main(int argc, char **argv) {
  if (argc == 6)
    return rewrite(argv[1], argv[2], argv[3], argv[5]);
  if (argc != 8)
    return fail("usage");
  for (int call = 0; call < atoi(argv[7]); call++) {
    char output[PATH_MAX];
    snprintf(output, sizeof output, "%s.%d", argv[5], call);
    if (rewrite(argv[1], argv[2], argv[3], output) != 0)
      return 1;
  }
  return 0;
}
