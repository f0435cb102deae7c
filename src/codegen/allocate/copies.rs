//! Removes register copies, and lifts those on an edge above its branch.

use regalloc2::{Allocation, OperandConstraint, OperandKind, OperandPos, PReg, PRegSet};
use smallvec::SmallVec;

use super::lines::{Line, Lines, Live};
use crate::codegen::flow::Ending;

/// How many lines back the maker of a copied value is looked for.
const REACH: usize = 24;
/// How many lines of an edge are run whichever way its branch goes.
const MAX_LIFTED: usize = 2;

/// Each copy that a register still holds, with its original.
type Copies = SmallVec<[(PReg, PReg); 8]>;

pub fn remove(lines: &mut Lines, live_in: &mut Vec<Live>) {
    let retarget = |lines: &mut Lines, live_in: &[Live]| {
        for block in 0..lines.blocks.len() {
            if lines.blocks[block].iter().any(|line| matches!(line, Line::Move { .. })) {
                let (mut own, live_out) = (std::mem::take(&mut lines.blocks[block]), lines.live_out(block, live_in));
                retarget_makers(lines, &mut own, live_out);
                lines.blocks[block] = own;
            }
        }
    };
    retarget(lines, live_in);
    let (mut at_ends, mut has_changed) = (Vec::<Copies>::with_capacity(lines.blocks.len()), false);
    for (block, data) in lines.body.blocks.iter().enumerate() {
        // Nothing is known yet of a way back from later in a loop.
        let mut ways = data.predecessors.iter().map(|from| at_ends.get(from.index()));
        let mut copies = ways.next().flatten().cloned().unwrap_or_default();
        ways.for_each(|way| copies.retain(|copy| way.is_some_and(|others| others.contains(copy))));
        let mut own = std::mem::take(&mut lines.blocks[block]);
        has_changed |= read_originals(lines, &mut own, &mut copies);
        lines.blocks[block] = own;
        at_ends.push(copies);
    }
    if has_changed {
        *live_in = lines.live_in();
        retarget(lines, live_in);
    }
}

fn as_copy(line: Line) -> Option<(PReg, PReg)> {
    if let Line::Move { from, to } = line { from.as_reg().zip(to.as_reg()) } else { None }
}

/// From the end up: drops dead moves, and has a value that is made only to be copied made in the right place.
fn retarget_makers(lines: &mut Lines, block: &mut Vec<Line>, mut live: Live) {
    let mut kept = Vec::with_capacity(block.len());
    while let Some(line) = block.pop() {
        let is_gone = match line {
            Line::Move { from, to } if from == to || !live.contains(to) => true,
            Line::Move { .. } => {
                as_copy(line).is_some_and(|(from, to)| !live.registers.contains(from) && rename(lines, block, from, to))
            }
            Line::Instruction(index) => {
                if let Some(copy) = work_in_place(lines, block, index, &live) {
                    block.extend([line].into_iter().chain(copy));
                    continue;
                }
                false
            }
        };
        if !is_gone {
            lines.step_back(line, &mut live);
            kept.push(line);
        }
    }
    kept.reverse();
    *block = kept;
}

/// The operand that a result is tied to, and that result.
fn tie(lines: &Lines, instruction: usize) -> Option<(usize, usize)> {
    lines.operands(instruction).enumerate().find_map(|(result, (operand, _))| {
        if let OperandConstraint::Reuse(input) = operand.constraint() { Some((input, result)) } else { None }
    })
}

/// The operand that can change places with this one.
fn partner(lines: &Lines, instruction: usize, operand: usize) -> Option<usize> {
    let (a, b) = lines.body.selected(&lines.body.instructions[instruction])?.1.commutes?;
    let other = if operand == a { b } else { (operand == b).then_some(a)? };
    lines.operands(instruction).nth(other).filter(|(it, _)| it.constraint() == OperandConstraint::Reg).map(|_| other)
}

