//! One run over a module: what its functions share, and how their texts are joined.

use std::cmp::Reverse;
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

use super::code::{Code, CompiledFunction};
use super::compiler::Compiler;
use super::data::Writer;
use super::select::{Grammar, Rewriters, Selector, Style};
use super::symbols::Symbols;
use super::targets::abi::Machine;
use super::targets::{self, generic::Generic};
use super::text::{Assembly, emit};
use crate::Error;
use crate::hash::Map;
use crate::ir::{Function, Linkage, Module, SymbolId};
use crate::llvm::LEAST_PARALLEL_BYTES;
use crate::optimize::Engine;

/// A module with fewer values than this is compiled on the calling thread.
const LEAST_PARALLEL_VALUES: usize = 300;

/// A function's `target-cpu` and `target-features`.
type Wishes = (Option<Arc<str>>, Option<Arc<str>>);

/// What became of a function. One that need not be written has none.
pub type Outcome<T> = Option<Result<T, Error>>;

pub struct Session<'a> {
    pub compiler: &'a Compiler,
    pub module: &'a Module,
    pub symbols: Symbols,
    pub machine: &'static dyn Machine,
    pub engine: Engine<'a>,
    rewriters: Arc<Rewriters>,
    style: Style,
    selectors: Mutex<Map<Wishes, Arc<Selector>>>,
}

pub struct Compiled {
    pub text: String,
    pub pool: Vec<Vec<u8>>,
    /// What a [`Finisher`](targets::generic::Finisher) says of it at the end of the module.
    pub note: String,
    pub summary: CompiledFunction,
}

fn unsupported(module: &Module, id: SymbolId, construct: String) -> Error {
    Error::Unsupported { symbol: module.symbol_name(id).to_owned(), construct }
}

