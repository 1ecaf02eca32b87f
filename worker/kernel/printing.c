#include "worker/kernel/printing.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

_Static_assert(FC_PRINTED_LINE_BYTES < PIPE_BUF, "a pipe has to take a line in one piece");

static _Thread_local struct {
    uint64_t sample;
    size_t size;
    char text[FC_PRINTED_LINE_BYTES + 1];
} line;

void fc_printing_flush(void) {
    if (!line.size)
        return;
    line.text[line.size++] = '\n';
    while (write(STDOUT_FILENO, line.text, line.size) < 0 && errno == EINTR)
        continue;
    line.size = 0;
}

static void begin_line(uint64_t sample) {
    line.sample = sample;
    line.size = (size_t)snprintf(line.text, sizeof line.text, "sample %" PRIu64 ": ", sample);
}

void fc_printing_add(uint64_t sample, const char *text, size_t size) {
    if (sample != line.sample)
        fc_printing_flush();
    for (size_t k = 0; k < size; k++) {
        if (!line.size)
            begin_line(sample);
        if (text[k] != '\n')
            line.text[line.size++] = text[k];
        if (text[k] == '\n' || line.size == FC_PRINTED_LINE_BYTES)
            fc_printing_flush();
    }
}