/// `t = d; d = a; d = d op t` is `a = a op d; d = a` if `a` and `t` then die, and `d = d op a` if it commutes.
fn work_in_place(lines: &mut Lines, block: &mut Vec<Line>, instruction: usize, live: &Live) -> Option<Option<Line>> {
    let &[.., first, second] = &block[..] else { return None };
    let ((d, t), (a, second_to), (input, result)) = (as_copy(first)?, as_copy(second)?, tie(lines, instruction)?);
    let operands: SmallVec<[_; 4]> = lines.operands(instruction).collect();
    let other = operands.iter().position(|&(operand, place)| {
        place == Allocation::reg(t)
            && operand.constraint() == OperandConstraint::Reg
            && operand.kind() == OperandKind::Use
    })?;
    let is_pattern = second_to == d
        && a != t
        && operands.len() == 3
        && operands[input].1 == Allocation::reg(d)
        && !live.registers.contains(t);
    let commutes = partner(lines, instruction, input) == Some(other);
    let data = &lines.body.instructions[instruction];
    (is_pattern
        && data.clobbers == PRegSet::empty()
        && data.role == Ending::Pause
        && (commutes || !live.registers.contains(a)))
    .then_some(())?;
    let (places, [d, a]) = (&mut lines.places[data.operand_range()], [d, a].map(Allocation::reg));
    (places[input], places[result], places[other]) = if commutes { (d, d, a) } else { (a, a, d) };
    block.truncate(block.len() - 2);
    Some((!commutes).then_some(Line::Move { from: a, to: d }))
}

/// Has the value that is in `from` at the end of `block` made in `to`, which is dead there. Says whether it could.
fn rename(lines: &mut Lines, block: &mut [Line], from: PReg, to: PReg) -> bool {
    let (old, new) = (Allocation::reg(from), Allocation::reg(to));
    let mut changes: SmallVec<[(usize, Allocation); 8]> = SmallVec::new();
    let mut maker = None;
    for (at, &line) in block.iter().enumerate().rev().take(REACH) {
        let is_made = match line {
            Line::Move { to: written, .. } if written == old => Some(true),
            Line::Move { .. } => (!lines.touches(line, to)).then_some(false),
            Line::Instruction(index) => rename_operands(lines, index, from, to, &mut changes),
        };
        match is_made {
            Some(true) => maker = Some(at),
            Some(false) => continue,
            None => {}
        }
        break;
    }
    let Some(maker) = maker else { return false };
    changes.into_iter().for_each(|(operand, place)| lines.places[operand] = place);
    for (at, line) in block.iter_mut().enumerate().skip(maker) {
        if let Line::Move { from, to } = line {
            let place = if at == maker { to } else { from };
            *place = if *place == old { new } else { *place };
        }
    }
    true
}

/// Notes what must change in one instruction. Gives whether it makes the value, or `None` if it stands in the way.
fn rename_operands(
    lines: &Lines,
    index: usize,
    from: PReg,
    to: PReg,
    changes: &mut SmallVec<[(usize, Allocation); 8]>,
) -> Option<bool> {
    let (line, first) = (Line::Instruction(index), lines.body.instructions[index].operand_range().start);
    let (old, new, reads_new) = (Allocation::reg(from), Allocation::reg(to), lines.reads(line).contains(to));
    (!lines.writes(line).contains(to)).then_some(())?;
    let made = lines
        .operands(index)
        .enumerate()
        .find(|(_, (operand, place))| operand.kind() == OperandKind::Def && *place == old);
    match made.map(|(at, (operand, _))| (at, operand.constraint(), operand.pos())) {
        Some((at, OperandConstraint::Reg, position)) if position == OperandPos::Late || !reads_new => {
            changes.push((first + at, new));
            return Some(true);
        }
        Some((at, OperandConstraint::Reuse(input), _)) if reads_new => {
            let other = partner(lines, index, input).filter(|&other| lines.places_of(index)[other] == new)?;
            (lines.operands(index).filter(|(_, place)| *place == new).count() == 1).then_some(())?;
            changes.extend([(first + at, new), (first + input, new), (first + other, old)]);
            return Some(true);
        }
        Some((at, OperandConstraint::Reuse(_), _)) => changes.push((first + at, new)),
        None if !reads_new => {}
        _ => return None,
    }
    for (at, (operand, _)) in lines
        .operands(index)
        .enumerate()
        .filter(|(_, (operand, place))| operand.kind() == OperandKind::Use && *place == old)
    {
        (operand.constraint() == OperandConstraint::Reg).then_some(())?;
        changes.push((first + at, new));
    }
    Some(false)
}

