#include "launcher/providers/advice.h"

#include "launcher/providers/slurm/output.h"

#include <fnmatch.h>
#include <string.h>

#define SHARE_THE_PATH                                                                             \
    "Farcall must lie on a path that the nodes see too, as must any --worker-prefix"
#define LOG_IN "`ssh HOST true` must work for each host, without asking anything"

static const char *const fixes[][2] = {
    {"*node configuration is not available*",
     "No nodes of that partition have what was asked for. `sinfo -o '%P %D %c %m %G'` lists their "
     "CPUs, memory and GPUs, and --dry-run shows the request"},
    {"*invalid partition*", "`sinfo -s` lists the partitions"},
    {"*invalid account*", "Name yours with --account; `sacctmgr show assoc user=$USER` lists them"},
    {"*invalid qos*", "`sacctmgr show assoc user=$USER` lists the values that --qos may have"},
    {"*invalid generic resource*",
     "`sinfo -o '%P %G'` lists the GPUs that Slurm knows. If it knows none, take a whole node with "
     "`salloc --exclusive` and run farcall there with --device gpu"},
    {"*time limit is invalid*", "Give a --time within the limit that `sinfo -o '%P %l'` shows"},
    {"*MaxSubmitJob*",
     "You may not queue more jobs. Give each more workers with --gpus or --nodes"},
    {"*parse error in the hostfile*", "Farcall's own --hostfile reads files from Windows too"},
    {"*ssh: *", LOG_IN},
    {"*Permission denied (publickey*", LOG_IN},
    {"*Host key verification failed*", LOG_IN},
    {"*[op]rted: *not found*",
     "Open MPI is not on that host's PATH. Name its folder with --mpirun-args '--prefix DIR'"},
    {"*module: command not found*",
     "The node's shell has no `module`. Begin --setup by sourcing the file that defines it"},
    {"*execve():*No such file*", SHARE_THE_PATH},
    {"*farcall-worker: No such file*", SHARE_THE_PATH},
    {"*farcall-worker: not found*", SHARE_THE_PATH},
    {"*farcall-worker: *GLIBC_*not found*",
     "The nodes run an older system than this host. Build Farcall on one of them"},
    {"*farcall-worker: error while loading shared libraries*",
     "The nodes lack a library that Farcall was built with. Load its module with --setup"},
};

void fc_add_output_and_advice(struct fc_buffer *text, const char *output) {
    fc_add_distinct_lines(text, output);
    for (size_t i = 0; i < sizeof fixes / sizeof *fixes; i++) {
        if (fnmatch(fixes[i][0], output, FNM_CASEFOLD) == 0) {
            fc_buffer_printf(text, "\n  %s", fixes[i][1]);
            return;
        }
    }
}

farcall_status fc_status_of_output(const char *output, farcall_status usual) {
    return strstr(output, "cannot reach the coordinator") ? FARCALL_UNREACHABLE : usual;
}
