/* For a program that compiles a family's kernels for a target, and looks at their machine code. Its usage is
 * PROGRAM TARGET [all], where `all` asks for every variant. */
#ifndef WEAVE_TESTS_AMD_INSPECTION_H
#define WEAVE_TESTS_AMD_INSPECTION_H

#include "code_object.h"
#include "testing.h"
#include "tools/offline.h"

static wvi_gpu *gpu;
static bool all;
static int kernel_count, flaws;

static void require(bool condition, const wvi_program *program, const char *flaw) {
  if (!condition) printf("%s %s\n", program->name, flaw);
  flaws += !condition;
}

static inline void require_no_spills(const wvi_program *program, const wvi_code *code) {
  require(!code_metadata(code, ".private_segment_fixed_size"), program, "uses scratch memory");
  require(!code_metadata(code, ".vgpr_spill_count") && !code_metadata(code, ".sgpr_spill_count"), program,
          "spills");
}

/* The program's main function. `options` lacks only the target. */
static int run_inspection(int argc, char **argv, offline_options options, struct CMUnitTest test) {
  if (argc < 2) return EXIT_FAILURE;
  all = argc > 2;
  options.target = argv[1];
  if (offline_open(&options, &gpu) != WV_OK) {
    puts(wv_last_error());
    return EXIT_FAILURE;
  }
  const struct CMUnitTest tests[] = {test};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

#endif