/// From the start down: reads a value from where it was copied from, while it is still there. Says whether it did.
fn read_originals(lines: &mut Lines, block: &mut [Line], copies: &mut Copies) -> bool {
    let mut has_changed = false;
    for line in block {
        let original = |place: Allocation| {
            copies.iter().find(|(copy, _)| Some(*copy) == place.as_reg()).map(|&(_, original)| original)
        };
        let written = lines.writes(*line);
        match line {
            Line::Move { from, to } => {
                let source = original(*from).map_or(*from, Allocation::reg);
                let source = if original(*to).map(Allocation::reg) == Some(source) { *to } else { source };
                has_changed |= std::mem::replace(from, source) != source;
                if from == to {
                    continue;
                }
            }
            &mut Line::Instruction(index) if !copies.is_empty() => {
                let (range, tied) = (lines.body.instructions[index].operand_range(), tie(lines, index));
                let writes_early = tied.is_some()
                    || lines.body.instructions[index].clobbers != PRegSet::empty()
                    || lines
                        .operands(index)
                        .any(|(it, _)| it.kind() == OperandKind::Def && it.pos() == OperandPos::Early);
                for (at, operand) in range.clone().zip(&lines.body.operands[range.clone()]) {
                    let is_free = operand.kind() == OperandKind::Use
                        && operand.constraint() == OperandConstraint::Reg
                        && tied.is_none_or(|(input, _)| range.start + input != at);
                    if let Some(original) = original(lines.places[at])
                        .filter(|&original| is_free && !(writes_early && written.contains(original)))
                    {
                        (lines.places[at], has_changed) = (Allocation::reg(original), true);
                    }
                }
            }
            Line::Instruction(_) => {}
        }
        copies.retain(|(copy, original)| !written.contains(*copy) && !written.contains(*original));
        copies.extend(as_copy(*line).map(|(from, to)| (to, from)));
    }
    has_changed
}

/// Moves the few lines of an edge before its branch, if the other way does not mind. The edge then needs no jump.
pub fn lift_edges(lines: &mut Lines, live_in: &[Live]) {
    let body = lines.body;
    let writes_flags = |&line: &Line| line.selected(body).is_some_and(|it| it.instruction.writes_flags);
    let reads_flags = |&line: &Line| line.selected(body).is_some_and(|it| it.reads_flags);
    for (block, data) in
        body.blocks.iter().enumerate().filter(|(block, _)| body.terminator(*block).role == Ending::Branch)
    {
        let is_cheap = |line: &Line| match *line {
            Line::Move { to, .. } => to.is_reg(),
            Line::Instruction(index) => {
                body.instructions[index].role == Ending::Pause && line.selected(body).is_some_and(|it| it.is_constant)
            }
        };
        let liftable = [(0, 1), (1, 0)].into_iter().find_map(|(way, other)| {
            let (edge, other) = (data.successors[way].index(), data.successors[other].index());
            let (_, lifted) = lines.blocks[edge]
                .split_last()
                .filter(|_| body.terminator(edge).role == Ending::Jump && !body.blocks[edge].is_cold)?;
            ((1..=MAX_LIFTED).contains(&lifted.len()) && lifted.iter().all(is_cheap)).then_some(())?;
            let own = &lines.blocks[block];
            let at = if lifted.iter().any(writes_flags) {
                own.iter().rposition(|line| !reads_flags(line) && (writes_flags(line) || Some(line) == own.last()))?
            } else {
                own.len() - 1
            };
            let written = lifted.iter().fold(PRegSet::empty(), |all, &line| all | lines.writes(line));
            let read = lifted.iter().fold(PRegSet::empty(), |all, &line| all | lines.reads(line));
            let is_apart = |&line: &Line| {
                (lines.reads(line) & written | lines.writes(line) & (written | read)) == PRegSet::empty()
                    && !matches!(line, Line::Move { to, .. } if to.is_stack())
            };
            (live_in[other].registers & written == PRegSet::empty() && own[at..].iter().all(is_apart))
                .then_some((edge, at))
        });
        if let Some((edge, at)) = liftable {
            let end = lines.blocks[edge].len() - 1;
            let lifted: SmallVec<[Line; MAX_LIFTED]> = lines.blocks[edge].drain(..end).collect();
            lines.blocks[block].splice(at..at, lifted);
        }
    }
}
