/* What the help for other people's builds shares: one search, and the files of each library. */
#ifndef GN_CHECK_TOOLKIT_H
#define GN_CHECK_TOOLKIT_H

#include "discover/fix.h"

#include <gpunn/check.h>

typedef struct gn_toolkit {
    gn_pool pool;
    gn_search search;
    gpunn_check_options options;
    const char *argument; /* the library or the folder */
    bool cudnn7;
    const char *text; /* the result */
} gn_toolkit;

/* Opens the search, calls `work`, and copies its text to `text` unless that is NULL. */
gpunn_status gn_toolkit_run(const gpunn_check_options *options, gn_toolkit *toolkit,
                            gpunn_status (*work)(gn_toolkit *toolkit), char **text);

/* The copy that a build should use, even if gpunn could not; or NULL. */
gn_copy *gn_toolkit_copy(gn_search *search, gn_family family);

/* The include folders of CUDA itself for a copy, which wheels and Nix spread over several. */
gn_list gn_toolkit_includes(gn_search *search, const gn_copy *copy);

/* The folder of our installed headers with that name, such as "cudnn7". */
const char *gn_own_headers(gn_pool *pool, const char *name);

#endif
