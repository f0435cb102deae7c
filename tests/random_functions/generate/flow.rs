//! Makes functions with memory, calls, branches and loops. Statements are repeated, and arms copy each other, with
//! other annotations each time, since that is what clean-ups look for and what they get wrong.

use fastrand::Rng;

use super::shapes::Sort;
use super::{BOOL, Generator, Type};

/// What the statements of `shapes.txt` name. `@replaceable` is the one constant that is not `dso_local`.
pub const DECLARATIONS: &str = r#"@counter = dso_local global [16 x i8] zeroinitializer, align 8
@cells = dso_local global [32 x i8] zeroinitializer, align 16
@far = dso_local addrspace(1) global i32 0
@bytes = dso_local constant [8 x i8] c"\01\02\04\08\00\FF\07\07"
@halves = dso_local constant [4 x i16] [i16 3, i16 5, i16 7, i16 9]
@replaceable = constant [8 x i8] c"\05\04\03\02\01\00\00\00"
@weak = weak dso_local constant [8 x i8] zeroinitializer
@pointers = dso_local constant [4 x ptr] [ptr @cells, ptr getelementptr (i8, ptr @cells, i64 4), ptr getelementptr inbounds (i8, ptr @cells, i64 8), ptr getelementptr (i8, ptr @cells, i64 12)]
@odd = dso_local constant { ptr, i64, ptr, ptr } { ptr inttoptr (i32 ptrtoint (ptr @cells to i32) to ptr), i64 ptrtoint (ptr addrspace(1) @far to i64), ptr null, ptr undef }
declare void @see(...) memory(inaccessiblemem: readwrite) nounwind willreturn
declare void @any()
declare void @throws() memory(inaccessiblemem: readwrite)
declare void @keep(ptr) nounwind willreturn
declare void @borrow(ptr captures(none)) nounwind willreturn
declare void @fill(ptr captures(none)) memory(argmem: readwrite) nounwind willreturn
declare i8 @peek(ptr captures(none)) memory(argmem: read) nounwind willreturn
declare i8 @pure(i8) memory(none) nounwind willreturn
declare i8 @next() memory(inaccessiblemem: readwrite) nounwind willreturn
declare ptr @find(ptr) nounwind willreturn
declare ptr @same(ptr returned) memory(none) nounwind willreturn
declare void @fail(ptr swifterror)
declare i32 @personality(...)
!llvm.module.flags = !{!1}
!0 = !{}
!1 = !{i32 1, !"SemanticInterposition", i32 1}
!2 = !{!"root"}
!3 = !{!"char", !2, i64 0}
!4 = !{!3, !3, i64 0}
!5 = distinct !{!5}
!6 = distinct !{!6, !5}
!7 = !{!6}
"#;

/// How much of each kind is in scope.
#[derive(Clone, Copy)]
struct Mark {
    numbers: usize,
    others: usize,
    statements: usize,
}

pub fn function(name: &str, seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let (main, kinds) = match rng.u8(..40) {
        0..28 => (Type { bits: [8, 8, 8, 8, 8, 4, 16, 32][rng.usize(..8)], ..BOOL }, ["i", "i", "il"][rng.usize(..3)]),
        28 => (Type { bits: 8, ..BOOL }, ["i", "ie"][rng.usize(..2)]),
        29..33 => (Type { bits: 8, lanes: 2, ..BOOL }, "v"),
        roll => (Type { is_float: true, bits: 16, lanes: 0 }, if roll == 39 { "fs" } else { "f" }),
    };
    let mut generator = Generator { kinds, ..Generator::new(rng, main) };
    let result =
        generator.pick(&[Sort::Number(main), Sort::Number(main), Sort::Number(BOOL), Sort::Pointer, Sort::Pair]);
    generator.result = Some(result);
    let parameters = generator.arguments() + if kinds.contains('e') { ", ptr swifterror %error" } else { "" };
    generator.slots();
    generator.statements(3..8, 2);
    generator.leave(Mark { numbers: 0, others: 0, statements: 0 });
    let strictness = if kinds.contains('s') { " strictfp" } else { "" };
    let personality = if generator.text.contains("landingpad") { " personality ptr @personality" } else { "" };
    format!(
        "define {} @{name}({parameters}){strictness}{personality} {{\nentry:\n{}}}\n",
        generator.spelled(result),
        generator.text
    )
}

