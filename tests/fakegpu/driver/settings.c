/* The knobs that README.md lists. A bad value ends the process, lest a test pass by a typo. */
#include "tests/fakegpu/driver/driver.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct fg_settings fg_settings;

static const char *text_knob(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static s64 parse_number(const char *name, const char *text, s64 low, s64 high) {
    char *end;
    s64 value = strtoll(text, &end, 10);
    if (end == text || *end || value < low || value > high) {
        fg_complain("%s needs a number from %ld to %ld, not '%s'", name, low, high, text);
        abort();
    }
    return value;
}

static s64 number_knob(const char *name, s64 otherwise, s64 low, s64 high) {
    const char *text = text_knob(name);
    return text ? parse_number(name, text, low, high) : otherwise;
}

static char *copied_knob(const char *name) {
    const char *text = text_knob(name);
    return text ? strdup(text) : NULL;
}

static void read_fault(const char *text) {
    if (strcmp(text, "corrupt") == 0) {
        fg_settings.fault = FG_CORRUPT;
        return;
    }
    if (strncmp(text, "sticky:", 7) == 0)
        fg_settings.fault = FG_STICKY;
    else if (strncmp(text, "oom:", 4) == 0)
        fg_settings.fault = FG_OUT_OF_MEMORY;
    else
        fg_die("FAKEGPU_FAULT must be sticky:N, oom:N or corrupt");
    const char *when = strchr(text, ':') + 1;
    if (strcmp(when, "any") != 0)
        fg_settings.fault_at = parse_number("FAKEGPU_FAULT", when, 1, INT64_MAX);
}

void fg_settings_read(void) {
    const char *init = text_knob("FAKEGPU_INIT"), *fault = text_knob("FAKEGPU_FAULT");
    bool hangs = init && strcmp(init, "hang") == 0;
    fg_settings = (struct fg_settings){
        .devices = (int)number_knob("FAKEGPU_DEVICES", 2, 0, FG_MAX_DEVICES),
        .architecture = (int)number_knob("FAKEGPU_ARCH", 90, 30, 999),
        .memory = number_knob("FAKEGPU_MEMORY", (s64)4 << 30, 0, (s64)1 << (FG_REGION_SHIFT - 1)),
        .fault_device = (int)number_knob("FAKEGPU_FAULT_DEVICE", -1, 0, FG_MAX_DEVICES - 1),
        .slowdown = number_knob("FAKEGPU_SLOWDOWN", 1, 1, 1000),
        .init_hangs = hangs,
        .init_result = hangs ? CUDA_SUCCESS : (CUresult)number_knob("FAKEGPU_INIT", 0, 0, 999),
        .exclusive = copied_knob("FAKEGPU_EXCLUSIVE"),
        .fault_once = copied_knob("FAKEGPU_FAULT_ONCE"),
    };
    if (fault)
        read_fault(fault);
}

int fg_driver_version(void) {
    return (int)number_knob("FAKEGPU_DRIVER", 13000, 1000, 99990);
}

bool fg_fault_allowed(int physical) {
    static bool is_chosen;
    if (fg_settings.fault_device >= 0 && fg_settings.fault_device != physical)
        return false;
    if (!fg_settings.fault_once || is_chosen)
        return true;
    int file = open(fg_settings.fault_once, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (file < 0 && errno != EEXIST)
        fg_die("cannot create the file that FAKEGPU_FAULT_ONCE names");
    is_chosen = file >= 0;
    if (is_chosen)
        close(file);
    return is_chosen;
}

bool fg_fault_fires(enum fg_injected fault, int physical) {
    static u64 occasions;
    if (fault != fg_settings.fault || (fg_settings.fault_at && ++occasions != fg_settings.fault_at))
        return false;
    return fg_fault_allowed(physical);
}

/* One write to a line, so that processes can share the file. */
void fg_log(const char *format, ...) {
    const char *path = text_knob("FAKEGPU_LOG");
    if (!path)
        return;
    char event[400], line[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(event, sizeof event, format, arguments);
    va_end(arguments);
    int length = snprintf(line, sizeof line, "%d %.64s %s\n", getpid(),
                          program_invocation_short_name, event);
    int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0 || write(file, line, length) != length)
        fg_complain("cannot append to FAKEGPU_LOG (%s): %m", path);
    if (file >= 0)
        close(file);
}
