//! A region cut out as a module of its own, whose one function is `@src`.
//!
//! Leaves become parameters. Facts become attributes and `llvm.assume`s, and a value with other users gets a call
//! of `@use.…`, so that a real optimiser sees what we saw.

use std::collections::BTreeSet;

use super::cost;
use crate::combine::emit_operation;
use crate::combine::region::{Application, Condition, Definedness, Item, Leaf, Plan, Region, Source, Step};
use crate::editor::Editor;
use crate::graph::Facts;
use crate::hash::Set;
use crate::ir::{Constant, Def, Flags, Function, Name, Op, Span, Syntax, Type, Value, classes, signed};
use crate::{Module, llvm};

const USE: &str = "use.";
const CLASS_NAMES: [&str; 10] = ["snan", "qnan", "ninf", "nnorm", "nsub", "nzero", "pzero", "psub", "pnorm", "pinf"];

pub struct Snippet {
    region: Region,
    /// By item, without the `%`. Every leaf has one.
    names: Vec<Option<String>>,
}

impl Snippet {
    /// `name_of` gives the name that an item has in its function, with the `%`.
    pub fn new(region: &Region, name_of: impl Fn(usize) -> Option<String>) -> Snippet {
        let mut taken = Set::default();
        let name =
            |(index, item): (usize, &Item)| {
                let is_plain = |name: &String| {
                    name.bytes().skip(1).all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte))
                };
                let own = name_of(index).filter(is_plain).map(|name| name.replacen('%', "", 1));
                // Numbered values would have to rise.
                let own = own.map(|name| {
                    if name.starts_with(|first: char| first.is_ascii_digit()) { format!("v{name}") } else { name }
                });
                let made_up =
                    ["x", "y", "z", "w"].map(String::from).into_iter().chain((0..).map(|number| format!("x{number}")));
                let made_up = made_up.take_while(|_| item.leaf().is_some());
                own.into_iter().chain(made_up).find(|name| taken.insert(name.clone()))
            };
        let mut names: Vec<_> = region.items.iter().enumerate().map(name).collect();
        let region = with_facts_as_conditions(region);
        names.resize(region.items.len(), None);
        Snippet { region, names }
    }

    /// The module in which the root has the form that `plan` gives it.
    pub fn text(&self, plan: &Plan) -> String {
        let (spare_names, stub) =
            (self.names.iter().flatten().fold(";".to_owned(), |all, name| all + " " + name), self.stub());
        let mut module = Module::parse(&format!("{spare_names}\n{stub}")).expect("the stub is well formed");
        let mut function = module.functions.remove(0);
        let values = self.parameters(&function);
        let mut writer = Writer {
            snippet: self,
            plan,
            editor: Editor::new(&module, &mut function, false),
            values,
            names: Vec::new(),
        };
        writer.editor.is_literal = true;
        writer.write();
        for (value, name) in writer.names {
            function.values[value.index()].name = name;
        }
        module.functions.push(function);
        module.to_string().split_off(spare_names.len() + 1)
    }

    /// With their `%`, in the order of the parameters.
    pub fn leaf_names(&self) -> Vec<String> {
        let named = self.region.items.iter().zip(&self.names).filter(|(item, _)| item.leaf().is_some());
        named.filter_map(|(_, name)| Some(format!("%{}", name.as_ref()?))).collect()
    }

    /// The items that others use, apart from those that only state a condition.
    fn shared(&self) -> impl Iterator<Item = usize> {
        let is_seen = cost::items_under(&self.region, [self.region.root]);
        let is_tested = cost::items_under(&self.region, self.region.conditions.iter().map(|condition| condition.item));
        let items = self.region.operations().map(|(index, _)| index);
        items.filter(move |&index| self.region.items[index].weight == 0 && (is_seen[index] || !is_tested[index]))
    }

    /// The function with `poison` for every operand.
    fn stub(&self) -> String {
        let parameter = |(item, name): (&Item, &Option<String>)| {
            let leaf = item.leaf()?;
            Some(format!(
                "{}{} %{}",
                if leaf.is_broadcast { item.ty.lane() } else { item.ty },
                attributes(leaf),
                name.as_ref()?
            ))
        };
        let parameters: Vec<String> = self.region.items.iter().zip(&self.names).filter_map(parameter).collect();
        let assumed = self.region.conditions.iter().map(|_| ("llvm.assume".to_owned(), Type::BOOL));
        let used = self.shared().map(|index| self.region.items[index].ty).map(|ty| (user_of(ty), ty));
        let calls: Vec<(String, Type)> = assumed.chain(used).collect();
        let body: String = calls.iter().map(|(callee, ty)| format!("  call void @{callee}({ty} poison)\n")).collect();
        let declarations: BTreeSet<String> =
            calls.iter().map(|(callee, ty)| format!("\ndeclare void @{callee}({ty})\n")).collect();
        let ty = self.region.items[self.region.root].ty;
        format!(
            "define {ty} @src({}) {{\n{body}  ret {ty} poison\n}}\n{}",
            parameters.join(", "),
            String::from_iter(declarations)
        )
    }

    /// By item, the parameter for each leaf.
    fn parameters(&self, function: &Function) -> Vec<Option<Value>> {
        let mut parameters = function.parameters.iter().copied();
        self.region.items.iter().map(|item| item.leaf().and_then(|_| parameters.next())).collect()
    }

    /// Where an item's name stands in the comment that starts the stub.
    fn name(&self, item: usize) -> Name {
        let start = 2 + self.names[..item].iter().flatten().map(|name| name.len() as u32 + 1).sum::<u32>();
        self.names[item]
            .as_ref()
            .map_or(Name::Fresh, |name| Name::Written(Span { start, end: start + name.len() as u32 }))
    }
}

