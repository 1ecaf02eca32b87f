#include "launcher/arrays/numerals.h"

#include "launcher/options/numbers.h"

#include <math.h>
#include <stdlib.h>

#define MINUS_SIGN "\xe2\x88\x92"
#define LONGEST_NUMERAL 400 /* the largest double has 309 digits before its point */
#define LARGEST_EXPONENT 100000

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static size_t size_of(struct fc_cell cell) {
    return (size_t)(cell.end - cell.start);
}

static bool is_word(struct fc_cell cell, const char *word) {
    return size_of(cell) == strlen(word) &&
           strncasecmp_l(cell.start, word, size_of(cell), fc_plain_locale()) == 0;
}

static bool take_text(struct fc_cell *cell, const char *text) {
    size_t size = strlen(text);
    if (size_of(*cell) < size || memcmp(cell->start, text, size) != 0)
        return false;
    cell->start += size;
    return true;
}

/* Returns whether it is a minus. */
static bool take_sign(struct fc_cell *cell) {
    if (take_text(cell, "-") || take_text(cell, MINUS_SIGN))
        return true;
    take_text(cell, "+");
    return false;
}

static bool parse_word(struct fc_cell cell, struct fc_numeral *numeral) {
    static const struct {
        const char *word;
        double meaning;
    } words[] = {
        {"nan", NAN}, {"inf", INFINITY}, {"infinity", INFINITY}, {"true", 1}, {"false", 0}};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (is_word(cell, words[i].word)) {
            numeral->meaning = words[i].meaning;
            return numeral->is_word = true;
        }
    }
    return false;
}

/* Returns how many there were. Those that no longer fit go to the exponent. */
static long take_digits(struct fc_cell *cell, struct fc_numeral *numeral) {
    const char *first = cell->start, *at = first;
    uint64_t digits = numeral->digits;
    for (; at < cell->end && is_digit(*at); at++) {
        unsigned digit = (unsigned)(*at - '0');
        bool fits = digits < UINT64_MAX / 10 || (digits == UINT64_MAX / 10 && digit <= 5);
        if (fits && !numeral->has_lost_digits) {
            digits = 10 * digits + digit;
        } else {
            numeral->has_lost_digits |= digit != 0;
            numeral->exponent++;
        }
    }
    numeral->digits = digits;
    cell->start = at;
    return at - first;
}

/* Fortran writes a D. */
static bool take_exponent(struct fc_cell *cell, struct fc_numeral *numeral) {
    if (!strchr("eEdD", *cell->start++))
        return false;
    bool is_negative = take_sign(cell);
    const char *first = cell->start;
    long exponent = 0;
    for (; cell->start < cell->end && is_digit(*cell->start); cell->start++)
        if (exponent < LARGEST_EXPONENT)
            exponent = 10 * exponent + (*cell->start - '0');
    numeral->exponent += is_negative ? -exponent : exponent;
    return cell->start > first && fc_is_empty_cell(*cell);
}

bool fc_numeral_parse(struct fc_cell cell, struct fc_numeral *numeral) {
    *numeral = (struct fc_numeral){.is_negative = take_sign(&cell)};
    numeral->unsigned_text = cell;
    if (size_of(cell) > LONGEST_NUMERAL)
        return false;
    long whole_digits = take_digits(&cell, numeral), decimals = 0;
    if (!fc_is_empty_cell(cell) && (*cell.start == '.' || *cell.start == ',')) {
        numeral->mark = *cell.start++;
        decimals = take_digits(&cell, numeral);
        numeral->exponent -= decimals;
    }
    if (!whole_digits && !decimals)
        return parse_word(numeral->unsigned_text, numeral);
    if (!fc_is_empty_cell(cell))
        return take_exponent(&cell, numeral);
    numeral->may_be_grouped = decimals == 3 && whole_digits >= 1 && whole_digits <= 3 &&
                              *numeral->unsigned_text.start != '0';
    return true;
}

static double round_slowly(const struct fc_numeral *numeral) {
    char plain[LONGEST_NUMERAL + 1];
    size_t size = 0;
    for (struct fc_cell rest = numeral->unsigned_text; !fc_is_empty_cell(rest); size++) {
        plain[size] = take_text(&rest, MINUS_SIGN) ? '-' : *rest.start++;
        if (plain[size] == ',')
            plain[size] = '.';
        else if (plain[size] == 'd' || plain[size] == 'D')
            plain[size] = 'e';
    }
    plain[size] = '\0';
    return strtod_l(plain, NULL, fc_plain_locale());
}

