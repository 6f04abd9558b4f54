/* Who may use a file, carried over to the file that replaces it. */
#ifndef WEAVE_IO_PERMISSIONS_H
#define WEAVE_IO_PERMISSIONS_H

#include <stdbool.h>
#include <sys/types.h>

/* All zeros stands for no file, and leaves a new one to the umask. */
typedef struct {
  bool known;
  uid_t owner;
  gid_t group;
  mode_t mode;
  size_t acl_bytes;
  char acl[2048]; /* the POSIX access control list, as the kernel gives it: 8 bytes an entry */
} wvi_permissions;

/* Those of the file that `path` leads to, if it is a regular one. */
wvi_permissions wvi_permissions_of(const char *path);

/* Takes away whatever access `other` does not give as well. */
void wvi_permissions_intersect(wvi_permissions *permissions, const wvi_permissions *other);

/* The mode to create the file with: private, until wvi_permissions_apply has run. */
mode_t wvi_permissions_initial_mode(const wvi_permissions *permissions);

/* Gives them to a new file, as far as the process may. What it cannot keep never widens the access. */
void wvi_permissions_apply(const wvi_permissions *permissions, int descriptor);

#endif
