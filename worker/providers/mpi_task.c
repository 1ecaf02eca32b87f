#include "worker/providers/mpi_task.h"

#include "proto/grant.h"
#include "proto/support/system.h"
#include "proto/support/text.h"
#include "worker/executor/grant.h"
#include "worker/providers/mpi_handout.h"
#include "worker/providers/place.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define FOLDER_VARIABLE "FARCALL_MPI_FOLDER"

/* Before each of the user's words, so that mpirun takes none for its own, as it would a colon. */
#define WORD_MARK "+"

enum {
    POLL_MILLISECONDS = 20,
    MPIRUNS_TURN_SECONDS = 5
};

struct node {
    const char *folder; /* see fc_mpi_task_make_folder */
    char self[PATH_MAX];
    int signals;
    pid_t child;
    int exit_code;
};

static bool find_self(char path[PATH_MAX]) {
    ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
    return length > 0;
}

void fc_mpi_task_begin_command(struct fc_words *arguments) {
    char self[PATH_MAX];
    fc_words_add(arguments, find_self(self) ? self : "farcall-worker");
    fc_words_add(arguments, "--mpi-node");
}

static int complain(const char *what, int exit_code) {
    fprintf(stderr, "farcall: --mpi: %s: %s\n", what, strerror(errno));
    return exit_code;
}

bool fc_mpi_task_make_folder(char folder[FC_MPI_FOLDER_BYTES], struct fc_words *environment,
                             farcall_error **error) {
    static const char *const places[] = {"/dev/shm", "/tmp"};
    if (!fc_words_variable(environment, FC_MPI_KEY))
        return true;
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        snprintf(folder, FC_MPI_FOLDER_BYTES, "%s/farcall-mpi-XXXXXX", places[i]);
        if (mkdtemp(folder)) {
            fc_words_set_variable(environment, FOLDER_VARIABLE, folder);
            return true;
        }
    }
    *folder = '\0';
    return fc_fail(error, FARCALL_TASK_FAILED, "--mpi: cannot make a temporary folder: %s",
                   strerror(errno));
}

/* Versions 4.1 and 5 name the same settings differently, and each ignores the other's. */
static void set_parameter(const char *in_version_4, const char *in_version_5, const char *value) {
    setenv(in_version_4, value, 1);
    setenv(in_version_5, value, 1);
}

static void keep_files_in(const char *folder) {
    set_parameter("OMPI_MCA_orte_tmpdir_base", "PRTE_MCA_prte_tmpdir_base", folder);
    set_parameter("OMPI_MCA_btl_vader_backing_directory", "OMPI_MCA_btl_sm_backing_directory",
                  folder);
}

/* As ssh, it is given a host and then the parts of one line for a shell. That line names the first
 * node's folder, where each node is to use its own. */
static const char agent_script[] =
    "folder=${0%/*} file=${0%/*}/$1; shift\n"
    "printf '%s\\n' \"$*\" | sed \"s|$folder|\\$" FOLDER_VARIABLE "|g\" >\"$file.part\" &&\n"
    "mv \"$file.part\" \"$file\"\n";

static bool write_agent(const char *path) {
    FILE *file = fopen(path, "we");
    if (!file)
        return false;
    bool is_written = fputs(agent_script, file) >= 0;
    return !fclose(file) && is_written;
}

/* Each daemon checks that the agent's first word is a program on its own node. */
static bool steer_mpirun(const struct node *node) {
    char agent[FC_MPI_FOLDER_BYTES + 16];
    snprintf(agent, sizeof agent, "/bin/sh %s/agent", node->folder);
    set_parameter("OMPI_MCA_plm_rsh_agent", "PRTE_MCA_plm_ssh_agent", agent);
    set_parameter("OMPI_MCA_plm_rsh_no_tree_spawn", "PRTE_MCA_plm_ssh_no_tree_spawn", "1");
    set_parameter("OMPI_MCA_plm", "PRTE_MCA_plm", "^slurm");
    set_parameter("OMPI_MCA_ras", "PRTE_MCA_ras", "^slurm");
    return write_agent(strchr(agent, ' ') + 1);
}

/* Returns how many nodes there are. */
static unsigned add_hosts(struct fc_words *words) {
    struct fc_buffer hosts = {0};
    unsigned count = 0;
    for (char *at = getenv(FC_MPI_NODES); at && *at; at += *at == ',', count++) {
        unsigned long ranks = strtoul(at, &at, 10);
        if (count)
            fc_buffer_printf(&hosts, "," FC_MPI_NODE_NAME "%u:%lu", count, ranks);
        else
            fc_buffer_printf(&hosts, "localhost:%lu", ranks);
    }
    fc_words_add(words, "--host");
    fc_words_add(words, fc_buffer_text(&hosts));
    fc_buffer_release(&hosts);
    return count;
}

/* SIGTERM comes to the whole group. Any other signal is a warning, which mpirun passes on. */
static void take_signal(struct node *node, bool passes_on) {
    struct signalfd_siginfo signal;
    if (read(node->signals, &signal, sizeof signal) != sizeof signal)
        return;
    if (passes_on && node->child && signal.ssi_signo != SIGCHLD && signal.ssi_signo != SIGTERM)
        kill(node->child, (int)signal.ssi_signo);
}