impl Generator {
    fn arguments(&mut self) -> String {
        let mut sorts = vec![Sort::Number(self.main), Sort::Number(BOOL), Sort::Pointer];
        sorts.extend([Sort::Number(self.main), Sort::Pointer].into_iter().filter(|_| !self.one_in(3)));
        let written = |sort: Sort| {
            let attribute = match sort {
                Sort::Pointer if self.one_in(40) => " noalias readonly dereferenceable(8)",
                Sort::Pointer => {
                    self.pick(&["", "", "", " noundef", " noalias", " nonnull", " align 4", " dereferenceable(16)"])
                }
                _ => self.pick(&["", " noundef"]),
            };
            let name = format!("%{}", self.fresh());
            self.bind(&name, sort);
            format!("{}{attribute} {name}", self.spelled(sort))
        };
        let all = sorts.into_iter().map(written).collect::<Vec<_>>().join(", ");
        self.unused.clear();
        all
    }

    fn slots(&mut self) {
        for _ in 0..self.pick(&[0, 0, 1, 1, 2]) {
            let slot = self.write("%s = alloca [16 x i8], align ‹2|8|8›").map(|(name, _)| name).unwrap_or_default();
            self.unused.clear();
            if self.kinds.contains('l') {
                self.write(&format!("call void @llvm.lifetime.start.p0(ptr {slot})"));
            }
            let fills = format!("call void @llvm.memset.p0.i64(ptr {slot}, i8 ‹0|1›, i64 16, i1 false)");
            self.write(&format!("‹{fills}|{fills}|store $T $x, ptr {slot}, align 1|call void @fill(ptr {slot})›"));
        }
        if self.kinds.contains('e') {
            self.text += "  %other_error = alloca swifterror ptr\n  call void @fail(ptr swifterror %other_error)\n";
        }
    }

    fn mark(&self) -> Mark {
        Mark { numbers: self.scope.len(), others: self.others.len(), statements: self.statements.len() }
    }

    fn restore(&mut self, mark: Mark) {
        self.scope.truncate(mark.numbers);
        self.others.truncate(mark.others);
        self.statements.truncate(mark.statements);
    }

    /// Shows the outside most of the values since `mark` that nothing uses, so that little is dead.
    fn show_unused(&mut self, mark: Mark) {
        let numbers = self.scope[mark.numbers..].iter().map(|(name, ty)| (name.clone(), Sort::Number(*ty)));
        let mut unused: Vec<_> = numbers.chain(self.others[mark.others..].iter().cloned()).collect();
        unused.retain(|(name, _)| self.unused.contains(name) && self.rng.u8(..6) != 0);
        self.unused.retain(|name| !unused.iter().any(|(shown, _)| shown == name));
        let arguments: Vec<String> =
            unused.iter().map(|(name, sort)| format!("{} {name}", self.spelled(*sort))).collect();
        if !arguments.is_empty() {
            self.text += &format!("  call void (...) @see({})\n", arguments.join(", "));
        }
    }

    fn leave(&mut self, mark: Mark) {
        let sort = self.result.expect("the function has a result");
        let result = self.any(sort);
        self.show_unused(mark);
        self.text += &format!("  ret {} {result}\n", self.spelled(sort));
    }

    /// `depth` is how deeply control flow may still nest.
    fn statements(&mut self, count: std::ops::Range<usize>, depth: u8) {
        for _ in 0..self.rng.usize(count) {
            match self.rng.u8(..40) {
                0..5 if depth > 0 => self.fork(depth - 1),
                5..8 if depth > 1 || depth > 0 && self.one_in(3) => self.cycle(depth - 1),
                8 if depth > 0 && self.one_in(2) => self.invoke(),
                8 if self.kinds.contains('i') => self.converge(),
                9..14 if !self.kinds.contains('s') => self.instructions(1..3),
                14..23 if !self.statements.is_empty() => {
                    let back = self.rng.usize(..self.statements.len()).max(self.rng.usize(..self.statements.len()));
                    self.write(&self.statements[back].clone());
                }
                _ => {
                    let shape = self.shape();
                    for _ in 0..if shape.contains('«') { self.pick(&[1, 1, 2, 2, 3]) } else { 1 } {
                        self.write(&shape);
                    }
                    self.statements.push(shape);
                }
            }
        }
    }

    fn phi_sort(&mut self) -> Sort {
        let main = Sort::Number(self.main);
        self.pick(&[main, main, main, main, Sort::Number(BOOL), Sort::Pointer, Sort::Pointer, Sort::Pair])
    }

    fn incoming(&mut self, sort: Sort) -> String {
        let has_carried = sort == Sort::Number(self.main) && self.others.iter().any(|entry| entry.1 == Sort::Carried);
        match (self.rng.u8(..12), sort) {
            (..6, _) if has_carried => self.any(Sort::Carried),
            (0, _) if sort != Sort::Pointer || self.one_in(3) => self.word("undef poison poison").to_owned(),
            (1..5, Sort::Number(ty)) => self.constant(ty),
            _ => {
                let name = self.any(sort);
                self.merged.push(name.clone());
                name
            }
        }
    }

