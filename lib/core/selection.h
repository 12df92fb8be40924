/* Applies a list of forced and banned methods, such as "split,-cudnn". */
#ifndef GN_CORE_SELECTION_H
#define GN_CORE_SELECTION_H

#include "core/plan.h"

enum {
    GN_MAX_METHODS = 16
};

/* The methods that may be asked about a problem, best first by rule. */
typedef struct gn_selection {
    const gn_method *method[GN_MAX_METHODS];
    int count;
    bool forced;   /* the list names a method of this operation */
    bool narrowed; /* it forces or bans one */
} gn_selection;

/* Refuses a name that no operation has. */
gpunn_status gn_selection_check(const char *list);

/* Forcing does not reach a child plan, but banning does. */
gn_selection gn_selection_make(const gpunn_context *context, const gn_problem *problem, bool child);

#endif
