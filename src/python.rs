//! The native half of the Python module. Reports cross as JSON, text and HTML; `python/eggcombine` gives them types.

#[path = "cli/tools.rs"]
mod tools;

use std::time::Duration;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde_json::json;

use crate::{Compiler, Effort, Error, Explanation, Explorer, Module, Optimizer, Order, Reference, Rules, Solver};
use crate::{Cost, Learner, RuleReport, Verifier, Worklist};

pyo3::create_exception!(eggcombine, EggcombineError, PyValueError, "Bad input, or a tool that cannot be run.");

impl From<Error> for PyErr {
    fn from(error: Error) -> PyErr {
        EggcombineError::new_err(error.to_string())
    }
}

impl From<tools::Failure> for PyErr {
    fn from(failure: tools::Failure) -> PyErr {
        EggcombineError::new_err(failure.to_string())
    }
}

/// A file's name and its content.
type Source = (String, PyBackedBytes);

/// JSON, text and, if there is one, a page.
type Report = (String, String, Option<String>);

/// The fields of `eggcombine.Options`.
#[derive(FromPyObject)]
struct Options {
    #[pyo3(attribute("_rule_file"))]
    rules: Source,
    only: Vec<String>,
    disable: Vec<String>,
    thorough: bool,
    strict_undef: bool,
    orders: Vec<String>,
    reverse: bool,
    growth: bool,
    against: Option<String>,
    only_added_rules: bool,
    solver: Option<String>,
    no_solver: bool,
    timeout: f64,
}

/// The keywords of `eggcombine.compile`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Machine {
    triple: Option<String>,
    description: Option<Source>,
    cpu: Option<String>,
    features: String,
    cost: String,
    keep_going: bool,
    ignore_options: bool,
}

impl Machine {
    fn compiler(&self, module: &Module) -> PyResult<Compiler> {
        let compiler = match (&self.description, &self.triple) {
            (Some(description), _) => Compiler::for_description(&description.0, text(description)?)?,
            (None, Some(triple)) => Compiler::for_target(triple)?,
            (None, None) => Compiler::for_module(module)?,
        };
        let cost = match &*self.cost {
            "balanced" => Cost::Balanced,
            "size" => Cost::Size,
            "latency" => Cost::Latency,
            "throughput" => Cost::Throughput,
            other => return refuse(format!("no cost is named `{other}`: try balanced, size, latency or throughput")),
        };
        let compiler = self.cpu.iter().try_fold(compiler, |compiler, cpu| compiler.cpu(cpu))?;
        Ok(compiler.features(&self.features).cost(cost).keep_going(self.keep_going).ignore_options(self.ignore_options))
    }
}

impl Options {
    fn verifier(&self) -> PyResult<Verifier> {
        let Some(timeout) = Duration::try_from_secs_f64(self.timeout).ok().filter(|timeout| !timeout.is_zero()) else {
            return refuse("the timeout must be a number of seconds above 0".to_owned());
        };
        let solver = if self.no_solver { None } else { self.solver.as_ref().map(Solver::new).or_else(Solver::find) };
        Ok(solver.into_iter().fold(Verifier::new().timeout(timeout), Verifier::solver))
    }

    fn learner(&self) -> PyResult<Learner> {
        Ok(Learner::new().optimizer(self.optimizer()?).verifier(self.verifier()?))
    }

    fn rules(&self) -> PyResult<Rules> {
        let mut rules = if self.only_added_rules { Rules::default() } else { Rules::built_in() };
        for report in self.verifier()?.add_rules(&mut rules, &self.rules.0, text(&self.rules)?)? {
            let message = format!("the rule `{}` is not proved: {}", report.name, report.status);
            Python::attach(|python| python.import("warnings")?.call_method1("warn", (message,)).map(drop))?;
        }
        self.chosen(rules)
    }

    fn chosen(&self, mut rules: Rules) -> PyResult<Rules> {
        self.disable.iter().try_for_each(|name| rules.disable(name))?;
        if !self.only.is_empty() {
            rules.keep_only(&self.only)?;
        }
        Ok(rules)
    }

    fn optimizer(&self) -> PyResult<Optimizer> {
        let effort = if self.thorough { Effort::Thorough } else { Effort::Fast };
        Ok(Optimizer::new().rules(self.rules()?).effort(effort).strict_undef(self.strict_undef))
    }

    fn explorer(&self) -> PyResult<Explorer> {
        let orders = self.orders.iter().map(|name| name.parse()).collect::<Result<Vec<Order>, _>>()?;
        let explorer = Explorer::new()
            .worklist(Worklist::new().optimizer(self.optimizer()?).reverse(self.reverse).growth(self.growth))
            .orders(if orders.is_empty() { Order::ALL } else { &orders })
            .verifier(self.verifier()?);
        Ok(self.against.iter().map(Reference::new).fold(explorer, Explorer::against))
    }
}

fn refuse<T>(message: String) -> PyResult<T> {
    Err(EggcombineError::new_err(message))
}

fn text((file, content): &Source) -> PyResult<&str> {
    str::from_utf8(content).or_else(|cause| refuse(format!("cannot read {file}: {cause}")))
}

fn parse((file, content): &Source) -> PyResult<Module> {
    Ok(Module::parse_bytes(file, tools::disassembled(content.to_vec())?)?)
}

fn parse_all(sources: &[Source]) -> PyResult<Vec<Module>> {
    sources.iter().map(parse).collect()
}

