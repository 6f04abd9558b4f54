#include "backend/rocm/platform/rocblas_files.h"

#include <glob.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Writes a path, and says whether it can be read. */
WVI_PRINTF(2, 3) static bool is_readable(char path[PATH_MAX], const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = vsnprintf(path, PATH_MAX, format, arguments);
  va_end(arguments);
  return length < PATH_MAX && access(path, R_OK) == 0;
}

/* The folder is taken as it is, whatever characters it has. Free the result with globfree. */
static glob_t list_matches(const char *folder, const char *pattern) {
  char whole[3 * PATH_MAX] = "";
  for (; *folder; folder++)
    wvi_append(whole, sizeof whole, strchr("*?[\\", *folder) ? "\\%c" : "%c", *folder);
  wvi_append(whole, sizeof whole, "/%s", pattern);
  glob_t found = {0};
  if (glob(whole, 0, NULL, &found) != 0) found.gl_pathc = 0;
  return found;
}

static bool find_in(const char *folder, int hip_major, char path[PATH_MAX]) {
  /* ROCm 5 changed the soname from 0 to 3 on its way. Since then it has been two less than HIP's. */
  return is_readable(path, "%s/librocblas.so.%d", folder, hip_major - 2) ||
         (hip_major == 5 && is_readable(path, "%s/librocblas.so.0", folder)) ||
         is_readable(path, "%s/librocblas.so", folder);
}

wv_status wvi_rocblas_locate(const char *runtime_folder, int hip_major, char out_path[PATH_MAX]) {
  if (find_in(runtime_folder, hip_major, out_path)) return WV_OK;
  /* AMD's pip wheels have the runtime in _rocm_sdk_core/lib, and the libraries in a package beside that. */
  glob_t wheels = list_matches(runtime_folder, "../../_rocm_sdk_libraries*/lib");
  bool found = false;
  for (size_t i = 0; i < wheels.gl_pathc && !found; i++)
    found = find_in(wheels.gl_pathv[i], hip_major, out_path);
  globfree(&wheels);
  if (found) return WV_OK;
  return WVI_FAIL(
      WV_ERR_DEVICE,
      "there is no rocBLAS for HIP %d in %s; install the package librocblas-dev (Debian, Ubuntu), "
      "rocblas (AMD) or rocm[libraries] (pip)",
      hip_major, runtime_folder);
}

typedef struct {
  char processor[64]; /* "gfx90a" */
  const char *xnack;  /* "-xnack+", "-xnack-" or "" */
  bool lazy, enters_subfolder;
} kernel_query;

/* The index is a file for each processor, or one for them all beside a code object for each. */
static wv_status check_index(const char *kernels, const kernel_query *q) {
  char subfolder[PATH_MAX], file[PATH_MAX];
  const bool enters =
      q->enters_subfolder && (is_readable(subfolder, "%s/%s%s", kernels, q->processor, q->xnack) ||
                              is_readable(subfolder, "%s/%s", kernels, q->processor));
  const char *folder = enters ? subfolder : kernels;
  if (is_readable(file, "%s/TensileLibrary_%s.dat", folder, q->processor) ||
      (q->lazy && is_readable(file, "%s/TensileLibrary_lazy_%s.dat", folder, q->processor)) ||
      (is_readable(file, "%s/TensileLibrary.dat", folder) &&
       is_readable(file, "%s/TensileLibrary_%s.co", folder, q->processor)))
    return WV_OK;
  return WVI_FAIL(WV_ERR_DEVICE, "rocBLAS has no kernels for %s in %s", q->processor, folder);
}

/* 4 for "librocblas.so.4.4", or a link to it. The releases whose soname is 0 are versions 2.x. */
static long major_version_of(const char *library) {
  static const char stem[] = "/librocblas.so.";
  char real[PATH_MAX];
  const char *name = realpath(library, real) ? strstr(real, stem) : NULL;
  const long number = name ? strtol(name + strlen(stem), NULL, 10) : -1;
  return number == 0 ? 2 : number;
}

/* Debian's builds look in rocblas/VERSION/library, where releases of other major versions may lie too. */
static wv_status check_versioned(const char *folder, long major, const kernel_query *q, bool *found) {
  glob_t places = list_matches(folder, "rocblas/[0-9]*/library");
  wv_status status = WV_OK;
  for (size_t i = 0; i < places.gl_pathc && status == WV_OK; i++) {
    if (strtol(places.gl_pathv[i] + strlen(folder) + strlen("/rocblas/"), NULL, 10) != major) continue;
    *found = true;
    status = check_index(places.gl_pathv[i], q);
  }
  globfree(&places);
  return status;
}

wv_status wvi_rocblas_check_kernels(const char *library, const char *target, bool loads_lazily) {
  static const char *const places[] = {"../../Tensile/library", "library", "../rocblas/library",
                                       "../Tensile/library"};
  const char *chosen = getenv("ROCBLAS_TENSILE_LIBPATH");
  /* ROCm 5.2 does not look into a processor's folder under a path that the user gave. */
  kernel_query q = {.xnack = strstr(target, ":xnack+")   ? "-xnack+"
                             : strstr(target, ":xnack-") ? "-xnack-"
                                                         : "",
                    .lazy = loads_lazily,
                    .enters_subfolder = loads_lazily || !chosen};
  wvi_append(q.processor, sizeof q.processor, "%.*s", (int)strcspn(target, ":"), target);
  if (chosen) return check_index(chosen, &q);

  char folder[PATH_MAX] = "", path[PATH_MAX];
  const char *slash = strrchr(library, '/');
  wvi_append(folder, sizeof folder, "%.*s", slash ? (int)(slash - library) : 0, library);
  /* Versions differ in which of these places they try first, so each that exists must do. */
  bool found = false;
  for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
    if (!is_readable(path, "%s/%s", folder, places[i])) continue;
    found = true;
    WVI_TRY(check_index(path, &q));
  }
  WVI_TRY(check_versioned(folder, major_version_of(library), &q, &found));
  return is_readable(path, "%s/rocblas/library", folder) || !found ? check_index(path, &q) : WV_OK;
}
