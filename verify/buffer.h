/* A tensor with a host and a device copy, guard bands around it, and random contents. */
#ifndef VERIFY_BUFFER_H
#define VERIFY_BUFFER_H

#include <gpunn.h>

#include <complex.h>

#ifndef CMPLX /* glibc defines it for GCC only */
#define CMPLX(real, imag) __builtin_complex((double)(real), (double)(imag))
#endif

typedef struct verify_buffer {
    gpunn_context *context;    /* NULL: this buffer does not exist */
    gpunn_tensor host, device; /* one layout, at each copy's address */
    unsigned char *host_base, *device_base;
    size_t bytes; /* of each copy, with its guard bands */
} verify_buffer;

/* Allocates both copies of `layout`, whose data is ignored, `offset` elements past an aligned
 * address. Every host byte starts as 0xff, which is NaN in each floating-point type. */
gpunn_status verify_buffer_create(gpunn_context *context, const gpunn_tensor *layout, int offset,
                                  verify_buffer *buffer);
void verify_buffer_destroy(verify_buffer *buffer);

/* Fills the host elements with standard normal values; one seed gives the same ones. */
void verify_buffer_randomize(verify_buffer *buffer, uint64_t seed);

/* Host to device, guard bands included. */
gpunn_status verify_buffer_upload(const verify_buffer *buffer);

/* The element `offset` elements from a host tensor's data, of any type. */
double complex verify_get(const gpunn_tensor *tensor, int64_t offset);
void verify_set(const gpunn_tensor *tensor, int64_t offset, double complex value);

int64_t verify_count(const gpunn_tensor *tensor);

/* The index of the position-th element in row-major order, and an index's offset in elements. */
void verify_unravel(const gpunn_tensor *tensor, int64_t position, int64_t *index);
int64_t verify_offset(const gpunn_tensor *tensor, const int64_t *index);

/* A tensor's elements as `count` evenly spaced runs, for loops to which order does not matter. */
typedef struct verify_runs {
    gpunn_tensor outer;
    int64_t count, length, stride;
} verify_runs;

verify_runs verify_runs_of(const gpunn_tensor *tensor);
int64_t verify_run_offset(const verify_runs *runs, int64_t run);

/* Seeded generators: 64 bits, [0, 1), and the standard normal. */
uint64_t verify_random(uint64_t *state);
double verify_uniform(uint64_t *state);
double verify_normal(uint64_t *state);

#endif
