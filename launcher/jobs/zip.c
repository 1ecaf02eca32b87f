/* The records are those of PKWARE's APPNOTE.TXT, section 4.3. */
#include "launcher/jobs/zip.h"

#include <assert.h>

#define PIECE_BYTES ((size_t)1 << 20)

#define ZIP64_VERSION 45
#define MADE_ON_UNIX (3 << 8)
#define EARLIEST_DATE (1 << 5 | 1) /* January 1, 1980 */
#define READABLE_FILE 0100644
#define SEE_ZIP64 UINT64_MAX /* in a short field: the real number is in a zip64 record */

/* Row k gives the effect on a CRC-32 of a byte that has k more bytes after it. */
static uint32_t checksum_table[8][256];

static void fill_checksum_table(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t remainder = byte;
        for (int row = 0; row < 8; row++) {
            for (int bit = 0; bit < 8; bit++)
                remainder = remainder >> 1 ^ (remainder & 1) * 0xedb88320;
            checksum_table[row][byte] = remainder;
        }
    }
}

static uint32_t extend_checksum(uint32_t checksum, const uint8_t *bytes, size_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_checksum_table);
    uint32_t remainder = ~checksum;
    for (; size >= 8; size -= 8, bytes += 8) {
        uint32_t next = 0;
        for (int i = 0; i < 4; i++)
            next ^= checksum_table[7 - i][bytes[i] ^ (uint8_t)(remainder >> 8 * i)] ^
                    checksum_table[3 - i][bytes[4 + i]];
        remainder = next;
    }
    for (; size; size--)
        remainder = remainder >> 8 ^ checksum_table[0][*bytes++ ^ (uint8_t)remainder];
    return ~remainder;
}

static void add_field(struct fc_buffer *record, int bytes, uint64_t number) {
    for (int i = 0; i < bytes; i++)
        fc_buffer_add(record, &(uint8_t){(uint8_t)(number >> 8 * i)}, 1);
}

/* What a member's own header shares with its entry in the directory. */
static void add_description(struct fc_buffer *record, const struct fc_zip *zip, int zip64_fields) {
    add_field(record, 2, ZIP64_VERSION);
    add_field(record, 6, 0); /* no flags, no compression, and midnight */
    add_field(record, 2, EARLIEST_DATE);
    add_field(record, 4, zip->checksum);
    add_field(record, 8, SEE_ZIP64); /* both sizes */
    add_field(record, 2, zip->name.size);
    add_field(record, 2, 4 + 8 * zip64_fields);
}

static void add_name_and_sizes(struct fc_buffer *record, const struct fc_zip *zip,
                               int zip64_fields) {
    fc_buffer_add(record, zip->name.data, zip->name.size);
    add_field(record, 2, 1); /* the tag of zip64's fields */
    add_field(record, 2, 8 * zip64_fields);
    add_field(record, 8, zip->size);
    add_field(record, 8, zip->size);
}

static void add_member_header(struct fc_buffer *record, const struct fc_zip *zip) {
    fc_buffer_add_text(record, "PK\3\4");
    add_description(record, zip, 2);
    add_name_and_sizes(record, zip, 2);
}

static void add_directory_entry(struct fc_buffer *record, const struct fc_zip *zip) {
    fc_buffer_add_text(record, "PK\1\2");
    add_field(record, 2, MADE_ON_UNIX | ZIP64_VERSION);
    add_description(record, zip, 3);
    add_field(record, 6, 0); /* no comment, the first disk, and not text */
    add_field(record, 4, (uint64_t)READABLE_FILE << 16);
    add_field(record, 4, SEE_ZIP64); /* where it starts */
    add_name_and_sizes(record, zip, 3);
    add_field(record, 8, zip->start);
}

static void add_ending(struct fc_buffer *record, const struct fc_zip *zip) {
    uint64_t directory_size = record->size;
    fc_buffer_add_text(record, "PK\6\6");
    add_field(record, 8, 44); /* the bytes that follow in this record */
    add_field(record, 2, MADE_ON_UNIX | ZIP64_VERSION);
    add_field(record, 2, ZIP64_VERSION);
    add_field(record, 8, 0);                 /* the numbers of two disks */
    add_field(record, 8, zip->member_count); /* on this disk */
    add_field(record, 8, zip->member_count);
    add_field(record, 8, directory_size);
    add_field(record, 8, zip->written);

    fc_buffer_add_text(record, "PK\6\7");
    add_field(record, 4, 0); /* the disk with the record above */
    add_field(record, 8, zip->written + directory_size);
    add_field(record, 4, 1); /* disks in all */

    fc_buffer_add_text(record, "PK\5\6");
    add_field(record, 4, 0);         /* the numbers of two disks */
    add_field(record, 4, SEE_ZIP64); /* both counts of members */
    add_field(record, 8, SEE_ZIP64); /* the directory's size and start */
    add_field(record, 2, 0);         /* no comment */
}

static void write_at(struct fc_zip *zip, uint64_t offset, const void *data, size_t size) {
    if (!zip->has_failed && !fc_draft_write(zip->draft, offset, data, size, zip->error))
        zip->has_failed = true;
}

static void write_buffer_at(struct fc_zip *zip, uint64_t offset, const struct fc_buffer *buffer) {
    if (buffer->failed || zip->name.failed) {
        fc_error_set_no_memory(zip->error);
        zip->has_failed = true;
    }
    write_at(zip, offset, buffer->data, buffer->size);
}

static void write_waiting(struct fc_zip *zip) {
    write_buffer_at(zip, zip->written, &zip->waiting);
    zip->written += zip->waiting.size;
    fc_buffer_truncate(&zip->waiting, 0);
}

/* The header only keeps its place for now. It is written again once the contents are known. */
void fc_zip_begin_member(struct fc_zip *zip, const char *name, const char *extension) {
    assert(!zip->name.size && !zip->waiting.size);
    fc_buffer_printf(&zip->name, "%s%s", name, extension);
    zip->start = zip->written;
    zip->size = zip->checksum = 0;
    add_member_header(&zip->waiting, zip);
}

/* A piece at a time, so that it is still in the cache from its checksum when it is written. */
void fc_zip_add(struct fc_zip *zip, const void *data, size_t size) {
    const uint8_t *bytes = data;
    for (size_t piece; size && !zip->has_failed; bytes += piece, size -= piece) {
        piece = size < PIECE_BYTES ? size : PIECE_BYTES;
        zip->checksum = extend_checksum(zip->checksum, bytes, piece);
        zip->size += piece;
        fc_buffer_add(&zip->waiting, bytes, piece);
        if (zip->waiting.size >= PIECE_BYTES)
            write_waiting(zip);
    }
}

void fc_zip_end_member(struct fc_zip *zip) {
    struct fc_buffer header = {0};
    write_waiting(zip);
    add_member_header(&header, zip);
    write_buffer_at(zip, zip->start, &header);
    fc_buffer_release(&header);
    add_directory_entry(&zip->directory, zip);
    zip->member_count++;
    fc_buffer_release(&zip->name);
}

bool fc_zip_finish(struct fc_zip *zip) {
    assert(!zip->name.size);
    add_ending(&zip->directory, zip);
    write_buffer_at(zip, zip->written, &zip->directory);
    fc_buffer_release(&zip->directory);
    fc_buffer_release(&zip->waiting);
    return !zip->has_failed;
}
