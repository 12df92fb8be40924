#ifndef GPUNN_FFT_H
#define GPUNN_FFT_H
#endif
