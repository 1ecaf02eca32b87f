/* Streams and events. Work runs as late as CUDA allows: in the call that waits for it. */
#include "tests/fakegpu/driver/driver.h"

#include <stdlib.h>

struct CUstream_st {
    struct fg_handle handle;
    bool follows_default, was_polled;
};

/* A place in a stream's work. */
struct point {
    CUstream stream;
    u64 number;
};

struct CUevent_st {
    struct fg_handle handle;
    struct point recorded; /* number 0 if never */
    bool is_timed, is_pending, was_polled;
    u64 nanoseconds;
};

struct record {
    struct fg_work work;
    CUevent event;
};

struct dependency {
    struct fg_work work;
    struct point on;
};

static u64 submitted;

static bool is_ordered(CUstream a, CUstream b) {
    return a == b || (!a && b->follows_default) || (!b && a->follows_default);
}

static struct fg_work **first_work(CUcontext context, struct point until) {
    for (struct fg_work **link = &context->queue; *link && (*link)->number <= until.number;
         link = &(*link)->next)
        if (is_ordered((*link)->stream, until.stream))
            return link;
    return NULL;
}

static CUresult finish(CUcontext context, struct point until) {
    for (struct fg_work **link; (link = first_work(context, until));) {
        struct fg_work *work = *link;
        *link = work->next;
        if (!finish(context, (struct point){work->stream, work->number}))
            context->sticky = work->run(context, work);
        free(work);
    }
    return context->sticky;
}

CUresult fg_finish_all(CUcontext context) {
    while (context->queue)
        finish(context, (struct point){context->queue->stream, context->queue->number});
    return context->sticky;
}

static CUresult check_stream(CUresult status, CUstream *stream) {
    if (*stream == CU_STREAM_LEGACY || *stream == CU_STREAM_PER_THREAD)
        *stream = NULL;
    bool is_bad = !status && *stream && !fg_handle_is_live(fg_current(), *stream, FG_STREAM);
    return is_bad ? CUDA_ERROR_INVALID_HANDLE : status;
}

static CUresult check_event(CUresult status, CUevent event) {
    return !status && !fg_handle_is_live(fg_current(), event, FG_EVENT) ? CUDA_ERROR_INVALID_HANDLE
                                                                        : status;
}

CUresult fg_submit(CUcontext context, CUstream stream, struct fg_work *work) {
    CUresult status = check_stream(CUDA_SUCCESS, &stream);
    if (status) {
        free(work);
        return status;
    }
    work->stream = stream;
    work->number = ++submitted;
    struct fg_work **link = &context->queue;
    while (*link)
        link = &(*link)->next;
    *link = work;
    return CUDA_SUCCESS;
}

/* The first poll of unfinished work says so, and the second does the work. */
static CUresult poll_work(struct point until, bool *was_polled) {
    *was_polled = !*was_polled && first_work(fg_current(), until);
    return *was_polled ? CUDA_ERROR_NOT_READY : finish(fg_current(), until);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    FG_LOCKED CUresult status = fg_enter_context();
    if (status || !stream || flags > CU_STREAM_NON_BLOCKING)
        return status ? status : CUDA_ERROR_INVALID_VALUE;
    *stream = fg_handle_new(fg_current(), FG_STREAM, sizeof **stream);
    (*stream)->follows_default = flags == CU_STREAM_DEFAULT;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority) {
    (void)priority;
    return cuStreamCreate(stream, flags);
}

CUresult cuStreamDestroy(CUstream stream) {
    FG_LOCKED CUresult status = check_stream(fg_enter_context(), &stream);
    if (status || !stream)
        return status ? status : CUDA_ERROR_INVALID_HANDLE;
    fg_finish_all(fg_current());
    fg_handle_free(fg_current(), stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
    FG_LOCKED CUresult status = check_stream(fg_enter_context(), &stream);
    fg_log("wait");
    return status ? status : finish(fg_current(), (struct point){stream, submitted});
}

CUresult cuStreamQuery(CUstream stream) {
    static bool default_was_polled;
    FG_LOCKED CUresult status = check_stream(fg_enter_context(), &stream);
    if (status)
        return status;
    return poll_work((struct point){stream, submitted},
                     stream ? &stream->was_polled : &default_was_polled);
}

static CUresult run_dependency(CUcontext context, struct fg_work *work) {
    return finish(context, ((struct dependency *)work)->on);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    FG_LOCKED CUresult status = check_event(fg_enter_context(), event);
    if (status || flags)
        return status ? status : CUDA_ERROR_INVALID_VALUE;
    struct dependency *dependency = fg_allocate(sizeof *dependency);
    *dependency = (struct dependency){{.run = run_dependency}, event->recorded};
    return fg_submit(fg_current(), stream, &dependency->work);
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    FG_LOCKED CUresult status = fg_enter_context();
    if (status || !event || flags > (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING))
        return status ? status : CUDA_ERROR_INVALID_VALUE;
    *event = fg_handle_new(fg_current(), FG_EVENT, sizeof **event);
    (*event)->is_timed = !(flags & CU_EVENT_DISABLE_TIMING);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
    FG_LOCKED CUresult status = check_event(fg_enter_context(), event);
    if (status)
        return status;
    fg_finish_all(fg_current());
    fg_handle_free(fg_current(), event);
    return CUDA_SUCCESS;
}

static CUresult run_record(CUcontext context, struct fg_work *work) {
    (void)context;
    CUevent event = ((struct record *)work)->event;
    if (event->recorded.number == work->number) {
        event->nanoseconds = fg_nanoseconds();
        event->is_pending = false;
    }
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    FG_LOCKED CUresult status = check_stream(check_event(fg_enter_context(), event), &stream);
    if (status)
        return status;
    struct record *record = fg_allocate(sizeof *record);
    *record = (struct record){{.run = run_record}, event};
    event->recorded = (struct point){stream, submitted + 1};
    event->is_pending = true;
    return fg_submit(fg_current(), stream, &record->work);
}

CUresult cuEventSynchronize(CUevent event) {
    FG_LOCKED CUresult status = check_event(fg_enter_context(), event);
    return status || !event->is_pending ? status : finish(fg_current(), event->recorded);
}

CUresult cuEventQuery(CUevent event) {
    FG_LOCKED CUresult status = check_event(fg_enter_context(), event);
    return status || !event->is_pending ? status : poll_work(event->recorded, &event->was_polled);
}

/* CUDA 11.4's form; newer.c has the later one. */
#undef cuEventElapsedTime
FG_EXPORT CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    FG_LOCKED CUresult status = check_event(check_event(fg_enter_context(), start), end);
    if (status)
        return status;
    if (!start->is_timed || !end->is_timed || !start->recorded.number || !end->recorded.number)
        return CUDA_ERROR_INVALID_HANDLE;
    if (start->is_pending || end->is_pending)
        return CUDA_ERROR_NOT_READY;
    float elapsed = (float)(s64)(end->nanoseconds - start->nanoseconds) / 1e6F;
    return fg_answer(status, milliseconds, &elapsed, sizeof elapsed);
}