/// The function that stands for the other users of a value of this type.
pub fn user_of(ty: Type) -> String {
    format!("{USE}{}", llvm::suffix(ty).trim_start_matches('.'))
}

/// The cost of a snippet, or of what an optimiser made of it.
pub fn cost_of(module: &Module) -> usize {
    let of_function = |function: &Function| {
        let is_use = |&value: &Value| module.callee_name(function, value).is_some_and(|name| name.starts_with(USE));
        cost::of_function(module, function) - function.all_instructions().filter(is_use).count()
    };
    module.functions.iter().map(of_function).sum()
}

/// The tighter of the signed and the unsigned range, if it says anything.
fn range(facts: &Facts) -> Option<(u128, u128)> {
    let ranges = [(facts.umin, facts.umax), (facts.smin as u128 & facts.mask(), facts.smax as u128 & facts.mask())];
    let span = |&(first, last): &(u128, u128)| last.wrapping_sub(first) & facts.mask();
    ranges.into_iter().min_by_key(span).filter(|range| facts.ty.is_int() && span(range) < facts.mask())
}

fn attributes(leaf: &Leaf) -> String {
    let mut words = String::from(if leaf.definedness == Definedness::Defined { " noundef" } else { "" });
    let Some(facts) = leaf.facts.as_deref() else { return words };
    if let Some((first, last)) = range(facts) {
        let [first, end] = [first, last.wrapping_add(1)].map(|bound| signed(bound, facts.bits()));
        words += &format!(" range({} {first}, {end})", facts.ty);
    } else if facts.ty.is_ptr() && facts.umin > 0 {
        words += " nonnull";
    } else if facts.ty.is_float() && facts.classes != classes::ALL {
        let excluded = (0..).zip(CLASS_NAMES).filter(|(bit, _)| facts.classes >> bit & 1 == 0);
        words += &format!(" nofpclass({})", excluded.map(|(_, name)| name).collect::<Vec<_>>().join(" "));
    }
    words
}

