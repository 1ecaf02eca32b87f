/* The files of --log. Their name is a pattern in which {id}, {attempt}, {worker} and {stream} are
 * replaced, and other braces stay text. They are only ever added to, so attempts, tasks and runs
 * that share a name lose nothing. */
#ifndef FC_JOBS_LOG_FILE_H
#define FC_JOBS_LOG_FILE_H

#include "proto/command.h"
#include "proto/error.h"
#include "proto/support/buffer.h"

/* All zero is closed. */
struct fc_log {
    struct fc_log_file {
        char *path; /* NULL unless it is open */
        int file;
    } files[FC_STREAMS];
    farcall_error *failure; /* the first; it stays when the log is closed */
};

struct fc_log_name {
    const char *pattern, *directory;
    const farcall_value *id;
    uint64_t attempt, worker;
};

/* Fails if the folder that the pattern begins with can be neither written to nor made. */
bool fc_log_check(const char *pattern, farcall_error **error);

/* Escapes the text as in a URL, so that two texts never share a name, and none is "..", has a
 * folder in it or is replaced in its turn. */
void fc_log_add_to_name(struct fc_buffer *name, const char *text);

void fc_log_open(struct fc_log *log, const struct fc_log_name *name); /* and makes its folders */
void fc_log_add(struct fc_log *log, enum fc_stream_number stream, const char *data, size_t size);
void fc_log_close(struct fc_log *log);

#endif