fn paragraphs<T: ToString + serde::Serialize>(results: &[T], page: Option<String>) -> Report {
    (json!(results).to_string(), results.iter().map(T::to_string).collect::<Vec<_>>().join("\n"), page)
}

#[pyfunction]
fn optimize(python: Python, source: Source, options: Options) -> PyResult<String> {
    python.detach(|| {
        let mut module = parse(&source)?;
        options.optimizer()?.optimize(&mut module);
        Ok(module.to_string())
    })
}

#[pyfunction]
fn bitcode(python: Python, source: Source) -> PyResult<Vec<u8>> {
    python.detach(|| Ok(tools::bitcode(&parse(&source)?.to_string())?))
}

/// The code as JSON, and its object if that is wanted.
#[pyfunction]
fn compile(
    python: Python,
    source: Source,
    machine: Machine,
    assembles: bool,
    options: Options,
) -> PyResult<(String, Option<Vec<u8>>)> {
    python.detach(|| {
        let module = parse(&source)?;
        let compiler = machine.compiler(&module)?.optimizer(options.optimizer()?);
        let code = compiler.compile(&module)?;
        let functions = code.functions().iter();
        let functions: Vec<_> =
            functions.map(|it| json!({"name": it.name, "cost": it.cost, "optimality": it.optimality.to_string()})).collect();
        let skipped: Vec<String> = code.skipped().iter().map(Error::to_string).collect();
        let data =
            json!({"assembly": code.assembly(), "functions": functions, "warnings": code.warnings(), "skipped": skipped});
        let object = assembles.then(|| tools::object(code.assembly(), compiler.architecture())).transpose()?;
        Ok((data.to_string(), object))
    })
}

/// `names` are how the names of the originals start, and what the replacements have in its place.
#[pyfunction]
fn check(
    python: Python,
    sources: (Source, Source),
    names: Option<(String, String)>,
    undef_inputs: bool,
    unroll: u32,
    options: Options,
) -> PyResult<Report> {
    python.detach(|| {
        let verifier = options.verifier()?.undef_inputs(undef_inputs).unroll(unroll);
        let (before, after) = (parse(&sources.0)?, parse(&sources.1)?);
        let comparisons = match &names {
            Some((from, to)) => verifier.check_renamed(&before, from, &after, to)?,
            None => verifier.check(&before, &after)?,
        };
        Ok(paragraphs(&comparisons, None))
    })
}

#[pyfunction]
fn verify_rules(python: Python, file: Option<Source>, options: Options) -> PyResult<String> {
    let verify = || -> PyResult<Vec<RuleReport>> {
        let Some(file) = &file else {
            return Ok(options.verifier()?.verify_rules(&options.chosen(Compiler::all_rules())?, |_| ())?);
        };
        let mut rules = Rules::default();
        rules.add_unchecked(&file.0, text(file)?)?;
        Ok(Learner::new().verifier(options.verifier()?).review(&options.chosen(rules)?, |_| ())?)
    };
    Ok(json!(python.detach(verify)?).to_string())
}

#[pyfunction]
fn enumerate_rules(python: Python, operators: usize, limit: usize, options: Options) -> PyResult<Report> {
    python.detach(|| Ok(paragraphs(&options.learner()?.enumerate(operators, limit)?, None)))
}

#[pyfunction]
fn rules(options: Options) -> PyResult<String> {
    Ok(json!(options.rules()?.entries()).to_string())
}

#[pyfunction]
fn compare(python: Python, sources: Vec<Source>, options: Options) -> PyResult<Report> {
    let contest = python.detach(|| PyResult::Ok(options.explorer()?.compare(&parse_all(&sources)?)?))?;
    Ok((json!(contest).to_string(), contest.to_string(), Some(contest.html())))
}

#[pyfunction]
fn explain(python: Python, source: Source, function: &str, replay: bool, options: Options) -> PyResult<Report> {
    let found =
        python.detach(|| PyResult::Ok(options.explorer()?.replay(replay).explain(&parse(&source)?, function)?))?;
    Ok((json!(found).to_string(), found.to_string(), Some(Explanation::html(&[found]))))
}

#[pyfunction]
fn interactions(python: Python, focus: Vec<String>, sources: Vec<Source>, options: Options) -> PyResult<Report> {
    let focus: Vec<&str> = focus.iter().map(String::as_str).collect();
    let found = python.detach(|| PyResult::Ok(options.explorer()?.interactions(&focus, &parse_all(&sources)?)?))?;
    Ok((json!(found).to_string(), found.to_string(), Some(found.html())))
}

#[pyfunction]
fn mine(python: Python, sources: Vec<Source>, options: Options) -> PyResult<Report> {
    python.detach(|| Ok(paragraphs(&options.explorer()?.mine(&parse_all(&sources)?)?, None)))
}

#[pyfunction]
fn vet(python: Python, fold: Source, corpus: Vec<Source>, options: Options) -> PyResult<Report> {
    python.detach(|| Ok(paragraphs(&options.explorer()?.vet(&fold.0, text(&fold)?, &parse_all(&corpus)?)?, None)))
}

#[pyfunction]
fn generalize(python: Python, source: Source, function: &str, options: Options) -> PyResult<Report> {
    python.detach(|| {
        let learnt = options.learner()?.generalize(&parse(&source)?, function)?;
        Ok((json!(learnt).to_string(), learnt.to_string(), None))
    })
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        EggcombineError, bitcode, check, compare, compile, enumerate_rules, explain, generalize, interactions, mine,
        optimize, rules, verify_rules, vet,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
