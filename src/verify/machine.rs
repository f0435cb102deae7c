//! Interprets the instructions that compute a value, with poison, undef and undefined behaviour.

use smallvec::SmallVec;

use super::choices::{self, INEXACT};
use super::formula::Term;
use super::world::{InputLane, Lane, World};
use crate::hash::Map;
use crate::ir::{
    self, Attributes, Conversion, Def, Flags, Function, Module, Op, Shape, Signature, Type, Value, ValueData,
};
use crate::llvm;
use crate::semantics::{self, Domain, class_test};

/// Each use of an undef value copies its computation, so a formula can grow quickly. Past this size, give up.
const MAX_NODES: usize = 40_000;
const MAX_LANES: usize = 1024;

/// Why code cannot be interpreted.
pub type Unsupported = String;

/// A computed value.
#[derive(Clone)]
struct Held {
    lanes: Vec<Lane>,
    /// The choices in it that each use makes anew.
    undefs: Vec<Term>,
    is_used: bool,
}

pub struct Machine<'a> {
    pub world: &'a mut World,
    pub module: &'a Module,
    pub function: &'a Function,
    /// Whether control gets to the instruction at hand.
    pub reached: Term,
    /// Whether the behaviour is undefined.
    pub undefined: Term,
    /// Why a difference from other code would prove nothing, if there is a reason.
    pub doubt: Option<String>,
    values: Map<Value, Held>,
    /// Those of the operands read since a value was last defined.
    undefs: Vec<Term>,
}

