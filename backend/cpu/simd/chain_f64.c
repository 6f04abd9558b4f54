/* Runs chains of float64, which have only the links of arithmetic and of folds. See links.h. */
#include "backend/cpu/simd/vector.h"

#define T f64
#include "backend/cpu/simd/chain_parts.inc"

#include "backend/cpu/simd/chain_folds.inc"

#define LINKS "backend/cpu/simd/links.def"
#include "backend/cpu/simd/run_chain.inc"

void VARIANT(wvi_add_chain_f64)(wvi_cpu_loops *loops) { loops->run_chain_f64 = run_chain; }
