#include "backend/cpu/native/compiler.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/cpu/loops.h"
#include "backend/cpu/native/image.h"
#include "base/control_group.h"
#include "base/settings.h"

#define SYSTEM_PATH "/usr/bin:/bin"
#define ROOM_TO_COMPILE ((size_t)512 << 20)
#define MAX_ARGUMENTS 48

/* GCC and Clang both take these. The first line keeps the bits of the library's own build. */
#define OPTIONS                                                                                              \
  "-std=gnu11 -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-strict-aliasing -fwrapv "            \
  "-O2 -ftree-vectorize -fpeel-loops -fPIC -fno-plt -ffunction-sections -ffreestanding "                     \
  "-fno-stack-protector "                                                                                    \
  "-fno-asynchronous-unwind-tables -w -pipe -c -x c - -o " WVI_PROCESS_OUTPUT
/* Without the first two, GCC leaves a function's instructions for one vector together, and their latency
 * shows. Without the others, it turns a loop's selections into branches that it cannot vectorise. */
#define GCC_OPTIONS "-fschedule-insns -fsched-pressure -fno-thread-jumps -fno-tree-pre"
#define AVX2_OPTIONS "-mavx2 -mfma -mf16c"
#define AVX512_OPTIONS AVX2_OPTIONS " -mavx512f -mavx512bw -mavx512dq -mavx512vl -mprefer-vector-width=512"

wvi_jit_mode wvi_jit_mode_in_use(void) {
  static atomic_int known; /* the mode and 1 */
  if (!known) {
    const char *wanted = getenv("WEAVE_JIT");
    if (!wanted) wanted = "";
    known = 1 + (!wvi_is_switched_on("WEAVE_JIT", true) ? WVI_JIT_OFF
                 : strcmp(wanted, "wait") == 0          ? WVI_JIT_WAIT
                                                        : WVI_JIT_BACKGROUND);
  }
  return (wvi_jit_mode)(known - 1);
}

static const char *target_options(void) {
  const size_t bytes = wvi_cpu_loops_in_use()->vector_bytes;
  return bytes == 64 ? AVX512_OPTIONS : bytes == 32 ? AVX2_OPTIONS : "";
}

static const char *own_options(const wvi_c_compiler *compiler) {
  return strstr(strrchr(compiler->path, '/'), "gcc") ? GCC_OPTIONS : "";
}

static bool is_privileged(void) {
  return getauxval(AT_SECURE) || getuid() != geteuid() || getgid() != getegid();
}

/* Checks a real path and the folders above it. Others may add files to a sticky folder, but not replace ours;
 * so that will do, except for the compiler's own folder, where its assembler is looked for. */
static wv_status check_owners(const char *path) {
  char part[PATH_MAX];
  (void)snprintf(part, sizeof part, "%s", path);
  for (int level = 0;; level++) {
    struct stat facts;
    const char *name = *part ? part : "/";
    if (stat(name, &facts) != 0) return WVI_FAIL(WV_ERR_DEVICE, "%s cannot be examined", name);
    if (level > 1 && (facts.st_mode & S_ISVTX)) facts.st_mode &= ~(mode_t)(S_IWGRP | S_IWOTH);
    if (!wvi_is_private(&facts))
      return WVI_FAIL(WV_ERR_DEVICE, "%s is not used, as another user can write to %s", path, name);
    char *slash = strrchr(part, '/');
    if (!slash) return WV_OK;
    *slash = '\0';
  }
}

/* These stand in for a compiler by the name of a link, keep files of their own, and may start a server. */
static bool is_launcher(const char *path) {
  static const char *const names[] = {"/ccache", "/sccache", "/distcc", "/icecc"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++)
    if (strcmp(strrchr(path, '/'), names[i]) == 0) return true;
  return false;
}

/* Sets the message only for a compiler that is there, and refused. */
static bool try_path(const char *path, wvi_c_compiler *out) {
  struct stat facts;
  if (*path != '/' || !realpath(path, out->path) || stat(out->path, &facts) != 0 || !S_ISREG(facts.st_mode) ||
      access(out->path, X_OK) != 0 || is_launcher(out->path) || check_owners(out->path) != WV_OK)
    return false;
  (void)snprintf(out->identity, sizeof out->identity, "%s %lld %lld " WVI_IMAGE_FORMAT " " OPTIONS " %s %s",
                 out->path, (long long)facts.st_size, (long long)facts.st_mtime, target_options(),
                 own_options(out));
  return true;
}

