/* What a process hands down to its children besides its variables and its directory.
 *
 * It travels as one more variable: in a command's environment it is the submitter's, and in a
 * launch's it is that of the process that started the workers. The text is the umask in octal, each
 * soft limit, and the host's name, between spaces. */
#ifndef FC_PROTO_INHERITANCE_H
#define FC_PROTO_INHERITANCE_H

#include <limits.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

#define FC_INHERITANCE_VARIABLE "FARCALL_INHERITANCE"
#define FC_INHERITANCE_BYTES 320

/* The limits that srun hands on. The one on CPU time comes first. */
#define FC_LIMIT_COUNT 10
#define FC_CPU_TIME_LIMIT 0
extern const int fc_limit_resources[FC_LIMIT_COUNT];

struct fc_inheritance {
    mode_t umask;
    struct rlimit limits[FC_LIMIT_COUNT]; /* the hard ones do not travel */
    char host[HOST_NAME_MAX + 1];
};

void fc_inheritance_of_process(struct fc_inheritance *inheritance);

/* The same, but with the limit on open files as it was before fc_raise_file_limit. */
void fc_inheritance_of_submitter(struct fc_inheritance *inheritance);

void fc_inheritance_write(const struct fc_inheritance *inheritance,
                          char text[FC_INHERITANCE_BYTES]);

/* False for NULL, and for text of any other form. */
bool fc_inheritance_read(struct fc_inheritance *inheritance, const char *text);

#endif
