//! Writes terms as a function in LLVM IR.

use std::collections::BTreeSet;

use super::tape::Typing;
use crate::hash::Map;
use crate::ir::{Flags, Op, Signature, Syntax, Type, relation, signed};
use crate::llvm;
use crate::semantics::float;
use crate::verify::fold::{Expr, Form};

/// A module whose one function is `@src`.
pub struct Draft<'a> {
    pub parameters: &'a [Expr],
    /// Each gets an `llvm.assume`.
    pub assumed: &'a [Expr],
    pub result: &'a Expr,
    /// The fast-math flags of the last instruction.
    pub fast_math: Flags,
    /// 0 for scalars.
    pub lanes: usize,
}

impl Draft<'_> {
    /// `?x` is `%x`, and `#a` is `%C_a`.
    pub fn name_of(variable: &Expr) -> String {
        variable.name().unwrap_or_default().replace('?', "%").replace('#', "%C_")
    }

    pub fn text(&self) -> String {
        let mut writer =
            Writer { draft: self, body: String::new(), names: Map::default(), declarations: BTreeSet::new() };
        for condition in self.assumed {
            let condition = writer.typed(condition);
            writer.body += &format!("  call void @llvm.assume({condition})\n");
            writer.declarations.insert("\ndeclare void @llvm.assume(i1)\n".to_owned());
        }
        let result = writer.typed(self.result);
        // A constant is neither undef nor poison.
        let parameter = |variable: &Expr| {
            let attribute = if variable.is_constant() { " noundef" } else { "" };
            format!("{}{attribute} {}", writer.ty(variable), Draft::name_of(variable))
        };
        let parameters: Vec<String> = self.parameters.iter().map(parameter).collect();
        let (ty, declarations) = (writer.ty(self.result), String::from_iter(writer.declarations.iter().cloned()));
        format!("define {ty} @src({}) {{\n{}  ret {result}\n}}\n{declarations}", parameters.join(", "), writer.body)
    }
}

struct Writer<'a> {
    draft: &'a Draft<'a>,
    body: String,
    names: Map<&'a Expr, String>,
    declarations: BTreeSet<String>,
}

impl<'a> Writer<'a> {
    fn ty(&self, term: &Expr) -> Type {
        Typing::default().of(term.ty).vector(self.draft.lanes)
    }

    fn typed(&mut self, term: &'a Expr) -> String {
        format!("{} {}", self.ty(term), self.value(term))
    }

    fn value(&mut self, term: &'a Expr) -> String {
        let Form::Apply(op, flags, args) = &term.form else {
            return Typing::default()
                .literal(term)
                .map_or_else(|| Draft::name_of(term), |bits| number(bits, self.ty(term)));
        };
        if let Some(name) = self.names.get(term) {
            return name.clone();
        }
        let fast_math = if term == self.draft.result { self.draft.fast_math & op.flags() } else { Flags::NONE };
        let flags: String = (*flags | fast_math).keywords().map(|flag| format!(" {flag}")).collect();
        let instruction = self.instruction(*op, &flags, self.ty(term), args);
        let name = format!("%{}{}", op.name().replace('-', "_"), self.names.len() + 1);
        self.body += &format!("  {name} = {instruction}\n");
        self.names.insert(term, name.clone());
        name
    }

    fn instruction(&mut self, op: Op, flags: &str, ty: Type, args: &'a [Expr]) -> String {
        let (name, set) = (op.name(), Typing::default().literal(&args[args.len() - 1]).unwrap_or(0));
        let has_set = matches!(op, Op::FCmp | Op::IsClass);
        let mut typed: Vec<String> =
            args[..args.len() - usize::from(has_set)].iter().map(|arg| self.typed(arg)).collect();
        let (from, second) = (self.ty(&args[0]), args.get(1).map(|arg| self.value(arg)).unwrap_or_default());
        match (op.syntax(), op.signature()) {
            (Syntax::Predicate, _) => format!("icmp{flags} {name} {}, {second}", typed[0]),
            (_, Signature::FloatTest) => {
                format!("fcmp{flags} {} {}, {second}", relation::PREDICATES[set as usize], typed[0])
            }
            (Syntax::Intrinsic(intrinsic), signature) => {
                typed.extend(op.flags().contains(Flags::EDGE).then(|| "i1 false".to_owned()));
                typed.extend(has_set.then(|| format!("i32 {set}")));
                let result = if signature == Signature::ThreeWay { llvm::suffix(ty) } else { String::new() };
                self.call(flags, &ty.to_string(), &format!("{intrinsic}{result}{}", llvm::suffix(from)), &typed)
            }
            (Syntax::OverflowBit(intrinsic), _) => {
                let (pair, name) = (format!("{{ {from}, {ty} }}"), format!("%pair{}", self.names.len() + 1));
                let call = self.call("", &pair, &format!("{intrinsic}{}", llvm::suffix(from)), &typed);
                self.body += &format!("  {name} = {call}\n");
                format!("extractvalue {pair} {name}, 1")
            }
            (_, Signature::Int(2) | Signature::Float(2)) => format!("{name}{flags} {}, {second}", typed[0]),
            (_, Signature::Select | Signature::Float(_)) => format!("{name}{flags} {}", typed.join(", ")),
            _ => format!("{name}{flags} {} to {ty}", typed[0]),
        }
    }

    fn call(&mut self, flags: &str, result: &str, intrinsic: &str, typed: &[String]) -> String {
        let type_of =
            |arg: &String| arg[..arg.find('>').map_or_else(|| arg.find(' ').unwrap_or(0), |end| end + 1)].to_owned();
        let types: Vec<String> = typed.iter().map(type_of).collect();
        self.declarations.insert(format!("\ndeclare {result} @llvm.{intrinsic}({})\n", types.join(", ")));
        format!("call{flags} {result} @llvm.{intrinsic}({})", typed.join(", "))
    }
}

fn number(bits: u128, ty: Type) -> String {
    match ty.bits() {
        _ if ty.is_vector() && bits == 0 => "zeroinitializer".to_owned(),
        _ if ty.is_vector() => format!("splat ({} {})", ty.lane(), number(bits, ty.lane())),
        _ if ty.is_ptr() => "null".to_owned(),
        16 if ty.is_float() => format!("0xH{bits:04X}"),
        _ if ty.is_float() => format!("0x{:016X}", float::to_f64(bits, ty).to_bits()),
        1 => (bits == 1).to_string(),
        width => signed(bits, width).to_string(),
    }
}