static bool try_name(const char *name, wvi_c_compiler *out) {
  if (strchr(name, '/')) return try_path(name, out);
  const char *folders = wvi_setting("PATH");
  for (const char *rest = folders ? folders : SYSTEM_PATH; *rest; rest += *rest == ':') {
    const int length = (int)strcspn(rest, ":");
    char path[PATH_MAX];
    if (length && snprintf(path, sizeof path, "%.*s/%s", length, rest, name) < PATH_MAX &&
        try_path(path, out))
      return true;
    rest += length;
  }
  return false;
}

wv_status wvi_find_c_compiler(wvi_c_compiler *out_compiler) {
#ifndef __x86_64__
  return WVI_FAIL(WV_ERR_DEVICE, "Weave has native loops only for x86-64");
#endif
  if (is_privileged()) return WVI_FAIL(WV_ERR_DEVICE, "the process runs with raised privileges");
  const char *chosen = wvi_setting("WEAVE_JIT_COMPILER");
  if (chosen) {
    wvi_set_error("WEAVE_JIT_COMPILER is %s, which is not a compiler's full path or its name on the PATH",
                  chosen);
    return try_name(chosen, out_compiler) ? WV_OK : WV_ERR_DEVICE;
  }
  wvi_set_error("the PATH has none of cc, gcc and clang");
  const bool found =
      try_name("cc", out_compiler) || try_name("gcc", out_compiler) || try_name("clang", out_compiler);
  return found ? WV_OK : WV_ERR_DEVICE;
}

wv_status wvi_check_room_to_compile(void) {
  size_t mapped = 0, resident = 0; /* pages */
  FILE *usage = fopen(WVI_OWN_PROCESS "/statm", "re");
  const bool is_known = usage && fscanf(usage, "%zu %zu", &mapped, &resident) == 2;
  if (usage) (void)fclose(usage);
  if (!is_known) return WVI_FAIL(WV_ERR_DEVICE, WVI_OWN_PROCESS " cannot be read");
  const size_t page = (size_t)sysconf(_SC_PAGESIZE), machine = (size_t)sysconf(_SC_PHYS_PAGES) * page;
  struct rlimit space;
  if (resident * page + ROOM_TO_COMPILE > wvi_min(machine, wvi_control_group_memory(WVI_OWN_PROCESS)) ||
      (getrlimit(RLIMIT_AS, &space) == 0 && mapped * page + ROOM_TO_COMPILE > space.rlim_cur))
    return WVI_FAIL(WV_ERR_MEMORY, "the process is within %zu MiB of a limit on its memory",
                    ROOM_TO_COMPILE >> 20);
  return WV_OK;
}

wv_status wvi_compile_c(const wvi_c_compiler *compiler, const char *source, int milliseconds,
                        const atomic_bool *stop, wvi_code *out_object, bool *out_hung) {
  *out_hung = false;
  if (is_privileged()) return WVI_FAIL(WV_ERR_DEVICE, "the process runs with raised privileges");
  char options[sizeof OPTIONS + sizeof AVX512_OPTIONS + sizeof GCC_OPTIONS],
      search[PATH_MAX + sizeof "PATH=:" SYSTEM_PATH], *rest;
  char *arguments[MAX_ARGUMENTS] = {(char *)compiler->path};
  (void)snprintf(options, sizeof options, "%s %s " OPTIONS, target_options(), own_options(compiler));
  for (int i = 1; (arguments[i] = strtok_r(i == 1 ? options : NULL, " ", &rest)); i++) continue;
  /* The host's variables could change the code. Where TMPDIR points, a crash can leave no report. */
  (void)snprintf(search, sizeof search, "PATH=%.*s:" SYSTEM_PATH,
                 (int)(strrchr(compiler->path, '/') - compiler->path), compiler->path);
  char *const environment[] = {search, "LC_ALL=C", "TMPDIR=/proc/self", NULL};
  return wvi_run_command(&(wvi_command){arguments, environment, source, milliseconds, stop}, out_object,
                         out_hung);
}
