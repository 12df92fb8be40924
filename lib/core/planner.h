/* Chooses a method for a problem: from the tuning file, by timing, or by rule. */
#ifndef GN_CORE_PLANNER_H
#define GN_CORE_PLANNER_H

#include "core/selection.h"

/* Plans a valid problem with a nonempty output, reserves the workspace, and words the choice. */
gpunn_status gn_planner_choose(gpunn_context *context, const gn_problem *problem, gn_plan **plan,
                               char choice[GN_MESSAGE_SIZE]);

/* Asks one method for one variant. */
gpunn_status gn_plan_create(gpunn_context *context, const gn_problem *problem,
                            const gn_method *method, int variant, gn_plan **plan);

/* NULL is allowed. */
void gn_plan_destroy(gpunn_context *context, gn_plan *plan);

/* Times every variant of every selected method on scratch buffers, and gives the fastest. */
gpunn_status gn_measure(gpunn_context *context, const gn_problem *problem,
                        const gn_selection *selection, gn_plan **plan, double *seconds);

#endif