    fn phi_text(&mut self, name: &str, sort: Sort, entries: &[(String, String)]) -> String {
        let flags =
            if matches!(sort, Sort::Number(ty) if ty.is_float) { self.flags("nnan ninf") } else { String::new() };
        let entries: Vec<String> = entries.iter().map(|(value, block)| format!("[ {value}, %{block} ]")).collect();
        format!("  {name} = phi{flags} {} {}\n", self.spelled(sort), entries.join(", "))
    }

    /// A diamond, a triangle or a switch, and the phis that join it. An arm may leave the function.
    fn fork(&mut self, depth: u8) {
        let is_switch = self.kinds.contains('i') && self.one_in(4);
        let (join, mut arms) =
            (self.fresh(), (0..2 + usize::from(is_switch)).map(|_| self.fresh()).collect::<Vec<_>>());
        let sorts: Vec<Sort> = (0..self.pick(&[0, 1, 1, 1, 2])).map(|_| self.phi_sort()).collect();
        let (mut phis, mut last) = (vec![Vec::new(); sorts.len()], Vec::new());
        let ending = if self.one_in(3) {
            arms[self.rng.usize(..2)].clone_from(&join);
            phis.iter_mut().zip(&sorts).for_each(|(phi, &sort)| phi.push((self.incoming(sort), self.block.clone())));
            None
        } else {
            (!self.one_in(3)).then(|| self.shape())
        };
        let terminator = if is_switch {
            let (first, second) = self.pick(&[(0, 1), (1, 3), (-1, 2)]);
            format!(
                "switch $T $x, label %{} [ $T {first}, label %{} $T {second}, label %{} ]",
                arms[0], arms[1], arms[2]
            )
        } else {
            // A branch on poison is undefined, and then the function checks nothing.
            let condition = if self.one_in(4) { "%_c = freeze i1 $c; br i1 %_c" } else { "br i1 $c" };
            format!("{condition}, label %{}, label %{}", arms[0], arms[1])
        };
        self.write(&terminator);
        let mark = self.mark();
        for (index, arm) in arms.iter().filter(|&arm| *arm != join).enumerate() {
            self.start_block(arm);
            self.statements(0..3, depth);
            if index > 0 && self.one_in(6) {
                if self.one_in(3) { self.text += "  unreachable\n" } else { self.leave(mark) }
            } else {
                phis.iter_mut()
                    .zip(&sorts)
                    .for_each(|(phi, &sort)| phi.push((self.incoming(sort), self.block.clone())));
                self.show_unused(mark);
                let result = ending.as_ref().and_then(|shape| self.write(shape));
                last.extend(result.map(|(name, sort)| ((name, self.block.clone()), sort)));
                self.text += &format!("  br label %{join}\n");
            }
            self.restore(mark);
        }
        self.start_block(&join);
        let copied = last.first().map(|first| (last.iter().map(|arm| arm.0.clone()).collect(), first.1));
        for (entries, sort) in phis.into_iter().zip(sorts).chain(copied) {
            let name = format!("%{}", self.fresh());
            let phi = self.phi_text(&name, sort, &entries);
            self.text += &phi;
            self.bind(&name, sort);
        }
    }

    /// Three arms that make alike values or give a constant, for the clean-ups that need all edges of a phi to fit.
    fn converge(&mut self) {
        let (arm, constant, then) = self.pick(&[
            ("%i32 = «zext|zext|zext|sext» i8 $i8 to i32", "7 300 -1", "%i32 = add i32 PHI, 1"),
            (
                "%a = insertvalue { $T, i1 } ‹poison|$a›, $T «$o|$x», 0",
                "zeroinitializer undef",
                "%x = extractvalue { $T, i1 } PHI, 0",
            ),
        ]);
        let [join, phi, arms @ ..] = [(); 5].map(|()| self.fresh());
        let [first, second, third] = &arms;
        self.write(&format!(
            "%_s = freeze i8 $i8; switch i8 %_s, label %{first} [ i8 0, label %{second} i8 1, label %{third} ]"
        ));
        let (mark, mut entries, mut sort) = (self.mark(), Vec::new(), Sort::Pair);
        for block in &arms {
            self.start_block(block);
            let (name, made) = self.write(arm).expect("an arm gives a value");
            let is_constant = block == third && self.one_in(2);
            entries.push((if is_constant { self.word(constant).to_owned() } else { name }, block.clone()));
            self.text += &format!("  br label %{join}\n");
            self.restore(mark);
            sort = made;
        }
        self.start_block(&join);
        let text = self.phi_text(&format!("%{phi}"), sort, &entries);
        self.text += &text;
        self.write(&then.replace("PHI", &format!("%{phi}")));
    }

