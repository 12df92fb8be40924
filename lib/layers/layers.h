#ifndef GN_LAYERS_LAYERS_H
#define GN_LAYERS_LAYERS_H

#include "layers/map.h"

#define GN_LAYERS_OPERATIONS &gn_map_operation,

#endif