/* Where the digits and the power of ten are both exact doubles, one operation rounds correctly. */
static double round_magnitude(const struct fc_numeral *numeral) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    size_t power = (size_t)labs(numeral->exponent);
    if (numeral->digits > UINT64_C(1) << 53 || power >= sizeof powers / sizeof *powers)
        return round_slowly(numeral);
    double digits = (double)numeral->digits;
    return numeral->exponent < 0 ? digits / powers[power] : digits * powers[power];
}

/* False for a fraction, or a number past 64 bits. */
static bool find_whole_magnitude(const struct fc_numeral *numeral, uint64_t *magnitude) {
    long exponent = numeral->exponent;
    *magnitude = numeral->digits;
    for (; *magnitude && exponent < 0; exponent++, *magnitude /= 10)
        if (*magnitude % 10)
            return false;
    for (; *magnitude && exponent > 0; exponent--)
        if (__builtin_mul_overflow(*magnitude, 10, magnitude))
            return false;
    return !numeral->has_lost_digits;
}

bool fc_numeral_store(const struct fc_numeral *numeral, farcall_dtype dtype, void *element) {
    if (numeral->is_word)
        return fc_store_real(numeral->is_negative ? -numeral->meaning : numeral->meaning, dtype,
                             element);
    if (dtype == FARCALL_F32 || dtype == FARCALL_F64) {
        double size = round_magnitude(numeral);
        return !isinf(size) && fc_store_real(numeral->is_negative ? -size : size, dtype, element);
    }
    struct fc_integer number = {.is_negative = numeral->is_negative};
    return find_whole_magnitude(numeral, &number.magnitude) &&
           fc_store_integer(number, dtype, element);
}

static bool is_missing_value(struct fc_cell cell) {
    static const char *const words[] = {"na",      "n/a", "n.a.", "<na>", "null", "none",
                                        "missing", "-",   "--",   ".",    "?",    "\\n"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (is_word(cell, words[i]))
            return true;
    return !fc_is_empty_cell(cell) && fc_is_spreadsheet_error(cell.start);
}

/* Signs, currencies, brackets and quotes may come before the first digit, but no letter. */
static bool starts_like_number(struct fc_cell cell) {
    static const char *const symbols[] = {"€", "£", "¥", MINUS_SIGN, "–", "-",  "+", "$", "(", "[",
                                          "<", ">", "=", "~",        "'", "\"", ".", ",", " "};
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols;)
        i = take_text(&cell, symbols[i]) ? 0 : i + 1;
    return !fc_is_empty_cell(cell) && is_digit(*cell.start);
}

bool fc_looks_like_value(struct fc_cell cell) {
    struct fc_numeral numeral;
    return starts_like_number(cell) || is_missing_value(cell) || fc_numeral_parse(cell, &numeral);
}

/* Three digits and no more, after a digit and one of the signs that countries group them with. */
static bool has_grouped_digits(struct fc_cell cell) {
    static const char *const signs[] = {",", ".", " ", "'", "_", "’", "\xc2\xa0", "\xe2\x80\xaf"};
    for (const char *at = cell.start; at < cell.end; at++) {
        for (size_t i = 0; is_digit(*at) && i < sizeof signs / sizeof *signs; i++) {
            struct fc_cell rest = {at + 1, cell.end};
            if (take_text(&rest, signs[i]) && size_of(rest) >= 3 &&
                strspn(rest.start, "0123456789") == 3)
                return true;
        }
    }
    return false;
}

const char *fc_advise_on_cell(struct fc_cell cell) {
    if (is_missing_value(cell))
        return "write nan for a missing value, or remove the row";
    if (*cell.start == '"')
        return "its quote is not closed, so the file may be cut short";
    if (size_of(cell) > LONGEST_NUMERAL)
        return "a number may have 400 characters at most";
    if (!starts_like_number(cell))
        return NULL;
    if (cell.end[-1] == '%')
        return "save percentages as plain numbers, such as 0.05 for 5%";
    if (*cell.start == '(' || cell.end[-1] == '-')
        return "save a negative number with a minus sign before it";
    if (has_grouped_digits(cell))
        return "save the numbers without thousands separators or units";
    return "save plain numbers, without units, currencies or dates";
}
