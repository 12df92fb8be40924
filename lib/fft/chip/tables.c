/* The twiddles of an on-chip transform, and the chirp of Bluestein's convolution. */
#include "fft/chip/chip.h"

#include <math.h>
#include <stdlib.h>

static gn_exact chirp(const fft_shape *shape, int64_t index)
{
    return gn_fft_root(index * index, 2 * (int64_t)shape->chirp_length);
}

static void put_entry(const fft_shape *shape, void *host, int start, int columns, int row,
                      int column, gn_exact value)
{
    int width = fft_interleave(shape);
    gn_fft_put(shape->wide, host, start + (row / width * columns + column) * width + row % width,
               value);
}

/* The kernel's own passes over the convolution's digits, which leave the spectrum in its order. */
static void transform_in_place(const fft_shape *shape, const gn_exact *roots, gn_exact *values,
                               gn_exact *held)
{
    int length = fft_padded_length(shape);
    for (int pass = shape->chirp_digit; pass < shape->digits; pass++) {
        int radix = shape->radix[pass];
        int weight = fft_signal_weight(shape, pass);
        for (int butterfly = 0; butterfly < length / radix; butterfly++) {
            int later = butterfly % weight;
            gn_exact *at = values + (butterfly - later) * radix + later;
            for (int j = 0; j < radix; j++)
                held[j] = at[j * weight];
            for (int k = 0; k < radix; k++) {
                gn_exact sum = 0;
                for (int j = 0; j < radix; j++)
                    sum += held[j] * roots[j * k % radix * (length / radix)];
                at[k * weight] = sum * roots[k * later * (length / radix / weight)];
            }
        }
    }
}

static gpunn_status fill_chirp_spectrum(const fft_shape *shape, void *host)
{
    int length = fft_padded_length(shape);
    gn_exact *values = calloc((size_t)length, 3 * sizeof *values);
    if (!values)
        return gn_no_memory();
    gn_exact *roots = values + length;
    for (int index = 0; index < length; index++)
        roots[index] = gn_fft_root(index, length);
    for (int lag = 1 - shape->chirp_length; lag < fft_chirp_bins(shape); lag++)
        values[(lag + length) % length] = conjl(chirp(shape, lag)) / length;
    transform_in_place(shape, roots, values, roots + length);

    int rows = fft_table_rows(shape, FFT_CHIRP_SPECTRUM_TABLE);
    int start = fft_table_start(shape, FFT_CHIRP_SPECTRUM_TABLE);
    for (int index = 0; index < length; index++)
        put_entry(shape, host, start, length / rows, index % rows, index / rows, values[index]);
    free(values);
    return GPUNN_OK;
}

static void fill_table(const fft_shape *shape, int table, void *host)
{
    int start = fft_table_start(shape, table);
    int columns = fft_table_columns(shape, table);
    for (int row = 0; row < fft_table_rows(shape, table); row++) {
        for (int column = 0; column < columns; column++) {
            gn_exact value = table == FFT_CHIRP_TABLE
                                 ? chirp(shape, row * columns + column)
                                 : gn_fft_root((row + 1) * column, shape->radix[table] * columns);
            put_entry(shape, host, start, columns, row, column, value);
        }
    }
}

gpunn_status gn_chip_make_tables(const gn_device *device, const fft_shape *shape,
                                 const gn_dct_axis *dct, void **tables)
{
    size_t start =
        (size_t)fft_table_start(shape, FFT_OWN_TABLE) * (size_t)gn_chip_number_size(shape);
    size_t bytes = start + (dct ? gn_dct_table_bytes(dct, shape->wide) : 0);
    if (bytes == 0)
        return GPUNN_OK;
    void *host = calloc(1, bytes);
    if (!host)
        return gn_no_memory();
    for (int table = 0; table <= FFT_CHIRP_TABLE; table++)
        fill_table(shape, table, host);
    if (dct)
        gn_dct_fill_table(dct, shape->wide, (char *)host + start);
    gpunn_status status = fft_has_chirp(shape) ? fill_chirp_spectrum(shape, host) : GPUNN_OK;
    if (status == GPUNN_OK)
        status = gn_fft_upload(device, host, bytes, tables);
    free(host);
    return status;
}
