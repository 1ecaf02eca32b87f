#include "launcher/jobs/until.h"

#include <math.h>

/* Fewer samples tell too little about their own variance. */
#define FIRST_LOOK 4096

/* Equal samples may just not have met a rare event yet. They are believed at the count where one
 * that differed by 1 would leave the standard error under the goal, kept within these. */
#define FEWEST_EQUAL 0x1p20
#define MOST_EQUAL 0x1p32

/* 4, 5, 6 and 7 times each power of two, so that at most a quarter too many samples are drawn. */
uint64_t fc_until_next_look(const struct fc_until *until, uint64_t count) {
    uint64_t step = FIRST_LOOK / 4;
    while (step <= count / 8)
        step *= 2;
    uint64_t look = count < FIRST_LOOK ? FIRST_LOOK : (count / step + 1) * step;
    return look < until->cap ? look : until->cap;
}

static double equal_samples_needed(const struct fc_until *until) {
    return fmin(fmax(1 / until->standard_error, FEWEST_EQUAL), MOST_EQUAL);
}

enum fc_verdict fc_until_judge(const struct fc_until *until, const struct fc_summary *summaries,
                               size_t outputs) {
    uint64_t count = summaries->count;
    bool reached = true, constant = false;
    for (size_t k = 0; k < outputs; k++) {
        double error = fc_summary_statistics(&summaries[k]).standard_error;
        if (summaries[k].first_nonfinite != FC_NO_INDEX || isinf(error))
            return FC_NONFINITE;
        constant |= error == 0;
        reached &= error == 0 ? (double)count >= equal_samples_needed(until)
                              : error < until->standard_error;
    }
    if (reached)
        return constant ? FC_CONSTANT : FC_REACHED;
    return count < until->cap ? FC_GO_ON : FC_CAPPED;
}

uint64_t fc_until_forecast(const struct fc_until *until, const struct fc_summary *summaries,
                           size_t outputs) {
    double count = (double)summaries->count, needed = count;
    for (size_t k = 0; k < outputs; k++) {
        double ratio = fc_summary_statistics(&summaries[k]).standard_error / until->standard_error;
        needed = fmax(needed, ratio == 0 ? equal_samples_needed(until) - 1 : count * ratio * ratio);
    }
    return needed < (double)until->cap ? fc_until_next_look(until, (uint64_t)needed) : until->cap;
}

farcall_value *fc_until_describe(const struct fc_until *until, enum fc_verdict verdict,
                                 const char *stopped) {
    static const char *const reasons[] = {[FC_REACHED] = "stderr",
                                          [FC_CONSTANT] = "constant",
                                          [FC_CAPPED] = "count",
                                          [FC_NONFINITE] = "nonfinite"};
    farcall_value *map = farcall_value_map();
    fc_put_real(map, "stderr", until->standard_error);
    farcall_value_put(map, "reached",
                      farcall_value_bool(verdict == FC_REACHED || verdict == FC_CONSTANT));
    fc_put_text(map, "stopped", stopped ? stopped : reasons[verdict]);
    return map;
}
