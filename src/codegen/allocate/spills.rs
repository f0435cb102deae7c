//! Removes the loads and stores of spill slots whose register and slot are known to be equal already, and the loads
//! of operands that an instruction can read from the slot.

use regalloc2::{Allocation, OperandKind, PReg};
use smallvec::SmallVec;

use super::lines::{Line, Lines, Live};

/// Registers, each with a slot that holds the same value.
type Mirrors = SmallVec<[(PReg, Allocation); 8]>;

pub fn remove_repeats(lines: &mut Lines) {
    if lines.slot_count == 0 {
        return;
    }
    for (block, mirrors) in at_block_starts(lines).into_iter().enumerate() {
        let (mut mirrors, mut kept) = (mirrors.unwrap_or_default(), std::mem::take(&mut lines.blocks[block]));
        kept.retain_mut(|line| {
            let old = *line;
            let is_needed = shorten(line, &mirrors);
            advance(lines, old, &mut mirrors);
            is_needed
        });
        lines.blocks[block] = kept;
    }
}

/// Makes a load a copy where it can be. Gives whether the line is needed at all.
fn shorten(line: &mut Line, mirrors: &Mirrors) -> bool {
    let Line::Move { from, to } = line else { return true };
    match (from.as_reg(), to.as_reg()) {
        (Some(register), None) => !mirrors.contains(&(register, *to)),
        (None, Some(register)) if mirrors.contains(&(register, *from)) => false,
        (None, Some(register)) => {
            let holder = mirrors.iter().find(|(other, slot)| slot == from && other.class() == register.class());
            *from = holder.map_or(*from, |&(other, _)| Allocation::reg(other));
            true
        }
        _ => true,
    }
}

fn advance(lines: &Lines, line: Line, mirrors: &mut Mirrors) {
    let Line::Move { from, to } = line else {
        if !mirrors.is_empty() {
            let written = lines.writes(line);
            mirrors.retain(|(register, _)| !written.contains(*register));
        }
        return;
    };
    match (from.as_reg(), to.as_reg()) {
        (Some(register), None) => {
            // If the slot has this value already, the others that mirror it still do.
            let is_same = mirrors.contains(&(register, to));
            mirrors.retain(|(other, slot)| *slot != to || is_same && *other != register);
            mirrors.push((register, to));
        }
        (source, Some(register)) => {
            let copied: Mirrors =
                mirrors.iter().filter(|(other, _)| Some(*other) == source).map(|&(_, slot)| (register, slot)).collect();
            mirrors.retain(|(other, _)| *other != register);
            mirrors.extend(copied.into_iter().chain(source.is_none().then_some((register, from))));
        }
        (None, None) => {}
    }
}

/// What holds on every path to each block. It starts from the best case, and only shrinks.
fn at_block_starts(lines: &Lines) -> Vec<Option<Mirrors>> {
    let count = lines.blocks.len();
    let (mut starts, mut is_stale): (Vec<Option<Mirrors>>, _) = (vec![None; count], vec![false; count]);
    (starts[0], is_stale[0]) = (Some(Mirrors::new()), true);
    while let Some(first) = is_stale.iter().position(|&is_stale| is_stale) {
        for block in first..count {
            let Some(mut mirrors) = std::mem::take(&mut is_stale[block]).then(|| starts[block].clone()).flatten()
            else {
                continue;
            };
            lines.blocks[block].iter().for_each(|&line| advance(lines, line, &mut mirrors));
            for successor in &lines.body.blocks[block].successors {
                let start = &mut starts[successor.index()];
                let before = start.as_ref().map(SmallVec::len);
                start.get_or_insert_with(|| mirrors.clone()).retain(|known| mirrors.contains(known));
                is_stale[successor.index()] |= start.as_ref().map(SmallVec::len) != before;
            }
        }
    }
    starts
}

pub fn fold_loads(lines: &mut Lines, live_in: &[Live]) {
    let is_load = |line: &Line| matches!(line, Line::Move { from, .. } if from.is_stack());
    for block in 0..lines.blocks.len() {
        if !lines.blocks[block].iter().any(is_load) {
            continue;
        }
        let (mut own, mut live) = (std::mem::take(&mut lines.blocks[block]), lines.live_out(block, live_in));
        while let Some(line) = own.pop() {
            if let Line::Instruction(index) = line {
                fold_load(lines, &mut own, index, &live);
            }
            lines.step_back(line, &mut live);
            lines.blocks[block].push(line);
        }
        lines.blocks[block].reverse();
    }
}

/// `before` has the lines ahead of the instruction, and `live` what is live after it.
fn fold_load(lines: &mut Lines, before: &mut Vec<Line>, instruction: usize, live: &Live) -> Option<()> {
    let (data, places) = (&lines.body.instructions[instruction], lines.places_of(instruction));
    let selected = lines.body.selected(data)?.1;
    let (operand, load, slot) = selected.spillable.iter().find_map(|&operand| {
        let (register, is_other) =
            (places[operand], |&(a, b, _): &(usize, usize, _)| a != operand && b != operand && places[a] == places[b]);
        let reads =
            lines.operands(instruction).filter(|(it, place)| it.kind() == OperandKind::Use && *place == register);
        let dies =
            !live.contains(register) || lines.writes(Line::Instruction(instruction)).contains(register.as_reg()?);
        (dies && reads.count() == 1 && (selected.shorter.is_empty() || selected.shorter.iter().any(is_other)))
            .then_some(())?;
        // Only loads of other registers may stand between.
        for (at, &line) in before.iter().enumerate().rev() {
            match line {
                Line::Move { from, to } if from.is_stack() && to == register => return Some((operand, at, from)),
                Line::Move { from, .. } if from.is_stack() => {}
                _ => break,
            }
        }
        None
    })?;
    lines.places[data.operand_range().start + operand] = slot;
    before.remove(load);
    Some(())
}
