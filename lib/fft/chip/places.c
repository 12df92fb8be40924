/* Where in the tile a sample or a frequency lies, for the shapes that keep tables of that. */
#include "fft/chip/chip.h"

void gn_chip_find_logarithms(const fft_shape *shape, gn_chip_logarithms *logarithms)
{
    int prime = shape->chirp_length;
    for (int generator = 2, order = 0; shape->rader && order < prime - 1; generator++) {
        int power = 1;
        order = 0;
        do {
            logarithms->of[power] = (uint16_t)order++;
            power = power * generator % prime;
        } while (power != 1);
    }
}

static void spell_position(const fft_shape *shape, int position, uint16_t *digits)
{
    for (int digit = shape->chirp_digit; digit < shape->digits; digit++) {
        digits[digit] = (uint16_t)(position / fft_signal_weight(shape, digit));
        position %= fft_signal_weight(shape, digit);
    }
}

void gn_chip_spell_sample(const fft_shape *shape, const gn_chip_logarithms *logarithms, int sample,
                          uint16_t *digits)
{
    spell_position(shape, sample ? logarithms->of[sample] : shape->chirp_length - 1, digits);
}

bool gn_chip_spell_frequency(const fft_shape *shape, const gn_chip_logarithms *logarithms,
                             int frequency, uint16_t *digits)
{
    for (int digit = 0; digit < shape->chirp_digit; digit++) {
        digits[digit] = (uint16_t)(frequency % shape->radix[digit]);
        frequency /= shape->radix[digit];
    }
    int cycle = shape->chirp_length - 1;
    if (shape->rader)
        frequency = frequency ? (cycle - logarithms->of[frequency]) % cycle : cycle;
    spell_position(shape, frequency, digits);
    return digits[0] < fft_kept(shape, 0);
}
