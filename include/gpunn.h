/* libgpunn: convolution, GEMM and FFT on NVIDIA GPUs and on the CPU. Programs include this file. */
#ifndef GPUNN_H
#define GPUNN_H

#include <gpunn/check.h>
#include <gpunn/context.h>
#include <gpunn/conv.h>
#include <gpunn/dynamic.h>
#include <gpunn/fft.h>
#include <gpunn/gemm.h>
#include <gpunn/layers.h>
#include <gpunn/memory.h>
#include <gpunn/solve.h>
#include <gpunn/status.h>
#include <gpunn/stream.h>
#include <gpunn/tensor.h>

#endif
