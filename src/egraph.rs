//! The rules as [`egg`] rewrites, for use in a [`Runner`](egg::Runner) of your own.
//!
//! Nodes are total and carry no flags, so a term that equals another may still be more poisonous. The
//! [`Optimizer`](crate::Optimizer) checks that before it commits a term; here that is left to you.
//!
//! ```
//! use eggcombine::egraph::{self, Analysis, Node, egg};
//!
//! let module = eggcombine::Module::parse(
//!     "define i8 @f(i1 %c, i8 %x) {\n  %r = select i1 %c, i8 %x, i8 %x\n  ret i8 %r\n}\n",
//! )?;
//! let rewrites = egraph::rewrites(&eggcombine::Rules::built_in());
//! let runner = egg::Runner::<Node, Analysis>::default().with_expr(&egraph::expression(&module, "f")?).run(&rewrites);
//! let (_, best) = egg::Extractor::new(&runner.egraph, egg::AstSize).find_best(runner.roots[0]);
//! assert_eq!(best[best.root()].to_string(), "%1:i8");
//! # Ok::<(), eggcombine::Error>(())
//! ```

pub use egg;
use egg::{Id, RecExpr, Rewrite};

pub use crate::graph::{Analysis, ClassData, Node};
use crate::graph::{Form, Operation, strict_form};
use crate::hash::Map;
use crate::ir::{Constant, Def, Dominators, Function, Op, Type, Value};
use crate::{Error, Module, Rules, saturate};

/// One rewrite for each named equality, with all its alternatives and both its directions.
///
/// Fast-math choices (`~>`) are left out, since they are no equalities, and so are the decision procedures.
pub fn rewrites(rules: &Rules) -> Vec<Rewrite<Node, Analysis>> {
    let mut equalities: Vec<_> = rules.list.iter().filter(|rule| rule.fast_math.is_none()).cloned().collect();
    equalities.sort_by_key(|rule| (rule.family.clone(), rule.name.clone()));
    let named = equalities.chunk_by(|a, b| (&a.family, &a.name) == (&b.family, &b.name));
    named.map(|cases| saturate::rewrite(&cases[0].name, cases)).collect()
}

/// What a function returns, without its flags.
///
/// Parameter `n` is the leaf `%n`. Any other value that is no pure operator, such as a load or a phi, is a leaf with a
/// higher number.
///
/// # Errors
/// [`Error::UnknownFunction`] if there is no such function. [`Error::Input`] unless it has one `ret`, of an integer, a
/// float, a pointer or a vector of them.
pub fn expression(module: &Module, function: &str) -> Result<RecExpr<Node>, Error> {
    result_of(module, module.function(function)?)
}

pub(crate) fn result_of(module: &Module, function: &Function) -> Result<RecExpr<Node>, Error> {
    let result = function[returned(module, function)?].operands[0];
    let mut writer = Writer { function, nodes: Vec::new(), ids: Map::default() };
    for block in Dominators::new(function).order {
        function.instructions(block).for_each(|value| writer.define(value));
    }
    let root = writer.operand(result, function[result].ty);
    Ok(egg::Language::build_recexpr(&writer.nodes[usize::from(root)], |id| writer.nodes[usize::from(id)].clone()))
}

/// The one `ret` of a function, which gives a value of a modelled type.
pub(crate) fn returned(module: &Module, function: &Function) -> Result<Value, Error> {
    let symbol = module.symbol(function.symbol);
    let mut returns = function.all_instructions().filter(|&value| function[value].def == Def::Return);
    match (returns.next(), returns.next()) {
        (Some(only), None) if symbol.ty.is_modelled() => Ok(only),
        _ => {
            let cause = "this function must have one `ret`, of an integer, a float, a pointer or a vector of them";
            Err(Error::at(&module.file, &module.text, symbol.name.range(), cause))
        }
    }
}

struct Writer<'a> {
    function: &'a Function,
    nodes: Vec<Node>,
    /// The operators written so far.
    ids: Map<Value, Id>,
}

impl Writer<'_> {
    fn add(&mut self, form: Form) -> Id {
        self.nodes.push(Node(form));
        Id::from(self.nodes.len() - 1)
    }

    /// A scalar operand of a vector operator stands for all its lanes.
    fn operand(&mut self, value: Value, user: Type) -> Id {
        let (data, parameters) = (&self.function[value], self.function.parameters.len() as u32);
        let ty = data.ty.shaped_like(user);
        match (&data.def, self.ids.get(&value)) {
            (_, Some(&id)) if ty == data.ty => id,
            (Def::Constant(constant), _) if ty == data.ty => self.add(Form::Constant(constant.clone())),
            (Def::Constant(constant), _) => self.add(Form::Constant(Constant::splat(ty, constant.lane(0)))),
            (&Def::Parameter(number), _) => self.add(Form::Leaf(number, ty)),
            _ => self.add(Form::Leaf(parameters + value.0, ty)),
        }
    }

    fn define(&mut self, value: Value) {
        let (data, has_default_floats) = (&self.function[value], self.function.attributes.has_default_floats());
        let Some(op) = data.op().filter(|op| has_default_floats || !op.uses_float_environment()) else { return };
        let args: Vec<Id> = data.operands.iter().map(|&operand| self.operand(operand, data.ty)).collect();
        let (operation, inverts) = strict_form(op, data.ty, &args);
        let mut id = self.add(Form::Operation(operation));
        if inverts {
            let truth = self.add(Form::Constant(Constant::splat(data.ty, 1)));
            id = self.add(Form::Operation(Operation::new(Op::Xor, data.ty, &[id, truth])));
        }
        self.ids.insert(value, id);
    }
}
