//! The ways in which one behaviour can fail to refine another.

use super::contract::{Listed, first_difference};
use super::memory::{Byte, Memory, Purpose, Reach, Reading, Write};
use super::objects::{Kind, Place};
use super::run::Behaviour;
use super::world::World;
use crate::ir::Type;
use crate::semantics::Domain;
use crate::verify::formula::Term;

/// A longer fill or copy is compared at its start, and at two places that may be anywhere in it.
const MAX_LISTED_BYTES: u128 = 32;

/// Memory as someone outside sees it.
pub struct View {
    pub memory: Memory,
    /// `None` for the caller, who sees all but the stack slots.
    pub reach: Option<Reach>,
    /// Conditions that hold wherever it is seen.
    pub given: Vec<Term>,
}

/// Some bytes that the two sides may leave different.
pub struct MemoryDifference {
    pub holds: Term,
    pub place: Place,
    /// The original's and the replacement's.
    pub bytes: [Vec<Byte>; 2],
    /// The number of the call that sees them. `None` for the caller.
    pub call: Option<Term>,
}

pub struct Differences {
    /// There is one, under the choices of both sides.
    pub any: Term,
    pub in_memory: Vec<MemoryDifference>,
}

impl MemoryDifference {
    /// For code that stores a value that may be undef: the bytes that it is compared with may be undef too.
    pub fn doubt_undef(&self, world: &mut World) {
        let is_undef = world.formula.any(self.bytes[1].iter().map(|byte| byte.is_undef));
        let is_moot = world.formula.and(&self.holds, &is_undef);
        world.doubt(is_moot, "a stored value that may be undef is taken to be one of its numbers");
    }
}

impl View {
    fn shows(&self, world: &mut World, place: &Place) -> Term {
        match &self.reach {
            Some(reach) => reach.covers(world, place),
            None => world.is_where(place.tag, |_, object| !matches!(object.kind, Kind::Slot { .. })),
        }
    }
}

/// The places where either side has written: under which condition, and how many bytes.
fn written(world: &mut World, views: [&View; 2]) -> Vec<(Term, Place, usize)> {
    let mut places: Vec<(Term, Place, usize)> = Vec::new();
    for (happens, write) in views.iter().flat_map(|view| &view.memory.writes) {
        let (place, length) = match **write {
            Write::Bytes(place, ref bytes) => (place, world.formula.constant_like(bytes.len() as u128, &place.offset)),
            Write::Fill(place, length, _) | Write::Copy(place, length, _) => (place, length),
            Write::Call { .. } => continue,
        };
        let shown = views.map(|view| view.shows(world, &place));
        let is_shown = world.formula.any(shown);
        let matters = world.formula.and(happens, &is_shown);
        let listed =
            world.formula.known(length).filter(|&it| it <= MAX_LISTED_BYTES || matches!(**write, Write::Bytes(..)));
        if world.formula.known(matters) == Some(0) {
            continue;
        }
        let count = listed.map_or(1, |length| length as usize);
        match places.iter_mut().find(|known| (known.1, known.2) == (place, count)) {
            Some(known) => known.0 = world.formula.or(&known.0, &matters),
            None => places.push((matters, place, count)),
        }
        for name in ["one offset", "another offset"].into_iter().filter(|_| listed.is_none()) {
            let offset = world.input(name, &[Type::int(place.pointer.bits())], false, false)[0].lane.bits;
            let is_within = world.formula.ult(&offset, &length);
            places.push((world.formula.and(&matters, &is_within), world.further(&place, offset), 1));
        }
    }
    places
}

/// Where what is seen of `after` does not refine what is seen of `before`.
pub fn memory_differences(
    world: &mut World,
    before: &View,
    after: &View,
    is_big_endian: bool,
) -> Vec<MemoryDifference> {
    if before.memory.writes == after.memory.writes {
        return Vec::new();
    }
    let places = written(world, [before, after]);
    let difference = |(matters, place, length): (Term, Place, usize)| {
        let bytes = [before, after].map(|view| {
            let reading = Reading { place, length, align: 1, purpose: Purpose::Comparison, given: &view.given };
            view.memory.read(world, &reading, is_big_endian)
        });
        let mut refines = |(before, after): (&Byte, &Byte)| {
            let (agrees, formula) = (world.refines(&[before.lane], &[after.lane]), &mut world.formula);
            let (is_same, is_a_value) = (formula.and_not(agrees, after.is_undef), formula.not(&after.lane.poison));
            let unless_poison = formula.select(&before.is_undef, &is_a_value, &is_same);
            if before == after { formula.truth(true) } else { formula.or(&before.lane.poison, &unless_poison) }
        };
        let each: Vec<Term> = bytes[0].iter().zip(&bytes[1]).map(&mut refines).collect();
        let all = world.formula.all(each);
        MemoryDifference { holds: world.formula.and_not(matters, all), place, bytes, call: None }
    };
    places.into_iter().map(difference).collect()
}

