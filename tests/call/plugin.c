/* Functions that behave, and misbehave, for the tests of calls. */
#include <farcall/plugin.h>
#include <fenv.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

FARCALL_FUNCTION(nothing) {
    return NULL;
}

FARCALL_FUNCTION(echo) {
    return fc->at(args, 0);
}

FARCALL_FUNCTION(all) {
    return args;
}

FARCALL_FUNCTION(typed) {
    bool truth;
    int64_t whole;
    uint64_t count;
    double real;
    const char *text = "unset";
    const farcall_value *array = NULL;
    if (!fc->unpack(args, "biuf|sa", &truth, &whole, &count, &real, &text, &array))
        return NULL;
    farcall_value *list = fc->list();
    fc->append(list, fc->boolean(truth));
    fc->append(list, fc->int64(whole));
    fc->append(list, fc->uint64(count));
    fc->append(list, fc->real(real));
    fc->append(list, fc->string(text));
    fc->append(list, array ? fc->bytes(fc->data(array), fc->length(array)) : fc->nil());
    return list;
}

FARCALL_FUNCTION(about) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    farcall_value *map = fc->map();
    fc->put(map, "pid", fc->int64(getpid()));
    fc->put(map, "worker", fc->uint64(fc->worker));
    fc->put(map, "has_gpu", fc->boolean(fc->has_gpu));
    fc->put(map, "peak_bytes", fc->int64(usage.ru_maxrss * 1024));
    fc->put(map, "rounds_to_nearest", fc->boolean(fegetround() == FE_TONEAREST));
    return map;
}

FARCALL_FUNCTION(round_upward) {
    return fc->int64(fesetround(FE_UPWARD));
}

/* Gives back its number, unless it is told how to go wrong. One function does both, so that the
 * scheduler takes it for short and queues others behind it. */
FARCALL_FUNCTION(risky) {
    int64_t number;
    const char *fate = "";
    if (!fc->unpack(args, "i|s", &number, &fate))
        return NULL;
    if (strcmp(fate, "fail") == 0)
        return fc->fail("number %lld is unlucky", (long long)number);
    if (*fate)
        printf("about to %s\n", fate);
    if (strcmp(fate, "dawdle") == 0)
        sleep(1);
    if (strcmp(fate, "segfault") == 0)
        raise(SIGSEGV);
    if (strcmp(fate, "exit") == 0)
        exit((int)number);
    if (strcmp(fate, "close") == 0)
        for (int file = 3; file < 64; file++)
            close(file);
    if (strcmp(fate, "stop") == 0)
        raise(SIGSTOP);
    while (strcmp(fate, "hang") == 0)
        pause();
    return fc->int64(number);
}

FARCALL_FUNCTION(chatter) {
    for (uint64_t line = 0; line < fc->as_uint(fc->at(args, 0)); line++)
        printf("line %llu\n", (unsigned long long)line);
    fwrite("a\0b\033[2J\n", 1, 8, stderr);
    printf("no newline");
    return fc->string("done");
}

static void destroy(void *text) {
    printf("destroyed %s\n", (char *)text);
    free(text);
}

FARCALL_FUNCTION(keep) {
    const char *name, *text = NULL;
    if (fc->unpack(args, "s|s", &name, &text))
        fc->keep(name, text ? strdup(text) : NULL, destroy);
    return NULL;
}

static void say_farewell(void *path) {
    while (strcmp(path, "never") == 0)
        pause();
    FILE *file = fopen(path, "a");
    if (file)
        fputs("destroyed\n", file); /* and left open */
}

FARCALL_FUNCTION(farewell) {
    const char *path;
    if (fc->unpack(args, "s", &path))
        fc->keep("farewell", strdup(path), say_farewell);
    return NULL;
}

FARCALL_FUNCTION(require) {
    return fc->string(fc->require(fc->as_string(fc->at(args, 0))));
}

FARCALL_FUNCTION(counting) {
    uint64_t count = fc->as_uint(fc->at(args, 0));
    farcall_value *array = fc->zeros(FARCALL_U32, 1, &count);
    uint32_t *elements = fc->elements(array);
    for (uint64_t i = 0; elements && i < count; i++)
        elements[i] = (uint32_t)i;
    return array;
}

FARCALL_FUNCTION(null_data) {
    return fc->vector(FARCALL_F32, 4, NULL);
}

FARCALL_FUNCTION(half_mapped) {
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages, page, PROT_READ);
    return fc->bytes(pages, 2 * page);
}

/* The kernel maps its page of clock data as a driver maps pinned memory, with no page to pin. */
FARCALL_FUNCTION(mapped_by_a_driver) {
    char line[512];
    void *start = NULL;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && fgets(line, sizeof line, maps))
        if (strstr(line, "[vvar]"))
            start = (void *)(uintptr_t)strtoull(line, NULL, 16);
    if (maps)
        fclose(maps);
    return start ? fc->uint64(fc->length(fc->bytes(start, 64))) : NULL;
}

FARCALL_FUNCTION(raw_pointer) {
    static float buffer[64];
    return (farcall_value *)buffer;
}

FARCALL_FUNCTION(nested) {
    farcall_value *inner = fc->nil();
    for (uint64_t depth = fc->as_uint(fc->at(args, 0)); depth; depth--) {
        farcall_value *outer = fc->list();
        fc->append(outer, inner);
        inner = outer;
    }
    return inner;
}

FARCALL_FUNCTION(circular) {
    farcall_value *a = fc->list(), *b = fc->list();
    fc->append(a, b);
    fc->append(b, a);
    return a;
}

/* As many items as asked, each an empty array whose header alone takes 258 bytes. */
FARCALL_FUNCTION(many) {
    farcall_value *list = fc->list();
    farcall_value *item = fc->zeros(FARCALL_U8, FARCALL_MAX_RANK, (uint64_t[FARCALL_MAX_RANK]){0});
    for (uint64_t count = fc->as_uint(fc->at(args, 0)); count; count--)
        fc->append(list, item);
    return list;
}

/* A text of so many bytes, after a wait until the file in its second argument exists, if any. */
FARCALL_FUNCTION(bulky) {
    uint64_t size;
    const char *gate = NULL;
    if (!fc->unpack(args, "u|s", &size, &gate))
        return NULL;
    while (gate && access(gate, F_OK))
        usleep(20000);
    char *text = calloc(size + 1, 1);
    if (!text)
        return fc->fail("out of memory");
    farcall_value *result = fc->string(memset(text, 'x', size));
    free(text);
    return result;
}
