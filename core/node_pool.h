/* Memory for nodes. Each thread keeps some that it has freed, which spares most nodes a malloc and a free.
 */
#ifndef WEAVE_CORE_NODE_POOL_H
#define WEAVE_CORE_NODE_POOL_H

#include "core/array.h"

/* A node with room for so many words after its struct; NULL if the host has no memory. The struct is zeroed
 * but for `pooled` and `serial`, which is above the one given. */
wv_array *wvi_node_allocate(size_t words, uint64_t serial);

/* Takes a list, linked by `next_dead`, of nodes from the above or from malloc with `pooled` false. */
void wvi_nodes_free(wv_array *first);

#endif
