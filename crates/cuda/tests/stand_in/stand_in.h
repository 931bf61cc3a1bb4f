/* A stand-in for the few functions of NVIDIA's libraries that backsolve calls, on Netlib's BLAS and LAPACK.
 *
 * It is stricter than a GPU, and aborts on misuse. Device addresses cannot be read by the host, each range is checked
 * against its allocation, fresh memory holds NaN, and a copy happens only when something waits for it. */
#include <complex.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))
#define REQUIRE(condition) ((condition) ? (void)0 : misuse(__func__, #condition))
/* Starts a function that needs a context. It returns `status` if a test has asked for a failure here. */
#define BEGIN(status) \
    if (is_told_to_fail()) return status

enum { R_32F = 0, R_64F = 1, C_32F = 4, C_64F = 5 };
enum { OP_N, OP_T, OP_C };

/* A library's handle. */
typedef struct {
    void *stream;
} Handle;

/* Set by tests. With `spoil`, every solve gives wrong numbers and says nothing. */
extern EXPORT int stand_in_spoil;
/* Counted for them: dense factorizations, and sparse products. */
extern EXPORT long stand_in_factorizations, stand_in_products;

_Noreturn void misuse(const char *function, const char *condition);
int is_told_to_fail(void);
/* Does the copies that are ahead in the handle's stream, which must be the one that was made. */
void catch_up(const Handle *handle);
/* The host's view of so many bytes of device memory. */
void *on_device(const void *address, size_t bytes);
size_t size_of(int type);
int create_handle(Handle **handle);
int set_stream(Handle *handle, void *stream);
