//! Respells SSE instructions with the VEX prefix, since to mix the two encodings is slow.

/// The starts of the mnemonics that write their last operand without reading it, and so gain no operand.
const WITHOUT_MERGE: [&str; 27] = [
    "mova", "movu", "movd", "movq", "movmsk", "pmov", "pshufd", "pshuflw", "pshufhw", "pextr", "pabs", "ptest",
    "ucomi", "comi", "cvtt", "cvtp", "cvtdq", "cvtss2si", "cvtsd2si", "sqrtp", "roundp", "rcpp", "rsqrtp", "phmin",
    "lddqu", "aesimc", "aeskey",
];

fn merges(mnemonic: &str, operands: &str) -> bool {
    let is_scalar_access = matches!(mnemonic, "movss" | "movsd") && operands.contains('(');
    !is_scalar_access && !mnemonic.ends_with("stri") && !WITHOUT_MERGE.iter().any(|start| mnemonic.starts_with(start))
}

/// The numbers of the two registers of a line that copies one to the other.
fn copied(line: &str) -> Option<(&str, &str)> {
    let (from, to) = line.strip_prefix("\tvmovaps %").or(line.strip_prefix("\tvmovdqa %"))?.split_once(", %")?;
    Some((from.get(3..)?, to.trim_end().get(3..)?))
}

/// An instruction that overwrote a copy takes the original as its new operand, and the copy goes.
pub fn encode(text: &str) -> String {
    let (mut encoded, mut last_line) = (String::with_capacity(text.len() * 9 / 8), 0);
    let mut is_inline_assembly = false;
    for line in text.lines() {
        is_inline_assembly = line == "#APP" || is_inline_assembly && line != "#NO_APP";
        let is_sse = |(mnemonic, operands): &(&str, &str)| {
            !is_inline_assembly
                && !mnemonic.starts_with(['v', '.'])
                && !mnemonic.starts_with("sha")
                && operands.contains("%xmm")
                && !operands.starts_with('"')
        };
        let line = match line.strip_prefix('\t').and_then(|line| line.split_once(' ')).filter(is_sse) {
            None => line.to_owned(),
            Some((mnemonic, operands)) if !merges(mnemonic, operands) => format!("\tv{mnemonic} {operands}"),
            Some((mnemonic, operands)) => {
                let (sources, result) = operands.rsplit_once(", ").unwrap_or_default();
                let copy = copied(&encoded[last_line..]).filter(|&(_, to)| Some(to) == result.strip_prefix("%xmm"));
                let original = copy.map(|(from, _)| format!("%xmm{from}"));
                if original.is_some() {
                    encoded.truncate(last_line);
                }
                let first = original.as_deref().unwrap_or(result);
                let sources: Vec<&str> = sources.split(", ").map(|it| if it == result { first } else { it }).collect();
                format!("\tv{mnemonic} {}, {first}, {result}", sources.join(", "))
            }
        };
        last_line = encoded.len();
        encoded.extend([&line, "\n"]);
    }
    encoded
}

#[test]
fn a_copy_becomes_the_third_operand() {
    let encoded = encode("\tvmovaps %ymm1, %ymm2\n\tpsubd %xmm0, %xmm2\n\tmovd %xmm2, %eax\n\tpsrlw $8, %xmm0\n");
    assert_eq!(encoded, "\tvpsubd %xmm0, %xmm1, %xmm2\n\tvmovd %xmm2, %eax\n\tvpsrlw $8, %xmm0, %xmm0\n");
}

#[test]
fn inline_assembly_stays_as_written() {
    let statement = "#APP\n\tblendvps %xmm0, %xmm1, %xmm2\n#NO_APP\n";
    assert_eq!(
        encode(&format!("{statement}\tpxor %xmm1, %xmm1\n")),
        format!("{statement}\tvpxor %xmm1, %xmm1, %xmm1\n")
    );
}
