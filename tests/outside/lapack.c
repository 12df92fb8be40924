/* LAPACK routines on our solvers, to preload under LAPACK's testers. Only the tester's own calls
 * are taken. We give no partial factors, so a matrix that we refuse goes on to the real routine,
 * which must refuse it too. */
#include <gpunn.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_ARRAYS = 8,
    MOST_BYTES = 132 * 132 * 16 /* of a tester's matrix */
};

static gpunn_context *context;

/* The call in hand. */
static gpunn_type type;
static void *const *argument;
static gpunn_tensor arrays[MOST_ARRAYS];
static int array_count;
static gpunn_tensor *status;

#define NUMBER(index) (*(int *)argument[index])
#define IS(index, letter) ((*(char *)argument[index] & ~32) == (letter))

static void check(gpunn_status outcome)
{
    if (outcome != GPUNN_OK) {
        fprintf(stderr, "%s\n", gpunn_last_error());
        exit(EXIT_FAILURE);
    }
}

static void *real_routine(const char *name)
{
    static void *library;
    library = library ? library : dlopen("liblapack.so.3", RTLD_NOW);
    return dlsym(library, name);
}

static gpunn_type real_type(void)
{
    return type == GPUNN_F32 || type == GPUNN_COMPLEX_F32 ? GPUNN_F32 : GPUNN_F64;
}

static char *entry(const void *host, int leading, int64_t row, int64_t column)
{
    return (char *)host + (size_t)(row + column * leading) * gpunn_type_size(type);
}

static gpunn_tensor *allocate(gpunn_tensor layout)
{
    check(gpunn_memory_allocate(context, gpunn_tensor_bytes(&layout) + 1, &layout.data));
    arrays[array_count] = layout;
    return &arrays[array_count++];
}

static gpunn_tensor *vector(gpunn_type of, int length)
{
    return allocate(gpunn_tensor_vector(nullptr, of, length));
}

/* A column-major matrix on the device, which is a copy of `host` unless that is null. */
static gpunn_tensor *matrix(int rows, int columns, const void *host, int leading)
{
    gpunn_tensor *made = allocate((gpunn_tensor){nullptr, type, 2, {rows, columns}, {1, leading}});
    if (host)
        check(gpunn_memory_transfer(context, host, gpunn_tensor_bytes(made), made->data));
    return made;
}

static gpunn_tensor *transposed(gpunn_tensor *tensor, bool wanted)
{
    *tensor = wanted ? gpunn_tensor_transpose(*tensor, 0, 1) : *tensor;
    return tensor;
}

static void download(const gpunn_tensor *tensor, void *host)
{
    check(gpunn_memory_transfer(context, tensor->data, gpunn_tensor_bytes(tensor), host));
}

/* Multiplies the parts of an entry. */
static void scale(void *element, double real, double imag)
{
    for (int part = 0; part < (type == real_type() ? 1 : 2); part++) {
        if (real_type() == GPUNN_F32)
            ((float *)element)[part] *= (float)(part ? imag : real);
        else
            ((double *)element)[part] *= part ? imag : real;
    }
}

static void conjugate(void *host, int rows, int columns, int leading, bool wanted)
{
    for (int i = 0; i < rows * columns && wanted; i++)
        scale(entry(host, leading, i % rows, i / rows), 1, -1);
}

/* Copies the entries of a column-major result whose row minus column is from `least` to `most`. */
static void fetch(const gpunn_tensor *tensor, void *host, int leading, int least, int most)
{
    static char all[MOST_BYTES];
    download(tensor, all);
    for (int64_t j = 0; j < tensor->shape[1]; j++)
        for (int64_t i = 0; i < tensor->shape[0]; i++)
            if (i - j >= least && i - j <= most)
                memcpy(entry(host, leading, i, j), entry(all, (int)tensor->strides[1], i, j),
                       gpunn_type_size(type));
}

static void fetch_all(const gpunn_tensor *tensor, void *host, int leading)
{
    fetch(tensor, host, leading, -MOST_BYTES, MOST_BYTES);
}

