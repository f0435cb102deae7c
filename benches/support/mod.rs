//! The module that the benchmarks work on.

/// Functions in the style of a C front end's output. Their constants differ, so that few regions repeat.
pub fn workload(functions: usize) -> String {
    let template = include_str!("function.ll");
    let function = |index: usize| {
        template
            .replace("@scan", &format!("@scan{index}"))
            .replace("1001", &(3 + index).to_string())
            .replace("42", &(33 + index % 90).to_string())
    };
    let bodies: String = (0..functions).map(function).collect();
    format!("target triple = \"x86_64-unknown-linux-gnu\"\ndeclare void @emit(ptr, i32)\n{bodies}")
}