impl<'a> Machine<'a> {
    pub fn new(world: &'a mut World, module: &'a Module, function: &'a Function) -> Machine<'a> {
        let (reached, undefined) = (world.formula.truth(true), world.formula.truth(false));
        Machine { world, module, function, reached, undefined, doubt: None, values: Map::default(), undefs: Vec::new() }
    }

    /// The type of each lane of a value, with the members of an aggregate one after another.
    pub fn lane_types(&self, ty: Type) -> Result<Vec<Type>, Unsupported> {
        let unsupported = || format!("the type {} is not modelled", self.function.shapes.spell(ty));
        let mut lanes = Vec::new();
        match self.function.shapes.get(ty) {
            None if ty == Type::VOID => {}
            None => lanes = vec![ty.lane(); ty.lane_count()],
            Some(Shape::Struct { fields, .. }) => {
                for &field in fields {
                    lanes.extend(self.lane_types(field)?);
                    (lanes.len() <= MAX_LANES).then_some(()).ok_or_else(unsupported)?;
                }
            }
            Some(&Shape::Array(count @ ..=64, element)) => lanes = self.lane_types(element)?.repeat(count as usize),
            Some(_) => return Err(unsupported()),
        }
        if lanes.len() <= MAX_LANES && (ty == Type::VOID || !lanes.is_empty()) { Ok(lanes) } else { Err(unsupported()) }
    }

    pub fn unsupported<T>(&self, value: Value) -> Result<T, Unsupported> {
        let text = llvm::instruction_text(self.module, self.function, value);
        Err(format!("`{}` is not modelled", text.lines().next().unwrap_or_default()))
    }

    /// Whether two uses of `value` may differ.
    pub fn may_be_undef(&self, value: Value) -> bool {
        let is_written = |lanes: &[ir::Lane]| lanes.contains(&ir::Lane::Undef);
        match &self.function[value].def {
            Def::Undef => true,
            Def::Partial(lanes) => is_written(lanes),
            _ => self.values.get(&value).is_some_and(|held| !held.undefs.is_empty()),
        }
    }

    /// Gives `value` these lanes, made from the operands read since the last definition.
    pub fn define(&mut self, value: Value, lanes: Vec<Lane>) {
        let undefs = std::mem::take(&mut self.undefs);
        self.values.insert(value, Held { lanes, undefs, is_used: false });
    }

    /// What has been read so far stays as it is from here on.
    pub fn settle(&mut self) {
        self.undefs.clear();
    }

    pub fn define_input(&mut self, value: Value, input: &[InputLane]) {
        let lane = |input: &InputLane| {
            if self.world.formula.known(input.is_undef) == Some(0) {
                return input.lane;
            }
            let choice = self.undef(input.ty);
            self.world.origins.insert(choice, input.lane.bits);
            Lane { bits: self.world.formula.select(&input.is_undef, &choice, &input.lane.bits), ..input.lane }
        };
        let lanes = input.iter().map(lane).collect();
        self.define(value, lanes);
    }

    fn undef(&mut self, ty: Type) -> Term {
        let choice = self.world.formula.choice(ty);
        self.undefs.push(choice);
        choice
    }

    /// One use of a value.
    pub fn read(&mut self, value: Value) -> Result<Vec<Lane>, Unsupported> {
        if self.world.formula.size() > MAX_NODES {
            return Err("the code is too large".to_owned());
        }
        let Some(held) = self.values.get_mut(&value) else { return self.constant(value) };
        if !std::mem::replace(&mut held.is_used, true) || held.undefs.is_empty() {
            self.undefs.extend(&held.undefs);
            return Ok(held.lanes.clone());
        }
        let (formula, origins) = (&mut self.world.formula, &mut self.world.origins);
        let renewed: Vec<_> = held.undefs.iter().map(|&old| (old, formula.choice(formula.type_of(old)))).collect();
        for &(old, new) in &renewed {
            self.undefs.push(new);
            origins.get(&old).copied().map(|origin| origins.insert(new, origin));
        }
        let terms: Vec<Term> = held.lanes.iter().flat_map(|lane| [lane.bits, lane.poison]).collect();
        Ok(formula
            .substitute_all(&terms, &renewed)
            .chunks(2)
            .map(|pair| Lane { bits: pair[0], poison: pair[1] })
            .collect())
    }

    fn constant(&mut self, value: Value) -> Result<Vec<Lane>, Unsupported> {
        let data = &self.function[value];
        let types = self.lane_types(data.ty)?;
        match &data.def {
            &Def::Symbol(id, offset) => {
                self.doubt = Some("the addresses of globals are taken to be any numbers".to_owned());
                let base = self.world.input(&format!("@{}", self.module.symbol_name(id)), &types, false, false)[0].lane;
                let offset = self.world.formula.constant_like(offset as u128, &base.bits);
                Ok(vec![Lane { bits: self.world.formula.add(&base.bits, &offset), ..base }])
            }
            Def::Verbatim(text) => {
                let lanes =
                    llvm::constant_lanes(self.module, self.function, value).filter(|lanes| lanes.len() == types.len());
                let lanes = lanes.ok_or_else(|| format!("the constant `{text}` is not modelled"))?;
                Ok(lanes.into_iter().zip(types).map(|(lane, ty)| self.literal(lane, ty)).collect())
            }
            _ => {
                let lane = |(index, ty)| data.lane(index).map(|lane| self.literal(lane, ty));
                types
                    .into_iter()
                    .enumerate()
                    .map(lane)
                    .collect::<Option<_>>()
                    .ok_or_else(|| "a value is used before it is computed".to_owned())
            }
        }
    }

    fn literal(&mut self, lane: ir::Lane, ty: Type) -> Lane {
        let bits = match lane {
            ir::Lane::Bits(bits) => self.world.formula.constant(bits, ty.bits()),
            ir::Lane::Undef => self.undef(ty),
            ir::Lane::Poison => self.world.formula.constant(0, ty.bits()),
        };
        Lane { bits, poison: self.world.formula.truth(lane == ir::Lane::Poison) }
    }

    /// Makes the behaviour undefined if control gets here and `condition` holds.
    pub fn forbid(&mut self, condition: Term) {
        let here = self.world.formula.and(&self.reached, &condition);
        self.undefined = self.world.formula.or(&self.undefined, &here);
    }

    /// One use of a value that must be neither poison nor undef.
    pub fn read_defined(&mut self, value: Value) -> Result<Vec<Lane>, Unsupported> {
        let pending = self.undefs.len();
        let (first, second) = (self.read(value)?, self.read(value)?);
        self.undefs.truncate(pending);
        for (first, second) in first.iter().zip(second) {
            let varies = self.world.formula.ne(&first.bits, &second.bits);
            self.forbid(varies);
            self.forbid(first.poison);
        }
        Ok(first)
    }

    /// One use of a value to which these attributes apply.
    pub fn read_as(&mut self, value: Value, attributes: &Attributes) -> Result<Vec<Lane>, Unsupported> {
        let mut lanes = if attributes.noundef { self.read_defined(value)? } else { self.read(value)? };
        let is_misaligned_only = self.function[value].ty.is_ptr() && attributes.align > 1;
        if attributes.restricted && !is_misaligned_only {
            return Err("an attribute or a list of several ranges is not modelled".to_owned());
        }
        for lane in &mut lanes {
            let is_excluded = self.excludes(attributes, lane.bits);
            if attributes.noundef {
                self.forbid(is_excluded)
            } else {
                lane.poison = self.world.formula.or(&lane.poison, &is_excluded)
            }
        }
        Ok(lanes)
    }

    fn excludes(&mut self, attributes: &Attributes, bits: Term) -> Term {
        let formula = &mut self.world.formula;
        let mut reasons = Vec::new();
        if let Some(&(low, high)) = attributes.range.as_deref() {
            let [low, last] =
                [low, high.wrapping_sub(low).wrapping_sub(1)].map(|bound| formula.constant_like(bound, &bits));
            let offset = formula.sub(&bits, &low);
            reasons.push(formula.ult(&last, &offset));
        }
        if attributes.never_classes != 0 && matches!(formula.width(&bits), 16 | 32 | 64) {
            reasons.push(class_test(formula, &bits, attributes.never_classes));
        }
        if attributes.nonnull {
            reasons.push(formula.is(&bits, 0));
        }
        let [low_bits, zero] =
            [attributes.align.saturating_sub(1).into(), 0].map(|mask| formula.constant_like(mask, &bits));
        let remainder = formula.and(&bits, &low_bits);
        reasons.push(formula.ne(&remainder, &zero));
        formula.any(reasons)
    }

    /// Applies the attributes of a value that has just been defined.
    pub fn restrict(&mut self, value: Value) -> Result<(), Unsupported> {
        if let Some(attributes) = &self.function[value].attributes {
            let lanes = self.read_as(value, attributes)?;
            self.define(value, lanes);
        }
        Ok(())
    }

    /// Runs an instruction that only computes. Its operands must be defined.
    pub fn compute(&mut self, value: Value) -> Result<(), Unsupported> {
        let data = &self.function[value];
        let types = self.lane_types(data.ty)?;
        let mut operands = data.operands.iter().map(|&operand| self.read(operand)).collect::<Result<Vec<_>, _>>()?;
        let lanes = match &data.def {
            Def::Op(op) if op.uses_float_environment() && !self.function.attributes.has_default_floats() => {
                return Err("floats under `strictfp` or a denormal mode are not modelled".to_owned());
            }
            Def::Op(op) => self.lanewise(*op, data.flags, data.ty, &operands),
            Def::Overflow(op) => {
                let (ty, (arithmetic, _)) =
                    (self.function[data.operands[0]].ty, op.watched().expect("it is an overflow test"));
                [
                    self.lanewise(arithmetic, Flags::NONE, ty, &operands),
                    self.lanewise(*op, Flags::NONE, Type::BOOL.shaped_like(ty), &operands),
                ]
                .concat()
            }
            Def::Freeze => self.freeze(&operands[0], &types),
            Def::Convert(Conversion::Reshape) => self.reshape(&operands[0], data.ty),
            Def::Convert(_) => self.lanewise(Op::ZExt, Flags::NONE, data.ty, &operands),
            Def::Address(address) if data.flags.is_empty() => self.address(address, &operands),
            Def::ExtractValue(path) => operands[0][self.member_start(data, path)?..][..types.len()].to_vec(),
            Def::InsertValue(path) => {
                let (start, member) = (self.member_start(data, path)?, operands[1].clone());
                operands[0][start..start + member.len()].copy_from_slice(&member);
                operands.swap_remove(0)
            }
            Def::ExtractLane => vec![self.pick(&operands[0], operands[1][0])],
            Def::InsertLane => self.insert(&operands[0], operands[1][0], operands[2][0]),
            Def::Shuffle => self.shuffle(&operands[..2].concat(), data),
            _ => return self.unsupported(value),
        };
        self.define(value, lanes);
        self.restrict(value)
    }

    pub fn lanewise(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Vec<Lane>]) -> Vec<Lane> {
        let is_float = ty.is_float() || op.signature() == Signature::FloatTest;
        let flags =
            if is_float { flags | self.function.attributes.fast_math } else { flags - Flags::FAST } & op.flags();
        if flags.intersects(INEXACT) {
            self.doubt = Some("fast-math flags allow other rounding, which is not modelled".to_owned());
        }
        // A scalar among vectors is a select's condition, or a set of relations or classes.
        let args = |index: usize| {
            operands.iter().map(|lanes| lanes[index.min(lanes.len() - 1)]).collect::<SmallVec<[Lane; 3]>>()
        };
        (0..ty.lane_count()).map(|index| self.lane(op, flags, ty.lane(), &args(index))).collect()
    }

