/* farcall-mpi SIZE SECONDS WORKER [COMMAND...]
 *
 * Every rank runs this once. Rank 0 is given the pool's ticket, on standard input, and the command
 * that starts a worker. It broadcasts both, and each rank leaves MPI and becomes that command, with
 * its own WORKER in place of rank 0's. With no COMMAND there is no pool, and all ranks exit. */
#include "proto/support/words.h"
#include "proto/ticket.h"

#include <errno.h>
#include <mpi.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LAUNCH_FAILED = 3
};

/* What a rank may use of its node. The launcher, or a script around farcall, may have split it. */
struct view {
    cpu_set_t cpus;
    char gpus[1024];
};

static _Noreturn void exit_with_error(const char *what, const char *why) {
    fprintf(stderr, "farcall-mpi: %s: %s\n", what, why);
    _exit(LAUNCH_FAILED);
}

static void on_alarm(int signal) {
    static const char text[] =
        "farcall-mpi: the other ranks did not join in time. Every rank must run farcall; set "
        "FARCALL_INDEPENDENT=1 where only some do, or allow a longer --start-timeout\n";
    (void)signal;
    (void)!write(STDERR_FILENO, text, sizeof text - 1);
    _exit(LAUNCH_FAILED);
}

static void add_word(struct fc_buffer *payload, const char *word) {
    fc_buffer_add(payload, word, strlen(word) + 1);
}

/* The ticket, the worker's path and the command's words, each followed by a NUL. */
static void write_payload(struct fc_buffer *payload, char **words) {
    char ticket[FC_TICKET_BYTES];
    if (!fgets(ticket, sizeof ticket, stdin))
        exit_with_error("no ticket", "standard input is empty");
    add_word(payload, ticket);
    for (; *words; words++)
        add_word(payload, *words);
}

static void broadcast_payload(struct fc_buffer *payload) {
    int size = (int)payload->size;
    MPI_Bcast(&size, 1, MPI_INT, 0, MPI_COMM_WORLD);
    while (payload->size < (size_t)size && !payload->failed)
        fc_buffer_add(payload, "", 1);
    if (payload->failed)
        exit_with_error("cannot take the ticket", "out of memory");
    if (size)
        MPI_Bcast(payload->data, size, MPI_CHAR, 0, MPI_COMM_WORLD);
}

static void set_number(struct fc_words *environment, const char *name, int number) {
    char text[16];
    snprintf(text, sizeof text, "%d", number);
    fc_words_set_variable(environment, name, text);
}

/* A rank shares its GPUs with those that see the same ones, and likewise its CPUs. */
static void find_place(const struct view *own, struct fc_words *environment) {
    MPI_Comm node;
    int rank, local_rank, local_size, before_on_gpus = 0, on_cpus = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &local_rank);
    MPI_Comm_size(node, &local_size);
    struct view *views = calloc((size_t)local_size, sizeof *views);
    if (!views)
        exit_with_error("cannot compare ranks", "out of memory");
    MPI_Allgather(own, sizeof *own, MPI_BYTE, views, sizeof *own, MPI_BYTE, node);
    MPI_Comm_free(&node);
    for (int i = 0; i < local_size; i++) {
        CPU_AND(&views[i].cpus, &views[i].cpus, &own->cpus);
        on_cpus += CPU_COUNT(&views[i].cpus) > 0;
        before_on_gpus += i < local_rank && strcmp(views[i].gpus, own->gpus) == 0;
    }
    free(views);
    set_number(environment, "FARCALL_RANK", rank);
    set_number(environment, "FARCALL_LOCAL_RANK", before_on_gpus);
    set_number(environment, "FARCALL_LOCAL_SIZE", on_cpus);
}

static void start_mpi(long expected_size) {
    int size;
    /* An Open MPI that was built for CUDA would open the driver, which `--device cpu` must not. */
    setenv("OMPI_MCA_opal_cuda_support", "0", 0);
    setenv("OMPI_MCA_accelerator", "null", 0);
    MPI_Init(NULL, NULL);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size != expected_size)
        exit_with_error(
            "MPI does not see the other ranks",
            "this program was built with another MPI than the one that started it. Build Farcall "
            "again with that one's mpicc on PATH");
}

static _Noreturn void become_worker(const struct fc_buffer *payload, const char *worker,
                                    char **environment) {
    struct fc_words command = {0};
    const char *ticket = payload->data, *first_worker = ticket + strlen(ticket) + 1;
    for (const char *word = first_worker + strlen(first_worker) + 1;
         word < payload->data + payload->size; word += strlen(word) + 1)
        fc_words_add(&command, strcmp(word, first_worker) == 0 ? worker : word);
    int ends[2];
    if (!command.count || pipe(ends) || write(ends[1], ticket, strlen(ticket)) < 0 ||
        dup2(ends[0], STDIN_FILENO) < 0)
        exit_with_error("cannot pass the ticket on", strerror(errno));
    close(ends[0]);
    close(ends[1]);
    execvpe(command.items[0], command.items, environment);
    exit_with_error(command.items[0], strerror(errno));
}

int main(int argc, char **argv) {
    struct fc_buffer payload = {0};
    struct fc_words environment = {0};
    struct view view = {0};
    if (argc < 4) {
        fputs("farcall-mpi is started by farcall, not by hand. Try `mpirun farcall devices`.\n",
              stderr);
        return 2;
    }
    if (argc > 4)
        write_payload(&payload, argv + 3);
    /* MPI_Init may change both, and the worker is to have what its rank had. */
    fc_words_add_all(&environment, environ);
    bool knows_cpus = sched_getaffinity(0, sizeof view.cpus, &view.cpus) == 0;
    const char *gpus = getenv("CUDA_VISIBLE_DEVICES");
    snprintf(view.gpus, sizeof view.gpus, "%s", gpus ? gpus : "all");

    signal(SIGALRM, on_alarm);
    alarm((unsigned)strtoul(argv[2], NULL, 10));
    start_mpi(strtol(argv[1], NULL, 10));
    broadcast_payload(&payload);
    find_place(&view, &environment);
    MPI_Finalize();
    alarm(0);
    if (knows_cpus)
        sched_setaffinity(0, sizeof view.cpus, &view.cpus);
    if (payload.size)
        become_worker(&payload, argv[3], environment.items);
    fc_words_release(&environment);
    fc_buffer_release(&payload);
    return 0;
}