impl<'a> Session<'a> {
    pub fn new(compiler: &'a Compiler, module: &'a Module, keeps_meanings: bool) -> Result<Session<'a>, Error> {
        let symbols = Symbols::new(module, &compiler.description)
            .map_err(|id| unsupported(module, id, "a name that an assembler cannot read".into()))?;
        let machine = compiler.built_in.map_or(&Generic { finisher: None } as &dyn Machine, |target| target.machine);
        let allows_blanks = !keeps_meanings && machine.finisher().is_none();
        Ok(Session {
            compiler,
            module,
            symbols,
            machine,
            engine: Engine::new(&compiler.optimizer, None),
            rewriters: Arc::new(targets::rules(compiler.built_in, compiler.optimizer.folds())),
            style: Style { big_endian: module.shapes.layout.big_endian, keeps_meanings, allows_blanks },
            selectors: Mutex::default(),
        })
    }

    /// Functions with the same features share one, and so what it remembers.
    pub fn selector(&self, function: &Function) -> Arc<Selector> {
        let wishes = (function.attributes.target_cpu.clone(), function.attributes.target_features.clone());
        let mut selectors = self.selectors.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = selectors.get(&wishes) {
            return known.clone();
        }
        let Compiler { description, processor, features, cost, .. } = self.compiler;
        let processor = processor.as_deref().or(wishes.0.as_deref()).unwrap_or_default();
        let features =
            description.features(processor, &format!("{},{features}", wishes.1.as_deref().unwrap_or_default()));
        let selector = selectors.values().find(|it| it.grammar.features == features).cloned().unwrap_or_else(|| {
            let grammar = Grammar::new(description.clone(), features, cost.clone());
            Arc::new(Selector::new(grammar, self.rewriters.clone(), self.style))
        });
        selectors.insert(wishes, selector.clone());
        selector
    }

    /// `work` gives the construct that stands in its way, if one does.
    pub fn outcome<T>(&self, function: Function, work: impl Fn(Function) -> Result<T, String>) -> Outcome<T> {
        let id = function.symbol;
        let is_written = self.module.symbol(id).linkage != Linkage::AvailableExternally;
        is_written.then(|| work(function).map_err(|construct| unsupported(self.module, id, construct)))
    }

    /// For a module that holds its functions.
    pub fn outcomes<T: Send>(&self, work: impl Fn(Function) -> Result<T, String> + Sync) -> Vec<Outcome<T>> {
        let functions = &self.module.functions;
        let run = |index: usize| self.outcome(functions[index].clone(), &work);
        if functions.iter().map(|function| function.values.len()).sum::<usize>() < LEAST_PARALLEL_VALUES {
            return (0..functions.len()).map(run).collect();
        }
        // The largest go first, so that no thread is left with one of them at the end.
        let mut order: Vec<usize> = (0..functions.len()).collect();
        order.sort_by_key(|&index| Reverse(functions[index].values.len()));
        let mut outcomes: Vec<_> = order.into_iter().par_bridge().map(|index| (index, run(index))).collect();
        outcomes.sort_by_cached_key(|(index, _)| *index);
        outcomes.into_iter().map(|(_, outcome)| outcome).collect()
    }

    /// The module's data is written while `functions` runs.
    pub fn code(
        &self,
        functions: impl FnOnce() -> Result<Vec<Outcome<Compiled>>, Error> + Send,
    ) -> Result<Code, Error> {
        let (outcomes, data) = if self.module.text.len() < LEAST_PARALLEL_BYTES {
            (functions(), self.data())
        } else {
            rayon::join(functions, || self.data())
        };
        let (outcomes, (data, refused_data)) = (outcomes?, data?);
        let (mut functions, mut skipped) = (Vec::with_capacity(outcomes.len()), Vec::new());
        for outcome in outcomes.into_iter().flatten() {
            outcome.map_or_else(|error| skipped.push(error), |compiled| functions.push(compiled));
        }
        skipped.extend(refused_data);
        if !self.compiler.keeps_going && !skipped.is_empty() {
            return Err(skipped.swap_remove(0));
        }
        let assembly = match self.compiler.built_in {
            Some(_) => self.assembly(&functions, &data),
            None => functions.iter().map(|compiled| &*compiled.text).collect(),
        };
        Ok(Code { assembly, functions: functions.into_iter().map(|compiled| compiled.summary).collect(), skipped })
    }

    /// The text of the variables and aliases, and why some were left out. A target file has no way to write them.
    fn data(&self) -> Result<(String, Vec<Error>), Error> {
        let (module, mut out, mut refused) = (self.module, Assembly::new(&self.compiler.description, &[]), Vec::new());
        if self.compiler.built_in.is_none() {
            return Ok(Default::default());
        }
        let mut heading = module.text.lines().take_while(|line| !line.starts_with("define"));
        if heading.any(|line| line.starts_with("module asm")) {
            return Err(Error::Unsupported { symbol: module.file.clone(), construct: "`module asm`".into() });
        }
        let mut writer = Writer { out: &mut out, module, symbols: &self.symbols };
        for id in (0..module.symbols.len() as u32).map(SymbolId) {
            let start = writer.out.text.len();
            if let Err(construct) = writer.global(id) {
                writer.out.text.truncate(start);
                refused.push(unsupported(module, id, construct));
            }
        }
        Ok((out.text, refused))
    }

    fn assembly(&self, functions: &[Compiled], data: &str) -> String {
        /// For the header, the pool and the notes of most modules.
        const SPARE_BYTES: usize = 1 << 14;
        let Compiler { description, processor, features, .. } = self.compiler;
        let features = description.features(processor.as_deref().unwrap_or_default(), features);
        let mut out = Assembly::new(description, &features);
        let texts = functions.iter().map(|compiled| &*compiled.text).chain([data]);
        out.text.reserve(texts.clone().map(str::len).sum::<usize>() + SPARE_BYTES);
        self.machine.header(&mut out);
        out.text.extend(texts);
        let pool = functions.iter().flat_map(|compiled| compiled.pool.iter().cloned()).collect();
        Writer { out: &mut out, module: self.module, symbols: &self.symbols }.pool(pool);
        if let Some(finisher) = self.machine.finisher() {
            finisher.module(&mut out, &functions.iter().map(|compiled| &*compiled.note).collect::<String>());
        }
        emit!(out, ".section .note.GNU-stack,\"\",%progbits");
        out.text
    }
}
