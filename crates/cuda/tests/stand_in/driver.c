/* libcuda: contexts, memory, and one stream. */
#include "stand_in.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS, OUT_OF_MEMORY = 2, NO_DEVICE = 100, LAUNCH_FAILED = 719 };
enum { MOST = 4096, DOUBLE_RATIO = 87 };
/* No address of the host has this bit. */
static const uintptr_t DEVICE = (uintptr_t)1 << 62;

/* Tests set these. A countdown of n makes the n-th call from now fail. */
EXPORT size_t stand_in_capacity = (size_t)4 << 30, stand_in_used;
EXPORT long stand_in_countdown;
int stand_in_spoil;
long stand_in_factorizations, stand_in_products;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int the_context, the_stream;
static _Thread_local int depth;
static struct {
    char *start;
    size_t bytes;
} blocks[MOST];
static struct {
    void *to;
    const void *from;
    size_t bytes;
} copies[MOST];
static size_t queued, copied;

void misuse(const char *function, const char *condition) {
    fprintf(stderr, "the stand-in for CUDA: %s needs %s\n", function, condition);
    abort();
}

int is_told_to_fail(void) {
    REQUIRE(depth > 0);
    return stand_in_countdown > 0 && --stand_in_countdown == 0;
}

EXPORT int stand_in_contexts_pushed(void) { return depth; }

static void copy_up_to(size_t end) {
    pthread_mutex_lock(&lock);
    for (; copied < end && copied < queued; copied++)
        memcpy(copies[copied % MOST].to, copies[copied % MOST].from, copies[copied % MOST].bytes);
    pthread_mutex_unlock(&lock);
}

static void drain(const void *stream) {
    REQUIRE(stream == &the_stream);
    copy_up_to(SIZE_MAX);
}

static int enqueue(void *to, const void *from, size_t bytes, void *stream) {
    pthread_mutex_lock(&lock);
    REQUIRE(stream == &the_stream && queued - copied < MOST);
    copies[queued % MOST].to = to, copies[queued % MOST].from = from, copies[queued % MOST].bytes = bytes;
    queued++;
    pthread_mutex_unlock(&lock);
    return SUCCESS;
}

void catch_up(const Handle *handle) { drain(handle->stream); }

void *on_device(const void *address, size_t bytes) {
    char *start = (char *)((uintptr_t)address ^ DEVICE);
    int slot = 0;
    pthread_mutex_lock(&lock);
    while (slot < MOST && !(blocks[slot].start <= start && start + bytes <= blocks[slot].start + blocks[slot].bytes)) slot++;
    pthread_mutex_unlock(&lock);
    REQUIRE(slot < MOST);
    return start;
}

size_t size_of(int type) {
    REQUIRE(type == R_32F || type == R_64F || type == C_32F || type == C_64F);
    return (type & 1 ? 8 : 4) * (type & 4 ? 2 : 1);
}

int create_handle(Handle **handle) {
    BEGIN(1);
    *handle = calloc(1, sizeof **handle);
    return SUCCESS;
}

int set_stream(Handle *handle, void *stream) {
    BEGIN(1);
    handle->stream = stream;
    return SUCCESS;
}

EXPORT int cuInit(unsigned flags) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    REQUIRE(flags == 0);
    return visible && !*visible ? NO_DEVICE : SUCCESS;
}

EXPORT int cuGetErrorString(int status, const char **text) {
    *text = status == NO_DEVICE ? "no GPU is visible" : status == OUT_OF_MEMORY ? "out of memory" : "a planted failure";
    return SUCCESS;
}

EXPORT int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, SUCCESS; }

EXPORT int cuDeviceTotalMem_v2(size_t *bytes, int device) {
    REQUIRE(device == 0);
    return *bytes = stand_in_capacity, SUCCESS;
}

EXPORT int cuDeviceGetAttribute(int *value, int attribute, int device) {
    REQUIRE(attribute == DOUBLE_RATIO && device == 0);
    return *value = getenv("STAND_IN_SLOW_DOUBLES") ? 32 : 2, SUCCESS;
}