impl Differences {
    pub fn new(world: &mut World, before: &Behaviour, after: &Behaviour) -> Differences {
        let formula = &mut world.formula;
        let ends = [formula.ne(&before.returns, &after.returns), formula.ne(&before.unwinds, &after.unwinds)];
        let mut found = Differences {
            any: formula.any(ends.into_iter().chain([after.undefined, after.is_cut])),
            in_memory: Vec::new(),
        };
        world.doubt(after.is_cut, "the replacement may go round a loop more often than `--unroll` follows it");
        if !before.result.is_empty() && !after.result.is_empty() {
            let (agrees, both) =
                (world.refines(&before.result, &after.result), world.formula.and(&before.returns, &after.returns));
            let differs = world.formula.and_not(both, agrees);
            found.add(world, differs);
        }
        found.compare_events(world, before, after);
        let [first, second] =
            [before, after].map(|side| View { memory: side.memory.clone(), reach: None, given: Vec::new() });
        let comes_back = world.formula.or(&before.returns, &before.unwinds);
        found.compare_memory(world, [&first, &second], (comes_back, None), before.is_big_endian());
        if before.stores_undef {
            found.in_memory.iter().for_each(|difference| difference.doubt_undef(world));
        }
        found.compare_promises(world, before, after);
        let is_excused = world.formula.or(&before.undefined, &before.is_cut);
        Differences { any: world.formula.and_not(found.any, is_excused), ..found }
    }

    fn add(&mut self, world: &mut World, holds: Term) {
        self.any = world.formula.or(&self.any, &holds);
    }

    /// Gives whether there is a difference.
    fn compare_memory(
        &mut self,
        world: &mut World,
        views: [&View; 2],
        (is_seen, call): (Term, Option<Term>),
        is_big_endian: bool,
    ) -> Term {
        let (first, differences) = (self.in_memory.len(), memory_differences(world, views[0], views[1], is_big_endian));
        for difference in differences {
            self.in_memory.push(MemoryDifference {
                holds: world.formula.and(&is_seen, &difference.holds),
                call,
                ..difference
            });
        }
        let any = world.formula.any(self.in_memory[first..].iter().map(|difference| difference.holds));
        self.add(world, any);
        any
    }

    /// Each event must have a partner with its number, and the memory that they see must agree.
    fn compare_events(&mut self, world: &mut World, before: &Behaviour, after: &Behaviour) {
        let mut partners = [before, after].map(|side| vec![Vec::new(); side.events.len()]);
        for (first, old) in before.events.iter().enumerate() {
            for (second, new) in after.events.iter().enumerate() {
                if !old.can_meet(new) || !old.callee.is_refined_by(&new.callee) || world.is_too_large() {
                    continue;
                }
                let conditions = [
                    old.happens,
                    new.happens,
                    world.formula.eq(&old.number, &new.number),
                    world.refines(&old.arguments, &new.arguments),
                ];
                let agree = world.formula.all(conditions);
                partners[0][first].push(agree);
                partners[1][second].push(agree);
                if world.formula.known(agree) != Some(0) {
                    let differs = self.compare_memory(
                        world,
                        [&old.view, &new.view],
                        (agree, Some(old.number)),
                        before.is_big_endian(),
                    );
                    old.doubt.iter().for_each(|why| world.doubt(differs, why));
                }
            }
        }
        for (event, partners) in before.events.iter().chain(&after.events).zip(partners.into_iter().flatten()) {
            let has_partner = world.formula.any(partners);
            let is_alone = world.formula.and_not(event.happens, has_partner);
            self.add(world, is_alone);
            event.doubt.iter().for_each(|why| world.doubt(is_alone, why));
        }
    }

    /// What the model does not follow in full must be promised by the original too.
    fn compare_promises(&mut self, world: &mut World, before: &Behaviour, after: &Behaviour) {
        for (own, other) in [(before, after), (after, before)] {
            for (happens, callee) in &own.callees {
                let alike = other.callees.iter().filter(|(_, twin)| twin.is_same(callee));
                let differences = alike.map(|(_, twin)| {
                    first_difference(&callee.promises, &twin.promises)
                        .or_else(|| first_difference(&callee.unknown, &twin.unknown))
                });
                if let Some(name) = differences.collect::<Option<Vec<_>>>().unwrap_or_default().first() {
                    world.doubt(*happens, format!("their calls of {} differ in {name}", callee.name));
                }
            }
        }
        for (happens, promises) in &after.promises {
            let partners =
                before.promises.iter().filter(|(_, made)| promises.is_subset(made)).map(|(happens, _)| *happens);
            let has_partner = world.formula.any(partners);
            let is_new = world.formula.and_not(*happens, has_partner);
            self.add_unknown(world, is_new, "instruction", promises);
        }
        for new in after.accesses.iter().filter(|access| !access.promises.is_empty()) {
            let mut partners = Vec::new();
            for old in
                before.accesses.iter().filter(|old| old.effect == new.effect && old.place.pointer == new.place.pointer)
            {
                if new.promises.is_subset(&old.promises) {
                    let pairs = [
                        (old.place.object, new.place.object),
                        (old.place.offset, new.place.offset),
                        (old.length, new.length),
                    ];
                    let same = pairs.map(|(a, b)| world.formula.eq(&a, &b));
                    partners.push(world.formula.all(same.into_iter().chain([old.happens])));
                }
            }
            let has_partner = world.formula.any(partners);
            let is_new = world.formula.and_not(new.happens, has_partner);
            self.add_unknown(world, is_new, "access", &new.promises);
        }
    }

    fn add_unknown(&mut self, world: &mut World, is_new: Term, what: &str, promises: &Listed) {
        let names: Vec<&str> = promises.iter().map(|(name, _)| name.as_str()).collect();
        self.add(world, is_new);
        world.doubt(is_new, format!("the replacement has a new {what} with {}", names.join(" and ")));
    }
}
