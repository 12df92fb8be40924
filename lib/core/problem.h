/* Turns a call's arguments into a problem, and a problem into text. */
#ifndef GN_CORE_PROBLEM_H
#define GN_CORE_PROBLEM_H

#include "core/plan.h"

/* Makes only the checks that reading the request needs, and sets only the gn_problem_size bytes
 * that identify the problem. gn_problem_complete marks the remaining operands as absent. */
gpunn_status gn_problem_build(const gn_request *request, gpunn_precision precision,
                              size_t workspace_limit, gn_problem *problem);
void gn_problem_complete(gn_problem *problem);

static inline size_t gn_problem_size(const gn_problem *problem)
{
    return offsetof(gn_problem, operand) + problem->operand_count * sizeof(gpunn_tensor);
}

/* Whether every output is empty. */
bool gn_problem_is_empty(const gn_problem *problem);

/* Checks each tensor, the operation's own rules, and that no output overlaps itself. */
gpunn_status gn_problem_validate(const gn_problem *problem);

/* One line that differs for different problems. The tuning file stores it. */
void gn_problem_print(const gn_problem *problem, char text[GN_MESSAGE_SIZE]);

#endif
