//! Makes a failing function smaller, so that its fault is plain to see.

const FLAGS: [&str; 12] =
    ["nuw", "nsw", "exact", "disjoint", "nneg", "samesign", "nnan", "ninf", "nsz", "reassoc", "arcp", "noundef"];

/// The smallest text found on which `fails` is still true. Many attempts are not valid IR, and must not count.
pub fn shrink(text: &str, fails: impl Fn(&str) -> bool) -> String {
    let mut best = text.to_owned();
    while let Some(smaller) = simpler(&best).into_iter().find(|attempt| fails(attempt)) {
        best = smaller;
    }
    best
}

fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', ',', '(', ')', '\n']).filter(|word| word.starts_with('%'))
}

fn simpler(text: &str) -> Vec<String> {
    let head = text.lines().next().unwrap_or_default();
    let mut attempts = Vec::new();
    for line in text.split_inclusive('\n').filter(|line| line.starts_with("  ")).rev() {
        let without = text.replacen(line, "", 1);
        if let Some((name, definition)) = line.trim_start().split_once(" = ") {
            for other in names(definition).chain(names(head)).chain(["zeroinitializer"]) {
                attempts.push([" ", ",", ")", "\n"].iter().fold(without.clone(), |text, end| {
                    text.replace(&format!("{name}{end}"), &format!("{other}{end}"))
                }));
            }
        }
        attempts.push(without);
    }
    for flag in FLAGS.map(|flag| format!(" {flag} ")) {
        attempts
            .extend(text.match_indices(&flag).map(|(at, _)| format!("{} {}", &text[..at], &text[at + flag.len()..])));
    }
    // A branch goes one way only.
    for line in text.lines().filter(|line| line.starts_with("  br i1 %")) {
        let condition = names(line).next().unwrap_or_default();
        attempts.extend(["true", "false"].map(|truth| text.replacen(line, &line.replacen(condition, truth, 1), 1)));
    }
    attempts
}
