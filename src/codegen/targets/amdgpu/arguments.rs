//! The segment that holds a kernel's arguments, and the loads that bring them into scalar registers.

use super::kernel::{Access, Bank, Direction, Home, Kernel, Part, Span, Step};
use crate::codegen::targets::abi::bytes_of;
use crate::hash::Set;
use crate::ir::{Function, Passing, Type};

const WORD: u64 = 4;
/// The most words that one scalar load brings.
const LONGEST_LOAD: u64 = 16;
/// How far a scalar load reaches.
const MAX_BYTES: u64 = 1 << 19;

pub struct Parameter {
    pub ty: Type,
    pub offset: u64,
    pub size: u64,
}

pub struct Segment {
    pub parameters: Vec<Parameter>,
    pub size: u64,
    pub align: u64,
}

/// A lane, or a word of a wide integer, as the value that it arrives in.
struct Arrival {
    value: usize,
    offset: u64,
    words: u64,
}

impl Segment {
    /// Each parameter lies at its natural alignment.
    pub fn new(function: &Function) -> Result<Segment, String> {
        let mut segment = Segment { parameters: Vec::new(), size: 0, align: WORD };
        for &parameter in &function.parameters {
            let (ty, attributes) = (function[parameter].ty, function[parameter].attributes.as_deref());
            let is_direct =
                attributes.is_none_or(|it| matches!(it.passing, Passing::Plain | Passing::SignExt | Passing::ZeroExt));
            let is_laid_out = ty.is_modelled() && (!ty.is_vector() || matches!(ty.bits(), 8 | 16 | 32 | 64));
            let Some((size, align)) = function.shapes.size_and_align(ty).filter(|_| is_direct && is_laid_out) else {
                return Err(format!("this kernel argument of type {}", function.shapes.spell(ty)));
            };
            let offset = segment.size.next_multiple_of(align);
            segment.parameters.push(Parameter { ty, offset, size });
            (segment.size, segment.align) = (offset + size, segment.align.max(align));
        }
        if segment.size > MAX_BYTES {
            Err(format!("more than {MAX_BYTES} bytes of kernel arguments"))
        } else {
            Ok(segment)
        }
    }

    /// `values` are those that the parts of the parameters arrive in, in order.
    fn arrivals(&self, values: impl Iterator<Item = usize>) -> Vec<Arrival> {
        let places = self.parameters.iter().flat_map(|parameter| {
            let lane = bytes_of(parameter.ty.lane()).next_power_of_two();
            let (part, total) = (lane.min(2 * WORD), lane * parameter.ty.lane_count() as u64);
            (0..total / part).map(move |index| (parameter.offset + index * part, part.div_ceil(WORD)))
        });
        values.zip(places).map(|(value, (offset, words))| Arrival { value, offset, words }).collect()
    }

    /// Starts the kernel with the fewest loads that cover what it uses. The segment grows if the last reads past it.
    pub fn load(&mut self, kernel: &mut Kernel, values: impl Iterator<Item = usize>) {
        let used: Set<usize> = kernel.steps.iter().flat_map(Step::spans).map(|span| span.value).collect();
        let mut arrivals = self.arrivals(values);
        arrivals.retain(|arrival| used.contains(&arrival.value));
        let address = vec![kernel.new_value(Bank::Scalar, 2, Home::Fixed(0))];
        let (mut loads, mut shifts, mut rest) = (Vec::new(), Vec::new(), &arrivals[..]);
        while let Some(first) = rest.first() {
            // An even start keeps pairs aligned.
            let start = (first.offset / WORD) & !1;
            let end_of = |arrival: &Arrival| arrival.offset / WORD + arrival.words - start;
            let group;
            (group, rest) = rest.split_at(rest.partition_point(|arrival| end_of(arrival) <= LONGEST_LOAD));
            let words = group.iter().map(end_of).max().unwrap_or(1).next_power_of_two();
            let data = kernel.new_value(Bank::Scalar, words as usize, Home::Anywhere);
            let (direction, address, offset) = (Direction::LoadArguments, address.clone(), (WORD * start) as i64);
            loads.push(Step::Access(Access { direction, part_of_word: None, data, address, offset }));
            self.size = self.size.max(WORD * (start + words));
            for arrival in group {
                let word = Span { first: (arrival.offset / WORD - start) as usize, words: 1, ..data };
                shifts.extend(arrival.take_from(word, kernel));
            }
        }
        kernel.steps.splice(0..0, loads.into_iter().chain(shifts));
    }
}

impl Arrival {
    /// Gives the instruction that brings it down, if it does not start where its word does.
    fn take_from(&self, word: Span, kernel: &mut Kernel) -> Option<Step> {
        let bits_below = 8 * (self.offset % WORD);
        if bits_below == 0 {
            kernel.values[self.value].home = Home::Within(word.value, word.first);
            return None;
        }
        let [to, from] = [Span { value: self.value, first: 0, words: 1 }, word].map(Part::Registers);
        let [mnemonic, comma, amount] = ["s_lshr_b32 ".into(), ", ".into(), format!(", {bits_below}")].map(Part::Text);
        Some(Step::Compute(vec![mnemonic, to, comma, from, amount]))
    }
}
