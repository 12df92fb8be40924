/* The activations' formulas, for the host and the kernels. The including file defines REAL,
 * GENERIC (what precedes a function), NAME(function) and MATH(libm function). */

#ifndef QUOTIENT
#define QUOTIENT(a, b) ((a) / (b))
#endif

/* tanh(log(1 + e)) = n / (n + 2) with n = e (e + 2). Past x = 20 that is 1 in every type. */
GENERIC REAL NAME(mish_term)(REAL x)
{
    REAL e = MATH(exp)(x > 20 ? 20 : x);
    return e * (e + 2);
}

/* erfc keeps its relative accuracy on the negative side. */
GENERIC REAL NAME(normal_share)(REAL x)
{
    return MATH(erfc)(x * (REAL)-0.70710678118654752440) * (REAL)0.5;
}

GENERIC REAL NAME(activation_at)(int kind, REAL slope, REAL x)
{
    switch (kind) {
    case GN_RELU:
        return x < 0 ? 0 : x;
    case GN_LEAKY_RELU:
        return x < 0 ? slope * x : x;
    case GN_GELU:
        return x * NAME(normal_share)(x);
    case GN_SILU:
    case GN_SIGMOID:
        return QUOTIENT(kind == GN_SILU ? x : 1, 1 + MATH(exp)(-x));
    case GN_TANH:
        return MATH(tanh)(x);
    case GN_MISH: {
        REAL n = NAME(mish_term)(x);
        return x * QUOTIENT(n, n + 2);
    }
    default:
        return x;
    }
}
