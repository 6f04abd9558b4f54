/* A container's share of the machine. A process is killed if it goes beyond its memory, and stopped for the
 * rest of a period once it has used its CPU time. */
#ifndef WEAVE_BASE_CONTROL_GROUP_H
#define WEAVE_BASE_CONTROL_GROUP_H

#include <stddef.h>

#define WVI_OWN_PROCESS "/proc/self"

/* The least limit of a process's control groups, of either version, and of those above them; SIZE_MAX if
 * there is none. `process` is the folder that has its files `cgroup` and `mountinfo`. A quota is rounded up
 * to whole cores. */
size_t wvi_control_group_memory(const char *process);
size_t wvi_control_group_cores(const char *process);

#endif
