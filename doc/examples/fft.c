/* Removes a high tone from a signal: transforms it, clears the upper frequencies and goes back.
 *     cc fft.c $(pkg-config --cflags --libs gpunn) -lm */
#include <gpunn.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SAMPLES = 48000, /* one second, so frequency k is k Hz */
    FREQUENCIES = SAMPLES / 2 + 1,
    CUTOFF = 1000
};

static void check(gpunn_status status)
{
    if (status != GPUNN_OK) {
        fprintf(stderr, "%s\n", gpunn_last_error());
        exit(EXIT_FAILURE);
    }
}

static double tone(int hertz, int sample)
{
    return sin(2 * acos(-1) * hertz * sample / SAMPLES);
}

int main(void)
{
    static float samples[SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
        samples[i] = (float)(tone(440, i) + tone(9000, i));

    gpunn_context *context = NULL;
    check(gpunn_context_create("auto", NULL, &context));
    gpunn_tensor signal = gpunn_tensor_vector(NULL, GPUNN_F32, SAMPLES);
    gpunn_tensor spectrum = gpunn_tensor_vector(NULL, GPUNN_COMPLEX_F32, FREQUENCIES);
    check(gpunn_memory_allocate(context, gpunn_tensor_bytes(&signal), &signal.data));
    check(gpunn_memory_allocate(context, gpunn_tensor_bytes(&spectrum), &spectrum.data));
    check(gpunn_memory_transfer(context, samples, sizeof samples, signal.data));

    gpunn_tensor upper = gpunn_tensor_slice(spectrum, 0, CUTOFF, FREQUENCIES - CUTOFF, 1);
    check(gpunn_rfft(context, NULL, &signal, &spectrum));
    check(gpunn_copy(context, 0, &upper, &upper));
    check(gpunn_irfft(context, NULL, &spectrum, &signal));
    check(gpunn_memory_transfer(context, signal.data, sizeof samples, samples));

    double squares = 0;
    for (int i = 0; i < SAMPLES; i++)
        squares += pow(samples[i] - tone(440, i), 2);
    double error = sqrt(squares / SAMPLES);
    printf("%s on %s kept the 440 Hz tone, to within %.1e\n", gpunn_context_last_method(context),
           gpunn_context_device(context), error);

    check(gpunn_memory_free(context, signal.data));
    check(gpunn_memory_free(context, spectrum.data));
    gpunn_context_destroy(context);
    return error < 1e-5 ? EXIT_SUCCESS : EXIT_FAILURE;
}
