//! Interprets the instructions that compute a value, with poison, undef and undefined behaviour.

use smallvec::SmallVec;

use super::memory::{BYTE, Byte};
use super::world::{InputLane, Lane, Unsupported, World};
use crate::hash::Map;
use crate::ir::{
    self, Conversion, Def, Flags, Function, Module, Op, Shape, Signature, Type, Value, ValueData, classes,
};
use crate::llvm;
use crate::semantics::{self, Domain, class_test};
use crate::verify::choices::{self, INEXACT};
use crate::verify::formula::Term;

const MAX_LANES: usize = 1024;

/// A computed value.
#[derive(Clone)]
struct Held {
    /// The condition under which it was computed.
    reached: Term,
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
    /// What `reached` was at the places that dominate this one.
    pub implied: Vec<Term>,
    /// Whether the behaviour is undefined.
    pub undefined: Term,
    /// In a loop, a value is computed once in each round. The latest comes last.
    values: Map<Value, SmallVec<[Held; 1]>>,
    /// Those of the operands read since a value was last defined.
    undefs: Vec<Term>,
}

/// The type of each lane of a value, with the members of an aggregate one after another.
pub fn lane_types(function: &Function, ty: Type) -> Result<Vec<Type>, Unsupported> {
    let unsupported = || format!("the type {} is not modelled", function.shapes.spell(ty));
    let mut lanes = Vec::new();
    match function.shapes.get(ty) {
        None if ty == Type::VOID => {}
        None => lanes = vec![ty.lane(); ty.lane_count()],
        Some(Shape::Struct { fields, .. }) => {
            for &field in fields {
                lanes.extend(lane_types(function, field)?);
                (lanes.len() <= MAX_LANES).then_some(()).ok_or_else(unsupported)?;
            }
        }
        Some(&Shape::Array(count @ ..=64, element)) => lanes = lane_types(function, element)?.repeat(count as usize),
        // These floats are only moved about, as so many bits.
        Some(Shape::Plain(name)) => {
            let widths = [("bfloat", 16), ("x86_fp80", 80), ("fp128", 128)];
            lanes.extend(widths.iter().filter(|(known, _)| *known == &**name).map(|&(_, bits)| Type::int(bits)));
        }
        Some(_) => return Err(unsupported()),
    }
    if lanes.len() <= MAX_LANES && (ty == Type::VOID || !lanes.is_empty()) { Ok(lanes) } else { Err(unsupported()) }
}

