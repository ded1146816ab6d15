// Just enough of comgr's C API to try a patch, or a fault, without building
// comgr. Include it, define patch(), and build with: cc -shared -fPIC
//
// With -DREAL_COMGR -lamd_comgr the data functions are the installed comgr's.
#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS, ERROR, INVALID_ARGUMENT };

// A copy of the input, to be changed in place.
struct object {
  unsigned char *bytes;
  size_t size;
  uint32_t *text; // the words of .text
  size_t words;
};

// Returns a status. Called for every valid request.
int patch(struct object *o);

typedef struct { uint64_t handle; } data_t;
typedef struct { size_t size; uint64_t flags; } options_t;

int amd_comgr_create_data(int kind, data_t *out);
int amd_comgr_set_data(data_t d, size_t size, const char *bytes);
int amd_comgr_get_data(data_t d, size_t *size, char *bytes);
int amd_comgr_release_data(data_t d);

#ifndef REAL_COMGR
struct data { char *bytes; size_t size; };

int amd_comgr_create_data(int kind, data_t *out) {
  (void)kind;
  out->handle = (uintptr_t)calloc(1, sizeof(struct data));
  return SUCCESS;
}

int amd_comgr_set_data(data_t d, size_t size, const char *bytes) {
  struct data *data = (struct data *)d.handle;
  data->bytes = memcpy(realloc(data->bytes, size), bytes, size);
  data->size = size;
  return SUCCESS;
}

int amd_comgr_get_data(data_t d, size_t *size, char *bytes) {
  struct data *data = (struct data *)d.handle;
  if (bytes)
    memcpy(bytes, data->bytes, *size);
  else
    *size = data->size;
  return SUCCESS;
}

int amd_comgr_release_data(data_t d) {
  free(((struct data *)d.handle)->bytes);
  free((void *)d.handle);
  return SUCCESS;
}
#endif

static int is_gfx1250(const char *isa) {
  const char *base = "amdgcn-amd-amdhsa--gfx1250";
  if (!isa || strncmp(isa, base, strlen(base)))
    return 0;
  isa += strlen(base);
  return !*isa || !strcmp(isa, ":gfx1250-b0-specific+") || !strcmp(isa, ":gfx1250-b0-specific-");
}

static int inside(const struct object *o, uint64_t offset, uint64_t size) {
  return offset <= o->size && size <= o->size - offset;
}

static int find_text(struct object *o) {
  Elf64_Ehdr *e = (Elf64_Ehdr *)o->bytes;
  if (o->size < sizeof *e || memcmp(e, ELFMAG, SELFMAG) || e->e_shstrndx >= e->e_shnum ||
      !inside(o, e->e_shoff, e->e_shnum * sizeof(Elf64_Shdr)))
    return 0;
  Elf64_Shdr *s = (Elf64_Shdr *)(o->bytes + e->e_shoff);
  for (int i = 0; i < e->e_shnum; i++) {
    uint64_t name = s[e->e_shstrndx].sh_offset + s[i].sh_name;
    if (inside(o, name, 6) && !memcmp(o->bytes + name, ".text", 6) && inside(o, s[i].sh_offset, s[i].sh_size)) {
      o->text = (uint32_t *)(o->bytes + s[i].sh_offset);
      o->words = s[i].sh_size / 4;
      return 1;
    }
  }
  return 0;
}

int amd_comgr_hotswap_rewrite(data_t in, const char *source, const char *target, data_t *out) {
  struct object o = {0};
  if (!in.handle || !out || !is_gfx1250(source) || !is_gfx1250(target) ||
      amd_comgr_get_data(in, &o.size, NULL) != SUCCESS || !o.size)
    return INVALID_ARGUMENT;
  o.bytes = malloc(o.size);
  amd_comgr_get_data(in, &o.size, (char *)o.bytes);
  int status = find_text(&o) ? patch(&o) : INVALID_ARGUMENT;
  if (status == SUCCESS) {
    amd_comgr_create_data(0x8, out);
    amd_comgr_set_data(*out, o.size, (char *)o.bytes);
  }
  free(o.bytes);
  return status;
}

#ifndef NO_OPTIONS
int amd_comgr_hotswap_rewrite_with_options(data_t in, const char *source, const char *target,
                                           const options_t *options, data_t *out) {
  if (!options || options->size < sizeof *options || options->flags & ~UINT64_C(3))
    return INVALID_ARGUMENT;
  return amd_comgr_hotswap_rewrite(in, source, target, out);
}
#endif
