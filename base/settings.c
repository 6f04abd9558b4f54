#include "base/settings.h"

#include <stdio.h>
#include <stdlib.h>

const char *wvi_setting(const char *variable) {
  const char *value = secure_getenv(variable);
  return value && *value ? value : NULL;
}

const char *wvi_setting_folder(const char *variable, const char *child, char folder[PATH_MAX]) {
  const char *parent = wvi_setting(variable);
  return parent && snprintf(folder, PATH_MAX, "%s/%s", parent, child) < PATH_MAX ? folder : NULL;
}
