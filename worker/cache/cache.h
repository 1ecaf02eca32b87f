/* Compiled code, kept under $XDG_CACHE_HOME/farcall and named by a hash of all that went into it.
 *
 * Any number of processes on any number of hosts may share the folder, with no locks. The cache is
 * only ever a short cut: whatever goes wrong with it reads as a miss, and nothing here fails. */
#ifndef FC_WORKER_CACHE_H
#define FC_WORKER_CACHE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts as all zero bytes. */
struct fc_cache_key {
    unsigned char hash[32];
};

/* Where one part ends and the next begins counts too. */
void fc_cache_key_add(struct fc_cache_key *key, const void *part, size_t size);
void fc_cache_key_add_text(struct fc_cache_key *key, const char *text);

/* Leaves out the file names in #line marks, so that a source has one key wherever it lies. */
void fc_cache_key_add_source(struct fc_cache_key *key, const char *text);

/* The bytes stored under the key, for the caller to free, or NULL. */
void *fc_cache_read(const struct fc_cache_key *key, size_t *size);

/* Whether the entry was stored. Now and then this trims the folder. */
bool fc_cache_write(const struct fc_cache_key *key, const void *bytes, size_t size);

/* The same for an entry that is never evicted, as those who need it cannot make it again. */
bool fc_cache_keep(const struct fc_cache_key *key, const void *bytes, size_t size);

struct fc_cache_limits {
    uint64_t bytes;
    size_t entries;
};

/* Removes the entries that were unused for longest until the rest fit, and drafts that a killed
 * process left. An entry's modification time is that of its last use, and one that its owner cannot
 * write to stays. Files with other names or owners are neither counted nor touched. */
void fc_cache_trim(const char *folder, struct fc_cache_limits limits);

/* The headers and device code under kernels/, embedded at build time for run-time compilers. */
struct fc_source {
    const char *name; /* as #include spells it: "kernels/philox.h" */
    const char *text;
};

extern const struct fc_source fc_embedded_sources[];
extern const size_t fc_embedded_source_count;

#endif
