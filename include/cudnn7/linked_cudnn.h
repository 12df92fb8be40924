/* The cudnn.h of a tree from `gpunn-config --link-root DIR cudnn7`, which holds both of these. */
#include "gpunn_real_cudnn.h"

#include "gpunn_cudnn7.h"
