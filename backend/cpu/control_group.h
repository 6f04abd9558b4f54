/* A container's share of the machine. A process that goes beyond it is killed, not refused. */
#ifndef WEAVE_CPU_CONTROL_GROUP_H
#define WEAVE_CPU_CONTROL_GROUP_H

#include <stddef.h>

/* The least memory limit of the process's control groups and those above them; SIZE_MAX if there is none.
 * `membership` is /proc/self/cgroup, and `mount` is /sys/fs/cgroup. */
size_t wvi_control_group_memory(const char *membership, const char *mount);

#endif
