/* How the tiles of a product or a convolution run a store program: see backend/routine.h. */
#ifndef WEAVE_ROCM_TILE_STORE_H
#define WEAVE_ROCM_TILE_STORE_H

#include "backend/rocm/choose/variant.h"
#include "backend/rocm/routines/matmul.h"

/* The launch of a kernel with tiles, as far as its stores go. */
typedef struct {
  const wvi_matmul_variant *variant;
  const void *out;
  int64_t size, columns; /* of the result in all, and of each of its matrices */
  int64_t blocks;
} wvi_tile_output;

/* It ends where its kernel does. */
typedef struct {
  uint16_t operand, keeps_output;
  wvi_variant variant;
  uint8_t kernel[sizeof(wvi_kernel) + WVI_MAX_STEPS * sizeof(wvi_step)];
} wvi_tile_store_key;

typedef struct {
  wvi_tile_store_key key;
  size_t key_bytes;        /* 0 if the kernel only stores its results; else it is the recipe's second key */
  wvi_arguments arguments; /* they follow the kernel's own, which may have `WVI_TILE_ARGUMENT_BYTES` */
} wvi_tile_store;

#define WVI_TILE_ARGUMENT_BYTES 512

/* Takes a program, which may be NULL, if the tiles can run it. */
void wvi_choose_tile_store(wvi_store_program *program, const wvi_tile_output *output, const wvi_card *card,
                           wvi_tile_store *out);

/* Adds the program's arguments, if there is one, to those of its kernel. */
void wvi_put_tile_store(wvi_arguments *arguments, const wvi_tile_store *store);

/* Defines STORE_PROGRAM, KEEPS_RESULT and what wvi_write_store_program does, from a recipe's second key. */
void wvi_write_tile_store(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card);

/* What a program adds to the name of a kernel. */
static inline const char *wvi_tile_store_suffix(const wvi_recipe *recipe) {
  return recipe->second_key_bytes ? "_fused" : "";
}

#endif
