#ifndef GPUNN_LAYERS_H
#define GPUNN_LAYERS_H

#endif
