/* Which sources a result has along one axis, and their weights. The including file defines REAL,
 * INDEX, GENERIC and INVERSE(x). */
#include "layers/window/axis.h"

GENERIC INDEX window_limit(INDEX value, INDEX least, INDEX most)
{
    return value < least ? least : value > most ? most : value;
}

GENERIC INDEX window_origin(const window_axis *axis, INDEX output)
{
    return output * (INDEX)axis->step.value + (INDEX)axis->shift;
}

/* These three go on past both ends of the axis. */

/* The first output that lies at or after this input. */
GENERIC INDEX window_output_from(const window_axis *axis, INDEX input)
{
    INDEX place = input * (INDEX)axis->unit.value - (INDEX)axis->shift;
    INDEX margin = (INDEX)axis->margin;
    return quotient(place + (margin + 1) * (INDEX)axis->step.value - 1, axis->step) - margin;
}

GENERIC INDEX window_first(int kind, bool backward, const window_axis *axis, INDEX result)
{
    if (backward)
        return window_output_from(axis, result - (INDEX)axis->taps + 1);
    INDEX origin = window_origin(axis, result);
    return kind < WINDOW_NEAREST ? origin
                                 : quotient(origin + (INDEX)axis->unit.value, axis->unit) - 1;
}

GENERIC INDEX window_end(int kind, bool backward, const window_axis *axis, INDEX result)
{
    return backward ? window_output_from(axis, result + 1)
                    : window_first(kind, false, axis, result) + (INDEX)axis->taps;
}

/* Keeps a bound of a range of sources among those that exist. */
GENERIC INDEX window_bound(bool backward, const window_axis *axis, INDEX source)
{
    return window_limit(source, 0, (INDEX)(backward ? axis->outputs : axis->inputs));
}

/* A pooled input's place in its output's window. */
GENERIC INDEX window_place(bool backward, const window_axis *axis, INDEX result, INDEX source)
{
    return backward ? result - window_origin(axis, source) : source - window_origin(axis, result);
}

/* It is 0 for a source that is not the result's, or that does not exist. */
GENERIC REAL window_weight(int kind, bool backward, const window_axis *axis, INDEX result,
                           INDEX source)
{
    INDEX input = backward ? result : source;
    INDEX origin = window_origin(axis, backward ? source : result);
    INDEX inputs = (INDEX)axis->inputs;
    INDEX unit = (INDEX)axis->unit.value;
    INDEX taps = (INDEX)axis->taps;
    bool exists = source >= 0 && source < (INDEX)(backward ? axis->outputs : axis->inputs);
    if (kind == WINDOW_NEAREST)
        return exists && origin >= input * unit && origin < (input + 1) * unit;
    if (kind == WINDOW_LINEAR) {
        INDEX distance = window_limit(origin, 0, (inputs - 1) * unit) - input * unit;
        INDEX rest = unit - (distance < 0 ? -distance : distance);
        return (REAL)(exists && rest > 0 ? rest : 0) * INVERSE((REAL)unit);
    }
    INDEX count = kind == WINDOW_AVERAGE
                      ? window_limit(origin + taps, 0, inputs) - window_limit(origin, 0, inputs)
                      : window_limit(origin + taps, 0, (INDEX)axis->padded_end) - origin;
    REAL weight = kind == WINDOW_MAX ? 1 : INVERSE((REAL)(count < 1 ? 1 : count));
    return weight * (exists && input >= origin && input < origin + taps ? (REAL)1 : 0);
}

/* Whether x replaces the largest value so far. The first NaN stays. */
GENERIC bool window_beats(REAL x, REAL largest)
{
    bool known = !isnan(largest);
    return !(x <= largest) & known;
}
