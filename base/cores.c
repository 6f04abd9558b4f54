#include "base/cores.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/activity.h"
#include "base/control_group.h"

/* Linux refuses a mask with fewer bits than it has cores, of which there can be this many. */
#define MOST_CORES 8192

static _Atomic size_t quota; /* 0 until it is read */

/* A child may be moved to another control group. */
static void forget_quota(void) { quota = 0; }

__attribute__((constructor(WVI_FORK_INNER_LOCK))) static void guard_fork(void) {
  (void)pthread_atfork(NULL, NULL, forget_quota);
}

static size_t allowed_cores(void) {
  cpu_set_t mask[MOST_CORES / CPU_SETSIZE];
  const long count = sched_getaffinity(0, sizeof mask, mask) == 0 ? CPU_COUNT_S(sizeof mask, mask)
                                                                  : sysconf(_SC_NPROCESSORS_ONLN);
  return count < 1 ? 1 : (size_t)count;
}

size_t wvi_core_count(void) {
  if (!quota) quota = wvi_control_group_cores(WVI_OWN_PROCESS);
  const size_t allowed = allowed_cores();
  return allowed < quota ? allowed : quota;
}
