//! The native half of the Python module. Reports cross as JSON, text and HTML; `python/eggcombine` gives them types.

use std::time::Duration;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde_json::json;

use crate::{Compiler, Effort, Error, Explanation, Explorer, Module, Optimizer, Order, Reference, Rules, Solver};
use crate::{Learner, Verifier, Worklist};

pyo3::create_exception!(eggcombine, EggcombineError, PyValueError, "Bad input, or a tool that cannot be run.");

impl From<Error> for PyErr {
    fn from(error: Error) -> PyErr {
        EggcombineError::new_err(error.to_string())
    }
}

/// A file's name and its text.
type Source = (String, String);

/// JSON, text and, if there is one, a page.
type Report = (String, String, Option<String>);

/// The assembly, and each function's name, cost and optimality.
type Compiled = (String, Vec<(String, f64, String)>);

/// The fields of `eggcombine.Options`.
#[derive(FromPyObject)]
struct Options {
    rules: String,
    only: Vec<String>,
    disable: Vec<String>,
    thorough: bool,
    strict_undef: bool,
    orders: Vec<String>,
    reverse: bool,
    growth: bool,
    against: Option<String>,
}

impl Options {
    fn rules(&self) -> PyResult<Rules> {
        let mut rules = Rules::built_in();
        for report in verifier().add_rules(&mut rules, "added.rules", &self.rules)? {
            let message = format!("the rule `{}` is not proved: {}", report.name, report.status);
            Python::attach(|python| python.import("warnings")?.call_method1("warn", (message,)).map(drop))?;
        }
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
            .verifier(verifier());
        Ok(self.against.iter().map(Reference::new).fold(explorer, Explorer::against))
    }
}

fn verifier() -> Verifier {
    Solver::find().into_iter().fold(Verifier::new().timeout(Duration::from_secs(4)), Verifier::solver)
}

fn parse((file, text): &Source) -> Result<Module, Error> {
    Module::parse_named(file, text)
}

fn parse_all(sources: &[Source]) -> Result<Vec<Module>, Error> {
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
fn compile(python: Python, source: Source, target: &str, options: Options) -> PyResult<Compiled> {
    python.detach(|| {
        let code = Compiler::for_target(target)?.optimizer(options.optimizer()?).compile(&parse(&source)?)?;
        let functions = code.functions().iter().map(|one| (one.name.clone(), one.cost, one.optimality.to_string()));
        Ok((code.assembly().to_owned(), functions.collect()))
    })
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
    python.detach(|| Ok(paragraphs(&options.explorer()?.vet(&fold.0, &fold.1, &parse_all(&corpus)?)?, None)))
}

#[pyfunction]
fn generalize(python: Python, source: Source, function: &str, options: Options) -> PyResult<Report> {
    python.detach(|| {
        let learner = Learner::new().optimizer(options.optimizer()?).verifier(verifier());
        let learnt = learner.generalize(&parse(&source)?, function)?;
        Ok((json!(learnt).to_string(), learnt.to_string(), None))
    })
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{EggcombineError, compare, compile, explain, generalize, interactions, mine, optimize, rules, vet};
}