    fn lane(&mut self, op: Op, flags: Flags, ty: Type, args: &[Lane]) -> Lane {
        let (bits, poisons): (SmallVec<[Term; 3]>, SmallVec<[Term; 3]>) =
            args.iter().map(|lane| (lane.bits, lane.poison)).unzip();
        if op.divides() {
            let traps = semantics::traps(&mut self.world.formula, op, &bits, &poisons);
            self.forbid(traps);
        }
        let formula = &mut self.world.formula;
        let value = choices::value(formula, op, flags, ty, &bits);
        let made = semantics::poison(formula, op, flags, &bits, &value);
        let passed = if op == Op::Select {
            let chosen = formula.select(&bits[0], &poisons[1], &poisons[2]);
            formula.or(&poisons[0], &chosen)
        } else {
            formula.any(poisons)
        };
        Lane { bits: value, poison: formula.or(&passed, &made) }
    }

    fn freeze(&mut self, lanes: &[Lane], types: &[Type]) -> Vec<Lane> {
        self.settle();
        let formula = &mut self.world.formula;
        let frozen = |(lane, &ty): (&Lane, &Type)| {
            let choice = formula.choice(ty);
            Lane { bits: formula.select(&lane.poison, &choice, &lane.bits), poison: formula.truth(false) }
        };
        lanes.iter().zip(types).map(frozen).collect()
    }

