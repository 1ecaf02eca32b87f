/* A named pool's coordinator serves other processes, its clients.
 *
 * A client's futures, their dependencies and all that a kind of job does with results stay with it,
 * so its files and directory are its own. The coordinator only schedules its submissions, and
 * relays their results. Both ends know a job by its slot, which the client chooses and does not use
 * again until it has heard that the job has ended. */
#ifndef FC_COORDINATOR_SERVER_H
#define FC_COORDINATOR_SERVER_H

#include "launcher/coordinator/coordinator.h"
#include "launcher/state/record.h"

#include <unistd.h>

struct fc_client {
    struct fc_list link;
    struct fc_coordinator *coordinator;
    struct fc_connection *connection;
    struct fc_submitter submitter;
    uint64_t number;
    farcall_value *about; /* host, pid, command, directory, and job if that is detached */
    double attached;
    bool traces;

    enum fc_wanted_device device;
    size_t most_workers; /* 0 for all */

    farcall_value *header;              /* the last FC_PLAN, which has been checked */
    struct fc_submission **submissions; /* by slot */
    size_t slots;
    uint64_t submitted, settled; /* of its jobs that have tasks */
    double seconds_unserved;     /* for which it has had jobs and no worker */
    size_t skipped_notices;      /* while it was full */
    farcall_value *assets[FC_ASSET_SLOTS];
};

#define FC_MOST_FAREWELLS 16

struct fc_server {
    struct fc_record record;
    bool is_published;
    unsigned downs; /* requests to end, of which only the first waits for commands to stop */
    int log;
    size_t log_size;
    struct fc_list clients;
    uint64_t last_client, last_answers;
    double idle_limit, idle_seconds, seconds_since_touch;
    double seconds_deadlocked;

    /* Sockets of those that asked for the pool's end. They close when that is complete. */
    int farewells[FC_MOST_FAREWELLS];
    size_t farewell_count;
};

static inline struct fc_client *fc_client_at(struct fc_list *link) {
    return FC_CONTAINER_OF(link, struct fc_client, link);
}

/* NULL for a job of the coordinator's own process. */
static inline struct fc_client *fc_client_of(const struct fc_job *job) {
    return job->submitter ? FC_CONTAINER_OF(job->submitter, struct fc_client, submitter) : NULL;
}

/* The id of the process that has submitted it. */
static inline uint64_t fc_process_of(const struct fc_job *job) {
    const struct fc_client *client = fc_client_of(job);
    return client ? fc_get_count(client->about, "pid") : (uint64_t)getpid();
}

/* It has jobs that may go on, and no worker. */
static inline bool fc_client_is_unserved(const struct fc_client *client) {
    const struct fc_submitter *submitter = &client->submitter;
    return submitter->job_count && !submitter->workers_held && !submitter->is_paused;
}

/* So much waits to be sent to it that the workers which run its tasks are held. */
static inline bool fc_client_is_full(const struct fc_client *client) {
    const uint64_t largest_backlog = 8 << 20;
    return fc_outbox_backlog(&client->connection->channel.outbox) > largest_backlog;
}

/* log.c: what the pool has to say, in its log and to its clients. */
void fc_log_begin(struct fc_server *server);
void fc_log(struct fc_server *server, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void fc_client_send_text(struct fc_connection *connection, enum fc_message_type type,
                         uint64_t field, const char *text);
void fc_client_notice(struct fc_client *client, farcall_level level, const char *text);
void fc_client_tell_of_skipped(struct fc_client *client);
bool fc_client_may_be_on(const struct fc_client *client, const struct fc_worker *worker);
void fc_client_trace(struct fc_client *client, struct fc_trace_event event);
void fc_server_notice(struct fc_coordinator *coordinator, farcall_level level, const char *text);

/* status.c */
farcall_value *fc_server_summary(const struct fc_coordinator *coordinator);

/* choice.c: false if none of the pool's workers will do, now or later. */
bool fc_client_choose_workers(struct fc_client *client, farcall_error **error);
bool fc_client_may_run(struct fc_client *client, const struct fc_job *job, farcall_error **error);

/* deadlock.c */
const struct fc_worker *fc_deadlock_find_host(const struct fc_coordinator *coordinator,
                                              const farcall_value *introduction);
void fc_deadlock_tick(struct fc_coordinator *coordinator);

/* relay.c */
bool fc_relay_hear(struct fc_client *client, const struct fc_message *message);
void fc_relay_end_all(struct fc_client *client, const farcall_error *cause);

/* clients.c */
extern const struct fc_net_handlers fc_server_handlers;

/* Cancels its jobs and frees it. It is told the cause, if there is one. */
void fc_client_drop(struct fc_client *client, const farcall_error *cause);

/* server.c */
bool fc_server_prepare(struct fc_coordinator *coordinator, farcall_error **error);
bool fc_server_publish(struct fc_coordinator *coordinator, bool listens_everywhere,
                       farcall_error **error);
void fc_server_tick(struct fc_coordinator *coordinator);
void fc_server_end(struct fc_coordinator *coordinator); /* once the pool has failed */
void fc_server_free(struct fc_server *server);

#endif
