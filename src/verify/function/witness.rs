//! Tells a counterexample: the inputs and the memory that it needs, and what each side does there.

use super::calls::Callee;
use super::differences::{Differences, MemoryDifference};
use super::memory::{Byte, Stretch};
use super::objects::{FREED_AT_ENTRY, Kind, Object, Place};
use super::run::Behaviour;
use super::world::{InputLane, Lane, World};
use crate::ir::{Type, signed};
use crate::semantics::{Concrete, Word};
use crate::verify::formula::Term;
use crate::verify::report::{self, Counterexample};
use crate::verify::search::Values;

pub struct Witness<'a> {
    world: &'a World,
    values: &'a Values,
    /// The variables on which the difference depends.
    needed: Vec<Term>,
}

impl<'a> Witness<'a> {
    pub fn new(world: &'a World, values: &'a Values, differs: Term) -> Witness<'a> {
        Witness { world, values, needed: world.formula.variables_in(&[differs]) }
    }

    /// A variable that does not matter has its most usual value.
    fn value(&self, term: Term) -> u128 {
        let formula = &self.world.formula;
        let given =
            |_: &mut Concrete, variable| Word::new(formula.given(variable, self.values), formula[variable].width);
        formula.replay(&mut Concrete, &[term], given)[0].bits
    }

    fn holds(&self, truth: Term) -> bool {
        self.value(truth) == 1
    }

    fn matters(&self, lanes: &[InputLane]) -> bool {
        let terms: Vec<Term> = lanes.iter().flat_map(|input| [input.lane.bits, input.lane.poison]).collect();
        self.world.formula.variables_in(&terms).iter().any(|variable| self.needed.contains(variable))
    }

    fn object_of(&self, tag: Term) -> Option<&Object> {
        let provenance = self.world.provenances.get(self.value(tag) as usize)?;
        Some(&self.world.objects[provenance.object]).filter(|object| object.kind != Kind::Null)
    }

    fn place(&self, place: &Place) -> String {
        let offset = signed(self.value(place.offset), place.pointer.bits());
        format!("{}{offset:+}", self.object_of(place.tag).map_or("null", |object| &object.name))
    }

    fn lane(&self, lane: Lane, ty: Type) -> String {
        let bits = self.value(lane.bits);
        match self.object_of(lane.tag) {
            _ if self.holds(lane.poison) => format!("{ty} poison"),
            Some(object) if ty.is_ptr() => {
                format!(
                    "{ty} {bits:#x} ({}{:+})",
                    object.name,
                    signed(bits.wrapping_sub(self.value(object.base)), ty.bits())
                )
            }
            _ => format!("{ty} {}", report::number(bits, ty)),
        }
    }

    fn lanes(&self, lanes: &[Lane], types: &[Type]) -> Vec<String> {
        lanes.iter().zip(types).map(|(&lane, &ty)| self.lane(lane, ty)).collect()
    }

    /// A byte with a provenance is marked.
    fn bytes(&self, bytes: &[Byte]) -> String {
        let byte = |byte: &Byte| match (self.holds(byte.lane.poison), self.holds(byte.is_undef)) {
            (true, _) => "poison".to_owned(),
            (_, true) => "undef".to_owned(),
            _ => format!("{:02x}{}", self.value(byte.lane.bits), if self.value(byte.lane.tag) == 0 { "" } else { "*" }),
        };
        bytes.iter().map(byte).collect::<Vec<_>>().join(" ")
    }

    fn inputs(&self) -> Vec<(String, String)> {
        let listed = self.world.inputs.iter().filter(|input| !input.name.is_empty() && !input.lanes.is_empty());
        let listed = listed.filter(|input| input.name.starts_with('%') || self.matters(&input.lanes));
        let lane = |input: &InputLane| match self.holds(input.is_undef) && !self.holds(input.lane.poison) {
            true => format!("{} undef", input.ty),
            false => self.lane(input.lane, input.ty),
        };
        let mut lines: Vec<(String, String)> = listed
            .map(|input| {
                let name =
                    input.key.map_or(input.name.clone(), |key| input.name.replace("{}", &self.value(key).to_string()));
                (name, bracketed(input.lanes.iter().map(lane).collect()))
            })
            .collect();
        lines.extend(
            self.world.stretches.iter().filter(|stretch| self.matters(&stretch.bytes)).map(|it| self.stretch(it)),
        );
        let is_named = |object: &&Object| {
            lines.iter().any(|(name, value)| name.contains(&object.name) || value.contains(&object.name))
        };
        let outside = self.world.objects.iter().filter(|object| matches!(object.kind, Kind::Outside { .. }));
        let objects: Vec<_> = outside.filter(is_named).map(|object| self.object(object)).collect();
        lines.into_iter().chain(objects).fold(Vec::new(), |mut kept: Vec<(String, String)>, line| {
            // Of two reads at one place, the longer holds the other.
            match kept.iter_mut().find(|(name, _)| *name == line.0) {
                Some(known) if known.1.len() < line.1.len() => *known = line,
                Some(_) => {}
                None => kept.push(line),
            }
            kept
        })
    }

    fn stretch(&self, stretch: &Stretch) -> (String, String) {
        let when = Some(self.value(stretch.era)).filter(|&era| era != 0).map(|era| format!(" after call {era}"));
        let name = format!("memory at {}{}", self.place(&stretch.place), when.unwrap_or_default());
        (name, self.bytes(&stretch.bytes))
    }

    fn object(&self, object: &Object) -> (String, String) {
        let fate = match self.value(object.freed_by) {
            0 => String::new(),
            FREED_AT_ENTRY => ", already freed".to_owned(),
            call => format!(", which call {call} frees if it can"),
        };
        let kind = if self.holds(object.is_constant) { "constant bytes" } else { "bytes" };
        (object.name.clone(), format!("{} {kind} at {:#x}{fate}", self.value(object.size), self.value(object.base)))
    }

    /// What one side does, in order. `memory` is a difference, with the index of this side.
    fn story(&self, behaviour: &Behaviour, memory: Option<(&MemoryDifference, usize)>) -> String {
        let events = behaviour.events.iter().filter(|event| self.holds(event.happens));
        let mut steps: Vec<_> = events
            .map(|event| {
                let Callee { signature, passing, .. } = &*event.callee;
                // The lanes do not show how they are grouped.
                let grouping = signature.contains(['<', '{', '[', '%']).then(|| format!(" as {signature}"));
                let passing: String =
                    grouping.into_iter().chain(passing.iter().map(|(name, _)| format!(" with {name}"))).collect();
                format!(
                    "calls {}({}){passing}",
                    event.callee.name,
                    self.lanes(&event.arguments, &event.callee.types).join(", ")
                )
            })
            .collect();
        steps.extend(memory.map(|(difference, side)| {
            let when = difference.call.map(|call| format!(" for call {}", self.value(call))).unwrap_or_default();
            format!("leaves {} at {}{when}", self.bytes(&difference.bytes[side]), self.place(&difference.place))
        }));
        let uses = behaviour.result.chunks(behaviour.result_types.len().max(1));
        let mut uses: Vec<_> = uses.map(|lanes| bracketed(self.lanes(lanes, &behaviour.result_types))).collect();
        uses.dedup();
        steps.push(match [behaviour.undefined, behaviour.unwinds, behaviour.returns].map(|truth| self.holds(truth)) {
            [true, ..] => "undefined behaviour".to_owned(),
            [_, true, _] => "unwinds".to_owned(),
            [.., false] => "which does not return".to_owned(),
            _ if uses.is_empty() => "returns".to_owned(),
            _ => uses.join(", and at its next use "),
        });
        steps.join(", ")
    }

    pub fn counterexample(
        &self,
        [before, after]: [&Behaviour; 2],
        differences: &Differences,
        chooses: bool,
    ) -> Counterexample {
        let is_poison = |(before, after): (&Lane, &Lane)| self.holds(after.poison) && !self.holds(before.poison);
        let cause = if self.holds(after.undefined) {
            "the replacement has undefined behaviour where the original has none"
        } else if before.result.iter().zip(&after.result).any(is_poison) && self.holds(after.returns) {
            "the replacement gives poison where the original does not"
        } else if chooses {
            "the two differ, whatever the original chooses for undef, `freeze`, NaNs and signs of zero"
        } else {
            "the two differ"
        };
        let memory = differences.in_memory.iter().find(|difference| self.holds(difference.holds));
        let [before, after] =
            [(before, 0), (after, 1)].map(|(it, side)| self.story(it, memory.map(|found| (found, side))));
        Counterexample { cause: cause.to_owned(), inputs: self.inputs(), before, after }
    }
}

fn bracketed(mut lanes: Vec<String>) -> String {
    if lanes.len() == 1 { lanes.remove(0) } else { format!("<{}>", lanes.join(", ")) }
}
