#include "base/control_group.h"

#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Version 1 has a hierarchy of groups for each controller, and version 2 one for all. Both may be in use. */
typedef struct {
  const char *controller;                 /* NULL for version 2 */
  size_t (*limit_of)(const char *folder); /* 0 if the group sets none */
} hierarchy;

static FILE *open_in(const char *folder, const char *name) {
  char path[PATH_MAX];
  return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
}

/* A number of a file's first line, counted from 0. No limit is written "max" or -1, and gives 0. */
static size_t read_number(const char *folder, const char *name, int index) {
  char text[64] = "", *at = text;
  FILE *file = open_in(folder, name);
  if (!file) return 0;
  long long number = 0;
  if (fgets(text, sizeof text, file))
    for (int i = 0; i <= index; i++) number = strtoll(at, &at, 10);
  (void)fclose(file);
  return number < 0 ? 0 : (size_t)number;
}

static size_t whole_cores(size_t quota, size_t period) {
  return quota && period ? (quota - 1) / period + 1 : 0;
}

static size_t memory_in_v1(const char *folder) { return read_number(folder, "memory.limit_in_bytes", 0); }

static size_t memory_in_v2(const char *folder) { return read_number(folder, "memory.max", 0); }

static size_t cores_in_v1(const char *folder) {
  return whole_cores(read_number(folder, "cpu.cfs_quota_us", 0), read_number(folder, "cpu.cfs_period_us", 0));
}

static size_t cores_in_v2(const char *folder) {
  return whole_cores(read_number(folder, "cpu.max", 0), read_number(folder, "cpu.max", 1));
}

/* Whether a name is one of a list with commas. */
static bool is_listed(const char *name, const char *list) {
  const size_t length = strlen(name);
  for (const char *at = list; (at = strstr(at, name)); at += length)
    if ((at == list || at[-1] == ',') && (at[length] == ',' || at[length] == '\0')) return true;
  return false;
}

/* The path of the process's group, for the caller to free, from a line such as "4:cpu,cpuacct:/a/b". */
static char *group_in(const hierarchy *h, const char *process) {
  FILE *file = open_in(process, "cgroup");
  if (!file) return NULL;
  char *line = NULL, *group = NULL;
  for (size_t capacity = 0; !group && getline(&line, &capacity, file) > 0;) {
    char *rest = line;
    (void)strsep(&rest, ":");
    const char *controllers = strsep(&rest, ":");
    if (rest && (h->controller ? is_listed(h->controller, controllers) : !*controllers))
      group = strdup(strsep(&rest, "\n"));
  }
  free(line);
  (void)fclose(file);
  return group;
}

/* The table of mounts writes a space or the like as a backslash and three octal digits. */
static char *unescape(char *path) {
  char *to = path;
  for (const char *from = path; *from; to++) {
    const bool escaped = *from == '\\' && strspn(from + 1, "01234567") >= 3;
    *to = escaped ? (char)((from[1] - '0') * 64 + (from[2] - '0') * 8 + (from[3] - '0')) : *from;
    from += escaped ? 4 : 1;
  }
  *to = '\0';
  return path;
}

/* The rest of a group's path below the group that a mount has at its top; NULL if it is not below. */
static const char *path_below(const char *top, const char *group) {
  if (strncmp(top, "/..", 3) == 0) return ""; /* the top is above our namespace, and the way down is hidden */
  const size_t length = strcmp(top, "/") == 0 ? 0 : strlen(top);
  return strncmp(group, top, length) == 0 && (group[length] == '/' || !group[length]) ? group + length : NULL;
}

/* Goes up from a group to the top of a mount, if this line mounts the hierarchy:
 * "37 36 0:33 TOP FOLDER rw shared:9 - cgroup cgroup rw,cpu,cpuacct". */
static size_t least_in_mount(const hierarchy *h, const char *group, char *line, size_t least) {
  enum { TOP = 3, FOLDER, FIELD_COUNT };
  char *fields[FIELD_COUNT], *rest = strstr(line, " - ");
  if (!rest) return least;
  *rest = '\0';
  rest += strlen(" - ");
  const char *type = strsep(&rest, " ");
  (void)strsep(&rest, " ");
  if (!rest || strcmp(type, h->controller ? "cgroup" : "cgroup2") != 0) return least;
  if (h->controller && !is_listed(h->controller, strsep(&rest, "\n"))) return least;
  for (int i = 0; i < FIELD_COUNT; i++) fields[i] = strsep(&line, " ");
  const char *below = fields[FOLDER] ? path_below(unescape(fields[TOP]), group) : NULL;
  char folder[PATH_MAX];
  if (!below || snprintf(folder, sizeof folder, "%s%s", unescape(fields[FOLDER]), below) >= PATH_MAX)
    return least;
  for (;;) {
    const size_t limit = h->limit_of(folder);
    if (limit && limit < least) least = limit;
    char *slash = strrchr(folder + strlen(fields[FOLDER]), '/');
    if (!slash) return least;
    *slash = '\0';
  }
}

static size_t least_in_hierarchy(const hierarchy *h, const char *process, size_t least) {
  char *group = group_in(h, process), *line = NULL;
  FILE *mounts = group ? open_in(process, "mountinfo") : NULL;
  for (size_t capacity = 0; mounts && getline(&line, &capacity, mounts) > 0;)
    least = least_in_mount(h, group, line, least);
  if (mounts) (void)fclose(mounts);
  free(line);
  free(group);
  return least;
}

static size_t least_limit(const char *process, hierarchy version_1, hierarchy version_2) {
  int cancel_state;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  const size_t least =
      least_in_hierarchy(&version_2, process, least_in_hierarchy(&version_1, process, SIZE_MAX));
  pthread_setcancelstate(cancel_state, NULL);
  return least;
}

size_t wvi_control_group_memory(const char *process) {
  return least_limit(process, (hierarchy){"memory", memory_in_v1}, (hierarchy){NULL, memory_in_v2});
}

size_t wvi_control_group_cores(const char *process) {
  return least_limit(process, (hierarchy){"cpu", cores_in_v1}, (hierarchy){NULL, cores_in_v2});
}