    /// A loop of a few rounds. Its phis are recurrences, twins of those, or any value of the round before.
    fn cycle(&mut self, depth: u8) {
        let (head, exit, count) = (self.fresh(), self.fresh(), self.fresh());
        let mut phis: Vec<(String, Sort, String)> = Vec::new();
        for _ in 0..self.rng.usize(1..4) {
            let twin = phis.last().filter(|_| self.rng.u8(..3) == 0).map(|(_, sort, start)| (*sort, start.clone()));
            let sort = self.phi_sort();
            let is_carried = sort == Sort::Number(self.main) && self.one_in(3);
            let start = if is_carried { self.word("undef poison poison").to_owned() } else { self.incoming(sort) };
            let (sort, start) = twin.unwrap_or((sort, start));
            phis.push((format!("%{}", self.fresh()), sort, start));
        }
        let (last, before) =
            (if self.one_in(2) { self.any(Sort::Index) } else { self.word("1 1 2").to_owned() }, self.block.clone());
        self.text += &format!("  br label %{head}\n");
        self.start_block(&head);
        let top = self.text.len();
        for (name, sort, start) in &phis {
            let is_carried = *sort == Sort::Number(self.main) && matches!(&**start, "undef" | "poison");
            self.bind(name, if is_carried { Sort::Carried } else { *sort });
        }
        self.statements(1..4, depth);
        if depth > 0 && self.one_in(2) {
            self.fork(depth - 1);
        }
        let step = match self.main.is_float {
            true => self.filled("%x = fadd «|nnan »$T PHI, $o", false),
            false => self.filled("%x = ‹add «|nsw |nuw »|or |and |xor |lshr |mul |shl «|nuw »›$T PHI, $o", false),
        };
        let mut text = format!("  %{count} = phi i64 [ 0, %{before} ], [ %{count}_next, %{} ]\n", self.block);
        for (name, sort, start) in phis {
            let step = match sort {
                _ if self.one_in(2) || matches!(&*start, "undef" | "poison") => None,
                Sort::Pointer => self.write(&format!("%p = getelementptr «|inbounds »i8, ptr {name}, i64 «1|2»")),
                _ => (sort == Sort::Number(self.main)).then(|| self.write(&step.replace("PHI", &name))).flatten(),
            };
            let next = step.map_or_else(|| self.earlier(sort), |(name, _)| name);
            text += &self.phi_text(&name, sort, &[(start, before.clone()), (next, self.block.clone())]);
        }
        self.text.insert_str(top, &text);
        let test = format!("%{count}_next = add «|nuw »i64 %{count}, 1; %_done = icmp «eq|uge» i64 %{count}, {last}");
        self.write(&format!("{test}; br i1 %_done, label %{exit}, label %{head}"));
        self.start_block(&exit);
    }

    /// A value for the next round: often one that a phi of this round takes, and otherwise any, used or not.
    fn earlier(&mut self, sort: Sort) -> String {
        let is_in_scope =
            |name: &&String| self.scope.iter().any(|entry| entry.0 == **name && Sort::Number(entry.1) == sort);
        if let Some(name) = self.merged.iter().rfind(is_in_scope).cloned().filter(|_| !self.one_in(3)) {
            return name;
        }
        let unused = std::mem::take(&mut self.unused);
        let name = self.any(sort);
        self.unused.extend(unused);
        name
    }

    /// A call whose exception is taken apart, put together again and thrown on.
    fn invoke(&mut self) {
        let (normal, pad, mark) = (self.fresh(), self.fresh(), self.mark());
        self.write(&format!("invoke void @‹any|throws›() to label %{normal} unwind label %{pad}"));
        self.start_block(&pad);
        self.text += &format!("  %{pad}_thrown = landingpad {{ ptr, i32 }} cleanup\n");
        self.statements(0..2, 0);
        self.show_unused(mark);
        self.write(&format!(
            "%_p = extractvalue {{ ptr, i32 }} %{pad}_thrown, 0; %_i = extractvalue {{ ptr, i32 }} %{pad}_thrown, 1; \
             %_a = insertvalue {{ ptr, i32 }} ‹poison|undef›, ptr ‹%_p|%_p|$p›, 0; \
             %_b = insertvalue {{ ptr, i32 }} %_a, i32 ‹%_i|%_i|7›, 1; resume {{ ptr, i32 }} %_b"
        ));
        self.restore(mark);
        self.start_block(&normal);
    }
}
