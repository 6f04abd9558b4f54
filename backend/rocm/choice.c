#include "backend/rocm/choice.h"

#include <stdlib.h>

/* A variant depends on where its operands lie within this many bytes. */
#define ALIGNMENT 64

static void free_choice(wvi_compiled *compiled) {
  wvi_gpu_let_go(((wvi_choice *)compiled)->kernel);
  free(compiled);
}

static uint8_t offset_of(const wvi_operand *operand) { return (uintptr_t)operand->data % ALIGNMENT; }

static bool still_serves(const wvi_choice *c, const wvi_launch *launch) {
  bool serves = c->no_overread == launch->no_overread;
  for (int i = 0; i < launch->kernel->operand_count; i++)
    serves &= c->offsets[i] == offset_of(&launch->operands[i]);
  return serves;
}

static int shared_bytes_of(const wvi_kernel *kernel, const wvi_variant *v, const wvi_card *card) {
  const int box = v->box.pitch * v->box.size_b * (int)sizeof(wvi_scalar);
  return 32 + (kernel->reduced_rank ? wvi_shared_bytes(kernel, v, card->wave_size) : box);
}

wvi_choice *wvi_choice_for(const wvi_launch *launch, const wvi_card *card, wvi_choice *spare) {
  static _Atomic uint64_t made;
  wvi_choice *c = launch->compiled ? (wvi_choice *)*launch->compiled : NULL;
  if (c && still_serves(c, launch)) return c;
  if (c) wvi_gpu_let_go(c->kernel);
  if (launch->compiled && !c) *launch->compiled = (wvi_compiled *)(c = malloc(sizeof *c));
  if (!c) c = spare;
  c->base = (wvi_compiled){c == spare ? NULL : free_choice, sizeof *c};
  wvi_choose_variant(launch, card, &c->variant, &c->geometry);
  c->grid = wvi_grid_for(card, c->geometry.blocks, wvi_block_threads(&c->variant));
  c->shared_bytes = shared_bytes_of(launch->kernel, &c->variant, card);
  wvi_pack_arguments(launch, &c->variant, &c->geometry, c->grid, &c->arguments);
  c->no_overread = launch->no_overread;
  for (int i = 0; i < launch->kernel->operand_count; i++) c->offsets[i] = offset_of(&launch->operands[i]);
  c->serial = atomic_fetch_add_explicit(&made, 1, memory_order_relaxed);
  c->kernel = NULL;
  return c;
}
