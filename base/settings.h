/* Environment variables. A privileged process must not trust those that name files. */
#ifndef WEAVE_BASE_SETTINGS_H
#define WEAVE_BASE_SETTINGS_H

#include <limits.h>
#include <stdbool.h>

/* An environment variable; NULL if it is unset or empty, or if the process runs with raised privileges. */
const char *wvi_setting(const char *variable);

/* Gives "$variable/child" in folder; NULL if the variable is not set. */
const char *wvi_setting_folder(const char *variable, const char *child, char folder[PATH_MAX]);

/* A variable that says on, yes, true or 1; or off, no, false or 0; in either case of letters. */
bool wvi_is_switched_on(const char *variable, bool by_default);

#endif
