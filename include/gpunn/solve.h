#ifndef GPUNN_SOLVE_H
#define GPUNN_SOLVE_H

#endif
