/* Run the threads of CUDA blocks as fibers of one host thread, so that they can wait for each other.
 *
 * A fiber runs until it waits at a barrier or a warp operation, or gives way. Threads meet only if
 * they name the same `site`, a number for the operation's place in the source. If threads wait and
 * none can run, the kernel has diverged. Several host threads may call `fiber_run` at once.
 */
#undef _FORTIFY_SOURCE /* its longjmp refuses to change stacks */
#include <pthread.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { WARP = 32, MOST_WARPS = 32, STACK_BYTES = 1 << 17, POISON = 0x55555555, DIVERGED = -100 };
enum { MOST_TURNS = 1 << 29 }; /* with no thread ending: they spin on what will never be written */
enum { FROM_LANE, FROM_BELOW, FROM_ABOVE, FROM_XOR }; /* NVVM's modes of a shuffle */

typedef int (*Body)(void *arguments); /* one thread of a kernel; above 0 if it failed */

typedef struct Shared {
    const void *name;
    struct Shared *next;
    _Alignas(16) char bytes[];
} Shared;

typedef struct {
    int index, at_barrier, barrier_votes;
    uint32_t waiting_lanes[MOST_WARPS];
    struct Fiber *threads[MOST_WARPS * WARP];
    Shared *shared;
} Block;

typedef struct Fiber {
    jmp_buf start, resume;
    struct Fiber *next; /* in the queue, or among the idle */
    Block *block;
    int thread, has_started;
    int site, source; /* what it waits at, and the lane whose value it wants */
    uint32_t mask, votes;
    uint64_t offered, received;
} Fiber;

typedef struct {
    Body body;
    void *arguments;
    int block_size, grid_size, in_lockstep, unfinished, turns, status;
    Fiber *running, *first, *last;
    jmp_buf scheduler;
} Launch;

static _Thread_local Launch launch;
static Fiber *idle;
static pthread_mutex_t idle_lock = PTHREAD_MUTEX_INITIALIZER;

/* Scheduling. A switch uses _longjmp, since swapcontext makes a system call. */

static void enqueue(Fiber *fiber) {
    fiber->next = NULL;
    if (launch.first) launch.last->next = fiber;
    else launch.first = fiber;
    launch.last = fiber;
}

static _Noreturn void run_next(void) {
    Fiber *fiber = launch.running = launch.first;
    if (++launch.turns == MOST_TURNS) launch.status = DIVERGED;
    if (!fiber || launch.status) _longjmp(launch.scheduler, 1);
    launch.first = fiber->next;
    if (fiber->has_started) _longjmp(fiber->resume, 1);
    fiber->has_started = 1;
    _longjmp(fiber->start, 1);
}

static void suspend(void) {
    if (!_setjmp(launch.running->resume)) run_next();
}

/* Not inlined, because a fiber's next job may be on another host thread, with another `launch`. */
static __attribute__((noinline)) void run_thread(void) {
    int status = launch.body(launch.arguments);
    if (status > 0) launch.status = status;
    launch.unfinished--;
    launch.turns = 0;
    run_next();
}

static void fiber_main(void) {
    if (!_setjmp(launch.running->start)) _longjmp(launch.scheduler, 1);
    run_thread();
}

static Fiber *new_fiber(void) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES};
    makecontext(&context, fiber_main, 0);
    launch.running = calloc(1, sizeof(Fiber));
    if (!_setjmp(launch.scheduler)) setcontext(&context);
    return launch.running;
}

static void start_block(Block *block, int index, const int *thread_order) {
    block->index = index;
    pthread_mutex_lock(&idle_lock);
    for (int turn = 0; turn < launch.block_size; turn++) {
        Fiber *fiber = idle ? idle : new_fiber();
        idle = fiber->next;
        fiber->block = block;
        fiber->thread = thread_order ? thread_order[turn] : turn;
        fiber->has_started = 0;
        block->threads[fiber->thread] = fiber;
        enqueue(fiber);
        launch.unfinished++;
    }
    pthread_mutex_unlock(&idle_lock);
}

static void end_block(Block *block) {
    pthread_mutex_lock(&idle_lock);
    for (int thread = 0; thread < launch.block_size; thread++) {
        block->threads[thread]->next = idle;
        idle = block->threads[thread];
    }
    pthread_mutex_unlock(&idle_lock);
    for (Shared *next; block->shared; block->shared = next) {
        next = block->shared->next;
        free(block->shared);
    }
}

static void run_together(const int *indices, int count, const int *thread_order) {
    Block *blocks = calloc(count, sizeof(Block));
    for (int b = 0; b < count; b++) start_block(&blocks[b], indices[b], thread_order);
    if (!_setjmp(launch.scheduler)) run_next();
    if (!launch.status && launch.unfinished) launch.status = DIVERGED;
    for (int b = 0; b < count; b++) end_block(&blocks[b]);
    free(blocks);
}