static bool succeeds(gpunn_status outcome)
{
    int32_t value = 0;
    check(outcome);
    download(status, &value);
    fprintf(stderr, "method %s\n", gpunn_context_last_method(context));
    return value == GPUNN_MATRIX_OK;
}

static bool cholesky(bool upper, int n, void *host, int leading)
{
    gpunn_tensor *a = transposed(matrix(n, n, host, leading), upper);
    if (!succeeds(gpunn_cholesky(context, a, a, status)))
        return false;
    fetch(transposed(a, upper), host, leading, upper ? -n : 0, upper ? 0 : n);
    return true;
}

/* xGETRI is given factors, so it inverts the matrix that they were last made from. */
static char factored[MOST_BYTES];
static int factored_leading;

static bool lu(int m, int n, void *host, int leading, int *host_pivots)
{
    gpunn_tensor *a = matrix(m, n, host, leading);
    gpunn_tensor *pivots = vector(GPUNN_I32, m < n ? m : n);
    download(a, factored);
    factored_leading = leading;
    if (!succeeds(gpunn_lu(context, a, a, pivots, status)))
        return false;
    download(a, host);
    download(pivots, host_pivots);
    for (int i = 0; i < pivots->shape[0]; i++)
        host_pivots[i]++;
    return true;
}

/* Solves with a or, if `flips`, its transpose. With `conjugates` that is conjugated too. */
static bool solve(gpunn_solve_params params, gpunn_tensor *a, bool flips, bool conjugates,
                  int columns, void *host, int leading)
{
    int n = (int)a->shape[0];
    conjugate(host, n, columns, leading, conjugates);
    gpunn_tensor *b = matrix(n, columns, host, leading);
    bool solved = succeeds(gpunn_solve(context, &params, transposed(a, flips), b, b, status));
    if (solved)
        download(b, host);
    conjugate(host, n, columns, leading, conjugates);
    return solved;
}

/* Each routine takes the arguments that LAPACK documents, by their positions. */

static bool potrf(void)
{
    return cholesky(IS(0, 'U'), NUMBER(1), argument[2], NUMBER(3));
}

static bool getrf(void)
{
    return lu(NUMBER(0), NUMBER(1), argument[2], NUMBER(3), argument[4]);
}

static bool getri(void)
{
    gpunn_tensor *a = matrix(NUMBER(0), NUMBER(0), factored, factored_leading);
    if (!succeeds(gpunn_inverse(context, a, a, status)))
        return false;
    fetch_all(a, argument[1], NUMBER(2));
    return true;
}

static bool gesv(void)
{
    int n = NUMBER(0);
    return solve((gpunn_solve_params)GPUNN_SOLVE_INIT, matrix(n, n, argument[2], NUMBER(3)), false,
                 false, NUMBER(1), argument[5], NUMBER(6)) &&
           lu(n, n, argument[2], NUMBER(3), argument[4]);
}

static bool posv(void)
{
    int n = NUMBER(1);
    gpunn_solve_params params = {sizeof params, GPUNN_POSITIVE_DEFINITE, 0};
    return solve(params, matrix(n, n, argument[3], NUMBER(4)), IS(0, 'U'), IS(0, 'U'), NUMBER(2),
                 argument[5], NUMBER(6)) &&
           cholesky(IS(0, 'U'), n, argument[3], NUMBER(4));
}

static bool trtrs(void)
{
    bool upper = IS(0, 'U') == IS(1, 'N');
    gpunn_solve_params params = {
        sizeof params, upper ? GPUNN_UPPER_TRIANGULAR : GPUNN_LOWER_TRIANGULAR, IS(2, 'U')};
    return solve(params, matrix(NUMBER(3), NUMBER(3), argument[5], NUMBER(6)), !IS(1, 'N'),
                 IS(1, 'C'), NUMBER(4), argument[7], NUMBER(8));
}

