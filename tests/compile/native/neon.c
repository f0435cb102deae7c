// targets: aarch64
// Each intrinsic of NEON that has a row of its own, and the loads and stores of several vectors.
#include <arm_neon.h>
#include <stdio.h>

unsigned char bytes[128];
float floats[8];

__attribute__((noinline)) void show(const char *name, const void *value, int size) {
  printf("%s", name);
  for (int index = 0; index < size; index++) printf(" %02x", ((const unsigned char *)value)[index]);
  puts("");
}
#define SHOW(call) { __typeof__(call) result = call; show(#call, &result, sizeof result); }
#define STORE(store, load) { unsigned char out[80] = {0}; store((void *)out, load((void *)bytes)); show(#store, out, 80); }

#define OF_EACH_SIGN(name) SHOW(name##_u8(a8, b8)) SHOW(name##q_s16(s16, t16))

int main(int count, char **words) {
  for (int index = 0; index < 128; index++) bytes[index] = index * index * 37 * count + 11 * index + 3;
  for (int index = 0; index < 8; index++) floats[index] = (signed char)bytes[index] * 0.37f;
  uint8x16_t a = vld1q_u8(bytes), b = vld1q_u8(bytes + 16), picks = vshrq_n_u8(vld1q_u8(bytes + 32), 2);
  uint8x8_t a8 = vget_low_u8(a), b8 = vget_high_u8(b);
  int16x8_t s16 = vreinterpretq_s16_u8(a), t16 = vreinterpretq_s16_u8(b), by = vshrq_n_s16(t16, 12);
  uint16x8_t u16 = vreinterpretq_u16_u8(b);
  int32x4_t s32 = vreinterpretq_s32_u8(b);
  float32x4_t x = vld1q_f32(floats), y = vld1q_f32(floats + 4);

  OF_EACH_SIGN(vmax) OF_EACH_SIGN(vmin) OF_EACH_SIGN(vpmax) OF_EACH_SIGN(vpmin) OF_EACH_SIGN(vpadd)
  OF_EACH_SIGN(vabd) OF_EACH_SIGN(vhadd) OF_EACH_SIGN(vrhadd) OF_EACH_SIGN(vhsub) OF_EACH_SIGN(vqadd)
  OF_EACH_SIGN(vqsub)
  SHOW(vshlq_u16(u16, by)) SHOW(vshlq_s16(s16, by)) SHOW(vrshlq_u16(u16, by)) SHOW(vrshlq_s16(s16, by))
  SHOW(vqshlq_u16(u16, by)) SHOW(vqshlq_s16(s16, by)) SHOW(vqdmulhq_s16(s16, t16)) SHOW(vqrdmulhq_s16(s16, t16))
  SHOW(vmulq_p8(vreinterpretq_p8_u8(a), vreinterpretq_p8_u8(b)))

  SHOW(vmaxq_f32(x, y)) SHOW(vminq_f32(x, y)) SHOW(vmaxnmq_f32(x, y)) SHOW(vminnmq_f32(x, y)) SHOW(vpmaxq_f32(x, y))
  SHOW(vpminq_f32(x, y)) SHOW(vpaddq_f32(x, y)) SHOW(vabdq_f32(x, y)) SHOW(vrecpsq_f32(x, y)) SHOW(vrsqrtsq_f32(x, y))
  SHOW(vrecpeq_f32(x)) SHOW(vrsqrteq_f32(vabsq_f32(x))) SHOW(vcvtq_s32_f32(x)) SHOW(vcvtq_u32_f32(x)) SHOW(vcvtnq_s32_f32(x))

  SHOW(vabsq_s16(s16)) SHOW(vqabsq_s16(s16)) SHOW(vqnegq_s16(s16)) SHOW(vclsq_s16(s16)) SHOW(vpaddlq_u8(a))
  SHOW(vpaddlq_s32(s32)) SHOW(vqmovn_s32(s32)) SHOW(vqmovn_u16(u16)) SHOW(vqmovun_s16(by))
  SHOW(vmull_u8(a8, b8)) SHOW(vmull_s32(vget_low_s32(s32), vget_high_s32(s32)))
  SHOW(vmull_p8(vreinterpret_p8_u8(a8), vreinterpret_p8_u8(b8))) SHOW(vqdmull_s16(vget_low_s16(s16), vget_low_s16(t16)))
  SHOW(vrshrn_n_u16(u16, 3)) SHOW(vqshrn_n_s16(s16, 7)) SHOW(vqshrn_n_u16(u16, 7)) SHOW(vqrshrn_n_s32(s32, 15))
  SHOW(vqrshrn_n_u16(u16, 8)) SHOW(vqshrun_n_s16(s16, 6)) SHOW(vqrshrun_n_s16(s16, 6))
  SHOW(vsli_n_u8(a8, b8, 4)) SHOW(vsriq_n_s16(s16, t16, 5))
  SHOW(vaddlvq_u8(a)) SHOW(vaddlv_s8(vreinterpret_s8_u8(b8))) SHOW(vaddlvq_u16(u16)) SHOW(vaddlvq_s16(s16))
  SHOW(vmaxvq_u8(a)) SHOW(vminvq_s16(s16)) SHOW(vaddvq_s32(s32))

  uint8x16x2_t table = {{a, b}};
  SHOW(vqtbl1q_u8(a, picks)) SHOW(vqtbl1_u8(a, vget_low_u8(picks))) SHOW(vqtbx1q_u8(b, a, picks))
  SHOW(vqtbl2q_u8(table, picks)) SHOW(vqtbl2_u8(table, vget_low_u8(picks)))

  SHOW(vld2q_u16((void *)bytes)) SHOW(vld3q_u8(bytes)) SHOW(vld4q_u8(bytes)) SHOW(vld3_u16((void *)bytes))
  SHOW(vld4_u32((void *)bytes)) SHOW(vld3q_u64((void *)bytes)) SHOW(vld1q_u8_x3(bytes))
  STORE(vst2q_u8, vld1q_u8_x2) STORE(vst3q_u16, vld1q_u16_x3) STORE(vst4q_u32, vld1q_u32_x4) STORE(vst4_u8, vld1_u8_x4)
  STORE(vst1q_u16_x4, vld4q_u16)
}
