//! Pure intrinsics that the checker does not model, so that they cannot stand in `folds`.

use eggcombine::Optimizer;

use crate::optimized;

fn result(body: &str, attributes: &str) -> String {
    optimized(
        &Optimizer::new(),
        &format!("define float @f(float noundef %x) {attributes} {{\n{body}\n  ret float %r\n}}\n"),
    )
}

#[test]
fn a_constant_exponent_gives_a_product() {
    for (call, wanted) in [
        ("ldexp.f32.i32(float %x, i32 3)", "fmul float %x, 8.0"),
        ("ldexp.f32.i32(float %x, i32 128)", "@llvm.ldexp"),
        ("ldexp.f32.i32(float %x, i32 -127)", "@llvm.ldexp"),
        ("powi.f32.i32(float %x, i32 2)", "fmul float %x, %x"),
        ("powi.f32.i32(float %x, i32 3)", "@llvm.powi"),
        ("pow.f32(float %x, float -0.0)", "ret float 1.0"),
    ] {
        let output = result(&format!("  %r = call float @llvm.{call}"), "");
        assert!(output.contains(wanted), "{output}");
    }
}

#[test]
fn canonicalize_goes_only_where_no_nan_or_denormal_shows() {
    let call = "  %c = call float @llvm.canonicalize.f32(float %x)\n";
    let compared = format!("{call}  %less = fcmp olt float %c, 1.0\n  %r = uitofp i1 %less to float");
    let flushing = r#""denormal-fp-math"="preserve-sign,preserve-sign""#;
    assert!(!result(&compared, "").contains("call float"));
    assert!(result(&compared, flushing).contains("call float"));
    assert!(result(&format!("{call}  %r = fneg float %c"), "").contains("call float"));
}
