/* The four Fortran GEMMs on gpunn_gemm, to preload under the reference BLAS's testers. Whole arrays
 * go to the device and back, so the testers also see a write to an input or to the padding. */
#include <gpunn.h>

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct array {
    gpunn_tensor matrix;
    void *host;
    size_t bytes;
} array;

static gpunn_context *context;
static gpunn_context *spare; /* for what a forced method declines */

static void check(gpunn_status status)
{
    if (status != GPUNN_OK) {
        fprintf(stderr, "%s\n", gpunn_last_error());
        exit(EXIT_FAILURE);
    }
}

/* The matrix has this shape after `form` is applied to its column-major storage. */
static array upload(gpunn_type type, int form, int rows, int columns, void *host, int leading)
{
    bool as_stored = form == 'N';
    array made = {gpunn_tensor_matrix(nullptr, type, rows, columns), host,
                  (size_t)leading * (size_t)(as_stored ? columns : rows) * gpunn_type_size(type)};
    made.matrix.strides[!as_stored] = 1;
    made.matrix.strides[as_stored] = leading;
    check(gpunn_memory_allocate(context, made.bytes, &made.matrix.data));
    check(gpunn_memory_transfer(context, host, made.bytes, made.matrix.data));
    return made;
}

static double part(gpunn_type type, const void *scalar, int index)
{
    if (index > 0 && (type == GPUNN_F32 || type == GPUNN_F64))
        return 0;
    bool single = type == GPUNN_F32 || type == GPUNN_COMPLEX_F32;
    return single ? ((const float *)scalar)[index] : ((const double *)scalar)[index];
}

#define PARAMETERS                                                                                 \
    const unsigned char *form_a, const unsigned char *form_b, const int *m, const int *n,          \
        const int *k, const void *alpha, void *a, const int *lda, void *b, const int *ldb,         \
        const void *beta, void *c, const int *ldc

static void gemm(gpunn_type type, PARAMETERS)
{
    if (!context) {
        gpunn_options options = GPUNN_OPTIONS_INIT;
        options.methods = "portable,blas,repack";
        check(gpunn_context_create(nullptr, nullptr, &context));
        check(gpunn_context_create(nullptr, &options, &spare));
    }
    gpunn_gemm_params params = GPUNN_GEMM_INIT;
    params.alpha = part(type, alpha, 0);
    params.alpha_imag = part(type, alpha, 1);
    params.beta = part(type, beta, 0);
    params.beta_imag = part(type, beta, 1);
    params.conjugate_a = toupper(*form_a) == 'C';
    params.conjugate_b = toupper(*form_b) == 'C';
    const array arrays[] = {upload(type, toupper(*form_a), *m, *k, a, *lda),
                            upload(type, toupper(*form_b), *k, *n, b, *ldb),
                            upload(type, 'N', *m, *n, c, *ldc)};
    gpunn_context *used = context;
    gpunn_status status =
        gpunn_gemm(used, &params, &arrays[0].matrix, &arrays[1].matrix, &arrays[2].matrix);
    if (status == GPUNN_ERROR_UNSUPPORTED && getenv("GPUNN_METHOD")) {
        used = spare;
        status = gpunn_gemm(used, &params, &arrays[0].matrix, &arrays[1].matrix, &arrays[2].matrix);
    }
    check(status);
    for (const array *each = arrays; each < arrays + 3; each++) {
        check(gpunn_memory_transfer(context, each->matrix.data, each->bytes, each->host));
        check(gpunn_memory_free(context, each->matrix.data));
    }
    printf("method %s\n", *m > 0 && *n > 0 ? gpunn_context_last_method(used) : "none");
}

#define DEFINE_GEMM(name, type)                                                                    \
    [[gnu::visibility("default")]] void name(PARAMETERS);                                          \
    void name(PARAMETERS)                                                                          \
    {                                                                                              \
        gemm(type, form_a, form_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);                  \
    }

DEFINE_GEMM(sgemm_, GPUNN_F32)
DEFINE_GEMM(dgemm_, GPUNN_F64)
DEFINE_GEMM(cgemm_, GPUNN_COMPLEX_F32)
DEFINE_GEMM(zgemm_, GPUNN_COMPLEX_F64)
