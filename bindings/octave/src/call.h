/* The gateway's call by name, which gpunn_call.m describes. */
#ifndef GPUNN_OCTAVE_CALL_H
#define GPUNN_OCTAVE_CALL_H

#include "device.h"

/* Text that lasts for this call of the gateway. `what` is for the message if it is none. */
char *text_of(const mxArray *array, const char *what);

/* given: the call's name, a cell of names and arrays, a cell of the outputs' names, and options. */
void call(int result_count, mxArray **results, int count, const mxArray **given);

#endif
