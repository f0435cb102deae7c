//! Where values are kept. Debug builds check every allocation, so these ask only whether it is a good one.

use eggcombine::{Compiler, Module};

fn assembly(text: &str) -> String {
    Compiler::for_target("x86_64").unwrap().compile(&Module::parse(text).unwrap()).unwrap().assembly().to_owned()
}

/// The instructions from the first aligned label to the first branch after it.
fn inner_loop(assembly: &str) -> Vec<&str> {
    let lines = assembly.lines().skip_while(|line| !line.starts_with("\t.p2align 4,,")).skip(2);
    lines.map(str::trim).take_while(|line| !line.starts_with('j')).collect()
}

#[test]
fn a_loop_steps_its_pointers_in_place() {
    let assembly = assembly(
        "define void @f(ptr %to, ptr %from, ptr %end) {
         entry:
           br label %loop
         loop:
           %p = phi ptr [%to, %entry], [%p.next, %loop]
           %q = phi ptr [%from, %entry], [%q.next, %loop]
           %p.next = getelementptr i8, ptr %p, i64 1
           %q.next = getelementptr i8, ptr %q, i64 1
           %byte = load volatile i8, ptr %q
           store i8 %byte, ptr %p
           %more = icmp ne ptr %q.next, %end
           br i1 %more, label %loop, label %done
         done:
           ret void
         }",
    );
    let mnemonics: Vec<&str> = inner_loop(&assembly).iter().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(mnemonics, ["movzbl", "movb", "incq", "incq", "cmpq"], "{assembly}");
}

#[test]
fn a_float_is_spilled_only_around_a_cold_call() {
    let assembly = assembly(
        "declare void @rare()
         define double @f(ptr %p, double %x) {
         entry:
           br label %loop
         loop:
           %sum = phi double [0.0, %entry], [%next, %latch]
           %next = fadd double %sum, %x
           %odd = load volatile i1, ptr %p
           br i1 %odd, label %call, label %latch, !prof !0
         call:
           call void @rare()
           br label %latch
         latch:
           %more = load volatile i1, ptr %p
           br i1 %more, label %loop, label %done
         done:
           ret double %next
         }
         !0 = !{!\"branch_weights\", i32 1, i32 2000}",
    );
    let hot = inner_loop(&assembly);
    assert!(hot[0].starts_with("addsd") && hot.iter().all(|line| !line.contains("%rsp")), "{assembly}");
}

/// The offsets that `@use` is given for two slots, with these markers between the calls.
fn slot_addresses(between: &str) -> Vec<String> {
    let assembly = assembly(&format!(
        "declare void @use(ptr)
         define void @f(i1 %c) {{
           %a = alloca [32 x i8]
           %b = alloca [32 x i8]
           call void @llvm.lifetime.start(ptr %a)
           call void @use(ptr %a)
           br i1 %c, label %side, label %rest
         side:
           call void @llvm.lifetime.end(ptr %a)
           br label %rest
         rest:
           {between}
           call void @llvm.lifetime.start(ptr %b)
           call void @use(ptr %b)
           ret void
         }}"
    ));
    assembly.lines().filter(|line| line.contains("%rsp") && line.ends_with("%rdi")).map(str::to_owned).collect()
}

#[test]
fn slots_are_one_only_if_no_path_has_both_live() {
    let (ended, maybe_live) = (slot_addresses("call void @llvm.lifetime.end(ptr %a)"), slot_addresses(""));
    assert_eq!(ended[0], ended[1]);
    assert_ne!(maybe_live[0], maybe_live[1]);
}

#[test]
fn the_other_ways_of_a_constant_switch_are_not_compiled() {
    let assembly = assembly(
        "declare void @taken()
         declare void @other()
         define void @f() {
           switch i8 7, label %no [i8 3, label %no  i8 7, label %yes]
         yes:
           call void @taken()
           ret void
         no:
           call void @other()
           ret void
         }",
    );
    assert!(assembly.contains("taken") && !assembly.contains("other"), "{assembly}");
}
