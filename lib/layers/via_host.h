/* A method for any operation whose last CPU method can stand in for our kernels. The first
 * output reaches that method with its contents only if beta is not 0. */
#ifndef GN_LAYERS_VIA_HOST_H
#define GN_LAYERS_VIA_HOST_H

#include "core/plan.h"

extern const gn_method gn_via_host;

#endif
