/* A private copy of libraries that the process has loaded already, in a link namespace of glibc's.
 *
 * A namespace has its own libc, which knows nothing of the program's threads: it would not set up their
 * locale tables or run their destructors. So all its code runs on one thread of its own, which never ends.
 * Memory must be freed on the side that allocated it. */
#ifndef WEAVE_ROCM_NAMESPACE_H
#define WEAVE_ROCM_NAMESPACE_H

#include <semaphore.h>
#include <stdbool.h>

/* Starts zeroed, and is never moved or freed. */
typedef struct {
  bool has_thread;
  sem_t asked, answered;
  bool (*job)(void *argument);
  void *argument;
  bool result;
  void *libc;
  char ***environment; /* that libc's environ */
} wvi_namespace;

/* False without glibc, under a sanitizer, in a library's constructor, and in a child of fork whose parent has
 * asked. */
bool wvi_namespaces_usable(void);

/* Runs a job on the namespace's thread, with the program's environment, and waits for its result. False if
 * the namespace cannot be made. One caller at a time. */
bool wvi_namespace_run(wvi_namespace *space, bool (*job)(void *argument), void *argument);

/* For jobs. Loads a library and what it needs, or gives NULL. From then on they cannot set a signal's
 * handler, and their static destructors do not run at exit. */
void *wvi_namespace_load(wvi_namespace *space, const char *path);

#endif