/// Each condition becomes a scalar bool that is true. So do the known bits that no attribute can state.
fn with_facts_as_conditions(region: &Region) -> Region {
    let mut stated = Region { conditions: Vec::new(), ..region.clone() };
    let mut apply = |op: Op, item: usize, number: u128| {
        let (ty, next) = (stated.items[item].ty, stated.items.len());
        let source = Source::Operation(Application::new(op, Flags::NONE, [item, next].into_iter().take(op.arity())));
        stated.items.push(Item { ty, source: Source::Constant(Constant::splat(ty, number)), weight: 0 });
        stated.items.push(Item {
            ty: if op.syntax() == Syntax::Predicate { Type::BOOL } else { ty },
            source,
            weight: 0,
        });
        next + 1
    };
    let is_scalar_integer = |item: usize| region.items[item].ty.is_int() && !region.items[item].ty.is_vector();
    let mut truths = Vec::new();
    for &Condition { item, value, .. } in region.conditions.iter().filter(|condition| is_scalar_integer(condition.item))
    {
        truths.push(if region.items[item].ty.is_bool() && value == 1 { item } else { apply(Op::Eq, item, value) });
    }
    for item in (0..region.items.len()).filter(|&item| is_scalar_integer(item)) {
        let Some(facts) = region.items[item].leaf().and_then(|leaf| leaf.facts.as_deref()) else { continue };
        let ranged =
            range(facts).into_iter().fold(Facts::unknown(facts.ty), |all, (first, last)| all.within(first, last));
        let ranged = ranged.tightened();
        if facts.single_bit && !ranged.single_bit {
            let count = apply(Op::Ctpop, item, 0);
            truths.push(apply(Op::Ult, count, 2));
        }
        let unstated = (facts.zeros | facts.ones) & !(ranged.zeros | ranged.ones);
        if unstated != 0 {
            let masked = apply(Op::And, item, unstated);
            truths.push(apply(Op::Eq, masked, facts.ones & unstated));
        }
    }
    stated.conditions = truths.into_iter().map(|item| Condition { item, value: 1, is_certain: true }).collect();
    stated
}

struct Writer<'a> {
    snippet: &'a Snippet,
    plan: &'a Plan,
    editor: Editor<'a>,
    /// What the new instructions are to be called.
    names: Vec<(Value, Name)>,
    /// By item.
    values: Vec<Option<Value>>,
}

impl Writer<'_> {
    fn write(&mut self) {
        let (snippet, anchors) = (self.snippet, self.editor.function.all_instructions().collect::<Vec<_>>());
        let arguments = snippet.region.conditions.iter().map(|condition| condition.item).chain(snippet.shared());
        for (item, &call) in arguments.zip(&anchors) {
            let argument = self.item(item, call);
            self.editor.set_operand(call, 1, argument);
        }
        let (ret, mut steps) = (anchors[anchors.len() - 1], Vec::new());
        for step in &self.plan.steps {
            steps.push(self.step(step, ret, &steps));
        }
        let result = steps[steps.len() - 1];
        if self.values[snippet.region.root].is_none() && !self.values.contains(&Some(result)) {
            self.names.push((result, snippet.name(snippet.region.root)));
        }
        self.editor.set_operand(ret, 0, result);
    }

    fn step(&mut self, step: &Step, place: Value, steps: &[Value]) -> Value {
        match step {
            Step::Item(item) => self.item(*item, place),
            Step::Frozen(item) => {
                let operand = self.item(*item, place);
                self.editor.insert(place, self.editor[operand].ty, Def::Freeze, Flags::NONE, &[operand])
            }
            Step::Constant(constant) => self.editor.constant(constant.clone()),
            Step::Operation(application, ty) => emit_operation(&mut self.editor, place, application, *ty, steps),
        }
    }

    /// Recurses as deep as the region, whose size is bounded.
    fn item(&mut self, index: usize, place: Value) -> Value {
        let item = &self.snippet.region.items[index];
        let value = match (self.values[index], &item.source) {
            (Some(value), _) => value,
            (None, Source::Operation(old)) => {
                let operands: Vec<Value> = old.args().map(|arg| self.item(arg, place)).collect();
                let dropped =
                    self.plan.dropped_flags.iter().filter(|&&(item, _)| item == index).map(|&(_, flags)| flags);
                let kept = Application::new(old.op, old.flags - dropped.collect(), 0..operands.len());
                let value = emit_operation(&mut self.editor, place, &kept, item.ty, &operands);
                self.names.push((value, self.snippet.name(index)));
                value
            }
            (None, _) => self.editor.constant(item.constant().expect("each leaf has its parameter").clone()),
        };
        *self.values[index].insert(value)
    }
}
