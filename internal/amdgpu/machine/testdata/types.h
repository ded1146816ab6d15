// What the C that is compiled both for gfx1250 and for the host has in common.
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long u64;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef _Float16 f16;
typedef float f32;
typedef double f64;
#define VECTOR(T, n) typedef T T##x##n __attribute__((ext_vector_type(n)))
VECTOR(u8, 4); VECTOR(u16, 2); VECTOR(i16, 2); VECTOR(f16, 2); VECTOR(f32, 2);
VECTOR(u32, 2); VECTOR(u32, 3); VECTOR(u32, 4); VECTOR(u32, 8);

#ifdef __AMDGCN__
// UNIFORM tells the compiler that a value is the same in every lane, so that it uses the scalar unit.
#define UNIFORM(x) ((u64)(u32)__builtin_amdgcn_readfirstlane((x) >> 32) << 32 | (u32)__builtin_amdgcn_readfirstlane(x))
#define SPACE(n) __attribute__((address_space(n)))
#else
#define UNIFORM(x) (x)
#define SPACE(n)
long read(int, void *, u64), write(int, const void *, u64);
#endif

#define FROM_BITS(T, bits) ({ union { u64 b; T t; } u = {bits}; u.t; })
#define TO_BITS(T, value) ({ T v = value; u64 b = 0; __builtin_memcpy(&b, &v, sizeof v); b; })

#define MIN(a, b) __builtin_elementwise_min(a, b)
#define MAX(a, b) __builtin_elementwise_max(a, b)
#define OP(name, ...) __builtin_elementwise_##name(__VA_ARGS__)
