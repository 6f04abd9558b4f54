#include "backend/rocm/routines/tile_store.h"

#include <string.h>

#include "backend/rocm/arguments.h"
#include "backend/rocm/write/source.h"

enum { FEW_RUNS = 4, MANY_ROUNDS = 3 };

/* The results that a thread stores at once: see `store_sums` in matmul_units.inc and matmul_lanes.inc. */
static int run_of(const wvi_matmul_variant *v) { return v->units ? 16 / wvi_dtypes[v->dtype].size : 4; }

static bool loads_all_of(const wvi_store_program *program, const wvi_tile_output *output) {
  const wvi_launch *launch = program->launch;
  int64_t points = 1;
  for (int d = 0; d < launch->kernel->outer_rank; d++) points *= launch->sizes[d];
  for (const wvi_step *step = launch->kernel->steps;
       step < launch->kernel->steps + launch->kernel->step_count; step++)
    if (step->op == WVI_OP_LOAD && step->slot == program->operand &&
        wvi_dtypes[step->stored].size != wvi_dtypes[output->variant->dtype].size)
      return false;
  return points == output->size && launch->operands[program->operand].data == output->out;
}

/* A program may update an array in place, so it must not be left half done by a launch that fails. */
static bool can_run_programs(const wvi_tile_output *output, const wvi_card *card) {
  const wvi_matmul_variant *v = output->variant;
  return v->tile.waves && !v->wide && !wvi_is_complex(v->dtype) && output->columns % run_of(v) == 0 &&
         wvi_grid_for(card, output->blocks, wvi_product_threads(v, card)) == output->blocks;
}

/* A thread waits for memory at each run for which a program loads something. Beside the matrix units' short
 * sums, that costs more than a kernel of its own, unless the runs are few or other blocks fill the time. */
static bool hides_waits(const wvi_tile_output *output, const wvi_card *card) {
  const wvi_matmul_variant *v = output->variant;
  const int runs = v->tile.rows * v->tile.columns / (wvi_product_threads(v, card) * run_of(v));
  const int64_t rounds = output->blocks / ((int64_t)v->tile.resident_blocks * card->compute_units);
  return !v->units || runs <= FEW_RUNS || (runs <= 2 * FEW_RUNS && rounds >= MANY_ROUNDS);
}

void wvi_choose_tile_store(wvi_store_program *program, const wvi_tile_output *output, const wvi_card *card,
                           wvi_tile_store *out) {
  out->key_bytes = 0;
  if (!program || !can_run_programs(output, card) || !loads_all_of(program, output)) return;
  const wvi_launch *launch = program->launch;
  wvi_geometry geometry;
  memset(&out->key, 0, sizeof out->key);
  if (!wvi_choose_store_program(launch, program->operand, run_of(output->variant), hides_waits(output, card),
                                card, &out->key.variant, &geometry))
    return;
  wvi_pack_arguments(launch, &out->key.variant, &geometry, 0, &out->arguments);
  if (WVI_TILE_ARGUMENT_BYTES + out->arguments.size > WVI_MAX_ARGUMENT_BYTES) return;
  out->key.operand = (uint16_t)program->operand;
  out->key.keeps_output = program->keeps_output;
  memcpy(out->key.kernel, launch->kernel, wvi_kernel_bytes(launch->kernel));
  out->key_bytes = offsetof(wvi_tile_store_key, kernel) + wvi_kernel_bytes(launch->kernel);
  program->taken = true;
}

void wvi_put_tile_store(wvi_arguments *arguments, const wvi_tile_store *store) {
  if (store->key_bytes) wvi_put_bytes(arguments, store->arguments.bytes, store->arguments.size);
}

void wvi_write_tile_store(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card) {
  const wvi_tile_store_key *key = recipe->second_key_bytes ? recipe->second_key : NULL;
  wvi_line(text, "#define STORE_PROGRAM %d\n#define KEEPS_RESULT %d", key != NULL, !key || key->keeps_output);
  if (key)
    wvi_write_store_program(text, &(wvi_source_part){(const wvi_kernel *)key->kernel, &key->variant},
                            key->operand, card);
}
