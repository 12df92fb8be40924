/* Turns a call's arguments into a problem, and a problem into text. */
#ifndef GN_CORE_PROBLEM_H
#define GN_CORE_PROBLEM_H

#include "core/plan.h"

/* Makes only the checks that reading the request needs. */
gpunn_status gn_problem_build(const gn_request *request, gpunn_precision precision,
                              size_t workspace_limit, gn_problem *problem);

/* Checks each tensor, the operation's own rules, and that the output does not overlap itself. */
gpunn_status gn_problem_validate(const gn_problem *problem);

/* One line that differs for different problems. The tuning file stores it. */
void gn_problem_print(const gn_problem *problem, char text[GN_MESSAGE_SIZE]);

#endif
