// Fourier transforms of real values in registers, at half the cost of complex ones.
//
// They split as butterfly.cuh does, into B columns and A rows. The columns are real transforms, so
// only rows 0 to A / 2 remain. Row 0 is real again. Row A / 2 is real too if there are no twiddles,
// and otherwise folds into a complex transform of length B / 2 that gives its even outputs.
#pragma once

#include "fft/chip/butterfly.cuh"

template <int N> struct real_split {
    static constexpr int A = fft_first_factor(N), B = N / A;
    static constexpr bool COPRIME = fft_are_coprime(A, B);
    static constexpr bool FOLDS = A % 2 == 0 && !COPRIME;

    static DEVICE int input(int a, int b)
    {
        return (B * a + (COPRIME ? A : 1) * b) % N;
    }

    static DEVICE bool row_is_real(int a)
    {
        return a == 0 || (2 * a == A && COPRIME);
    }

    // Where in row k % A output k lies, or -1 if its mirror image is computed instead.
    static DEVICE int place(int k)
    {
        int a = k % A, b = COPRIME ? k % B : k / A;
        if (row_is_real(a))
            return 2 * b <= B ? b : -1;
        if (2 * a == A)
            return b % 2 == 0 ? b / 2 : -1;
        return 2 * a < A ? b : -1;
    }
};

// y[k] = sum over j of x[j] exp(-2 pi i j k / N), for k up to N / 2.
template <int N, int ROOM> DEVICE void real_butterfly(const real (&x)[N], number (&y)[ROOM])
{
    using split = real_split<N>;
    constexpr int A = split::A, B = split::B;
    constexpr roots<B == 1 || !split::COPRIME ? N : 1> root;
    if constexpr (N == 2) {
        y[0] = {x[0] + x[1], 0};
        y[1] = {x[0] - x[1], 0};
    } else if constexpr (N == 4) {
        y[0] = {(x[0] + x[2]) + (x[1] + x[3]), 0};
        y[1] = {x[0] - x[2], x[3] - x[1]};
        y[2] = {(x[0] + x[2]) - (x[1] + x[3]), 0};
    } else if constexpr (B == 1) {
#pragma unroll
        for (int k = 0; k <= N / 2; k++) {
            y[k] = {x[0], 0};
#pragma unroll
            for (int j = 1; j <= N / 2; j++) {
                real odd = (x[j] - x[N - j]) * root.at[j * k % N].im;
                y[k].re += (x[j] + x[N - j]) * root.at[j * k % N].re;
                y[k].im = k == 0 ? 0 : j == 1 ? odd : y[k].im + odd;
            }
        }
    } else {
        number rows[A / 2 + 1][B];
#pragma unroll
        for (int b = 0; b < B; b++) {
            real column[A];
            number bins[A / 2 + 1];
#pragma unroll
            for (int a = 0; a < A; a++)
                column[a] = x[split::input(a, b)];
            real_butterfly(column, bins);
#pragma unroll
            for (int a = 0; a <= A / 2; a++)
                rows[a][b] = split::COPRIME || 2 * a == A
                                 ? bins[a]
                                 : rotate(bins[a], root.at[a * b], a * b, N);
        }
#pragma unroll
        for (int a = 0; a <= A / 2; a++) {
            if (split::row_is_real(a)) {
                real row[B];
#pragma unroll
                for (int b = 0; b < B; b++)
                    row[b] = rows[a][b].re;
                real_butterfly(row, rows[a]);
            } else if (2 * a < A) {
                butterfly(rows[a]);
            } else if constexpr (split::FOLDS) {
                number folded[B / 2];
#pragma unroll
                for (int b = 0; b < B / 2; b++)
                    folded[b] =
                        rotate({rows[a][b].re, -rows[a][b + B / 2].re}, root.at[a * b], a * b, N);
                butterfly(folded);
#pragma unroll
                for (int b = 0; b < B / 2; b++)
                    rows[a][b] = folded[b];
            }
        }
#pragma unroll
        for (int k = 0; k < N; k++) {
            if (split::place(k) >= 0 && 2 * k <= N)
                y[k] = rows[k % A][split::place(k)];
            else if (split::place(k) >= 0)
                y[N - k] = conjugate(rows[k % A][split::place(k)]);
        }
    }
}

