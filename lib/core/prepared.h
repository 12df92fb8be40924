/* Runs plans on prepared constants. */
#ifndef GN_CORE_PREPARED_H
#define GN_CORE_PREPARED_H

#include "core/plan.h"

/* As gn_plan_run, with the kept forms of those factors that are prepared constants. Missing forms
 * are added if `may_allocate`. */
gpunn_status gn_prepared_run(gpunn_context *context, const gn_problem *problem, const gn_plan *plan,
                             bool may_allocate, gn_arguments *arguments);

#endif
