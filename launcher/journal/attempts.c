/* The count of a command's attempts. It has a place of its own, since a record in the command's
 * place would keep the user from mending a command that has failed. */
#include "launcher/journal/internal.h"

#include <sodium.h>
#include <string.h>

static struct fc_subject subject_of_attempts(const struct fc_subject *command) {
    struct fc_subject subject = *command;
    uint8_t hash[crypto_generichash_BYTES_MIN];
    crypto_generichash(hash, sizeof hash, (const uint8_t *)command, sizeof *command, NULL, 0);
    memcpy(&subject.key.number, hash, sizeof subject.key.number);
    subject.key.part = FC_ATTEMPTS_PART;
    return subject;
}

uint64_t fc_claim_read_attempts(const struct fc_claim *claim) {
    struct fc_journal *journal = claim->author.journal;
    struct fc_key key = subject_of_attempts(&claim->subject).key;
    pthread_mutex_lock(&journal->lock);
    const struct fc_entry *entry = fc_index_find(&journal->file.index, key);
    farcall_value *body = entry ? fc_journal_read_entry(&journal->file, entry) : NULL;
    pthread_mutex_unlock(&journal->lock);
    uint64_t attempts = fc_get_count(body, "attempts");
    farcall_value_free(body);
    return attempts <= UINT32_MAX ? attempts : 0;
}

void fc_claim_write_attempts(struct fc_claim *claim, uint64_t attempts) {
    struct fc_journal *journal = claim->author.journal;
    struct fc_subject subject = subject_of_attempts(&claim->subject);
    pthread_mutex_lock(&journal->lock);
    struct fc_entry *entry = fc_index_add(&journal->file.index, &subject);
    if (entry) {
        farcall_value *body = farcall_value_map();
        fc_put_count(body, "attempts", attempts);
        fc_writer_begin(&claim->author);
        fc_writer_add(&claim->author, entry, FC_RECORD_PROGRESS, body, -1);
    }
    pthread_mutex_unlock(&journal->lock);
}
