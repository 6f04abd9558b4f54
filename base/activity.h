/* Activities: the stretches of work, such as an evaluation, that a fork must not cut in two. A fork waits for
 * those of other threads, so a lock that is taken only inside them needs no fork handler. A thread is not
 * cancelled inside one. It computes in the default floating-point environment. Helper threads are covered by
 * the activity that waits for them, and begin none. */
#ifndef WEAVE_BASE_ACTIVITY_H
#define WEAVE_BASE_ACTIVITY_H

#include <stdbool.h>
#include <stdint.h>

/* The priorities of the constructors that register fork handlers. A fork runs the last one first. */
#define WVI_FORK_INNER_LOCK 101 /* a lock under which no other is taken */
#define WVI_FORK_PLANNING_LOCK 102
#define WVI_FORK_ACTIVITIES 103

/* They nest, and only the outermost counts. Hold no lock when beginning one. */
void wvi_activity_begin(void);
void wvi_activity_end(void);

/* Whether this thread is inside one. */
bool wvi_activity_is_under_way(void);

/* A clock that ticks when an activity begins. All that ran at a time before wvi_activity_oldest have ended.
 */
uint64_t wvi_activity_now(void);
uint64_t wvi_activity_oldest(void);

#endif