EXPORT int cuDevicePrimaryCtxRetain(void **context, int device) {
    REQUIRE(device == 0);
    return *context = &the_context, SUCCESS;
}

EXPORT int cuCtxPushCurrent_v2(void *context) {
    REQUIRE(context == &the_context);
    return depth++, SUCCESS;
}

EXPORT int cuCtxPopCurrent_v2(void **context) {
    REQUIRE(depth > 0);
    return *context = &the_context, depth--, SUCCESS;
}

EXPORT int cuStreamCreate(void **stream, unsigned flags) {
    BEGIN(LAUNCH_FAILED);
    REQUIRE(flags <= 1);
    return *stream = &the_stream, SUCCESS;
}

EXPORT int cuStreamSynchronize(void *stream) {
    BEGIN(LAUNCH_FAILED);
    return drain(stream), SUCCESS;
}

/* An event is the number of copies that were queued before it. */
EXPORT int cuEventCreate(size_t **event, unsigned flags) {
    BEGIN(LAUNCH_FAILED);
    REQUIRE(flags <= 3);
    return *event = calloc(1, sizeof **event), SUCCESS;
}

EXPORT int cuEventRecord(size_t *event, void *stream) {
    BEGIN(LAUNCH_FAILED);
    REQUIRE(stream == &the_stream);
    return *event = queued, SUCCESS;
}

EXPORT int cuEventSynchronize(size_t *event) {
    BEGIN(LAUNCH_FAILED);
    return copy_up_to(*event), SUCCESS;
}

EXPORT int cuMemAllocHost_v2(void **memory, size_t bytes) {
    BEGIN(OUT_OF_MEMORY);
    return *memory = malloc(bytes), SUCCESS;
}

EXPORT int cuMemGetInfo_v2(size_t *free, size_t *total) {
    REQUIRE(depth > 0);
    return *free = stand_in_capacity - stand_in_used, *total = stand_in_capacity, SUCCESS;
}

EXPORT int cuMemAllocAsync(uintptr_t *address, size_t bytes, void *stream) {
    BEGIN(OUT_OF_MEMORY);
    REQUIRE(stream == &the_stream && bytes > 0);
    if (bytes > stand_in_capacity - stand_in_used) return OUT_OF_MEMORY;
    char *start = memset(malloc(bytes), 0xff, bytes);
    int slot = 0;
    pthread_mutex_lock(&lock);
    while (blocks[slot].start) slot++, REQUIRE(slot < MOST);
    blocks[slot].start = start, blocks[slot].bytes = bytes, stand_in_used += bytes;
    pthread_mutex_unlock(&lock);
    return *address = (uintptr_t)start ^ DEVICE, SUCCESS;
}

EXPORT int cuMemFreeAsync(uintptr_t address, void *stream) {
    char *start = (char *)(address ^ DEVICE);
    int slot = 0;
    REQUIRE(depth > 0);
    drain(stream);
    pthread_mutex_lock(&lock);
    while (blocks[slot].start != start) slot++, REQUIRE(slot < MOST);
    stand_in_used -= blocks[slot].bytes, blocks[slot].start = NULL, blocks[slot].bytes = 0;
    pthread_mutex_unlock(&lock);
    return free(start), SUCCESS;
}

EXPORT int cuMemsetD8Async(void *address, unsigned char value, size_t bytes, void *stream) {
    BEGIN(LAUNCH_FAILED);
    drain(stream);
    return memset(on_device(address, bytes), value, bytes), SUCCESS;
}

EXPORT int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream) {
    BEGIN(LAUNCH_FAILED);
    return enqueue(on_device(to, bytes), from, bytes, stream);
}

EXPORT int cuMemcpyDtoHAsync_v2(void *to, const void *from, size_t bytes, void *stream) {
    BEGIN(LAUNCH_FAILED);
    return enqueue(to, on_device(from, bytes), bytes, stream);
}
