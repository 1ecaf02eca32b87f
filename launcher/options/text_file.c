#include "launcher/options/text_file.h"

#include "proto/support/text.h"

#include <errno.h>

bool fc_read_text_file(const char *path, struct fc_buffer *text, farcall_error **error) {
    FILE *file = fopen(path, "re");
    int failure = file ? fc_read_text(file, 1 << 20, text) : errno;
    if (file)
        fclose(file);
    if (failure == EFBIG)
        return fc_fail(error, FARCALL_BAD_INPUT, "it may have 1 MiB at most");
    if (failure == EILSEQ)
        return fc_fail(error, FARCALL_BAD_INPUT, "it is not text; save it as UTF-8");
    return !failure || fc_fail(error, FARCALL_BAD_INPUT, "%s", strerror(failure));
}
