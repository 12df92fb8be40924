/* The table of layouts, with one host's names filled in. */
#ifndef GN_DISCOVER_LAYOUTS_H
#define GN_DISCOVER_LAYOUTS_H

#include "discover/search.h"

typedef enum gn_row_kind {
    GN_ROW_CUDNN_HINT,
    GN_ROW_CUDA_HINT,
    GN_ROW_DEFAULT_ROOT,
    GN_ROW_ROOT,
    GN_ROW_INNER,
    GN_ROW_SIBLING,
    GN_ROW_LIBDIR,
    GN_ROW_INCLUDEDIR,
    GN_ROW_DRIVERDIR
} gn_row_kind;

gn_list gn_layout_rows(const gn_search *search, gn_row_kind kind);

/* The folders under `root` that match the rows of a kind, without links. `root` may be NULL. */
gn_list gn_layout_folders(const gn_search *search, const char *root, gn_row_kind kind);

/* The root of which this is a library, include or program folder; else the folder itself. */
const char *gn_root_of(const gn_search *search, const char *folder);

/* Adds the other roots of the same install. */
void gn_add_siblings(const gn_search *search, gn_list *roots);

#endif
