// Fourier transforms of any small length in registers, with their constants made by the compiler.
#pragma once

#include "fft/chip/shape.h"
#include "kernel/types.cuh"

using real = REAL;

struct alignas(2 * sizeof(real)) number {
    real re, im;
};

DEVICE number operator+(number a, number b)
{
    return {a.re + b.re, a.im + b.im};
}

DEVICE number operator-(number a, number b)
{
    return {a.re - b.re, a.im - b.im};
}

DEVICE number operator*(number a, real b)
{
    return {a.re * b, a.im * b};
}

DEVICE number operator*(number a, number b)
{
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

DEVICE number conjugate(number a)
{
    return {a.re, -a.im};
}

DEVICE number as_number(real value)
{
    return {value, 0};
}

DEVICE number as_number(number value)
{
    return value;
}

// exp(i pi / 4 * part / whole), for part <= whole. The angle is held as head + tail, with a head
// short enough that its square is exact, so that even f64 is right to its last bit or nearly.
constexpr number eighth_turn(int part, int whole)
{
    const double head_of_pi = 0x1.921fb54p-1, tail_of_pi = 4.9604678984027022e-10;
    double head = float(head_of_pi * part / whole);
    double tail = (head_of_pi * part - head * whole + tail_of_pi * part) / whole;
    double angle = head + tail, square = angle * angle, sine = 0, cosine = 0;
    for (int term = 18; term >= 4; term -= 2) {
        sine = (1 - sine) * square / (term * (term + 1));
        cosine = (1 - cosine) * square / (term * (term - 1));
    }
    return {real((1 - head * head / 2) + (cosine * square / 2 - tail * (head + tail / 2))),
            real(head + (tail - angle * square * (1 - sine) / 6))};
}

// exp(-2 pi i k / N) for each k.
template <int N> struct roots {
    number at[N] = {};

    constexpr roots()
    {
        for (int k = 0; 2 * k <= N; k++) {
            int octant = 8 * k / N, part = 8 * k % N;
            number root = eighth_turn(octant % 2 ? N - part : part, N);
            if (octant == 1 || octant == 2)
                root = {root.im, root.re};
            at[k] = {octant >= 2 ? -root.re : root.re, -root.im};
            if (k > 0 && 2 * k < N)
                at[N - k] = {at[k].re, root.im};
        }
    }
};

// value * root, where the root is exp(-2 pi i k / n) and all but the value are constants.
DEVICE number rotate(number value, number root, int k, int n)
{
    if (8 * k % n != 0)
        return value * root;
    int octant = 8 * k / n;
    if (octant % 2)
        value = number{value.re + value.im, value.im - value.re} * real(0.70710678118654752440);
    if (octant & 2)
        value = {value.im, -value.re};
    return octant & 4 ? number{-value.re, -value.im} : value;
}

// An odd prime, from the sums and differences of opposite inputs.
template <int N> DEVICE void prime_butterfly(number (&v)[N])
{
    constexpr int HALF = N / 2;
    constexpr roots<N> root;
    number first = v[0], sum[HALF], difference[HALF];
#pragma unroll
    for (int j = 0; j < HALF; j++) {
        sum[j] = v[j + 1] + v[N - 1 - j];
        difference[j] = v[j + 1] - v[N - 1 - j];
        v[0] = v[0] + sum[j];
    }
#pragma unroll
    for (int k = 1; k <= HALF; k++) {
        number even = first + sum[0] * root.at[k].re, odd = difference[0] * root.at[k].im;
#pragma unroll
        for (int j = 1; j < HALF; j++) {
            even = even + sum[j] * root.at[(j + 1) * k % N].re;
            odd = odd + difference[j] * root.at[(j + 1) * k % N].im;
        }
        v[k] = {even.re - odd.im, even.im + odd.re};
        v[N - k] = {even.re + odd.im, even.im - odd.re};
    }
}

// v[k] = sum over j of v[j] exp(-2 pi i j k / N). With N = A * B, it makes B transforms of length
// A, each on inputs that are equal modulo B, and then A of length B, each giving outputs that are
// equal modulo A.
template <int N> DEVICE void butterfly(number (&v)[N])
{
    constexpr int A = fft_first_factor(N), B = N / A;
    if constexpr (N == 2) {
        number first = v[0];
        v[0] = first + v[1];
        v[1] = first - v[1];
    } else if constexpr (N == 4) { // as below, but much quicker to compile
        number even = v[0] + v[2], odd = v[1] + v[3], first = v[0] - v[2], second = v[1] - v[3];
        v[0] = even + odd;
        v[1] = {first.re + second.im, first.im - second.re};
        v[2] = even - odd;
        v[3] = {first.re - second.im, first.im + second.re};
    } else if constexpr (N > 2 && B == 1) {
        prime_butterfly(v);
    } else if constexpr (N > 2) {
        constexpr bool COPRIME = fft_are_coprime(A, B);
        constexpr roots<COPRIME ? 1 : N> root;
        number rows[A][B];
#pragma unroll
        for (int b = 0; b < B; b++) {
            number column[A];
#pragma unroll
            for (int a = 0; a < A; a++)
                column[a] = v[(B * a + (COPRIME ? A : 1) * b) % N];
            butterfly(column);
#pragma unroll
            for (int a = 0; a < A; a++)
                rows[a][b] = COPRIME ? column[a] : rotate(column[a], root.at[a * b], a * b, N);
        }
#pragma unroll
        for (int a = 0; a < A; a++)
            butterfly(rows[a]);
#pragma unroll
        for (int k = 0; k < N; k++)
            v[k] = rows[k % A][COPRIME ? k % B : k / A];
    }
}

// The same with exp(+2 pi i j k / N), which only renames registers.
template <int N> DEVICE void inverse_butterfly(number (&v)[N])
{
#pragma unroll
    for (int j = 0; j < N; j++)
        v[j] = {v[j].im, v[j].re};
    butterfly(v);
#pragma unroll
    for (int j = 0; j < N; j++)
        v[j] = {v[j].im, v[j].re};
}