// The transpose: x[j] = the real part of the sum, over k up to N / 2, of y[k] exp(2 pi i j k / N).
template <int N, int ROOM>
DEVICE void transposed_real_butterfly(const number (&y)[ROOM], real (&x)[N])
{
    using split = real_split<N>;
    constexpr int A = split::A, B = split::B;
    constexpr roots<B == 1 || !split::COPRIME ? N : 1> root;
    if constexpr (N == 2) {
        x[0] = y[0].re + y[1].re;
        x[1] = y[0].re - y[1].re;
    } else if constexpr (N == 4) {
        x[0] = y[0].re + y[2].re + y[1].re;
        x[1] = y[0].re - y[2].re - y[1].im;
        x[2] = y[0].re + y[2].re - y[1].re;
        x[3] = y[0].re - y[2].re + y[1].im;
    } else if constexpr (B == 1) {
#pragma unroll
        for (int j = 0; j <= N / 2; j++) {
            real even = y[0].re, odd = 0;
#pragma unroll
            for (int k = 1; k <= N / 2; k++) {
                real term = y[k].im * root.at[j * k % N].im;
                even += y[k].re * root.at[j * k % N].re;
                odd = k == 1 ? term : odd + term;
            }
            x[j] = j == 0 ? even : even + odd;
            if (j > 0)
                x[N - j] = even - odd;
        }
    } else {
        number rows[A / 2 + 1][B];
#pragma unroll
        for (int k = 0; k < N; k++)
            if (split::place(k) >= 0)
                rows[k % A][split::place(k)] = 2 * k <= N ? y[k] : conjugate(y[N - k]);
#pragma unroll
        for (int a = 0; a <= A / 2; a++) {
            if (split::row_is_real(a)) {
                real row[B];
                transposed_real_butterfly(rows[a], row);
#pragma unroll
                for (int b = 0; b < B; b++)
                    rows[a][b] = {row[b], 0};
            } else if (2 * a < A) {
                inverse_butterfly(rows[a]);
            } else if constexpr (split::FOLDS) {
                number folded[B / 2];
#pragma unroll
                for (int b = 0; b < B / 2; b++)
                    folded[b] = rows[a][b];
                inverse_butterfly(folded);
#pragma unroll
                for (int b = 0; b < B / 2; b++) {
                    number value = rotate(conjugate(folded[b]), root.at[a * b], a * b, N);
                    rows[a][b] = {value.re, 0};
                    rows[a][b + B / 2] = {value.im, 0};
                }
            }
        }
#pragma unroll
        for (int b = 0; b < B; b++) {
            number bins[A / 2 + 1];
            real column[A];
#pragma unroll
            for (int a = 0; a <= A / 2; a++)
                bins[a] = split::COPRIME || 2 * a == A
                              ? rows[a][b]
                              : conjugate(rotate(conjugate(rows[a][b]), root.at[a * b], a * b, N));
            transposed_real_butterfly(bins, column);
#pragma unroll
            for (int a = 0; a < A; a++)
                x[split::input(a, b)] = column[a];
        }
    }
}

// In place: the real parts to outputs 0 to N / 2.
template <int N> DEVICE void real_butterfly(number (&v)[N])
{
    real x[N];
#pragma unroll
    for (int j = 0; j < N; j++)
        x[j] = v[j].re;
    real_butterfly(x, v);
}

// In place: half of the inverse of that, unscaled.
template <int N> DEVICE void inverse_real_butterfly(number (&v)[N])
{
    real x[N];
    v[0].re /= 2;
    if (N % 2 == 0)
        v[N / 2].re /= 2;
    transposed_real_butterfly(v, x);
#pragma unroll
    for (int j = 0; j < N; j++)
        v[j] = {x[j], 0};
}
