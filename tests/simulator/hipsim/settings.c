/* The HIPSIM_* variables, and the reporting of broken rules. */
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hipsim.h"

void hipsim_violation(const char *format, ...) {
  char message[1024];
  va_list values;
  va_start(values, format);
  vsnprintf(message, sizeof message, format, values);
  va_end(values);
  fprintf(stderr, "hipsim: %s\n", message);
  abort();
}

void *hipsim_new(size_t bytes) {
  void *memory = calloc(1, bytes);
  if (!memory) hipsim_violation("the host has no room for %zu bytes", bytes);
  return memory;
}

const char *hipsim_text(const char *variable, const char *fallback) {
  const char *text = getenv(variable);
  return text ? text : fallback;
}

long hipsim_number(const char *variable, long fallback) {
  const char *text = getenv(variable);
  if (!text) return fallback;
  char *end;
  long number = strtol(text, &end, 10);
  if (end == text || *end || number < 0) hipsim_violation("%s=%s is not a count", variable, text);
  return number;
}

static const char *card_list(void) { return hipsim_text("HIPSIM_CARDS", "gfx90a:sramecc+:xnack-"); }

int hipsim_card_count(void) {
  const char *list = card_list();
  int count = *list != 0;
  for (; *list; list++) count += *list == ',';
  return count;
}

int hipsim_wave_size_of(const char *target) { return strncmp(target, "gfx1", 4) ? 64 : 32; }

hipsim_card hipsim_describe(int card) {
  const char *entry = card_list();
  for (; card > 0 && *entry; entry++) card -= *entry == ',';
  hipsim_card result = {.compute_units = (int)hipsim_number("HIPSIM_UNITS", 8),
                        .lds_bytes = (int)hipsim_number("HIPSIM_LDS_BYTES", 65536),
                        .max_blocks = (int)hipsim_number("HIPSIM_MAX_BLOCKS", INT32_MAX),
                        .memory_bytes = (size_t)hipsim_number("HIPSIM_MEMORY_MB", 2048) << 20};
  /* An entry is TARGET, TARGET/UNITS or TARGET/UNITS/integrated. */
  const size_t length = strcspn(entry, ",/");
  snprintf(result.target, sizeof result.target, "%.*s", (int)length, entry);
  snprintf(result.processor, sizeof result.processor, "%.*s", (int)strcspn(entry, ",/:"), entry);
  if (entry[length] == '/') {
    char *rest;
    result.compute_units = (int)strtol(entry + length + 1, &rest, 10);
    result.integrated = *rest == '/';
  }
  result.wave_size = hipsim_wave_size_of(entry);
  return result;
}

static struct {
  pthread_mutex_t lock;
  char setting[128];
  long calls; /* that matched, since the setting changed */
  const char *failed;
} failure = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Takes the lock, and starts counting afresh if the setting is new. */
static void follow_setting(void) {
  const char *setting = hipsim_text("HIPSIM_FAIL", "");
  pthread_mutex_lock(&failure.lock);
  if (!strcmp(setting, failure.setting)) return;
  snprintf(failure.setting, sizeof failure.setting, "%s", setting);
  failure.calls = 0;
  failure.failed = NULL;
}

/* The setting is NAME, NAME:N or NAME:N+, where NAME may be "any". */
bool hipsim_should_fail(const char *function) {
  follow_setting();
  const char *setting = failure.setting;
  size_t length = strcspn(setting, ":");
  bool fails = false;
  if (!strncmp(setting, "any", 3) || (length == strlen(function) && !strncmp(setting, function, length))) {
    char *suffix = "+";
    long first = setting[length] ? strtol(setting + length + 1, &suffix, 10) : 1;
    failure.calls++;
    fails = *suffix == '+' ? failure.calls >= first : failure.calls == first;
  }
  if (fails) failure.failed = function;
  pthread_mutex_unlock(&failure.lock);
  return fails;
}

const char *hipsim_failed_function(void) {
  follow_setting();
  const char *function = failure.failed;
  pthread_mutex_unlock(&failure.lock);
  return function;
}
