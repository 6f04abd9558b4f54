#include "backend/rocm/joint.h"

#include <string.h>

#include "backend/rocm/write/source.h"

/* A card runs so many blocks at once, and its cache holds what they touch. */
#define ROUND_BLOCKS 128

/* Far below any limit of a grid, with room for the blocks that the last round has to spare. */
#define MAX_PART_BLOCKS (1 << 20)

/* The start of the arguments, as wvi_write_joint_source declares it. */
typedef struct {
  uint32_t ends[WVI_MAX_JOINT_PARTS]; /* of each part's blocks within a round */
} header;

static bool can_be_part(const wvi_choice *c, const wvi_card *card) {
  return !c->variant.wide && !c->variant.split && c->geometry.blocks <= MAX_PART_BLOCKS &&
         2 * (int64_t)WVI_MAX_JOINT_PARTS * c->geometry.blocks <=
             wvi_grid_for(card, INT64_MAX, wvi_block_threads(&c->variant));
}

bool wvi_joint_takes(const wvi_choice *const *parts, int count, const wvi_choice *next,
                     const wvi_card *card) {
  size_t bytes = sizeof(header) + next->arguments.size;
  int shared = next->shared_bytes;
  for (int i = 0; i < count; i++) bytes += parts[i]->arguments.size, shared += parts[i]->shared_bytes;
  return count < WVI_MAX_JOINT_PARTS && bytes <= WVI_MAX_ARGUMENT_BYTES && shared <= card->shared_bytes &&
         can_be_part(parts[0], card) && can_be_part(next, card) &&
         wvi_block_threads(&next->variant) == wvi_block_threads(&parts[0]->variant);
}

static size_t padded(size_t bytes) { return (bytes + 7) / 8 * 8; }

static wvi_expression write_joint(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card) {
  wvi_source_part parts[WVI_MAX_JOINT_PARTS];
  int count = 0;
  for (const char *at = recipe->key; at < (const char *)recipe->key + recipe->key_bytes; count++) {
    const wvi_kernel *kernel = parts[count].kernel = (const wvi_kernel *)at;
    at += padded(wvi_kernel_bytes(kernel));
    parts[count].variant = (const wvi_variant *)at;
    at += padded(wvi_variant_bytes(kernel));
  }
  return wvi_write_joint_source(text, parts, count, WVI_MAX_JOINT_PARTS, card);
}

static char *put_padded(char *to, const void *from, size_t bytes) {
  memset(to + padded(bytes) - 8, 0, 8);
  memcpy(to, from, bytes);
  return to + padded(bytes);
}

wvi_recipe wvi_joint_recipe(const wvi_launch *const *launches, const wvi_choice *const *parts, int count,
                            wvi_joint_key *key) {
  char *end = key->bytes;
  for (int i = 0; i < count; i++) {
    const wvi_kernel *kernel = launches[i]->kernel;
    end = put_padded(put_padded(end, kernel, wvi_kernel_bytes(kernel)), &parts[i]->variant,
                     wvi_variant_bytes(kernel));
  }
  return (wvi_recipe){.write = write_joint, .key = key->bytes, .key_bytes = (size_t)(end - key->bytes)};
}

uint32_t wvi_pack_joint(const wvi_choice *const *parts, int count, wvi_arguments *out) {
  int64_t blocks = 0;
  for (int i = 0; i < count; i++) blocks += parts[i]->geometry.blocks;
  const int64_t rounds = wvi_ceil_div(blocks, ROUND_BLOCKS);
  header h = {{0}};
  uint32_t end = 0;
  for (int i = 0; i < count; i++)
    h.ends[i] = end += (uint32_t)wvi_ceil_div(parts[i]->geometry.blocks, rounds);
  out->size = 0;
  wvi_put_bytes(out, &h, sizeof h);
  for (int i = 0; i < count; i++) wvi_put_bytes(out, parts[i]->arguments.bytes, parts[i]->arguments.size);
  return (uint32_t)rounds * end;
}
