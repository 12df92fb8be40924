/* Host arrays and gpunn_arrays as tensors. Column-major storage makes a tensor's axes an array's
 * dimensions in reverse: H x W x C x N is [N, C, W, H]. */
#ifndef GPUNN_OCTAVE_ARRAYS_H
#define GPUNN_OCTAVE_ARRAYS_H

#include "device.h"

bool array_is_on_device(const mxArray *array);

/* The array where it lies, with at least two axes. `name` is for messages. */
gpunn_tensor array_read(const mxArray *array, const char *name);

/* A copy of a dense host tensor on the device. */
gpunn_tensor array_upload(gpunn_tensor tensor);

/* A host array for a row-major tensor, whose elements are not set. */
mxArray *array_create(const gpunn_tensor *tensor);

/* Waits for a row-major tensor on the device, and copies it. */
mxArray *array_download(const gpunn_tensor *tensor);

/* Keeps a row-major tensor from device_take, and returns what a gpunn_array holds of it: the
 * block's number, the type and the dimensions. */
mxArray *array_keep(const gpunn_tensor *tensor);

#endif
