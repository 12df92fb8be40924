#ifndef GPUNN_CHECK_H
#define GPUNN_CHECK_H
#endif