impl<'a> Machine<'a> {
    pub fn new(world: &'a mut World, module: &'a Module, function: &'a Function) -> Machine<'a> {
        let (reached, undefined, (values, undefs)) =
            (world.formula.truth(true), world.formula.truth(false), Default::default());
        Machine { world, module, function, reached, implied: vec![reached], undefined, values, undefs }
    }

    pub(super) fn is_big_endian(&self) -> bool {
        self.function.shapes.layout.big_endian
    }

    /// The modelled type that has the lanes of a scalar or vector.
    pub(super) fn stand_in(&self, ty: Type) -> Result<Type, Unsupported> {
        if ty.is_modelled() {
            Ok(ty)
        } else {
            lane_types(self.function, ty)?.pop().ok_or_else(|| "a value has no type".to_owned())
        }
    }

    pub fn unsupported<T>(&self, value: Value) -> Result<T, Unsupported> {
        let text = llvm::instruction_text(self.module, self.function, value);
        Err(format!("`{}` is not modelled", text.lines().next().unwrap_or_default()))
    }

    /// Goes on only where `reached` holds, which implies all that is implied so far.
    pub(super) fn narrow(&mut self, reached: Term) {
        self.reached = reached;
        self.implied.extend(Some(reached).filter(|reached| self.implied.last() != Some(reached)));
    }

    /// A difference proves nothing if control gets here.
    pub(super) fn doubt(&mut self, why: impl Into<String>) {
        self.world.doubt(self.reached, why);
    }

    pub(super) fn doubt_if(&mut self, condition: Term, why: &str) {
        let here = self.world.formula.and(&self.reached, &condition);
        self.world.doubt(here, why);
    }

    /// Gives `value` these lanes, made from the operands read since the last definition.
    pub fn define(&mut self, value: Value, lanes: Vec<Lane>) {
        let held = Held { reached: self.reached, lanes, undefs: self.take_undefs(), is_used: false };
        self.values.entry(value).or_default().push(held);
    }

    /// What has been read so far stays as it is from here on.
    pub(super) fn settle(&mut self) {
        self.undefs.clear();
    }

    /// Like [`Machine::settle`], and gives the undefs in what has been read.
    pub(super) fn take_undefs(&mut self) -> Vec<Term> {
        std::mem::take(&mut self.undefs)
    }

    /// If the lanes just read are nothing but undef and are poison together, settles them and gives that poison.
    pub(super) fn take_if_undef(&mut self, lanes: &[Lane]) -> Option<Term> {
        let is_undef = lanes.iter().all(|lane| self.undefs.contains(&lane.bits) && lane.poison == lanes[0].poison);
        (is_undef && self.world.formula.known(lanes[0].poison).is_some())
            .then(|| self.settle())
            .map(|()| lanes[0].poison)
    }

    /// Takes these undefs to have been read.
    pub(super) fn include(&mut self, undefs: &[Term]) {
        self.undefs.extend(undefs);
    }

    /// A mark for what has been read so far.
    pub(super) fn pending(&self) -> usize {
        self.undefs.len()
    }

    /// One use of something that the code is given.
    pub fn admit(&mut self, input: &[InputLane]) -> Vec<Lane> {
        let lane = |input: &InputLane| {
            if self.world.formula.known(input.is_undef) == Some(0) {
                return input.lane;
            }
            let choice = self.undef(input.ty);
            self.world.origins.insert(choice, input.lane.bits);
            let any = self.world.lane(choice, input.lane.poison);
            self.world.select_lane(input.is_undef, any, input.lane)
        };
        input.iter().map(lane).collect()
    }

    /// One use of some bytes as a scalar or vector. Their undefs are chosen a lane at a time.
    pub(super) fn admit_as(&mut self, bytes: &[Byte], ty: Type) -> Vec<Lane> {
        let (mut lanes, is_big_endian): (Vec<Lane>, _) =
            (bytes.iter().map(|byte| byte.lane).collect(), self.is_big_endian());
        if bytes.iter().any(|byte| self.world.formula.known(byte.is_undef) != Some(0)) {
            let any: Vec<Lane> = (0..ty.lane_count()).map(|_| self.literal(ir::Lane::Undef, ty.lane())).collect();
            let any = self.world.regroup(&any, BYTE.vector(bytes.len()), is_big_endian);
            for ((lane, byte), any) in lanes.iter_mut().zip(bytes).zip(any) {
                *lane = self.world.select_lane(byte.is_undef, Lane { poison: lane.poison, ..any }, *lane);
            }
        }
        let none = self.world.formula.constant(0, super::objects::TAG);
        lanes.iter_mut().filter(|_| !ty.is_ptr()).for_each(|lane| lane.tag = none);
        self.world.regroup(&lanes, ty, is_big_endian)
    }

    fn undef(&mut self, ty: Type) -> Term {
        let choice = self.world.formula.choice(ty);
        self.undefs.push(choice);
        choice
    }

    /// One use of a value.
    pub fn read(&mut self, value: Value) -> Result<Vec<Lane>, Unsupported> {
        self.world.require_small()?;
        let Some(history) = self.values.get_mut(&value) else { return self.constant(value) };
        let first = history.iter().rposition(|held| self.implied.contains(&held.reached)).unwrap_or(0);
        let (mut lanes, mut undefs, mut is_used) = (history[first].lanes.clone(), Vec::new(), false);
        for held in &mut history[first..] {
            lanes = self.world.select(held.reached, &held.lanes, &lanes);
            undefs.extend(&held.undefs);
            is_used |= std::mem::replace(&mut held.is_used, true);
        }
        if is_used {
            return Ok(self.renewed(&lanes, &undefs));
        }
        self.undefs.extend(undefs);
        Ok(lanes)
    }

    /// `lanes`, with each of these undefs chosen anew.
    pub(super) fn renewed(&mut self, lanes: &[Lane], undefs: &[Term]) -> Vec<Lane> {
        if undefs.is_empty() {
            return lanes.to_vec();
        }
        let (formula, origins) = (&mut self.world.formula, &mut self.world.origins);
        let renewed: Vec<_> = undefs.iter().map(|&old| (old, formula.choice(formula.type_of(old)))).collect();
        for &(old, new) in &renewed {
            self.undefs.push(new);
            origins.get(&old).copied().map(|origin| origins.insert(new, origin));
        }
        let terms: Vec<Term> = lanes.iter().flat_map(|lane| [lane.bits, lane.poison, lane.tag]).collect();
        let terms = formula.substitute_all(&terms, &renewed);
        terms.chunks(3).map(|terms| Lane { bits: terms[0], poison: terms[1], tag: terms[2] }).collect()
    }

    fn constant(&mut self, value: Value) -> Result<Vec<Lane>, Unsupported> {
        let (data, types) = (&self.function[value], lane_types(self.function, self.function[value].ty)?);
        let lane = |(index, ty)| data.lane(index).map(|lane| self.literal(lane, ty));
        let lanes: Option<_> = types.into_iter().enumerate().map(lane).collect();
        lanes.ok_or_else(|| "a value is used before it is computed".to_owned())
    }

    pub(super) fn literal(&mut self, lane: ir::Lane, ty: Type) -> Lane {
        let bits = match lane {
            ir::Lane::Bits(bits) => self.world.formula.constant(bits, ty.bits()),
            ir::Lane::Undef => self.undef(ty),
            ir::Lane::Poison => self.world.formula.constant(0, ty.bits()),
        };
        let poison = self.world.formula.truth(lane == ir::Lane::Poison);
        self.world.lane(bits, poison)
    }

    /// Makes the behaviour undefined if control gets here and `condition` holds.
    pub fn forbid(&mut self, condition: Term) {
        let here = self.world.formula.and(&self.reached, &condition);
        self.undefined = self.world.formula.or(&self.undefined, &here);
    }

    /// One use of a value that must be neither poison nor undef.
    pub fn read_defined(&mut self, value: Value) -> Result<Vec<Lane>, Unsupported> {
        let mark = self.pending();
        let lanes = self.read(value)?;
        self.require_defined(&lanes, mark);
        Ok(lanes)
    }

    /// Forbids poison and undef in what has been read since `mark`.
    pub(super) fn require_defined(&mut self, lanes: &[Lane], mark: usize) {
        let undefs = self.undefs.split_off(mark);
        let again = self.renewed(lanes, &undefs);
        self.undefs.truncate(mark);
        for (first, second) in lanes.iter().zip(again) {
            let varies = self.world.formula.ne(&first.bits, &second.bits);
            self.forbid(varies);
            self.forbid(first.poison);
        }
    }

    /// Runs an instruction that only computes, and that has no annotations. Its operands must be defined.
    pub fn compute(&mut self, value: Value) -> Result<(), Unsupported> {
        let operands = self.function[value].operands.iter().map(|&operand| self.read(operand));
        let operands = operands.collect::<Result<_, _>>()?;
        let lanes = self.evaluate(value, operands)?;
        self.define(value, lanes);
        Ok(())
    }

    /// The result of an instruction that only computes.
    pub(super) fn evaluate(&mut self, value: Value, mut operands: Vec<Vec<Lane>>) -> Result<Vec<Lane>, Unsupported> {
        let data = &self.function[value];
        let types = lane_types(self.function, data.ty)?;
        Ok(match &data.def {
            Def::Op(op) => self.lanewise(*op, data.flags, data.ty, &operands),
            Def::Other("select", _) if operands[0].len() == 1 => {
                let arms = operands[1].iter().zip(&operands[2]).zip(types);
                arms.map(|((&a, &b), ty)| self.lane(Op::Select, Flags::NONE, ty, &[operands[0][0], a, b])).collect()
            }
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
            Def::Convert(Conversion::Reshape) => self.world.regroup(&operands[0], data.ty, self.is_big_endian()),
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
        })
    }

    /// Whether the compiler makes use of a flag or of `!fpmath`. A proof must hold both ways.
    fn is_exploited(&mut self, name: &str) -> Term {
        self.world.input(&format!("`{name}` is made use of"), &[Type::BOOL], false, false)[0].lane.bits
    }

    /// A rounded result whose last bit may be off where `is_allowed` holds. Any other result is beyond the model, but
    /// this much keeps a proof from allowing an error in a result that had none.
    fn loosened(&mut self, bits: Term, is_allowed: Term) -> Term {
        let formula = &mut self.world.formula;
        let is_taken = formula.choice(Type::BOOL);
        let is_off = formula.and(&is_allowed, &is_taken);
        let error = formula.resize(&is_off, formula[bits].width, false);
        formula.xor(&bits, &error)
    }

    /// A result under `!fpmath`. The original is allowed any error and the replacement very little, so that a
    /// difference between them is real.
    pub(super) fn less_accurate(&mut self, bits: Term, accuracy: &str, is_original: bool) -> Term {
        let ulps = accuracy.split(' ').filter(|word| word.contains('.')).find_map(|word| word.parse::<f64>().ok());
        let is_used =
            self.is_exploited(&format!("!fpmath {}", ulps.map_or(accuracy.to_owned(), |ulps| ulps.to_string())));
        let formula = &mut self.world.formula;
        let (result, is_real) = if is_original {
            let any = formula.choice(Type::float(formula[bits].width));
            // It is one choice for all uses, while a result that is computed from undef may differ at each.
            let is_real = if self.undefs.is_empty() { is_used } else { formula.truth(false) };
            (formula.select(&is_used, &any, &bits), is_real)
        } else {
            let conditions =
                [class_test(formula, &bits, classes::NORMAL), formula.truth(ulps.is_some_and(|ulps| ulps >= 1.5))];
            let is_real = formula.all(conditions);
            (self.loosened(bits, is_used), is_real)
        };
        let is_unreal = self.world.formula.not(&is_real);
        self.doubt_if(is_unreal, "the error that `!fpmath` allows is not modelled in full");
        result
    }

    pub fn lanewise(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Vec<Lane>]) -> Vec<Lane> {
        let is_float = ty.is_float() || op.signature() == Signature::FloatTest;
        let flags = if is_float { flags } else { flags - Flags::FAST } & op.flags();
        if flags.intersects(INEXACT) {
            self.doubt("fast-math flags allow other rounding, which is not modelled");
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
        let poison = formula.or(&passed, &made);
        let tag = match op {
            Op::Select => Some(formula.select(&bits[0], &args[1].tag, &args[2].tag)),
            _ => (op == Op::Bitcast).then_some(args[0].tag),
        };
        let used: Vec<Term> =
            (flags & INEXACT).keywords().filter(|_| op.picks_nan()).map(|it| self.is_exploited(it)).collect();
        let bits = if used.is_empty() {
            value
        } else {
            let is_allowed = self.world.formula.any(used);
            self.loosened(value, is_allowed)
        };
        let lane = self.world.lane(bits, poison);
        Lane { tag: tag.unwrap_or(lane.tag), ..lane }
    }

    fn freeze(&mut self, lanes: &[Lane], types: &[Type]) -> Vec<Lane> {
        self.settle();
        let frozen = |(&lane, &ty): (&Lane, &Type)| {
            let choice = self.world.formula.choice(ty);
            let any = self.world.plain(choice);
            self.world.select_lane(lane.poison, any, Lane { poison: any.poison, ..lane })
        };
        lanes.iter().zip(types).map(frozen).collect()
    }

    /// Where a member's lanes start among those of the instruction's first operand.
    fn member_start(&self, data: &ValueData, path: &[u32]) -> Result<usize, Unsupported> {
        let (mut ty, mut start) = (self.function[data.operands[0]].ty, 0);
        for &index in path {
            let member =
                |index: u32| self.function.shapes.member(ty, index.into()).expect("the reader checked the path");
            start += (0..index)
                .map(|earlier| lane_types(self.function, member(earlier)).map(|lanes| lanes.len()))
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
                    Some(ir::Lane::Undef) => self.literal(ir::Lane::Undef, data.ty.lane()),
                    _ => lanes[from as usize],
                }
            }
            _ => self.literal(ir::Lane::Poison, data.ty.lane()),
        };
        (0..data.ty.lane_count()).map(lane).collect()
    }
}
