/* Accepting connections, and limiting the strangers: those that have not proved the key yet. */
#include "launcher/net/net.h"

#include <sodium.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MOST_STRANGERS = 1024,
    STRANGER_SECONDS = 20
};

static struct fc_connection *first_of(struct fc_list *list) {
    return FC_CONTAINER_OF(list->next, struct fc_connection, in_net);
}

void fc_net_init(struct fc_net *net, uv_loop_t *loop, const struct fc_net_handlers *handlers) {
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    net->loop = loop;
    net->handlers = handlers;
    net->stranger_limit =
        files.rlim_cur / 4 < MOST_STRANGERS ? files.rlim_cur / 4 + 1 : MOST_STRANGERS;
    fc_list_init(&net->strangers);
    fc_list_init(&net->members);
    fc_list_init(&net->unsent);
    randombytes_buf(net->key, sizeof net->key);
}

/* The oldest stranger makes way, so that silent connections cannot keep a worker out. */
static void on_connection(uv_stream_t *listener, int status) {
    struct fc_net *net = listener->data;
    if (status < 0)
        return;
    if (net->stranger_count >= net->stranger_limit)
        fc_connection_close(first_of(&net->strangers));
    fc_connection_accept(net);
}

bool fc_net_listen(struct fc_net *net, int socket, farcall_error **error) {
    uv_tcp_init(net->loop, &net->listener);
    net->listener.data = net;
    net->listening = true;
    int status = uv_tcp_open(&net->listener, socket);
    if (status)
        close(socket);
    else
        status = uv_listen((uv_stream_t *)&net->listener, SOMAXCONN, on_connection);
    return !status || fc_fail(error, FARCALL_LAUNCH_FAILED, "cannot listen for workers: %s",
                              uv_strerror(status));
}

void fc_net_expire_strangers(struct fc_net *net, double now) {
    while (net->stranger_count && now - first_of(&net->strangers)->accepted > STRANGER_SECONDS)
        fc_connection_close(first_of(&net->strangers));
}

void fc_net_close(struct fc_net *net) {
    if (net->listening)
        uv_close((uv_handle_t *)&net->listener, NULL);
    net->listening = false;
    while (!fc_list_is_empty(&net->strangers))
        fc_connection_close(first_of(&net->strangers));
    while (!fc_list_is_empty(&net->members))
        fc_connection_close(first_of(&net->members));
    sodium_memzero(net->key, sizeof net->key);
}
