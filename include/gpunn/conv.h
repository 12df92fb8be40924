#ifndef GPUNN_CONV_H
#define GPUNN_CONV_H
#endif
