declare void @use(float)

define i1 @classes_combine(float %x) {
  %size = call float @llvm.fabs.f32(float %x)
  %infinite = fcmp oeq float %size, 0x7FF0000000000000
  %nan = fcmp uno float %x, 0.0
  %r = or i1 %infinite, %nan
  ret i1 %r
}

define float @sums_gather_under_their_flags(float %x, float %y) {
  %a = fadd float %x, %y
  %b = fmul float %x, 3.0
  %r = fadd reassoc nsz float %a, %b
  ret float %r
}

define float @an_attribute_is_no_flag(float %x) "no-signed-zeros-fp-math"="true" {
  %r = fadd float %x, 0.0
  ret float %r
}

define float @flushed_denormals_keep_the_multiply(float %x) "denormal-fp-math"="preserve-sign,preserve-sign" {
  %r = fmul float %x, 1.0
  ret float %r
}

define i32 @a_constrained_compare_absorbs_the_not(double %x) strictfp {
  %zero = call i1 @llvm.experimental.constrained.fcmp.f64(double %x, double 0.0, metadata !"oeq", metadata !"fpexcept.strict") strictfp
  %wide = zext i1 %zero to i32
  %r = add i32 %wide, -1
  ret i32 %r
}

; The other user may see either zero, and the result must agree with it.
define float @a_shared_choice_is_made_once(i1 %c) {
  %x = select i1 %c, float -0.0, float 3.0
  %root = call nsz float @llvm.sqrt.f32(float %x)
  call void @use(float %root)
  %r = select i1 %c, float %root, float %x
  ret float %r
}
