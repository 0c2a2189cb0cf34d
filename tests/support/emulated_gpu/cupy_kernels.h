// Enough of CUDA C++ for g++ to compile the kernels that CuPy generates.
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <math.h>
#include <stdlib.h>
#include <type_traits>
#include <utility>

#define __device__
#define __host__
#define __global__
#define __shared__ static  // blocks run one at a time
#define __forceinline__ inline
#define __launch_bounds__(...)

// Threads. Those that wait for each other are the fibers of fibers.c.

struct Coordinates { unsigned x, y, z; };
static Coordinates threadIdx, blockIdx, blockDim, gridDim;

extern "C" {
int fiber_tid();
int fiber_ctaid();
int fiber_ntid();
int fiber_nctaid();
int fiber_barrier(int site, int vote);
uint32_t fiber_ballot(int site, uint32_t mask, int vote);
uint64_t fiber_shuffle(int site, uint32_t mask, int mode, uint64_t value, int operand);
}

static inline void resume() { threadIdx.x = fiber_tid(); }
static inline void __syncthreads() { fiber_barrier(0, 0); resume(); }
static inline void __syncwarp(unsigned mask = ~0u) { fiber_ballot(0, mask, 0); resume(); }

template <class T> static T shuffle(unsigned mask, int mode, T value, int operand) {
    static_assert(sizeof(T) <= sizeof(uint64_t));
    uint64_t word = 0;
    memcpy(&word, &value, sizeof value);
    word = fiber_shuffle(0, mask, mode, word, operand);
    resume();
    memcpy(&value, &word, sizeof value);
    return value;
}

#define SHUFFLE(name, mode) \
    template <class T> static T name(unsigned mask, T value, int operand, int = 32) { \
        return shuffle(mask, mode, value, operand); \
    }
SHUFFLE(__shfl_sync, 0)
SHUFFLE(__shfl_up_sync, 1)
SHUFFLE(__shfl_down_sync, 2)
SHUFFLE(__shfl_xor_sync, 3)

// Calling a kernel, with the driver's array of pointers to its arguments.

template <class... Parameter, size_t... I>
static void unpack(void (*kernel)(Parameter...), void **arguments, std::index_sequence<I...>) {
    kernel(*static_cast<Parameter *>(arguments[I])...);
}

template <class... Parameter> static int run_alone(void (*kernel)(Parameter...), void **arguments) {
    blockDim = gridDim = {1, 1, 1};
    unpack(kernel, arguments, std::index_sequence_for<Parameter...>{});
    return 0;
}

template <class... Parameter> static int run_fiber(void (*kernel)(Parameter...), void **arguments) {
    blockDim = {(unsigned)fiber_ntid(), 1, 1};
    gridDim = {(unsigned)fiber_nctaid(), 1, 1};
    blockIdx.x = fiber_ctaid();
    resume();
    unpack(kernel, arguments, std::index_sequence_for<Parameter...>{});
    return 0;
}

// Intrinsics, with CUDA's own overloads: which one a call picks decides CuPy's results.

template <class To, class From> To same_bits(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __float_as_int(float x) { return same_bits<int>(x); }
inline float __int_as_float(int x) { return same_bits<float>(x); }
inline long long __double_as_longlong(double x) { return same_bits<long long>(x); }
inline double __longlong_as_double(long long x) { return same_bits<double>(x); }

#define MIN_AND_MAX(T) \
    inline T min(T a, T b) { return a < b ? a : b; } \
    inline T max(T a, T b) { return a > b ? a : b; }
MIN_AND_MAX(int)
MIN_AND_MAX(unsigned)
MIN_AND_MAX(long)
MIN_AND_MAX(unsigned long)
MIN_AND_MAX(long long)
MIN_AND_MAX(unsigned long long)
inline float min(float a, float b) { return fminf(a, b); }
inline float max(float a, float b) { return fmaxf(a, b); }
inline double min(double a, double b) { return fmin(a, b); }
inline double max(double a, double b) { return fmax(a, b); }

// One thread runs at a time, so an atomic is a plain update.
#define ATOMIC(name, T, updated) \
    inline T name(T *address, T value) { \
        T old = *address; \
        *address = updated; \
        return old; \
    }
#define ORDERING_ATOMICS(T) \
    ATOMIC(atomicMin, T, min(old, value)) \
    ATOMIC(atomicMax, T, max(old, value))
#define INTEGER_ATOMICS(T) \
    ORDERING_ATOMICS(T) \
    ATOMIC(atomicAdd, T, old + value) \
    ATOMIC(atomicAnd, T, old & value) \
    ATOMIC(atomicOr, T, old | value) \
    ATOMIC(atomicXor, T, old ^ value) \
    inline T atomicCAS(T *address, T expected, T value) { \
        T old = *address; \
        if (old == expected) *address = value; \
        return old; \
    }
INTEGER_ATOMICS(int)
INTEGER_ATOMICS(unsigned)
INTEGER_ATOMICS(unsigned long long)
ORDERING_ATOMICS(long long)
ATOMIC(atomicAdd, float, old + value)
ATOMIC(atomicAdd, double, old + value)

// CuPy's own float16 needs NVIDIA's compiler.
class float16 {
    _Float16 value;

public:
    float16() {}
    template <class T> float16(T x) : value((double)x) {}
    operator float() const { return value; }
};
inline bool isnan(float16 x) { return isnan((float)x); }

// Its complex numbers need Thrust's headers. These can be stored and copied, and that is all.
namespace thrust {
template <class T> struct complex {
    T parts[2];
    complex(T real = 0, T imaginary = 0) : parts{real, imaginary} {}
    template <class U> complex(complex<U> other) : complex(other.real(), other.imag()) {}
    T real() const { return parts[0]; }
    T imag() const { return parts[1]; }
};
}
using thrust::complex;
template <class T> bool isnan(complex<T> x) { return isnan(x.real()) || isnan(x.imag()); }

#include <cupy/carray.cuh>
#include <cupy/atomics.cuh>
#include <cupy/math_constants.h>
