//! Instructions of the skeleton whose operands are constants, or a choice between constants.

use smallvec::SmallVec;

use crate::editor::Editor;
use crate::ir::{Conversion, Def, Flags, Lane, Op, Type, Value, mask, signed};
use crate::limits::PHI_OPERANDS;
use crate::llvm::{self, Data};

pub fn fold_constants(editor: &mut Editor, value: Value) -> Option<Value> {
    let operands = editor[value].operands.clone();
    let mut varying = (0..operands.len()).filter(|&index| !editor[operands[index]].def.is_constant());
    let (index, None) = (varying.next(), varying.next()) else { return None };
    let Some(index) = index else { return evaluate(editor, value, &operands) };
    let (choice, ty) = (operands[index], editor[value].ty);
    let data = &editor[choice];
    let skipped = usize::from(data.is_select());
    // A `select` is poison when its condition is, whatever its arms.
    let is_choice = match data.operands.first().filter(|_| data.is_select()) {
        Some(&condition) if editor[condition].ty == Type::BOOL && editor[value].def != Def::Freeze => {
            data.uses() == 1 || editor.is_one_value(condition)
        }
        _ => data.is_phi() && data.uses() == 1,
    };
    (is_choice && data.operands.len() <= PHI_OPERANDS && ty.is_modelled()).then_some(())?;
    data.operands[skipped..].iter().all(|&it| editor[it].def.is_constant()).then_some(())?;
    let (def, anchor) = if data.is_phi() { (data.def.clone(), choice) } else { (Def::Op(Op::Select), value) };
    let mut results: SmallVec<[Value; 4]> = data.operands.clone();
    for result in &mut results[skipped..] {
        let mut given = operands.clone();
        given[index] = *result;
        *result = evaluate(editor, value, &given)?;
    }
    let chosen = editor.insert(anchor, ty, def, Flags::NONE, &results);
    Some(editor.named_after(value, chosen))
}

/// The constant that an instruction would give on these constants.
fn evaluate(editor: &mut Editor, value: Value, operands: &[Value]) -> Option<Value> {
    let (data, first) = (&editor[value], &editor[operands[0]]);
    let ty = data.ty;
    let def = match (&data.def, &first.def) {
        (Def::Freeze, Def::Undef | Def::Poison) if ty.is_modelled() => Def::of_lanes(ty, &[Lane::Bits(0)]),
        (Def::Freeze, Def::Constant(_) | Def::Partial(_)) => Def::Constant(editor.filled(operands[0])?),
        (Def::Freeze, &Def::Symbol(_, 0)) => return Some(operands[0]),
        (Def::Freeze, _) => return None,
        (Def::ExtractValue(path), _) => {
            return path.clone().into_iter().try_fold(operands[0], |whole, index| editor.constant_member(whole, index));
        }
        (Def::Load(access), &Def::Symbol(id, offset)) if access.is_plain() => {
            Data::of_constant(editor.module, id)?.load(offset.try_into().ok()?, ty)?
        }
        (Def::Address(_) | Def::Convert(_), Def::Poison) => Def::Poison,
        (Def::Address(_), _) if operands[1..].iter().any(|&index| editor[index].def == Def::Poison) => Def::Poison,
        (Def::Address(address), base) => {
            let width = editor.function.shapes.layout.offset_type(ty)?;
            let mut steps = operands[1..].iter().zip(&address.scales);
            let offset = steps.try_fold(address.offset, |sum, (&index, &scale)| {
                let index = signed(editor[index].splat()?, editor[index].ty.bits()) as i64;
                Some(sum.wrapping_add(index.wrapping_mul(scale)))
            })?;
            match *base {
                _ if offset == 0 => return Some(operands[0]),
                Def::Symbol(id, start) if !editor.module.symbol(id).is_thread_local => {
                    Def::Symbol(id, signed(start.wrapping_add(offset) as u128, width.bits()) as i64)
                }
                _ => {
                    let start = editor.known(operands[0]).facts.value()?;
                    return pointer_at(editor, value, start.wrapping_add(offset as u128));
                }
            }
        }
        (Def::Convert(Conversion::IntToPtr), _) => return pointer_at(editor, value, first.splat()?),
        (Def::Convert(Conversion::PtrToInt), Def::Symbol(..)) => {
            editor.function.shapes.layout.address_type(first.ty)?;
            llvm::constant_cast(editor.module, first.ty, &first.def, ty)?
        }
        (Def::Convert(Conversion::PtrToInt), _) => {
            editor.function.shapes.layout.address_type(first.ty.lane())?;
            return Some(editor.splat(ty, editor.known(operands[0]).facts.value()?));
        }
        _ => return None,
    };
    Some(editor.intern(ty, def))
}

/// The constant of the type of `like` with this address.
fn pointer_at(editor: &mut Editor, like: Value, address: u128) -> Option<Value> {
    let ty = editor[like].ty;
    let width = editor.function.shapes.layout.address_type(ty.lane())?;
    if address & mask(width.bits()) == 0 {
        return (ty.address_space() == 0).then(|| editor.splat(ty, 0));
    }
    let number = Def::of_lanes(width, &[Lane::Bits(address)]);
    Some(editor.intern(ty, llvm::constant_cast(editor.module, width, &number, ty)?))
}
