#include "proto/support/clock.h"
#include "worker/command/command.h"
#include "worker/janitor/janitor.h"
#include "worker/kernel/service.h"
#include "worker/providers/mpi_task.h"
#include "worker/providers/place.h"
#include "worker/supervisor/supervisor.h"

#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    TICKET_PATIENCE_SECONDS = 60
};

static bool take_ticket(struct fc_ticket *ticket, farcall_error **error) {
    char line[FC_TICKET_BYTES];
    bool found = fc_ticket_read_line(STDIN_FILENO, fc_now() + TICKET_PATIENCE_SECONDS, line) &&
                 fc_ticket_parse(line, ticket);
    sodium_memzero(line, sizeof line);
    int nothing = open("/dev/null", O_RDONLY);
    if (nothing > STDIN_FILENO) {
        dup2(nothing, STDIN_FILENO);
        close(nothing);
    }
    return found || fc_fail(error, FARCALL_LAUNCH_FAILED,
                            "the pool's key did not arrive on standard input. A --worker-prefix "
                            "must pass its input on, as `docker run -i` does");
}

/* `sharing`, unless NULL, is the workers for each task and the workers in all. */
static int join_pool(const char *launcher, char **sharing) {
    struct fc_place place;
    struct fc_ticket ticket;
    farcall_error *error = NULL;
    /* What tasks start inherits this worker's rank, but is not one of the ranks. */
    setenv("FARCALL_INDEPENDENT", "1", 1);
    int code = 0;
    bool has_ticket = fc_place_find(&place, launcher, &error) && take_ticket(&ticket, &error);
    if (has_ticket && place.node)
        fc_limits_lift_cpu_time();
    if (has_ticket && sharing &&
        !fc_place_fork(&place, (unsigned)strtoul(sharing[0], NULL, 10),
                       (unsigned)strtoul(sharing[1], NULL, 10), &code))
        return code;
    if (has_ticket && fc_supervisor_run(&ticket, &place, &error))
        return 0;
    fprintf(stderr, "farcall-worker on %s: %s\n", place.host, farcall_error_message(error));
    code = farcall_status_exit_code(farcall_error_status(error));
    farcall_error_free(error);
    return code;
}

int main(int argc, char **argv) {
    if (argc > 0)
        fc_place_run_tool(argv);
    if (argc > 1 && strcmp(argv[1], "--guard") == 0)
        return fc_janitor_run(argc - 2, argv + 2);
    if (argc > 1 && strcmp(argv[1], "--guard-call") == 0)
        return fc_janitor_call(argc - 2, argv + 2, false);
    if (argc > 1 && strcmp(argv[1], "--guard-call-with-grace") == 0)
        return fc_janitor_call(argc - 2, argv + 2, true);
    if (argc > 1 && strcmp(argv[1], "--guard-jobs") == 0)
        return fc_janitor_hold(argc - 2, argv + 2);
    if (argc > 2 && strcmp(argv[1], "--mpi-node") == 0 && sodium_init() >= 0)
        return fc_mpi_task_run_node(argv + 2);
    if (argc > 2 && strcmp(argv[1], "--mpi-rank") == 0)
        return fc_mpi_task_run_rank(argv + 2);
    if (argc > 1 && strcmp(argv[1], "--compile") == 0 && sodium_init() >= 0)
        return fc_compile_service(argc - 2, argv + 2);
    if ((argc == 3 || argc == 5) && strcmp(argv[1], "--join") == 0 && sodium_init() >= 0)
        return join_pool(argv[2], argc == 5 ? argv + 3 : NULL);
    fputs(
        "farcall-worker is started by farcall and libfarcall, not by hand. See `farcall --help`.\n",
        stderr);
    return 2;
}
