/* Finds LAPACK and its routines. lapack_threads.c runs them. */
#include "backend/cpu/lapack.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/activity.h"

/* Room for OpenBLAS with its first buffer, and for Fortran's runtime, which exits if it gets no memory. */
#define LOADING_BYTES ((size_t)224 << 20)

typedef struct {
  const char *const *names;
  void *handle;
  char reason[512]; /* why the first name did not load */
} search;

static bool bind(void *library, const char *name, void *pointer) {
  void *address = dlsym(library, name);
  memcpy(pointer, (const void *)&address, sizeof address);
  return address != NULL;
}

static wv_status bind_routines(void *library, const char *path, char prefix, wvi_lapack_routines *of) {
  const bool real = prefix == 's' || prefix == 'd';
  const struct {
    const char *name;
    void *pointer;
  } wanted[] = {{"getrf", &of->getrf},
                {"getrs", &of->getrs},
                {"trsm", &of->trsm},
                {"trsv", &of->trsv},
                {"potrf", &of->potrf},
                {"geqrf", &of->geqrf},
                {real ? "orgqr" : "ungqr", &of->orgqr},
                {real ? "syevd" : "heevd", real ? (void *)&of->syevd : (void *)&of->heevd},
                {"gesdd", real ? (void *)&of->real_gesdd : (void *)&of->complex_gesdd},
                {"geev", real ? (void *)&of->real_geev : (void *)&of->complex_geev}};
  for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++) {
    char name[16];
    (void)snprintf(name, sizeof name, "%c%s_", prefix, wanted[i].name);
    if (!bind(library, name, wanted[i].pointer))
      return WVI_FAIL(WV_ERR_DEVICE, "%s is not a LAPACK: it has no function %s", path, name);
  }
  return WV_OK;
}

static bool bind_openblas(void *library, wvi_openblas *out) {
  wvi_openblas found;
  (void)bind(library, "blas_thread_shutdown_", &found.stop_threads); /* a serial build has none */
  const bool whole = bind(library, "openblas_get_config", &found.configuration) &&
                     bind(library, "openblas_get_parallel", &found.threading) &&
                     bind(library, "openblas_set_num_threads", &found.set_threads);
  if (!bind(library, "blas_memory_alloc", &found.take_buffer) ||
      !bind(library, "blas_memory_free", &found.return_buffer))
    found.take_buffer = NULL;
  *out = whole ? found : (wvi_openblas){0};
  return whole;
}

static void open_first(search *s) {
  for (const char *const *name = s->names; *name && !s->handle; name++) {
    s->handle = dlopen(*name, RTLD_LAZY | RTLD_LOCAL);
    if (!s->handle && !*s->reason) (void)snprintf(s->reason, sizeof s->reason, "%s", dlerror());
  }
}

/* OpenBLAS starts a thread for each core that it sees as it loads, and ends the process if one is refused. So
 * the thread that loads it sees one core. Its build on OpenMP starts none, and cannot be told of more cores
 * later; that one, like any other library, is loaded again as it expects. Returns whether it sees one core.
 */
static bool open_library(search *s) {
  cpu_set_t all, one;
  const int core = sched_getcpu();
  CPU_ZERO(&one);
  if (core >= 0) CPU_SET((size_t)core, &one);
  const bool narrowed =
      sched_getaffinity(0, sizeof all, &all) == 0 && sched_setaffinity(0, sizeof one, &one) == 0;
  open_first(s);
  if (narrowed) (void)sched_setaffinity(0, sizeof all, &all);
  wvi_openblas openblas;
  if (!s->handle || !narrowed) return false;
  if (bind_openblas(s->handle, &openblas) && openblas.threading() != WVI_OPENBLAS_OPENMP) return true;
  (void)dlclose(s->handle);
  s->handle = NULL;
  open_first(s);
  return false;
}

static int is_openblas(struct dl_phdr_info *object, size_t size, void *unused) {
  (void)size, (void)unused;
  return strstr(object->dlpi_name, "/libopenblas.") || strstr(object->dlpi_name, "/libopenblasp.");
}

static wv_status load(wvi_lapack *lapack) {
  /* The first is Fedora's name for the build on POSIX threads. */
  static const char *const usual[] = {"libopenblasp.so.0", "libopenblas.so.0", "liblapack.so.3", NULL};
  const char *chosen = secure_getenv("WEAVE_LAPACK_LIBRARY");
  if (chosen && !*chosen) chosen = NULL;
  search s = {.names = chosen ? (const char *const[]){chosen, NULL} : usual};
  static enum { UNKNOWN, OURS, THEIRS } owner; /* which a failed attempt must not change */
  if (owner == UNKNOWN) owner = dl_iterate_phdr(is_openblas, NULL) ? THEIRS : OURS;
  if (!wvi_has_address_space(LOADING_BYTES)) return WVI_FAIL(WV_ERR_MEMORY, "out of host memory for LAPACK");
  const bool sees_one_core = open_library(&s);
  if (!s.handle && chosen)
    return WVI_FAIL(WV_ERR_DEVICE, "cannot load LAPACK from WEAVE_LAPACK_LIBRARY (%s)", s.reason);
  if (!s.handle)
    return WVI_FAIL(WV_ERR_DEVICE, "there is no LAPACK (libopenblas.so.0 or liblapack.so.3); install the "
                                   "package libopenblas0 (Debian, Ubuntu) or openblas-threads (Fedora)");
  struct link_map *map = NULL;
  const bool known = dlinfo(s.handle, RTLD_DI_LINKMAP, (void *)&map) == 0;
  (void)snprintf(lapack->path, sizeof lapack->path, "%s", known ? map->l_name : "LAPACK");
  for (int i = 0; i < 4; i++)
    WVI_TRY(bind_routines(s.handle, lapack->path, "sdcz"[i], &lapack -> of[WV_FLOAT32 + i]));
  lapack->ours = bind_openblas(s.handle, &lapack->openblas) && sees_one_core && owner == OURS;
  if (lapack->openblas.configuration && strstr(lapack->openblas.configuration(), "USE64BITINT"))
    return WVI_FAIL(WV_ERR_DEVICE, "%s takes 64-bit integers, not 32-bit ones", lapack->path);
  return WV_OK;
}

wv_status wvi_lapack_find(const wvi_lapack **out_lapack) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static wvi_lapack lapack;
  static bool loaded;
  wvi_activity_begin();
  pthread_mutex_lock(&lock);
  const wv_status status = loaded ? WV_OK : load(&lapack);
  loaded = status == WV_OK;
  pthread_mutex_unlock(&lock);
  wvi_activity_end();
  *out_lapack = &lapack;
  return status;
}
