//! Every function of two logical operations, which is where poison is most easily let through.

/// Ways to make `%p`, which may be poison where `%x` is not.
const POISON_SOURCES: [&str; 2] = [
    "%s = add nsw i2 %x, 1\n  call void (...) @use(i2 %s)\n  %p = icmp slt i2 %s, 0\n  %b = icmp eq i2 %x, 1",
    "%s = shl i2 1, %x\n  %p = icmp eq i2 %s, 2\n  %b = icmp ult i2 %x, 2",
];

const OPERANDS: [&str; 5] = ["%a", "%b", "%p", "true", "false"];

/// Each `select`, `and`, `or` and `xor` of these operands.
fn operations(operands: &[&str]) -> Vec<String> {
    let mut all = Vec::new();
    for (index, x) in operands.iter().enumerate().filter(|(_, x)| x.starts_with('%')) {
        for y in operands {
            all.extend(operands.iter().map(|z| format!("select i1 {x}, i1 {y}, i1 {z}")));
        }
        all.extend(
            operands[index..].iter().flat_map(|y| ["and", "or", "xor"].map(|opcode| format!("{opcode} i1 {x}, {y}"))),
        );
    }
    all
}

pub fn logical_functions() -> Vec<String> {
    let mut outer = operations(&[&["%inner"], &OPERANDS[..]].concat());
    outer.retain(|operation| operation.contains("%inner"));
    let mut functions = Vec::new();
    for (source, inner) in
        POISON_SOURCES.iter().flat_map(|source| operations(&OPERANDS).into_iter().map(move |inner| (source, inner)))
    {
        for outer in &outer {
            let body = format!("  {source}\n  %inner = {inner}\n  %r = {outer}\n  ret i1 %r\n");
            functions.push(format!("define i1 @f{}(i1 %a, i2 %x) {{\n{body}}}\n", functions.len()));
        }
    }
    functions
}
