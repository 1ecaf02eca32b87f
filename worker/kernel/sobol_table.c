#include "worker/kernel/sobol_table.h"

#include "kernels/sobol_limits.h"

#include <assert.h>
#include <stdint.h>

static const uint16_t joe_and_kuo[] = {
#include "worker/kernel/sobol_numbers.inc"
};

/* Direction number k is m[k] / 2^(k + 1). This gives its digits, the first in the lowest bit. */
static uint32_t digits_of(uint32_t m, unsigned k) {
    uint32_t digits = 0;
    for (unsigned place = 0; place <= k; place++)
        digits |= (m >> (k - place) & 1) << place;
    return digits;
}

static void add_row(struct fc_buffer *unit, const uint32_t m[FC_SOBOL_BITS]) {
    fc_buffer_add_text(unit, "{");
    for (unsigned k = 0; k < FC_SOBOL_BITS; k++)
        fc_buffer_printf(unit, "%#x,", digits_of(m[k], k));
    fc_buffer_add_text(unit, "},\n");
}

/* Continues one dimension's initial numbers by Sobol's recurrence, and returns the next line. */
static const uint16_t *expand_line(const uint16_t *line, uint32_t m[FC_SOBOL_BITS]) {
    unsigned polynomial = line[0], degree = 31 - (unsigned)__builtin_clz(polynomial);
    const uint16_t *initial = line + 1;
    for (unsigned k = 0; k < degree; k++)
        m[k] = initial[k];
    for (unsigned k = degree; k < FC_SOBOL_BITS; k++) {
        m[k] = m[k - degree];
        for (unsigned back = 1; back <= degree; back++)
            if (polynomial >> (degree - back) & 1)
                m[k] ^= m[k - back] << back;
    }
    return initial + degree;
}

void fc_sobol_add_table(struct fc_buffer *unit) {
    fc_buffer_printf(unit, "static const unsigned fc_sobol_directions[%d][%d] = {\n",
                     FC_SOBOL_DIMENSIONS, FC_SOBOL_BITS);
    /* The first dimension has no polynomial. */
    uint32_t m[FC_SOBOL_BITS];
    for (unsigned k = 0; k < FC_SOBOL_BITS; k++)
        m[k] = 1;
    add_row(unit, m);

    const uint16_t *line = joe_and_kuo;
    for (unsigned dimension = 1; dimension < FC_SOBOL_DIMENSIONS; dimension++) {
        line = expand_line(line, m);
        add_row(unit, m);
    }
    assert(line == joe_and_kuo + sizeof joe_and_kuo / sizeof *joe_and_kuo);
    fc_buffer_add_text(unit, "};\n");
}