    /// Cuts the same bits into other lanes. A lane is poison if any of its bits come from one that is.
    fn reshape(&mut self, lanes: &[Lane], ty: Type) -> Vec<Lane> {
        let (formula, is_big) = (&mut self.world.formula, self.function.shapes.layout.big_endian);
        let (from, to) = (formula.width(&lanes[0].bits) as usize, ty.bits() as usize);
        let place = |index: usize, count: usize| if is_big { count - 1 - index } else { index };
        let lane = |index: usize| {
            let (start, mut built) = (place(index, ty.lane_count()) * to, None::<Lane>);
            for part in start / from..(start + to).div_ceil(from) {
                let (source, low, high) =
                    (lanes[place(part, lanes.len())], start.max(part * from), (start + to).min(part * from + from));
                let bits = formula.extract(&source.bits, (low - part * from) as u32, (high - low) as u32);
                built = Some(built.map_or(Lane { bits, ..source }, |lower| Lane {
                    bits: formula.concat(&bits, &lower.bits),
                    poison: formula.or(&source.poison, &lower.poison),
                }));
            }
            built.expect("a lane has at least one bit")
        };
        (0..ty.lane_count()).map(lane).collect()
    }

    fn address(&mut self, address: &ir::Address, operands: &[Vec<Lane>]) -> Vec<Lane> {
        let formula = &mut self.world.formula;
        let base = operands[0][0].bits;
        let offset = formula.constant_like(address.offset as u128, &base);
        let bits =
            operands[1..].iter().zip(&address.scales).fold(formula.add(&base, &offset), |sum, (index, &scale)| {
                let (index, scale) = (
                    formula.resize(&index[0].bits, formula.width(&base), true),
                    formula.constant_like(scale as u128, &base),
                );
                let step = formula.mul(&index, &scale);
                formula.add(&sum, &step)
            });
        vec![Lane { bits, poison: formula.any(operands.iter().map(|lanes| lanes[0].poison)) }]
    }

