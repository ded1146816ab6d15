// A rewriter with one made-up patch: global_store_b96 becomes a b64 and a b32.
// The two go into the first s_code_end padding, with a branch there and back.
// It looks at every word, so a literal could fool it; a real one decodes.
//
// Built with -DBUG, it gives the second store the wrong offset.
#include "minicomgr.h"

enum { STORE_B32 = 0x1a, STORE_B64 = 0x1b, STORE_B96 = 0x1c };
enum { OPCODE_SHIFT = 14, DATA_SHIFT = 23, OFFSET_SHIFT = 8 }; // in words 0, 1 and 2
enum { LARGEST_OFFSET = (1 << 23) - 1 };
enum { STORE_WORDS = 3, BODY_WORDS = 2 * STORE_WORDS + 1 };

#define GLOBAL(opcode) (0xee000000u | (opcode) << OPCODE_SHIFT)
#define S_NOP 0xbf800000u
#define S_CODE_END 0xbf9f0000u

#ifdef BUG
#define LAST_WORD_OFFSET 4
#else
#define LAST_WORD_OFFSET 8
#endif

static uint32_t branch(const uint32_t *from, const uint32_t *to) {
  return 0xbfa00000u | (uint16_t)(to - from - 1);
}

// Writes a copy of a store with another opcode, further on in its data and in memory.
static void put_store(uint32_t *to, const uint32_t *store, int opcode, int registers, int bytes) {
  to[0] = store[0] - GLOBAL(STORE_B96) + GLOBAL(opcode);
  to[1] = store[1] + (registers << DATA_SHIFT);
  to[2] = store[2] + (bytes << OFFSET_SHIFT);
}

int patch(struct object *o) {
  uint32_t *end = o->text + o->words, *padding = o->text;
  while (padding < end && *padding != S_CODE_END)
    padding++;
  uint32_t *body = padding;
  for (uint32_t *site = o->text; site + STORE_WORDS <= padding; site++) {
    if (site[0] >> OPCODE_SHIFT != GLOBAL(STORE_B96) >> OPCODE_SHIFT)
      continue;
    if (body + BODY_WORDS > end || body[BODY_WORDS - 1] != S_CODE_END)
      return ERROR;
    if ((int32_t)site[2] >> OFFSET_SHIFT > LARGEST_OFFSET - LAST_WORD_OFFSET)
      return ERROR;
    put_store(body, site, STORE_B64, 0, 0);
    put_store(body + STORE_WORDS, site, STORE_B32, 2, LAST_WORD_OFFSET);
    body[BODY_WORDS - 1] = branch(body + BODY_WORDS - 1, site + STORE_WORDS);
    site[0] = branch(site, body);
    site[1] = site[2] = S_NOP;
    body += BODY_WORDS;
  }
  return SUCCESS;
}
