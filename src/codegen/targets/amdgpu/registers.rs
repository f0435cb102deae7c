//! Numbers a kernel's registers, in one scan over its steps. There are no spills.

use super::kernel::{Bank, Direction, Home, Kernel, Part, Span, Step};
use super::waits::Wait;

/// How many registers a kernel can name. `vcc` and the mask for replays come after the scalar ones.
fn capacity(bank: Bank) -> usize {
    if bank == Bank::Scalar { 102 } else { 256 }
}

pub struct Registers<'k> {
    kernel: &'k Kernel,
    /// By value, its first register.
    firsts: Vec<usize>,
    /// By bank and register, the step from which it is free.
    free_from: [Vec<usize>; 2],
}

/// An access must not take its address from a scalar register for so many steps after a compare wrote it.
const MASK_DELAY: usize = 5;

fn is_mask(kernel: &Kernel, step: &Step, span: Span) -> bool {
    let is_compare = |part: &Part| matches!(part, Part::Text(text) if text.starts_with("v_cmp"));
    kernel.values[span.value].bank == Bank::Scalar && matches!(step, Step::Compute(parts) if is_compare(&parts[0]))
}

/// By value, the first step that names it, and the first that may reuse its registers.
fn lifetimes(kernel: &Kernel, waits: &[Option<Wait>]) -> Vec<Option<(usize, usize)>> {
    let mut lifetimes = vec![None; kernel.values.len()];
    let (mut next_wait, mut next_computation) = (kernel.steps.len(), kernel.steps.len());
    for (at, step) in kernel.steps.iter().enumerate().rev() {
        let end = match step {
            Step::Compute(_) => {
                next_computation = at;
                at + 1
            }
            // A run of accesses may be replayed, and the instruction after a wide store must not overwrite its data.
            Step::Access(access) if access.direction == Direction::Store => next_computation + 1,
            // Until it is waited for, a load may still write its result.
            Step::Access(_) => next_wait,
        };
        for span in step.spans() {
            let end = if is_mask(kernel, step, span) { end + MASK_DELAY } else { end };
            let lifetime: &mut Option<(usize, usize)> = &mut lifetimes[kernel.outermost(span).value];
            *lifetime = Some((at, lifetime.map_or(end, |(_, known)| end.max(known))));
        }
        next_wait = if waits[at].is_some() { at } else { next_wait };
    }
    lifetimes
}

impl<'k> Registers<'k> {
    /// No result shares a register with an input of its step, so a template may write it early.
    pub fn assign(kernel: &'k Kernel, waits: &[Option<Wait>]) -> Result<Registers<'k>, String> {
        let lifetimes = lifetimes(kernel, waits);
        let mut order: Vec<_> = lifetimes.iter().enumerate().filter_map(|(value, it)| Some((value, (*it)?))).collect();
        order.sort_by_key(|&(value, (start, _))| (kernel.values[value].home == Home::Anywhere, start));
        let mut registers = Registers { kernel, firsts: vec![0; kernel.values.len()], free_from: Default::default() };
        order.into_iter().try_for_each(|(value, lifetime)| registers.place(value, lifetime))?;
        Ok(registers)
    }

    fn place(&mut self, number: usize, (start, end): (usize, usize)) -> Result<(), String> {
        let value = self.kernel.values[number];
        let (free_from, capacity) = (&mut self.free_from[value.bank as usize], capacity(value.bank));
        let align = if value.bank == Bank::Scalar { value.words.min(4) } else { 1 };
        let is_free = |&first: &usize| free_from.iter().skip(first).take(value.words).all(|&from| from <= start);
        let first = match value.home {
            Home::Fixed(register) => Some(register),
            _ => (0..=capacity - value.words).step_by(align).find(is_free),
        };
        let first =
            first.ok_or_else(|| format!("a kernel that needs more than {capacity} registers of a kind at once"))?;
        free_from.resize(free_from.len().max(first + value.words), 0);
        free_from[first..first + value.words].fill(end);
        self.firsts[number] = first;
        Ok(())
    }

    /// One more than the highest that is used.
    pub fn count(&self, bank: Bank) -> usize {
        self.free_from[bank as usize].len()
    }

    pub fn name(&self, span: Span) -> String {
        let Span { value, first, words } = self.kernel.outermost(span);
        let (letter, first) =
            (if self.kernel.values[value].bank == Bank::Scalar { 's' } else { 'v' }, self.firsts[value] + first);
        if words == 1 { format!("{letter}{first}") } else { format!("{letter}[{first}:{}]", first + words - 1) }
    }
}
