#include "backend/rocm/platform/solver.h"

#include <string.h>

wv_status wvi_solver_bind(const wvi_library *solver, const wvi_library *blas, const wvi_typed_symbol *symbols,
                          size_t count, const char *letters, void *tables, size_t table_bytes) {
  for (size_t type = 0; type < 4; type++) {
    for (const wvi_typed_symbol *s = symbols; s < symbols + count; s++) {
      char name[64] = "";
      wvi_append(name, sizeof name, "%s%c%s", s->start, letters[type],
                 type < 2 ? s->real_end : s->complex_end);
      WVI_TRY(wvi_library_bind(strstr(name, "blas") ? blas : solver, &(wvi_symbol){name, s->offset, true}, 1,
                               (char *)tables + type * table_bytes));
    }
  }
  return WV_OK;
}
