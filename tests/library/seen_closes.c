/* libuv closes descriptors through syscall(), which ThreadSanitizer does not watch. A thread that
 * is next given the same number would then seem to race with the last one that used it. So the
 * programs that run under it have this syscall(), which closes them in a way that it sees. */
#include <dlfcn.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_ARGUMENTS = 6
};

static long (*real_syscall)(long, ...);

__attribute__((constructor)) static void find_real_syscall(void) {
    *(void **)&real_syscall = dlsym(RTLD_NEXT, "syscall");
}

__attribute__((visibility("default"))) long syscall(long number, ...) {
    long given[MOST_ARGUMENTS];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < MOST_ARGUMENTS; i++)
        given[i] = va_arg(arguments, long);
    va_end(arguments);
    if (number == SYS_close)
        return close((int)given[0]);
    return real_syscall(number, given[0], given[1], given[2], given[3], given[4], given[5]);
}
