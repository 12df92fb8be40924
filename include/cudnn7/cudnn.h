/* Comes before cuDNN's own cudnn.h with `gpunn-config --cflags cudnn7`, and adds the calls of
 * cuDNN 7 to it. */
#ifndef GPUNN_CUDNN7_CUDNN_H
#define GPUNN_CUDNN7_CUDNN_H

#pragma GCC system_header

#include_next <cudnn.h>

#include "gpunn_cudnn7.h"

#endif
