/* Printing the pieces that farcall_output_next gives. One command's pass as they are. Those of
 * several are cut into lines, each with its task's id before it, so that none is mixed with
 * another. */
#ifndef FC_CLI_STREAM_H
#define FC_CLI_STREAM_H

#include "launcher/cli/cli.h"

/* The caller fills in the first part, and the rest begins as zeros. */
struct cli_stream {
    FILE *outputs[2]; /* for the commands' stdout and stderr; JSON goes to the first */
    bool is_terminal[2];
    bool json, is_tagged;

    void *tasks; /* a search tree of those that have begun and not ended */
    struct fc_buffer text;
};

/* stream.c */
void cli_stream_print(struct cli_stream *stream, const farcall_value *pieces);

/* Ends the task's last lines and forgets it. Returns whether it was streamed. */
bool cli_stream_end_task(struct cli_stream *stream, const farcall_value *id);
void cli_stream_close(struct cli_stream *stream); /* which ends all */

/* escapes.c. Adds a command's output as a terminal may get it. Colours stay, and so does what
 * redraws the current line, unless that has a tag to spare. Moves of the cursor are left out, and
 * any other control is made visible. Returns how much it has taken: unless `is_whole`, it leaves a
 * sequence that has not ended. */
size_t cli_clean_for_terminal(struct fc_buffer *clean, const char *data, size_t size, bool has_tag,
                              bool is_whole);

#endif
