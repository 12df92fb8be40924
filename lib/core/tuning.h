/* The tuning file, which keeps the winners of `measure` planning. doc/api.md gives its format. */
#ifndef GN_CORE_TUNING_H
#define GN_CORE_TUNING_H

#include "core/selection.h"

typedef struct gn_tuning gn_tuning;

/* Remakes the stored winner, if there is one for this card and these library versions. */
bool gn_tuning_recall(gpunn_context *context, const gn_problem *problem,
                      const gn_selection *selection, gn_plan **plan);

/* Adds a winner to the user's file, keeping what other processes have added. */
void gn_tuning_store(gpunn_context *context, const gn_problem *problem,
                     const gn_selection *selection, const gn_plan *plan, double seconds);

void gn_tuning_destroy(gn_tuning *tuning);

#endif
