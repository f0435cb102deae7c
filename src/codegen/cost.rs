//! What selection minimises.

use super::description::{Costs, Instruction};

/// An instruction that overwrites an input needs a copy about this often, which extraction cannot see.
const COPY_CHANCE: f64 = 0.25;
/// A register copy, by each measure.
pub(super) const COPY: Costs = Costs { weight: 1.0, size: 3.0, latency: 0.5, throughput: 0.25 };
/// How much the other measures count, to break ties.
const TIE_BREAK: f64 = 1.0 / 128.0;

/// Prices the instructions of a target. Selection minimises the sum of the prices of a region's instructions.
///
/// ```
/// use eggcombine::{Compiler, CostModel, Costs, Module};
///
/// struct SlowProducts;
/// impl CostModel for SlowProducts {
///     fn price(&self, name: &str, costs: &Costs) -> Option<f64> {
///         Some(if name.starts_with("imul") { 20.0 } else { costs.weight })
///     }
/// }
///
/// let module = Module::parse("define i64 @f(i64 %x) {\n  %r = mul i64 %x, 4130\n  ret i64 %r\n}\n")?;
/// let code = Compiler::for_target("x86_64")?.cost(SlowProducts).compile(&module)?;
/// assert!(!code.assembly().contains("imul"));
/// # Ok::<(), eggcombine::Error>(())
/// ```
pub trait CostModel: Send + Sync {
    /// The price of the instruction or operand form with this name in the target's description, or `None` to forbid
    /// it. A register copy is named `copy`. A price that is negative or not finite forbids it too.
    fn price(&self, name: &str, costs: &Costs) -> Option<f64>;
}

/// The built-in cost models.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cost {
    /// The fewest instructions, with products and quotients counted several times.
    #[default]
    Balanced,
    /// The fewest bytes.
    Size,
    /// The least sum of latencies.
    Latency,
    /// The least use of the processor's units.
    Throughput,
}

impl CostModel for Cost {
    fn price(&self, _: &str, costs: &Costs) -> Option<f64> {
        Some(match self {
            Cost::Balanced => costs.weight + TIE_BREAK * costs.size,
            Cost::Size => costs.size + TIE_BREAK * costs.weight,
            Cost::Latency => costs.latency + 16.0 * TIE_BREAK * costs.weight,
            Cost::Throughput => costs.throughput + TIE_BREAK * costs.weight,
        })
    }
}

pub(super) fn copy_price(model: &dyn CostModel) -> f64 {
    model.price("copy", &COPY).filter(|price| price.is_finite()).map_or(0.0, |price| price.max(0.0))
}

/// What an instruction costs for certain, and what it may add in copies.
pub(super) fn prices(model: &dyn CostModel, instruction: &Instruction) -> Option<(f64, f64)> {
    let price =
        model.price(&instruction.name, &instruction.costs).filter(|price| price.is_finite() && *price >= 0.0)?;
    Some((price, if instruction.is_tied() { COPY_CHANCE * copy_price(model) } else { 0.0 }))
}
