/* Kinds of f32 data on which a product on tensor cores could go wrong, or slow. */
#ifndef VERIFY_FAMILIES_H
#define VERIFY_FAMILIES_H

#include "verify/gemm.h"

/* One entry of a (line is its row) or of b (line is its column). */
typedef struct verify_entry {
    int64_t line, k, length;
    uint64_t *state;
    double parameter;
} verify_entry;

typedef struct verify_family {
    const char *name;
    double (*a)(verify_entry), (*b)(verify_entry);
    double parameter;
    double normwise; /* as in verify_tally */
    bool exact;
} verify_family;

/* Ends with a NULL name. */
extern const verify_family verify_families[];

/* A job on one unbatched f32 product, filled from the family and held to its limits. */
gpunn_status verify_family_create(gpunn_context *context, const verify_family *family,
                                  verify_gemm_spec spec, verify_job **job);

#endif
