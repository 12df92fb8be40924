/* The tables of an on-chip transform (shape.h). */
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

static gpunn_status fill_chirp_spectrum(const fft_shape *shape,
                                        const gn_chip_logarithms *logarithms, void *host)
{
    int length = fft_padded_length(shape);
    gn_exact *values = calloc((size_t)length, 3 * sizeof *values);
    if (!values)
        return gn_no_memory();
    gn_exact *roots = values + length;
    for (int index = 0; index < length; index++)
        roots[index] = gn_fft_root(index, length);
    if (shape->rader) {
        for (int power = 1; power <= length; power++)
            values[(length - logarithms->of[power]) % length] =
                gn_fft_root(power, shape->chirp_length) / length;
    } else {
        for (int lag = 1 - shape->chirp_length; lag < fft_chirp_bins(shape); lag++)
            values[(lag + length) % length] = conjl(chirp(shape, lag)) / length;
    }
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

static void *table_in(const fft_shape *shape, void *host, int table)
{
    return (char *)host +
           (size_t)fft_table_start(shape, table) * (size_t)gn_chip_number_size(shape);
}

static uint32_t offset_of(const fft_shape *shape, const uint16_t *digits)
{
    int offset = 0;
    for (int digit = 0; digit < shape->digits; digit++)
        offset += digits[digit] * shape->stride[digit];
    return (uint32_t)offset;
}

static uint32_t place_of(const fft_shape *shape, const gn_chip_logarithms *logarithms,
                         int frequency)
{
    uint16_t digits[FFT_MAX_DIGITS] = {};
    return gn_chip_spell_frequency(shape, logarithms, frequency, digits) ? offset_of(shape, digits)
                                                                         : FFT_NO_PLACE;
}

static void fill_places(const fft_shape *shape, const gn_chip_logarithms *logarithms, void *host)
{
    int length = fft_length(shape, 0);
    uint32_t *places = table_in(shape, host, FFT_SPECTRUM_PLACES);
    void *roots = table_in(shape, host, FFT_UNTANGLING_TABLE);
    for (int k = 0; k < fft_gathered(shape); k++) {
        uint32_t place = place_of(shape, logarithms, k);
        uint32_t mirror =
            shape->halved || shape->packed ? place_of(shape, logarithms, (length - k) % length) : 0;
        places[k] = place != FFT_NO_PLACE
                        ? place | mirror << FFT_PLACE_BITS
                        : mirror | FFT_CONJUGATED | (uint32_t)FFT_NO_PLACE << FFT_PLACE_BITS;
        if (shape->packed)
            gn_fft_put(shape->wide, roots, k, gn_fft_root(2 * k + length, 4 * (int64_t)length) / 2);
    }
    places = table_in(shape, host, FFT_SIGNAL_PLACES);
    for (int sample = 0; shape->rader && sample < shape->chirp_length; sample++) {
        uint16_t digits[FFT_MAX_DIGITS] = {};
        gn_chip_spell_sample(shape, logarithms, sample, digits);
        places[sample] = offset_of(shape, digits);
    }
}

static int twiddles_in_row(const fft_shape *shape)
{
    return fft_signal_weight(shape, 0) + shape->radix[0];
}

/* The table of rows.cu. */
static void fill_row_twiddles(const fft_shape *shape, const gn_chip_job *job, void *table)
{
    int weight = fft_signal_weight(shape, 0);
    int width = twiddles_in_row(shape);
    for (int64_t row = 0; row < job->inner.length.value; row++) {
        for (int entry = 0; entry < width; entry++) {
            int sample = entry < weight ? entry : (entry - weight) * weight;
            gn_fft_put(shape->wide, table, row * width + entry,
                       gn_fft_root(row * sample, job->column_length * job->length[0]));
        }
    }
}

gpunn_status gn_chip_make_tables(const gn_device *device, const fft_shape *shape,
                                 const gn_chip_job *job, void **tables)
{
    size_t numbers = (size_t)fft_table_start(shape, FFT_OWN_TABLE);
    if (job->column_length)
        numbers += (size_t)job->inner.length.value * (size_t)twiddles_in_row(shape);
    size_t bytes = numbers * (size_t)gn_chip_number_size(shape) +
                   (job->dct ? gn_dct_table_bytes(job->dct, shape->wide) : 0);
    if (bytes == 0)
        return GPUNN_OK;
    void *host = calloc(1, bytes);
    if (!host)
        return gn_no_memory();
    for (int table = 0; table <= FFT_CHIRP_TABLE; table++)
        fill_table(shape, table, host);
    gn_chip_logarithms logarithms;
    gn_chip_find_logarithms(shape, &logarithms);
    fill_places(shape, &logarithms, host);
    if (job->dct)
        gn_dct_fill_table(job->dct, shape->wide, table_in(shape, host, FFT_OWN_TABLE));
    if (job->column_length)
        fill_row_twiddles(shape, job, table_in(shape, host, FFT_OWN_TABLE));
    gpunn_status status =
        fft_has_chirp(shape) ? fill_chirp_spectrum(shape, &logarithms, host) : GPUNN_OK;
    if (status == GPUNN_OK)
        status = gn_fft_upload(device, host, bytes, tables);
    free(host);
    return status;
}