/* Returns whether any is left. */
static bool reap_children(struct node *node) {
    pid_t child;
    for (int status; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (child != node->child)
            continue;
        node->child = 0;
        node->exit_code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    }
    return child == 0;
}

static int start_child(struct node *node, char *const *arguments) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    node->signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    unsetenv(FC_MPI_KEY);
    return node->signals < 0 ? errno : fc_spawn(&node->child, arguments, environ, NULL, false);
}

static void follow_mpirun(struct node *node, struct fc_handout *handout) {
    while (reap_children(node) && node->child) {
        struct pollfd watched[] = {{.fd = node->signals, .events = POLLIN},
                                   {.fd = handout->listener, .events = POLLIN}};
        poll(watched, 2, -1);
        take_signal(node, true);
        if (watched[1].revents)
            fc_handout_serve(handout, node->folder);
    }
}

static int run_mpirun(struct node *node, char **command) {
    struct fc_words words = {0};
    struct fc_handout handout;
    const char *ranks = getenv("WORLD_SIZE");
    fc_words_split(&words,
                   "mpirun --stdin none --leave-session-attached --bind-to none --map-by slot -n");
    fc_words_add(&words, ranks ? ranks : "1");
    unsigned nodes = add_hosts(&words);
    fc_words_add_all(&words, (char *[]){node->self, "--mpi-rank", NULL});
    for (; *command; command++)
        fc_words_printf(&words, WORD_MARK "%s", *command);
    if (words.failed || !steer_mpirun(node)) {
        node->exit_code = complain("cannot prepare mpirun", 126);
    } else if (!fc_handout_open(&handout, nodes)) {
        node->exit_code = complain("cannot listen on MASTER_PORT", 126);
    } else if ((errno = start_child(node, words.items))) {
        node->exit_code =
            complain("cannot run mpirun. Load Open MPI first, or do that with --setup", 127);
    } else {
        follow_mpirun(node, &handout);
    }
    fc_words_release(&words);
    return node->exit_code;
}

static void await_stop(void) {
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    sigtimedwait(&stop, NULL, &(struct timespec){.tv_sec = MPIRUNS_TURN_SECONDS});
}

/* How the program has gone is for mpirun to say, so a daemon's failure waits for it. But mpirun
 * would wait for ever for a daemon that could not start. */
static int run_daemon(struct node *node, unsigned place) {
    char *script;
    while (!(script = fc_handout_fetch(place)) && errno == EAGAIN)
        poll(NULL, 0, POLL_MILLISECONDS);
    if (!script)
        return complain("cannot reach rank 0 at MASTER_ADDR", 126);
    errno = start_child(node, (char *[]){"/bin/sh", "-c", script, NULL});
    free(script);
    if (!node->child)
        return complain("cannot start Open MPI's daemon", 126);
    while (reap_children(node)) {
        poll(&(struct pollfd){.fd = node->signals, .events = POLLIN}, 1, -1);
        take_signal(node, false);
    }
    if (node->exit_code)
        await_stop();
    return node->exit_code;
}

int fc_mpi_task_run_node(char **command) {
    struct node node = {.folder = fc_variable(FOLDER_VARIABLE)};
    unsigned place;
    if (!fc_variable(FC_MPI_KEY) || !node.folder || !fc_place_read_number(FC_MPI_NODE, &place))
        return 0;
    if (!find_self(node.self))
        return complain("cannot find farcall-worker", 126);
    keep_files_in(node.folder);
    return place ? run_daemon(&node, place) : run_mpirun(&node, command);
}

static void copy_variable(const char *to, const char *from) {
    const char *value = getenv(from);
    if (value)
        setenv(to, value, 1);
}

/* Such programs mostly use device 0, so a rank sees only its own GPUs. */
int fc_mpi_task_run_rank(char **command) {
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    char name[64];
    cpu_set_t cores;
    snprintf(name, sizeof name, FC_MPI_RANK "%s", rank ? rank : "");
    const char *grant = getenv(name), *separator = grant ? strchr(grant, ';') : NULL;
    if (!separator) {
        fputs("farcall: --mpi: mpirun has put a rank on another node than was reserved for it. It "
              "must be Open MPI's, with no settings of its own for mapping\n",
              stderr);
        return 126;
    }
    if (fc_read_cores(grant, &cores))
        sched_setaffinity(0, sizeof cores, &cores);
    const char *folder = getenv(FOLDER_VARIABLE);
    if (folder) /* as mpirun has passed its own node's on */
        keep_files_in(folder);
    setenv("CUDA_VISIBLE_DEVICES", separator + 1, 1);
    setenv(FC_GRANT_GPUS, separator + 1, 1);
    copy_variable("RANK", "OMPI_COMM_WORLD_RANK");
    copy_variable("LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK");
    assert(command[0]);
    for (char **word = command; *word; word++)
        if (fc_starts_with(*word, WORD_MARK))
            *word += strlen(WORD_MARK);
    execvp(command[0], command);
    int failure = errno;
    fprintf(stderr, "farcall: cannot run '%s': %s\n", command[0], strerror(failure));
    return failure == ENOENT ? 127 : 126;
}
