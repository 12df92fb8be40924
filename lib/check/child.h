/* Runs a program with a time limit and collects what it writes. */
#ifndef GN_CHECK_CHILD_H
#define GN_CHECK_CHILD_H

#include "discover/pool.h"

typedef struct gn_child {
    int error;           /* an errno, if it could not be started */
    const char *answers; /* from descriptor 3 */
    const char *output;  /* from stdout and stderr */
    bool timed_out;
    int signal; /* that ended it, or 0 */
} gn_child;

/* The first argument is the program's path. It is killed after `timeout` seconds without an answer.
 */
gn_child gn_child_run(gn_pool *pool, gn_list arguments, gn_list environment, int timeout);

#endif
