/* The state behind the driver calls. One lock covers all of it. */
#ifndef FG_DRIVER_H
#define FG_DRIVER_H

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include "tests/fakegpu/machine/machine.h"
#include "tests/fakegpu/ptx/ptx.h"

#define FG_EXPORT __attribute__((visibility("default")))

enum {
    FG_MAX_DEVICES = 64,
    FG_UUID_TEXT = 37,
    FG_MULTIPROCESSORS = 2,
    FG_FIRST_STACK = 1024,
    FG_REGISTERS = 65536,
    FG_DEFAULT_SHARED = 48 << 10,
};

/* settings.c: the knobs. */
enum fg_injected {
    FG_NO_FAULT,
    FG_STICKY,
    FG_OUT_OF_MEMORY,
    FG_CORRUPT
};

struct fg_settings {
    int devices, architecture, fault_device; /* -1 for every device */
    u64 memory, fault_at, slowdown;
    enum fg_injected fault;
    CUresult init_result;
    bool init_hangs;
    const char *exclusive, *fault_once;
};
extern struct fg_settings fg_settings;

void fg_settings_read(void);
int fg_driver_version(void);
bool fg_fault_allowed(int physical);
bool fg_fault_fires(enum fg_injected fault, int physical); /* counts one occasion */
__attribute__((format(printf, 1, 2))) void fg_log(const char *format, ...);

/* init.c: which GPUs the process sees, and the way into every call. */
extern int fg_visible[FG_MAX_DEVICES], fg_visible_count;
void fg_uuid(int physical, CUuuid *uuid, char text[FG_UUID_TEXT]);

/* `FG_LOCKED CUresult status = fg_enter...();` holds the lock until the function returns. */
#define FG_LOCKED __attribute__((cleanup(fg_unlock)))
void fg_unlock(const CUresult *status);
CUresult fg_enter(void);
CUresult fg_enter_device(CUdevice device);
CUresult fg_enter_context(void); /* after success, fg_current() is sound */

/* Stores a call's answer, unless the call has failed or there is no place for it. */
CUresult fg_answer(CUresult status, void *place, const void *value, size_t size);

/* device.c */
struct fg_limits {
    int architecture, threads, blocks, shared; /* of one multiprocessor */
    int reserved_shared;                       /* of each block */
};
struct fg_limits fg_limits(void);

/* context.c. Whatever a context owns begins with a handle, so that stale and foreign ones are
 * refused. Contexts themselves are never freed. */
enum fg_kind {
    FG_ALLOCATION,
    FG_STREAM,
    FG_EVENT,
    FG_MODULE,
    FG_KERNEL
};

struct fg_handle {
    struct fg_handle *next;
    enum fg_kind kind;
    void (*release)(CUcontext, void *handle); /* may be NULL */
};

struct CUctx_st {
    CUcontext next;
    CUdevice device;
    int physical, lock;
    bool is_primary, is_active;
    unsigned references, flags;
    CUresult sticky;
    size_t stack_bytes;    /* as it was last set */
    size_t reserved_stack; /* of each thread: that, or what a launch since has needed */
    struct fg_region *regions;
    struct fg_handle *handles;
    struct fg_work *queue;
};

CUcontext fg_current(void);
void *fg_handle_new(CUcontext context, enum fg_kind kind, size_t size);
bool fg_handle_is_live(CUcontext context, const void *handle, enum fg_kind kind);
void fg_handle_free(CUcontext context, void *handle);

/* memory.c */
enum fg_memory {
    FG_DEVICE_MEMORY,
    FG_MODULE_MEMORY,
    FG_PINNED_MEMORY,
    FG_MANAGED_MEMORY
};

struct fg_allocation {
    struct fg_handle handle;
    enum fg_memory kind;
    u64 address, size;
    u8 *bytes;
};

/* NULL when the GPU is full. */
struct fg_allocation *fg_memory_new(CUcontext context, enum fg_memory kind, u64 size);
/* The allocation that holds all of the range, or NULL. */
struct fg_allocation *fg_memory_at(CUcontext context, u64 address, u64 size);
u8 *fg_memory_bytes(CUcontext context, u64 address, u64 size);
/* Sets so much aside for every thread that the GPU can hold. False when it is too full. */
bool fg_reserve_stack(CUcontext context, size_t bytes);

/* stream.c. Work waits in a queue until something synchronises with it. */
struct fg_work {
    struct fg_work *next;
    CUstream stream;
    u64 number;
    CUresult (*run)(CUcontext, struct fg_work *); /* an error is sticky */
};

/* Takes over `work`, which begins one block from fg_allocate. */
CUresult fg_submit(CUcontext context, CUstream stream, struct fg_work *work);
CUresult fg_finish_all(CUcontext context);

/* module.c */
struct fg_resources {
    u32 registers, shared, local;
};

struct CUmod_st {
    struct fg_handle handle;
    struct fg_program program;
    int architecture;
    void *library;
    u64 *globals;
    CUfunction *kernels; /* by function; NULL for those that are not kernels */
};

struct CUfunc_st {
    struct fg_handle handle;
    CUmodule module;
    const struct fg_function *function;
    fg_code *code;
    struct fg_resources uses;
    u32 max_dynamic_shared;
    u32 declared_local; /* by each of the PTX's functions once; recursion needs the stack too */
};

/* cubin.c */
bool fg_is_cubin(const void *image);
int fg_cubin_architecture(const void *image);
char *fg_cubin_ptx(const void *image); /* to be freed; NULL if it carries none */
struct fg_resources fg_cubin_resources(const void *image, const char *kernel);

#endif
