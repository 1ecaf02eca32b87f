/* Small things that both sides ask of the system. Those that can fail set errno. */
#ifndef FC_SUPPORT_SYSTEM_H
#define FC_SUPPORT_SYSTEM_H

#include <limits.h>
#include <spawn.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A variable that is empty reads as NULL, like one that is unset. */
const char *fc_variable(const char *name);

/* strerror, with the limit to look at where a failure to open or start something hints at one. */
const char *fc_explain_errno(int failure);

/* How a process ended, such as "was killed by signal 11 (Segmentation fault)". */
struct fc_death_words {
    char text[128];
};

struct fc_death_words fc_explain_death(int signal);

void fc_host_name(char host[HOST_NAME_MAX + 1]);

/* When the process began, which tells it from a later one with its id. 0 once it has ended. */
uint64_t fc_process_birth(uint64_t pid);

#define FC_COMMAND_LINE_BYTES 256

/* The start of this process's, without the program's folder. It lies within `line`. */
const char *fc_command_line(char line[FC_COMMAND_LINE_BYTES]);

/* The path of an entry of a folder; "" if that is too long. */
const char *fc_path_in(char path[PATH_MAX], const char *folder, const char *entry);

/* Makes the missing folders above `path`, for this user alone. Returns 0, or the errno of the
 * first that could not be made; to the next call that one is merely missing. */
int fc_make_parents(const char *path);

/* As much of a small file as fits before a NUL. Returns its size, which is 0 after a failure. */
size_t fc_read_start(const char *path, char *text, size_t room);

/* All of the bytes, in as many calls as that takes. */
bool fc_read_at(int file, void *data, size_t size, uint64_t offset);
bool fc_write_at(int file, const void *data, size_t size, uint64_t offset);

/* Whether this process's PATH has such a program. An empty entry is the current folder. */
bool fc_is_on_path(const char *name);

/* posix_spawnp, with no signal blocked and SIGPIPE as usual. A session of its own puts the child
 * out of the reach of Ctrl-C. Returns 0 or an errno. */
int fc_spawn(pid_t *child, char *const *arguments, char *const *environment,
             const posix_spawn_file_actions_t *actions, bool has_own_session);

#endif
