// The two patches that the benchmark's tests need, at the costs of comgr's own
// rewriter: it is linked with libLLVM, and each call works for 10 ms.
#include "minicomgr.h"
#include <time.h>

enum { S_NOP = 0xbf800000, S_BRANCH = 0xbfa00000, S_WAIT_DSCNT = 0xbfc60000, DS_LOAD_B32 = 0xd8d80000 };

// Changed before each run, as a rebuild would change the library.
const int build_number = BUILD;

static uint32_t branch(size_t from, size_t to) { return S_BRANCH | (uint16_t)(to - from - 1); }

static double cpu_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

int patch(struct object *o) {
  for (double until = cpu_ms() + 10; cpu_ms() < until;)
    ;
  uint32_t *w = o->text;
  for (size_t i = 0; i < o->words; i++) {
    if (w[i] >> 16 == 0xbf85) // s_clause
      w[i] = S_NOP;
    if (w[i] >> 16 == 0xd8e0) { // ds_load_2addr_stride64_b32, then s_endpgm and a sled
      uint32_t *sled = w + i + 3;
      if (i + 9 > o->words)
        return ERROR;
      sled[0] = DS_LOAD_B32 | (w[i] & 0xff) << 8;
      sled[1] = w[i + 1];
      sled[2] = DS_LOAD_B32 | (w[i] & 0xff00);
      sled[3] = w[i + 1] + (1 << 24);
      sled[4] = S_WAIT_DSCNT;
      sled[5] = branch(i + 8, i + 2);
      w[i] = branch(i, i + 3);
      w[i + 1] = S_NOP;
    }
  }
  return SUCCESS;
}
