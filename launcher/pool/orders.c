/* Compiling for workers that have no compiler. A login node is shared, so orders are served one at
 * a time, and one compilation answers all that are alike. */
#include "launcher/pool/pool.h"

#include "launcher/kernel/compiler.h"

#include <stdlib.h>
#include <string.h>

#define ORDER_SECONDS 600

struct fc_code_order {
    struct fc_code_order *next;
    struct fc_connection *connection; /* NULL once it is lost */
    farcall_value *what;              /* [form, two words for the target, the text] */
};

static void answer_first(farcall_pool *pool, farcall_value *code, const farcall_error *error) {
    const char *message = farcall_error_message(error);
    farcall_value *body = code ? code : farcall_value_bytes(message, strlen(message));
    farcall_value *what = fc_value_share(pool->orders->what);
    for (struct fc_code_order **at = &pool->orders, *order; (order = *at);) {
        if (!farcall_value_equal(order->what, what)) {
            at = &order->next;
            continue;
        }
        if (!pool->failure)
            fc_worker_send(order->connection,
                           &(struct fc_message){FC_CODE, {farcall_error_status(error)}, body});
        *at = order->next;
        farcall_value_free(order->what);
        free(order);
    }
    farcall_value_free(what);
    farcall_value_free(body);
}

static void serve_next(farcall_pool *pool);

static void on_compiled(void *context, farcall_value *code, farcall_error *error) {
    farcall_pool *pool = context;
    pool->compiler = NULL;
    answer_first(pool, code, error);
    farcall_error_free(error);
    serve_next(pool);
}

static void serve_next(farcall_pool *pool) {
    while (pool->orders && !pool->compiler) {
        const farcall_value *what = pool->orders->what;
        char *target[] = {(char *)fc_text_of(farcall_value_at(what, 1)),
                          (char *)fc_text_of(farcall_value_at(what, 2)), NULL};
        struct fc_compile_task task = {fc_text_of(farcall_value_at(what, 0)),
                                       target,
                                       farcall_value_data(farcall_value_at(what, 3)),
                                       ORDER_SECONDS,
                                       on_compiled,
                                       pool};
        farcall_error *error = NULL;
        if (!pool->failure)
            pool->compiler = fc_compiler_start(&pool->loop, &pool->request.environment,
                                               pool->request.options, &task, &error);
        if (!pool->compiler)
            answer_first(pool, NULL, error);
        farcall_error_free(error);
    }
}

bool fc_orders_take(struct fc_connection *connection, const struct fc_message *message) {
    farcall_pool *pool = FC_CONTAINER_OF(connection->net, farcall_pool, net);
    const char *form = fc_text_of(farcall_value_at(message->body, 0));
    bool is_proper = (strcmp(form, "cpu") == 0 || strcmp(form, "gpu") == 0) &&
                     farcall_value_type(farcall_value_at(message->body, 3)) == FARCALL_BYTES;
    struct fc_code_order *order = is_proper ? malloc(sizeof *order) : NULL;
    if (!order)
        return false;
    *order = (struct fc_code_order){NULL, connection, fc_value_share(message->body)};
    struct fc_code_order **end = &pool->orders;
    while (*end)
        end = &(*end)->next;
    *end = order;
    serve_next(pool);
    return true;
}

void fc_orders_forget(struct fc_connection *connection) {
    farcall_pool *pool = FC_CONTAINER_OF(connection->net, farcall_pool, net);
    for (struct fc_code_order *order = pool->orders; order; order = order->next)
        if (order->connection == connection)
            order->connection = NULL;
}
