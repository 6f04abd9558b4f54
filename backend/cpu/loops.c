/* Chooses the instruction set, once. */
#include "backend/cpu/loops.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define ADD_VARIANT(variant, bytes)                                                                          \
  (wvi_add_steps_##variant(&loops), wvi_add_math_##variant(&loops), wvi_add_folds_##variant(&loops),         \
   wvi_add_moves_##variant(&loops), wvi_add_chain_##variant(&loops), wvi_add_products_##variant(&loops),     \
   wvi_add_chain_f64_##variant(&loops), wvi_add_integers_##variant(&loops),                                  \
   wvi_add_networks_##variant(&loops), wvi_add_fft_##variant(&loops), wvi_add_packed_##variant(&loops),      \
   wvi_add_windows_##variant(&loops), wvi_add_small_products_##variant(&loops),                              \
   wvi_add_attention_##variant(&loops), loops.name = #variant, loops.vector_bytes = (bytes))

static wvi_cpu_loops loops;

/* The baseline goes in first, as the others leave out the loops that they would not speed up. */
static void choose(void) {
  ADD_VARIANT(baseline, 16);
#ifdef WVI_X86_VARIANTS
  const char *wanted = getenv("WEAVE_CPU_ISA");
  if (!wanted) wanted = "";
  __builtin_cpu_init();
  /* Every processor with these two also has F16C. */
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (!avx2 || strcmp(wanted, "baseline") == 0) return;
  if (!avx512 || strcmp(wanted, "avx2") == 0)
    ADD_VARIANT(avx2, 32);
  else
    ADD_VARIANT(avx512, 64);
#endif
}

const wvi_cpu_loops *wvi_cpu_loops_in_use(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, choose);
  return &loops;
}

wvi_loop *wvi_loop_of(const wvi_cpu_loops *table, const wvi_step *steps, const wvi_step *step) {
  const int type = steps[step->arg[step->op == WVI_OP_WHERE]].type;
  if (step->op == WVI_OP_CAST) return table->casts[step->type][type];
  if (step->op == WVI_OP_NARROW) return table->narrow[step->stored];
  if (type == WV_FLOAT32 && wvi_is_half(step->stored) && table->low_precision[step->op])
    return table->low_precision[step->op];
  return table->steps[type][step->op];
}
