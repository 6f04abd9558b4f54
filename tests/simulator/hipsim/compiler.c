/* Compiles device source with the host's C compiler. The text changes only where C cannot take it, and gains
 * an entry point and a few facts for module.c. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hipsim.h"

int hipsim_temporary_file(char *path, const char *folder) {
  static atomic_uint serial; /* dlopen takes a name that it has seen for the same library */
  snprintf(path, PATH_MAX, "%s/hipsim-%u-XXXXXX", folder ? folder : hipsim_text("TMPDIR", "/tmp"), serial++);
  int file = mkostemp(path, O_CLOEXEC);
  if (file < 0) hipsim_violation("cannot create %s: %s", path, strerror(errno));
  return file;
}

static hipsim_bytes read_file(const char *path) {
  hipsim_bytes bytes = {0};
  struct stat status;
  FILE *file = fopen(path, "rbe");
  if (!file) return bytes;
  if (!fstat(fileno(file), &status)) {
    bytes.data = hipsim_new((size_t)status.st_size + 1);
    bytes.size = fread(bytes.data, 1, (size_t)status.st_size, file);
  }
  fclose(file);
  return bytes;
}

static char *replace_all(const char *text, const char *from, const char *to) {
  char *result = NULL;
  size_t size;
  FILE *out = open_memstream(&result, &size);
  if (!out) hipsim_violation("the host is out of memory");
  for (const char *match; *from && (match = strstr(text, from)); text = match + strlen(from))
    fprintf(out, "%.*s%s", (int)(match - text), text, to);
  fputs(text, out);
  fclose(out);
  return result;
}

static char *rewrite(const char *source) {
  static const char *const changes[][2] = {
      {"extern \"C\"", ""},
      {"__attribute__((shared))", "HIPSIM_LDS"},
      {"__attribute__((global, amdgpu_flat_work_group_size(", "HIPSIM_SAME(HIPSIM_SAME(HIPSIM_BOUNDS("}};
  char *text = replace_all(source, hipsim_text("HIPSIM_FIND", ""), hipsim_text("HIPSIM_REPLACE", ""));
  for (size_t i = 0; i < sizeof changes / sizeof *changes; i++) {
    char *changed = replace_all(text, changes[i][0], changes[i][1]);
    free(text);
    text = changed;
  }
  return text;
}

/* Finds the line "KERNEL(threads) name(type parameter)", and writes what the simulator calls it through. */
static void write_entry(FILE *out, const char *text) {
  const char *at = strstr(text, "\nKERNEL(");
  if (!at) return;
  at += strlen("\nKERNEL(");
  for (int depth = 1; depth && *at; at++) depth += (*at == '(') - (*at == ')');
  char name[512], type[128];
  if (sscanf(at, " %511[^( \n] ( %127[^)]", name, type) != 2) return;
  size_t length = strlen(type);
  while (length && (isalnum((unsigned char)type[length - 1]) || type[length - 1] == '_')) length--;
  type[length] = 0;
  fprintf(out, "const char hipsim_name[] = HIPSIM_TEXT(%s);\n", name);
  fprintf(out, "const unsigned hipsim_argument_bytes = sizeof(%s);\n", type);
  fprintf(out, "void hipsim_entry(void *p) { %s(*(%s *)p); }\n", name, type);
}

static bool run_compiler(char *source, char *object, int log) {
  char *command[] = {HIPSIM_COMPILER,
                     HIPSIM_COMPILER_FLAGS,
                     *hipsim_text("HIPSIM_DEBUG", "") ? "-g" : "-s",
                     "-include",
                     HIPSIM_PRELUDE,
                     "-o",
                     object,
                     "-x",
                     "c",
                     source,
                     "-x",
                     "none",
                     HIPSIM_CORE_LIBRARY,
                     NULL};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
  pid_t child;
  int error = posix_spawnp(&child, command[0], &actions, NULL, command, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error) hipsim_violation("cannot run %s: %s", command[0], strerror(error));
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status == 0;
}

static uint64_t hash_text(uint64_t hash, const char *text) {
  do hash = (hash ^ (unsigned char)*text) * 0x100000001b3U;
  while (*text++);
  return hash;
}

uint64_t hipsim_variant(void) {
  struct stat library = {0};
  stat(HIPSIM_CORE_LIBRARY, &library);
  uint64_t hash = hash_text((uint64_t)library.st_mtime, hipsim_text("HIPSIM_DEBUG", ""));
  return hash_text(hash_text(hash, hipsim_text("HIPSIM_FIND", "")), hipsim_text("HIPSIM_REPLACE", ""));
}

static void write_source(char *path, const char *text) {
  FILE *out = fdopen(hipsim_temporary_file(path, NULL), "w");
  if (!out) hipsim_violation("cannot write %s", path);
  fprintf(out, "%s\n", text);
  write_entry(out, text);
  fclose(out);
}

/* The shared object for a text, from the folder HIPSIM_CACHE if it is there. */
static hipsim_bytes build(const char *text, hipsim_bytes *log) {
  char source_path[PATH_MAX], object_path[PATH_MAX], log_path[PATH_MAX], cached_path[PATH_MAX];
  const char *cache = *hipsim_text("HIPSIM_DEBUG", "") ? NULL : hipsim_text("HIPSIM_CACHE", NULL);
  if (cache) {
    mkdir(cache, S_IRWXU);
    snprintf(cached_path, PATH_MAX, "%s/%016" PRIx64, cache, hash_text(hipsim_variant(), text));
    hipsim_bytes cached = read_file(cached_path);
    if (cached.data) return cached;
  }
  write_source(source_path, text);
  close(hipsim_temporary_file(object_path, cache));
  int log_file = hipsim_temporary_file(log_path, NULL);
  hipsim_bytes object =
      run_compiler(source_path, object_path, log_file) ? read_file(object_path) : (hipsim_bytes){0};
  close(log_file);
  free(log->data);
  *log = read_file(log_path);
  unlink(log_path);
  if (!*hipsim_text("HIPSIM_DEBUG", "")) unlink(source_path);
  if (!object.data || !cache || rename(object_path, cached_path)) unlink(object_path);
  return object;
}

/* Most kernels are the same text for both wave sizes, but for the definition of WAVE. Where that is right for
 * the target and nothing needs a constant, it becomes a variable, and one cached object serves both. */
static hipsim_bytes build_for_any_wave(const char *text, int wave_size, hipsim_bytes *log) {
  char definition[32];
  snprintf(definition, sizeof definition, "#define WAVE %d\n", wave_size);
  char *general = replace_all(text, definition, "#define WAVE hipsim_wave_size\n");
  hipsim_bytes object = build(general, log);
  free(general);
  return object;
}

hipsim_bytes hipsim_compile(const char *source, const char *target, hipsim_bytes *log) {
  char *text = rewrite(source);
  hipsim_bytes object = build_for_any_wave(text, hipsim_wave_size_of(target), log);
  if (!object.data) object = build(text, log);
  free(text);
  if (!object.data) return object;

  hipsim_code_header header = {.variant = hipsim_variant(), .object_bytes = object.size};
  snprintf(header.target, sizeof header.target, "%s", target);
  hipsim_bytes code = {hipsim_new(sizeof header + object.size + 1), sizeof header + object.size};
  memcpy(code.data, &header, sizeof header);
  memcpy(code.data + sizeof header, object.data, object.size);
  free(object.data);
  return code;
}
