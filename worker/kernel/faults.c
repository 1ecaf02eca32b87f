#include "worker/kernel/faults.h"

#include "worker/kernel/guard.h"
#include "worker/kernel/printing.h"
#include "worker/kernel/unit.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* These two are laid out as gcc and clang describe a type and a place to their sanitizers. */
struct type {
    uint16_t kind;
    uint16_t size; /* a real's bits; for an integer, twice the log of its bits, plus 1 if signed */
    char name[];   /* in quotes */
};

struct site {
    const char *file;
    uint32_t line, column;
    const struct type *types[2]; /* as many as the fault has */
};

enum {
    KIND_REAL = 1
};

struct number {
    char text[40];
};

static unsigned count_bits(const struct type *type) {
    return type->kind == KIND_REAL ? type->size : 1U << (type->size / 2);
}

static bool is_signed(const struct type *type) {
    return type->size % 2;
}

/* An operand holds a narrow integer's bits, and the address of one that has over 64. */
static __int128 read_integer(const struct type *type, uint64_t operand) {
    unsigned bits = count_bits(type);
    if (bits > 64)
        return *(const __int128 *)(uintptr_t)operand;
    uint64_t highest = operand << (64 - bits);
    if (is_signed(type))
        return (int64_t)highest >> (64 - bits);
    return highest >> (64 - bits);
}

static struct number spell_integer(const struct type *type, uint64_t operand) {
    __int128 value = read_integer(type, operand);
    struct number number;
    if (value < INT64_MIN || value > UINT64_MAX)
        snprintf(number.text, sizeof number.text, "%.17g", (double)value);
    else if (value < 0)
        snprintf(number.text, sizeof number.text, "%" PRId64, (int64_t)value);
    else
        snprintf(number.text, sizeof number.text, "%" PRIu64, (uint64_t)value);
    return number;
}

static struct number spell_real(const struct type *type, uint64_t operand) {
    struct number number = {"a number"};
    if (count_bits(type) == 32)
        snprintf(number.text, sizeof number.text, "%.9g", fc_from_bitsf((uint32_t)operand));
    else if (count_bits(type) == 64)
        snprintf(number.text, sizeof number.text, "%.17g", fc_from_bits(operand));
    return number;
}

static void describe_overflow(struct fc_buffer *text, const struct type *type, uint64_t left,
                              char operation, uint64_t right) {
    fc_buffer_printf(text, "%s %c %s overflows %s", spell_integer(type, left).text, operation,
                     spell_integer(type, right).text, type->name);
}

static void describe_division(struct fc_buffer *text, const struct type *type, uint64_t left,
                              uint64_t right) {
    if (read_integer(type, right))
        describe_overflow(text, type, left, '/', right);
    else
        fc_buffer_printf(text, "the integer %s is divided by zero", spell_integer(type, left).text);
}

static void describe_shift(struct fc_buffer *text, const struct site *site, uint64_t left,
                           uint64_t right) {
    const struct type *type = site->types[0];
    __int128 places = read_integer(site->types[1], right);
    struct number value = spell_integer(type, left), by = spell_integer(site->types[1], right);
    if (places < 0 || places >= count_bits(type))
        fc_buffer_printf(text, "a shift by %s is out of range for the %u bits of %s", by.text,
                         count_bits(type), type->name);
    else if (read_integer(type, left) < 0)
        fc_buffer_printf(text, "%s << %s shifts a negative number", value.text, by.text);
    else
        fc_buffer_printf(text, "%s << %s overflows %s", value.text, by.text, type->name);
}

/* Here the byte after the type is the log of its alignment. */
static void describe_pointer(struct fc_buffer *text, const struct site *site, uint64_t address) {
    uint64_t alignment = (uint64_t)1 << *(const uint8_t *)&site->types[1];
    if (!address)
        fc_buffer_add_text(text, "a null pointer is followed");
    else if (address % alignment)
        fc_buffer_printf(text, "a pointer to %s is not a multiple of %" PRIu64,
                         site->types[0]->name, alignment);
    else
        fc_buffer_printf(text, "a pointer to %s has left its array", site->types[0]->name);
}

static void describe_fault(struct fc_buffer *text, enum fc_fault fault, const struct site *site,
                           uint64_t left, uint64_t right) {
    const struct type *const *types = site->types;
    switch (fault) {
    case FC_FAULT_ADD:
        describe_overflow(text, types[0], left, '+', right);
        break;
    case FC_FAULT_SUBTRACT:
        describe_overflow(text, types[0], left, '-', right);
        break;
    case FC_FAULT_MULTIPLY:
        describe_overflow(text, types[0], left, '*', right);
        break;
    case FC_FAULT_NEGATE:
        fc_buffer_printf(text, "-(%s) overflows %s", spell_integer(types[0], left).text,
                         types[0]->name);
        break;
    case FC_FAULT_DIVIDE:
        describe_division(text, types[0], left, right);
        break;
    case FC_FAULT_SHIFT:
        describe_shift(text, site, left, right);
        break;
    case FC_FAULT_INDEX:
        fc_buffer_printf(text, "index %s is out of range for %s",
                         spell_integer(types[1], left).text, types[0]->name);
        break;
    case FC_FAULT_CAST:
        fc_buffer_printf(text, "%s is cast to %s, which cannot hold it",
                         spell_real(types[0], left).text, types[1]->name);
        break;
    case FC_FAULT_POINTER:
        describe_pointer(text, site, left);
        break;
    case FC_FAULT_UNREACHABLE:
        fc_buffer_add_text(text, "__builtin_unreachable is reached");
        break;
    case FC_FAULT_BUILTIN:
        fc_buffer_add_text(text, "__builtin_clz and __builtin_ctz cannot take 0");
        break;
    }
}

/* Takes over the text. */
static _Noreturn void fail_at(const char *file, unsigned line, struct fc_buffer *text) {
    farcall_error *fault = NULL;
    fc_error_set(&fault, FARCALL_TASK_FAILED, "%s:%u: %s", file, line, fc_buffer_text(text));
    fc_buffer_release(text);
    fc_guard_fail(fault);
}

static void report_fault(enum fc_fault fault, const void *place, uint64_t left, uint64_t right) {
    const struct site *site = place;
    if (!site->file || strcmp(site->file, FC_UNIT_OWN_FILE) == 0)
        return;
    struct fc_buffer text = {0};
    describe_fault(&text, fault, site, left, right);
    fail_at(site->file, site->line, &text);
}

static void fail_assertion(const char *file, unsigned line, const char *condition) {
    struct fc_buffer text = {0};
    fc_buffer_printf(&text, "assert(%s) fails", condition);
    fail_at(file, line, &text);
}

static void fail_data_index(const char *file, unsigned line, const char *name, int64_t index,
                            uint64_t count) {
    struct fc_buffer text = {0};
    fc_buffer_printf(&text,
                     "index %" PRId64 " is out of range for the data '%s', whose count is %" PRIu64,
                     index, name, count);
    fail_at(file, line, &text);
}

static int print(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size >= 0) {
        fc_printing_add(fc_guard_position()->first, text, (size_t)size);
        free(text);
    }
    return size;
}

const struct fc_check_calls fc_workers_check_calls = {report_fault, fail_assertion, fail_data_index,
                                                      print};
