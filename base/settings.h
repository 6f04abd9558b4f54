/* Variables that name files, which a privileged process must not trust. */
#ifndef WEAVE_BASE_SETTINGS_H
#define WEAVE_BASE_SETTINGS_H

#include <limits.h>

/* An environment variable; NULL if it is unset or empty, or if the process runs with raised privileges. */
const char *wvi_setting(const char *variable);

/* Gives "$variable/child" in folder; NULL if the variable is not set. */
const char *wvi_setting_folder(const char *variable, const char *child, char folder[PATH_MAX]);

#endif
