/* Compiles device source with the host's C compiler. The text changes only where C cannot take it, and gains
 * an entry point and a few facts for module.c. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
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

int hipsim_temporary_file(char *path) {
  static atomic_uint serial; /* dlopen takes a name that it has seen for the same library */
  snprintf(path, PATH_MAX, "%s/hipsim-%u-XXXXXX", hipsim_text("TMPDIR", "/tmp"), serial++);
  int file = mkostemp(path, O_CLOEXEC);
  if (file < 0) hipsim_violation("cannot create %s: %s", path, strerror(errno));
  return file;
}

/* Reads a file and removes it. */
static hipsim_bytes take_file(const char *path) {
  hipsim_bytes bytes = {0};
  struct stat status;
  FILE *file = fopen(path, "rbe");
  if (!file) return bytes;
  if (!fstat(fileno(file), &status)) {
    bytes.data = hipsim_new((size_t)status.st_size + 1);
    bytes.size = fread(bytes.data, 1, (size_t)status.st_size, file);
  }
  fclose(file);
  unlink(path);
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
  fprintf(out, "const char hipsim_name[] = \"%s\";\n", name);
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

hipsim_bytes hipsim_compile(const char *source, const char *target, hipsim_bytes *log) {
  char source_path[PATH_MAX], object_path[PATH_MAX], log_path[PATH_MAX];
  FILE *out = fdopen(hipsim_temporary_file(source_path), "w");
  if (!out) hipsim_violation("cannot write %s", source_path);
  char *text = rewrite(source);
  fprintf(out, "%s\nconst char hipsim_target[] = \"%s\";\n", text, target);
  fprintf(out, "const unsigned hipsim_object_variant = %u;\n", hipsim_variant());
  write_entry(out, text);
  free(text);
  fclose(out);

  close(hipsim_temporary_file(object_path));
  int log_file = hipsim_temporary_file(log_path);
  bool compiled = run_compiler(source_path, object_path, log_file);
  close(log_file);
  *log = take_file(log_path);
  if (!*hipsim_text("HIPSIM_DEBUG", "")) unlink(source_path);
  if (compiled) return take_file(object_path);
  unlink(object_path);
  return (hipsim_bytes){0};
}

unsigned hipsim_variant(void) {
  const char *inputs[] = {hipsim_text("HIPSIM_FIND", ""), hipsim_text("HIPSIM_REPLACE", ""),
                          hipsim_text("HIPSIM_DEBUG", "")};
  uint32_t hash = 0;
  for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++, hash++)
    for (const char *c = inputs[i]; *c; c++) hash = hash * 31 + (unsigned char)*c;
  return hash;
}
