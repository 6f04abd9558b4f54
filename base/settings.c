#include "base/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

const char *wvi_setting(const char *variable) {
  const char *value = secure_getenv(variable);
  return value && *value ? value : NULL;
}

const char *wvi_setting_folder(const char *variable, const char *child, char folder[PATH_MAX]) {
  const char *parent = wvi_setting(variable);
  return parent && snprintf(folder, PATH_MAX, "%s/%s", parent, child) < PATH_MAX ? folder : NULL;
}

bool wvi_is_switched_on(const char *variable, bool by_default) {
  static const char *const words[][2] = {{"off", "on"}, {"no", "yes"}, {"false", "true"}, {"0", "1"}};
  const char *value = getenv(variable);
  for (size_t i = 0; value && i < sizeof words / sizeof *words; i++)
    if (strcasecmp(value, words[i][!by_default]) == 0) return !by_default;
  return by_default;
}
