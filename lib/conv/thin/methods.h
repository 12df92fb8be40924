#ifndef GN_CONV_THIN_METHODS_H
#define GN_CONV_THIN_METHODS_H

#include "conv/conv.h"

#define GN_CONV_THIN_METHODS

#endif
