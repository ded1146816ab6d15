// A rewriter with a fault: s_sleep N becomes s_nop 0, but s_sleep 7 finds a null pointer.
#include "minicomgr.h"

static const uint32_t nop = 0xbf800000;
static const uint32_t *replacements[8] = {&nop, &nop, &nop, &nop, &nop, &nop, &nop};

static uint32_t replacement_for(uint32_t sleep) { return *replacements[sleep & 7]; }

int patch(struct object *o) {
  for (size_t i = 0; i < o->words; i++)
    if (o->text[i] >> 16 == 0xbf83)
      o->text[i] = replacement_for(o->text[i]);
  return SUCCESS;
}
