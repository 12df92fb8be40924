/* The CPU computes every layer in f64, on short runs of elements that it reads and writes here. */
#ifndef GN_LAYERS_RUNS_H
#define GN_LAYERS_RUNS_H

#include "core/tensor.h"

/* `offset` and `stride` count elements from `data`. The type is real, u8 or i32. `values` has room
 * for whole groups of lanes. */
void gn_run_read(gpunn_type type, const void *data, int64_t offset, int64_t stride, int count,
                 double *values);
void gn_run_write(gpunn_type type, void *data, int64_t offset, int64_t stride, int count,
                  const double *values);

#endif
