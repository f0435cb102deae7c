//! What is done to a body between selection and register allocation.

use regalloc2::{Operand, OperandConstraint, OperandKind, VReg};

use super::body::Body;
use super::flow::Ending;

#[derive(Clone, Copy)]
enum Definition {
    None,
    Instruction(usize),
    /// The block, and the index among its parameters.
    Parameter(usize, usize),
}

pub fn tidy(body: &mut Body) {
    let (live_registers, live_instructions) = liveness(body);
    sweep(body, &live_registers, &live_instructions);
    tie_dying_operands(body);
    if body.instructions.iter().any(|instruction| instruction.returns_twice) {
        keep_alive_for_second_returns(body);
    }
}

fn registers(operands: &[Operand], kind: OperandKind) -> impl Iterator<Item = VReg> + '_ {
    operands.iter().filter(move |operand| operand.kind() == kind).map(|operand| operand.vreg())
}

fn definitions(body: &Body) -> Vec<Definition> {
    let mut definitions = vec![Definition::None; body.register_count];
    for (index, instruction) in body.instructions.iter().enumerate() {
        registers(body.operands_of(instruction), OperandKind::Def)
            .for_each(|it| definitions[it.vreg()] = Definition::Instruction(index));
    }
    for (block, data) in body.blocks.iter().enumerate() {
        data.parameters
            .iter()
            .enumerate()
            .for_each(|(index, it)| definitions[it.vreg()] = Definition::Parameter(block, index));
    }
    definitions
}

/// A later region may have found that it does not need what an earlier one computed for it.
fn liveness(body: &Body) -> (Vec<bool>, Vec<bool>) {
    let definitions = definitions(body);
    let (mut live_registers, mut live) = (vec![false; body.register_count], vec![false; body.instructions.len()]);
    let mut instructions: Vec<usize> =
        (0..live.len()).filter(|&index| body.instructions[index].role != Ending::Pause).collect();
    let mut pending: Vec<VReg> = Vec::new();
    let writes_flags =
        |&index: &usize| body.selected(&body.instructions[index]).is_some_and(|(_, it)| it.instruction.writes_flags);
    loop {
        if let Some(register) = pending.pop() {
            match definitions[register.vreg()] {
                _ if std::mem::replace(&mut live_registers[register.vreg()], true) => {}
                Definition::Instruction(index) => instructions.push(index),
                Definition::Parameter(block, index) => {
                    pending.extend(
                        body.blocks[block].predecessors.iter().map(|from| body.blocks[from.index()].arguments[index]),
                    );
                }
                Definition::None => {}
            }
        } else if let Some(index) = instructions.pop() {
            if !std::mem::replace(&mut live[index], true) {
                let instruction = &body.instructions[index];
                pending.extend(registers(body.operands_of(instruction), OperandKind::Use));
                if body.selected(instruction).is_some_and(|(_, selected)| selected.reads_flags) {
                    instructions.extend((0..index).rfind(writes_flags));
                }
            }
        } else {
            return (live_registers, live);
        }
    }
}

/// Drops what is dead, and puts the instructions in the order of their blocks.
fn sweep(body: &mut Body, live_registers: &[bool], live_instructions: &[bool]) {
    for block in 0..body.blocks.len() {
        if let [successor] = body.blocks[block].successors[..] {
            let mut arguments = std::mem::take(&mut body.blocks[block].arguments);
            let mut parameters = body.blocks[successor.index()].parameters.iter();
            arguments.retain(|_| parameters.next().is_some_and(|it| live_registers[it.vreg()]));
            body.blocks[block].arguments = arguments;
        }
    }
    let mut kept = Vec::with_capacity(body.instructions.len());
    for block in &mut body.blocks {
        block.parameters.retain(|parameter| live_registers[parameter.vreg()]);
        let start = kept.len();
        kept.extend(
            block
                .instructions
                .clone()
                .filter(|&index| live_instructions[index])
                .map(|index| body.instructions[index].clone()),
        );
        block.instructions = start..kept.len();
    }
    body.instructions = kept;
}

