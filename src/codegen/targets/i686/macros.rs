//! Spells out the lines that the i686 description writes for brevity, and those that name a missing byte register.

/// The spellings of a register at 32, 16 and 8 bits.
type Names = [&'static str; 3];

const WITHOUT_BYTE: [Names; 3] = [["%esi", "%si", "%sil"], ["%edi", "%di", "%dil"], ["%ebp", "%bp", "%bpl"]];
/// `%eax` is last, since `cmpxchg` reads it without naming it.
const WITH_BYTE: [Names; 4] =
    [["%ebx", "%bx", "%bl"], ["%edx", "%dx", "%dl"], ["%ecx", "%cx", "%cl"], ["%eax", "%ax", "%al"]];

pub fn expand(text: &str, has_fixed_pointer: bool) -> String {
    // The frame is found from the stack pointer unless there is a frame or base pointer.
    let moved =
        |bytes: i32| if has_fixed_pointer { String::new() } else { format!("\t.cfi_adjust_cfa_offset {bytes}\n") };
    let reserve = |bytes: i32| format!("\tleal {}(%esp), %esp\n{}", -bytes, moved(bytes));
    let expand_line = |line: &str| {
        let (mnemonic, operand) = line.split_once(' ').unwrap_or((line, ""));
        match (mnemonic, operand.parse::<i32>()) {
            ("\tgetpc", _) => format!("\tcalll .+5\n{}\tpopl {operand}\n{}", moved(4), moved(-4)),
            ("\treserve", Ok(bytes)) => reserve(bytes),
            ("\tunpop", Ok(bytes)) => moved(-bytes) + &reserve(bytes),
            _ => with_byte_registers(line),
        }
    };
    text.lines().map(expand_line).collect()
}

/// Exchanges each register that lacks a byte with one that the line does not name, and back. That keeps the flags.
fn with_byte_registers(line: &str) -> String {
    // A quoted name may hold anything, and no instruction on bytes names a symbol.
    let missing = WITHOUT_BYTE.iter().find(|names| line.contains(names[2]) && !line.contains('"'));
    let spare = || WITH_BYTE.iter().find(|names| !names.iter().any(|name| line.contains(name)));
    let Some((missing, spare)) = missing.and_then(|missing| Some((missing, spare()?))) else {
        return format!("{line}\n");
    };
    let renamed = missing.iter().zip(spare).rev().fold(line.to_owned(), |line, (from, to)| line.replace(from, to));
    format!("\txchgl {0}, {1}\n{2}\txchgl {0}, {1}\n", missing[0], spare[0], with_byte_registers(&renamed))
}

#[cfg(test)]
mod tests {
    use super::with_byte_registers;

    #[test]
    fn a_missing_byte_register_is_swapped_for_an_unused_one() {
        let expected = "\txchgl %esi, %edx\n\tmovb %dl, (%ebx,%edx)\n\txchgl %esi, %edx\n";
        assert_eq!(with_byte_registers("\tmovb %sil, (%ebx,%esi)"), expected);
    }

    #[test]
    fn a_symbol_is_left_alone() {
        assert_eq!(with_byte_registers("\tcalll \"%sil\""), "\tcalll \"%sil\"\n");
    }
}