/* xORHR_COL turns our q into reflectors, whose product is q times a diagonal of signs. */
static bool geqrf(void)
{
    static const char *const names[] = {"sorhr_col_", "dorhr_col_", "cunhr_col_", "zunhr_col_"};
    typedef void reconstruction(int *, int *, int *, void *, int *, void *, int *, void *, int *);
    static char signs[MOST_BYTES];
    int m = NUMBER(0);
    int n = NUMBER(1);
    int k = m < n ? m : n;
    gpunn_tensor *q = matrix(m, k, nullptr, m);
    gpunn_tensor *r = matrix(k, n, nullptr, k);
    if (!succeeds(gpunn_qr(context, matrix(m, n, argument[2], NUMBER(3)), q, r, status)))
        return false;
    fetch_all(q, argument[2], NUMBER(3));
    ((reconstruction *)real_routine(names[type - GPUNN_F32]))(
        &m, &k, &(int){1}, argument[2], argument[3], argument[4], &(int){1}, signs, &(int){0});
    fetch(r, argument[2], NUMBER(3), -n, 0);
    for (int i = 0; i < k; i++) {
        const void *sign = entry(signs, 0, i, 0);
        double factor = real_type() == GPUNN_F32 ? *(const float *)sign : *(const double *)sign;
        for (int j = i; j < n; j++)
            scale(entry(argument[2], NUMBER(3), i, j), factor, factor);
    }
    return true;
}

static bool least_squares(gpunn_least_squares_params params, gpunn_tensor *a, bool conjugates,
                          int columns, void *host, int leading)
{
    int m = (int)a->shape[0];
    int n = (int)a->shape[1];
    conjugate(host, m, columns, leading, conjugates);
    gpunn_tensor *x = matrix(n, columns, nullptr, n);
    if (!succeeds(
            gpunn_least_squares(context, &params, a, matrix(m, columns, host, leading), x, status)))
        return false;
    fetch_all(x, host, leading);
    conjugate(host, n, columns, leading, conjugates);
    return true;
}

static bool gels(void)
{
    gpunn_least_squares_params params = {sizeof params, -1, 1};
    gpunn_tensor *a = transposed(matrix(NUMBER(1), NUMBER(2), argument[4], NUMBER(5)), !IS(0, 'N'));
    return least_squares(params, a, !IS(0, 'N'), NUMBER(3), argument[6], NUMBER(7));
}

static bool gelsd(void)
{
    gpunn_least_squares_params params = GPUNN_LEAST_SQUARES_INIT;
    params.cutoff = real_type() == GPUNN_F32 ? *(float *)argument[8] : *(double *)argument[8];
    gpunn_tensor *a = matrix(NUMBER(0), NUMBER(1), argument[3], NUMBER(4));
    gpunn_tensor *values = vector(real_type(), NUMBER(0) < NUMBER(1) ? NUMBER(0) : NUMBER(1));
    if (!succeeds(gpunn_svd(context, a, nullptr, values, nullptr, status)))
        return false;
    download(values, argument[7]);
    return least_squares(params, a, false, NUMBER(2), argument[5], NUMBER(6));
}

static bool syevd(void)
{
    int n = NUMBER(2);
    gpunn_tensor *a = transposed(matrix(n, n, argument[3], NUMBER(4)), IS(1, 'U'));
    gpunn_tensor *values = vector(real_type(), n);
    gpunn_tensor *vectors = IS(0, 'V') ? matrix(n, n, nullptr, n) : nullptr;
    if (!succeeds(gpunn_eigh(context, a, values, vectors, status)))
        return false;
    download(values, argument[5]);
    if (vectors)
        fetch_all(vectors, argument[3], NUMBER(4));
    conjugate(argument[3], n, n, NUMBER(4), IS(1, 'U'));
    return true;
}

