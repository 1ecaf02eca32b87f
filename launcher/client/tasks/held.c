#include "launcher/client/tasks/held.h"

#include "launcher/journal/format.h"
#include "proto/support/buffer.h"

#include <stdlib.h>

enum {
    MOST_HELD_AS_VALUES = 32 << 20 /* bytes */
};

static bool add_to_buffer(void *context, const void *data, size_t size) {
    struct fc_buffer *buffer = context;
    fc_buffer_add(buffer, data, size);
    return !buffer->failed;
}

/* A sweep's points together may be past the limits of one value, and could not be decoded. */
static bool encode_result(const farcall_value *result, struct fc_buffer *record) {
    return fc_value_check(result, "the result", NULL) &&
           fc_record_write(FC_RECORD_RESULT, &(struct fc_subject){0}, result, add_to_buffer,
                           record);
}

struct fc_held_result fc_held_put(struct fc_held_results *all, farcall_value *result) {
    struct fc_held_result held = {.value = result, .weight = result ? fc_value_weight(result) : 0};
    struct fc_buffer record = {0};
    if (all->weight + held.weight > MOST_HELD_AS_VALUES && encode_result(result, &record)) {
        size_t size = record.size;
        held.record = fc_scratch_put(&all->scratch, fc_buffer_take(&record), size);
        held.value = NULL;
        farcall_value_free(result);
    } else {
        all->weight += held.weight;
    }
    fc_buffer_release(&record);
    return held;
}

farcall_value *fc_held_take(struct fc_held_results *all, struct fc_held_result held) {
    if (!held.record.size) {
        all->weight -= held.weight;
        return held.value;
    }
    char *record = fc_scratch_take(&all->scratch, held.record);
    farcall_value *result = record ? fc_record_decode((uint8_t *)record, held.record.size) : NULL;
    free(record);
    return result;
}
