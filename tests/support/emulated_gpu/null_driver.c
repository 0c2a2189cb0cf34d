/* A libcuda that accepts every kernel and runs none, so that numba-cuda, cuda.core and
 * cuda.bindings can run their real host code. It has two GPUs, of different architectures. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

enum { SUCCESS = 0, INVALID_CONTEXT = 201, NOT_SUPPORTED = 801 };
enum { WARP_SIZE = 10, MULTIPROCESSORS = 16, MAJOR_VERSION = 75, MINOR_VERSION = 76 };
enum { GPUS = 2, FIRST_CONTEXT = 0x1000, MOST_ARGUMENTS = 16 };

typedef intptr_t Handle;

/* A test sets `argument_count` and `status`, and reads the rest after a launch of its thread. */
typedef struct {
    int64_t argument_count, status, kernel, blocks, threads, stream, arguments[MOST_ARGUMENTS];
} Launch;

static _Thread_local Launch launch;
static _Thread_local Handle context;
static _Atomic Handle last_handle = 0x2000;

Launch *last_launch(void) { return &launch; }

static int answer(int *result, int value) {
    *result = value;
    return SUCCESS;
}

static int hand_out(Handle *result, Handle value) {
    if (result) *result = value;
    return SUCCESS;
}

/* Devices and contexts. Arguments that make no difference are left off the end. */

int cuInit(void) { return SUCCESS; }
int cuDriverGetVersion(int *version) { return answer(version, 13000); }
int cuDeviceGetCount(int *count) { return answer(count, GPUS); }
int cuDeviceGet(int *device, int index) { return answer(device, index); }

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    switch (attribute) {
    case WARP_SIZE: return answer(value, 32);
    case MULTIPROCESSORS: return answer(value, 132);
    case MAJOR_VERSION: return answer(value, device ? 8 : 9);
    case MINOR_VERSION: return answer(value, 0);
    default: return answer(value, 1);
    }
}

int cuDeviceGetName(char *name, int length) {
    strncpy(name, "Emulated GPU", length);
    return SUCCESS;
}

int cuDeviceGetUuid(char *uuid, int device) {
    memset(uuid, 1 + device, 16);
    return SUCCESS;
}

int cuDevicePrimaryCtxRetain(Handle *made, int gpu) { return hand_out(made, FIRST_CONTEXT + gpu); }
int cuDevicePrimaryCtxRelease(void) { return SUCCESS; }
int cuCtxGetCurrent(Handle *current) { return hand_out(current, context); }
int cuCtxSetCurrent(Handle chosen) { return hand_out(&context, chosen); }
int cuCtxPushCurrent(Handle chosen) { return cuCtxSetCurrent(chosen); }
int cuStreamGetCtx(Handle stream, Handle *owner) { return cuCtxGetCurrent(owner); }

int cuCtxPopCurrent(Handle *popped) {
    hand_out(popped, context);
    return cuCtxSetCurrent(0);
}

int cuCtxGetDevice(int *device) {
    return context ? answer(device, context - FIRST_CONTEXT) : INVALID_CONTEXT;
}

int cuMemGetInfo(size_t *free, size_t *total) {
    *free = *total = (size_t)16 << 30;
    return SUCCESS;
}

/* Kernels. */

int cuLibraryLoadData(Handle *library) { return hand_out(library, ++last_handle); }
int cuLibraryGetKernel(Handle *kernel) { return hand_out(kernel, ++last_handle); }
int cuLibraryUnload(void) { return SUCCESS; }
int cuKernelGetAttribute(int *value) { return answer(value, 1024); }

int cuLaunchKernel(Handle kernel, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                   unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                   Handle stream, int64_t **arguments) {
    if (!context) return INVALID_CONTEXT;
    launch.kernel = kernel;
    launch.blocks = blocks * blocks_y * blocks_z;
    launch.threads = threads * threads_y * threads_z;
    launch.stream = stream;
    for (int i = 0; i < launch.argument_count; i++) launch.arguments[i] = *arguments[i];
    return launch.status;
}

typedef struct {
    unsigned blocks[3], threads[3], shared_bytes;
    Handle stream;
} Configuration;

/* numba-cuda's dispatcher launches with this. */
int cuLaunchKernelEx(const Configuration *given, Handle kernel, int64_t **arguments) {
    const unsigned *blocks = given->blocks, *threads = given->threads;
    return cuLaunchKernel(kernel, blocks[0], blocks[1], blocks[2], threads[0], threads[1],
                          threads[2], given->shared_bytes, given->stream, arguments);
}

/* Finding the functions. One that is not defined above fails, and does not pretend to work. */

int cuGetErrorName(int error, const char **name) {
    *name = "an error of the driver that does nothing";
    return SUCCESS;
}

int cuGetErrorString(int error, const char **text) { return cuGetErrorName(error, text); }
static int unsupported(void) { return NOT_SUPPORTED; }

int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *found) {
    void *self = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    *function = dlsym(self, strcmp(name, "cuGetProcAddress") ? name : "cuGetProcAddress_v2");
    if (!*function) *function = unsupported;
    return found ? answer(found, SUCCESS) : SUCCESS;
}
