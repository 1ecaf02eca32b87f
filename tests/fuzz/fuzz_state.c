/* What one run leaves for another: a journal with its reductions' progress, and a pool's ticket. */
#include "launcher/jobs/job.h"
#include "launcher/journal/internal.h"
#include "launcher/state/record.h"
#include "tests/fuzz/fuzz.h"

#include <sodium.h>

/* Where things lie in a record. */
enum {
    ENCODED_SIZE = 4,
    TRAILING_SIZE = 8,
    HEAD_CHECK = 48,
    HEAD_BYTES = 56,
    CHECKSUM_BYTES = 16
};

/* Gives each record its right checksums, which no mutation would hit upon. */
static void seal(uint8_t *data, size_t size) {
    uint8_t *end = data + size, *at = memchr(data, '\n', size), check[CHECKSUM_BYTES];
    for (at = at ? at + 1 : end; end - at >= HEAD_BYTES;) {
        uint32_t encoded;
        uint64_t trailing;
        memcpy(&encoded, at + ENCODED_SIZE, sizeof encoded);
        memcpy(&trailing, at + TRAILING_SIZE, sizeof trailing);
        crypto_generichash(check, sizeof check, at, HEAD_CHECK, NULL, 0);
        memcpy(at + HEAD_CHECK, check, HEAD_BYTES - HEAD_CHECK);
        size_t checked = (size_t)HEAD_BYTES + encoded + trailing;
        if (trailing > size || checked + CHECKSUM_BYTES > (size_t)(end - at))
            return;
        crypto_generichash(at + checked, CHECKSUM_BYTES, at, checked, NULL, 0);
        at += checked + CHECKSUM_BYTES;
    }
}

/* Returns where the last whole record ends, or -1 if the journal is refused. */
static int64_t scan(const uint8_t *data, size_t size, struct fc_index *index) {
    farcall_error *error = NULL;
    uint64_t end;
    FILE *stream = fmemopen((void *)data, size, "r");
    CHECK(stream && fc_index_init(index));
    bool good = fc_journal_scan(stream, size, fc_index_visit, index, &end, &error);
    fclose(stream);
    CHECK(end <= size && index->live_bytes <= end);
    return fuzz_outcome(good, &error, FARCALL_BAD_INPUT) ? (int64_t)end : -1;
}

static int64_t end_of(const uint8_t *data, size_t size) {
    struct fc_index index;
    int64_t end = scan(data, size, &index);
    fc_index_release(&index);
    return end;
}

/* A cut loses only the record that it hits, but a changed bit is never passed over. */
static void harm_is_noticed(uint8_t *data, size_t end, const struct fc_entry *entry, size_t where) {
    size_t victim = entry->extent.offset + where % entry->extent.size;
    CHECK(end_of(data, victim) == (int64_t)entry->extent.offset);
    data[victim] ^= 1;
    CHECK(end_of(data, end) == -1);
    data[victim] ^= 1;
}

static bool add_bytes(void *buffer, const void *data, size_t size) {
    fc_buffer_add(buffer, data, size);
    return true;
}

static void survives_rewriting(const struct fc_entry *entry, const farcall_value *body) {
    struct fc_buffer record = {0};
    CHECK(fc_record_write(entry->kind, &entry->subject, body, add_bytes, &record));
    farcall_value *again = fc_record_decode((const uint8_t *)record.data, record.size);
    CHECK(farcall_value_equal(body, again));
    farcall_value_free(again);
    fc_buffer_release(&record);
}

static farcall_job *make_reduction(const char *flags) {
    farcall_options *options = farcall_options_parse(flags, NULL);
    farcall_job *job = farcall_job_reduce("sum,mean,var,stderr,min,max,hist", options, NULL);
    CHECK(job);
    farcall_options_free(options);
    return job;
}

/* A state is either dropped, or good for all that the job will do with it. */
static void resume(const farcall_job *job, const farcall_value *progress) {
    struct fc_run run = {.job = job};
    struct fc_ranges done = {.units = 10};
    struct fc_saved saved = {farcall_value_get(progress, "state"), &done,
                             fc_get_count(progress, "units")};
    CHECK(job->kind->resume(&run, &saved, NULL));
    if (saved.state) {
        farcall_value *report = farcall_value_map(), *state = job->kind->save(&run, &(int){0});
        job->kind->report(&run, report);
        job->kind->extend(&run);
        farcall_value *result = job->kind->finish(&run, NULL);
        CHECK(state && fc_get_count(result, "count") == done.units);
        farcall_value_free(result);
        farcall_value_free(state);
        farcall_value_free(report);
    }
    job->kind->end(&run);
}

static void read_record(const uint8_t *data, const struct fc_entry *entry) {
    static farcall_job *fixed, *until;
    fixed = fixed ? fixed : make_reduction("--count 4096 --bins 0:1:2");
    until = until ? until : make_reduction("--until-stderr 1e-3 --bins 0:1:2");
    uint8_t *exact = malloc(entry->extent.size);
    CHECK(exact);
    memcpy(exact, data + entry->extent.offset, entry->extent.size);
    farcall_value *body = fc_record_decode(exact, entry->extent.size);
    if (body)
        survives_rewriting(entry, body);
    if (entry->kind == FC_RECORD_PROGRESS)
        resume(entry->subject.key.number % 2 ? until : fixed, body);
    farcall_value_free(body);
    free(exact);
}

static void read_as_journal(const char *text, size_t size) {
    struct fc_index index;
    uint8_t *data = malloc(size);
    CHECK(data);
    memcpy(data, text, size);
    end_of(data, size);
    seal(data, size);
    int64_t end = scan(data, size, &index);
    bool has_harmed = end < 0;
    for (const struct fc_entry *entry = index.newest; entry; entry = entry->older) {
        if (!entry->kind)
            continue;
        read_record(data, entry);
        if (!has_harmed)
            harm_is_noticed(data, (size_t)end, entry, size * fuzz_piece_size(text, size));
        has_harmed = true;
    }
    fc_index_release(&index);
    free(data);
}

/* One that makes no sense reads as that of a pool that is over, with no port. */
static void read_as_ticket(const char *data, size_t size) {
    farcall_error *error = NULL;
    struct fc_record record = {.folder = "pool"};
    fuzz_file("pool/ticket", data, size);
    enum fc_finding finding = fc_record_read(&record, &error);
    CHECK(finding != FC_MISSING);
    if (!fuzz_outcome(finding == FC_FOUND, &error, FARCALL_PROTOCOL) || !record.ticket.port)
        return;
    CHECK(record.ticket.port <= UINT16_MAX && *record.ticket.addresses);
    CHECK(!strchr(record.host, '\n') && !strpbrk(record.build, " \n"));
}

/* A name must not lead out of the folder of pools. */
static void read_as_pool_name(const char *name) {
    farcall_error *error = NULL;
    struct fc_record record;
    if (fuzz_outcome(fc_record_locate(&record, name, &error), &error, FARCALL_BAD_INPUT))
        CHECK(*name && *name != '.' && strcmp(strrchr(record.folder, '/') + 1, name) == 0);
}

void fuzz_one(const char *data, size_t size) {
    if (size)
        read_as_journal(data, size);
    read_as_ticket(data, size);
    read_as_pool_name(data);
}
