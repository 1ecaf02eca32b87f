#include "proto/support/scratch.h"

#include "proto/support/files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MOST_IN_MEMORY = 32 << 20
};

static bool open_file(struct fc_scratch *scratch) {
    char path[PATH_MAX];
    scratch->file = fc_open_temporary(path, "");
    scratch->has_file = scratch->file >= 0;
    if (scratch->has_file)
        unlink(path);
    return scratch->has_file;
}

/* Going past `ulimit -f` would raise a signal. */
static bool may_reach(uint64_t end) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) || end <= limit.rlim_cur;
}

struct fc_scratch_item fc_scratch_put(struct fc_scratch *scratch, char *data, size_t size) {
    struct fc_scratch_item item = {.offset = scratch->end, .size = size};
    bool is_written = scratch->in_memory + size > MOST_IN_MEMORY && may_reach(item.offset + size) &&
                      (scratch->has_file || open_file(scratch)) &&
                      fc_write_at(scratch->file, data, size, item.offset);
    if (is_written) {
        scratch->end += size;
        scratch->in_file += size;
        free(data);
    } else {
        scratch->in_memory += size;
        item.data = data;
    }
    return item;
}

char *fc_scratch_take(struct fc_scratch *scratch, struct fc_scratch_item item) {
    if (item.data) {
        scratch->in_memory -= item.size;
        return item.data;
    }
    char *data = malloc(item.size);
    if (data && !fc_read_at(scratch->file, data, item.size, item.offset)) {
        free(data);
        data = NULL;
    }
    /* The disk gets the room back at once, where its file system can. */
    fallocate(scratch->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)item.offset,
              (off_t)item.size);
    scratch->in_file -= item.size;
    if (!scratch->in_file)
        scratch->end = 0;
    return data;
}

void fc_scratch_release(struct fc_scratch *scratch) {
    if (scratch->has_file)
        close(scratch->file);
    *scratch = (struct fc_scratch){0};
}
