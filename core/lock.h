/* The planning lock, which guards the edges of the graph. It is never held while compiling, computing or
 * waiting for a device. */
#ifndef WEAVE_CORE_LOCK_H
#define WEAVE_CORE_LOCK_H

void wvi_lock(void);
void wvi_unlock(void);

/* With the lock held: sleeps until some evaluation ends, and wakes those who do. */
void wvi_await_evaluation(void);
void wvi_announce_evaluation(void);

#endif
