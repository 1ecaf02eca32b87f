/* An executor in a child process, for which the test is the coordinator. */
#include "proto/asset.h"
#include "proto/command.h"
#include "proto/hello.h"
#include "proto/support/clock.h"
#include "tests/unit/random_values.h"
#include "worker/executor/executor.h"
#include "worker/link.h"

#include <farcall/plugin.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static struct fc_link connection;
static struct fc_message answer;
static uint64_t last_task;
static pid_t executor;

static bool keep_answer(void *context, const struct fc_message *message) {
    (void)context;
    if (message->type == FC_OUTPUT)
        return true;
    answer = *message;
    fc_value_share(message->body);
    return true;
}

static void await_answer(void) {
    farcall_value_free(answer.body);
    answer = (struct fc_message){0};
    while (!answer.type) {
        assert_true(fc_link_await(&connection, fc_now() + 30));
        assert_true(fc_link_receive(&connection, keep_answer, NULL, NULL));
    }
}

static _Noreturn void become_executor(struct fc_ticket *ticket) {
    static struct fc_shared shared;
    farcall_value *settings = farcall_value_map();
    fc_put_text(settings, "device", "cpu");
    dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
    fc_executor_run(ticket, &(struct fc_place){.cpus = 1}, settings, &shared);
}

static int start_executor(void **state) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct fc_ticket ticket = {.key = {42}, .addresses = "127.0.0.1"};
    struct fc_hello challenge, reply, acceptance;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    (void)state;
    assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(listener, 1), 0);
    getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    ticket.port = ntohs(address.sin_port);
    fflush(stdout);
    executor = fork();
    if (!executor)
        become_executor(&ticket);
    connection = (struct fc_link){.socket = accept(listener, NULL, NULL)};
    close(listener);
    fc_hello_challenge(&challenge);
    send(connection.socket, &challenge, sizeof challenge, 0);
    recv(connection.socket, &reply, sizeof reply, MSG_WAITALL);
    assert_true(fc_hello_accept(ticket.key, &challenge, &reply, &acceptance, &connection.channel));
    send(connection.socket, &acceptance, sizeof acceptance, 0);
    await_answer();
    assert_int_equal(answer.type, FC_READY);
    return 0;
}

static int end_executor(void **state) {
    int status = -1;
    (void)state;
    fc_link_close(&connection);
    waitpid(executor, &status, 0);
    return status;
}

static void send_asset(const farcall_value *asset) {
    assert_true(
        fc_link_send(&connection, (struct fc_message){FC_ASSET, {0}, fc_value_share(asset)}));
}

static void forget_asset(const farcall_value *asset) {
    struct fc_message forget = {FC_FORGET,
                                {farcall_value_as_uint(farcall_value_at(asset, FC_ASSET_TYPE))},
                                fc_value_share(farcall_value_at(asset, FC_ASSET_HASH))};
    assert_true(fc_link_send(&connection, forget));
}

/* Frees the spec. */
static void run_task(uint64_t kind, farcall_value *spec) {
    assert_true(
        fc_link_send(&connection, (struct fc_message){FC_TASK, {++last_task, kind, 0, 1}, spec}));
    await_answer();
    assert_int_equal(answer.fields[0], last_task);
}

static void assert_failed(farcall_status status, const char *part) {
    assert_int_equal(answer.type, FC_FAILED);
    assert_int_equal(answer.fields[1], status);
    assert_non_null(strstr(fc_text_of(answer.body), part));
}

static farcall_value *make_environment(enum fc_asset_type type) {
    farcall_value *contents = fc_pack_words((const char *[]){"PATH=/usr/bin:/bin"}, 1);
    farcall_value *asset = fc_asset_new(type, contents, "");
    farcall_value_free(contents);
    return asset;
}

static void run_script(const farcall_value *environment, const char *script) {
    farcall_value *spec = farcall_value_list();
    farcall_value_append(spec, fc_value_share(farcall_value_at(environment, FC_ASSET_HASH)));
    farcall_value_append(spec, farcall_value_string("/"));
    farcall_value_append(spec, fc_pack_words((const char *[]){"sh", "-c", script}, 3));
    run_task(FC_TASK_EXEC, spec);
}

