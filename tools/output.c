#include "tools/output.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define JSON_STYLE (JSON_INDENT(2) | JSON_REAL_PRECISION(5))

static bool as_json;
static json_t *report;
static int first_error;
static _Atomic(char *) last_checkpoint;

static void note_error(bool failed, int error) {
  if (failed && !first_error) first_error = error;
}

static void write_checkpoint(int signal_number) {
  const char *rest = atomic_exchange(&last_checkpoint, NULL);
  for (ssize_t written = 0; rest && *rest; rest += written)
    if ((written = write(STDOUT_FILENO, rest, strlen(rest))) < 0) break;
  (void)raise(signal_number);
}

void output_choose_json(void) {
  static const int fatal[] = {SIGABRT, SIGBUS, SIGFPE, SIGHUP, SIGILL, SIGINT, SIGSEGV, SIGTERM, SIGTRAP};
  const struct sigaction action = {.sa_handler = write_checkpoint, .sa_flags = (int)SA_RESETHAND};
  as_json = true;
  report = json_object();
  for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
    struct sigaction before;
    if (sigaction(fatal[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
      (void)sigaction(fatal[i], &action, NULL);
  }
}

void output_checkpoint(const char *step) {
  if (!as_json) return;
  json_t *so_far = json_copy(report);
  (void)json_object_set_new(so_far, "ended_in", json_string(step));
  (void)json_object_set_new(so_far, "passed", json_false());
  free(atomic_exchange(&last_checkpoint, json_dumps(so_far, JSON_STYLE)));
  json_decref(so_far);
}

void output_text(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (!as_json) {
    const bool failed = vprintf(format, arguments) < 0 || fflush(stdout) != 0;
    note_error(failed, errno);
  } else if (isatty(STDERR_FILENO)) {
    (void)vfprintf(stderr, format, arguments);
  }
  va_end(arguments);
}

void output_set(const char *key, json_t *value) {
  if (as_json)
    note_error(json_object_set_new(report, key, value) != 0, ENOMEM);
  else
    json_decref(value);
}

void output_append(const char *key, json_t *value) {
  if (!as_json) {
    json_decref(value);
    return;
  }
  if (!json_object_get(report, key)) output_set(key, json_array());
  note_error(json_array_append_new(json_object_get(report, key), value) != 0, ENOMEM);
}

/* A home folder's path holds its user's name. */
static void hide_home(char *text) {
  const char *home = getenv("HOME");
  const size_t length = home ? strlen(home) : 0;
  for (char *at = text; length > 1 && (at = strstr(at, home)); at++) {
    if (at[length] != '/' || (at > text && !strchr(" =:(\"", at[-1]))) continue;
    *at = '~';
    memmove(at + 1, at + length, strlen(at + length) + 1);
  }
}

json_t *output_string(const char *text) {
  if (!text) return json_null();
  char *copy = strdup(text);
  if (!copy) return NULL;
  hide_home(copy);
  json_t *string = json_string(copy);
  if (!string) { /* a path need not be UTF-8 */
    for (char *c = copy; *c; c++)
      if ((unsigned char)*c > 127) *c = '?';
    string = json_string(copy);
  }
  free(copy);
  return string;
}

bool output_finish(void) {
  if (as_json) {
    free(atomic_exchange(&last_checkpoint, NULL));
    const bool failed =
        json_dumpf(report, stdout, JSON_STYLE) != 0 || putchar('\n') == EOF || fflush(stdout) != 0;
    note_error(failed, errno);
    json_decref(report);
  }
  if (first_error)
    (void)fprintf(stderr, "weave-doctor: cannot write the report: %s\n", strerror(first_error));
  return !first_error;
}
