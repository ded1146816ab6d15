// A rewriter with one made-up patch: s_sleep N becomes s_nop N.
// It looks at every word, so a literal could fool it; a real one decodes.
#include "minicomgr.h"

int patch(struct object *o) {
  for (size_t i = 0; i < o->words; i++)
    if (o->text[i] >> 16 == 0xbf83)
      o->text[i] = 0xbf800000 | (o->text[i] & 0xffff);
  return SUCCESS;
}
