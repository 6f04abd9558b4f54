/* Memory for nodes. Each thread keeps some that it has freed, which spares most nodes a malloc and a free.
 */
#ifndef WEAVE_CORE_NODE_POOL_H
#define WEAVE_CORE_NODE_POOL_H

#include "core/array.h"

/* Room for a node with so many words after its struct; NULL if the host has no memory. Only `pooled` is set.
 */
wv_array *wvi_node_allocate(size_t words);

/* Takes any node from the above, or from malloc with `pooled` false. */
void wvi_node_free(wv_array *a);

#endif
