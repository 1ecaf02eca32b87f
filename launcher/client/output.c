/* What commands write, on its way from the pool's thread to the program that reads it as it comes.
 * The pool's lock guards the reader. While too much is unread, backlog.c makes the workers wait. */
#include "launcher/client/pool.h"

#include "launcher/jobs/attempts.h"
#include "proto/command.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 1024 /* besides its data */
};

struct farcall_output {
    farcall_pool *pool; /* of which it holds a reference */
    bool is_of_all;
    int descriptor;        /* readable while there are pieces */
    farcall_value *pieces; /* a list, or NULL */
};

farcall_output *farcall_output_open(farcall_pool *pool, bool of_all_commands,
                                    farcall_error **error) {
    if (!pool || (error && *error) || fc_pool_is_inherited(pool)) {
        fc_error_set(error, FARCALL_BAD_INPUT, "farcall_output_open needs a pool of this process");
        return NULL;
    }
    farcall_output *output = malloc(sizeof *output);
    int descriptor = output ? eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) : -1;
    if (descriptor < 0) {
        fc_error_set(error, FARCALL_NO_MEMORY, "out of memory or of open files");
        free(output);
        return NULL;
    }
    *output = (farcall_output){pool, of_all_commands, descriptor, NULL};
    atomic_fetch_add(&pool->references, 1);
    farcall_output *other = NULL;
    if (atomic_compare_exchange_strong(&pool->output, &other, output))
        return output;
    fc_error_set(error, FARCALL_BAD_INPUT, "this pool's output has a reader already");
    farcall_output_free(output);
    return NULL;
}

static farcall_value *take_pieces(farcall_output *output) {
    farcall_pool *pool = output->pool;
    pthread_mutex_lock(&pool->lock);
    farcall_value *pieces = output->pieces;
    output->pieces = NULL;
    if (pieces) {
        eventfd_read(output->descriptor, &(eventfd_t){0});
        fc_backlog_take_output(pool);
    }
    pthread_mutex_unlock(&pool->lock);
    return pieces;
}

void farcall_output_free(farcall_output *output) {
    if (!output || fc_pool_is_inherited(output->pool))
        return;
    pthread_mutex_lock(&output->pool->lock);
    if (output->pool->output == output)
        output->pool->output = NULL;
    pthread_mutex_unlock(&output->pool->lock);
    farcall_value_free(take_pieces(output));
    close(output->descriptor);
    fc_pool_release(output->pool);
    free(output);
}

int farcall_output_descriptor(const farcall_output *output) {
    return output ? output->descriptor : -1;
}

farcall_value *farcall_output_next(farcall_output *output, double timeout) {
    double deadline = fc_deadline_after(timeout);
    if (!output || fc_pool_is_inherited(output->pool))
        return NULL;
    farcall_value *pieces;
    while (!(pieces = take_pieces(output)) && fc_now() < deadline)
        poll(&(struct pollfd){.fd = output->descriptor, .events = POLLIN}, 1,
             fc_milliseconds_until(deadline));
    return pieces;
}

bool fc_output_check_reader(const farcall_future *future, farcall_error **error) {
    const farcall_job *job = future->job;
    bool is_streamed = job->kind->task == FC_TASK_EXEC && fc_command_detail(job)->is_streamed;
    return !is_streamed || future->pool->output ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "nothing reads this command's \"stream\"; call farcall_output_open first");
}

static farcall_value *make_piece(const struct fc_run *run, uint64_t stream, uint64_t offset,
                                 const farcall_value *body) {
    farcall_value *piece = farcall_value_map();
    FC_ADD(piece, "id", fc_command_id(run->job));
    FC_ADD(piece, "attempt", farcall_value_uint(fc_attempts_latest(run)));
    if (stream == FC_ATTEMPT_BEGINS) {
        FC_ADD(piece, "worker", farcall_value_uint(fc_get_count(body, "worker")));
        FC_ADD(piece, "host", farcall_value_string(fc_get_text(body, "host")));
        FC_ADD(piece, "streamed", farcall_value_bool(fc_command_detail(run->job)->is_streamed));
    } else {
        FC_ADD(piece, "stream", farcall_value_string(fc_stream_name(stream)));
        FC_ADD(piece, "offset", farcall_value_uint(offset));
        FC_ADD(piece, "data", fc_value_share(body));
    }
    return piece;
}

void fc_output_give_to_reader(farcall_future *future, uint64_t stream, uint64_t offset,
                              const farcall_value *body) {
    farcall_pool *pool = future->pool;
    bool is_data = stream < FC_STREAMS && farcall_value_type(body) == FARCALL_BYTES;
    if (!pool->output || (!is_data && stream != FC_ATTEMPT_BEGINS))
        return;
    pthread_mutex_lock(&pool->lock);
    farcall_output *output = pool->output;
    if (output && (output->is_of_all || fc_command_detail(future->job)->is_streamed)) {
        if (!output->pieces && (output->pieces = farcall_value_list()))
            eventfd_write(output->descriptor, 1);
        if (fc_value_push(output->pieces, make_piece(&future->run, stream, offset, body)))
            pool->unread_output += PIECE_BYTES + (is_data ? body->size : 0);
        else
            fc_error_set(&future->error, FARCALL_NO_MEMORY, "out of memory for its output");
    }
    pthread_mutex_unlock(&pool->lock);
    fc_backlog_review(pool);
}
