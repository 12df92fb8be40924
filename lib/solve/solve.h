#ifndef GN_SOLVE_SOLVE_H
#define GN_SOLVE_SOLVE_H

#define GN_SOLVE_OPERATIONS

#endif
