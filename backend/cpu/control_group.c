#include "backend/cpu/control_group.h"

#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The text is empty if the file cannot be read. */
static void read_text(const char *path, char *text, size_t size) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  const ssize_t length = file < 0 ? 0 : read(file, text, size - 1);
  text[length < 0 ? 0 : length] = '\0';
  if (file >= 0) close(file);
}

/* Walks up from a group, shortening its path. A container may see only the top, which is then its own. */
static size_t least_limit(const char *mount, const char *hierarchy, char *group, const char *file,
                          size_t least) {
  for (;;) {
    char path[PATH_MAX], text[32] = "";
    if (snprintf(path, sizeof path, "%s%s%s/%s", mount, hierarchy, group, file) < PATH_MAX)
      read_text(path, text, sizeof text);
    const size_t limit = strtoull(text, NULL, 10); /* 0 for "max" */
    if (limit && limit < least) least = limit;
    char *slash = strrchr(group, '/');
    if (!slash) return least;
    *slash = '\0';
  }
}

size_t wvi_control_group_memory(const char *membership, const char *mount) {
  static const char version_1[] = ":memory:", version_2[] = "0::";
  char lines[4096], *rest = NULL;
  read_text(membership, lines, sizeof lines);
  size_t least = SIZE_MAX;
  for (char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
    char *controller = strstr(line, version_1);
    if (controller)
      least = least_limit(mount, "/memory", controller + strlen(version_1), "memory.limit_in_bytes", least);
    else if (strncmp(line, version_2, strlen(version_2)) == 0)
      least = least_limit(mount, "", line + strlen(version_2), "memory.max", least);
  }
  return least;
}