/* Run the listed blocks one by one or, in lockstep, all together. `thread_order` may be null.
 * The result is 0, DIVERGED, or the status of the first thread that failed. */
int fiber_run(Body body, void *arguments, const int *blocks, int count, const int *thread_order,
              int block_size, int grid_size, int in_lockstep) {
    launch = (Launch){body, arguments, block_size, grid_size, in_lockstep};
    int together = in_lockstep ? count : 1;
    for (int b = 0; b < count && !launch.status; b += together)
        run_together(blocks + b, together, thread_order);
    return launch.status;
}

/* What a kernel's thread may call. */

int fiber_tid(void) { return launch.running->thread; }
int fiber_laneid(void) { return launch.running->thread % WARP; }
int fiber_ctaid(void) { return launch.running->block->index; }
int fiber_ntid(void) { return launch.block_size; }
int fiber_nctaid(void) { return launch.grid_size; }

void fiber_give_way(void) {
    enqueue(launch.running);
    suspend();
}

void fiber_before_write(void) {
    if (launch.in_lockstep) fiber_give_way();
}

/* The block's own copy of the shared array `name`, which starts out as garbage. */
void *fiber_shared(const void *name, int64_t bytes) {
    Block *block = launch.running->block;
    for (Shared *found = block->shared; found; found = found->next)
        if (found->name == name) return found->bytes;
    Shared *made = malloc(sizeof(Shared) + bytes);
    made->name = name;
    made->next = block->shared;
    block->shared = made;
    return memset(made->bytes, POISON & 0xFF, bytes);
}

/* __syncthreads. Returns the number of threads whose `vote` is not 0. */
int fiber_barrier(int site, int vote) {
    Fiber *self = launch.running;
    Block *block = self->block;
    self->site = site;
    self->mask = 0;
    block->barrier_votes += vote != 0;
    if (++block->at_barrier == launch.block_size) {
        for (int thread = 0; thread < launch.block_size; thread++) {
            if (block->threads[thread]->site != site) launch.status = DIVERGED;
            block->threads[thread]->votes = block->barrier_votes;
            enqueue(block->threads[thread]);
        }
        block->at_barrier = block->barrier_votes = 0;
    }
    suspend();
    return self->votes;
}

/* If all lanes of the last one's mask wait at its site, hand out their values and wake them. */
static void release_lanes(Fiber *last, Fiber **lanes, uint32_t *waiting) {
    uint32_t mask = last->mask, votes = 0;
    if ((*waiting & mask) != mask) return;
    for (int lane = 0; lane < WARP; lane++) {
        if (!(mask >> lane & 1)) continue;
        if (lanes[lane]->site != last->site || lanes[lane]->mask != mask) return;
        votes |= (uint32_t)(lanes[lane]->offered != 0) << lane;
    }
    *waiting &= ~mask;
    for (int turn = 0; turn < WARP; turn++) {
        int lane = (last->thread + 13 * turn) % WARP; /* no kernel may rely on the lanes' order */
        if (!(mask >> lane & 1)) continue;
        Fiber *fiber = lanes[lane];
        fiber->received = mask >> fiber->source & 1 ? lanes[fiber->source]->offered : POISON;
        fiber->votes = votes;
        enqueue(fiber);
    }
}

static Fiber *meet_lanes(int site, uint32_t mask, uint64_t offered, int source) {
    Fiber *self = launch.running;
    int warp = self->thread / WARP, lane = self->thread % WARP;
    self->site = site;
    self->mask = mask;
    self->offered = offered;
    self->source = source;
    if (!(mask >> lane & 1)) launch.status = DIVERGED;
    self->block->waiting_lanes[warp] |= 1u << lane;
    release_lanes(self, self->block->threads + warp * WARP, self->block->waiting_lanes + warp);
    suspend();
    return self;
}

/* __ballot_sync, and with any vote __syncwarp. */
uint32_t fiber_ballot(int site, uint32_t mask, int vote) {
    return meet_lanes(site, mask, vote != 0, 0)->votes;
}

/* The four __shfl_sync. A lane whose source lies outside the warp keeps its own value. */
uint64_t fiber_shuffle(int site, uint32_t mask, int mode, uint64_t value, int operand) {
    int lane = fiber_laneid(), by = operand & (WARP - 1);
    int sources[] = {
        [FROM_LANE] = by, [FROM_BELOW] = lane - by, [FROM_ABOVE] = lane + by, [FROM_XOR] = lane ^ by,
    };
    int source = sources[mode] >= 0 && sources[mode] < WARP ? sources[mode] : lane;
    return meet_lanes(site, mask, value, source)->received;
}
