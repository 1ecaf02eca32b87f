/* Compiling for workers that have no compiler. A login node is shared, so requests are served one
 * at a time, and one compilation answers all that are alike. */
#include "launcher/coordinator/coordinator.h"

#include "launcher/kernel/compiler.h"

#include <stdlib.h>
#include <string.h>

#define COMPILE_SECONDS 600

struct fc_compile_request {
    struct fc_compile_request *next;
    struct fc_connection *connection; /* NULL once it is lost */
    farcall_value *what;              /* [form, two words for the target, the text] */
};

static void answer_first(struct fc_coordinator *coordinator, farcall_value *code,
                         const farcall_error *error) {
    const char *message = farcall_error_message(error);
    farcall_value *body = code ? code : farcall_value_bytes(message, strlen(message));
    farcall_value *what = fc_value_share(coordinator->compile_requests->what);
    for (struct fc_compile_request **at = &coordinator->compile_requests, *request;
         (request = *at);) {
        if (!farcall_value_equal(request->what, what)) {
            at = &request->next;
            continue;
        }
        if (!coordinator->core.failure)
            fc_connection_post(request->connection,
                               &(struct fc_message){FC_CODE, {farcall_error_status(error)}, body});
        *at = request->next;
        farcall_value_free(request->what);
        free(request);
    }
    farcall_value_free(what);
    farcall_value_free(body);
}

static void serve_next(struct fc_coordinator *coordinator);

static void on_compiled(void *context, farcall_value *code, farcall_error *error) {
    struct fc_coordinator *coordinator = context;
    coordinator->compiler = NULL;
    answer_first(coordinator, code, error);
    farcall_error_free(error);
    serve_next(coordinator);
}

static void serve_next(struct fc_coordinator *coordinator) {
    while (coordinator->compile_requests && !coordinator->compiler) {
        const farcall_value *what = coordinator->compile_requests->what;
        char *target[] = {(char *)fc_text_of(farcall_value_at(what, 1)),
                          (char *)fc_text_of(farcall_value_at(what, 2)), NULL};
        struct fc_compile_task task = {fc_text_of(farcall_value_at(what, 0)),
                                       target,
                                       farcall_value_data(farcall_value_at(what, 3)),
                                       COMPILE_SECONDS,
                                       on_compiled,
                                       coordinator};
        farcall_error *error = NULL;
        if (!coordinator->core.failure)
            coordinator->compiler =
                fc_compiler_start(coordinator->fleet.loop, &coordinator->fleet.request.environment,
                                  coordinator->fleet.request.options, &task, &error);
        if (!coordinator->compiler)
            answer_first(coordinator, NULL, error);
        farcall_error_free(error);
    }
}

bool fc_compiling_take_request(struct fc_connection *connection, const struct fc_message *message) {
    struct fc_coordinator *coordinator = fc_coordinator_of(connection);
    const char *form = fc_text_of(farcall_value_at(message->body, 0));
    bool is_proper = (strcmp(form, "cpu") == 0 || strcmp(form, "gpu") == 0) &&
                     farcall_value_type(farcall_value_at(message->body, 3)) == FARCALL_BYTES;
    struct fc_compile_request *request = is_proper ? malloc(sizeof *request) : NULL;
    if (!request)
        return false;
    *request = (struct fc_compile_request){NULL, connection, fc_value_share(message->body)};
    struct fc_compile_request **end = &coordinator->compile_requests;
    while (*end)
        end = &(*end)->next;
    *end = request;
    serve_next(coordinator);
    return true;
}

void fc_compiling_forget(const struct fc_connection *connection) {
    struct fc_coordinator *coordinator = fc_coordinator_of(connection);
    for (struct fc_compile_request *request = coordinator->compile_requests; request;
         request = request->next)
        if (request->connection == connection)
            request->connection = NULL;
}
