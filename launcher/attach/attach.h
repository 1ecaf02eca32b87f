/* Pools that other processes attach to.
 *
 * A client is a pool with an uplink in place of workers. Its futures, their dependencies and all
 * that a kind of job does with results stay with it, so its files and directory are its own. The
 * serving pool only schedules: it is sent an order for each job, and relays the tasks' results.
 *
 * Both ends know a job by its slot, which the client chooses and does not use again until it has
 * heard that the job has settled. */
#ifndef FC_ATTACH_H
#define FC_ATTACH_H

#include "launcher/pool/pool.h"
#include "launcher/state/record.h"

/* How many assets a server keeps for a client. */
#define FC_ASSET_SLOTS 16

/* How many jobs a client has with its server at once. It holds the rest back. */
#define FC_MOST_SLOTS (1 << 16)

enum fc_order_flag {
    FC_ORDER_IS_STATUS = 1,
    FC_ORDER_ABSORBS = 2,
    FC_ORDER_FINISHES = 4,
    FC_ORDER_MAY_GROW = 8
};

/* All that a server needs of a job, besides its spec and asset. It travels as bytes, any pattern of
 * which can be read. A change to it takes a new FC_ATTACH_REVISION. */
struct fc_order {
    uint64_t units, first_chunk, fixed_chunk, largest_chunk, duration_key, launch_key, launch_size,
        first_unit;
    double task_seconds, timeout, earlier_seconds;
    int64_t worker;
    uint32_t crash_retries, failure_retries;
    uint16_t task, control;
    uint32_t flags;
    char title[56];
};

enum fc_wanted_device {
    FC_ANY_DEVICE,
    FC_GPUS_ONLY,
    FC_CPUS_ONLY
};

/* An attached process, as its server knows it. */
struct fc_client {
    struct fc_list link;
    farcall_pool *pool;
    struct fc_connection *connection;
    struct fc_party party;
    uint64_t number;
    farcall_value *about; /* host, pid, command, directory, and job if that is detached */
    double attached;
    bool traces;

    enum fc_wanted_device device;
    size_t most_workers; /* 0 for all */

    farcall_value *order;     /* the last FC_PLAN, which has been checked */
    farcall_future **futures; /* by slot */
    size_t slots;
    uint64_t submitted, settled; /* of its jobs that have tasks */
    double seconds_unserved;     /* for which it has had jobs and no worker */
    size_t notice_bytes;         /* queued since it fell behind */
    farcall_value *assets[FC_ASSET_SLOTS];
};

#define FC_MOST_FAREWELLS 16

struct fc_server {
    struct fc_record record;
    bool is_published;
    int log;
    size_t log_size;
    struct fc_list clients;
    uint64_t last_client, last_answers;
    double idle_limit, idle_seconds, seconds_since_touch;

    /* Sockets of those that asked for the pool's end. They close when that is complete. */
    int farewells[FC_MOST_FAREWELLS];
    size_t farewell_count;
};

/* server.c */
bool fc_server_publish(farcall_pool *pool, bool listens_everywhere, farcall_error **error);
void fc_server_tick(farcall_pool *pool);
void fc_server_end(farcall_pool *pool); /* once the pool has failed */
void fc_server_free(farcall_pool *pool);
farcall_value *fc_server_summary(const farcall_pool *pool);

/* For everyone, and for the log. */
void fc_server_notice(farcall_pool *pool, farcall_level level, const char *text);

/* log.c */
void fc_log_begin(struct fc_server *server);
void fc_log(struct fc_server *server, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* clients.c */
extern const struct fc_net_handlers fc_server_handlers;
void fc_client_notice(struct fc_client *client, farcall_level level, const char *text);
void fc_client_trace(struct fc_client *client, struct fc_stint stint);

/* Cancels its jobs and frees it. It is told the cause, if there is one. */
void fc_client_drop(struct fc_client *client, const farcall_error *cause);

/* After writing: a client that has not taken all that it was sent gets no further tasks. */
void fc_clients_pace(farcall_pool *pool);

static inline struct fc_client *fc_client_at(struct fc_list *link) {
    return FC_CONTAINER_OF(link, struct fc_client, link);
}

/* relay.c */
bool fc_relay_hear(struct fc_client *client, const struct fc_message *message);
bool fc_relay_schedule(farcall_future *future, farcall_error **error);
void fc_relay_settled(farcall_future *future);
void fc_relay_end_all(struct fc_client *client, const farcall_error *cause);

/* choice.c: false if none of the pool's workers will do, now or later. */
bool fc_client_choose_workers(struct fc_client *client, farcall_error **error);
bool fc_client_may_run(const farcall_future *future, farcall_error **error);

/* uplink.c */
bool fc_uplink_init(farcall_pool *pool, const struct fc_record *record, struct fc_line *line,
                    farcall_error **error);
bool fc_uplink_begin(farcall_pool *pool, farcall_error **error);
void fc_uplink_free(farcall_pool *pool);

bool fc_uplink_has_room(const farcall_pool *pool);

/* `done` is NULL, or the units that need not run. For a job that is to run on all workers, this
 * asks which there are. */
bool fc_uplink_forward(farcall_future *future, const struct fc_ranges *done, farcall_error **error);
void fc_uplink_extend(farcall_future *future, uint64_t units); /* 0 to finish */
void fc_uplink_withdraw(farcall_future *future);

#endif
