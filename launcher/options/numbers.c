#include "launcher/options/numbers.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

locale_t fc_plain_locale(void) {
    return newlocale(LC_ALL_MASK, "C", NULL); /* glibc gives a static one, so none is freed */
}

static double read_real(const char *text, const char **end) {
    return strtod_l(text, (char **)end, fc_plain_locale());
}

/* A number being read as digits * base^zeros, so that long runs of zeros cannot overflow it. */
struct digits {
    uint64_t value;
    long zeros;
    size_t count;
    bool overflowed;
};

static void multiply(struct digits *digits, uint64_t base, uint64_t times) {
    for (; times && digits->value && !digits->overflowed; times--)
        digits->overflowed = __builtin_mul_overflow(digits->value, base, &digits->value);
}

/* -1 if it is no digit. The base is 10 or 16. */
static int digit_value(char c, unsigned base) {
    if (isdigit((unsigned char)c))
        return c - '0';
    return base == 16 && isxdigit((unsigned char)c) ? tolower((unsigned char)c) - 'a' + 10 : -1;
}

/* An underscore may stand between two digits. */
static const char *read_digits(const char *at, unsigned base, struct digits *digits) {
    for (int digit; (digit = digit_value(*at, base)) >= 0; digits->count++) {
        digits->zeros++;
        if (digit) {
            multiply(digits, base, (uint64_t)digits->zeros);
            digits->overflowed |= __builtin_add_overflow(digits->value, digit, &digits->value);
            digits->zeros = 0;
        }
        at += at[1] == '_' && digit_value(at[2], base) >= 0 ? 2 : 1;
    }
    return at;
}

/* `at` is past the e or ^. Returns the end, which is that character again if no number follows. */
static const char *read_exponent(const char *at, long *exponent) {
    const char *first_digit = at + (*at == '+' || *at == '-');
    if (!isdigit((unsigned char)*first_digit))
        return at - 1;
    *exponent = (long)fmax(fmin((double)strtol(at, (char **)&at, 10), 1e6), -1e6);
    return at;
}

static bool read_power(struct digits *base, const char *at, uint64_t *number) {
    long exponent = -1;
    struct digits power = {.value = 1};
    multiply(base, 10, (uint64_t)base->zeros);
    if (*read_exponent(at, &exponent) || exponent < 0)
        return false;
    multiply(&power, base->value, (uint64_t)exponent);
    *number = power.value;
    return !base->overflowed && !power.overflowed;
}

static bool read_whole(const char *text, uint64_t *number) {
    struct digits digits = {0};
    long exponent = 0;
    unsigned base = text[0] == '0' && tolower((unsigned char)text[1]) == 'x' ? 16 : 10;
    const char *at = read_digits(text + (base == 16 ? 2 : text[0] == '+'), base, &digits);
    size_t whole_digits = digits.count;
    if (base == 10 && digits.count && *at == '^')
        return read_power(&digits, at + 1, number);
    if (base == 10 && *at == '.')
        at = read_digits(at + 1, base, &digits);
    if (base == 10 && (*at == 'e' || *at == 'E'))
        at = read_exponent(at + 1, &exponent);
    exponent += digits.zeros - (long)(digits.count - whole_digits);
    if (*at || !digits.count || (exponent < 0 && digits.value))
        return false;
    multiply(&digits, base, (uint64_t)exponent);
    *number = digits.value;
    return !digits.overflowed;
}

/* What the user most likely meant by "1.5", "10k", "1,000" or "2^70". NaN if there is no telling.
 */
static double guess(const char *text) {
    char plain[64];
    size_t size = 0;
    for (; *text && size + 1 < sizeof plain; text++)
        if (!strchr(",_' ", *text))
            plain[size++] = *text;
    plain[size] = '\0';
    const char *end, *suffixes = "kmgt";
    double number = read_real(plain, &end);
    const char *suffix = *end ? strchr(suffixes, tolower((unsigned char)*end)) : NULL;
    if (end == plain)
        return NAN;
    if (*end == '^' || strncmp(end, "**", 2) == 0)
        return pow(number, read_real(end + (*end == '^' ? 1 : 2), &end));
    return suffix ? number * pow(1000, (double)(suffix - suffixes + 1)) : round(number);
}

bool fc_parse_whole(const char *text, uint64_t least, uint64_t most, uint64_t *number,
                    farcall_error **error) {
    if (read_whole(text, number) && *number >= least && *number <= most)
        return true;
    double meant = guess(text);
    if (isnan(meant))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "not a number; it takes a whole number from %" PRIu64 " to %" PRIu64, least,
                       most);
    uint64_t nearest = meant <= (double)least  ? least
                       : meant >= (double)most ? most
                                               : (uint64_t)meant;
    return fc_fail(error, FARCALL_BAD_INPUT,
                   "not a whole number from %" PRIu64 " to %" PRIu64 "; the nearest is %" PRIu64,
                   least, most, nearest);
}

bool fc_parse_real(const char *text, double *number, farcall_error **error) {
    const char *end;
    *number = read_real(text, &end);
    if (end != text && !*end && isfinite(*number))
        return true;
    return fc_fail(error, FARCALL_BAD_INPUT, "not a finite number such as 2, -0.5 or 1e-3%s",
                   *end == ',' ? "; decimals take a point, not a comma" : "");
}

static double read_unit(const char **at) {
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"ms", 1e-3}, {"min", 60}, {"sec", 1},  {"s", 1},
                 {"m", 60},    {"h", 3600}, {"d", 86400}};
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        if (strncmp(*at, units[i].name, strlen(units[i].name)) == 0) {
            *at += strlen(units[i].name);
            return units[i].seconds;
        }
    }
    return NAN;
}

bool fc_parse_duration(const char *text, double *seconds, farcall_error **error) {
    const char *at = text;
    *seconds = 0;
    while ((isdigit((unsigned char)*at) || *at == '.') && !isnan(*seconds)) {
        const char *start = at;
        double amount = read_real(start, &at);
        if (start == text && !*at && amount > 0)
            return fc_fail(error, FARCALL_BAD_INPUT, "a duration needs its unit: %ss, %sm or %sh",
                           text, text, text);
        *seconds += amount * read_unit(&at);
    }
    return (!*at && *seconds > 0 && *seconds <= 1e9) ||
           fc_fail(error, FARCALL_BAD_INPUT, "not a duration such as 30s, 10m or 2h");
}