/* The driver whose outputs are just a thin SVD. */
static bool gesvj(void)
{
    int m = NUMBER(3);
    int n = NUMBER(4);
    gpunn_tensor *u = matrix(m, n, nullptr, m);
    gpunn_tensor *values = vector(real_type(), n);
    gpunn_tensor *v = matrix(n, n, nullptr, n);
    if (!succeeds(gpunn_svd(context, matrix(m, n, argument[5], NUMBER(6)), u, values,
                            transposed(v, true), status)))
        return false;
    fetch_all(u, argument[5], NUMBER(6));
    download(values, argument[7]);
    fetch_all(transposed(v, true), argument[9], NUMBER(10));
    conjugate(argument[9], n, n, NUMBER(10), true);
    return true;
}

/* The positions of some of a routine's arguments. */
typedef struct routine {
    bool (*run)(void);
    int sides[2];
    int work_length; /* -1 there asks for the length; 0 if it has none */
    int info;
} routine;

static bool is_testers(const void *caller)
{
    Dl_info place;
    return dladdr(caller, &place) && !strstr(place.dli_fname, ".so");
}

/* Whether the call was ours to make. */
static bool attempt(const routine *called, gpunn_type of, void *const *given, bool *done)
{
    argument = given;
    type = of;
    if (NUMBER(called->sides[0]) == 0 || NUMBER(called->sides[1]) == 0 ||
        (called->work_length && NUMBER(called->work_length) < 0))
        return false;
    if (!context)
        check(gpunn_context_create(nullptr, nullptr, &context));
    status = allocate((gpunn_tensor){.type = GPUNN_I32});
    *done = called->run();
    while (array_count > 0)
        check(gpunn_memory_free(context, arrays[--array_count].data));
    return true;
}

/* One list serves every routine, and passes on the strings' lengths too. */
#define FIVE(T, x) T x##0, T x##1, T x##2, T x##3, T x##4
#define TWENTY(T) FIVE(T, a), FIVE(T, b), FIVE(T, c), FIVE(T, d)

#define DEFINE(name, of, ...)                                                                      \
    [[gnu::visibility("default")]] void name(TWENTY(void *));                                      \
    void name(TWENTY(void *))                                                                      \
    {                                                                                              \
        static const routine called = {__VA_ARGS__};                                               \
        void *const given[] = {TWENTY()};                                                          \
        bool done = false;                                                                         \
        bool ours = is_testers(__builtin_return_address(0)) && attempt(&called, of, given, &done); \
        *(int *)given[called.info] = 0;                                                            \
        if (!done)                                                                                 \
            ((typeof(&(name)))real_routine(#name))(TWENTY());                                      \
        if (ours && !done && *(int *)given[called.info] == 0)                                      \
            fprintf(stderr, "%s failed a matrix that LAPACK takes\n", #name);                      \
    }

/* The complex forms may have more work arrays. */
#define DEFINE_ALL(real, complex, more, first, second, work, info)                                 \
    DEFINE(s##real##_, GPUNN_F32, real, {first, second}, work, info)                               \
    DEFINE(d##real##_, GPUNN_F64, real, {first, second}, work, info)                               \
    DEFINE(c##complex##_, GPUNN_COMPLEX_F32, real, {first, second}, work, (info) + (more))         \
    DEFINE(z##complex##_, GPUNN_COMPLEX_F64, real, {first, second}, work, (info) + (more))

DEFINE_ALL(potrf, potrf, 0, 1, 1, 0, 4)
DEFINE_ALL(getrf, getrf, 0, 0, 1, 0, 5)
DEFINE_ALL(getri, getri, 0, 0, 0, 5, 6)
DEFINE_ALL(gesv, gesv, 0, 0, 1, 0, 7)
DEFINE_ALL(posv, posv, 0, 1, 2, 0, 7)
DEFINE_ALL(trtrs, trtrs, 0, 3, 4, 0, 9)
DEFINE_ALL(geqrf, geqrf, 0, 0, 1, 6, 7)
DEFINE_ALL(gels, gels, 0, 1, 2, 9, 10)
DEFINE_ALL(gelsd, gelsd, 1, 0, 1, 11, 13)
DEFINE_ALL(syevd, heevd, 2, 2, 2, 7, 10)
DEFINE_ALL(gesvj, gesvj, 2, 3, 4, 0, 13)
