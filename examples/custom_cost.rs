//! Selects instructions under a built-in cost and under one's own, and lists them with their cost and optimality.

use eggcombine::{Compiler, Cost, CostModel, Costs, Error, Module};

const INPUT: &str = "\
define i64 @scale(i64 %x) {
  %r = mul i64 %x, 4130
  ret i64 %r
}
";

/// A processor whose multiplier is very slow.
struct SlowProducts;

impl CostModel for SlowProducts {
    fn price(&self, name: &str, costs: &Costs) -> Option<f64> {
        Some(if name.contains("mul") { 20.0 } else { costs.weight })
    }
}

fn list(title: &str, model: impl CostModel + 'static, module: &Module) -> Result<(), Error> {
    for listing in Compiler::for_target("x86_64-linux-gnu")?.cost(model).select(module, 0)? {
        let function = listing.function();
        println!("{title}: @{} costs {:.1}, {}", function.name, function.cost, function.optimality);
        listing.instructions().for_each(|instruction| println!("    {}", instruction.text));
    }
    Ok(())
}

fn main() -> Result<(), Error> {
    let module = Module::parse(INPUT)?;
    list("balanced", Cost::Balanced, &module)?;
    list("slow products", SlowProducts, &module)
}