static farcall_value *read_plugin(void) {
    char folder[PATH_MAX - 32] = "", path[PATH_MAX];
    struct stat facts = {0};
    assert_true(readlink("/proc/self/exe", folder, sizeof folder - 1) > 0);
    snprintf(path, sizeof path, "%.*s../call/libplugin.so", (int)(basename(folder) - folder),
             folder);
    int file = open(path, O_RDONLY);
    assert_int_equal(fstat(file, &facts), 0);
    farcall_value *image = fc_value_blob(FARCALL_BYTES, NULL, (size_t)facts.st_size);
    assert_int_equal(read(file, image->data, image->size), image->size);
    close(file);
    farcall_value *asset = fc_asset_new(FC_ASSET_LIBRARY, image, path);
    farcall_value_free(image);
    return asset;
}

static void call_function(const farcall_value *library, const char *function) {
    struct fc_buffer target = {0};
    fc_buffer_add(&target, farcall_value_data(farcall_value_at(library, FC_ASSET_HASH)),
                  FC_HASH_BYTES);
    fc_buffer_printf(&target, "farcall%d_%s", FARCALL_PLUGIN_VERSION, function);
    farcall_value *spec = farcall_value_list(), *arguments = farcall_value_list();
    farcall_value_append(arguments, farcall_value_string("colour"));
    farcall_value_append(arguments, farcall_value_string("red"));
    farcall_value_append(spec, farcall_value_bytes(target.data, target.size));
    farcall_value_append(spec, arguments);
    fc_buffer_release(&target);
    run_task(FC_TASK_CALL, spec);
}

static void an_unknown_kind_fails_only_its_task(void **state) {
    (void)state;
    for (uint64_t kind = 0; kind < 200; kind += 99) {
        run_task(kind, NULL);
        assert_failed(FARCALL_PROTOCOL, "does not know this kind of task");
    }
}

static void an_asset_of_an_unknown_type_is_dropped(void **state) {
    farcall_value *unknown = make_environment(99);
    (void)state;
    send_asset(unknown);
    run_script(unknown, "true");
    assert_failed(FARCALL_PROTOCOL, "environment has not arrived");
    farcall_value_free(unknown);
}

static void an_asset_is_held_until_it_is_forgotten(void **state) {
    farcall_value *environment = make_environment(FC_ASSET_ENVIRONMENT);
    (void)state;
    forget_asset(environment);
    for (int round = 0; round < 2; round++) {
        send_asset(environment);
        send_asset(environment);
        run_script(environment, "true");
        assert_int_equal(answer.type, FC_DONE);
        forget_asset(environment);
        run_script(environment, "true");
        assert_failed(FARCALL_PROTOCOL, "environment has not arrived");
    }
    farcall_value_free(environment);
}

static void a_library_that_is_forgotten_keeps_its_state(void **state) {
    farcall_value *library = read_plugin();
    (void)state;
    send_asset(library);
    forget_asset(library);
    send_asset(library);
    call_function(library, "keep");
    forget_asset(library);
    call_function(library, "require");
    assert_failed(FARCALL_PROTOCOL, "a call came before its library");
    send_asset(library);
    call_function(library, "require");
    assert_string_equal(fc_text_of(answer.body), "red");
    farcall_value_free(library);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(an_unknown_kind_fails_only_its_task, start_executor,
                                        end_executor),
        cmocka_unit_test_setup_teardown(an_asset_of_an_unknown_type_is_dropped, start_executor,
                                        end_executor),
        cmocka_unit_test_setup_teardown(an_asset_is_held_until_it_is_forgotten, start_executor,
                                        end_executor),
        cmocka_unit_test_setup_teardown(a_library_that_is_forgotten_keeps_its_state, start_executor,
                                        end_executor),
    };
    return sodium_init() < 0 || cmocka_run_group_tests(tests, NULL, NULL);
}
