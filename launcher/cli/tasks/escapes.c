/* What of a command's output may reach a terminal as it is. */
#include "launcher/cli/tasks/stream.h"

enum {
    ESCAPE = 0x1b,
    LONGEST_SEQUENCE = 64,
    UNFINISHED = -1
};

/* Of ESC [ NUMBERS LETTER at the start; 0 if there is none. */
static int measure_sequence(const char *data, size_t size) {
    if (size == 1)
        return UNFINISHED;
    if (data[1] != '[')
        return 0;
    for (int i = 2; i < LONGEST_SEQUENCE; i++) {
        if ((size_t)i == size)
            return UNFINISHED;
        if (data[i] >= '@' && data[i] <= '~')
            return i + 1;
        if (!data[i] || !strchr("0123456789;:?", data[i]))
            return 0;
    }
    return 0;
}

/* False for one that is to be made visible. */
static bool add_sequence(struct fc_buffer *clean, const char *sequence, size_t size, bool has_tag) {
    char letter = sequence[size - 1];
    if (memchr(sequence, '?', size))
        return size == 6 && !memcmp(sequence, "\033[?25", 5); /* hides or shows the cursor */
    if (letter == 'm' || (letter == 'K' && !has_tag))
        fc_buffer_add(clean, sequence, size);
    else if (letter == 'G' && !has_tag)
        fc_buffer_add_text(clean, "\r");
    return strchr("mKGABCDEF", letter) != NULL;
}

/* Returns how many bytes it has taken, which is 0 if more are needed. */
static size_t add_control(struct fc_buffer *clean, const char *data, size_t size, bool has_tag,
                          bool is_whole) {
    const unsigned char *bytes = (const unsigned char *)data;
    int length = *bytes == ESCAPE ? measure_sequence(data, size) : 0;
    if (!is_whole && (length == UNFINISHED || (*bytes == 0xc2 && size == 1)))
        return 0;
    if (length > 0 && add_sequence(clean, data, (size_t)length, has_tag))
        return (size_t)length;
    if (*bytes == '\r' || *bytes == '\b') {
        if (!has_tag)
            fc_buffer_add(clean, data, 1);
        return 1;
    }
    /* In UTF-8, the controls from 0x80 to 0x9f begin with 0xc2, as do some letters. */
    bool is_pair = *bytes == 0xc2 && size > 1 && bytes[1] >= 0x80 && bytes[1] < 0xc0;
    if (is_pair && bytes[1] >= 0xa0)
        fc_buffer_add(clean, data, 2);
    else if (is_pair)
        fc_buffer_printf(clean, "\\xc2\\x%02x", bytes[1]);
    else
        fc_buffer_printf(clean, "\\x%02x", *bytes);
    return is_pair ? 2 : 1;
}

static bool is_plain(unsigned char byte) {
    return byte == '\n' || byte == '\t' || (byte >= ' ' && byte != 0x7f && byte != 0xc2);
}

size_t cli_clean_for_terminal(struct fc_buffer *clean, const char *data, size_t size, bool has_tag,
                              bool is_whole) {
    size_t done = 0;
    for (size_t taken = 1; taken && done < size; done += taken) {
        for (taken = 0; done + taken < size && is_plain((unsigned char)data[done + taken]);)
            taken++;
        if (taken)
            fc_buffer_add(clean, data + done, taken);
        else
            taken = add_control(clean, data + done, size - done, has_tag, is_whole);
    }
    return done;
}
