#include "worker/cache/remote.h"

#include "worker/link.h"

static struct fc_ticket *pool_ticket;

void fc_remote_enable(struct fc_ticket *ticket) {
    pool_ticket = ticket;
}

static bool keep_answer(void *context, const struct fc_message *message) {
    struct fc_message *answer = context;
    if (message->type != FC_CODE || !farcall_value_data(message->body) || answer->body)
        return false;
    *answer = *message;
    fc_value_share(message->body);
    return true;
}

static void *fetch_code(const struct fc_compile_request *request, size_t *size,
                        farcall_error **error) {
    struct fc_link link;
    struct fc_message answer = {0};
    struct fc_buffer code = {0};
    if (!fc_link_dial(&link, pool_ticket, error))
        return NULL;
    farcall_value *list = farcall_value_list();
    farcall_value_append(list, farcall_value_string(request->kind));
    farcall_value_append(list, farcall_value_string(request->target[0]));
    farcall_value_append(list, farcall_value_string(request->target[1]));
    farcall_value_append(list, farcall_value_bytes(request->text, strlen(request->text)));
    if (fc_link_send(&link, (struct fc_message){FC_COMPILE, {0}, list}))
        while (!answer.body && fc_link_receive(&link, keep_answer, &answer, error))
            continue;
    fc_link_close(&link);
    if (!answer.body)
        fc_error_set(error, FARCALL_UNREACHABLE, "the connection to it closed");
    else if (answer.fields[0] != FARCALL_OK)
        fc_error_set(error, (farcall_status)answer.fields[0], "%s", answer.body->data);
    else
        fc_buffer_add(&code, answer.body->data, answer.body->size);
    farcall_value_free(answer.body);
    *size = code.size;
    if (!code.data)
        fc_error_set_no_memory(error);
    return code.data;
}

void *fc_remote_compile(const struct fc_compile_request *request, const farcall_error *lack,
                        size_t *size, farcall_error **error) {
    if (!pool_ticket) {
        fc_error_copy(error, lack);
        return NULL;
    }
    farcall_error *refusal = NULL;
    void *code = fetch_code(request, size, &refusal);
    if (farcall_error_status(refusal) == FARCALL_BAD_INPUT)
        fc_error_copy(error, refusal);
    else if (!code)
        fc_error_set(error, farcall_error_status(lack),
                     "%s. The coordinator's host cannot compile for it either: %s",
                     farcall_error_message(lack), farcall_error_message(refusal));
    farcall_error_free(refusal);
    return code;
}
