#include "proto/inheritance.h"

#include "proto/support/inherited.h"
#include "proto/support/system.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

const int fc_limit_resources[FC_LIMIT_COUNT] = {
    RLIMIT_CPU,     RLIMIT_AS,     RLIMIT_CORE,  RLIMIT_DATA, RLIMIT_FSIZE,
    RLIMIT_MEMLOCK, RLIMIT_NOFILE, RLIMIT_NPROC, RLIMIT_RSS,  RLIMIT_STACK};

void fc_inheritance_of_process(struct fc_inheritance *inheritance) {
    *inheritance = (struct fc_inheritance){.umask = fc_read_umask()};
    for (int i = 0; i < FC_LIMIT_COUNT; i++)
        getrlimit(fc_limit_resources[i], &inheritance->limits[i]);
    fc_host_name(inheritance->host);
}

void fc_inheritance_of_submitter(struct fc_inheritance *inheritance) {
    fc_inheritance_of_process(inheritance);
    for (int i = 0; i < FC_LIMIT_COUNT; i++) {
        rlim_t *soft = &inheritance->limits[i].rlim_cur;
        if (fc_limit_resources[i] == RLIMIT_NOFILE)
            *soft = fc_file_limit_before_raise(*soft);
    }
}

void fc_inheritance_write(const struct fc_inheritance *inheritance,
                          char text[FC_INHERITANCE_BYTES]) {
    enum {
        WIDEST_NUMBER = 21
    };
    static_assert(WIDEST_NUMBER * (FC_LIMIT_COUNT + 1) + HOST_NAME_MAX < FC_INHERITANCE_BYTES,
                  "the text always fits");
    text += snprintf(text, WIDEST_NUMBER, "%03o", (unsigned)inheritance->umask);
    for (int i = 0; i < FC_LIMIT_COUNT; i++)
        text += snprintf(text, WIDEST_NUMBER + 1, " %lld",
                         (long long)inheritance->limits[i].rlim_cur); /* no limit is -1 */
    snprintf(text, HOST_NAME_MAX + 2, " %s", inheritance->host);
}

static bool read_number(const char **text, int base, long long *number) {
    char *end;
    *number = strtoll(*text, &end, base);
    if (end == *text || *end != ' ')
        return false;
    *text = end + 1;
    return true;
}

bool fc_inheritance_read(struct fc_inheritance *inheritance, const char *text) {
    long long number;
    if (!text || !read_number(&text, 8, &number))
        return false;
    *inheritance = (struct fc_inheritance){.umask = (mode_t)number & 0777};
    for (int i = 0; i < FC_LIMIT_COUNT; i++) {
        if (!read_number(&text, 10, &number))
            return false;
        inheritance->limits[i].rlim_cur = (rlim_t)number;
    }
    snprintf(inheritance->host, sizeof inheritance->host, "%s", text);
    return true;
}
