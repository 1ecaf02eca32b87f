#include "launcher/client/detached/output.h"

#include <stdlib.h>
#include <sys/stat.h>

enum {
    OFFSET_BITS = 48, /* of a position; the rest count the tries before its own */
    MOST_AT_ONCE = 4 << 20
};

void fc_kept_output_open(struct fc_kept_output *kept, const struct fc_detached *record,
                         uint64_t offset) {
    char path[PATH_MAX];
    struct stat facts;
    *kept = (struct fc_kept_output){.file = fopen(fc_try_path(path, record, "output"), "re"),
                                    .next = offset};
    if (kept->file && fstat(fileno(kept->file), &facts) == 0)
        kept->size = (uint64_t)facts.st_size;
}

farcall_value *fc_kept_output_next(struct fc_kept_output *kept) {
    if (kept->next >= kept->size || fseeko(kept->file, (off_t)kept->next, SEEK_SET))
        return NULL;
    ssize_t length = getline(&kept->line, &kept->capacity, kept->file);
    if (length <= 0 || kept->line[length - 1] != '\n')
        return NULL;
    farcall_value *heading = farcall_value_from_json(kept->line, (size_t)length, NULL);
    uint64_t start = kept->next + (uint64_t)length, bytes = fc_get_count(heading, "bytes");
    if (farcall_value_type(heading) == FARCALL_MAP && start <= kept->size &&
        bytes <= kept->size - start) {
        kept->next = start + bytes;
        return heading;
    }
    farcall_value_free(heading);
    return NULL;
}

void fc_kept_output_close(struct fc_kept_output *kept) {
    if (kept->file)
        fclose(kept->file);
    free(kept->line);
}

/* Of the record whose heading was just read. NULL if it cannot be read. */
static farcall_value *read_piece(struct fc_kept_output *kept, const farcall_value *heading) {
    size_t size = fc_get_count(heading, "bytes");
    farcall_value *piece = fc_map_without(heading, "bytes");
    if (!size) {
        farcall_value_put(piece, "streamed", farcall_value_bool(true));
        return piece;
    }
    farcall_value *data = fc_value_blob(FARCALL_BYTES, NULL, size);
    bool is_read = data && fread(data->data, 1, size, kept->file) == size;
    farcall_value_put(piece, "data", data);
    if (is_read)
        return piece;
    farcall_value_free(piece);
    return NULL;
}

static bool add_pieces(farcall_value *pieces, const struct fc_detached *record, const char *task,
                       uint64_t *offset) {
    char number[FC_TASK_NUMBER_BYTES];
    struct fc_kept_output kept;
    bool good = true;
    fc_kept_output_open(&kept, record, *offset);
    for (uint64_t given = 0; good && given < MOST_AT_ONCE;) {
        uint64_t start = kept.next;
        farcall_value *heading = fc_kept_output_next(&kept);
        if (!heading)
            break;
        if (strcmp(fc_task_name(number, farcall_value_get(heading, "id")), task) == 0) {
            good = fc_value_push(pieces, read_piece(&kept, heading));
            given += kept.next - start;
        }
        farcall_value_free(heading);
    }
    *offset = kept.next;
    fc_kept_output_close(&kept);
    return good;
}

static bool read_on(farcall_value *pieces, struct fc_detached *record, const char *task,
                    uint64_t *position) {
    unsigned latest = record->try_number;
    uint64_t offset = *position & (((uint64_t)1 << OFFSET_BITS) - 1);
    record->try_number = (unsigned)(*position >> OFFSET_BITS) + 1;
    while (add_pieces(pieces, record, task, &offset)) {
        if (pieces->count || record->try_number >= latest) {
            *position = (uint64_t)(record->try_number - 1) << OFFSET_BITS | offset;
            return true;
        }
        record->try_number++;
        offset = 0;
    }
    return false;
}

farcall_value *farcall_detached_output(uint64_t id, const char *task, uint64_t *position,
                                       farcall_error **error) {
    struct fc_detached record;
    farcall_value *pieces = NULL;
    if (!task || !position) {
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "farcall_detached_output needs a task and a position");
        return NULL;
    }
    if (fc_detached_open(&record, id, error)) {
        pieces = farcall_value_list();
        if (!pieces || !read_on(pieces, &record, task, position)) {
            fc_error_set(error, FARCALL_BAD_INPUT, "cannot read the output that is kept in %s",
                         record.folder);
            farcall_value_free(pieces);
            pieces = NULL;
        }
    }
    fc_detached_close(&record);
    return pieces;
}