    /// Where a member's lanes start among those of the instruction's first operand.
    fn member_start(&self, data: &ValueData, path: &[u32]) -> Result<usize, Unsupported> {
        let (mut ty, mut start) = (self.function[data.operands[0]].ty, 0);
        for &index in path {
            let member =
                |index: u32| self.function.shapes.member(ty, index.into()).expect("the reader checked the path");
            start +=
                (0..index)
                    .map(|earlier| self.lane_types(member(earlier)).map(|lanes| lanes.len()))
                    .sum::<Result<usize, _>>()?;
            ty = member(index);
        }
        Ok(start)
    }

    /// Whether `index` is each of the first `count` numbers.
    fn positions(&mut self, index: Lane, count: usize) -> Vec<Term> {
        let formula = &mut self.world.formula;
        let wide = formula.resize(&index.bits, formula.width(&index.bits).max(16), false);
        (0..count).map(|position| formula.is(&wide, position as u128)).collect()
    }

    fn pick(&mut self, lanes: &[Lane], index: Lane) -> Lane {
        let outside = vec![Lane { poison: self.world.formula.truth(true), ..lanes[0] }];
        let positions = self.positions(index, lanes.len());
        let picked = positions
            .into_iter()
            .zip(lanes)
            .fold(outside, |otherwise, (is_it, &lane)| self.world.select(is_it, &[lane], &otherwise))[0];
        Lane { poison: self.world.formula.or(&picked.poison, &index.poison), ..picked }
    }

    fn insert(&mut self, lanes: &[Lane], inserted: Lane, index: Lane) -> Vec<Lane> {
        let positions = self.positions(index, lanes.len());
        let is_inside = self.world.formula.any(positions.iter().copied());
        let is_valid = self.world.formula.and_not(is_inside, index.poison);
        let is_invalid = self.world.formula.not(&is_valid);
        let lane = |(is_it, &old): (Term, &Lane)| {
            let lane = self.world.select(is_it, &[inserted], &[old])[0];
            Lane { poison: self.world.formula.or(&lane.poison, &is_invalid), ..lane }
        };
        positions.into_iter().zip(lanes).map(lane).collect()
    }

    /// Each pick of a lane that is written as `undef` is a use of its own.
    fn shuffle(&mut self, lanes: &[Lane], data: &ValueData) -> Vec<Lane> {
        let (function, half) = (self.function, lanes.len() / 2);
        let lane = |index: usize| match function[data.operands[2]].lane(index) {
            Some(ir::Lane::Bits(from)) => {
                match function[data.operands[from as usize / half]].lane(from as usize % half) {
                    Some(written) => self.literal(written, data.ty.lane()),
                    None => lanes[from as usize],
                }
            }
            _ => self.literal(ir::Lane::Poison, data.ty.lane()),
        };
        (0..data.ty.lane_count()).map(lane).collect()
    }
}
