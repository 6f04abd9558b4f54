/* Chooses between the forms of a launch, by the time that launches like it have taken. */
#ifndef WEAVE_CPU_NATIVE_CHOICE_H
#define WEAVE_CPU_NATIVE_CHOICE_H

#include "backend/cpu/native/program.h"
#include "backend/cpu/native/unrolled.h"

/* In the units of a tile's cost. A smaller launch is mostly the host's time, and is never timed. */
#define WVI_LEAST_NATIVE_COST ((size_t)1 << 14)

static inline size_t wvi_program_cost(const wvi_tile_program *program) {
  return program->tiling.outer_tiles * program->tiling.reduced_tiles * program->tiling.tile_cost;
}

/* What a tile program keeps for this. It starts zeroed. */
typedef struct {
  uint64_t key;               /* shared by the programs that are likely to have the same loops */
  wvi_native_program *native; /* or NULL; its owner destroys it */
  bool has_none;
} wvi_native_form;

typedef enum { WVI_TILED, WVI_NATIVE, WVI_UNROLLED, WVI_CPU_FORMS } wvi_cpu_form;

typedef struct {
  struct wvi_kernel_record *record; /* NULL if the launch is not being timed */
  int64_t start;
  size_t cost;
  wvi_cpu_form form;
  bool is_trial;
} wvi_native_turn;

/* Before and after a run of programs that are launched as one. The first may put native programs in their
 * places, or fill in `out_unrolled`, which then runs instead. Neither can fail: whatever goes wrong leaves
 * the tile programs. */
wvi_native_turn wvi_choose_forms(const wvi_tile_program **programs, wvi_native_form *const *forms, int count,
                                 wvi_unrolled *out_unrolled);
void wvi_note_time(const wvi_native_turn *turn);

#endif
