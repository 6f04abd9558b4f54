/* What stands before the loops of a source: the text that the ready-made loops are built from, and the scalar
 * ops that these loops use. */
#include <string.h>

#include "backend/codegen/scalars.h"
#include "backend/cpu/native/source.h"

/* Files that the build embeds. */
extern const char *const wvi_native_start_code, *const wvi_native_types_code, *const wvi_native_fold_code;
extern const char *const wvi_native_integer_code, *const wvi_native_complex_code, *const wvi_view_code;
extern const char *const wvi_vector_code, *const wvi_vector_float_code;
extern const char *const wvi_math_code, *const wvi_math_float_code, *const wvi_math_angles_code;
extern const char *const wvi_math_exp_code, *const wvi_math_log_code, *const wvi_math_power_code;

static const struct {
  const char *line;
  const char *const *code;
} includes[] = {{"#include \"backend/cpu/view.h\"", &wvi_view_code},
                {"#include \"backend/cpu/simd/vector.h\"", &wvi_vector_code},
                {"#include \"backend/cpu/simd/vector_float.inc\"", &wvi_vector_float_code},
                {"#include \"backend/cpu/simd/math.h\"", &wvi_math_code},
                {"#include \"backend/cpu/simd/math_float.inc\"", &wvi_math_float_code},
                {"#include \"backend/cpu/simd/math_angles.inc\"", &wvi_math_angles_code},
                {"#include \"backend/cpu/simd/math_exp.inc\"", &wvi_math_exp_code},
                {"#include \"backend/cpu/simd/math_log.inc\"", &wvi_math_log_code},
                {"#include \"backend/cpu/simd/math_power.inc\"", &wvi_math_power_code},
                {"#include \"backend/cpu/native/native_integer.inc\"", &wvi_native_integer_code},
                {"#include \"backend/cpu/native/native_complex.inc\"", &wvi_native_complex_code},
                {"#include \"backend/cpu/native/native_fold.inc\"", &wvi_native_fold_code}};

/* Pastes a file, with those of `includes` in their places. What it needs of any other is there already. */
static void paste_file(wvi_text *text, const char *code) {
  for (const char *line; (line = strstr(code, "#include ")); code = line + strcspn(line, "\n")) {
    wvi_paste_part(text, code, (size_t)(line - code));
    for (size_t i = 0; i < sizeof includes / sizeof *includes; i++)
      if (strncmp(line, includes[i].line, strlen(includes[i].line)) == 0) paste_file(text, *includes[i].code);
  }
  wvi_paste(text, code);
}

void wvi_write_native_source(wvi_text *text, const wvi_cpu_loops *variant,
                             const wvi_loop_description *const *loops, int count) {
  wvi_line(text, "#define WVI_VARIANT_%s", variant->name);
  wvi_paste(text, wvi_native_start_code);
  wvi_paste(text, wvi_scalar_types_code);
  wvi_paste(text, wvi_scalar_convert_code);
  wvi_paste(text, wvi_scalar_half_code);
  paste_file(text, wvi_native_types_code);
  wvi_used_ops used = {0};
  for (int i = 0; i < count; i++) wvi_note_steps(&used, loops[i]->steps, loops[i]->step_count);
  wvi_define_used_ops(text, &used, "");
  for (int i = 0; i < count; i++) wvi_write_native_loop(text, variant->vector_bytes, loops[i], i);
}
