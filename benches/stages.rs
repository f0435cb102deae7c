//! Each stage on its own: `cargo bench --bench stages`.

mod support;

use criterion::{BatchSize, Criterion, criterion_group, criterion_main};
use eggcombine::{Compiler, Effort, Module, Optimizer, Rules};

fn stages(criterion: &mut Criterion) {
    let text = support::workload(200);
    let parsed = Module::parse(&text).expect("the workload is valid");
    let mut optimized = parsed.clone();
    Optimizer::new().optimize(&mut optimized);

    criterion.bench_function("parse", |bencher| bencher.iter(|| Module::parse(&text)));
    criterion.bench_function("read rules", |bencher| {
        bencher.iter(|| Rules::default().add_unchecked("compare.rules", include_str!("../rules/int/compare.rules")));
    });
    for (name, effort) in [("optimise", Effort::Fast), ("optimise thoroughly", Effort::Thorough)] {
        let optimizer = Optimizer::new().effort(effort);
        criterion.bench_function(name, |bencher| {
            bencher.iter_batched_ref(|| parsed.clone(), |module| optimizer.optimize(module), BatchSize::LargeInput);
        });
    }
    criterion.bench_function("print", |bencher| bencher.iter(|| optimized.to_string()));
    let compiler = Compiler::for_target("x86_64-linux-gnu").expect("the target is built in");
    criterion.bench_function("compile", |bencher| bencher.iter(|| compiler.compile(&optimized)));
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(20);
    targets = stages
}
criterion_main!(benches);