/// Of two operands that commute, the result overwrites the one that it replaces in a phi, or else the one that is not
/// needed afterwards.
fn tie_dying_operands(body: &mut Body) {
    let (mut last_use, mut home) = (vec![0; body.register_count], vec![0; body.register_count]);
    for (number, block) in body.blocks.iter().enumerate() {
        block.parameters.iter().for_each(|parameter| home[parameter.vreg()] = number);
        for index in block.instructions.clone() {
            for operand in body.operands_of(&body.instructions[index]) {
                if operand.kind() == OperandKind::Use {
                    last_use[operand.vreg().vreg()] = index
                } else {
                    home[operand.vreg().vreg()] = number
                }
            }
        }
        block.arguments.iter().for_each(|argument| last_use[argument.vreg()] = block.instructions.end - 1);
    }
    // By value, a parameter that it is passed to.
    let mut goals: Vec<Option<VReg>> = vec![None; body.register_count];
    for block in body.blocks.iter().filter(|block| !block.arguments.is_empty()) {
        let parameters = &body.blocks[block.successors[0].index()].parameters;
        block.arguments.iter().zip(parameters).for_each(|(argument, &to)| goals[argument.vreg()] = Some(to));
    }
    for (number, block) in body.blocks.iter().enumerate() {
        for index in block.instructions.clone() {
            let instruction = &body.instructions[index];
            let Some((a, b)) = body.selected(instruction).and_then(|(_, selected)| selected.commutes) else { continue };
            let operands = &mut body.operands[instruction.operand_range()];
            let goal = registers(operands, OperandKind::Def).next().and_then(|result| goals[result.vreg()]);
            let merit = |operand: Operand| {
                let value = operand.vreg();
                let is_related = goal.is_some() && [Some(value), goals[value.vreg()]].contains(&goal);
                (is_related, (last_use[value.vreg()] == index).then(|| home[value.vreg()] == number))
            };
            let is_free = |at: usize| operands[at].constraint() == OperandConstraint::Reg;
            if is_free(a) && is_free(b) && merit(operands[b]) > merit(operands[a]) {
                operands.swap(a, b);
            }
        }
    }
}

/// When `setjmp` returns again, the values from before it must still be in their spill slots. So each is made an
/// operand of every call that could lead back there.
fn keep_alive_for_second_returns(body: &mut Body) {
    let block_of = |index: usize| body.blocks.partition_point(|block| block.instructions.end <= index);
    let definitions = definitions(body);
    let place_of = |register: VReg| match definitions[register.vreg()] {
        Definition::Instruction(index) => index,
        Definition::Parameter(block, _) => body.blocks[block].instructions.start,
        Definition::None => 0,
    };
    let mut extra: Vec<Vec<VReg>> = vec![Vec::new(); body.instructions.len()];
    for call in (0..body.instructions.len()).filter(|&index| body.instructions[index].returns_twice) {
        let home = block_of(call);
        let (after, around) = (reachable(body, home, None), reachable(body, 0, Some(home)));
        let follows = |index: usize| if block_of(index) == home { index > call } else { after[block_of(index)] };
        let is_dominated = |index: usize| follows(index) && !around[block_of(index)];
        let used_after = (0..body.instructions.len()).filter(|&index| follows(index)).flat_map(|index| {
            let arguments = if body.instructions[index].role == Ending::Jump {
                &body.blocks[block_of(index)].arguments[..]
            } else {
                &[]
            };
            registers(body.operands_of(&body.instructions[index]), OperandKind::Use).chain(arguments.iter().copied())
        });
        let mut kept: Vec<VReg> = used_after.collect();
        kept.sort_unstable();
        kept.dedup();
        kept.retain(|&register| match block_of(place_of(register)) {
            block if block == home => place_of(register) < call,
            block => !reachable(body, 0, Some(block))[home],
        });
        let can_lead_back =
            |index: usize| matches!(body.instructions[index].role, Ending::Call | Ending::Fork) && is_dominated(index);
        (0..extra.len()).filter(|&index| can_lead_back(index)).for_each(|index| extra[index].extend(&kept));
    }
    for (instruction, extra) in body.instructions.iter_mut().zip(extra).filter(|(_, extra)| !extra.is_empty()) {
        let start = body.operands.len() as u32;
        body.operands.extend_from_within(instruction.operand_range());
        body.operands.extend(
            extra
                .into_iter()
                .map(|it| Operand::new(it, OperandConstraint::Any, OperandKind::Use, regalloc2::OperandPos::Late)),
        );
        instruction.operands = start..body.operands.len() as u32;
    }
}

/// By block, whether a path from `start` reaches it without touching `avoided`.
fn reachable(body: &Body, start: usize, avoided: Option<usize>) -> Vec<bool> {
    let (mut reached, mut pending) = (vec![false; body.blocks.len()], vec![start]);
    while let Some(block) = pending.pop() {
        if Some(block) != avoided && !std::mem::replace(&mut reached[block], true) {
            pending.extend(body.blocks[block].successors.iter().map(|successor| successor.index()));
        }
    }
    reached
}
