#include "proto/command.h"

#include "proto/inheritance.h"

#include <string.h>
#include <unistd.h>

/* `first` may be NULL. */
static farcall_value *pack_after(const char *first, const char *const *words, size_t count) {
    size_t size = first ? strlen(first) + 1 : 0;
    for (size_t i = 0; i < count; i++)
        size += strlen(words[i]) + 1;
    farcall_value *packed = fc_value_blob(FARCALL_BYTES, NULL, size);
    if (!packed)
        return NULL;
    char *end = first ? stpcpy(packed->data, first) + 1 : packed->data;
    for (size_t i = 0; i < count; i++)
        end = stpcpy(end, words[i]) + 1;
    return packed;
}

farcall_value *fc_pack_words(const char *const *words, size_t count) {
    return pack_after(NULL, words, count);
}

farcall_value *fc_pack_own_environment(void) {
    char first[sizeof FC_INHERITANCE_VARIABLE + FC_INHERITANCE_BYTES];
    struct fc_inheritance inheritance;
    fc_inheritance_of_submitter(&inheritance);
    fc_inheritance_write(&inheritance, stpcpy(first, FC_INHERITANCE_VARIABLE "="));
    size_t count = 0;
    while (environ && environ[count])
        count++;
    return pack_after(first, (const char *const *)environ, count);
}

void fc_unpack_words(struct fc_words *words, const farcall_value *packed) {
    if (farcall_value_type(packed) != FARCALL_BYTES)
        return;
    for (size_t at = 0; at < packed->size; at += strlen(packed->data + at) + 1)
        fc_words_add(words, packed->data + at);
}
